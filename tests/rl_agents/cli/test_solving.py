"""`course-rl solve`, with the options that only it has."""

import json

import pytest

HIDDEN = """
import gymnasium as gym

class Coin(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tosses = 0
        return 0, {}

    def step(self, action):
        self.tosses += 1
        noise = self.np_random.normal() if NOISY else 0
        return 0, float(action) * self.tosses + noise, NOISY or self.tosses == 3, False, {}
"""


@pytest.fixture
def run(run):
    """What `solve` prints, or its error."""

    def solve(*arguments):
        status, out, err = run("solve", *arguments)
        return err if status else out

    return solve


def test_average_reward(run):
    assert "Gain = 2.747642" in run("access-control", "--criterion", "average")
    assert json.loads(run("access-control", "--criterion", "average", "--json"))["gain"] == pytest.approx(
        2.747642
    )
    assert "Did you mean 'average'" in run("chain", "--criterion", "avrage")


def test_an_env_is_read_with_its_hidden_state(run, tmp_path):
    (tmp_path / "coin.py").write_text(HIDDEN + "NOISY = False")
    assert "V*(start) = 6.000000" in run(f"{tmp_path}/coin.py:Coin", "--state", "tosses", "--gamma", 1)


def test_an_env_that_cannot_be_read_is_sampled_on_request(run, tmp_path):
    (tmp_path / "coin.py").write_text(HIDDEN + "NOISY = True")
    world = f"{tmp_path}/coin.py:Coin"
    assert "--samples" in run(world)
    assert "V* (estimate)" in run(world, "--samples", 50)
    assert json.loads(run(world, "--samples", 50, "--json"))["exact"] is False


def test_a_sampled_models_policy_is_played_in_the_real_env(run, tmp_path):
    (tmp_path / "coin.py").write_text(HIDDEN + "NOISY = True")
    assert "95% interval" in run(f"{tmp_path}/coin.py:Coin", "--samples", 5)
    lake = json.loads(run("FrozenLake-v1", "--samples", 5, "--json"))["real_env"]
    assert lake["exact"] and lake["value"] <= lake["optimum"] == pytest.approx(0.542026, abs=1e-6)


def test_plots_are_written(run, tmp_path):
    run("forest", "--plot", tmp_path / "policy.svg", "--convergence", tmp_path / "sweeps.svg")
    assert "action" in (tmp_path / "policy.svg").read_text("utf-8")
    assert "policy-iteration" in (tmp_path / "sweeps.svg").read_text("utf-8")
    assert ".png, .svg or .pdf" in run("forest", "--plot", tmp_path / "policy.doc")
