from dataclasses import replace

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rl_envs
from rl_envs import Grid, Tile, grid_env

NORTH, EAST, SOUTH, WEST = range(4)
COMPASS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def table(drawn, tiles=None, **options):
    return grid_env(Grid([row.split() for row in drawn.split("/")], tiles or {}, **options)).P


def test_the_intended_move_comes_first_and_slips_are_not_merged():
    assert table("S .", slip=0.5)[0][EAST] == [(0.5, 1, 0, False), (0.25, 0, 0, False), (0.25, 0, 0, False)]


@pytest.mark.parametrize(("side", "reached"), [("left", 0), ("right", 2)])
def test_a_slip_to_one_side(side, reached):
    tiles = {"~": Tile(slip=0.25, slip_to=side)}
    assert table(". ~ .", tiles)[1][NORTH] == [(0.75, 1, 0, False), (0.25, reached, 0, False)]


def test_an_exit_has_one_action_which_pays_no_step_reward():
    env = grid_env(Grid([["S", "+5"]], step_reward=-1))
    assert env.P[0][EAST] == [(1, 1, -1, False)]
    assert all(env.P[1][action] == [(1, 1, 5, True)] for action in range(4))
    assert env.mdp.action_name(1, 0) == "exit"
    assert env.reset(options={"state": 1})[1]["action_mask"].tolist() == [1, 0, 0, 0]


def test_entry_rewards_replace_the_step_reward():
    assert table("S +5", step_reward=-1, rewards="entry")[0][EAST] == [(1, 1, 5, True)]


def test_wind_does_not_blow_through_a_wall():
    assert table("w . # .", {"w": Tile(wind=(0, 3))})[0][NORTH] == [(1, 1, 0, False)]


def test_a_pair_of_portals():
    P = table("S a # b .", {"a": Tile(teleport="b"), "b": Tile(teleport="a", reward=3)})
    assert P[0][EAST] == [(1, 2, 3, False)]
    assert P[3][WEST] == [(1, 1, 3, False)]


def test_starts_are_equally_likely_and_default_to_every_ordinary_cell():
    assert grid_env(Grid([["S", ".", "S", "1"]])).mdp.start.tolist() == [0.5, 0, 0.5, 0]
    assert grid_env(Grid([[".", "#", ".", "1"]])).mdp.start.tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize("world", ["Course/IcySpider-v0", "Course/GridAE-v0", "Course/Chain-v0"])
def test_replace_does_what_the_options_do(world):
    options = {"slip": 0.4, "step_reward": -3, "gamma": 0.5}
    edited = grid_env(replace(gym.make(world).unwrapped.grid, **options))
    assert edited.P == gym.make(world, **options).unwrapped.P != gym.make(world).unwrapped.P
    assert edited.mdp.gamma == 0.5


def test_with_tile_changes_one_cell_of_a_copy():
    grid = gym.make("Course/Book-v0").unwrapped.grid
    edited = (
        grid.with_tile(0, 0, Tile(wall=True)).with_tile(0, 1, Tile(exit=2.5)).with_tile(0, 2, Tile(reward=1))
    )
    assert edited.cells[0] == ("#", "+2.5", "a", "+1")
    assert grid.cells[0] == (".", ".", ".", "+1")
    assert edited.cells[1:] == grid.cells[1:]
    assert grid_env(edited).mdp.n_states == 10
    with pytest.raises(ValueError, match="row must be"):
        grid.with_tile(3, 0, Tile())


def test_with_tile_keeps_teleports_working():
    cliff = gym.make("Course/Cliff-v0").unwrapped.grid
    moved = grid_env(cliff.with_tile(0, 0, Tile(start=True)).with_tile(3, 0, Tile()))
    assert moved.mdp.start[0] == 1
    assert moved.P[25][SOUTH] == [(1, 36, -100, False)]


amounts = st.sampled_from([None, 0.0, -2.5, 1 / 3])
tiles = st.builds(
    Tile,
    start=st.booleans(),
    exit=st.sampled_from([None, None, None, 0.0, 7.0]),
    reward=amounts,
    slip=st.sampled_from([None, 0.0, 0.25, 1.0]),
    slip_to=st.sampled_from(["both", "left", "right"]),
    wind=st.tuples(st.integers(-2, 2), st.integers(-2, 2)),
    look=st.sampled_from([None, "ice", "hole"]),
)


@st.composite
def grids(draw):
    width, height = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    symbols = st.sampled_from([".", "#", "S", "-1", "a", "long", '"', "\\", "@"])
    cells = [[draw(symbols) for _ in range(width)] for _ in range(height)]
    cells[-1][-1] = "T"
    defined = {
        symbol: draw(tiles) for symbol in ("a", "long", '"', "\\", "T", draw(st.sampled_from(["S", "-1"])))
    }
    defined["@"] = Tile(teleport="T", reward=draw(amounts))
    rewards = draw(st.sampled_from(["exit", "entry"]))
    return Grid(cells, defined, slip=draw(st.sampled_from([0, 0.5])), step_reward=-1, rewards=rewards)


def walk(grid, row, column, heading):
    """The rules of docs/world-files.md, for one move."""
    wind = grid.tile_at(row, column).wind
    down, right = heading[0] + wind[0], heading[1] + wind[1]
    vertical = [(1 if down > 0 else -1, 0)] * abs(down)
    horizontal = [(0, 1 if right > 0 else -1)] * abs(right)
    for rows, columns in vertical + horizontal if heading[0] else horizontal + vertical:
        r, c = row + rows, column + columns
        if 0 <= r < grid.shape[0] and 0 <= c < grid.shape[1] and not grid.tile_at(r, c).wall:
            row, column = r, c
    visited = [grid.tile_at(row, column)]
    if visited[0].teleport:
        row, column = grid.shape[0] - 1, grid.shape[1] - 1
        visited.append(grid.tile_at(row, column))
    ends = grid.rewards == "entry" and visited[-1].exit is not None
    paid = [tile.reward for tile in visited if tile.reward is not None] + [visited[-1].exit] * ends
    return grid.state_at[row, column], sum(paid) if paid else grid.step_reward, ends


@given(grids())
@settings(max_examples=60, derandomize=True, deadline=None)
def test_the_arrays_agree_with_walking_cell_by_cell(grid):
    P = grid_env(grid).P
    for state, (row, column) in enumerate(grid.coordinates):
        tile = grid.tile_at(row, column)
        slip = grid.slip if tile.slip is None else tile.slip
        left, right = {"both": (slip / 2, slip / 2), "left": (slip, 0), "right": (0, slip)}[tile.slip_to]
        for action in range(4 if tile.exit is None else 0):
            turns = [(1 - slip, action), (left, action - 1), (right, (action + 1) % 4)]
            assert P[state][action] == [
                (p, *walk(grid, row, column, COMPASS[turn])) for p, turn in turns if p
            ]


@given(grids(), tiles)
@settings(max_examples=40, derandomize=True, deadline=None)
def test_an_edited_grid_is_saved_and_read_back_whole(tmp_path_factory, grid, tile):
    path = tmp_path_factory.getbasetemp() / "edited.toml"
    grid = grid.with_tile(0, 0, tile)
    assert grid.tile_at(0, 0) == tile
    rl_envs.save(grid, path)
    assert rl_envs.load(path).unwrapped.grid == grid
