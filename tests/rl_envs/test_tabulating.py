"""Reading the model out of envs as people write them. What is not exact must never pass as exact."""

import argparse
import copy
import functools
import io
import itertools
import logging
import os
import pickle
import random
import re
import socket
import sqlite3
import sys
import tempfile
import threading
import time
from ast import literal_eval
from collections import Counter, defaultdict, deque, namedtuple
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit, TransformReward
from scipy import stats
from tqdm import tqdm

import rl_envs
from rl_agents import solve
from rl_agents.registry import make_learner
from rl_envs import tabulate
from rl_envs.building.inspection import finite_world
from rl_envs.building.translation import Translation

INVENTORY = f"{Path(__file__).parents[2] / 'examples' / 'inventory.py'}:Inventory"
ELSEWHERE = np.random.default_rng(0)
SEEN = []


class Walk(gym.Env):
    """Five cells. Action 1 moves right with probability 0.8, action 0 moves left, and the last cell pays 1.

    `begin` and `then` are further lines of reset and step. `then` may return something to add to the reward.
    """

    calls = 0

    def __init__(self, begin=None, then=None, **attributes):
        self.observation_space, self.action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)
        self.begin, self.then = begin or (lambda env: None), then or (lambda env, action: None)
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t, self.truncated, self.info = 0, 0, False, {}
        self.begin(self)
        return self.x, {}

    def step(self, action):
        self.x = self.x + (self.np_random.random() < 0.8) if action else max(self.x - 1, 0)
        self.t += 1
        extra = self.then(self, action)
        return self.x, (self.x == 4) + (0 if extra is None else extra), self.x == 4, self.truncated, self.info


def walk(begin="pass", then="pass", **attributes):
    named = time, os, logging, deque, defaultdict, SimpleNamespace
    functions = globals() | {each.__name__: each for each in named}
    exec(f"def begin(env):\n {begin}\ndef then(env, action):\n {then}", functions)
    return Walk(functions["begin"], functions["then"], **attributes)


def start_value(mdp, gamma=0.9):
    return mdp.start @ solve(mdp, gamma).values


# Going right, V(x) = 0.8 γ V(x + 1) + 0.2 γ V(x), and the last move pays 1 with no discount.
WALK_VALUE = (0.8 * 0.9 / (1 - 0.2 * 0.9)) ** 4 / 0.9


def test_the_inventory_matches_arrays_built_by_hand():
    demand, P, R = np.arange(100), np.zeros((21, 21, 21)), np.zeros((21, 21))
    for stock, order in np.ndindex(21, 21):
        order_that_fits = min(order, 20 - stock)
        sold = np.minimum(demand, stock + order_that_fits)
        left = stock + order_that_fits - sold
        P[stock, order] = np.bincount(left, stats.poisson.pmf(demand, 5), 21)
        cost = 2 * order_that_fits + 5 * (order_that_fits > 0)
        R[stock, order] = stats.poisson.pmf(demand, 5) @ (4 * sold - 0.2 * left) - cost
    mdp = tabulate(INVENTORY, gamma=0.95)
    by_hand = rl_envs.MDP.from_arrays(P, R, 0.95, layout="state-first")
    assert mdp.exact and solve(mdp).q_values == pytest.approx(solve(by_hand).q_values, abs=1e-9)


@pytest.mark.parametrize("world", ["FrozenLake-v1", "Course/Book-v0"])
def test_wrappers_are_included(world):
    env = gym.make(world)
    doubled = tabulate(RecordEpisodeStatistics(TransformReward(env, lambda reward: 2 * reward)))
    assert solve(doubled).values == pytest.approx(2 * solve(env).values, abs=1e-9)


def test_a_lambda_that_looks_at_the_env_sees_the_experiment():
    env = Walk()
    env.reset()
    mdp = tabulate(TransformReward(env, lambda reward: env.x))
    assert mdp.outcomes(2, 1) == [(0.8, 3, 3, False), (pytest.approx(0.2), 2, 2, False)]


@pytest.mark.parametrize(
    ("begin", "then"),
    [
        ("pass", "env.truncated = env.t >= 30"),
        ("pass", "if env.t >= 30: env.truncated = True"),
        ("pass", "env.truncated = env.t >= 30; return 1 - env.t / 40 < 0"),
        ("pass", "env.truncated = env.t >= 30; env.noted = np.array([env.t, action])"),
        ("pass", "Walk.calls += 1; SEEN.append(action)"),
        ("env.last = None", "env.last = action"),
        ("pass", "env.made_in_step = [env.t, action]"),
        (
            "env.total = 0.0",
            "env.total += env.x; env.info = {'total': float(env.total), 'mean': env.total / env.t}",
        ),
        ("env.path = []", "env.path.append((env.x, action)); env.info = {'steps': len(env.path)}"),
        ("env.path = deque(maxlen=3)", "env.path.append(env.x)"),
        ("env.visits = defaultdict(int)", "env.visits[env.x] += 1"),
        ("env.visits = np.zeros(5)", "env.visits[env.x] += 1"),
        (
            "env.game = SimpleNamespace(x=0, t=0)",
            "env.game.t += 1; env.game.x = env.x; return env.game.x - env.x",
        ),
        ("env.place = (0,)", "env.place[0] + 0 > 9 or int(env.place[0]); env.place = np.array([env.x])"),
        ("env.episodes = getattr(env, 'episodes', 0) + 1", "pass"),
        ("env.rng = env.np_random", "env.noted = env.rng.integers(3)"),
        ("pass", "env.big[0][0] = env.t"),
        ("env.action_space.seed(0)", "pass"),
        ("env.sky = env.np_random.choice(['sun', 'rain'])", "pass"),
        ("env.mark, env.half = object(), lambda x: x / 2", "return env.half(0)"),
        ("pass", "env.info = {'episode': {'steps': int(env.t)}}"),
        ("pass", "with env.lock: env.log.write(f'{env.t:3d} {env.x}')"),
    ],
)
def test_what_an_env_keeps_for_its_own_records_does_no_harm(begin, then, tmp_path):
    with (tmp_path / "log.txt").open("w") as log:
        env = walk(begin, then, big=[[0] * 30 for _ in range(30)], lock=threading.Lock(), log=log)
        mdp = tabulate(env)
        assert (log.tell(), env.big[0][0]) == (0, 0)
    assert mdp.exact and start_value(mdp) == pytest.approx(WALK_VALUE)


@pytest.mark.parametrize(
    ("begin", "then", "cause"),
    [
        ("pass", "return env.t > 10**6", "attribute 't'"),
        ("pass", "return float(env.t) == 4000", "attribute 't'"),
        ("pass", "env.truncated = env.t >= 30; return env.t == 30 and env.x == 3", "attribute 't'"),
        ("env.all = getattr(env, 'all', 0); env.x = 1 if env.all > 10**5 else 0", "env.all += 1", "'all'"),
        ("pass", "return -0.01 * env.t", "attribute 't'"),
        (
            "env.key = None",
            "env.key = 1 if env.x == 3 else env.key; return env.x == 0 and env.key is not None",
            "'key'",
        ),
        ("env.path = []", "env.path.append(action); return env.path == [1, 0] * 40", "attribute 'path'"),
        ("env.lucky = env.np_random.random() < 1e-9", "return env.lucky", "attribute 'lucky'"),
        ("pass", "env.big[7][7] ^= env.x == 2; return env.big[7][7]", "attribute 'big'"),
        ("env.game = Walk(n=0)", "env.game.n += action; return env.game.n == 500", "attribute 'game.n'"),
        ("env.x = getattr(env, 'won', 0)", "env.won = int(env.x == 4)", "episodes before it"),
        ("env.n = getattr(env, 'n', 0) + 1; env.x = int(env.n > 10**5 and 1)", "pass", "attribute 'n'"),
        ("pass", "SEEN.append(1); return len(SEEN) % 100 == 0", "global variable"),
        ("pass", "Walk.calls += 1; return Walk.calls > 10**9", "class attribute 'calls'"),
        ("pass", "HALL.doors.append(1); return len(HALL.doors) > 10**9", "global variable 'HALL'"),
        ("pass", "return np.random.random() < 1e-9", "NumPy's global generator"),
        ("pass", "return env.x == 3 and random.random() < 1e-9", "the random module"),
        ("pass", "return ELSEWHERE.random() < 1e-9", "generator of its own"),
        ("pass", "return np.random.default_rng().random() < 1e-9", "generator of its own"),
        ("env.rng = np.random.default_rng(0)", "return env.rng.random() < 1e-9", "generator of its own"),
        ("pass", "return env.action_space.sample() > 5", "generator of its own"),
        ("pass", "return env.np_random.normal()", "continuous draw"),
        ("pass", "return env.np_random.random()", "continuous draw"),
        ("pass", "assert env.x < 3", r"action 1 in state 2 raises AssertionError"),
    ],
)
def test_what_would_not_be_exact_is_refused_with_its_cause(begin, then, cause):
    with pytest.raises(ValueError, match=f"{cause}.*samples=100"):
        tabulate(walk(begin, then, big=[[0] * 30 for _ in range(30)]))


def test_a_wrapper_that_acts_on_truncation_makes_time_part_of_the_state():
    class Fined(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward - truncated, terminated, truncated, info

    with pytest.raises(ValueError, match="_elapsed_steps"):
        tabulate(Fined(TimeLimit(Walk(), 5000)))


def test_the_advice_to_name_the_state_works():
    env = TimeLimit(
        walk("env.paid = False", "due = env.x == 1 and not env.paid; env.paid |= env.x == 1; return due"), 50
    )
    with pytest.raises(ValueError, match="attribute 'paid'") as refusal:
        tabulate(env)
    names = literal_eval(re.search(r"state=(\(.*?\))", str(refusal.value))[1])
    for state in (
        names,
        ["x", "paid"],
        lambda env: (env.x, env.paid),
        lambda env: [env.unwrapped.x, env.unwrapped.paid],
    ):
        mdp = tabulate(env, state=state)
        assert mdp.states[:3] == ((0, False), (0, True), (1, True))
        assert start_value(mdp) == pytest.approx(WALK_VALUE + 0.8 / (1 - 0.2 * 0.9))
    translation = Translation(mdp)
    assert translation.state_in(env, env.reset()[0]) == 0 and translation.state_of(1) == 2
    with pytest.raises(ValueError, match="look alike"):
        translation.state_of(0)
    with pytest.raises(ValueError, match="attribute 'paid', which is not part of the state"):
        tabulate(env, state="x")


def test_the_advice_to_take_samples_works_and_is_marked():
    env = walk(then="return np.random.normal(0, 0.01)")
    mdp = tabulate(env, samples=400)
    assert (mdp.exact, mdp.samples, mdp.caveat) == (False, 400, "estimated from 400 samples of each action")
    assert start_value(mdp) == pytest.approx(WALK_VALUE, abs=0.04)
    assert mdp.caveat in repr(mdp)
    one, same, other = (tabulate(Walk(), samples=50, seed=seed).probability.tolist() for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize("then", ["pass", "return np.random.random() + random.random()"])
@pytest.mark.parametrize("samples", [None, 5])
def test_the_env_and_the_global_generators_are_left_as_they_were(then, samples):
    inner = walk("env.path = []", f"env.path.append(action); {then}")
    env = RecordEpisodeStatistics(TimeLimit(inner, 20))
    env.reset(seed=0), env.step(1)

    def everything():
        own = {name: value for name, value in vars(inner).items() if not callable(value)}
        return pickle.dumps(
            (own, env.env._elapsed_steps, env.episode_count, np.random.mtrand._rand, random.getstate())
        )

    before, path = everything(), inner.path
    try:
        tabulate(env, samples=samples)
    except ValueError:
        assert samples is None and then != "pass"
    assert everything() == before and inner.path is path


def test_an_env_can_be_read_after_training_on_it():
    env = Walk()
    make_learner("q-learning", env, seed=0).learn(20)
    assert start_value(tabulate(env)) == pytest.approx(WALK_VALUE)


def test_a_limit_that_the_env_counts_for_itself_is_found():
    assert finite_world(walk(then="env.truncated = env.t >= 70")).time_limit == 70
    assert finite_world(TimeLimit(walk(then="env.truncated = env.t >= 70"), 9)).time_limit == 9
    assert finite_world(Walk()).time_limit is None


class Seek(gym.Env):
    """Arrays in a dict for observations, two numbers for an action, and a mask that step relies on."""

    observation_space = gym.spaces.Dict(at=gym.spaces.Box(0, 2, (2,), np.int32), mission=gym.spaces.Text(9))
    action_space = gym.spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        self.at = np.zeros(2, np.int32)
        return {"at": self.at, "mission": "seek"}, {}

    def action_masks(self):
        return [max(self.at + move) < 3 and any(move) for move in np.ndindex(2, 2)]

    def step(self, action):
        self.at += action
        assert self.at.max() < 3
        return {"at": self.at, "mission": "seek"}, -1, min(self.at) == 2, False, {}


def test_compound_observations_actions_and_masks():
    mdp = tabulate(Seek)
    assert (mdp.n_states, mdp.states[1], mdp.actions[1]) == (9, ((0, 1), "seek"), (0, 1))
    assert mdp.legal[mdp.state_index(((2, 0), "seek"))].tolist() == [False, True, False, False]
    assert start_value(mdp, 1) == -2
    translation = Translation(mdp)
    assert [translation.state_of(seen) for seen in translation.observations] == list(range(9))
    assert translation.action_of(translation.actions[3]) == 3


@pytest.mark.parametrize(
    ("then", "options", "cause"),
    [
        ("env.x = -env.t", {"max_states": 50, "state": "t"}, "more than 50 states"),
        ("time.sleep(0.02)", {"seconds": 0.1}, "would take over 0.1 seconds"),
        ("time.sleep(0.02)", {"seconds": 0.1, "samples": 100}, "would take over 0.1 seconds"),
    ],
)
def test_limits_of_size_and_time(then, options, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(walk(then=then), **options)


@pytest.mark.parametrize(
    ("method", "result", "cause"),
    [
        ("reset", lambda: 0, "old gym"),
        ("reset", lambda seed=None: 0, "old gym"),
        ("step", lambda action: (0, 0.0, False, {}), "old gym"),
        ("step", lambda action: (0, None, False, False, {}), "reward None.*return 0.0"),
    ],
)
def test_an_env_that_breaks_the_interface_is_told_how(method, result, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(Walk(**{method: result}))


class Drawn(gym.Env):
    """Follows random arrays, and draws each next state in one of the ways that people do."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        n, actions = rng.integers(2, 6), rng.integers(1, 4)
        counts = rng.multinomial(6, np.ones(n) / n, (n, actions))
        self.chances, self.pays = counts / 6, rng.normal(size=counts.shape)
        self.ends, self.ways = rng.random(counts.shape) < 0.2, rng.integers(6, size=(n, actions))
        self.observation_space, self.action_space = gym.spaces.Discrete(n), gym.spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s, self.log = int(self.np_random.integers(len(self.chances))), []
        return self.s, {}

    def step(self, action):
        rng, s, p = self.np_random, self.s, self.chances[self.s, action]
        urn = np.repeat(np.arange(len(p)), np.rint(6 * p).astype(int))

        def by_rejection():
            while True:
                if rng.random() < p[there := rng.integers(len(p))]:
                    return there

        self.s = [
            lambda: rng.choice(len(p), p=p),
            lambda: np.argmax(p.cumsum() > rng.random()),
            lambda: urn[int(6 * rng.random())],
            lambda: rng.choice(urn),
            lambda: rng.multinomial(1, p).argmax(),
            by_rejection,
        ][self.ways[s, action]]()
        self.log.append((s, action))
        return self.s, self.pays[s, action, self.s], self.ends[s, action, self.s], False, {}


@pytest.mark.parametrize("seed", range(1, 5))
def test_random_envs_give_back_the_arrays_that_they_follow(seed):
    env = Drawn(seed)
    mdp = tabulate(env)
    for s, a in np.ndindex(env.ways.shape):
        found = np.zeros(mdp.n_states)
        for chance, there, reward, ends in mdp.outcomes(s, a):
            found[there] += chance
            assert (reward, ends) == (env.pays[s, a, there], env.ends[s, a, there])
        assert found == pytest.approx(env.chances[s, a], abs=1e-12)


@pytest.mark.parametrize(
    ("then", "limit"),
    [
        ("env.truncated = env.t == 2500", 2500),  # far longer than random play lasts
        ("if env.t >= 400: env.truncated = True", 400),
        ("env.truncated = True", 1),
        ("assert not env.truncated; env.truncated = env.t >= 30", 30),
        ("env.truncated = env.t >= 30 or 2 * env.t >= 24", 12),
        ("env.truncated = env.x == 3", None),  # so 3 is simply an end
    ],
)
def test_an_envs_own_time_limit_is_found_without_playing_that_long(then, limit):
    world = finite_world(walk(then=then))
    assert world.mdp.exact and world.time_limit == limit


@pytest.mark.parametrize(
    "then",
    [
        "env.truncated = env.np_random.random() < 1e-6",
        "env.truncated = env.x == 0",
        "env.truncated = env.t >= 30 or env.np_random.random() < 0.1",
        "env.truncated = env.t >= 3 and env.x == 1",
    ],
)
def test_a_model_that_leaves_out_other_truncation_is_not_called_exact(then):
    world = finite_world(walk(then=then))
    assert "truncates" in world.mdp.caveat and world.time_limit is None


@pytest.mark.parametrize(
    ("begin", "then"),
    [
        ("env.t = int(env.np_random.integers(3))", "env.truncated = env.t >= 500"),
        ("pass", "env.t += action; env.truncated = env.t >= 500"),
        ("pass", "env.t += env.np_random.random() < 1e-4; env.truncated = env.t >= 500"),
        ("env.paid = 0", "env.paid += action; env.truncated = env.t >= 500 or env.paid >= 400"),
        ("pass", "env.truncated = env.t >= 500 or (env.t == 300 and env.x == 2)"),
        ("pass", "env.truncated = env.t >= 100 or (env.t == 50 and env.np_random.random() < 1e-4)"),
        ("env.calls += 1", "env.truncated = env.t >= 20 + env.calls // 5000"),
    ],
)
def test_a_count_is_a_time_limit_only_if_every_episode_runs_out_at_the_same_step(begin, then):
    world = finite_world(walk(begin, then))
    assert "truncates" in world.mdp.caveat and world.time_limit is None


def test_counting_actions_and_showing_a_progress_bar_leave_the_model_exact():
    def then(env, action):
        env.taken[action] += 1
        env.bar.update()

    mdp = tabulate(Walk(then=then, taken=Counter(), bar=tqdm(file=io.StringIO())))
    assert mdp.exact and start_value(mdp) == pytest.approx(WALK_VALUE)


@pytest.mark.parametrize(
    ("begin", "then", "cause"),
    [
        ("pass", "return float('nan')", "the reward nan"),
        ("pass", "env.info = None", "None as its info"),
        ("env.prices = [1] * 50", "return env.prices[env.t]", "attribute 't'"),
    ],
)
def test_an_env_that_goes_wrong_is_refused_with_the_real_cause(begin, then, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(walk(begin, then))


def test_what_a_library_draws_while_a_step_imports_it_is_not_the_envs_doing(tmp_path, monkeypatch):
    (tmp_path / "draws_once.py").write_text("import random; random.random()")
    monkeypatch.syspath_prepend(tmp_path)
    assert tabulate(walk(then="import draws_once")).exact


def test_a_state_can_be_named_by_the_observation_itself():
    space = gym.spaces.Dict(x=gym.spaces.Discrete(5), flags=gym.spaces.MultiBinary(2))
    env = gym.wrappers.TransformObservation(Walk(), lambda x: {"x": x, "flags": np.ones(2, "int8")}, space)
    assert tabulate(env).state_index({"x": 3, "flags": np.ones(2, "int8")}) == 3


@pytest.mark.parametrize("kind", [FrozenLakeEnv, TimeLimit])
def test_a_step_that_is_replaced_on_its_class_is_followed(kind, monkeypatch):
    def pays_double(self, action, step=kind.step):
        observation, reward, *rest = step(self, action)
        return observation, 2 * reward, *rest

    monkeypatch.setattr(kind, "step", pays_double)
    assert tabulate(gym.make("FrozenLake-v1", is_slippery=False)).reward.max() == 2


@pytest.mark.parametrize(
    "then",
    [
        "return 1 if str(env.t).endswith('7777') else 0",
        "return f'{env.t}' == '5000'",
        "return '7777' in str(env.t)",
        "return {'day 20000': 100}.get(f'day {env.t}', 0)",
        "return {'day 20000': 100}.get('day %d' % env.t, 0)",
        "day = 'day {}'.format(env.t); print(day); return day == 'day 20000'",
        "env.day = f'day {env.t}'; return env.day == 'day 20000'",
        "env.info = {'day': int(env.t)}; return env.info['day'] == 20000",
        "day = int(env.t); env.info = {'day': day}; return day % 20000 == 0",
        "return (day := int(env.t)) == 20000",
        "day = also = int(env.t); return also == 20000",
        "days = []; days.append(f'day {env.t}'); return 'day 20000' in days",
        "return (lambda day: day == 'day 20000')(f'day {env.t}')",
        "return sum([day == 'day 20000' for day in [f'day {env.t}']])",
    ],
)
def test_a_counter_is_followed_through_text_and_conversions(then, monkeypatch):
    monkeypatch.setattr("rl_envs.building.branching.truncation.LONGEST_LIMIT", 100)  # to save time
    tracer = sys.gettrace()
    with pytest.raises(ValueError, match="attribute 't'"):
        tabulate(walk(then=then))
    assert sys.gettrace() is tracer


def test_a_wrapper_that_reads_a_counter_in_info_is_refused():
    class Paying(gym.Wrapper):
        def step(self, action):
            *result, info = self.env.step(action)
            result[1] += info["day"] == 20_000
            return *result, info

    with pytest.raises(ValueError, match="attribute 't'"):
        tabulate(Paying(walk(then="env.info = {'day': int(env.t)}")))


@pytest.mark.parametrize(
    "then",
    [
        "env.log.append(str(env.t)); env.info = {'t': f'{env.t}'}",
        "env.log.append((f'day {env.t}', {'t': int(env.t)}))",
        "print(f'day {env.t:3d}:', env.t, len(env.log))",
        "message = f'day {env.t}'; print(message); env.message = 'On ' + message",
        "logging.getLogger('walk').warning('day %d of %s', env.t, env.t)",
        "logging.getLogger('walk').debug(f'day {env.t}')",
        "with open(env.path, 'a') as file: file.write(f'day {env.t}')",
        "with open(env.path) as file: return len(file.read())",
    ],
)
def test_a_counter_may_be_printed_logged_or_kept_as_text(then, tmp_path):
    (path := tmp_path / "log.txt").touch()
    mdp = tabulate(walk("env.log = []", then, path=path))
    assert mdp.exact and start_value(mdp) == pytest.approx(WALK_VALUE)


@pytest.mark.parametrize(
    ("count", "where"),
    [
        ("n = int(os.environ['DAYS']) + 1; os.environ['DAYS'] = str(n)", "'os.environ'"),
        ("sys.days += 1; n = sys.days", "'sys.days'"),
        ("ELSEWHERE.days += 1; n = ELSEWHERE.days", "'ELSEWHERE'"),
        ("n = len(env.path.read_text()); env.path.write_text('.' * (n + 1))", "the file 'days.txt'"),
        ("n = SEEN.execute('insert into days values (0)').lastrowid", "'SEEN'"),
    ],
)
def test_state_that_is_kept_out_of_reach_makes_the_model_an_estimate(count, where, tmp_path, monkeypatch):
    monkeypatch.setenv("DAYS", "0")
    monkeypatch.setattr(sys, "days", 0, raising=False)
    (path := tmp_path / "days.txt").touch()
    env = walk(then=f"if env.x == 4: {count}; return n > 10**6", path=path)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table days (day)")
        env.then.__globals__.update(ELSEWHERE=argparse.Namespace(days=0), SEEN=database)
        mdp = tabulate(env)
    assert not mdp.exact and where in mdp.caveat


def test_an_env_that_consults_another_program_has_an_estimated_model():
    env = walk(then="if env.x == 4: ELSEWHERE[0].send(b'.'); return ELSEWHERE[1].recv(1) != b'.'")
    one, other = env.then.__globals__["ELSEWHERE"] = socket.socketpair()
    with one, other:
        mdp = tabulate(env)
    assert not mdp.exact and "consults another program" in mdp.caveat and "recv" not in vars(socket.socket)


@pytest.mark.parametrize("size", [None, 2])
@pytest.mark.parametrize("kept", [{"days": 0}, SimpleNamespace(days=0)])
def test_a_cached_object_that_steps_change_makes_the_model_an_estimate(size, kept):
    @functools.lru_cache(size)
    def calendar():
        return copy.copy(kept)

    def count(env, action):
        days = calendar() if type(kept) is dict else vars(calendar())
        days["days"] += 1
        return days["days"] > 10**6

    assert tabulate(Walk(then=lambda env, action: calendar() is None)).exact
    calendar.cache_clear()
    assert "changes what calendar() keeps" in tabulate(Walk(then=count)).caveat


def test_samples_are_not_fooled_by_an_order_that_reset_shuffles():
    class Secretary(gym.Env):
        """Shows how many of 12 candidates have been seen, and whether this one is the best so far."""

        observation_space, action_space = gym.spaces.MultiDiscrete([12, 2]), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.ranks, self.seen = self.np_random.permutation(12).tolist(), 0
            return (0, 1), {}

        def step(self, hires):
            if hires or self.seen == 11:
                return (0, 0), self.ranks[self.seen] == 11, True, False, {}
            self.seen += 1
            return (self.seen, int(self.ranks[self.seen] > max(self.ranks[: self.seen]))), 0, False, False, {}

    best = max(passed / 12 * sum(1 / k for k in range(passed, 12)) for passed in range(1, 12))
    values = [start_value(tabulate(Secretary(), samples=400, seed=seed), gamma=1) for seed in range(6)]
    assert values == pytest.approx([best] * 6, abs=0.07)


def test_a_limit_too_late_to_find_makes_the_model_an_estimate():
    assert not tabulate(walk(then="env.truncated = env.t >= 20_000")).exact


def test_a_world_that_only_a_seeded_reset_redraws_is_refused():
    class Redrawn(Walk):
        def reset(self, *, seed=None, options=None):
            result = super().reset(seed=seed)
            if seed is not None:
                self.chance = 0.5 + self.np_random.random() / 1000
            return result

    assert start_value(tabulate(Redrawn(chance=0.5))) == pytest.approx(WALK_VALUE)
    with pytest.raises(ValueError, match="a reset with a seed makes it another world"):
        tabulate(Redrawn(then=lambda env, action: int(env.np_random.random() < env.chance), chance=0.5))


def test_dict_states_have_the_names_that_agents_give_them():
    space = gym.spaces.Dict({"at": gym.spaces.MultiDiscrete([5, 2]), "key": gym.spaces.Discrete(2)})
    env = gym.wrappers.TransformObservation(Walk(), lambda x: {"key": 1, "at": np.array([x, 0])}, space)
    name = make_learner("sarsa", env).task.state_name(env.reset()[0])
    assert name == tabulate(env).state_names[0] == "(0, 0, 1)"


def test_an_env_may_hold_an_object_whose_class_names_no_module():
    lake = gym.make("FrozenLake-v1")
    lake.unwrapped.engine = eval("type('Binding', (), {})()", {})
    assert not hasattr(type(lake.unwrapped.engine), "__module__")
    assert tabulate(gym.wrappers.TransformReward(lake, abs)).exact


def test_a_binding_to_a_simulator_is_never_stepped_in_the_search():
    lake = gym.make("FrozenLake-v1")
    lake.unwrapped.engine = type("World", (), {"thisown": True, "force": lambda self: 1})()
    with pytest.raises(ValueError, match="'engine', which cannot be copied"):
        tabulate(gym.wrappers.TransformReward(lake, lambda reward: reward + lake.unwrapped.engine.force()))


TICKETS = itertools.count()


def test_a_global_iterator_is_hidden_state():
    lake = gym.make("FrozenLake-v1")
    with pytest.raises(ValueError, match="TICKETS"):
        tabulate(gym.wrappers.TransformReward(lake, lambda reward: reward + (next(TICKETS) > 10**6)))
    assert next(TICKETS) == 0


def test_a_global_that_only_a_helper_changes_is_found():
    code = "def helper():\n global N\n N += 1\n return N > 10**9\ndef then(env, action):\n return helper()"
    exec(code, names := {"N": 0})
    with pytest.raises(ValueError, match="global variable 'N'"):
        tabulate(Walk(then=names["then"]))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_count_that_outlasts_resets_and_matters_late_is_hidden_state(length):
    class PaysLater(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

        def __init__(self):
            self.lifetime = 0

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.position = 0
            return 0, {}

        def step(self, action):
            self.position += 1
            self.lifetime += 1
            return self.position, 1.0 if self.lifetime > 50_000 else 0.0, self.position == length, False, {}

    with pytest.raises(ValueError, match="on its attribute 'lifetime'"):
        rl_envs.tabulate(PaysLater())


def test_a_copy_of_a_uniform_number_is_the_same_number():
    def then(env, action):
        info = {"draw": env.np_random.random()}
        return (copy.deepcopy(info)["draw"] < 0.5) != (info["draw"] < 0.5)

    assert start_value(tabulate(Walk(then=then))) == pytest.approx(WALK_VALUE)


def test_a_change_on_the_last_step_of_an_episode_is_hidden_state():
    class WearingBandit(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

        def __init__(self):
            self.chances = [0.2, 0.7]

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            self.chances[action] *= 0.99999
            return 0, self.np_random.random() < self.chances[action], True, False, {}

    with pytest.raises(ValueError, match="attribute 'chances'"):
        tabulate(WearingBandit())


@pytest.mark.parametrize("level", ["seed >= 1000", "seed % 5 == 4", "seed == 42"])
def test_a_seed_that_picks_the_level_is_found(level):
    class Levels(Walk):
        def reset(self, *, seed=None, options=None):
            self.hard = self.hard if seed is None else eval(level, {"seed": seed})
            return super().reset(seed=seed)

    with pytest.raises(ValueError, match="a reset with a seed makes it another world"):
        tabulate(Levels(then=lambda env, action: -1e-9 * env.hard, hard=False))


@pytest.mark.parametrize("size", [2, 40])
def test_a_change_to_a_map_that_a_reset_undoes_is_found(size):
    eat = "rare = env.np_random.random() < 1e-9; was = env.map[1][1]; env.map[1][1] &= not rare; return was"
    with pytest.raises(ValueError, match="attribute 'map'"):
        tabulate(walk("env.map[1][1] = 1", eat, map=[[1] * size for _ in range(size)]))


def test_a_function_that_is_replaced_in_a_known_envs_module_is_followed(monkeypatch):
    monkeypatch.setattr("gymnasium.envs.toy_text.frozen_lake.categorical_sample", lambda chances, rng: 1)
    assert tabulate(gym.make("FrozenLake-v1")).outcomes(0, 2) == [(1, 1, 0, False)]


@pytest.mark.parametrize("samples", [None, 5])
def test_what_cannot_be_copied_is_named_and_may_be_kept_in_a_global(samples):
    prices = sqlite3.connect(":memory:")
    with pytest.raises(ValueError, match=r"'prices', which cannot be copied\..*global variable\.$"):
        tabulate(
            walk(then="return env.prices.execute('select 2').fetchone()[0]", prices=prices), None, samples
        )
    env = walk(then="return ELSEWHERE.execute('select 2').fetchone()[0]")
    env.then.__globals__["ELSEWHERE"] = prices
    assert tabulate(env, samples=samples).reward[0] == 2
    prices.close()


def test_objects_that_are_linked_too_deeply_to_copy_are_refused_with_the_cause():
    begin = "env.route = None\n for stop in range(2000): env.route = [stop, env.route]"
    with pytest.raises(ValueError, match="too deeply to be copied"):
        tabulate(walk(begin))


@pytest.mark.parametrize("is_made_by_reset", [False, True])
def test_a_view_of_an_array_stays_a_view(is_made_by_reset):
    board = np.zeros(6).reshape(2, 3)
    begin = "env.board = env.board.copy(); env.row = env.board[1]" if is_made_by_reset else "pass"
    then = "env.row[2] = env.x; paid = env.board[1, 2]; env.row[2] = 0; return paid"
    mdp = tabulate(walk(begin, then, board=board, row=board[1]))
    assert mdp.outcomes(3, 0) == [(1, 2, 2, False)]


def test_dict_states_are_in_the_order_of_their_space():
    space = gym.spaces.Dict([("x", gym.spaces.Discrete(3)), ("odd", gym.spaces.Discrete(2))])
    env = gym.wrappers.TransformObservation(Walk(), lambda x: {"odd": x % 2, "x": x // 2}, space)
    mdp = tabulate(env)
    assert [mdp.state_index({"x": x // 2, "odd": x % 2}) for x in range(5)] == [0, 1, 2, 3, 4]


class Room:
    """Is equal only to itself."""

    def __init__(self):
        self.doors = []


HALL, VAULT, MARK = Room(), Room(), object()


@pytest.mark.parametrize("samples", [None, 2])
@pytest.mark.parametrize(
    ("begin", "then"),
    [
        ("pass", "return env.rooms[env.x] is VAULT"),
        ("pass", "return env.rooms[env.x] in env.vaults"),
        ("env.made = [HALL, HALL, VAULT, HALL, HALL]", "return env.made[env.x] == VAULT"),
        ("env.made = [0, 0, MARK, 0, 0]", "return env.made[env.x] is MARK"),
        ("pass", "env.rooms[-1] = Room(); return env.rooms[env.x] is VAULT"),
    ],
)
def test_objects_that_are_compared_by_identity_keep_it(begin, then, samples):
    env = walk(begin, then, rooms=[HALL, HALL, VAULT, HALL, HALL], vaults={VAULT})
    mdp = tabulate(env, samples=samples)
    assert (mdp.outcomes(3, 0), mdp.outcomes(2, 0)) == ([(1, 2, 1, False)], [(1, 1, 0, False)])


@dataclass(frozen=True, slots=True)
class Tile:
    name: str


@pytest.mark.parametrize("lava", [Tile("lava"), namedtuple("Tile", "name")("lava"), {"name": "lava"}, Room()])
def test_any_kind_of_object_keeps_its_identity_even_if_it_changes(lava):
    def then(env, action):
        env.here = env.tiles[env.x]
        if isinstance(env.here, Room):
            env.here.was_visited = True
        return env.here is lava

    mdp = tabulate(Walk(then=then, tiles=[0, 0, lava, 0, 0]))
    assert mdp.outcomes(3, 0) == [(1, 2, 1, False)] and not hasattr(lava, "was_visited")


BOARD, FORTRAN = np.zeros(6), np.zeros((2, 3), order="F")


@pytest.mark.parametrize(
    ("board", "read"), [(BOARD, "BOARD[0]"), (BOARD[2:], "env.left[2]"), (FORTRAN[0], "FORTRAN.sum()")]
)
def test_a_write_shows_under_every_name_of_an_array(board, read):
    mdp = tabulate(walk(then=f"env.board[0] = env.x; return {read}", board=board, left=BOARD[:4]))
    assert mdp.outcomes(3, 0) == [(1, 2, 2, False)] and not board.any()


def test_state_in_a_closure_and_a_class_attribute_is_read_and_put_back():
    x = None

    class Outside(Walk):
        steps = []  # noqa: RUF012

        def reset(self, *, seed=None, options=None):
            nonlocal x
            x, info = super().reset(seed=seed)
            return x, info

        def step(self, action):
            nonlocal x
            self.x = x
            self.steps.append(action)
            x, *rest = super().step(action)
            return x, *rest

    assert start_value(tabulate(Outside())) == pytest.approx(WALK_VALUE)
    assert (x, Outside.steps) == (None, [])


def test_objects_that_a_reset_makes_can_be_keys():
    env = walk("env.room = Room(); env.pay = {env.room: 3}", "return env.pay.get(env.room, 0)")
    assert tabulate(env).outcomes(1, 0) == [(1, 0, 3, False)]


def test_no_copy_closes_or_deletes_a_file():
    with tempfile.NamedTemporaryFile() as file:
        tabulate(Walk(file=file))
        assert Path(file.name).exists() and not file.closed


def test_an_object_that_steps_change_is_left_as_it_was():
    env = walk(then="env.room.doors.append(action)", room=Room())
    doors = env.room.doors
    assert start_value(tabulate(env)) == pytest.approx(WALK_VALUE)
    assert env.room.doors is doors and not doors


def test_a_wrapper_round_an_estimated_model_is_an_estimate_too():
    rough = tabulate(Walk(), samples=5)
    assert tabulate(TransformReward(rl_envs.make(rough), lambda reward: 2 * reward)).caveat == rough.caveat
