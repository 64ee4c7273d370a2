import gymnasium as gym
import pytest
from gymnasium.envs.toy_text import blackjack

from rl_agents import make_learner
from rl_agents.training.drivers import Shortcut


@pytest.mark.parametrize("rules", [{"sab": True}, {"sab": False}, {"sab": False, "natural": True}], ids=str)
@pytest.mark.parametrize("how", ["compiled", "interpreted"])
def test_it_plays_the_cards_that_the_env_would(rules, how, running, stepped, assert_same_learning):
    fast, slow = gym.make("Blackjack-v1", **rules), stepped(gym.make("Blackjack-v1", **rules))
    with running(how):
        run = (agent := make_learner("q-learning", fast, seed=0)).start(3000)
        while not run.finished:
            run.advance(steps=701)
    with running("interpreted"):
        assert_same_learning(agent, make_learner("q-learning", slow, seed=0).learn(3000))
    assert run.driver.compiled == (how == "compiled")
    for name in ("player", "dealer", "dealer_top_card_suit", "dealer_top_card_value_str"):
        assert getattr(fast.unwrapped, name) == getattr(slow.unwrapped, name)
    assert fast.step(1) == slow.step(1)


@pytest.mark.parametrize(("name", "value"), [("deck", [1, 10]), ("draw_card", lambda rng: 5)])
def test_an_edited_game_is_stepped(name, value, monkeypatch):
    monkeypatch.setattr(blackjack, name, value)
    assert not isinstance(make_learner("q-learning", "Blackjack-v1").start(1).driver, Shortcut)
