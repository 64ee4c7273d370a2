"""`compare`: many seeds against JAX, the fixed cost of a run, and the cost of tracking regret."""

from collections.abc import Callable, Iterator

import gymnasium as gym
import joblib
import numpy as np

import rl_agents
from benchmarks.harness import Comparison, best_seconds

SEEDS, STEPS = 64, 500_000
BANDIT_RUNS, PULLS = 2000, 1000
ALPHA, EPSILON, GAMMA = 0.1, 0.1, 0.99
PARAMS = {"learning_rate": ALPHA, "exploration": rl_agents.EpsilonGreedy(EPSILON)}


def jax_q_learning(env: gym.Env, gap: np.ndarray, cores: int) -> Callable[[], object]:
    """The same algorithm, with random ties, the time limit and regret, as a `vmap` over seeds.

    XLA runs a scan on one core, so to give it more the seeds are split among threads.
    """
    import jax
    import jax.numpy as jnp

    table, limit = env.unwrapped.P, env.spec.max_episode_steps
    rows = np.array([[(table[s][a] * 3)[:3] for a in range(4)] for s in range(64)], np.float32)
    following, rewards, ends = (
        jnp.array(rows[..., 1], int),
        jnp.array(rows[..., 2]),
        jnp.array(rows[..., 3] > 0),
    )
    gaps = jnp.array(gap)

    def step(carry, uniforms):
        q, state, elapsed, regret = carry
        candidates = (q[state] == q[state].max()) | (uniforms[0] < EPSILON)
        action = jnp.argmax(candidates.cumsum() > uniforms[1] * candidates.sum())
        outcome = state, action, (uniforms[2] * 3).astype(int)  # the three outcomes are equally likely
        target = rewards[outcome] + GAMMA * q[following[outcome]].max() * ~ends[outcome]
        q = q.at[state, action].add(ALPHA * (target - q[state, action]))
        over = ends[outcome] | (elapsed + 1 >= limit)
        return (q, following[outcome] * ~over, (elapsed + 1) * ~over, regret + gaps[state, action]), None

    def stretch(carry, key):
        carry, _ = jax.lax.scan(step, carry, jax.random.uniform(key, (STEPS // 100, 3)))
        return carry, carry[3]

    def one_seed(seed):
        keys = jax.random.split(jax.random.key(seed), 100)
        return jax.lax.scan(stretch, (jnp.zeros((64, 4)), 0, 0, 0.0), keys)[1]

    train = jax.jit(jax.vmap(one_seed))
    job = joblib.delayed(lambda seeds: train(seeds).block_until_ready())
    shares = np.array_split(np.arange(SEEDS), min(cores, SEEDS))
    return lambda: joblib.Parallel(cores, backend="threading")(map(job, shares))


def jax_bandit() -> object:
    """ε-greedy on the ten-armed testbed, with each run's curves of reward, regret and optimal actions.

    The function is new on each call, so its compiling is part of the time, as it is for a user.
    """
    import jax
    import jax.numpy as jnp

    def one_seed(seed):
        arms_key, uniform_key, noise_key = jax.random.split(jax.random.key(seed), 3)
        means = jax.random.normal(arms_key, (10,))

        def step(q, draws):
            uniforms, noise = draws
            candidates = (q == q.max()) | (uniforms[0] < EPSILON)
            action = jnp.argmax(candidates.cumsum() > uniforms[1] * candidates.sum())
            reward, gap = means[action] + noise, means.max() - means[action]
            return q.at[action].add(ALPHA * (reward - q[action])), jnp.array([reward, gap, gap == 0])

        draws = jax.random.uniform(uniform_key, (PULLS, 2)), jax.random.normal(noise_key, (PULLS,))
        return jax.lax.scan(step, jnp.zeros(10), draws)[1].reshape(100, -1, 3).sum(axis=1).cumsum(axis=0)

    return jax.jit(jax.vmap(one_seed))(np.arange(BANDIT_RUNS)).block_until_ready()


def measure() -> Iterator[Comparison]:
    env = gym.make("FrozenLake8x8-v1")
    gap = rl_agents.solve(env, GAMMA).gaps
    # JAX does not score the greedy policy, so the like-for-like run does that only at the end.
    ours, scored, vmap, split = best_seconds(
        lambda: rl_agents.compare("q-learning", env, SEEDS, STEPS, params=PARAMS, evaluations=1),
        lambda: rl_agents.compare("q-learning", env, SEEDS, STEPS, params=PARAMS),
        jax_q_learning(env, gap, 1),
        jax_q_learning(env, gap, joblib.cpu_count()),
        rounds=2,
    )
    job = f"{SEEDS} seeds of {STEPS:,} steps, with regret"
    yield Comparison(job, ours, "one JAX vmap", vmap, 3)
    yield Comparison(job, ours, "a JAX vmap on each core", split, 3)
    yield Comparison(
        "The same with 25 exact evaluations a run, the default", scored, "a JAX vmap on each core", split
    )

    def train(tracks: bool) -> None:
        run = rl_agents.make("q-learning", env, seed=0, **PARAMS).start(5_000_000)
        if tracks:
            run.track(np.arange(1, 101) * 50_000, gap)
        run.advance()

    tracked, plain = best_seconds(lambda: train(True), lambda: train(False))
    yield Comparison("5,000,000 steps, tracking regret", tracked, "not tracking", plain, 0.8)

    bandit, peer, bias = best_seconds(
        lambda: rl_agents.compare("q-learning", "ten-armed-bandit", BANDIT_RUNS, PULLS, params=PARAMS),
        jax_bandit,
        lambda: rl_agents.compare("q-learning", "maximization-bias", 10_000, episodes=300, params=PARAMS),
        rounds=2,
    )
    job = f"{BANDIT_RUNS:,} bandit runs of {PULLS:,} steps"
    yield Comparison(job, bandit, "a JAX vmap, with its compiling", peer, 1)
    yield Comparison("10,000 maximisation-bias runs of 300 episodes", bias)
