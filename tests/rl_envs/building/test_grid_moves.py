"""Diagonal moves, staying, gusts, bumps and jumps."""

import pytest

import rl_envs
from rl_agents.planning import solve

KING = ["north", "east", "south", "west", "northeast", "southeast", "southwest", "northwest"]


def outcomes(cell, action, **keys):
    env = rl_envs.make("small-grid", **keys).unwrapped
    found = env.mdp.outcomes(env.grid.state_at[cell], env.mdp.action_names.index(action))
    return [(pytest.approx(p), tuple(env.grid.coordinates[there]), reward) for p, there, reward, _ in found]


@pytest.mark.parametrize("actions", [KING, [*KING, "stay"]])
def test_a_king_crosses_the_windy_grid_in_seven(actions):
    assert solve(rl_envs.make("windy", actions=actions)).start_value == pytest.approx(-7)


def test_a_diagonal_cuts_a_corner_and_slides_along_a_wall():
    assert outcomes((1, 0), "northeast", map="# .\n. #", actions=KING) == [(1, (0, 1), -1)]
    assert outcomes((0, 0), "northeast", map=". .\n. .", actions=KING) == [(1, (0, 1), -1)]


def test_staying_is_blown_by_the_wind_and_gusts_vary_it():
    keys = {"map": "w . . .", "tiles": {"w": {"wind": [0, 2]}}, "actions": ["stay"], "gust": 0.5}
    assert outcomes((0, 0), "stay", **keys) == [(0.5, (0, 2), -1), (0.25, (0, 1), -1), (0.25, (0, 3), -1)]
    assert outcomes((0, 1), "stay", **keys) == [(1, (0, 1), -1)]


def test_a_bump_pays_in_place_of_the_step():
    found = outcomes((0, 0), "east", map=". .\n# .", slip=0.2, bump_reward=-5)
    assert found == [(0.8, (0, 1), -1), (0.1, (0, 0), -5), (0.1, (0, 0), -5)]


def test_a_jump_is_certain_and_its_target_pays_too():
    tiles = {"j": {"jump": "t", "jump_reward": 3}, "t": {"reward": 2}}
    assert outcomes((0, 0), "west", map="j . t", tiles=tiles, slip=0.5, bump_reward=-5) == [(1, (0, 2), 5)]


@pytest.mark.parametrize(
    ("tile", "cause"),
    [
        ({"jump": "z"}, "on the map once"),
        ({"jump_reward": 1}, "needs a jump"),
        ({"opens_at": 1, "closes_at": 2}, "both opens_at and closes_at"),
    ],
)
def test_a_wrong_tile_is_named(tile, cause):
    with pytest.raises(ValueError, match=cause):
        rl_envs.make("small-grid", map="j .", tiles={"j": tile})


def test_the_new_keys_are_saved(tmp_path):
    env = rl_envs.make("teleports", gust=0.1, actions=KING)
    rl_envs.save(env, tmp_path / "saved.toml")
    assert rl_envs.load(tmp_path / "saved.toml").unwrapped.grid == env.unwrapped.grid
