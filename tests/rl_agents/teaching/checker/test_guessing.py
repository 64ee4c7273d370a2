"""Code whose names are not the usual ones, and so is known by what it does."""

import pytest

LEARNER = """
import random
import numpy as np

def sarsa(mundo, vueltas, alpha, g, epsilon):
    Q = np.zeros((mundo.nS, 4), dtype=np.float)
    choose = lambda s: random.randrange(4) if random.random() < epsilon else Q[s].argmax()
    for _ in range(vueltas):
        s, done = mundo.reset(), False
        a = choose(s)
        while not done:
            r, n, done = mundo.step(a)
            b = choose(n)
            Q[s, a] += alpha * (r + g * Q[n, b] - Q[s, a])
            s, a = n, b
"""
SCRIPT = """
import gym
lake = gym.make("FrozenLake-v1")
y = 0.95
V = [0] * 16
for _ in range(100):
    V = [max(sum(p * (r + y * V[n]) for p, n, r, _ in lake.P[s][a]) for a in range(4)) for s in range(16)]
"""
PLANNER = """
def value_iteration(env, gamma):
    V = dict.fromkeys(env.states, 0)
    for _ in range(100):
        for s in env.states:
            V[s] = max(sum(p * (r + gamma * V[n]) for n, r, p in env.results(s, a)) for a in env.actions)
    return V
"""
CLASS = """
import random
from config import GAMMA
ACTIONS = ["up", "down", "left", "right"]

class QLearner:
    def __init__(self, alpha, epsilon):
        self.q = {(x, y): dict.fromkeys(ACTIONS, 0) for x in range(5) for y in range(5)}
        self.alpha, self.epsilon = alpha, epsilon
    def greedy_move(self, here_state):
        return max(ACTIONS, key=self.q[here_state].get)
    def decide(self, state):
        return random.choice(ACTIONS) if random.random() < self.epsilon else self.greedy_move(state)
    def absorb(self, s1, s2, a1, r):
        self.q[s1][a1] += self.alpha * (r + GAMMA * max(self.q[s2].values()) - self.q[s1][a1])
"""
ONE_EPISODE = """
import random

def q_learning_episode(env, Q, alpha, gamma, epsilon):
    s, done = env.reset(), False
    while not done:
        a = env.action_space.sample() if random.random() < epsilon else Q[s].argmax()
        n, r, done, _ = env.step(a)
        Q[s, a] += alpha * (r + gamma * Q[n].max() - Q[s, a])
        s = n
"""
TAXI = ONE_EPISODE.replace("env.action_space.sample()", "random.randint(0, 5)").replace("env, Q,", "env,")
TAXI += "import numpy as np\nQ = np.zeros([500, 6])"
STATE_AND_ACTION = ONE_EPISODE.replace("step(a)", "step(s, a)")
SOLVER = """
class Solver:
    def __init__(self, env):
        self.env, self.v = env, [0] * 16
    def q(self, s, a, gamma):
        return sum(p * (r + gamma * self.v[n]) for p, n, r, _ in self.env.P[s][a])
    def solve(self, gamma):
        for _ in range(60):
            self.v = [max(self.q(s, a, gamma) for a in range(4)) for s in range(16)]
"""
RIGHT = [LEARNER, SCRIPT, PLANNER, CLASS, ONE_EPISODE, TAXI, STATE_AND_ACTION, SOLVER]
pytestmark = pytest.mark.usefixtures("no_training")


@pytest.mark.parametrize("source", RIGHT, ids=range(len(RIGHT)))
def test_right_code_passes(examine, source):
    assert examine(source, time_limit=60).score() == 100


@pytest.mark.parametrize(
    ("source", "right", "wrong", "misconception"),
    [
        (SCRIPT, "p * (r + y * V[n])", "r + p * y * V[n]", "partly-weighted"),
        (PLANNER, "max(", "min(", "min-for-max"),
        (CLASS, "GAMMA * max", "GAMMA * min", "min-for-max"),
    ],
    ids=range(3),
)
def test_a_slip_is_still_named(examine, source, right, wrong, misconception):
    assert examine(source.replace(right, wrong), time_limit=60).misconceptions == [misconception]


def test_an_unknown_mistake_under_a_guess_needs_a_reader(examine):
    report = examine(PLANNER.replace("(r + gamma", "(r + 1 + gamma"))
    assert (report.count("failed"), report.needs_reader) == (0, True)
    assert "a guess at the meaning of results" in str(report)


def test_policy_evaluation_is_not_taken_for_value_iteration(examine):
    report = examine(SCRIPT.replace("max(sum", "sum(0.25 * sum"))
    assert "No function or class was found" in str(report)


def test_a_class_with_a_loop_of_its_own_is_run_through_it(examine):
    loop = """
    def train(self, env, episodes):
        for _ in range(episodes):
            s, done = env.reset(), False
            while not done:
                n, r, done = env.step(a := self.decide(s))
                self.absorb(s, n, a, r)
"""
    assert "state-not-advanced" in examine(CLASS + loop).misconceptions
