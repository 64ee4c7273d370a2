"""Code in the interfaces of well-known courses, without those courses' own modules."""

import json

import pytest

GLUE = """
import numpy as np
import agent

class QLearningAgent(agent.BaseAgent):
    def agent_init(self, agent_info={}):
        self.q = np.zeros((agent_info["num_states"], agent_info["num_actions"]))
        self.size, self.discount = agent_info["step_size"], agent_info.get("discount", 1)
        self.epsilon, self.dice = agent_info["epsilon"], np.random.RandomState(agent_info["seed"])
    def agent_start(self, state):
        self.pair = state, self.dice.randint(4) if self.dice.rand() < self.epsilon else self.q[state].argmax()
        return self.pair[1]
    def agent_step(self, reward, state):
        self.agent_end(reward + self.discount * self.q[state].max())
        return self.agent_start(state)
    def agent_end(self, reward):
        self.q[self.pair] += self.size * (reward - self.q[self.pair])
"""
AGENT = """
import random
from collections import defaultdict

class QLearningAgent:
    def __init__(self, alpha, epsilon, discount, get_legal_actions):
        self.alpha, self.epsilon, self.discount, self.legal = alpha, epsilon, discount, get_legal_actions
        self.q = defaultdict(lambda: defaultdict(float))
    def get_action(self, state):
        greedy = max(self.legal(state), key=self.q[state].__getitem__)
        return random.choice(self.legal(state)) if random.random() < self.epsilon else greedy
    def update(self, state, action, reward, next_state):
        ahead = max(self.q[next_state][each] for each in self.legal(next_state))
        self.q[state][action] += self.alpha * (reward + self.discount * ahead - self.q[state][action])
"""
GIVEN_AN_AGENT = (
    AGENT
    + """
def play_and_train(env, agent, t_max=1000):
    s, _ = env.reset()
    for _ in range(t_max):
        n, r, done, cut, _ = env.step(a := agent.get_action(s))
        agent.update(s, a, r, n)
        s = n
        if done or cut:
            break
"""
)
MAKES_AN_AGENT = GIVEN_AN_AGENT.replace(
    "def play_and_train(env, agent, t_max=1000):",
    "env, t_max = Lake(), 99\n"
    "agent = QLearningAgent(0.5, 0.1, discount=1, get_legal_actions=lambda s: range(4))\n"
    "for _ in range(5000):",
)
COUNTS_EPISODES = AGENT.replace("(self, state):", "(self, state, i_episode):").replace(
    "< self.epsilon", "< self.epsilon * 0.9999**i_episode"
)
MISSING_BASE = (
    AGENT.replace("class QLearningAgent:", "from course import Base\nclass QLearningAgent(Base):")
    .replace(AGENT[AGENT.index("    def __init__") : AGENT.index("    def get_action")], "")
    .replace("self.legal(", "self.get_legal_actions(")
)
FUNCTION = """
import numpy as np

def choose(Q, state, epsilon):
    return np.random.randint(4) if np.random.random() < epsilon else Q[state].argmax()

def q_learning(env, episodes, alpha, gamma, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(episodes):
        s, done = env.reset(), False
        while not done:
            n, reward, done, _ = env.step(a := choose(Q, s, epsilon))
            Q[s, a] += alpha * (reward + gamma * Q[n].max() - Q[s, a])
            s = n
        pass
"""
CHOOSE = FUNCTION[FUNCTION.index("def choose") : FUNCTION.index("def q_learning")]
BY_METHODS = """
def worth(mdp, state_values, state, action, gamma):
    chances = mdp.get_next_states(state, action)
    return sum(p * (mdp.get_reward(state, action, n) + gamma * state_values[n]) for n, p in chances.items())

def get_optimal_action(mdp, state_values, state, gamma=0.9):
    choices = mdp.get_possible_actions(state)
    return max(choices, key=lambda a: worth(mdp, state_values, state, a, gamma), default=None)

def value_iteration(mdp, gamma, num_iter, state_values):
    for _ in range(num_iter):
        row = lambda s: [worth(mdp, state_values, s, a, gamma) for a in mdp.get_possible_actions(s)]
        state_values = {s: max(row(s), default=0) for s, _ in state_values.items()}
        print(state_values[mdp._initial_state], mdp.name_of(3))
    return state_values

mdp = Lake()
value_iteration(mdp, 0.9, 100, dict.fromkeys(mdp.get_all_states(), 0))
"""
ROUNDS = """
import numpy as np
from lake_envs import *

def policy_iteration(P, nS, nA, gamma=0.9, tol=1e-3):
    V = np.zeros(nS)
    q = lambda s: [sum(p * (r + gamma * V[n]) for p, n, r, _ in P[s][a]) for a in range(nA)]
    policy = [np.argmax(q(s)) for s in range(nS)]
    while True:
        change = 1
        while change > tol:
            old, V = V, np.array([q(s)[policy[s]] for s in range(nS)])
            change = max(abs(V - old))
        before, policy = policy, [np.argmax(np.round(q(s), 6)) for s in range(nS)]
        if policy == before:
            return V, policy
"""
pytestmark = pytest.mark.usefixtures("no_training")


def changed(source, *texts):
    for old, new in zip(texts[::2], texts[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


LEARNERS = {
    "RL-Glue": GLUE,
    "a loop that is given an agent": GIVEN_AN_AGENT,
    "a script that makes one": MAKES_AN_AGENT,
    "told the episode": COUNTS_EPISODES,
    "a missing base class": MISSING_BASE,
    "an argument of its own": changed(
        FUNCTION, "epsilon):\n    Q", "epsilon, mode):\n    assert mode == 'x'\n    Q"
    )
    + "def main():\n    kind = 'x'\n    q_learning(Lake(), 10, 0.1, 0.9, 0.1, kind)",
    "rewards of its own": changed(
        FUNCTION, "            Q[s, a]", "            if done: reward = -1\n            Q[s, a]"
    ),
    "a function for its rewards": changed(
        FUNCTION, "            Q[s, a]", "            reward = my_reward(n)\n            Q[s, a]"
    )
    + "def my_reward(state):\n    if state == 15: reward = 9\n    else: reward = 0\n    return reward",
    "an older NumPy": changed(FUNCTION, "np.random.randint(4)", "int(np.random.randint(4, size=1))"),
    "saves and prints": changed(FUNCTION, "pass", "np.save('no/such/folder', Q); print(Q[36])"),
    "a missing star": changed(
        FUNCTION, "import numpy as np", "from utils import *", "env.action_space.n", "N_ACTIONS"
    ),
    "a missing schedule": changed(FUNCTION, "+= alpha", "+= decay_schedule(alpha, 0, 1, 9)[episode]")
    + "from utils import decay_schedule",
    "a schedule that overrules ε": changed(FUNCTION, "pass", "epsilon = 0.999**episode"),
    "another name for step": changed(FUNCTION, "env.step", "env.move"),
    "ε by its use": changed(FUNCTION, "gamma, epsilon)", "gamma, e=0.8)", "epsilon", "e"),
    "a row for each action": changed(
        FUNCTION, "(env.observation_space.n, env.action_space.n)", "(4, 48)", "Q[", "Q.T["
    ),
    "ε that falls at once": changed(FUNCTION, "pass", "epsilon *= 0.1"),
    "its own order": changed(FUNCTION, "n, reward, done, _ =", "n, done, reward ="),
    "ε is the greedy chance": changed(
        FUNCTION, "< epsilon", "> epsilon", "gamma, epsilon)", "gamma, epsilon=0.9)"
    ),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_passes(examine, name):
    assert examine(LEARNERS[name]).score() == 100


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learners_slip_is_named(examine, no_training, name):
    source = LEARNERS[name].replace("gamma * ", "").replace("self.discount * ", "0 * ")
    assert examine(source).misconceptions in (["missing-gamma"], ["missing-future"])


@pytest.mark.parametrize("source", [GIVEN_AN_AGENT, MAKES_AN_AGENT], ids=range(2))
def test_a_slip_in_the_loop_that_trains_a_class_is_found(examine, source):
    assert examine(changed(source, "s = n", "pass")).misconceptions[0] == "state-not-advanced"


def test_a_loop_that_cannot_be_run_earns_nothing(examine):
    report = examine(changed(GIVEN_AN_AGENT, "s, _ = env.reset()", "s = env.reset()[0].cell"))
    assert (report.count("failed"), report.count("untested")) == (0, 1)


def test_a_missing_chooser_earns_nothing_but_the_update_is_judged(examine):
    source = changed(FUNCTION, CHOOSE, "greedy = __import__('2-greedy').epsilon_greedy\n", "choose", "greedy")
    report = examine(source)
    assert [result.name[:6] for result in report.results if result.status != "passed"] == ["With ε"] * 2
    assert not report.count("failed")
    assert examine(source.replace(".max()", ".min()")).misconceptions == ["min-for-max"]


def test_cells_that_add_methods_to_a_class(examine):
    first, _, rest = GLUE.partition("    def agent_end")
    texts = first, "%%add_to QLearningAgent\ndef agent_end" + rest.replace("\n    ", "\n")
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": text} for text in texts]})
    assert examine(notebook, name="lab.ipynb").score() == 100


def test_a_policy_that_another_function_extracts_is_checked(examine):
    assert examine(BY_METHODS).score() == 100
    assert examine(changed(BY_METHODS, "return max(", "return min(")).misconceptions == ["min-for-max"]


@pytest.mark.parametrize(
    ("edits", "misconceptions"),
    [
        ((), []),
        (("q(s)[policy[s]]", "max(q(s))"), ["max-in-evaluation"]),
        (("max(abs(V - old))", "max(V - old)"), ["stops-early"]),
        (("max(abs(V - old))", "max(change)"), ["crash"]),
    ],
)
def test_policy_iteration_is_judged_by_its_rounds_too(examine, edits, misconceptions):
    report = examine(changed(ROUNDS, *edits))
    assert (report.misconceptions, report.needs_reader) == (misconceptions, False)


@pytest.mark.parametrize(
    ("edits", "status"),
    [
        (("range(episodes)", "episodes"), "failed"),
        (("Q[n].max()", "Q[n].max"), "failed"),
        (("Q[state].argmax()", "Q[tuple(state.cell)].argmax()"), "untested"),
        (("Q[n].max()", "dict(enumerate(Q[n])).values()[0]"), "untested"),
    ],
)
def test_a_crash_fails_only_if_it_would_in_the_codes_own_world(examine, edits, status):
    assert {result.status for result in examine(changed(FUNCTION, *edits)).results} == {status}


def test_a_max_from_zero_passes_only_where_no_value_is_negative(examine):
    source = changed(ROUNDS, "np.argmax(np.round(q(s), 6))", "np.argmax(np.round(q(s), 6).clip(0))")
    for_the_lake = source + "env = gym.make('FrozenLake-v1')"
    assert not examine(source)
    assert not examine(for_the_lake, forbid=["max-from-zero"])
    zero = changed(FUNCTION, "Q[n].max()", "max(0, *Q[n])")
    assert examine(zero).misconceptions == ["max-from-zero"]
    assert examine(zero + "env = gym.make('FrozenLake-v1')").score() == 100


@pytest.mark.parametrize(
    "edits",
    [
        ("while not done", "while s != 47"),
        ("    for episode", "    Q += 1; Q[13] = 0\n    for episode"),
        ("reward", "cost", ".max()", ".min()", "argmax", "argmin"),
    ],
)
def test_what_may_be_right_in_its_own_world_is_not_failed(examine, edits):
    report = examine(changed(FUNCTION, *edits))
    assert (report.count("failed"), report.needs_reader) == (0, True)


@pytest.mark.parametrize(
    ("source", "edits", "misconception"),
    [
        (FUNCTION, ("reward + ", ""), "missing-reward"),
        (GLUE, ("reward + ", ""), "missing-reward"),
        (FUNCTION, ("gamma * ", "", "gamma", "discount_factor_g"), "missing-gamma"),
        (FUNCTION, ("pass", "return Q"), "returns-early"),
    ],
    ids=["nothing is ever learned", "in one branch", "a longer name", "an indented return"],
)
def test_a_slip_that_is_hard_to_see_is_named(examine, source, edits, misconception):
    assert examine(changed(source, *edits)).misconceptions == [misconception]


SCRIPT = """
import gym
import numpy as np
env = gym.make("Taxi-v3")
gamma, V = 0.9, np.zeros(env.observation_space.n)
for _ in range(50):
    for s in env.P:
        V[s] = max(sum(p * (r + gamma * V[n]) for p, n, r, _ in env.P[s][a]) for a in env.P[s])
policy = {}
for s in env.P:
    worth = [sum(p * (r + gamma * V[n]) for p, n, r, _ in env.P[s][a]) for a in env.P[s]]
    policy[s] = np.argmax(worth)
"""


def test_a_policy_that_a_scripts_next_loop_extracts_is_checked(examine):
    assert examine(SCRIPT).score() == 100
    assert examine(changed(SCRIPT, "argmax", "argmin")).misconceptions == ["min-for-max"]
    assert examine(changed(SCRIPT, "argmax(worth)", "argmax(worth) + unknown")).count("failed") == 0


def test_a_search_that_finds_no_action_below_zero_is_named_and_the_rest_is_judged(examine):
    search = "max(((v, a) for a, v in enumerate(np.round(q(s), 6)) if v > -1), default=(0, -1))[1]"
    source = changed(ROUNDS, "np.argmax(np.round(q(s), 6))", search, "q(s)[", "dict(enumerate(q(s)))[")
    assert examine(source).misconceptions == ["max-from-zero"]
    for_the_lake = source + "env = gym.make('FrozenLake-v1')"
    assert examine(for_the_lake).score() == 100
    assert examine(changed(for_the_lake, "gamma * ", "")).misconceptions == ["missing-gamma"]


def test_a_list_of_its_own_states_goes_with_its_own_model(examine):
    source = "STATES = [(0, 0), (0, 1)]" + changed(ROUNDS, "for s in range(nS)", "for s in STATES")
    assert examine(source).score() == 100


def test_a_space_will_do_for_its_size(examine):
    sizes = "env.observation_space.n", "env.state_space", "env.action_space.n", "env.action_space"
    assert examine(changed(FUNCTION, *sizes)).score() == 100


def test_a_sweep_that_skips_its_own_worlds_corners_is_not_failed(examine):
    report = examine(changed(SCRIPT, "    for s in env.P", "    for s in range(1, len(V) - 1)"))
    assert (report.count("failed"), report.needs_reader) == (0, True)


def test_noise_on_the_values_counts_as_exploring(examine):
    noisy = "np.argmax(Q[s] + np.random.randn(4) / (episode + 1))"
    assert (
        examine(changed(FUNCTION, "choose(Q, s, epsilon)", noisy, ", epsilon):\n    Q", "):\n    Q")).score()
        == 100
    )


def test_a_class_that_leaves_exploring_to_its_caller_is_not_failed(examine):
    greedy = (
        "greedy = max(",
        "return max(",
        "return random.choice",
        "#",
        "self.epsilon, ",
        "",
        "epsilon, ",
        "",
    )
    report = examine(changed(AGENT, *greedy))
    assert (report.count("failed"), report.needs_reader) == (0, True)
