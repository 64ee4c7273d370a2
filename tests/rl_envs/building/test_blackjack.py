import gymnasium as gym
import numpy as np
import pytest

from rl_agents import solve
from rl_envs import tabulate
from rl_envs.building.playing import check_by_playing
from rl_envs.building.translation import Translation

OPTIONS = [{"sab": True}, {"sab": False}, {"sab": False, "natural": True}]


@pytest.mark.parametrize("options", OPTIONS)
def test_real_hands_bear_the_model_out(options):
    env = gym.make("Blackjack-v1", **options)
    assert check_by_playing(tabulate(env), env, 2000, 60)[0] >= 2000


def test_the_model_is_not_used_once_the_rules_are_edited(monkeypatch):
    monkeypatch.setattr("gymnasium.envs.toy_text.blackjack.draw_card", lambda rng: 10)
    assert solve("Blackjack-v1", 1).start_value == 0  # 20 against 20


def test_what_a_natural_is_worth():
    """Only a natural draws with it, which a dealer with an ace has 4 times in 13."""
    sab, plain, casino = (solve(tabulate(gym.make("Blackjack-v1", **options)), 1) for options in OPTIONS)

    def value(solution, state):
        return solution.values[solution.mdp.state_index(state)]

    assert [value(sab, ("natural", dealer)) for dealer in (6, 1, 10)] == pytest.approx([1, 9 / 13, 12 / 13])
    assert value(casino, ("natural", 6)) == pytest.approx(1.5 * value(plain, (21, 6, 1)))
    assert value(sab, (21, 6, 1)) == value(plain, (21, 6, 1)) < 1


def test_the_policy_is_sutton_and_bartos():
    """Their figure 5.2: the least total on which to stick, against an ace, 2, ..., 10."""
    mdp = tabulate("Blackjack-v1")
    policy, translation = solve(mdp, 1).policy, Translation(mdp)
    for ace, least in ((0, [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]), (1, [19, *[18] * 7, 19, 19])):
        hits = [
            [policy[translation.state_of((total, card, ace))] for card in range(1, 11)]
            for total in range(12, 22)
        ]
        assert np.array_equal(hits, np.arange(12, 22)[:, None] < least)
