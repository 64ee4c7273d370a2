"""The exact value of a given policy."""

from typing import Any, cast

import numpy as np

from rl_agents.planning.arrays import Flags, Floats, chosen
from rl_agents.planning.average import gain_and_bias
from rl_agents.planning.chains import chain_values, ending_chain, first_steps
from rl_agents.planning.inputs import World, checked_horizon, mdp_and_gamma
from rl_agents.planning.loops import can_reach
from rl_agents.planning.model import Model, model_of
from rl_agents.planning.policies import Policy, checked_policy
from rl_envs.mdp import MDP


def policy_values(
    world: World, policy: Policy, gamma: float | None = None, *, horizon: int | None = None
) -> Floats:
    """The expected return of a policy from each state: the solution of V = R + γPV.

    Args:
        world: Anything that `solve` takes.
        policy: An action's index for each state, probabilities [s, a], or a dict that gives each state an
            action or a dict of probabilities. The dict may leave out states that have no choice of action.
            Or an agent, whose greedy policy is taken unless it follows a given one, as `random` and `td` do.
        gamma: The discount. By default the world's own.
        horizon: Count only this many steps. A Solution's own is the default.

    Returns:
        V by state.

    Raises:
        UnboundedValuesError: At γ = 1 with no horizon, the policy loops on rewards from some state.

    Example:
        >>> policy_values("chain", {"S1": "right", "S2": "right", "S3": "right"}).round(2).tolist()
        [4.58, 6.2, 8.0, 10.0]
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    return _values(mdp, policy, gamma, horizon, wanted=np.ones(mdp.n_states, bool))


def start_value(
    world: World, policy: Policy, gamma: float | None = None, horizon: int | None = None
) -> float:
    """The expected return of a policy from the start. Loops that it cannot reach from there do not matter.

    The arguments are those of `policy_values`.

    Example:
        >>> start_value("chain", [0, 0, 0, 0], gamma=1, horizon=100)
        -100.0
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    return float(mdp.start @ _values(mdp, policy, gamma, horizon, wanted=mdp.start > 0))


def policy_gain(world: World, policy: Policy) -> float:
    """A policy's long-run reward per step, from the start. After an episode's end, steps pay 0.

    The arguments are those of `policy_values`.

    Example:
        >>> policy_gain("chain", [0, 0, 0, 0])
        -1.0
    """
    mdp, _ = mdp_and_gamma(world, None)
    return float(mdp.start @ gain_and_bias(_chain(mdp, policy))[0])


def may_never_end(world: World, policy: Policy) -> bool:
    """Whether an episode of this policy can go on for ever. The arguments are those of `policy_values`."""
    mdp, _ = mdp_and_gamma(world, None)
    chain = _chain(mdp, policy)
    trapped = ~can_reach(chain, chain.ends)
    return bool(can_reach(chain, trapped[:, None])[mdp.start > 0].any())


def _chain(mdp: MDP, policy: Policy) -> Model:
    return model_of(mdp).following(checked_policy(mdp, policy))


def _values(mdp: MDP, policy: Policy, gamma: float, horizon: int | None, wanted: Flags) -> Floats:
    if own := hasattr(policy, "policy_at") and cast(Any, policy).horizon:  # it changes with the step
        model, values = model_of(mdp), np.zeros(mdp.n_states)
        for step in reversed(range(checked_horizon(own if horizon is None else horizon))):
            values = chosen(model.q_values(values, gamma), checked_policy(mdp, policy, step))
        return values
    chain = _chain(mdp, policy)
    if horizon is not None:
        return first_steps(chain, gamma, checked_horizon(horizon))
    return chain_values(ending_chain(chain, wanted) if gamma == 1 else chain, gamma)
