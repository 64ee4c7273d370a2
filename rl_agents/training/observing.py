"""Learning from one step that was taken elsewhere, and is given by names or by observations."""

from typing import Any

from rl_agents.rules.base import UNDECIDED
from rl_agents.training.engine import Engine
from rl_envs.mdp import MDP
from rl_envs.support.validation import number


def observe(
    engine: Engine,
    mdp: MDP | None,
    state: object,
    action: object,
    reward: float,
    next_state: object,
    ended: tuple[bool, bool],
    next_action: object,
    masks: tuple[Any, Any],
) -> None:
    """`ended` is (terminated, truncated). `mdp` supplies the masks and the ending that the env would show."""
    task, (terminated, truncated), (mask, next_mask) = engine.task, ended, masks
    here = task.observation_named(state)
    there = here if next_state is None else task.observation_named(next_state)
    taken = task.action_named(here, action)
    if mdp:
        row, next_row = engine.states.find(here), engine.states.find(there)
        taken = int(mdp.acts_as[row, taken])
        terminated = terminated or mdp.terminal[next_row]
        mask = mdp.mask[row] if mask is None else mask
        next_mask = mdp.mask[next_row] if next_mask is None else next_mask
    following = UNDECIDED if next_action is None else task.action_named(there, next_action)
    ended = bool(terminated or next_state is None), bool(truncated)
    reward = number("reward", int(reward) if isinstance(reward, bool) else reward)
    engine.follow_schedules()
    engine.observe(here, taken, reward, there, ended, following, (mask, next_mask))
