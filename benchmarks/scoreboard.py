"""How well each agent does with no settings: `python -m benchmarks.scoreboard --help`.

A cell is the number of seeds whose greedy policy ends within 10% of V*, and then the worst seed's shortfall.
The defaults were searched for on `KNOWN` worlds and on lakes and grids 1 to 40, and never on `HELD_OUT`.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rl_agents
import rl_envs
from rl_agents.registry import make_learner
from rl_agents.training.settings_text import parse_settings

AGENTS = [
    "q-learning", "sarsa", "expected-sarsa", "double-q", "n-step-sarsa", "linear-q", "linear-sarsa",
    "model-based", "dyna-q", "dyna-q-plus", "prioritized-sweeping", "psrl", "mcts", "monte-carlo",
    "off-policy-monte-carlo", "reinforce", "actor-critic",
]  # fmt: skip
KNOWN = [
    "icy-spider", "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "cliff", "windy", "dyna-maze", "river-swim",
    "racetrack", "deep-sea", "gambler", "car-rental", "inventory", "access-control", "book", "grid-ae",
    "chain", "bridge", "discount", "four-by-three", "racing-car", "small-grid", "short-corridor",
    "maximization-bias", "ten-armed-bandit", "ad-bandit", "forest", "teleports",
]  # fmt: skip
HELD_OUT = [
    "lake-101", "lake-102", "lake-103", "lake-104", "lake-105*0.01", "lake-106*100",
    "grid-101", "grid-102", "grid-103*0.01", "grid-104*100",
]  # fmt: skip


def random_lake(seed: int) -> gym.Env:
    return gym.make("FrozenLake-v1", desc=generate_random_map(8, 0.85, seed), max_episode_steps=200)


def random_grid(seed: int) -> gym.Env:
    """7 × 7 and slippery, with walls, pits, a small prize and a large one in the far corner."""
    rng = np.random.default_rng(seed)
    cells = rng.choice([".", "#", "-5"], (7, 7), p=[0.8, 0.12, 0.08]).astype(object)
    cells[6, 0], cells[0, 6], cells[rng.integers(2, 5), rng.integers(2, 5)] = "S", "+10", "+1"
    return gym.make("Course/Book-v0", map="\n".join(map(" ".join, cells)), gamma=0.95, step_reward=-0.05)


def world(name: str) -> gym.Env:
    """A world by its usual name, or lake-SEED or grid-SEED. A last *FACTOR scales the rewards."""
    name, _, factor = name.partition("*")
    kind, _, seed = name.partition("-")
    is_random = kind in ("lake", "grid") and seed.isdigit()
    env = {"lake": random_lake, "grid": random_grid}[kind](int(seed)) if is_random else rl_envs.make(name)
    if not factor:
        return env
    mdp = rl_envs.MDP.from_env(env)
    state, action = divmod(mdp.pair, mdp.n_actions)
    kept = {
        name: getattr(mdp, name) for name in ("next_state", "probability", "terminated", "start", "gamma")
    }
    reward = mdp.reward * float(factor)
    scaled = rl_envs.MDP(*mdp.legal.shape, state=state, action=action, reward=reward, mask=mdp.mask, **kept)
    return rl_envs.make(scaled, max_episode_steps=env.spec.max_episode_steps)


def shortfall_in(env: gym.Env) -> Callable[[np.ndarray], float]:
    """A function from a policy to how far it falls short of V*, as a share of |V*|."""
    mdp = rl_envs.MDP.from_env(env)
    best = rl_agents.solve(mdp).start_value
    value = partial(rl_agents.start_value, mdp, horizon=5000 if mdp.gamma == 1 else None)
    return lambda policy: (best - value(policy)) / (abs(best) or 1)


def cell(agent: str, env: gym.Env, shortfall: Callable, steps: int, seeds: range, **settings) -> str:
    try:
        learners = (make_learner(agent, env, seed=seed, **settings).learn(steps) for seed in seeds)
        shortfalls = np.array([shortfall(rl_agents.greedy_policy(learner)) for learner in learners])
    except ArithmeticError:
        return "diverged"
    return f"{np.count_nonzero(shortfalls <= 0.1)} ({min(shortfalls.max(), 9.99):z.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", default=AGENTS)
    parser.add_argument("--worlds", nargs="+", default=KNOWN + HELD_OUT)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings to try instead")
    options = parser.parse_args()
    seeds, settings = (
        range(options.first_seed, options.first_seed + options.seeds),
        parse_settings(options.set),
    )
    warnings.filterwarnings("ignore", ".*learns from whole episodes")
    print("| World |", " | ".join(options.agents), "|\n" + "|---" * (1 + len(options.agents)) + "|")
    for name in options.worlds:
        env = world(name)
        shortfall = shortfall_in(env)
        cells = [cell(agent, env, shortfall, options.steps, seeds, **settings) for agent in options.agents]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
