"""Sutton and Barto, example 6.4: from eight episodes, TD and Monte Carlo disagree about A."""

import rl_agents
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.checks import Reproduction, about, exactly

WIN: list[tuple[object, ...]] = [("B", "go", None, 1)]
EPISODES: list[list[tuple[object, ...]]] = [
    [("A", "go", "B", 0), ("B", "go", None, 0)],
    *[WIN] * 6,
    [("B", "go", None, 0)],
]
ALPHA = 0.001


def reproduce() -> Reproduction:
    # Many passes with a small step size are batch TD, but for a ripple of at most α for each step of a pass.
    td = rl_agents.make_learner("td", gamma=1, learning_rate=ALPHA)
    agents = {
        "Monte Carlo": rl_agents.make_learner("direct-evaluation", gamma=1).learn_from(EPISODES),
        "batch TD": td.learn_from(EPISODES, passes=10_000),
        "learned model": rl_agents.make_learner("model-based", gamma=1).learn_from(EPISODES),
    }
    values = {name: rl_agents.state_values(agent)[:2] for name, agent in agents.items()}
    checks = [
        exactly("Monte Carlo: V(A), V(B)", values["Monte Carlo"], "0 0.75"),
        exactly("learned model: V(A), V(B)", values["learned model"], "0.75 0.75"),
        about("batch TD: V(A)", values["batch TD"][0], "0.75", 9 * ALPHA),
        about("batch TD: V(B)", values["batch TD"][1], "0.75", 9 * ALPHA),
    ]
    figure, [row] = panels(1, 2)
    for state, axes in enumerate(row):
        heights = [value[state] for value in values.values()]
        axes.bar_label(axes.bar(list(values), heights, color=line_style(0)["color"]), fmt="%.2f")
        axes.set(ylabel=f"V({'AB'[state]})", ylim=(0, 1))
        axes.grid(False, axis="x")
    return checks, figure
