"""What can be done with a solution: print it, look things up by the user's names, and act with it."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import rl_envs
from rl_agents import record_episodes
from rl_agents.planning import policy_values, solve
from rl_envs import MDP


class Climb(gym.Env):
    """Its actions are −1, 0 and 1, and it observes [height, 7]. The top, at 3, pays 5. A step costs 1."""

    observation_space = gym.spaces.MultiDiscrete([4, 8])
    action_space = gym.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height = 0
        return np.array([0, 7]), {}

    def step(self, action):
        self.height = max(self.height + int(action), 0)
        return np.array([self.height, 7]), 5.0 if self.height == 3 else -1.0, self.height == 3, False, {}


def climb(state, move):
    height = max(state[0] + move, 0)
    return [(1, None, 5) if height == 3 else (1, (height, 7), -1)]


def test_it_prints_by_name_and_draws():
    solution = solve(gym.make("Course/Chain-v0"))
    last_rows = [line.split() for line in repr(solution).splitlines()[-2:]]
    assert [(row[0], *row[-2:]) for row in last_rows] == [
        ("S3", "8.000000", "right"),
        ("S4", "10.000000", "exit"),
    ]
    assert solution._repr_png_().startswith(b"\x89PNG")


def test_tables_have_reachable_states_only_and_names_stay_text():
    names = ["\x1b[2J$1", "never"]
    mdp = MDP(2, 1, state=[0, 1], action=0, next_state=0, reward=1, gamma=0.5, state_names=names)
    solution = solve(mdp)
    assert solution.table() == {"state": names[:1], "value": [pytest.approx(2)], "action": ["0"]}
    assert "\x1b" not in repr(solution) and "$1" in repr(solution) and "never" not in repr(solution)


def test_it_answers_in_the_users_own_values():
    mdp = MDP.from_function(climb, start=(0, 7), actions=[1, 0, -1], gamma=1)
    solution = pickle.loads(pickle.dumps(solve(mdp)))
    assert (solution.value((0, 7)), solution.action((0, 7)), solution.predict((1, 7))[0]) == (3, 1, 1)
    assert solution.predict(0)[0] == 0  # the model's own env goes by index
    assert solution.acting_in(Climb()).predict(np.array([0, 7]))[0] == 1
    assert policy_values(mdp, {(height, 7): 1 for height in range(3)}).tolist() == [3, 4, 5]


def test_it_acts_in_the_env_that_it_solved():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    solution = solve(Climb())
    assert evaluate_policy(solution, make_vec_env(Climb, 2), 4) == (3, 0)
    assert len(record_episodes(solution, Climb(), 2)) == 2


def test_blackjack_is_played_by_the_book():
    solution = solve("Blackjack-v1", gamma=1)
    hands = {(16, 10, 0): 1, (13, 2, 0): 0, (12, 3, 0): 1, (18, 9, 1): 1, (18, 8, 1): 0, (21, 5, 1): 0}
    assert {hand: solution.predict(hand)[0] for hand in hands} == hands
    assert solution.predict(tuple(np.array(list(hands)).T))[0].tolist() == list(hands.values())


def test_with_a_horizon_each_env_keeps_its_own_count():
    def invest(has_waited, action):
        return [(1, None, 1 + 4 * has_waited) if action == "cash" else (1, 1, 0)]

    solution = solve(MDP.from_function(invest, start=0, actions=["cash", "wait"], gamma=0.9), horizon=2)
    actions, state = solution.predict(np.array([0, 0]))
    assert actions.tolist() == [1, 1]
    assert solution.predict(np.array([0, 0]), state, np.array([True, False]))[0].tolist() == [1, 0]


def test_a_bare_table_is_solved():
    assert solve(gym.make("FrozenLake-v1").unwrapped.P, 0.99).values[0] == pytest.approx(0.542026, abs=1e-6)


class Drift(gym.Env):
    """Pays its position, which grows by 1 a step. Only whether that is past 1 can be seen."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return 0, {}

    def step(self, action):
        self.position += 1
        return (
            int(self.position > 1),
            self.position + self.np_random.normal(0, 0.1),
            self.position == 4,
            False,
            {},
        )


@pytest.mark.parametrize(
    ("state", "horizon", "true"), [(None, None, 3.25), (None, 2, 2), ("position", None, 3.25)]
)
def test_an_estimate_has_an_interval_from_the_real_env(state, horizon, true):
    """At γ = 0.5 the steps are worth 1, 1, 0.75 and 0.5."""
    env = Drift()
    env.reset()
    solution = solve(rl_envs.tabulate(env, state, samples=20), 0.5, horizon=horizon)
    low, high = solution.real_env.value_interval
    assert low - 0.005 < true < high + 0.005 and high - low < 0.05
    assert f"95% interval: {low:.4g} to {high:.4g}" in repr(solution)
    assert env.position == 0


def test_an_estimate_with_no_env_says_how_to_get_an_interval():
    solution = solve(pickle.loads(pickle.dumps(rl_envs.tabulate(Drift(), samples=5))))
    assert solution.real_env is None and "acting_in(env)" in repr(solution)
    assert solve("chain").real_env is None


def test_an_estimate_says_so_wherever_it_is_shown():
    solution = solve(rl_envs.tabulate(Climb(), samples=3))
    assert not solution.exact
    assert "≈" in repr(solution) and "estimate" in repr(solution) and "estimate" in solution.overlay.title
    assert "estimated" in solution.plot().get_suptitle()
