"""Sutton and Barto, figure 8.2: in the Dyna maze, planning makes each real step go further."""

import math

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, about, exactly

EPISODES_NEEDED = {0: 25, 5: 5, 50: 3}  # by planning steps, to bring the mean length under 25


def reproduce() -> Reproduction:
    results = rl_agents.compare(
        "dyna-q",
        "Course/DynaMaze-v0",
        seeds=100,
        episodes=50,
        params={"learning_rate": 0.1, "exploration": EpsilonGreedy(0.1)},
        grid={"planning_steps": list(EPISODES_NEEDED)},
        evaluations=1,
        best_by=None,
    )
    # The goal's 1 is discounted once for each step but the last.
    checks = [exactly("the shortest path", 1 + math.log(results.runs.optimum[0], 0.95), "14")]
    for agent, (planning_steps, needed) in zip(results.summary.agent, EPISODES_NEEDED.items(), strict=True):
        is_short = results.values("episode_length", agent).mean(axis=0) < 25
        first = is_short.argmax() + 1 if is_short.any() else math.inf
        # The reference is "about" this episode, which is taken as within a fifth, or one episode.
        what = f"{planning_steps} planning steps: first episode under 25 steps"
        checks.append(about(what, first, str(needed), max(1, needed / 5)))
    figure = results.plot("episode_length")
    figure.axes[0].set(ylim=(0, 900), xlim=(1, 50))
    return checks, figure
