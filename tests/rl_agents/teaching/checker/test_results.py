"""What code hands back after it has learned or planned rightly."""

import pytest

from rl_agents.teaching.checker.learning import training_test

LEARNER = """
import numpy as np
import matplotlib.pyplot as plt

def q_learning(env, alpha, gamma, epsilon):
    Q, visits, lengths = np.zeros((16, 4)), np.zeros((16, 4)), []
    first = Q.copy()
    for _ in range(100_000):
        s, done = env.reset(), False
        lengths.append(0)
        while not done:
            a = np.random.randint(4) if np.random.random() < epsilon else Q[s].argmax()
            n, r, done, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[n].max() - Q[s, a])
            visits[s, a] += 1
            s, lengths[-1] = n, lengths[-1] + 1
    ENDING
"""
PLANNER = """
class ValueIteration:
    def __init__(self, P, gamma):
        self.P, self.gamma, self.V, self.policy = P, gamma, [0] * 16, [0] * 16
    def q(self, s):
        return [sum(p * (r + self.gamma * self.V[n]) for p, n, r, _ in self.P[s][a]) for a in range(4)]
    def solve(self):
        for _ in range(40):
            self.V = [max(self.q(s)) for s in range(16)]
    def extract_policy(self):
        self.policy = [self.q(s).index(max(self.q(s))) for s in range(16)]
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("return first, Q.round(2), Q.max(1), dict(enumerate(Q.argmax(1))), np.eye(4)[Q.argmax(1)]", None),
        ("return visits, lengths, lambda s: np.random.randint(4)", None),
        ("plt.imshow(Q.reshape(4, 12, 4)); open('no/such/folder', 'w').close(); Q = Q[47]", None),
        ("return first", "failed"),
        ("return Q, Q.argmin(1)", "failed"),
        ("return {'Q': Q, 'policy': lambda s: 0}", "failed"),
        ("return Q.argmax(1), Q.min(1)", "failed"),
        ("return Q.argmax(0)", "untested"),
        ("return Q / 100", "untested"),
        ("return Q.reshape(4, 12, 4)", "untested"),
        ("plt.plot(lenghts)", "untested"),
    ],
)
def test_a_learner_must_return_what_it_learned(examine, monkeypatch, ending, status):
    monkeypatch.setattr(training_test, "learns_the_small_grid", lambda *arguments: None)
    report = examine(LEARNER.replace("ENDING", ending))
    missed = [(each.name, each.status) for each in report.results if each.status != "passed"]
    assert missed == [("It returns what it learned", status)] * bool(status)


def test_a_policy_that_another_method_extracts_is_checked(examine):
    assert examine(PLANNER).score() == 100
    assert examine(PLANNER.replace("index(max", "index(min")).misconceptions == ["min-for-max"]


def test_a_policy_of_zeros_is_not_taken_for_values(examine):
    source = """
def value_iteration(P, R, gamma):
    V = R * 0
    for _ in range(40):
        V = (Q := R[:, None] + gamma * P @ V).max(1)
    return Q.argmax(1)
"""
    assert examine(source).score() == 100


def test_a_discount_that_is_written_twice_is_set_in_both_places(examine):
    source = """
import numpy as np
def q(env, V, s, gamma=0.99):
    return [sum(p * (r + gamma * V[n]) for p, n, r, _ in env.P[s][a]) for a in range(4)]
def value_iteration(env):
    V, policy = np.zeros(16), np.zeros((16, 4))
    for s in list(range(16)) * 40:
        V[s] = max(q(env, V, s))
    for s in range(16):
        policy[s, np.argmax(q(env, V, s, 0.99))] = 1
    return V, policy
"""
    assert examine(source).score() == 100
