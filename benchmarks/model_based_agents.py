"""Time per real step of posterior sampling and of tree search, each beside another library's."""

import logging

import gymnasium as gym
import numpy as np

import rl_envs
from benchmarks.harness import Comparison, best_seconds
from rl_agents.registry import make_learner

WORLDS = ("FrozenLake-v1", "FrozenLake8x8-v1")
SIMULATIONS, DEPTH = 10, 20  # our defaults


def rlberry_psrl(world, episodes):
    """It too draws a world for each episode, and solves it with Numba. Returns the steps that it took."""
    gym.logger.set_level = lambda level: None  # rlberry calls this on import, and Gymnasium has dropped it
    from rlberry.agents.psrl import PSRLAgent
    from rlberry.spaces import Discrete

    logging.getLogger("rlberry_logger").setLevel(logging.ERROR)
    env = gym.make(world)
    env.observation_space, env.action_space = Discrete(env.observation_space.n), Discrete(env.action_space.n)
    env.reward_range = env.unwrapped.reward_range = 0, 1
    agent = PSRLAgent(env, gamma=0.99, horizon=env.spec.max_episode_steps, seeder=0)
    agent.set_writer(None)
    agent.fit(episodes)
    return agent.counter.N_sa.sum()


def mctx_searches(world, steps):
    """One jitted scan of search and step. It is handed the true model, and so has none to learn."""
    import jax
    import jax.numpy as jnp
    import mctx

    mdp = rl_envs.MDP.from_env(gym.make(world))
    outcomes = np.array([[(mdp.outcomes(s, a) * 3)[:3] for a in range(4)] for s in range(mdp.n_states)])
    successor, paid, ends = (
        jnp.asarray(outcomes[..., i], kind) for i, kind in ((1, int), (2, float), (3, bool))
    )
    uniform, worthless = jnp.zeros((1, 4)), jnp.zeros(1)

    def simulate(_, key, action, state):
        outcome = state, action, jax.random.randint(key, (1,), 0, 3)
        result = mctx.RecurrentFnOutput(
            reward=paid[outcome], discount=0.99 * ~ends[outcome], prior_logits=uniform, value=worthless
        )
        return result, successor[outcome]

    def step(state, key):
        search_key, step_key = jax.random.split(key)
        root = mctx.RootFnOutput(prior_logits=uniform, value=worthless, embedding=state)
        action = mctx.muzero_policy((), search_key, root, simulate, SIMULATIONS, max_depth=DEPTH).action
        result, following = simulate((), step_key, action, state)
        return jnp.where(result.discount > 0, following, 0), None

    play = jax.jit(lambda key: jax.lax.scan(step, jnp.zeros(1, int), jax.random.split(key, steps))[0])
    return lambda: play(jax.random.key(0)).block_until_ready()


def ours(name, world, steps):
    return lambda: make_learner(name, world, seed=0).learn(steps).predict(0, deterministic=True)


def measure():
    for world in WORLDS:
        steps, taken = 50_000, []
        mine, peer = best_seconds(
            ours("psrl", world, steps),
            lambda world=world, taken=taken: taken.append(rlberry_psrl(world, 200)),
        )
        yield Comparison(f"psrl, {world}", mine / steps, "rlberry", peer / np.mean(taken), 2)
        mine, peer = best_seconds(ours("mcts", world, steps), mctx_searches(world, 2000))
        yield Comparison(f"mcts, {world}", mine / steps, "mctx, in a JAX scan", peer / 2000, 2)
