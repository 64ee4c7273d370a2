import io
import random
from collections import defaultdict, deque

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rl_agents
from rl_agents import make, q_values

CHAIN = "Course/Chain-v0"


class DictSarsa:
    def __init__(self, gamma, rng, alpha=0.5, policy_noise=0.2):
        self.q = defaultdict(lambda: defaultdict(float))
        self.gamma, self.rng, self.alpha, self.noise = gamma, rng, alpha, policy_noise
        self.history, self.dice, self.seen = deque(maxlen=3), random.Random(0), set()
        self.counts = np.zeros(2, np.int32)

    def act(self, state, actions):
        if self.dice.random() < self.noise:
            return self.rng.choice(actions)
        return max(actions, key=lambda action: self.q[state][action])

    def update(self, step):
        future = 0 if step.terminated else self.q[step.next_state][step.next_action]
        self.q[step.state][step.action] += self.alpha * (
            step.reward + self.gamma * future - self.q[step.state][step.action]
        )
        self.history.append((step.action, None if step.terminated or step.truncated else step.next_action))
        self.seen.add((step.state, step.action))
        self.counts[step.action] += 1

    def q_value(self, state, action):
        return self.q[state][action]


class Restless:
    """Has no values, and changes with every call."""

    def __init__(self):
        self.calls = 0

    def act(self, state, actions):
        self.calls += 1
        return actions[self.calls % len(actions)]

    def update(self, step):
        pass


def reloaded(agent, **keywords):
    file = io.BytesIO()
    agent.save(file)
    return type(agent).load(io.BytesIO(file.getvalue()), **keywords)


def test_a_plain_class_gets_sb3s_interface():
    agent = make(DictSarsa, make_vec_env(CHAIN, 2), seed=0, alpha=0.2).learn(2000)
    assert isinstance(agent, BaseAlgorithm)
    assert evaluate_policy(agent, agent.get_env(), 2) == (7, 0)
    assert q_values(agent)[3].tolist() == [pytest.approx(10), -np.inf]


def test_the_next_action_is_the_one_taken():
    agent = make(DictSarsa, CHAIN, seed=0, policy_noise=1)
    run = agent.start(200)
    run.advance(steps=1)
    while not run.finished:
        run.advance(steps=1)
        (_, promised), (taken, _) = list(agent.plain.history)[-2:]
        assert promised in (None, taken)


def test_it_is_saved_whole_without_pickle():
    agent = make(DictSarsa, CHAIN, seed=0, alpha=0.3).learn(episodes=5)
    loaded = reloaded(agent, env=CHAIN)
    for name in ("q", "alpha", "history", "seen"):
        assert getattr(loaded.plain, name) == getattr(agent.plain, name)
    assert loaded.plain.dice.random() == agent.plain.dice.random()
    assert loaded.plain.rng.random() == agent.plain.rng.random()
    assert loaded.learn(10, reset_num_timesteps=False).plain.counts.sum() == agent.num_timesteps + 10
    assert len(loaded.plain.history) == 3


@pytest.mark.parametrize("table", [np.zeros, lambda shape: np.zeros(shape).tolist()])
def test_a_function_that_holds_its_table_sees_what_is_loaded(table):
    class Closed:
        def __init__(self, n_states, n_actions):
            self.q = self.first = q = table((n_states, n_actions))
            self.q_value = lambda state, action: q[state][action]

        def act(self, state, actions):
            return actions[-1]

        def update(self, step):
            self.q[step.state][step.action] = step.reward
            self.first = table((4, 2))

    loaded = reloaded(make(Closed, CHAIN).learn(4))
    assert loaded.plain.q_value(3, 0) == 10 and not np.any(loaded.plain.first)


@pytest.mark.parametrize("kind", [list, np.array, lambda row: dict(enumerate(row))])
def test_loading_does_not_write_over_what_the_constructor_took_from_the_user(kind):
    prior = kind([0.0, 0.0])

    class Counter(Restless):
        def __init__(self):
            self.calls, self.latest, self.rows = 0, prior, {"first": prior}

        def update(self, step):
            self.latest = self.rows["first"] = kind([1.0, 2.0])

    loaded = reloaded(reloaded(make(Counter, CHAIN).learn(1))).plain
    assert loaded.latest[1] == loaded.rows["first"][1] == 2 and prior[1] == 0


def test_asking_never_disturbs_it():
    agent = make(Restless, "CartPole-v1").learn(5)
    observation = gym.make("CartPole-v1").reset(seed=0)[0]
    assert agent.predict(observation, deterministic=True) == agent.predict(observation, deterministic=True)
    agent.predict(observation)
    assert agent.plain.calls == 5


def test_faults_are_named():
    class Wild(Restless):
        def act(self, state, actions):
            return 9

    class Needy(Restless):
        def __init__(self, alpha):
            pass

    hoarder = make(Restless, CHAIN)
    hoarder.plain.things = [object()]
    for call, message in [
        (lambda: make(Wild, CHAIN).learn(1), r"Wild.act must return one of the actions \[0, 1\], not 9"),
        (lambda: make(Needy, CHAIN), "Needy needs 'alpha'"),
        (lambda: make(DictSarsa, CHAIN, alfa=1), "Did you mean 'alpha'"),
        (lambda: make(dict, CHAIN), "no method act"),
        (lambda: hoarder.save(io.BytesIO()), "Restless.things holds a object"),
        (lambda: rl_agents.state_values(hoarder), "no state values"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_class_named_like_one_of_ours_is_kept_apart(tmp_path):
    make(type("QLearning", (Restless,), {}), CHAIN).save(tmp_path / "theirs")
    for load in (rl_agents.load, rl_agents.QLearning.load):
        with pytest.raises(ValueError, match="plain-Python QLearning"):
            load(tmp_path / "theirs")


def test_it_may_keep_steps_and_is_told_when_to_drop_them():
    class Diarist(Restless):
        def __init__(self):
            super().__init__()
            self.episode, self.last = [], None

        def update(self, step):
            self.episode.append(step)
            self.last = step

        def end_episode(self, env_index):
            self.episode = []

    agent = make(Diarist, CHAIN).learn(3).learn(2)
    loaded = reloaded(agent).plain
    assert [step.state for step in loaded.episode] == [step.state for step in agent.plain.episode]
    assert (len(loaded.episode), loaded.last.reward) == (2, -1)
