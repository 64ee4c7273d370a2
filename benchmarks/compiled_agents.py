"""Time per step of `learn` on finite worlds, once compiled."""

import io
from contextlib import redirect_stderr, redirect_stdout

import gymnasium as gym
import numpy as np

import rl_agents
import rl_envs
from benchmarks import plain_loops as plain
from benchmarks.harness import Comparison, best_seconds
from rl_agents import UCB, CountBonus, EpsilonGreedy, Optimistic, Softmax

PLAIN_STEPS = 20_000
SAME = {"learning_rate": plain.ALPHA, "exploration": EpsilonGreedy(plain.EPSILON)}


def lake():
    return gym.make("FrozenLake8x8-v1")


def jax_q_learning(env, steps):
    """One jitted scan, with its random numbers drawn beforehand in one block, which is JAX's fastest way."""
    import jax
    import jax.numpy as jnp

    outcomes = np.array(
        [[(row * 3)[:3] for row in by_action.values()] for by_action in env.unwrapped.P.values()]
    )
    successor, paid, ends = (
        jnp.asarray(outcomes[..., i], kind) for i, kind in ((1, "int32"), (2, "float32"), (3, "bool"))
    )
    limit = env.spec.max_episode_steps

    def step(carry, uniforms):
        q, state, elapsed = carry
        row = q[state]
        best = jnp.cumsum(row == row.max())
        greedy = jnp.argmax(best > uniforms[1] * best[-1])  # ties break at random, as ours do
        action = jnp.where(uniforms[0] < plain.EPSILON, (uniforms[1] * 4).astype("int32"), greedy)
        outcome = state, action, (uniforms[2] * 3).astype("int32")
        target = paid[outcome] + plain.GAMMA * ~ends[outcome] * q[successor[outcome]].max()
        over = ends[outcome] | (elapsed + 1 >= limit)
        q = q.at[state, action].add(plain.ALPHA * (target - row[action]))
        return (q, jnp.where(over, 0, successor[outcome]), jnp.where(over, 0, elapsed + 1)), None

    @jax.jit
    def train(key):
        return jax.lax.scan(step, (jnp.zeros((64, 4)), 0, 0), jax.random.uniform(key, (steps, 3)))[0][0]

    return lambda: train(jax.random.key(0)).block_until_ready()


def training(name, steps, world=lake, learn=None, **settings):
    def job():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            rl_agents.make(name, world(), seed=0, **settings).learn(steps, **(learn or {}))

    return job


def against(job, name, loop, peer_name, target, steps=2_000_000, plain_steps=PLAIN_STEPS, **settings):
    ours, peer = best_seconds(training(name, steps, **settings), lambda: loop(lake(), plain_steps))
    return Comparison(job, ours / steps, peer_name, peer / plain_steps, target)


def later_chapters():
    """The methods that go beyond the lecture."""
    numpy_loop, short = (plain.q_learning, "NumPy loop", 100), {"steps": 1_000_000, "plain_steps": 5000}
    off_policy = {"target_policy": np.full(64, 2), "behaviour_policy": "uniform"}
    for job, name, settings in [
        ("differential-sarsa", "differential-sarsa", SAME),
        ("gradient-bandit", "gradient-bandit", {"learning_rate": plain.ALPHA}),
        ("off-policy-monte-carlo", "off-policy-monte-carlo", SAME),
        ("monte-carlo, exploring starts", "monte-carlo", {"exploring_starts": True, **SAME}),
        ("td, 4 steps", "td", {"n_steps": 4, "learning_rate": plain.ALPHA}),
        ("td, off-policy", "td", {"learning_rate": plain.ALPHA, **off_policy}),
        ("direct-evaluation, off-policy", "direct-evaluation", off_policy),
    ]:
        yield against(job, name, *numpy_loop, **short, **settings)
    with_traces = plain.sarsa_lambda, "SARSA(λ)'s NumPy loop", 100
    yield against("q-learning, λ = 0.9", "q-learning", *with_traces, **short, trace_decay=0.9, **SAME)
    yield against(
        "dyna-q-plus", "dyna-q-plus", plain.dyna_q, "Dyna-Q's NumPy loop", 100, 200_000, 2000, **SAME
    )


def measure():
    steps = 5_000_000
    ours, peer = best_seconds(training("q-learning", steps, **SAME), jax_q_learning(lake(), steps))
    yield Comparison("q-learning", ours / steps, "JAX scan", peer / steps, 2)
    numpy_loop = plain.q_learning, "NumPy loop"
    yield against("q-learning", "q-learning", *numpy_loop, 200, steps, **SAME)
    watched = {"learn": {"progress_bar": True}, "verbose": 1}
    yield against(
        "q-learning, progress bar and logger", "q-learning", *numpy_loop, 200, 4 * steps, **watched, **SAME
    )
    yield against("q-learning, default schedules", "q-learning", *numpy_loop, 100)
    for name in ("sarsa", "expected-sarsa", "double-q", "monte-carlo", "n-step-sarsa"):
        yield against(name, name, *numpy_loop, 100, **SAME)
    for name in ("td", "direct-evaluation", "random", "model-based"):
        yield against(name, name, *numpy_loop, 100)
    for strategy in (Softmax(0.1), CountBonus(1), Optimistic(1), UCB(1)):
        job = f"q-learning, {type(strategy).__name__}"
        yield against(job, "q-learning", *numpy_loop, 100, learning_rate=plain.ALPHA, exploration=strategy)

    own = "its NumPy loop", 50
    yield against("dyna-q", "dyna-q", plain.dyna_q, *own, 500_000, 4000, **SAME)
    yield against("sarsa, λ = 0.9", "sarsa", plain.sarsa_lambda, *own, trace_decay=0.9, **SAME)
    yield against("td, λ = 0.9", "td", plain.td_lambda, *own, trace_decay=0.9, learning_rate=plain.ALPHA)
    cells = np.argwhere(np.ones((8, 8))) @ (9, 1)
    tiles = sum(np.eye(81)[cells + offset] for offset in (0, 1, 9, 10))
    for name in ("linear-q", "linear-sarsa"):
        yield against(name, name, lambda env, n: plain.linear_q(env, n, tiles), *own)
    yield against("reinforce", "reinforce", plain.reinforce, *own)
    yield against("actor-critic", "actor-critic", plain.actor_critic, *own)
    for name in ("hill-climb", "prioritized-sweeping"):
        yield Comparison(name, best_seconds(training(name, 200_000), rounds=1)[0] / 200_000)

    yield from later_chapters()

    for side in (100, 316):
        rows = [["."] * side for _ in range(side)]
        rows[0][0], rows[side // 10][side // 10] = "S", "+1"
        env = gym.make("Course/Book-v0", map="\n".join(map(" ".join, rows)), max_episode_steps=10 * side)
        mdp = rl_envs.MDP.from_env(env)
        for name in ("q-learning", "model-based", "dyna-q"):
            seconds = best_seconds(training(name, 1_000_000, lambda env=env: env), rounds=1)[0]
            yield Comparison(f"{name}, {mdp.n_states:,} states", seconds / 1_000_000)
