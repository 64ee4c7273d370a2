import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_envs.maze.env import GhostMaze
from rl_envs.maze.features import FEATURE_NAMES, lecture_features
from rl_envs.maze.layout import Maze

NORTH, EAST, SOUTH, WEST = range(4)


def started(layout, seed=0):
    game = GhostMaze(layout)
    game.reset(seed=seed)
    return game


def test_eating_the_last_dot_wins():
    game = started("P.-.")
    steps = [game.step(action) for action in (EAST, WEST, EAST, EAST, EAST)]
    assert [reward for _, reward, *_ in steps] == pytest.approx([0.95, -0.05, -0.05, -0.05, 5.95])
    assert [done for _, _, done, _, _ in steps] == [False] * 4 + [True]
    assert [info["is_success"] for *_, info in steps] == [False] * 4 + [True]
    assert steps[0][0].tolist() == [1, 0, 1]


@pytest.mark.parametrize("layout", [".PG", ".P-G"], ids=["walks into it", "is walked into"])
def test_meeting_a_ghost_loses(layout):
    game = started(layout)
    observation, reward, terminated, _, info = game.step(EAST)
    assert (reward, terminated, info["is_success"]) == (-10.05, True, False)
    assert observation[0] == observation[1]
    assert game.step(WEST)[1:3] == (0, True)


def test_an_illegal_action_acts_as_the_first_legal_one():
    game = GhostMaze(".P.")
    _, info = game.reset()
    assert info["action_mask"].tolist() == game.action_masks().tolist() == [0, 1, 0, 1]
    assert game.step(np.array(SOUTH))[0][0] == 2


def test_misuse_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        GhostMaze().step(0)
    with pytest.raises(ValueError, match="out of range"):
        started("small").step(4)
    with pytest.raises(ValueError, match="reset option 'state'"):
        GhostMaze().reset(options={"state": 0})
    with pytest.raises(ValueError, match="have 36 numbers, not 3"):
        lecture_features(Maze("small"), [0, 0, 0])


def test_a_ghost_chases_a_quarter_of_the_time():
    game, toward = started(".P---G-"), 0
    for _ in range(2000):
        game.reset()
        toward += game.step(EAST)[0][2] == WEST
    assert toward / 2000 == pytest.approx(0.25 + 0.75 / 2, abs=0.04)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.lists(st.integers(0, 3), min_size=30, max_size=60))
def test_any_game_keeps_the_rules(seed, actions):
    game, twin = started("medium", seed), started("medium", seed)
    before = game.maze.unpack(GhostMaze("medium").reset()[0].tolist())
    for action in actions:
        observation, _, terminated, _, _ = game.step(action)
        assert observation in game.observation_space
        assert np.array_equal(observation, twin.step(action)[0])
        if terminated:
            break
        player, ghosts, dots = game.maze.unpack(observation.tolist())
        for (cell, heading), (old_cell, old_heading) in zip(ghosts, before[1], strict=True):
            assert game.maze.exits[old_cell][heading] == cell != player
            assert old_heading == 4 or abs(heading - old_heading) != 2
        assert dots == [
            there and cell != player for cell, there in zip(game.maze.dots, before[2], strict=True)
        ]
        before = player, ghosts, dots


def test_features_by_hand():
    game = GhostMaze(".-P-G\n###-#")
    observation, _ = game.reset()
    east, west = [1, 1 / 5, 3 / 7, 1, 0], [1, 3 / 7, 1 / 5, 0, 1]
    assert lecture_features(game.maze, observation) == pytest.approx(np.array([east, east, east, west]))


def test_a_ghost_that_is_heading_away_is_farther():
    maze = Maze("P.G--")
    distance = [lecture_features(maze, [0, 2, heading, 1])[EAST, 1] for heading in (WEST, EAST)]
    assert distance == pytest.approx([1 / 5, 3 / 7])


def test_with_no_ghosts_they_are_as_far_as_can_be():
    assert lecture_features(Maze("P."), [0, 1])[EAST].tolist() == [1, 1, 0, 0, 1]
    assert len(FEATURE_NAMES) == 5


@pytest.mark.parametrize(("layout", "least"), [("small", 18), ("medium", 14)])
def test_the_features_are_enough_to_play_well(layout, least):
    game, wins = gym.make("Course/GhostMaze-v0", layout=layout), 0
    for seed in range(20):
        (observation, info), over = game.reset(seed=seed), False
        while not over:
            action = (lecture_features(game.unwrapped.maze, observation) @ [0, 5, -6, -9, 0]).argmax()
            observation, _, terminated, truncated, info = game.step(action)
            over = terminated or truncated
        wins += info["is_success"]
    assert wins >= least
