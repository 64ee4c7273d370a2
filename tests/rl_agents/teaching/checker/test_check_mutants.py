"""Right solutions with one slip each: none may pass, or be told of a mistake that it did not make."""

import re

import numpy as np
import pytest

from rl_agents.teaching.checker.examiner import results_of
from rl_agents.teaching.checker.verdicts import Report

LEARNER = """
class Agent:
    def __init__(self, n_states, n_actions, gamma, rng, alpha=0.1):
        self.Q, self.peak = np.full((n_states, n_actions), 0.0), np.full(n_states, -np.inf)
        self.gamma, self.rng, self.alpha = gamma, rng, alpha
    def q_value(self, s, a): return self.Q[s, a]
    def value(self, s): return self.Q[s, 0]
    def act(self, s, legal):
        return self.rng.choice(legal) if self.rng.random() < 0.5 else legal[self.Q[s, legal].argmax()]
    def update(self, t):
        Q, alpha, gamma = self.Q, self.alpha, self.gamma
        s, a, r, n, legal = t.state, ACTION, t.reward, t.next_state, t.next_actions
        future = 0 if t.terminated else AHEAD
        Q[s, a] += alpha * (r + gamma * future - Q[s, a])
        self.peak[s] = max(self.peak[s], Q[s, a])
"""
BEST, TAKEN, NEXT = "max(Q[n, legal])", "Q[n, t.next_action]", "Q[n, 0]"
SOURCES = {
    "q-learning": LEARNER.replace("ACTION", "t.action").replace("AHEAD", BEST),
    "sarsa": LEARNER.replace("ACTION", "t.action").replace("AHEAD", TAKEN),
    "td": LEARNER.replace("ACTION", "0").replace("AHEAD", NEXT),
    "value-iteration": """
class Agent:
    def sweep(self, mdp, V):
        new, gamma = list(V), mdp.gamma
        for s in mdp.states:
            rows = [mdp.outcomes(s, a) for a in mdp.actions(s)]
            qs = [sum(p * (r + gamma * (0 if end else V[n])) for p, n, r, end in row) for row in rows]
            new[s] = max(qs)
        return new
""",
}
# The right text, what replaces it, and the misconceptions that may then be named.
ANY_LEARNER = [
    ("0.0)", "0)", "whole-numbers"),
    ("r + gamma", "r - gamma"),
    ("(r + ", "(-r + "),
    ("(r + ", "(abs(r) + "),
    ("(r + ", "(2 * r + "),
    ("(r + ", "("),
    ("- Q[s, a])", "+ Q[s, a])"),
    ("- Q[s, a])", "- Q[n, a])"),
    ("- Q[s, a])", "- gamma * Q[s, a])"),
    ("- Q[s, a])", ")", "alpha-misapplied"),
    ("+= alpha", "= alpha", "alpha-misapplied"),
    ("+= alpha", "-= alpha", "alpha-misapplied"),
    ("+= alpha", "+= gamma"),
    ("Q[s, a] +=", "Q[n, a] +="),
    ("Q[s, a] +=", "Q[:, a] +=", "shared-entries"),
    ("gamma * future", "0 * future"),
    ("gamma * future", "alpha * future"),
    ("gamma * future", "gamma * abs(future)"),
    ("r + gamma * future", "gamma * (r + future)", "wrong-gamma"),
    ("t.next_state", "t.state", "state-for-next-state"),
    ("0 if t.terminated", "r if t.terminated"),
    ("if t.terminated", "if not t.terminated"),
    ("if t.terminated", "if t.truncated"),
    ("if t.terminated", "if t.terminated or not n"),
    ("future = ", "if t.terminated: return\n        future = ", "skips-terminal-update"),
    ("future = ", "if not r: return\n        future = "),
    ("future = ", "alpha = 1 if t.terminated else alpha; future = ", "terminal-without-alpha"),
    ("future = ", "Q[s, a] *= 1 - alpha; future = "),
    ("self.peak[s] = ", "Q[n] *= gamma; self.peak[s] = "),
    ("gamma * future", "future * (not t.truncated)", "missing-gamma", "time-limit-as-terminal"),
]
ANY_Q = [
    ("- Q[s, a])", "- max(Q[s]))"),
    ("- Q[s, a])", "- Q[s, 0])"),
    ("Q[s, a] +=", "Q[s, 0] +="),
    ("Q[s, a] +=", "Q[s] +="),
]
AHEADS = ["min(Q[n, legal])", "sum(Q[n, legal])", "Q[n, legal].mean()", "Q[n, legal].argmax()"]
AHEADS += ["Q[n, 0]", "Q[n, 1]", "Q[n, 1 - a]", "max(Q[:, a])", "self.peak[n].clip(-99)"]
SLIPS = {
    "q-learning": [
        *ANY_LEARNER,
        *ANY_Q,
        *[
            (BEST, ahead)
            for ahead in [*AHEADS, "Q[n, legal[0]]", "Q[n, legal[-1]]", "max(Q[n, legal], key=abs)"]
        ],
        (BEST, "Q[n, a]", "same-action-again"),
    ],
    "sarsa": [
        *ANY_LEARNER,
        *ANY_Q,
        *[(TAKEN, ahead) for ahead in AHEADS[1:]],
        (TAKEN, "Q[n, legal[0]]", "next-action-redrawn"),
        (TAKEN, "min(Q[n, legal])", "next-action-redrawn"),
        (TAKEN, "Q[n, a]", "same-action-again"),
        (TAKEN, "max(Q[n])", "max-for-next-action"),
    ],
    "td": [*ANY_LEARNER, (NEXT, "max(0, Q[n, 0])"), (NEXT, "self.peak[n].clip(-99)")],
    "value-iteration": [
        *[("max(qs)", best) for best in ("min(qs)", "sum(qs)", "np.mean(qs)", "qs[0]", "qs[-1]")],
        *[
            ("max(qs)", best)
            for best in ("np.argmax(qs)", "max(V[s], *qs)", "V[s] + max(qs)", "int(max(qs))")
        ],
        *[("V[n]", ahead) for ahead in ("V[0]", "V[-1]", "max(V)", "abs(V[n])", "-V[n]", "p * V[n]")],
        ("V[n]", "V[s]", "state-for-next-state"),
        ("V[n]", "new[n]", "in-place-sweep"),
        ("V[n]", "vars(self).setdefault('first', V)[n]"),
        ("p * (r + ", "(p * r + "),
        ("p * (r + ", "(r + p * "),
        ("r + gamma", "gamma * r + gamma", "wrong-gamma"),
        ("if end", "if row[0][3]"),
        ("if end", "if end or n == s"),
        ("in row)", "in row[:2])"),
        ("in row)", "in {o[1]: o for o in row}.values())"),
        ("[sum(", "[max("),
        ("in mdp.states", "in mdp.states[:-1]"),
        ("in mdp.states", "in mdp.states[1:]"),
        ("return new", "return V"),
    ],
}


def examined(method, right="", wrong=""):
    assert right in SOURCES[method]
    exec(SOURCES[method].replace(right, wrong), names := {"np": np})
    return Report("Agent", method, list(results_of(names["Agent"], {}, method)))


@pytest.mark.parametrize("method", SOURCES)
def test_the_originals_pass(method):
    report = examined(method)
    assert {result.status for result in report.results} == {"passed"}, report


@pytest.mark.parametrize(("method", "slip"), [(m, slip) for m in SLIPS for slip in SLIPS[m]], ids=str)
def test_a_slip_fails_with_its_real_cause_or_none(method, slip):
    report = examined(method, *slip[:2])
    assert not report
    assert report.misconceptions == list(slip[2:]), report
    assert set(re.findall(r"[αγ] = (−?[\d.]*\d)", str(report))) <= {"0.25", "0.8"}, report
