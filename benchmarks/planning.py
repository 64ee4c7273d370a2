"""`solve` against the best of QuantEcon's methods, both to a guaranteed error of 1e-6."""

import copy
import time
from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks.harness import Comparison, best_seconds
from rl_agents.planning import policy_values, solve
from rl_envs import MDP

TOLERANCE = 1e-6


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


def against_quantecon(job: str, mdp: MDP, gamma: float, target: float | None, exact: bool) -> Comparison:
    """`exact` also tries policy iteration, whose factorisations take minutes on the larger models."""
    peer = as_discrete_dp(mdp, gamma)
    options = {"epsilon": 2 * TOLERANCE, "max_iter": 10**6}  # its values are within epsilon / 2
    methods = {f"MPI, k = {k}": partial(peer.solve, "mpi", k=k, **options) for k in (5, 20, 80)}
    if exact:
        # Its policy iteration can flip between tied actions for ever, so it keeps its default limit.
        methods |= {"VI": partial(peer.solve, "vi", **options), "PI": partial(peer.solve, "pi")}
    values, seconds = solve(mdp, gamma, tolerance=TOLERANCE).values, {}
    for name, method in methods.items():
        for _ in range(1 if seconds else 2):  # the first call compiles
            began = time.perf_counter()
            theirs = method().v
            seconds[name] = time.perf_counter() - began
        np.testing.assert_allclose(theirs[: mdp.n_states], values, rtol=0, atol=2 * TOLERANCE)
    name = min(seconds, key=seconds.__getitem__)
    # A copy each time, so that nothing that the planner remembers of an MDP can help.
    ours, theirs = best_seconds(lambda: solve(copy.copy(mdp), gamma, tolerance=TOLERANCE), methods[name])
    return Comparison(f"`solve`, {job}, γ = {gamma}", ours, f"QuantEcon {name}", theirs, target)


def measure() -> Iterator[Comparison]:
    lake, taxi = (MDP.from_env(gym.make(name)) for name in ("FrozenLake8x8-v1", "Taxi-v4"))
    yield against_quantecon("300×300 slippery grid", slippery_grid(300), 0.99, 2, False)
    yield against_quantecon("random, 100,000 states × 4 × 5", random_mdp(100_000, 4, 5), 0.99, 2, False)
    yield against_quantecon("200 actions, 2,000 states", random_mdp(2_000, 200, 5), 0.99, None, False)
    yield against_quantecon("random, rare endings", random_mdp(5_000, 4, 5, 0.001), 0.999, None, False)
    yield against_quantecon("chain of 5,000", river(5_000), 0.99, None, False)
    yield against_quantecon("150×150 slippery grid", slippery_grid(150), 0.999, None, False)
    yield against_quantecon("FrozenLake 8×8", lake, 0.99, None, True)
    yield against_quantecon("Taxi", taxi, 0.99, None, True)
    policy = solve(lake).policy
    yield Comparison("`policy_values`, FrozenLake 8×8", *best_seconds(partial(policy_values, lake, policy)))
