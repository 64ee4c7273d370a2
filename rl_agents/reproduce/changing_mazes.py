"""Sutton and Barto, figures 8.4 and 8.5: when the walls move, Dyna-Q+ notices, and Dyna-Q may not."""

import numpy as np

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.plots.style import REFERENCE, legend_below, line_style, panels
from rl_agents.reproduce.checks import Reproduction, exactly, less

MAP = """
.  .  .  .  .  .  .  .  +1
.  .  .  .  .  .  .  .  .
.  .  .  .  .  .  .  .  .
L  #  #  #  #  #  #  #  R
.  .  .  .  .  .  .  .  .
.  .  .  S  .  .  .  .  .
"""
MAZES = {  # the two gaps in the wall, and the length of a run
    "blocking": ({"L": {"opens_at": 1000}, "R": {"closes_at": 1000}}, 3000),
    "shortcut": ({"L": {}, "R": {"opens_at": 3000}}, 6000),
}
AGENTS = {"Dyna-Q+": ("dyna-q-plus", {"kappa": 0.001}), "Dyna-Q": "dyna-q"}
PARAMS = {"learning_rate": 1.0, "exploration": EpsilonGreedy(0.1), "planning_steps": 50}


def reproduce() -> Reproduction:
    figure, [row] = panels(1, 2, (4.8, 3.6))
    checks = []
    for axes, (name, (tiles, steps)) in zip(row, MAZES.items(), strict=True):
        world = "Course/DynaMaze-v0", {"map": MAP, "tiles": tiles}
        results = rl_agents.compare(AGENTS, world, seeds=30, steps=steps, params=PARAMS, evaluations=1)
        totals = {label: results.values("reward", label).cumsum(axis=1) * steps / 100 for label in AGENTS}
        for index, (label, total) in enumerate(totals.items()):
            axes.plot(np.linspace(0, steps, 101)[1:], total.mean(axis=0), label=label, **line_style(index))
        axes.axvline(*tiles["R"].values(), label="the walls move", **REFERENCE)
        axes.set(title=f"the {name} maze", xlabel="steps", ylabel="cumulative reward")
        plus, plain = (total[:, -1] for total in totals.values())
        checks.append(less(f"{name}: reward of Dyna-Q, Dyna-Q+", plain, plus))
    legend_below(figure, row)
    # The last results are those of the shortcut maze.
    shortest = [np.median(np.nanmin(results.values("episode_length", label), axis=1)) for label in AGENTS]
    what = "whether Dyna-Q+ and Dyna-Q beat the long way's 16 steps, median seed"
    checks.append(exactly(what, np.less(shortest, 16), "1 0"))
    return checks, figure
