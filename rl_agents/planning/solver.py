"""`solve`, and the lecture's methods by name. Their loops are in `methods.py`."""

import math
from numbers import Real
from typing import Literal

from rl_agents.planning.arrays import best, largest
from rl_agents.planning.average import plan_for_gain
from rl_agents.planning.chains import TOO_LONG, chain_error, chain_values, ending_chain
from rl_agents.planning.converging import Plan, converge, plan_backwards
from rl_agents.planning.history import Recorder
from rl_agents.planning.inputs import World, checked_horizon, mdp_and_gamma, opened
from rl_agents.planning.methods import TEXTBOOK_METHODS, checked_method
from rl_agents.planning.model import Model, model_of
from rl_agents.planning.policies import Policy, checked_policy
from rl_agents.planning.solution import Solution
from rl_agents.planning.sweeper import Stages
from rl_agents.planning.ties import break_ties
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name

METHODS = ("auto", *TEXTBOOK_METHODS)
CRITERIA = ("discounted", "average")
DEFAULT_TOLERANCE = 1e-9


def solve(
    world: World,
    gamma: float | None = None,
    *,
    method: str = "auto",
    tolerance: float | None = None,
    horizon: int | None = None,
    criterion: Literal["discounted", "average"] = "discounted",
) -> Solution:
    """The optimal values and policy of a world.

    Args:
        world: An MDP, an env that `rl_envs.tabulate` can read, a toy-text table P, or a world's name or file.
        gamma: The discount. By default the world's own.
        method: "auto", which is the fastest, "value-iteration", "q-value-iteration", "policy-iteration" or
            "modified-policy-iteration".
        tolerance: The largest error allowed in any value. By default 1e-9 or less, if floating point allows.
        horizon: Count only this many steps. An env's time limit is not applied unless you pass it here.
        criterion: "average" maximises the long-run reward per step. It takes no `gamma` or `horizon`.

    Returns:
        A `Solution`, which prints as a table, plots itself, and acts like an agent.

    Raises:
        UnboundedValuesError: At γ = 1, the rewards from some state have no finite sum.
        ValueError: Floating point cannot keep the `tolerance` that was given.

    Example:
        >>> solve("chain").values.round(2).tolist()
        [4.58, 6.2, 8.0, 10.0]
    """
    method, tolerance = checked_method(method, METHODS), _checked_tolerance(tolerance)
    if criterion not in CRITERIA:
        raise ValueError(unknown_name("criterion", criterion, CRITERIA))
    found = opened(world)
    mdp, discount = mdp_and_gamma(found.mdp, gamma)
    recorder, model = Recorder(), model_of(mdp)
    gains = None
    stages: Stages = []
    if criterion == "average":
        if gamma not in (None, 1) or horizon is not None:
            raise ValueError("Average reward has no discount and no horizon. Leave out gamma and horizon.")
        if method not in ("auto", "policy-iteration"):
            raise ValueError(f"Average reward is solved by policy iteration, not by {method}.")
        (plan, gains), discount, method = plan_for_gain(model, recorder), 1.0, "policy-iteration"
    elif horizon is not None:
        if method not in ("auto", "value-iteration", "q-value-iteration"):
            raise ValueError(f"A horizon is solved by value iteration, not by {method}.")
        horizon, method = checked_horizon(horizon), "value-iteration"
        preferred = model.reward.argmax(axis=1)
        if discount**horizon < DEFAULT_TOLERANCE:  # far rewards may then be too faint to tell actions apart
            preferred = _plan(mdp, model, discount, "auto", tolerance, Recorder()).policy
        plan, stages = plan_backwards(model, discount, horizon, preferred, recorder)
    else:
        plan = _plan(mdp, model, discount, method, tolerance, recorder)
    _check_bound(plan.error_bound, tolerance)
    return Solution(plan, found, discount, method, recorder, horizon, stages, gains)


def value_iteration(
    world: World, gamma: float | None = None, *, tolerance: float | None = None, horizon: int | None = None
) -> Solution:
    """`solve` by V(s) ← max_a Σ P(s′|s,a)[R + γV(s′)], which is `methods.value_iteration_sweeps`."""
    return solve(world, gamma, method="value-iteration", tolerance=tolerance, horizon=horizon)


def q_value_iteration(
    world: World, gamma: float | None = None, *, tolerance: float | None = None, horizon: int | None = None
) -> Solution:
    """`solve` by Q(s,a) ← Σ P(s′|s,a)[R + γ max_a′ Q(s′,a′)], which is `methods.q_value_iteration_sweeps`."""
    return solve(world, gamma, method="q-value-iteration", tolerance=tolerance, horizon=horizon)


def policy_iteration(world: World, gamma: float | None = None, *, tolerance: float | None = None) -> Solution:
    """`solve` by evaluating a policy and making it greedy, which is `methods.policy_iteration_sweeps`."""
    return solve(world, gamma, method="policy-iteration", tolerance=tolerance)


def modified_policy_iteration(
    world: World, gamma: float | None = None, *, tolerance: float | None = None
) -> Solution:
    """`solve` by evaluating each policy roughly, which is `methods.modified_policy_iteration_sweeps`."""
    return solve(world, gamma, method="modified-policy-iteration", tolerance=tolerance)


def policy_evaluation(
    world: World, policy: Policy, gamma: float | None = None, *, tolerance: float | None = None
) -> Solution:
    """`policy_values`, with the policy's Q-values and an error bound.

    Args:
        world: Anything that `solve` takes.
        policy: As for `policy_values`.
        gamma: The discount. By default the world's own.
        tolerance: The largest error allowed in any value.

    Returns:
        A `Solution` whose `policy` is the likeliest action in each state. It keeps the `probabilities` too.
    """
    found, recorder = opened(world), Recorder()
    mdp, gamma = mdp_and_gamma(found.mdp, gamma)
    policy = checked_policy(mdp, policy)
    chain = model_of(mdp).following(policy)
    chain = ending_chain(chain) if gamma == 1 else chain
    values = chain_values(chain, gamma)
    error = chain_error(chain, gamma, values)
    _check_bound(error, _checked_tolerance(tolerance))
    recorder.add(largest(values), 0)
    plan = Plan(values, policy.argmax(axis=1) if policy.ndim == 2 else policy, values, error, error)
    solution = Solution(plan, found, gamma, "policy-evaluation", recorder)
    if policy.ndim == 2 and ((policy > 0).sum(axis=1) > 1).any():
        solution.probabilities = policy
    return solution


def _plan(
    mdp: MDP, model: Model, gamma: float, method: str, tolerance: float | None, recorder: Recorder
) -> Plan:
    if model.can_end and mdp.matrix is None and mdp.terminated[0] and mdp.terminated.all():  # a bandit
        values, policy = model.maximise(model.reward)
        recorder.add(largest(values), 0)
        return Plan(values, policy, values, 0.0, 0.0)
    # A caller who gives a tolerance wants speed, and three sweeps already point every tie the right way.
    sweeps_for_ties = 1000 if tolerance is None else 3
    if tolerance is None and model.is_small and method == "auto":
        tolerance = 0.0  # a small model can afford to be exact, which keeps its ties exact
    elif tolerance is None:
        tolerance = DEFAULT_TOLERANCE * min(1.0, largest(best(model.reward)))
    plan = converge(model, gamma, method, tolerance, recorder)
    if tolerance == 0 and gamma < 1:
        plan = plan._replace(policy=model.greedy(model.q_values(plan.backed_up, gamma)))
    return break_ties(model, gamma, plan, sweeps_for_ties)


def _checked_tolerance(tolerance: float | None) -> float | None:
    if tolerance is None:
        return None
    if not isinstance(tolerance, Real) or not 0 < tolerance < math.inf:
        raise ValueError(f"tolerance must be a number above 0, not {tolerance!r}.")
    return float(tolerance)


def _check_bound(error_bound: float, tolerance: float | None) -> None:
    if not math.isfinite(error_bound):
        raise ValueError(TOO_LONG)
    if tolerance is not None and error_bound > tolerance:
        raise ValueError(
            f"A tolerance of {tolerance:g} is finer than floating point can promise for these values. "
            f"The error can be held to {error_bound:.1e}."
        )
