"""How well the deep baselines learn with their default settings, seed by seed.

    python -m benchmarks.baseline_quality dqn --worlds chain grid-ae icy-spider --seeds 5

A finite world gets the exact value of the greedy policy. Any other gets its mean return over fresh episodes.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rl_envs
from rl_agents.agents import baselines
from rl_agents.planning import solve, start_value
from rl_envs.building.inspection import finite_world, why_no_model

FIRST_SEED = 100  # the settings were tuned on seeds below this
EPISODES = 100


def horizon(env: gym.Env) -> int | None:
    """A policy can loop at γ = 1, so there it is scored over the time limit."""
    world = finite_world(env)
    return world.time_limit if world.mdp.gamma == 1 else None


def score(model: BaseAlgorithm, world: str) -> str:
    env = rl_envs.make(world)
    if why_no_model(env) is None:
        policy = model.predict(np.arange(finite_world(env).mdp.n_states), deterministic=True)[0]
        return f"{start_value(env, policy, horizon=horizon(env)):.2f}"
    wins = []

    def note_win(variables: dict, _: dict) -> None:
        if variables["done"] and "is_success" in variables["info"]:
            wins.append(variables["info"]["is_success"])

    copies = make_vec_env(lambda: rl_envs.make(world), n_envs=20, seed=10**6)
    mean, _ = evaluate_policy(model, copies, EPISODES, callback=note_win)
    return f"{mean:.1f}" + (f" ({np.mean(wins):.0%} won)" if wins else "")


def optimum(world: str) -> str:
    env = rl_envs.make(world)
    if why_no_model(env):
        return ""
    values = solve(env, horizon=horizon(env)).values
    return f"{finite_world(env).mdp.start @ values:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=["dqn", "ppo", "a2c"])
    parser.add_argument("--worlds", nargs="+", default=["chain", "grid-ae", "icy-spider"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=50_000)
    options = parser.parse_args()
    torch.set_num_threads(1)

    print("| Agent | World | V* | By seed | CPU time a run |\n|---|---|---|---|---|")
    for world in options.worlds:
        scores, seconds = [], []
        for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
            model = getattr(baselines, options.agent)(world, seed)
            began = time.process_time()
            model.learn(options.steps)
            seconds.append(time.process_time() - began)
            scores.append(score(model, world))
        cells = [options.agent, world, optimum(world), ", ".join(scores), f"{np.median(seconds):.1f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
