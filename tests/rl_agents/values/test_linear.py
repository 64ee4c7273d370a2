import gymnasium as gym
import numpy as np
import pytest

import rl_agents
from rl_agents import FeatureTable, OneHot, make, q_values
from rl_agents.training.engine import Engine
from rl_envs import MDP

CHAIN = "Course/Chain-v0"


@pytest.mark.parametrize(
    ("name", "settings"),
    [("linear-q", {}), ("n-step-sarsa", {"n_steps": 30}), ("linear-sarsa", {"trace_decay": 0.3})],
)
def test_an_endless_episode_holds_memory_flat_and_forgets_no_state_in_use(
    name, settings, monkeypatch, assert_same_learning
):
    def trained():
        car = gym.Wrapper(gym.make("MountainCar-v0", max_episode_steps=-1))
        return make(name, car, seed=0, policy="LinearPolicy", **settings).learn(400)

    frugal = trained()
    monkeypatch.setattr(Engine, "leave", lambda *args, **keywords: None)
    hoarding = trained()
    assert frugal.states.count < 70 < 400 < hoarding.states.count
    assert_same_learning(frugal, hoarding)


class Overwriting(gym.ObservationWrapper):
    """Hands out one array again and again, as envs written in a hurry do."""

    def observation(self, observation):
        self.shown = vars(self).get("shown", np.empty_like(observation))
        self.shown[:] = observation
        return self.shown


@pytest.mark.parametrize("name", ["neural-q", "linear-sarsa"])
def test_an_env_may_write_over_its_observation(name, assert_same_learning):
    envs = gym.make("CartPole-v1"), Overwriting(gym.make("CartPole-v1"))
    agents = [make(name, env, seed=0).learn(60) for env in envs]
    assert_same_learning(*agents)
    logs = [rl_agents.record_episodes(agent, env, seed=0) for agent, env in zip(agents, envs, strict=True)]
    assert logs[0] == logs[1]


@pytest.mark.parametrize("how", ["interpreted", "compiled"])
def test_diverging_weights_stop_while_they_are_finite(how, running):
    # A step moves the value by 10⁴ α times its error. This kind of schedule is compiled for other tests too.
    settings = {"policy_kwargs": {"features": lambda state: [100]}, "learning_rate": rl_agents.VisitDecay()}
    agent = make("linear-q", "Course/IcySpider-v0", seed=0, **settings)
    with running(how), pytest.raises(rl_agents.DivergenceError, match="Lower learning_rate"):
        agent.learn(10_000)
    assert np.isfinite(list(agent.weights.values())).all()


def linear(name, features):
    return make(name, CHAIN, policy="LinearPolicy", policy_kwargs={"features": features})


@pytest.mark.parametrize("features", [FeatureTable([[1, s] for s in range(4)]), lambda s: [1, s]])
@pytest.mark.parametrize(
    ("weights", "in_state_2"), [([1, 3], [7, 7]), ([[1, 2], [3, 4]], [7, 10]), (np.eye(2), [1, 2])]
)
@pytest.mark.parametrize("name", ["linear-q", "double-q"])
def test_weights_can_be_set_from_an_array_before_the_first_step(name, features, weights, in_state_2):
    agent = linear(name, features)
    agent.weights = weights
    assert q_values(agent)[2].tolist() == in_state_2
    agent.weights = [2 * weight for weight in agent.weights.values()]
    assert q_values(agent)[2].tolist() == [2 * value for value in in_state_2]


def test_a_vectors_weights_can_be_named_in_any_order():
    agent = linear("linear-q", lambda state, action: [1, 10])
    agent.weights = {"f1": 2, "f0": 3}
    assert q_values(agent)[0].tolist() == [3 * 1 + 2 * 10] * 2


def test_a_weights_name_gives_its_feature_and_its_action():
    moves = MDP.from_function(lambda state, move: [(1, None, 1)], 0, [(0, 1), (1, 0)])
    agent = make("linear-q", moves, policy_kwargs={"features": lambda state: {"bias": 3}})
    with pytest.raises(ValueError, match="Unknown weight 'bias'"):
        agent.weights = {"bias": 1}
    agent.weights = {"bias, (1, 0)": 2}
    assert agent.weights == {"bias, (0, 1)": 0, "bias, (1, 0)": 2}
    assert q_values(agent).tolist() == [[0, 6]]


@pytest.mark.parametrize(
    ("features", "weights", "message"),
    [
        (OneHot(), [1, 2, 3], r"shape \(3,\), but these features need \(4,\) or \(4, 2\)"),
        (OneHot(), [1, 2, 3, np.nan], "finite numbers"),
        (OneHot(), 5, "a dict by name, or an array"),
        (lambda s: [1, s], [1, 2, 3], r"shape \(2,\), but earlier ones had shape \(3,\)"),
        (lambda s: {"bias": 1}, [1], "Set the weights by name"),
        (lambda s, a: [1, s], {"f1": 1, "f2": 2}, "starts at f0"),
    ],
)
def test_weights_that_do_not_fit_are_refused(features, weights, message):
    agent = linear("linear-q", features)
    with pytest.raises(ValueError, match=message):
        agent.weights = weights
        agent.learn(5)
