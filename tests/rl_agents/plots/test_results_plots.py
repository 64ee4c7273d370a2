"""The figures of an experiment's results."""

from pathlib import Path

import numpy as np
import pytest

import rl_agents
from rl_agents import compare, load_results

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_loaded_results_are_plotted_in_each_format(tmp_path, suffix, start):
    figure = load_results(DATA / "results_v1.zip").plot("regret", path := tmp_path / f"regret.{suffix}")
    assert path.read_bytes().startswith(start)
    at, regret = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(regret, 1.458 * at)


def test_a_sweep_of_a_worlds_option_follows_its_optimum():
    results = compare("sarsa", "chain", seeds=2, steps=5, env_grid={"length": [4, 2, 3]})
    [optimum] = [line for line in results.plot("sweep").axes[0].lines if "V*" in line.get_label()]
    np.testing.assert_allclose(optimum.get_data(), [[2, 3, 4], [8, 6.2, 4.58]])
    with pytest.raises(ValueError, match="one world"):
        results.plot("maps")


@pytest.mark.parametrize(
    "grid",
    [
        {"exploration": [rl_agents.EpsilonGreedy(rl_agents.LinearDecay(1, n / 20)) for n in range(count)]}
        for count in (2, 6, 14)
    ]
    + [{"learning_rate": [0.1, 0.101, 0.102, 0.9]}],
)
def test_a_sweeps_labels_stay_apart_and_on_the_page(grid):
    figure = rl_agents.compare("q-learning", "chain", seeds=1, steps=5, grid=grid, workers=1).plot("sweep")
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = axes.get_xlim()
        ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
        boxes = [tick.get_window_extent() for tick in ticks]
        assert len(boxes) > 1 and all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert axes.bbox.height > 2 * figure.dpi


def test_long_agent_labels_stay_apart_on_maps():
    label = "a long label that someone typed, exploration=EpsilonGreedy(LinearDecay(start=1, end=0.1))"
    agents = {f"{label} {number}": "q-learning" for number in range(4)}
    figure = rl_agents.compare(agents, "chain", seeds=1, steps=5, workers=1).plot("maps")
    figure.draw_without_rendering()
    titled = [axes for axes in figure.axes if "label" in axes.get_title()]
    boxes = [axes.title.get_window_extent() for axes in titled]
    assert len(titled) == 4 and all("LinearDecay" in axes.get_title() for axes in titled)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_the_overview_puts_value_and_training_returns_on_one_scale():
    value, earned, _ = compare("sarsa", "chain", seeds=2, episodes=30).plot().axes
    assert value.get_ylim() == earned.get_ylim() and "Discounted" in earned.get_ylabel()
