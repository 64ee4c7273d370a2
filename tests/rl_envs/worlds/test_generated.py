"""The worlds that are built from their options, against published figures and hand arithmetic."""

import gymnasium as gym
import numpy as np
import pytest

import rl_envs
from rl_agents.planning import policy_values, solve
from rl_envs.worlds.racetrack import Car


def mdp_of(name, **options):
    return rl_envs.make(name, **options).unwrapped.mdp


def outcomes(mdp, state, action):
    found = mdp.outcomes(mdp.state_index(state), mdp.action_index(action))
    return {(mdp.states[there], reward): pytest.approx(p) for p, there, reward, _ in found}


def test_gambler():
    assert solve("gambler").values[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64])


def test_with_a_fair_coin_the_gambler_has_what_he_holds():
    assert solve(mdp_of("gambler", goal=10, heads=0.5)).values[:10] == pytest.approx(np.arange(10) / 10)


def test_car_rental():
    assert solve("car-rental").values[[0, -1]] == pytest.approx([421.414, 636.990], abs=5e-4)


def test_only_cars_that_are_there_can_be_moved():
    mdp = mdp_of("car-rental", cars=4, most_moved=3)
    assert np.array(mdp.actions)[mdp.legal[mdp.state_index((2, 1))]].tolist() == [-1, 0, 1, 2]


def test_forest():
    assert solve("forest").values == pytest.approx([26.244, 29.484, 33.484])


def test_inventory():
    assert solve("inventory").start_value == pytest.approx(119.316506, abs=5e-7)


def test_teleports():
    at_random = policy_values("teleports", np.full((25, 4), 0.25))
    assert at_random[:5] == pytest.approx([3.309, 8.789, 4.428, 5.322, 1.492], abs=5e-4)
    assert solve("teleports").values[:5] == pytest.approx([21.977, 24.419, 21.977, 19.419, 17.477], abs=5e-4)


def test_a_server_may_be_freed_as_soon_as_it_is_taken():
    mdp = mdp_of("access-control", servers=1, free_probability=0.2)
    expected = {((priority, free), 4): p for priority in (1, 2, 4, 8) for free, p in ((0, 0.2), (1, 0.05))}
    assert outcomes(mdp, (4, 1), "accept") == expected
    assert not mdp.legal[mdp.state_index((8, 0)), mdp.action_index("accept")]


@pytest.mark.parametrize("seed", range(3))
def test_deep_sea_pays_for_one_path_in_two_to_the_n(seed):
    mdp = mdp_of("deep-sea", size=6, world_seed=seed)
    assert solve(mdp).start_value == pytest.approx(0.99)
    assert policy_values(mdp, np.full((mdp.n_states, 2), 0.5))[0] == pytest.approx(2**-6 - 0.005)


def test_deep_sea_shuffles_its_actions():
    assert len({tuple(solve(mdp_of("deep-sea", world_seed=seed)).policy) for seed in range(3)}) == 3


def test_baird():
    mdp = mdp_of("baird")
    assert outcomes(mdp, "S3", "solid") == {("S7", 0): 1}
    assert outcomes(mdp, "S7", "dashed") == {(f"S{n}", 0): 1 / 6 for n in range(1, 7)}


def test_a_car_accelerates_finishes_and_crashes():
    mdp = mdp_of("racetrack", track="#####\nS...F", noise=0.25)
    at_rest, rolling, finished = Car(1, 0, 0, 0), Car(1, 1, 0, 1), Car(1, 4, 0, 0)
    assert outcomes(mdp, at_rest, (0, 1)) == {(rolling, -1): 0.75, (at_rest, -1): 0.25}
    assert outcomes(mdp, rolling, (1, 0)) == {(at_rest, -1): 0.75, (Car(1, 2, 0, 1), -1): 0.25}
    assert outcomes(mdp, Car(1, 2, 0, 1), (0, 1)) == {(finished, -1): 0.75, (Car(1, 3, 0, 1), -1): 0.25}
    assert mdp.terminal[mdp.state_index(finished)]


def test_a_track_needs_a_finish():
    with pytest.raises(ValueError, match="finish F"):
        gym.make("Course/Racetrack-v0", track="S..")


def test_a_longer_walk_is_worth_its_distance_from_the_middle():
    values = solve(mdp_of("random-walk", length=19, left_reward=-1)).values
    assert values[1:-1] == pytest.approx(np.arange(-9, 10) / 10)


def test_a_jump_past_the_end_of_a_walk_ends_it():
    mdp = mdp_of("random-walk", length=3, jump=2, left_reward=-1, start="A")
    assert mdp.start.tolist() == [0, 1, 0, 0, 0]
    by_state = np.bincount(mdp.next_state[mdp.pair == 1], mdp.probability[mdp.pair == 1])
    assert by_state.tolist() == [0.5, 0, 0.25, 0.25]


def test_an_offset_moves_every_arm():
    assert mdp_of("ten-armed-bandit", offset=4).reward == pytest.approx(mdp_of("ten-armed-bandit").reward + 4)
