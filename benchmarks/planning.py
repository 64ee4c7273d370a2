"""The planner against QuantEcon, both to a guaranteed error of 1e-6."""

import copy
import time
from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import numpy as np
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse

import rl_envs
from benchmarks.harness import Comparison, best_seconds
from rl_agents.planning import policy_values, solve
from rl_envs import MDP
from rl_envs.support import jit

TOLERANCE = 1e-6
TO_TOLERANCE = {"epsilon": 2 * TOLERANCE, "max_iter": 10**6}  # QuantEcon's values are within epsilon / 2


def slippery_grid(side: int) -> MDP:
    """Moves pay −0.04 and slip to either side one time in ten. Reaching the far corner ends the episode."""
    n = side * side
    state, action, turn = np.meshgrid(np.arange(n - 1), np.arange(4), [0, 1, 3], indexing="ij")
    heading = (action + turn) % 4
    row = np.clip(state // side + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    column = np.clip(state % side + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    target = (row * side + column).ravel()
    chance, reward = np.where(turn == 0, 0.8, 0.1).ravel(), np.where(target == n - 1, 1, -0.04)
    return MDP(n, 4, state=state, action=action, next_state=target, probability=chance, reward=reward)


def walled_grid(side: int) -> MDP:
    """A slippery grid with a fifth of its cells walled, some pits, and a goal in the middle."""
    rng = np.random.default_rng(0)
    cells = rng.choice([".", "#", "-5"], (side, side), p=[0.798, 0.2, 0.002]).astype(object)
    cells[side // 2, side // 3] = "10"
    return MDP.from_env(rl_envs.make(rl_envs.Grid(cells.tolist(), slip=0.2, step_reward=-0.04)))


def random_mdp(n: int, n_actions: int, branching: int, ending: float = 0.0) -> MDP:
    rng = np.random.default_rng(0)
    state, action, _ = np.indices((n, n_actions, branching))
    return MDP(
        n,
        n_actions,
        state=state,
        action=action,
        next_state=rng.integers(n, size=state.size),
        probability=rng.dirichlet(np.ones(branching), n * n_actions).ravel(),
        reward=rng.normal(size=n * n_actions).repeat(branching),
        terminated=rng.random(state.size) < ending,
    )


def river(n: int) -> MDP:
    """A chain that never ends, with a small reward at one end and a large one at the other."""
    state, action, move = np.indices((n, 2, 3)).reshape(3, -1)
    chance = np.array([[1, 0, 0], [0.1, 0.3, 0.6]])[action, move]
    reward = 0.01 * (state == 0) + 1.0 * (state == n - 1)
    target = np.clip(state + move - 1, 0, n - 1)
    return MDP(n, 2, state=state, action=action, next_state=target, probability=chance, reward=reward)


def as_discrete_dp(mdp: MDP, gamma: float) -> DiscreteDP:
    """QuantEcon's sparse form. Where episodes can end, an added state absorbs them."""
    pairs = np.flatnonzero(mdp.legal)
    rows, columns = pairs.searchsorted(mdp.pair), np.where(mdp.terminated, mdp.n_states, mdp.next_state)
    reward, chance = np.bincount(rows, mdp.probability * mdp.reward), mdp.probability
    if mdp.terminated.any():
        rows, columns = np.append(rows, pairs.size), np.append(columns, mdp.n_states)
        pairs, reward, chance = np.append(pairs, mdp.legal.size), np.append(reward, 0), np.append(chance, 1)
    moves = sparse.csr_matrix((chance, (rows, columns)), (pairs.size, pairs[-1] // mdp.n_actions + 1))
    return DiscreteDP(reward, moves, gamma, *np.divmod(pairs, mdp.n_actions))


def solving(mdp: MDP, gamma: float, **options):
    """A copy each time, so that nothing that the planner remembers of an MDP can help."""
    return lambda: solve(copy.copy(mdp), gamma, tolerance=TOLERANCE, **options)


def rounds_for(mdp: MDP) -> int:
    return 6 if mdp.probability.size > 100_000 else 10


def against_the_best(job: str, mdp: MDP, gamma: float, target: float | None = 2) -> Comparison:
    peer = as_discrete_dp(mdp, gamma)
    methods = {f"MPI, k = {k}": partial(peer.solve, "mpi", k=k, **TO_TOLERANCE) for k in (5, 20, 80)}
    if mdp.n_states <= 600:  # past that, these take up to minutes
        # Its policy iteration can flip between tied actions for ever, so it keeps its default limit.
        methods |= {"VI": partial(peer.solve, "vi", **TO_TOLERANCE), "PI": partial(peer.solve, "pi")}
    values, seconds = solve(mdp, gamma, tolerance=TOLERANCE).values, {}
    for name, method in methods.items():
        for _ in range(2):  # the first call may compile
            began = time.perf_counter()
            theirs = method().v
            seconds[name] = time.perf_counter() - began
        np.testing.assert_allclose(theirs[: mdp.n_states], values, rtol=0, atol=2 * TOLERANCE)
    name = min(seconds, key=seconds.__getitem__)
    ours, theirs = best_seconds(solving(mdp, gamma), methods[name], rounds=rounds_for(mdp))
    return Comparison(f"`solve`, {job}, γ = {gamma}", ours, f"QuantEcon {name}", theirs, target)


def method_against_method(job: str, mdp: MDP, gamma: float) -> Iterator[Comparison]:
    peer, policy = as_discrete_dp(mdp, gamma), solve(mdp, gamma).policy
    pairs = {
        "Value iteration": (
            solving(mdp, gamma, method="value-iteration"),
            partial(peer.solve, "vi", **TO_TOLERANCE),
        ),
        "Policy iteration": (solving(mdp, gamma, method="policy-iteration"), partial(peer.solve, "pi")),
        "Modified policy iteration": (
            solving(mdp, gamma, method="modified-policy-iteration"),
            partial(peer.solve, "mpi", k=20, **TO_TOLERANCE),
        ),
        "A horizon of 100": (solving(mdp, gamma, horizon=100), partial(backward_induction, peer, 100)),
        "`policy_values`": (
            partial(policy_values, mdp, policy, gamma),
            partial(peer.evaluate_policy, np.append(policy, 0)[: peer.num_states]),
        ),
    }
    for name, jobs in pairs.items():
        ours, theirs = best_seconds(*jobs, rounds=1 if name == "Policy iteration" else rounds_for(mdp))
        yield Comparison(f"{name}, {job}", ours, "QuantEcon's", theirs, 2)


def measure() -> Iterator[Comparison]:
    lake, taxi = (MDP.from_env(gym.make(name)) for name in ("FrozenLake8x8-v1", "Taxi-v4"))
    small = {"FrozenLake 8×8": lake, "Taxi": taxi}
    jit.PATIENCE = np.inf
    for name, mdp in small.items():
        yield against_the_best(f"{name} before Numba is loaded", mdp, 0.99, None)
    jit.PATIENCE = 0
    for name, mdp in small.items():
        yield against_the_best(name, mdp, 0.99)
    yield against_the_best("300×300 slippery grid", slippery_grid(300), 0.99)
    yield against_the_best("150×150 slippery grid", slippery_grid(150), 0.999)
    yield against_the_best("120×120 grid with walls and pits", walled_grid(120), 0.95)
    yield against_the_best("chain of 5,000", river(5_000), 0.99)
    yield against_the_best("random, 100,000 states × 4 × 5", random_mdp(100_000, 4, 5), 0.99)
    yield against_the_best("random, 2,000 states × 4 × 5", random_mdp(2_000, 4, 5), 0.95)
    yield against_the_best("random, 2,000 states × 200 × 5", random_mdp(2_000, 200, 5), 0.99)
    yield against_the_best("random, 100 states × 5 × 100", random_mdp(100, 5, 100), 0.95)
    yield against_the_best("random, rare endings", random_mdp(5_000, 4, 5, 0.001), 0.999)
    yield from method_against_method("FrozenLake 8×8", lake, 0.99)
    yield from method_against_method("60×60 slippery grid", slippery_grid(60), 0.99)
    moves, values = as_discrete_dp(slippery_grid(60), 0.99).Q, np.ones(60 * 60 + 1)
    [products] = best_seconds(lambda: all((moves @ values).size for _ in range(100)), rounds=10)
    yield Comparison("Just the 100 sparse products of that horizon, in SciPy", products)
