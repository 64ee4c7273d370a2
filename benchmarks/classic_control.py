"""Worlds without a table: tile-coded SARSA against the same in JAX, and the maze against stepping it."""

import gymnasium as gym
import gymnax
import jax
import jax.numpy as jnp
import numpy as np

import rl_envs
from benchmarks.harness import Comparison, best_seconds
from rl_agents.exploration import EpsilonGreedy
from rl_agents.features import TileCoding
from rl_agents.registry import make_learner
from rl_envs.support import jit

TILINGS, ALPHA, EPSILON, GAMMA = 8, 0.05, 0.1, 0.99


def jax_sarsa(space, tiles, n_actions, reset, move, inputs):
    """One jitted scan. `move(state, action, input)` gives the state, observation, reward and two flags."""
    unbounded = np.abs(space.high) > 1e30
    low, high = np.where(unbounded, -1, space.low), np.where(unbounded, 1, space.high)
    shifts = np.outer(np.arange(TILINGS), 2 * np.arange(low.size) + 1) % TILINGS / TILINGS
    strides, per_tiling = (tiles + 1) ** np.arange(low.size), (tiles + 1) ** low.size

    def active(observation):
        point = jnp.where(unbounded, jnp.tanh(observation), observation) if unbounded.any() else observation
        position = jnp.clip((point - low) * (tiles / (high - low)), 0, tiles)
        return (position + shifts).astype("int32") @ strides + per_tiling * np.arange(TILINGS)

    def step(carry, drawn):
        weights, state, features, action = carry
        state, observation, reward, done = move(state, action, drawn[0])
        following = active(observation)
        values = weights[following].sum(axis=0)
        chosen = jnp.where(drawn[1][0] < EPSILON, (drawn[1][1] * n_actions).astype("int32"), values.argmax())
        error = reward + GAMMA * ~done * values[chosen] - weights[features, action].sum()
        return (weights.at[features, action].add(ALPHA * error), state, following, chosen), None

    @jax.jit
    def train(key):
        observation, state = reset(key)
        start = jnp.zeros((per_tiling * TILINGS, n_actions)), state, active(observation), 0
        drawn = inputs(key)
        return jax.lax.scan(step, start, (drawn, jax.random.uniform(key, (len(drawn), 2))))[0][0]

    return lambda: train(jax.random.key(0)).block_until_ready()


def mountain_car_by_hand(steps):
    def move(state, action, start):
        (position, speed), elapsed = state
        speed = jnp.clip(speed + (action - 1) * 0.001 - 0.0025 * jnp.cos(3 * position), -0.07, 0.07)
        position = jnp.clip(position + speed, -1.2, 0.6)
        speed = jnp.where((position <= -1.2) & (speed < 0), 0, speed)
        done = (position >= 0.5) | (elapsed >= 199)
        observation = jnp.where(done, jnp.array([start, 0]), jnp.array([position, speed]))
        return (observation, jnp.where(done, 0, elapsed + 1)), observation, -1.0, done

    first = jnp.array([-0.5, 0.0])
    return (
        lambda key: (first, (first, 0)),
        move,
        lambda key: jax.random.uniform(key, (steps,), minval=-0.6, maxval=-0.4),
    )


def from_gymnax(name, steps):
    env, params = gymnax.make(name)

    def move(state, action, key):
        observation, state, reward, *ended, _ = env.step(key, state, action, params)
        return state, observation, reward, ended[0] | ended[-1]

    return lambda key: env.reset(key, params), move, lambda key: jax.random.split(key, steps)


def training(name, world, steps, **settings):
    return lambda: make_learner(name, world(), seed=0, **settings).learn(steps)


def measure():
    jit.PATIENCE = 0  # the round that warms up also compiles
    steps, jax_steps = 1_000_000, 200_000
    same = {"learning_rate": ALPHA, "exploration": EpsilonGreedy(EPSILON), "gamma": GAMMA}
    for name, tiles, peer_name, peer, target in (
        ("MountainCar-v0", 8, "JAX scan", mountain_car_by_hand(jax_steps), 5),
        ("CartPole-v1", 4, "JAX scan with gymnax", from_gymnax("CartPole-v1", jax_steps), 3),
        ("Acrobot-v1", 4, "JAX scan with gymnax", from_gymnax("Acrobot-v1", jax_steps), 3),
    ):
        env, features = gym.make(name), {"features": TileCoding(TILINGS, tiles)}
        ours, theirs = best_seconds(
            training("linear-sarsa", lambda env=env: env, steps, policy_kwargs=features, **same),
            jax_sarsa(env.observation_space, tiles, int(env.action_space.n), *peer),
        )
        yield Comparison(f"tile-coded SARSA, {name}", ours / steps, peer_name, theirs / jax_steps, target)

    stepped_steps = 30_000
    for job, name, world in (
        ("linear-q, the small maze", "linear-q", lambda: rl_envs.make("ghost-maze")),
        ("linear-q, the medium maze", "linear-q", lambda: rl_envs.make("ghost-maze", layout="medium")),
        ("q-learning, the small maze", "q-learning", lambda: rl_envs.make("ghost-maze")),
        (
            "q-learning, discretized CartPole",
            "q-learning",
            lambda: rl_envs.discretize(gym.make("CartPole-v1")),
        ),
        ("linear-q with its defaults, Acrobot-v1", "linear-q", lambda: gym.make("Acrobot-v1")),
    ):
        ours, theirs = best_seconds(
            training(name, world, steps),
            training(name, lambda world=world: gym.Wrapper(world()), stepped_steps),
            rounds=1,
        )
        yield Comparison(job, ours / steps, "stepping the env", theirs / stepped_steps)
