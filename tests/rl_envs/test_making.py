"""Worlds that are named by Python code, and the specs of worlds that have no id."""

import sys

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec

import rl_envs
from rl_envs.building.inspection import finite_world

SOURCE = """
import gymnasium as gym
from rl_envs import MDP
from beside_mine import SIZE

class Line(gym.Env):
    def __init__(self, size=SIZE):
        self.observation_space, self.action_space = gym.spaces.Discrete(size), gym.spaces.Discrete(1)

def ring(size=SIZE):
    return MDP.from_function(lambda s, a: [(1, (s + 1) % size, 1)], 0, ["on"])

class Old:
    def step(self, action): ...

env, mdp, P, number = Line(), ring(), {s: [[(1, 0, 1, False)]] for s in range(SIZE)}, 3
print("loaded")
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "beside_mine.py").write_text("SIZE = 3")
    (tmp_path / "my_worlds.py").write_text(SOURCE)
    yield tmp_path / "my_worlds.py"
    for name in ("my_worlds", "beside_mine"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("where", ["my_worlds.py", "my_worlds"])
@pytest.mark.parametrize("name", ["Line", "ring", "env", "mdp", "P"])
def test_a_name_in_a_file_or_a_module(mine, where, name):
    env = rl_envs.make(f"{where}:{name}", max_episode_steps=7)
    assert (env.observation_space.n, env._max_episode_steps) == (3, 7)


def test_options_reach_the_code_and_an_edit_counts_at_once(mine, capsys):
    assert rl_envs.make(f"{mine}:ring", size=5, render_mode="ansi").observation_space.n == 5
    mine.write_text(SOURCE.replace("size=SIZE", "size=4"))
    assert rl_envs.make(f"{mine}:Line").observation_space.n == 4
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("my_worlds.py:Lime", {}, "Did you mean 'Line'"),
        ("my_worlds.py", {}, "my_worlds.py:MyEnv"),
        ("nobodys.py:Line", {}, "no file nobodys.py"),
        ("nobodys:Line", {}, "Cannot import nobodys"),
        ("my_worlds.py:Line", {"sise": 2}, "unexpected keyword argument 'sise'"),
        ("my_worlds.py:number", {}, "not int"),
        ("my_worlds.py:Old", {}, "old gym"),
    ],
)
def test_a_wrong_name_is_told_why(mine, world, options, cause):
    with pytest.raises(ValueError, match=cause):
        rl_envs.make(world, **options)


@pytest.mark.parametrize("steps", [201, -1])
def test_an_envs_own_time_limit_can_be_shortened_but_not_lifted(steps):
    car = gym.make("MountainCar-v0")
    assert finite_world(rl_envs.make(gym.make("Taxi-v4"), max_episode_steps=9)).time_limit == 9
    with pytest.raises(ValueError, match="already stops after 200 steps"):
        rl_envs.make(lambda: car, max_episode_steps=steps)


def test_gymnasiums_own_way_to_name_a_module_still_works():
    assert rl_envs.make("gymnasium.envs:FrozenLake-v1").observation_space.n == 16


@pytest.mark.parametrize("world", ["Course/Book-v0", "Course/RacingCar-v0"])
def test_the_spec_of_a_loaded_world_goes_through_json(world, tmp_path):
    rl_envs.save(gym.make(world), tmp_path / "world.toml")
    env = rl_envs.load(tmp_path / "world.toml", render_mode="ansi")
    (tmp_path / "world.toml").unlink()
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.P == env.unwrapped.P and again.render_mode == "ansi"
    assert finite_world(again)[1:] == finite_world(env)[1:]
    assert gym.make(env.spec).spec == env.spec
    assert gym.make(env.spec).spec.to_json() == env.spec.to_json()


def test_a_saved_model_keeps_its_states_and_its_caveat(tmp_path):
    def walk(state, action):
        yield 1, (min(state[0] + action, 20), "dry"), 0.5

    own = rl_envs.MDP.from_function(walk, (10, "wet"), [5, 10])
    for mdp in (own, rl_envs.tabulate("Blackjack-v1"), rl_envs.tabulate("FrozenLake-v1", samples=2)):
        rl_envs.save(mdp, tmp_path / "model.toml")
        loaded = rl_envs.load(tmp_path / "model.toml").unwrapped.mdp
        assert (list(loaded.states), loaded.caveat, loaded.samples) == (
            list(mdp.states),
            mdp.caveat,
            mdp.samples,
        )
        assert loaded.reward.tolist() == mdp.reward.tolist()
        assert (tmp_path / "model.toml").read_text().startswith("version = 2")
    rl_envs.save(gym.make("Course/RacingCar-v0"), tmp_path / "model.toml")
    assert (tmp_path / "model.toml").read_text().startswith("version = 1")


@pytest.mark.parametrize(("word", "outcomes"), [("no", 1), ("Off", 1), ("yes", 3)])
def test_a_flag_may_be_typed_as_a_word(word, outcomes):
    for world in ("FrozenLake-v1", gym.envs.toy_text.FrozenLakeEnv):
        assert len(rl_envs.make(world, is_slippery=word).unwrapped.P[0][1]) == outcomes
