"""Sutton and Barto, example 13.1: REINFORCE finds the best policy where states look alike."""

import math
from typing import Any

import numpy as np

import rl_agents
import rl_envs
from rl_agents.plots.style import reference_line
from rl_agents.reproduce.checks import Reproduction, exactly, mean_is


def which_action(state: int, action: int) -> dict[str, float]:
    """The features say nothing of the state."""
    return {"left": action == 0, "right": action == 1}


def reinforce(env: Any, seed: int) -> Any:
    """The agent for one run."""
    linear = {"policy": "LinearPolicy", "policy_kwargs": {"features": which_action}}
    agent = rl_agents.make_learner("reinforce", env, seed, learning_rate=2**-13, baseline=False, **linear)
    agent.weights = {"left": math.log(0.95), "right": math.log(0.05)}  # the book's poor first policy
    return agent


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/ShortCorridor-v0")
    p_right = np.arange(0.4, 0.8, 0.0005)
    values = [rl_agents.start_value(env, np.tile([1 - right, right], (3, 1))) for right in p_right]
    results = rl_agents.compare(
        {"REINFORCE, α = 2⁻¹³": reinforce}, env, seeds=100, episodes=1000, evaluations=1
    )
    late = results.values("episode_return")[:, 90:].mean(axis=1)
    checks = [
        exactly("the best P(right)", p_right[np.argmax(values)], "0.586"),
        exactly("its value", max(values), "-11.66"),
        mean_is("REINFORCE: episodes 901 to 1,000", late, "-12.4"),
    ]
    figure = results.plot("episode_return")
    reference_line(figure.axes[0], max(values), "")
    figure.axes[0].annotate("the best policy that cannot tell states apart", (20, max(values) + 1))
    figure.axes[0].set_ylim(top=-5)
    return checks, figure
