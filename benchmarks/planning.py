"""The planner against the fastest method of QuantEcon, mdpsolver and Storm, all to within 1e-6."""

import copy
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import planning_models as models
from benchmarks import planning_peers as peers
from benchmarks.harness import Comparison, best_seconds
from benchmarks.planning_held_out import HELD_OUT
from benchmarks.planning_models import Arrays
from benchmarks.planning_peers import TOLERANCE
from rl_agents.planning import policy_gain, policy_values, solve
from rl_envs import MDP
from rl_envs.support import jit

PEERS = {"QuantEcon": peers.quantecon, "mdpsolver": peers.mdp_solver, "Storm": peers.storm}


def built(model: Arrays) -> MDP:
    return MDP.from_arrays(model.P, model.R, model.gamma, pairs=(model.state, model.action))


def solving(mdp: MDP, **options):
    """A copy each time, so that nothing that the planner remembers of an MDP can help."""
    return lambda: solve(copy.copy(mdp), tolerance=TOLERANCE, **options)


def against_the_best(name: str, model: Arrays) -> Iterator[Comparison]:
    """A peer's method counts if its values are right. It is stopped once it is far behind another."""
    mdp, seconds = built(model), {}
    ours = solving(mdp, horizon=model.horizon)
    values, limit = ours().values, 5.0
    peers.discrete_dp(model).bellman_operator(values)  # so that its loops are compiled before the fork
    for peer, methods in PEERS.items():
        for method, prepare in methods(model).items():
            taken, theirs = peers.timed_apart(prepare, limit)
            if theirs is not None and np.allclose(theirs, values, rtol=1e-9, atol=2 * TOLERANCE):
                seconds[peer, method], limit = taken, min(limit, 0.05 + 2 * taken)
    method = min((key for key in seconds if key[0] == "QuantEcon"), key=seconds.__getitem__)[1]
    run = peers.quantecon_methods(model)[method]
    rounds = 2 if limit > 0.15 else 10
    # Two contests, so that each side has just one copy of the model to keep in the processor's cache.
    ours_alone, seconds["QuantEcon", method] = best_seconds(
        ours, partial(run, peers.discrete_dp(model)), rounds=rounds
    )
    ours_whole, theirs_whole = best_seconds(
        lambda: solve(built(model), tolerance=TOLERANCE, horizon=model.horizon),
        lambda: run(peers.discrete_dp(model)),
        rounds=rounds,
    )
    fastest = min(seconds, key=seconds.__getitem__)
    if fastest[0] != "QuantEcon":  # it was timed apart, several times in a row, so do the same
        ours_alone = peers.timed_apart(lambda: lambda: ours().values.view, limit=5.0)[0]
    yield Comparison(
        f"`solve`, {name}, γ = {model.gamma}", ours_alone, " ".join(fastest), seconds[fastest], 2
    )
    yield Comparison("… with building it from arrays", ours_whole, f"QuantEcon {method}", theirs_whole, 2)


def method_against_method(name: str, model: Arrays) -> Iterator[Comparison]:
    mdp, dp, theirs = built(model), peers.discrete_dp(model), peers.quantecon_methods(model)
    policy = solve(mdp).policy
    jobs = {
        "Value iteration": (solving(mdp, method="value-iteration"), partial(theirs["VI"], dp)),
        "Policy iteration": (solving(mdp, method="policy-iteration"), partial(theirs["PI"], dp)),
        "Modified policy iteration": (
            solving(mdp, method="modified-policy-iteration"),
            partial(theirs["MPI, k = 20"], dp),
        ),
        "A horizon of 100": (solving(mdp, horizon=100), partial(peers.backward_induction, dp, 100)),
        "`policy_values`": (
            lambda: policy_values(copy.copy(mdp), policy),
            partial(dp.evaluate_policy, policy),
        ),
    }
    for job, both in jobs.items():
        ours, peer = best_seconds(*both, rounds=1 if job == "Policy iteration" else 5)
        yield Comparison(f"{job}, {name}", ours, "QuantEcon's", peer, 2)


def average_reward(name: str, model: Arrays) -> Comparison:
    mdp, seconds = built(model), {}
    ours = solving(mdp, criterion="average")
    for method, prepare in list(peers.mdp_solver(model, "average").items())[:2]:  # in place is for discounts
        taken, policy = peers.timed_apart(prepare, limit=3.0)
        if policy is not None and abs(policy_gain(mdp, policy) - ours().gain) <= 2 * TOLERANCE:
            seconds[f"mdpsolver {method}"] = taken
    seconds = seconds or {"mdpsolver, with no right answer after": 3.0}
    fastest = min(seconds, key=seconds.__getitem__)
    return Comparison(f"Average reward, {name}", best_seconds(ours)[0], fastest, seconds[fastest], 2)


def measure() -> Iterator[Comparison]:
    warnings.filterwarnings("ignore", "infinite horizon solution methods are disabled")
    jit.PATIENCE = 0
    for method in peers.quantecon_methods(lake := models.toy_text("FrozenLake8x8-v1", 0.99)).values():
        method(peers.discrete_dp(lake))
    for half, suite in (("tuned on", models.TUNED_ON), ("held out", HELD_OUT)):
        for name, make in suite.items():
            yield from against_the_best(f"{name} ({half})", make())
    yield from method_against_method("FrozenLake 8×8", lake)
    yield from method_against_method("60×60 slippery grid", models.slippery_grid(60, 0.99))
    yield average_reward("inventory, 300 × 40 × 30", models.inventory(300, 40, 30, 0.99))
    yield average_reward("tandem queues of 50", models.tandem_queues(50, 0.99))
    yield average_reward("random, 20,000 states × 4 × 5", models.garnet(20_000, 4, 5, 0.99))
    yield average_reward("service rates, queue of 50 × 5", models.service_rates(50, 5, 0.99))
