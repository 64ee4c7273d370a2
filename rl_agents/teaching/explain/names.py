"""What a handout calls a learner's states and steps."""

from rl_agents.rules.base import Step
from rl_agents.teaching.state_names import END, shown_name
from rl_agents.training.learner import Learner


def state_name(learner: Learner, row: int) -> str:
    """Of the state that has this row in the learner's table."""
    task = learner.task
    return shown_name(task.state_name(learner.states.observation(int(row))), int(row), task.coordinates)


def action_name(learner: Learner, row: int, action: int) -> str:
    """Of an action in that state."""
    return learner.task.action_name(learner.states.observation(int(row)), int(action))


def renamed(learner: Learner, own_name: str) -> str:
    """Of the state that its world calls `own_name`. The two differ only on a grid."""
    task = learner.task
    return own_name if task.coordinates is None else state_name(learner, task.observation_named(own_name))


def leads_nowhere(step: Step) -> bool:
    """Whether it ends the episode with no next state to name, as an exit does."""
    return step.terminated and step.next_state == step.state


def step_names(learner: Learner, step: Step) -> tuple[str, str, str]:
    """s, a and s′."""
    following = END if leads_nowhere(step) else state_name(learner, step.next_state)
    return state_name(learner, step.state), action_name(learner, step.state, step.action), following
