import io

import numpy as np
import pytest

import rl_agents
from rl_agents import TileCoding, make

CHAIN = "Course/Chain-v0"


def test_features_may_bring_new_names_as_training_goes_on(running):
    def features(observation, action):
        return {"bias": 1} | {f"tilt {k}, {action}": 1 for k in range(int(abs(observation[2]) * 40))}

    def train():
        return make(
            "linear-sarsa", "CartPole-v1", seed=0, trace_decay=0.5, policy_kwargs={"features": features}
        ).learn(300)

    with running("interpreted"):
        plain = train()
    with running("compiled"):
        assert train().weights == plain.weights
    file = io.BytesIO()
    plain.save(file)
    assert len(plain.weights) > 10
    assert (
        type(plain).load(io.BytesIO(file.getvalue()), policy_kwargs={"features": features}).weights
        == plain.weights
    )


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda state: [1, np.nan], "hold NaN"),
        (lambda state: np.ones((2, 2)), r"shape \(2, 2\)"),
        (lambda state: np.ones(state + 1), r"shape \(2,\), but earlier ones had shape \(1,\)"),
        (lambda state: {"near": "yes"}, "must be numbers"),
        (lambda state, action, extra: [1], "not 3 arguments"),
        (TileCoding(), "needs a Box"),
        (rl_agents.MazeFeatures(), "GhostMaze"),
        ("one-hot", "must be a function"),
    ],
)
def test_faulty_features_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        make("linear-q", CHAIN, policy_kwargs={"features": features}).learn(10)
