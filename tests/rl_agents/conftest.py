from contextlib import contextmanager
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rl_agents
import rl_envs
from rl_agents.cli import main
from rl_agents.plots import style
from rl_envs.support import jit


@pytest.fixture
def running(monkeypatch):
    """`with running("compiled"):` or `with running("interpreted"):` overrules the kernels."""

    @contextmanager
    def mode(how):
        with monkeypatch.context() as patch:
            if how == "compiled":
                patch.setattr(jit, "PATIENCE", 0)
            else:
                patch.setattr(
                    jit.Kernel, "bind", lambda kernel, *args, **_: partial(kernel._interpret, None, *args)
                )
            yield

    return mode


@pytest.fixture
def stepped():
    """Wraps an env so that it has to be stepped, and keeps its steps in `.steps`."""

    class Stepped(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.steps = []

        def reset(self, **keywords):
            self.state, info = self.env.reset(**keywords)
            return self.state, info

        def step(self, action):
            result = self.env.step(action)
            self.steps.append((self.state, action, *result[:4]))
            self.state = result[0]
            return result

    return Stepped


@pytest.fixture
def lecture():
    return rl_agents.read_episodes(Path(__file__).parents[1] / "data" / "lecture_episodes.csv")


@pytest.fixture
def random_world():
    """Five states and four actions, all connected, with a time limit."""

    def make(seed):
        rng = np.random.default_rng(seed)
        mdp = rl_envs.MDP.from_arrays(
            rng.dirichlet(np.ones(5), (5, 4)), rng.uniform(-1, 1, (5, 4)), gamma=0.7
        )
        return rl_envs.make(mdp, max_episode_steps=30)

    return make


@pytest.fixture
def assert_same_learning():
    def check(one, other):
        ours, theirs = one.get_parameters()["policy"], other.get_parameters()["policy"]
        assert ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)

    return check


@pytest.fixture
def run(capsys):
    """Runs a command, and gives its status, its output and its errors."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def command(run, tmp_path, monkeypatch):
    """`run`, in an empty folder. Figures are built but not laid out: that is tested with the plots."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(style.Picture, "savefig", lambda self, file, **options: file.write(b"picture"))
    return run
