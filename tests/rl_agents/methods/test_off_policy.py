"""Learning about one policy from another's steps, against arithmetic by hand and exact values."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
import rl_envs
from rl_agents import Episodes, VisitDecay, make, q_values, state_values
from rl_agents.methods.off_policy_value import off_policy_value

TARGET = {"A": {"left": 0.75, "right": 0.25}, "B": "left"}
# With these probabilities the three episodes weigh 1.5 × 2 = 3, 0.5 × 0 = 0 and 0.5.
LOG = [
    [("A", "left", "B", 1, 0.5), ("B", "left", None, 2, 0.5)],
    [("A", "right", "B", 0, 0.5), ("B", "right", None, 9, 0.5)],
    [("A", "right", None, 10, 0.5)],
]
# Three states, two actions, and a 0.4 chance of ending at each step.
_rng = np.random.default_rng(0)
MOVES, REWARDS = _rng.dirichlet(np.ones(3), (3, 2)), np.array([[0.0, 2], [1.5, 0], [0, 1]])
BEHAVIOUR, POLICY = np.array([[0.6, 0.4]] * 3), np.array([[0.3, 0.7], [0.8, 0.2], [0.4, 0.6]])
VALUES = np.linalg.solve(
    np.eye(3) - 0.9 * 0.6 * np.einsum("sa,sat->st", POLICY, MOVES), (POLICY * REWARDS).sum(axis=1)
)
# The behaviour's own values are about 0.9 lower.


def sampled_log(episodes, seed, with_column=True):
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(0.4, episodes)
    last = np.zeros(lengths.sum(), bool)
    last[lengths.cumsum() - 1] = True
    action, state = (rng.random(last.size) > 0.6).astype(int), np.zeros(last.size + 1, int)
    drawn = (rng.random((last.size, 1, 1)) > MOVES.cumsum(axis=2)[:, action].swapaxes(0, 1)).sum(axis=2)
    for t in np.flatnonzero(~last).tolist():
        state[t + 1] = drawn[t, state[t]]
    here, there = state[:-1], np.where(last, -1, state[1:])
    probability = BEHAVIOUR[here, action] if with_column else None
    return Episodes("012", "01", here, action, there, REWARDS[here, action], last, probability=probability)


@pytest.mark.parametrize(("weighted", "expected"), [(True, [14 / 3.5, 2]), (False, [14 / 3, 4 / 2])])
def test_direct_evaluation_by_hand(weighted, expected):
    agent = make("direct-evaluation", gamma=1, target_policy=TARGET, weighted=weighted).learn_from(LOG)
    assert state_values(agent) == approx(expected)
    method = "weighted" if weighted else "ordinary"
    assert off_policy_value(LOG, TARGET, gamma=1, method=method).value == approx(expected[0])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.15 * 1, 0.2 * 2]),
        ({"weighted": False}, [0.1 * 1.5, 0.1 * 4]),
        ({"n_steps": 2}, [0.1 * 3 * 3, 0.2 * 2]),
        ({"trace_decay": 0.5}, [0.15 + 0.1 * (1.5 * 0.5 * 2) * 2, 0.2 * 2]),
    ],
)
def test_td_by_hand(settings, expected):
    agent = make("td", gamma=1, learning_rate=0.1, target_policy={"A": [0.75, 0.25], "B": [1, 0]}, **settings)
    agent.set_task(make("td").learn_from(LOG).task)
    assert state_values(agent.learn_from(LOG[:1])) == approx(expected)


def test_off_policy_monte_carlo_stops_at_the_first_action_that_is_not_greedy():
    """B's right pays 9 and its left 2. So A's left, which was followed by B's left, learns nothing."""
    log = [LOG[1], LOG[0], LOG[2]]
    q = q_values(make("off-policy-monte-carlo", gamma=1).learn_from(log))
    assert q.tolist() == [[-np.inf, approx((2 * 9 + 10) / 3)], [2, 9]]


@pytest.mark.parametrize("source", ["column", "given", "counts"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("td", {"learning_rate": VisitDecay(0.9)}),
        ("direct-evaluation", {}),
        ("off-policy-monte-carlo", {}),
        ("model-based", {}),
    ],
)
def test_another_policys_log_gives_the_targets_values(name, settings, source, running):
    given = {"behaviour_policy": BEHAVIOUR} if source == "given" else {}
    with running("interpreted"):
        agent = make(name, gamma=0.9, target_policy=POLICY, **given, **settings)
        assert state_values(agent.learn_from(sampled_log(1200, 0, source == "column"))) == approx(
            VALUES, abs=0.4
        )


@pytest.mark.parametrize("name", ["td", "direct-evaluation", "off-policy-monte-carlo", "model-based"])
def test_an_agent_acts_by_one_policy_and_values_another(name, running, tmp_path):
    with running("interpreted"):
        agent = make(name, "chain", target_policy=[1, 1, 1, 0], behaviour_policy="uniform", seed=0).learn(
            1500
        )
    assert agent.action_probabilities("S1").tolist() == [0.5, 0.5]
    assert state_values(agent) == approx([4.58, 6.2, 8, 10], abs=0.01)
    agent.save(tmp_path / "agent")
    assert state_values(rl_agents.load(tmp_path / "agent")) == approx(state_values(agent))


@pytest.mark.parametrize("method", ["model", "weighted", "ordinary"])
def test_the_interval_holds_the_exact_value(method):
    found = [off_policy_value(sampled_log(150, seed), POLICY, gamma=0.9, method=method) for seed in range(60)]
    assert sum(each.low <= VALUES[0] <= each.high for each in found) >= 54
    assert np.median([each.high - each.low for each in found]) < (1 if method == "model" else 4)


def test_separate_transitions_need_a_start(saved):
    path = saved("s,a,r,next_state\nA,left,1,B\nA,right,0,\nB,left,2,\n")
    assert off_policy_value(path, {"A": "left"}, gamma=0.5, start="A").value == approx(2)
    with pytest.raises(ValueError, match="start="):
        off_policy_value(path, {"A": "left"})


@pytest.mark.parametrize("name", ["td", "direct-evaluation", "off-policy-monte-carlo", "model-based", None])
def test_a_log_that_does_not_cover_the_policy_is_refused(name, lecture):
    target = {"B": "east", "C": {"east": 0.9, "south": 0.1}, "E": "north"}
    with pytest.raises(ValueError, match=r"10% chance .* 'south' in state 'C'"):
        if name:
            make(name, "grid-ae", target_policy=target).learn_from(lecture)
        else:
            off_policy_value(lecture, target, "grid-ae")


def test_a_log_that_the_given_behaviour_could_not_have_made_is_refused(lecture):
    agent = make("td", "grid-ae", target_policy=[0, 1, 1, 0, 0], behaviour_policy=[0, 1, 1, 0, 1])
    with pytest.raises(ValueError, match=r"row 8 .*behaviour_policy never would"):
        agent.learn_from(lecture)


def test_off_policy_td_diverges_on_bairds_counterexample(running):
    features = np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])
    settings = {"policy": "LinearPolicy", "policy_kwargs": {"features": lambda s: features[s]}}
    policies = {"target_policy": [1] * 7, "behaviour_policy": [[6 / 7, 1 / 7]] * 7}
    for seed in range(3):
        agent = make("td", "baird", learning_rate=0.01, seed=seed, **settings, **policies)
        agent.predict(0)  # a function's features are counted when first met
        agent.set_parameters({"policy": {"v.weights": np.c_[[1, 1, 1, 1, 1, 1, 10, 1]]}}, exact_match=False)
        with running("interpreted"):
            assert state_values(agent.learn(1000)).min() > 100  # the true values are 0


def test_taxis_mask_is_only_advice():
    env = gym.make("Taxi-v4")
    assert make("random", env, seed=0).learn(600).get_parameters()["policy"]["visits"].sum(axis=0).min() > 70
    agent = make("td", env, target_policy=np.full(500, 5), seed=0).learn(20)
    assert agent.get_parameters()["policy"]["visits"][:, 5].sum() == 20
    uniform = make("random", env).rule.followed_policy(np.arange(500), rl_envs.MDP.from_env(env).mask)
    assert rl_agents.start_value(env, uniform) == approx(-384.8, abs=0.05)


def test_whole_returns_are_refused_where_a_few_episodes_hold_all_the_weight():
    log = [[("A", "left", None, 0)]] * 499 + [[("A", "right", None, 1)]]
    with pytest.raises(ValueError, match="500 episodes count as only 1 "):
        make("direct-evaluation", target_policy={"A": "right"}).learn_from(log)


def test_blackjacks_solution_is_valued_from_random_play():
    log = rl_agents.record_episodes(make("random", "Blackjack-v1", seed=0), "Blackjack-v1", 3000, seed=0)
    best = rl_agents.solve("Blackjack-v1", gamma=1)
    estimate = off_policy_value(
        log, best, "Blackjack-v1", 1, method="weighted", behaviour_policy="uniform", confidence=0.999
    )
    assert -0.3 < estimate.low < -0.043113 < estimate.high  # random play earns about −0.4


def test_a_weight_too_small_to_divide_by_is_left_out():
    # Each step's ratio is 0.1, so the weights of the early steps pass through the smallest floats.
    log = [[(f"S{t}", "left", f"S{t + 1}" if t < 329 else None, 0, 1.0) for t in range(330)]]
    log.append([(f"S{t}", "right", f"S{t + 1}" if t < 329 else None, 0, 0.9) for t in range(330)])
    agent = make("direct-evaluation", target_policy=lambda state: {"left": 0.1, "right": 0.9})
    assert not state_values(agent.learn_from(log)).any()
