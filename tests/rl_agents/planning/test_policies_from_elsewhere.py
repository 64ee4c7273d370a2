"""An agent or a Solution as a policy, in a world that numbers its states in another way."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.evaluation import evaluate_policy

import rl_envs
from rl_agents import (
    compare,
    diagnose,
    make_learner,
    off_policy_value,
    picture,
    policy_evaluation,
    q_values,
    record_episodes,
    solve,
    start_value,
)


def parity(last, first=1, actions=(0, 1)):
    """Days from `first` to `last`. The action that equals the day's parity pays 1."""

    def transitions(day, action):
        yield 1, None if day == last else day + 1, float(action == day % 2)

    return rl_envs.MDP.from_function(transitions, first, actions, gamma=1)


@pytest.mark.parametrize("first", [-2, 0])
@pytest.mark.parametrize("is_learned", [False, True])
def test_states_and_actions_are_matched_by_name(is_learned, first):
    wide = parity(4, first)
    for narrow in (
        parity(4, first=1),
        parity(4, first, actions=(1, 0)),
        parity(4, first=1, actions=(1, 0)),
        parity(4, first=2, actions=(1, 0)),
    ):
        policy = make_learner("q-learning", wide, seed=0).learn(2000) if is_learned else solve(wide)
        assert start_value(narrow, policy) == narrow.n_states
        log = record_episodes(make_learner("random", narrow, seed=0), narrow, 200, seed=0)
        assert off_policy_value(log, policy, narrow).value == approx(narrow.n_states)
        if is_learned:
            with pytest.raises(ValueError, match="to this agent"):
                record_episodes(policy, narrow)
        else:
            assert compare(policy, narrow, seeds=1, steps=8).runs.value[0] == narrow.n_states
    with pytest.raises(ValueError, match="'5'"):
        start_value(parity(5), policy)


class Days(gym.Env):
    """The same days, 1 to 4, in any space."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, space, shown):
        self.observation_space, self.shown = space, shown

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 1
        return self.shown(1), {}

    def step(self, action):
        self.day += 1
        return self.shown(self.day), float(action != self.day % 2), self.day == 5, False, {}


@pytest.mark.parametrize(
    "env",
    [
        Days(gym.spaces.Discrete(5, start=1), int),
        Days(gym.spaces.Box(1, 5, (1,), int), lambda day: np.array([day])),
        Days(gym.spaces.Tuple([gym.spaces.Discrete(6)] * 2), lambda day: (day, 0)),
    ],
)
def test_an_agent_may_have_learned_in_the_env_or_in_its_model(env):
    mdp = rl_envs.tabulate(env, gamma=1)
    in_the_model, in_the_env = (
        make_learner("q-learning", w, seed=0, gamma=1).learn(2000) for w in (mdp, env)
    )
    assert start_value(mdp, in_the_model) == start_value(mdp, in_the_env) == 4
    for world in (mdp, env):
        assert record_episodes(solve(mdp), world).returns().tolist() == [4]
    with pytest.raises(ValueError, match="observation_space"):
        record_episodes(in_the_model, env)


def test_a_random_policy_is_not_taken_for_its_likeliest_actions():
    mdp = parity(4)
    uniform, evaluated = make_learner("random", mdp, seed=0), policy_evaluation(mdp, np.full((4, 2), 0.5))
    soft = make_learner("td", mdp, target_policy=lambda day: {day % 2: 0.75, 1 - day % 2: 0.25})
    log = record_episodes(uniform, mdp, 300, seed=0)
    for policy, value in [(uniform, 2), (evaluated, 2), (soft, 3), ("uniform", 2)]:
        assert start_value(mdp, policy) == approx(value) == off_policy_value(log, policy, mdp).value
    [run] = compare(evaluated, mdp, seeds=1, episodes=400).runs.itertuples()
    assert run.value == approx(2) and run.exact and run.episode_return == approx(2, abs=0.25)
    assert len(set(record_episodes(evaluated, mdp, 30, seed=0).returns())) > 1


def test_a_solution_with_a_horizon_is_valued_step_by_step():
    def transitions(saved, action):
        yield (1, 1, 0) if action == "save" else (1, 0, 1 + 2 * saved)

    mdp = rl_envs.MDP.from_function(transitions, 0, ["save", "spend"], gamma=1)
    solution = solve(mdp, horizon=5)
    assert start_value(mdp, solution) == start_value(mdp, solution, horizon=5) == 3 + 3 + 1
    with pytest.raises(ValueError, match="one fixed policy"):
        policy_evaluation(mdp, solution, gamma=0.5)


def test_numbers_in_a_log_stand_for_themselves(tmp_path):
    log = [
        [(state, price, None, state * price * (price < 30))] for state in (1, 2, 7) for price in (10, 20, 30)
    ]
    assert off_policy_value(log * 9, {1: 10, 2: 20, 7: 10}, gamma=1).value == approx((10 + 40 + 70) / 3)
    assert off_policy_value(log * 9, lambda state: 20, gamma=1, start=2).value == approx(40)
    make_learner("model-based", gamma=1).learn_from(log).save(tmp_path / "agent")
    agent = type(make_learner("model-based")).load(tmp_path / "agent")
    assert agent.model.reward(1, 10) == 10 and q_values(agent, [7]).tolist() == [[70, 140, 0]]
    assert agent.predict(7, deterministic=True)[0] == 20
    assert agent.predict(np.array([1, 7]), deterministic=True)[0].tolist() == [20, 20]


def test_an_agent_from_a_log_of_numbers_plays_in_the_env_that_made_it():
    env = Days(gym.spaces.Discrete(9), lambda day: 2 * day - 2)
    agent = make_learner("model-based", gamma=1).learn_from(
        record_episodes(make_learner("random", env), env, 99)
    )
    assert record_episodes(agent, env, deterministic=True).returns().tolist() == [4]
    assert evaluate_policy(agent, env, 1, warn=False)[0] == 4 == start_value(env, agent, gamma=1)


def test_numbers_in_a_world_file_are_its_names_in_any_order(tmp_path):
    rows = [
        f"{day},{action},{day + 1 if day < 3 else ''},1,{int(action != day % 2)}"
        for day in (2, 0, 3, 1)
        for action in (1, 0)
    ]
    (path := tmp_path / "days.csv").write_text(
        "\n".join(["state,action,next_state,probability,reward", *rows])
    )
    world, env = rl_envs.load(path, start=0, gamma=1), Days(gym.spaces.Discrete(4), lambda day: (day - 1) % 4)
    solution, agent = solve(world), make_learner("q-learning", world, seed=0).learn(2000)
    assert (
        solution.start_value == 4 == start_value(world, {0: 1, 1: 0, 2: 1, 3: 0}) and solution.value(3) == 1
    )
    log = record_episodes(make_learner("random", env, seed=0), env, 200, seed=0)
    for policy in (solution, agent):
        assert (
            start_value(env, policy, gamma=1)
            == 4
            == approx(off_policy_value(log, policy, env, gamma=1).value)
        )
    assert record_episodes(solution, env).returns().tolist() == [4]
    with pytest.raises(ValueError, match="to this agent"):
        record_episodes(agent, env)


def test_a_learned_model_keeps_a_logs_numbers():
    agent = make_learner("model-based", gamma=1).learn_from(
        [[(1, 5, 2, 1), (2, 5, 3, 10), (3, 5, None, 100)]]
    )
    solution = solve(agent.model.to_mdp())
    assert (solution.value(1), solution.action(1)) == (111, 5)


def test_a_policy_function_that_draws_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="return the probabilities"):
        make_learner("td", parity(4), target_policy=lambda day: int(rng.random() < 0.1))


def test_saved_parameters_and_solutions_stay_with_their_own_numbers_and_bins(tmp_path):
    make_learner("q-learning", parity(4)).save(tmp_path / "days")
    with pytest.raises(ValueError, match="to this agent"):
        make_learner("q-learning", parity(4, actions=(1, 0))).set_parameters(tmp_path / "days")
    one, other = (rl_envs.discretize("MountainCar-v0", bins=bins) for bins in ([2, 3], [3, 2]))
    (agent := make_learner("q-learning", one)).save(tmp_path / "car")
    assert type(agent).load(tmp_path / "car", env=one)
    with pytest.raises(ValueError, match="bins"):
        type(agent).load(tmp_path / "car", env=other)
    for policy in (agent, solve(rl_envs.tabulate(one, samples=2))):
        assert record_episodes(policy, one).n_steps
        with pytest.raises(ValueError, match="bins"):
            record_episodes(policy, other)


def test_an_agent_from_a_log_of_numbers_plays_in_the_model_that_made_it(tmp_path):
    def transitions(day, price):
        yield 1, day + 1 if day < 3 else None, float(price == day)

    mdp = rl_envs.MDP.from_function(transitions, 1, [1, 2, 3], gamma=1)
    log, env = record_episodes(make_learner("random", mdp, seed=0), mdp, 99, seed=0), rl_envs.make(mdp)
    agent = make_learner("model-based", gamma=1).learn_from(log)
    assert record_episodes(agent, env, deterministic=True).returns()[0] == 3 == diagnose(agent, env).value
    assert picture(agent, env).size and agent.predict(1, deterministic=True)[0] == 1
    agent.set_env(env)
    agent.save(tmp_path / "agent")
    assert evaluate_policy(type(agent).load(tmp_path / "agent"), env, 1, warn=False)[0] == 3


def test_listed_probabilities_and_nameless_models_go_by_order():
    shuffled = parity(1, actions=(1, 0))
    assert start_value(shuffled, {1: [0.9, 0.1]}) == approx(0.9)
    outcomes = {"state": [0, 0, 1, 1], "action": [0, 1, 0, 1], "next_state": [1] * 4, "probability": 1}
    nameless = rl_envs.MDP(
        2, 2, **outcomes, reward=[0, 1, 1, 0], terminated=[False, False, True, True], gamma=1
    )
    assert (
        start_value(nameless, solve(parity(2)))
        == 2
        == record_episodes(solve(parity(2)), nameless).returns()[0]
    )
