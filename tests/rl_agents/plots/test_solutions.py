"""Pictures of solutions put each state where its coordinates say."""

from typing import NamedTuple

import numpy as np
import pytest

from rl_agents.planning import solve
from rl_agents.plots.convergence import plot_convergence
from rl_agents.plots.coordinates import layout_of
from rl_agents.plots.solutions import plot_policy
from rl_envs import MDP


class Place(NamedTuple):
    height: int
    width: int
    weather: str


def one_step(states, actions, reward):
    start = dict.fromkeys(states, 1 / len(states))
    return MDP.from_function(lambda state, action: [(1, None, reward(state, action))], start, actions)


def test_numbers_are_drawn_as_lines_in_the_users_units():
    mdp = one_step([10, 20, 40], range(-5, 50, 5), lambda state, action: state - abs(state / 2 - action))
    values, policy = solve(mdp).plot().axes
    assert values.lines[0].get_xydata().tolist() == [[10, 10], [20, 20], [40, 40]]
    assert policy.lines[0].get_ydata().tolist() == [5, 10, 20]


def test_tuples_are_heat_maps_with_a_panel_for_each_third_part(tmp_path):
    def reward(place, action):
        return (
            1
            if place == "lost"
            else 10 * place.height + place.width + ((action == "$a") == (place.weather == "$dry$"))
        )

    places = [Place(h, w, weather) for h in range(4) for w in range(5) for weather in ("$dry$", "wet^")]
    figure = solve(one_step([*places, "lost"], ["$a", "$b^$"], reward)).plot(tmp_path / "maps.png")
    dry, wet, dry_policy, wet_policy = (axes for axes in figure.axes if axes.get_title())
    assert (dry.get_ylabel(), dry.get_xlabel(), wet.get_title()) == ("height", "width", "weather = wet^")
    assert dry.collections[0].get_array().tolist() == [[10 * h + w + 1 for w in range(5)] for h in range(4)]
    assert (dry_policy.collections[0].get_array() == 0).all() and (
        wet_policy.collections[0].get_array() == 1
    ).all()
    assert "Not shown: 1 state" in figure.get_suptitle()


@pytest.mark.parametrize("world", ["book", "FrozenLake-v1", "racing-car"])
def test_maps_and_named_states_keep_their_own_picture(world):
    [axes] = solve(world, 0.9).plot().axes
    assert len(axes.images) == 1


def test_what_cannot_be_drawn_is_refused():
    assert not layout_of(solve("racing-car", 0.9).mdp)
    with pytest.raises(ValueError, match="each of the 3 states"):
        plot_policy("forest", np.zeros(7), [0, 0, 0])


def test_convergence_has_a_line_for_each_method():
    solutions = {name: solve("chain", method=name) for name in ("value-iteration", "policy-iteration")}
    by_sweep, _, switches = plot_convergence(solutions).axes
    assert by_sweep.lines[0].get_ydata()[:4] == pytest.approx([10, 9, 8.1, 7.29])
    assert switches.lines[1].get_ydata().tolist() == [1, 1, 1, 0]
