"""Envs with only reset and step: read into a model where that can be done, and otherwise played."""

import json
import math
import random
import threading
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import rl_agents
import rl_envs
from rl_agents import compare
from rl_agents.experiments.policies import PolicyReader
from rl_agents.experiments.scoring import score_agent
from rl_agents.registry import make_learner

SMALL_DQN = {"learning_starts": 50, "batch_size": 16, "train_freq": 20, "policy_kwargs": {"net_arch": [8]}}


def unreadable(inventory):
    """The same world, with a continuous draw that cannot be followed."""

    class Unreadable(inventory):
        def step(self, action):
            self.np_random.standard_normal()
            return super().step(action)

    return Unreadable


class Refills:
    def act(self, state, actions):
        return actions[-1] if state < 2 else 0

    def update(self, step):
        pass


def test_an_env_with_only_reset_and_step_is_scored_exactly_and_really_stepped(inventory):
    class Counted(inventory):
        steps = 0

        def step(self, action):
            Counted.steps += isinstance(self.np_random, np.random.Generator)
            return super().step(action)

    results = compare(
        ["q-learning", ("dqn", SMALL_DQN)], Counted, seeds=1, steps=100, gamma=0.95, evaluations=2
    )
    assert results.runs.optimum.tolist() == pytest.approx([119.316506] * 2) and results.runs.exact.all()
    assert (results.runs.regret > 0).all() and Counted.steps >= 200


@pytest.mark.parametrize("gamma", [0.8, 1])
def test_value_means_the_same_with_and_without_a_model(inventory, gamma):
    worlds = [gym.wrappers.TimeLimit(kind(capacity=6), 5) for kind in (inventory, unreadable(inventory))]
    results = compare(Refills, worlds, seeds=1, steps=10, gamma=gamma, evaluations=1, eval_episodes=150)
    exact, played = results.summary.itertuples()
    assert exact.exact and not played.exact
    margin = played.value_high - played.value
    assert abs(played.value - exact.value) < 2 * margin < 0.3 * exact.value


def test_a_model_can_be_given_and_a_wrong_one_is_refused(inventory):
    model = rl_envs.tabulate(inventory(capacity=6), gamma=0.8)
    env = unreadable(inventory)(capacity=6)
    results = compare(Refills, env, seeds=1, steps=50, model=model, eval_episodes=2)
    assert results.runs.optimum[0] == pytest.approx(rl_agents.solve(model).start_value)
    assert not results.runs.exact[0] and "≈" in repr(results) and results.runs.regret[0] >= 0
    with pytest.raises(ValueError):
        compare(Refills, gym.wrappers.TransformReward(env, abs), seeds=1, steps=50, model=model)


def test_a_sampled_model_gives_an_estimated_optimum_and_the_real_env_the_value(inventory):
    env = unreadable(inventory)(capacity=3)
    model = rl_envs.tabulate(env, samples=2, gamma=0.5)
    options = {"seeds": 1, "steps": 5, "evaluations": 1, "eval_episodes": 2}
    with_it, without = (
        compare(Refills, env, model=model, **options),
        compare(Refills, env, gamma=0.5, **options),
    )
    assert with_it.runs.value[0] == without.runs.value[0] and not with_it.runs.exact[0]
    assert with_it.runs.optimum[0] == pytest.approx(rl_agents.solve(model).start_value)
    assert "V* and regret are estimates" in repr(with_it)


def test_blackjack_has_an_optimum_and_both_ways_of_counting_regret_agree():
    def wrapped(env, seed):
        return make_learner("q-learning", gym.Wrapper(env), seed, gamma=1)

    agents = ["q-learning", wrapped, ("dqn", SMALL_DQN)]
    runs = compare(agents, "Blackjack-v1", seeds=1, episodes=150, gamma=1, evaluations=2).runs
    assert runs.optimum.tolist() == pytest.approx([-0.043113] * 3, abs=1e-6) and runs.exact.all()
    assert runs.regret[0] == pytest.approx(runs.regret[1]) and runs.regret[0] > 0
    assert runs.episodes.tolist() == [150] * 3 and runs.value.between(-1, -0.043).all()


def test_a_solution_is_a_row():
    results = compare([rl_agents.solve("icy-spider"), "random"], "icy-spider", seeds=2, steps=100)
    assert results.summary.value[0] == pytest.approx(results.summary.optimum[0])
    assert results.summary.regret[0] == 0 and results.summary.steps[0] == 100
    timed = rl_agents.solve("FrozenLake-v1", 1, horizon=20)
    run = compare(timed, ("FrozenLake-v1", {"max_episode_steps": 20}), seeds=1, episodes=9, gamma=1).runs
    assert (run.value[0], run.regret[0]) == pytest.approx((timed.start_value, 0)) and run.exact[0]


def test_wrapped_worlds_keep_their_discount_and_get_labels_of_their_own(always):
    envs = [gym.wrappers.TransformReward(gym.make("Course/Chain-v0"), lambda r, k=k: k * r) for k in (2, 3)]
    runs = compare(always(1), envs, seeds=1, steps=4).runs
    assert runs.value.tolist() == pytest.approx([2 * 4.58, 3 * 4.58]) and runs.exact.all()
    assert runs.env.tolist() == ["Course/Chain-v0", "Course/Chain-v0 #2"]


@pytest.mark.parametrize(
    ("wrap", "changed"),
    [
        (lambda env: gym.wrappers.TransformAction(env, lambda a: 1 - a, env.action_space), "actions"),
        (lambda env: gym.wrappers.StickyAction(env, 0.5), "actions"),
        (lambda env: gym.wrappers.TransformObservation(env, lambda s: 15 - s, None), "observations"),
    ],
)
def test_an_agents_own_wrapper_may_not_change_what_its_policy_means(wrap, changed):
    def agent(env, seed):
        return make_learner("q-learning", wrap(env), seed, exploration=rl_agents.EpsilonGreedy(1))

    lake = gym.wrappers.TransformAction(gym.make("FrozenLake-v1"), lambda a: a + 1, gym.spaces.Discrete(2))
    with pytest.raises(ValueError, match=f"changes its {changed}. Wrap the world"):
        compare(agent, lake, seeds=1, steps=50)


def test_a_policy_is_read_through_its_vec_normalize():
    class Threshold:
        """Goes right where the observation is below its mean, which is 3."""

        gamma, observation_space = 0.9, gym.spaces.Box(0, 3, (1,), int)
        norm = SimpleNamespace(normalize_obs=lambda observation: observation - 3)

        def get_vec_normalize_env(self):
            return self.norm

        def predict(self, observations, *_, **__):
            return (observations[:, 0] < 0).astype(int), None

    env = gym.wrappers.TransformObservation(
        gym.make("Course/Chain-v0"), lambda s: np.array([s]), Threshold.observation_space
    )
    policy = PolicyReader(mdp := rl_envs.tabulate(env), env).greedy(Threshold())
    assert rl_agents.start_value(mdp, policy, 0.9) == pytest.approx(4.58)


GOAL, FLOOR = SimpleNamespace(), SimpleNamespace()


class Corridor(gym.Env, gym.utils.EzPickle):
    """Four steps right to a prize, which a deep copy would lose in any of three ways."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, is_readable=True):
        gym.utils.EzPickle.__init__(self)
        self.cells, self.prize, self.is_readable = [FLOOR] * 4 + [GOAL], 0, is_readable
        self.board, self.days, self.steps = np.zeros(3, int), iter(range(10**9)), 0
        self.place = self.board[:1]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place[0] = 0
        return 0, {}

    def step(self, action):
        if not self.is_readable:
            self.np_random.standard_normal()
            self.steps = next(self.days) + 1
        self.place[0] += action
        ends = self.cells[self.board[0]] is GOAL
        return int(self.board[0]), self.prize * ends, ends, False, {}


@pytest.mark.parametrize("is_readable", [True, False])
def test_an_env_object_behaves_in_each_run_as_it_does_for_its_owner(is_readable, always):
    core = Corridor(is_readable)
    core.prize = 1
    env = gym.wrappers.TransformReward(core, lambda reward: reward * core.board[0] + (core.steps == 40))
    runs = compare(always(1), env, seeds=2, episodes=10, gamma=0.5, eval_episodes=2).runs
    assert runs.value.tolist() == [4 * 0.5**3] * 2
    # Scoring has not moved the count of steps on, and each run counts from 0.
    assert runs.episode_return.tolist() == [4 if is_readable else 4.1] * 2
    assert (core.steps, next(core.days), core.board[0]) == (0, 0, 0)


def test_a_simulator_that_cannot_be_copied_is_made_again_with_its_edits(always):
    class Simulator(Corridor):
        def __init__(self):
            super().__init__(is_readable=False)
            self.engine, self.bonuses = (step for step in ()), {"end": np.zeros(1)}

        def step(self, action):
            observation, reward, ends, *rest = super().step(action)
            return observation, reward + ends * self.bonuses["end"][0], ends, *rest

    env = Simulator()
    env.prize, env.bonuses["end"][0] = 3, 10
    assert compare(always(1), env, seeds=1, episodes=2, eval_episodes=2).runs.episode_return[0] == 13
    with pytest.raises(ValueError, match="Give a function"):
        compare(always(1), gym.wrappers.TransformReward(env, abs), seeds=1, episodes=2)
    for name, edit in {"step": lambda action: None, "cells": [FLOOR, GOAL]}.items():
        setattr(env := Simulator(), name, edit)
        with pytest.raises(ValueError, match=f"lose what '{name}' was set to"):
            compare(always(1), env, seeds=1, episodes=2)


def test_an_edit_inside_a_simulator_is_not_lost(always):
    class Part:
        """Like those that SWIG makes for Box2D."""

        thisown = True
        friction = property(lambda self: self.number, lambda self, value: setattr(self, "number", value))
        parts = property(lambda self: self.inner)

        def __init__(self, *inner):
            self.number, self.inner = 0.5, list(inner)

    class Simulator(Corridor):
        def __init__(self):
            super().__init__(is_readable=False)
            self.world = Part(Part())

    env = Simulator()
    env.world.parts.append(Part())  # as a reset does
    assert compare(always(1), env, seeds=1, episodes=2, eval_episodes=2).runs.steps[0] == 8
    env.world.parts[0].friction = 0
    with pytest.raises(ValueError, match="lose what 'world' was set to"):
        compare(always(1), env, seeds=1, episodes=2)


def test_a_function_whose_worlds_differ_has_each_one_solved(always):
    def world():
        scale = np.random.randint(1, 1000)  # noqa: NPY002
        return gym.wrappers.TransformReward(gym.make("Course/Chain-v0"), lambda reward: scale * reward)

    runs = compare(always(1), world, seeds=2, episodes=1).runs
    assert runs.value.tolist() == pytest.approx(runs.episode_return / 7 * 4.58) and runs.value.nunique() == 2


class Doors(gym.Env):
    """Which of three doors pays is drawn when the env is made, and no seed repeats that."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def __init__(self, noise=0):
        self.pays, self.noise = np.random.default_rng().permutation([0, 0, 1]), noise

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        noise = self.np_random.normal(0, self.noise) if self.noise else 0
        return 0, self.pays[action] + noise, True, False, {}


@pytest.mark.parametrize("noise", [0, 1e-9], ids=["solved", "played"])
def test_an_agent_is_scored_in_the_world_that_its_env_drew(noise):
    results = compare("q-learning", lambda: Doors(noise), seeds=20, steps=60, eval_episodes=2)
    assert results.runs.value.tolist() == pytest.approx([1] * 20)
    with pytest.raises(ValueError, match="the same in every run"):
        results.plot("maps")


def test_an_env_that_keeps_a_log_is_scored_in_its_own_world_and_logs_only_training(tmp_path):
    class Logging(Doors):
        def __init__(self):
            super().__init__(noise=1e-9)
            self.log, self.lock = (tmp_path / "steps.txt").open("a"), threading.Lock()

        def step(self, action):
            self.log.write(".")
            return super().step(action)

        def close(self):
            self.log.close()

    def steps_logged(evaluations):
        (tmp_path / "steps.txt").write_text("")
        runs = compare(
            "q-learning", Logging, seeds=8, steps=60, eval_episodes=2, evaluations=evaluations
        ).runs
        assert runs.value.tolist() == pytest.approx([1] * 8)
        return len((tmp_path / "steps.txt").read_text())

    assert steps_logged(evaluations=1) == steps_logged(evaluations=5) >= 8 * 60


@pytest.mark.parametrize("source", ["np_random", "own", "random"])
@pytest.mark.parametrize("redraws", [False, True])
def test_a_layout_that_a_reset_drew_is_the_same_in_scoring(source, redraws):
    class DrawnAtReset(Doors):
        def __init__(self):
            self.pays, self.noise, self.own = None, 1e-9, np.random.default_rng()

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            if self.pays is None or (redraws and seed is not None):
                draw = random.random() if source == "random" else getattr(self, source).random()
                self.pays = np.eye(3)[int(3 * draw)]
            return 0, {}

    def agent(env, seed):
        return make_learner("q-learning", env, seed=seed + 100)

    runs = compare(
        ["q-learning", agent], DrawnAtReset, seeds=6, steps=60, eval_episodes=2, evaluations=2
    ).runs
    assert runs.value.tolist() == pytest.approx([1] * 12)


def test_a_function_that_ignores_its_env_is_told_so():
    with pytest.raises(ValueError, match="another env"):
        compare(lambda env, seed: make_learner("q-learning", "chain"), "chain", seeds=1, steps=10)


def test_train_scores_in_the_world_that_it_trained_in(run):
    for _ in range(6):
        _, output, _ = run("train", f"{__file__}:Doors", "--steps", 60, "--json")
        assert json.loads(output)["value"] == 1


class Treadmill(gym.Env):
    """Each step pays 1, and action 1 ends the episode. It makes a continuous draw, so it has no model."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, gives_up_after=None):
        self.gives_up_after = gives_up_after

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.standard_normal(1).clip(0, 0).astype("float32"), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, "float32"), 1.0, bool(action == 1), self.steps == self.gives_up_after, {}


class Stays:
    def predict(self, observation, state=None, deterministic=True):
        return 0, state


@pytest.mark.parametrize(
    ("gamma", "limit", "own_limit", "value", "plain", "cut"),
    [
        (0.5, None, None, 2, 1000, 1000),
        (0.99, None, None, 100, 1375, 1375),
        (1, None, None, math.nan, 10_000, 10_000),
        (0.9, 5, None, 10, 5, 0),
        (1, 5, None, 5, 5, 0),
        (0.9, None, 5, math.nan, 5, 0),
        (1, None, 5, 5, 5, 0),
    ],
)
def test_a_played_value_has_the_horizon_of_an_exact_one(gamma, limit, own_limit, value, plain, cut):
    env = Treadmill(own_limit)
    score = score_agent(Stays(), gym.wrappers.TimeLimit(env, limit) if limit else env, gamma, episodes=1)
    assert score.value == pytest.approx(value, rel=1e-5, nan_ok=True) and not score.exact
    assert (score.eval_return, score.cut_at) == (plain, cut)


class Fined(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 100 * truncated, terminated, truncated, info


class EndsAtTheLimit(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated or truncated, False, info


class ActsTwice(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


@pytest.mark.parametrize(
    ("wrapper", "gamma", "value", "plain"),
    [
        (Fined, 1, -96, -96),
        (Fined, 0.5, 2, -96),
        (EndsAtTheLimit, 0.5, 1 + 0.5 + 0.25 + 0.125, 4),
        (ActsTwice, 1, 2, 2),
        (ActsTwice, 0.5, 2, 2),
    ],
)
def test_a_wrapper_that_acts_on_the_time_limit_does_so_in_scoring_too(wrapper, gamma, value, plain):
    score = score_agent(Stays(), wrapper(gym.wrappers.TimeLimit(Treadmill(), 4)), gamma, episodes=2)
    assert (score.value, score.eval_return) == (pytest.approx(value, rel=1e-5), plain)


def test_observations_are_normalised_in_scoring_as_they_were_in_training():
    class EndsIfHigh:
        env = gym.wrappers.NormalizeObservation(Treadmill())
        env.obs_rms.mean[:] = -1  # so the treadmill's 0 was shown to it as 1

        def predict(self, observation, state=None, deterministic=True):
            return int(observation[0] > 0.5), state

    fresh = gym.wrappers.NormalizeObservation(Treadmill(gives_up_after=5))
    assert score_agent(EndsIfHigh(), fresh, 1, episodes=3).eval_return == 1
    assert fresh.update_running_mean and fresh.obs_rms.mean == 0


def test_enough_episodes_are_played_and_the_interval_holds_only_possible_values():
    class Lottery(Treadmill):
        def step(self, action):
            return np.zeros(1, "float32"), float(self.np_random.standard_normal() > 2.326), True, False, {}

    score = score_agent(Stays(), Lottery())
    assert score.episodes == 5000 and 0 < score.value_interval[0] < 0.01 < score.value_interval[1] < 0.02
    assert "95% interval" in " ".join(score.sentences())
    few = [score_agent(Stays(), Lottery(), episodes=100, seed=seed) for seed in range(5)]
    assert any(each.value > 0 and each.value_interval[0] == 0 for each in few)


def test_seeds_that_play_the_same_episodes_do_not_make_an_interval_of_no_width():
    class Coin(Treadmill):
        def __init__(self):
            self.flip = np.random.default_rng(0).random  # which the run's seed does not reach

        def step(self, action):
            return np.zeros(1, "float32"), float(self.flip() < 0.5), True, False, {}

    [row] = compare("random", Coin, seeds=2, steps=5, evaluations=1, eval_episodes=100).summary.itertuples()
    assert row.value_high - row.value_low == pytest.approx(2 * 1.984 * 0.05, rel=0.05)


def test_an_agent_that_acts_at_random_is_not_scored_as_one_fixed_policy():
    class Dice(Refills):
        def act(self, state, actions):
            return random.choice(actions)

    [row] = compare(Dice, "chain", seeds=1, steps=20, evaluations=1, eval_episodes=200).summary.itertuples()
    uniform = rl_agents.start_value("chain", np.array([[0.5, 0.5]] * 3 + [[1, 0]]))
    assert not row.exact and abs(row.value - uniform) < 2 * (row.value_high - row.value) < 2


@pytest.mark.parametrize("is_global", [False, True])
def test_a_fixed_seed_inside_an_env_does_not_give_every_run_the_same_noise(is_global):
    class Noise(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(1)

        def __init__(self):
            random.seed(42)
            self.rng = np.random.default_rng(42)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, (random if is_global else self.rng).random(), True, False, {}

    first, again = (compare("sarsa", Noise, 3, 10, evaluations=1, eval_episodes=5).runs for _ in range(2))
    assert first.value.nunique() == 3 and first.value.equals(again.value)
