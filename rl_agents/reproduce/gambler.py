"""Sutton and Barto, example 4.3: value iteration on the gambler's problem."""

from itertools import islice

import numpy as np

import rl_agents
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.checks import Reproduction, exactly


def reproduce() -> Reproduction:
    solution = rl_agents.solve("Course/Gambler-v0")
    checks = [exactly("V*(25), V*(50), V*(75)", solution.values[[25, 50, 75]], "0.16 0.4 0.64")]
    figure, [[values], [stakes]] = panels(2, 1, (6.4, 3))
    capital = np.arange(1, 100)
    for index, sweep in enumerate(islice(rl_agents.sweeps(solution.mdp, "value-iteration"), 3)):
        values.plot(capital, sweep.values[capital], label=f"sweep {index + 1}", **line_style(index + 1))
    values.plot(capital, solution.values[capital], label="V*", **line_style(0))
    values.set(ylabel="value")
    values.legend()
    smallest_best = 1 + (solution.gaps[capital] < 1e-9).argmax(axis=1)  # many stakes are tied
    stakes.bar(capital, smallest_best, color=line_style(0)["color"])
    stakes.set(xlabel="capital", ylabel="the smallest optimal stake")
    return checks, figure
