from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from rl_agents import explain, figure
from rl_agents.teaching.documents.shapes import Label, text_width
from rl_agents.teaching.exercises.showing import world_blocks
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_envs import MDP, Grid, Tile, make, tabulate


def grid(picture):
    return [row[1:] for row in picture.tables()[0].cells()[1:]]


def test_the_book_grid_at_a_sweep_and_at_the_optimum():
    assert grid(figure("book", sweep=3))[0] == ["0", "0.52 →", "0.78 →", "1"]
    assert grid(figure("book", "values"))[2] == ["0.49", "0.43", "0.48", "0.28"]  # as in Berkeley's slides
    assert grid(figure("book", "policy"))[1] == ["↑", "#", "↑", "[−1]"]
    assert figure("book", "q-values", sweep=2).tables()[1].cells()[3] == [
        "(0,2)",
        "0.09",
        "0.72",
        "0.09",
        "0",
    ]


def test_the_textbooks_evaluation_of_uniform_play():
    options = {"method": "policy-evaluation"}
    assert grid(figure("small-grid", sweep=2, **options))[0] == ["0", "−1.75 ←", "−2 ←", "−2"]
    assert grid(figure("small-grid", "values", **options))[0] == ["0", "−14", "−20", "−22"]


def test_a_method_is_not_taken_for_the_optimum_because_of_its_spelling():
    """At random on two cells with γ = 0.5, V = −1 + 0.5·(V + 10)/2 = 2. The optimum is 4."""
    world = make("chain", length=2)
    assert grid(figure(world, "values", gamma=0.5, method="policy_evaluation")) == [["S1 2", "S2 10"]]
    with pytest.raises(ValueError, match="Did you mean 'policy-evaluation'"):
        figure(world, method="policy-evalution")


def test_ones_own_numbers_are_all_that_is_shown():
    assert grid(figure("FrozenLake-v1", values=np.arange(16)))[1] == ["4", "5", "6", "7"]
    assert grid(figure("FrozenLake-v1", policy=[1] * 16))[0] == ["↓"] * 4
    with pytest.raises(ValueError, match="shape"):
        figure("book", values=[1, 2])
    with pytest.raises(ValueError, match="500 states"):
        figure("Taxi-v4")


def test_a_graph_is_saved_in_each_format_with_its_names_as_text(tmp_path):
    names = ["$\\frac{$", "<b>&"]
    world = MDP(2, 1, state=[0, 1], action=0, next_state=[1, 1], reward=[1, 2], gamma=0.5, state_names=names)
    for suffix in ("svg", "pdf", "png"):
        figure(world, "values").save(tmp_path / f"graph.{suffix}")
    texts = {
        "".join(text.itertext()) for text in ElementTree.parse(tmp_path / "graph.svg").iterfind("{*}text")
    }
    assert texts == {*names, "3", "4", "0"}  # the names, the values, and the one action
    assert (tmp_path / "graph.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ValueError, match="ends in"):
        figure(world).save(tmp_path / "graph.gif")


def test_an_estimated_model_says_so():
    estimate = tabulate("chain", samples=5)
    assert "estimated from 5 samples" in figure(estimate).svg()
    assert "estimated from 5 samples" in explain("value-iteration", world=estimate).text()


def test_the_command(tmp_path, run):
    assert run("figure", "book", tmp_path / "q.svg", "--show", "q-values,policy", "--sweep", 2)[0] == 0
    assert ">0.72<" in (tmp_path / "q.svg").read_text("utf-8")


def test_a_cliff_is_drawn_as_one_and_has_no_value():
    bottom = figure("cliff", "values").tables()[0].cells()[-1]
    assert bottom[1:3] == ["−13", "cliff [−100 to S]"]  # 13 steps along the edge


def labels(picture):
    return [shape for shape in picture.drawing().shapes if isinstance(shape, Label)]


def windy_grid():
    tiles = {"R": Tile(name="Lighthouse", reward=-2, wind=(-1, 0), slip=0.4), "G": Tile(exit=0.01)}
    return Grid([["S", "R", "G"]], tiles, slip=0.2, step_reward=-0.001, rewards="entry")


def test_the_world_is_drawn_with_its_probabilities_and_rewards(own_world):
    assert {"exam: 0.75, +20", "study: 0.3, −1"} <= {each.text for each in labels(figure(own_world, "world"))}
    picture = figure(windy_grid(), "world")
    assert grid(picture) == [["[start]", "Lighthouse [−2, wind ↑1, slip 0.4]", "[+0.01]"]]
    assert picture.footnote == "A move pays −0.001. It slips sideways with probability 0.2."
    assert grid(figure("FrozenLake-v1", "world"))[3] == [".", ".", ".", "[+1]"]


def test_no_two_texts_overlap():
    # An arrow back from the last state to the first passes under the middle one's arrow to the end.
    ring = MDP(4, 2, state=[0, 1, 1, 2], action=[0, 0, 1, 0], next_state=[1, 2, 3, 0], reward=1, gamma=0.5)
    (graph,) = world_blocks(ProblemWorld(ring))
    for picture in graph, figure(windy_grid(), "q-values"), figure(windy_grid(), ["q-values", "values"]):
        for one, other in combinations(labels(picture), 2):
            width = text_width(one.text, one.size) + text_width(other.text, other.size)
            assert abs(one.x - other.x) > width / 2 + 2 or abs(one.y - other.y) >= 10, (one, other)


def test_a_terminal_state_has_no_row_of_q_values(own_world):
    assert "Passed" not in explain("q-learning", world=own_world).text().partition("Result")[2]


def test_a_graph_too_wide_to_read_on_a_page_gives_way_to_a_table():
    names = [f"A long name, number {n}" for n in range(6)]
    ring = MDP(6, 1, state=range(6), action=0, next_state=[1, 2, 3, 4, 5, 0], reward=1, state_names=names)
    (table,) = world_blocks(ProblemWorld(ring), model_of=[0])
    assert table.cells()[1] == [names[0], "0", names[1], "1", "1"]
