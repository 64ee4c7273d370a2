"""Claims about learning, each over many seeds."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.env_util import make_vec_env

import rl_agents
import rl_envs
from rl_agents import (
    CountBonus,
    EpsilonGreedy,
    OneHot,
    greedy_policy,
    make,
    q_values,
    solve,
    state_values,
)
from rl_agents.registry import agent_named

SPIDER = "Course/IcySpider-v0"
BOOTSTRAPPING = [
    "q-learning", "sarsa", "expected-sarsa", "double-q", "monte-carlo", "n-step-sarsa", "td",
    "direct-evaluation", "model-based", "dyna-q", "prioritized-sweeping", "psrl", "mcts",
    "actor-critic", "reinforce",
]  # fmt: skip


def always_random(name):
    """ε = 1, in the same kind of schedule as the agent's default, so that the same compiled code serves."""
    return EpsilonGreedy(type(agent_named(name).default_exploration.epsilon)(1, 1))


def _taken_by(name, settings):
    known = {"learning_rate", "exploration", *agent_named(name).options}
    return {key: value for key, value in settings.items() if key in known}


def value(agent, env):
    return rl_agents.start_value(env, greedy_policy(agent), horizon=100 if agent.gamma == 1 else None)


@pytest.mark.parametrize("world", ["Course/Chain-v0", "Course/GridAE-v0", SPIDER])
@pytest.mark.parametrize("name", ["q-learning", "model-based"])
def test_defaults_end_within_one_percent_of_the_optimum(name, world):
    env = gym.make(world)
    values = np.array([value(make(name, env, seed=seed).learn(200_000), env) for seed in range(20)])
    assert np.mean(values >= 0.99 * solve(env).start_value) >= 0.9


@pytest.mark.parametrize("world", ["windy", "cliff", "Taxi-v4", "FrozenLake-v1"])
def test_defaults_carry_values_along_long_paths(world):
    env = rl_envs.make(world)
    mdp = rl_envs.MDP.from_env(env)
    best = solve(mdp).start_value
    agents = (make("q-learning", env, seed=seed).learn(50_000) for seed in range(20))
    values = np.array([rl_agents.start_value(mdp, greedy_policy(each), horizon=2000) for each in agents])
    assert np.mean(values >= best - 0.1 * abs(best)) >= 0.9


def test_linear_q_generalises_and_finds_the_fly():
    env = gym.make(SPIDER)
    assert np.count_nonzero(q_values(make("linear-q", env).observe(0, 1, 1.0, 1))) > 1
    assert (
        np.mean([value(make("linear-q", env, seed=seed).learn(100_000), env) for seed in range(10)])
        > 0.9 * 5.178
    )


@pytest.mark.parametrize(
    "name", ["q-learning", "double-q", "model-based", "dyna-q", "prioritized-sweeping", "mcts"]
)
def test_off_policy_agents_reach_q_star_under_random_behaviour(name, random_world):
    for seed in range(3):
        env = random_world(seed)
        agent = make(name, env, seed=seed, exploration=always_random(name)).learn(150_000)
        assert q_values(agent) == approx(solve(env).q_values, abs=0.08)


@pytest.mark.parametrize("name", ["sarsa", "expected-sarsa", "monte-carlo", "n-step-sarsa"])
def test_on_policy_agents_reach_the_values_of_their_behaviour(name, random_world):
    for seed in range(3):
        env = random_world(seed)
        agent = make(name, env, seed=seed, exploration=always_random(name)).learn(500_000)
        assert q_values(agent).mean(axis=1) == approx(
            rl_agents.policy_values(env, np.full((5, 4), 0.25)), abs=0.05
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("td", {}), ("td", {"trace_decay": 0.7}), ("direct-evaluation", {}), ("model-based", {})],
)
def test_passive_agents_reach_the_policys_values(name, settings, random_world):
    for seed in range(3):
        env, policy = random_world(seed), np.random.default_rng(seed).dirichlet(np.ones(4), 5)
        agent = make(name, env, seed=seed, target_policy=policy, **settings).learn(300_000)
        assert state_values(agent) == approx(rl_agents.policy_values(env, policy), abs=0.05)


@pytest.mark.parametrize("name", ["psrl", "mcts", "dyna-q", "prioritized-sweeping"])
def test_planning_agents_solve_the_spider_in_few_steps(name):
    env = gym.make(SPIDER)
    assert (
        np.mean([value(make(name, env, seed=seed).learn(30_000), env) for seed in range(10)]) > 0.97 * 5.178
    )


@pytest.mark.parametrize("name", BOOTSTRAPPING)
@pytest.mark.parametrize("logged", [False, True])
def test_a_time_limit_is_not_the_end(name, logged, running):
    env = rl_envs.make(
        rl_envs.MDP.from_arrays(np.ones((1, 1, 1)), np.ones((1, 1)), gamma=0.9), max_episode_steps=5
    )
    settings = {"critic_learning_rate": 1} if name in ("actor-critic", "reinforce") else {"learning_rate": 1}
    agent = make(name, env, **settings)
    with running("interpreted"):
        agent.learn_from([[(0, 0, 0, 1)] * 5], passes=60) if logged else agent.learn(300)
        assert state_values(agent) == approx([10], abs=0.05)


def test_a_vec_env_bootstraps_from_the_real_next_state():
    env = make_vec_env("Course/Chain-v0", 2, env_kwargs={"max_episode_steps": 1})
    agent = make("q-learning", env, learning_rate=1, exploration=EpsilonGreedy(1), seed=0)
    agent.set_parameters({"policy": {"q.weights": [[0, 0], [5, 5], [0, 0], [0, 0]]}}, exact_match=False)
    assert q_values(agent.learn(40))[0, 1] == approx(-1 + 0.9 * 5)


def test_ties_break_at_random():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    settings = {"learning_rate": 1, "gamma": 0.95, "exploration": EpsilonGreedy(0)}
    starts = [
        state_values(make("q-learning", env, seed=seed, **settings).learn(episodes=1000))[0]
        for seed in range(10)
    ]
    assert min(starts) > 0
    assert np.median(starts) == approx(0.773781, abs=1e-6)


def test_sarsa_takes_the_safer_route():
    env = gym.make("Course/Cliff-v0")
    beside_the_cliff = env.unwrapped.grid.state_at[2, 2:10]

    def share_of_steps_there(name, seed):
        agent = make(name, env, seed=seed, learning_rate=0.5, exploration=EpsilonGreedy(0.1)).learn(
            episodes=400
        )
        before = agent.get_parameters()["policy"]["visits"]
        visits = agent.learn(episodes=100).get_parameters()["policy"]["visits"] - before
        return visits[beside_the_cliff].sum() / visits.sum()

    assert max(share_of_steps_there("sarsa", seed) for seed in range(20)) < 0.2
    assert min(share_of_steps_there("q-learning", seed) for seed in range(20)) > 0.3


def test_the_bonus_reaches_the_optimum_with_under_a_quarter_of_the_regret():
    env = gym.make(SPIDER)
    best = solve(env)

    def outcome(seed, **settings):
        agent = make("q-learning", env, seed=seed, **settings).learn(500_000)
        return value(agent, env), np.sum(agent.get_parameters()["policy"]["visits"] * best.gaps)

    bonus = np.array([outcome(seed, exploration=CountBonus(10)) for seed in range(20)])
    decaying = np.array([outcome(seed) for seed in range(20)])
    assert np.mean(bonus[:, 0] >= 0.99 * best.start_value) >= 0.9
    assert bonus[:, 1].mean() < decaying[:, 1].mean() / 4


def test_posterior_sampling_on_a_bandit_settles_on_the_best_arm():
    shares = []
    for seed in range(10):
        arms = rl_envs.MDP(
            1,
            4,
            state=[0] * 4,
            action=range(4),
            next_state=0,
            reward=[0, 0.3, 1, 0.5],
            noise=1,
            terminated=True,
        )
        shares.append(
            make("psrl", arms, seed=seed).learn(5000).get_parameters()["policy"]["visits"][0, 2] / 5000
        )
    assert min(shares) > 0.85


def test_blackjack_learns_to_stick_on_twenty():
    for seed in range(3):
        agent = make(
            "q-learning", make_vec_env("Blackjack-v1", 2) if seed else "Blackjack-v1", seed=seed
        ).learn(3000)
        assert agent.predict((20, 10, 0), deterministic=True)[0] == 0


@pytest.mark.parametrize(
    ("general", "settings", "special"),
    [
        ("sarsa", {"trace_decay": 1e-300}, "sarsa"),
        ("td", {"trace_decay": 1e-300}, "td"),
        ("n-step-sarsa", {"n_steps": 1}, "sarsa"),
        ("dyna-q", {"planning_steps": 0}, "q-learning"),
        ("linear-q", {"policy_kwargs": {"features": OneHot()}}, "q-learning"),
        ("linear-sarsa", {"policy_kwargs": {"features": OneHot()}}, "sarsa"),
        ("linear-q", {"policy_kwargs": {"features": lambda s, a: {f"{s} {a}": 1}}}, "q-learning"),
        ("actor-critic", {"policy": "LinearPolicy", "policy_kwargs": {"features": OneHot()}}, "actor-critic"),
    ],
)
def test_a_general_method_reduces_exactly_to_its_special_case(general, settings, special, running):
    other = make(special, SPIDER, seed=3)
    same = {name: other.settings()[name] for name in ("learning_rate", "exploration", *other.options)}
    with running("interpreted"):
        one = make(general, SPIDER, seed=3, **{**_taken_by(general, same), **settings}).learn(1500)
        other.learn(1500)
    assert state_values(one).any()
    np.testing.assert_array_equal(state_values(one), state_values(other))
    np.testing.assert_array_equal(greedy_policy(one), greedy_policy(other))


def test_greedy_expected_sarsa_is_q_learning():
    one, other = (
        make(name, "Course/Chain-v0", seed=0, learning_rate=0.5, exploration=EpsilonGreedy(0)).learn(300)
        for name in ("expected-sarsa", "q-learning")
    )
    assert q_values(one) == approx(q_values(other))


def test_the_next_action_in_sarsas_target_is_the_one_then_taken(stepped):
    env = stepped(gym.make(SPIDER, max_episode_steps=-1))
    agent = make("sarsa", env, seed=0, learning_rate=0.5, exploration=EpsilonGreedy(0.5)).learn(episodes=30)
    q = np.zeros(q_values(agent).shape)
    for (s, a, t, r, terminated, _), following in zip(env.steps, [*env.steps[1:], None], strict=True):
        q[s, a] += 0.5 * (r + (0 if terminated else 0.95 * q[t, following[1]]) - q[s, a])
    assert np.nan_to_num(q_values(agent), neginf=0) == approx(q)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("td", {"trace_decay": 1}),
        ("sarsa", {"trace_decay": 1}),
        ("monte-carlo", {}),
        ("n-step-sarsa", {}),
        ("reinforce", {}),
    ],
)
def test_nothing_leaks_between_episodes_or_between_envs(name, settings):
    """Two corridors that never meet. Only the second pays, so nothing in the first may ever move."""
    corridors = rl_envs.MDP(
        5, 1, state=range(5), action=[0] * 5, next_state=[1, 1, 3, 4, 4], reward=[0, 0, 1, 1, 1],
        terminated=[0, 1, 0, 0, 1], start=[0.5, 0, 0.5, 0, 0], gamma=1,
    )  # fmt: skip
    for limit in (10, 1):
        env = make_vec_env(lambda limit=limit: rl_envs.make(corridors, max_episode_steps=limit), 3)
        values = state_values(make(name, env, seed=0, **settings).learn(100).learn(100))
        assert values[:2].tolist() == [0, 0]
        assert values[2] > 0
