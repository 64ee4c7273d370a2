"""Sutton and Barto, figure 10.2: SARSA with tile coding drives the mountain car."""

import rl_agents
from rl_agents import EpsilonGreedy, TileCoding
from rl_agents.reproduce.checks import Reproduction, mean_is


def reproduce() -> Reproduction:
    params = {
        "policy_kwargs": {"features": TileCoding(tilings=8, tiles=8)},
        "learning_rate": 0.5 / 8,
        "exploration": EpsilonGreedy(0),  # values start at 0, which is optimistic enough
    }
    results = rl_agents.compare(
        "linear-sarsa",
        "MountainCar-v0",
        seeds=8,
        episodes=500,
        params=params,
        env_options={"max_episode_steps": -1},
        gamma=1,
        evaluations=1,
        eval_episodes=1,
    )
    late = results.values("episode_length")[:, 80:].mean(axis=1)
    figure = results.plot("episode_length")
    figure.axes[0].set(yscale="log", ylim=(90, 1000))
    figure.axes[0].set_yticks([100, 200, 400, 1000], ["100", "200", "400", "1000"])
    figure.axes[0].minorticks_off()
    return [mean_is("steps per episode, episodes 401 to 500", late, "117")], figure
