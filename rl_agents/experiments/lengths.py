"""How long to train for, where the user does not say."""

from __future__ import annotations

from collections.abc import Iterable

import gymnasium as gym

from rl_agents.experiments.agents import AgentMaker
from rl_agents.experiments.choices import Choice
from rl_agents.registry import make_learner
from rl_agents.training.choosing import choose_shortcut
from rl_agents.training.learner import Learner
from rl_agents.values.choice import MLP
from rl_envs.building.inspection import can_be_simulated, finite_world

# Each takes from a twentieth of a second to ten seconds.
COMPILED_STEPS, STEPPED_STEPS, SLOW_STEPS = 1_000_000, 200_000, 50_000
_MOST_UPDATES_PER_CHEAP_STEP = 100


def default_steps(agents: Iterable[object], envs: Iterable[gym.Env]) -> int:
    """A length of run that suits all of these agents in all of these worlds.

    Args:
        agents: Names, classes, or agents that are made already.
        envs: The worlds. They are not stepped.

    Returns:
        A million steps where every run is compiled, and 200,000 where our agents step an env from Python.
        50,000 for a bandit, which needs no more, and for a network, a search or an agent of the user's.

    Example:
        >>> import rl_envs
        >>> [default_steps(["sarsa", other], [rl_envs.make("cliff")]) for other in ("dyna-q", "dqn")]
        [1000000, 50000]
    """
    envs = list(envs)
    return min(steps_for(agent, env) for agent in agents for env in envs)


def steps_for(agent: object, env: gym.Env) -> int:
    """`default_steps` for one agent, which may be an `AgentMaker`, in one world."""
    if isinstance(agent, str | type):
        agent = AgentMaker(Choice("", agent, {}))
    if isinstance(agent, AgentMaker) and agent.is_built_in and not agent.has_network:
        try:
            agent = make_learner(agent.source, env, 0, **agent.settings)
        except ValueError:  # its runs will report it
            return COMPILED_STEPS
    if not isinstance(agent, Learner) or agent.policy_name == MLP or not agent.rule.compilable:
        return SLOW_STEPS
    if agent.rule.effort() >= _MOST_UPDATES_PER_CHEAP_STEP:
        return SLOW_STEPS
    if can_be_simulated(env) and finite_world(env).mdp.terminated.all():
        return SLOW_STEPS
    return COMPILED_STEPS if choose_shortcut(agent.engine, env) else STEPPED_STEPS
