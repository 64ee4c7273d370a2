"""Right solutions with one slip each: none may pass, or be told of a mistake that it did not make."""

import re

import pytest

LEARNER = """
class Agent:
    def __init__(self, n_states, n_actions, gamma, rng, alpha=0.1, epsilon=0.1):
        self.Q, self.peak = np.full((n_states, n_actions), 0.0), np.full(n_states, -np.inf)
        self.gamma, self.rng, self.alpha, self.epsilon = gamma, rng, alpha, epsilon
    def q_value(self, s, a): return self.Q[s, a]
    def value(self, s): return self.Q[s, 0]
    def act(self, s, legal):
        greedy = legal[self.Q[s, legal].argmax()]
        return self.rng.choice(legal) if self.rng.random() < self.epsilon else greedy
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
    ("r + gamma", "r - gamma", "wrong-sign"),
    ("(r + ", "(-r + ", "wrong-sign"),
    ("(r + ", "(abs(r) + "),
    ("(r + ", "(2 * r + "),
    ("(r + ", "("),
    ("- Q[s, a])", "+ Q[s, a])", "wrong-sign"),
    ("- Q[s, a])", "- Q[n, a])"),
    ("- Q[s, a])", "- gamma * Q[s, a])"),
    ("- Q[s, a])", ")", "alpha-misapplied"),
    ("+= alpha", "= alpha", "alpha-misapplied"),
    ("+= alpha", "-= alpha", "alpha-misapplied"),
    ("+= alpha", "+= gamma", "alpha-ignored"),
    ("Q[s, a] +=", "Q[n, a] +=", "wrong-entry"),
    ("Q[s, a] +=", "Q[:, a] +=", "shared-entries"),
    ("gamma * future", "0 * future", "missing-future"),
    ("gamma * future", "alpha * future", "gamma-ignored"),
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
    ("self.peak[s] = ", "Q[n] *= gamma; self.peak[s] = ", "wrong-entry"),
    ("gamma * future", "future * (not t.truncated)", "missing-gamma", "time-limit-as-terminal"),
]
ANY_Q = [
    ("- Q[s, a])", "- max(Q[s]))"),
    ("- Q[s, a])", "- Q[s, 0])"),
    ("Q[s, a] +=", "Q[s, 0] +=", "wrong-entry"),
    ("Q[s, a] +=", "Q[s] +=", "wrong-entry"),
]
OTHER_AHEADS = ["max(Q[:, a])", "self.peak[n].clip(-99)"]
SLIPS = {
    "q-learning": [
        *ANY_LEARNER,
        *ANY_Q,
        *[(BEST, ahead) for ahead in [*OTHER_AHEADS, "Q[n, 1]", "Q[n, 1 - a]", "max(Q[n, legal], key=abs)"]],
        *[(BEST, ahead, "max-over-some") for ahead in ("Q[n, 0]", "Q[n, legal[-1]]")],
        *[(BEST, ahead, "mean-for-max") for ahead in ("sum(Q[n, legal])", "Q[n, legal].mean()")],
        (BEST, "min(Q[n, legal])", "min-for-max"),
        (BEST, "Q[n, legal].argmax()", "argmax-for-max"),
        (BEST, "Q[n, a]", "same-action-again"),
    ],
    "sarsa": [
        *ANY_LEARNER[::4],
        *[(TAKEN, ahead) for ahead in [*OTHER_AHEADS, "Q[n, legal].mean()"]],
        (TAKEN, "Q[n, legal[0]]", "next-action-redrawn"),
        (TAKEN, "Q[n, a]", "same-action-again"),
        (TAKEN, "max(Q[n])", "max-for-next-action"),
    ],
    "td": [*ANY_LEARNER[1::3], (NEXT, "max(0, Q[n, 0])"), (NEXT, "self.peak[n].clip(-99)")],
    "value-iteration": [
        *[("max(qs)", best, "mean-for-max") for best in ("sum(qs)", "np.mean(qs)")],
        *[("max(qs)", best, "max-over-some") for best in ("qs[0]", "qs[-1]")],
        *[("max(qs)", best) for best in ("max(V[s], *qs)", "V[s] + max(qs)", "int(max(qs))")],
        *[("V[n]", ahead) for ahead in ("V[0]", "V[-1]", "max(V)", "abs(V[n])", "p * V[n]")],
        ("max(qs)", "min(qs)", "min-for-max"),
        ("max(qs)", "np.argmax(qs)", "argmax-for-max"),
        ("V[n]", "-V[n]", "wrong-sign"),
        ("V[n]", "V[s]", "state-for-next-state"),
        ("V[n]", "vars(self).setdefault('first', V)[n]"),
        ("p * (r + ", "(p * r + ", "partly-weighted"),
        ("p * (r + ", "(r + p * ", "partly-weighted"),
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


@pytest.mark.parametrize("method", SOURCES)
def test_the_originals_pass(examine, method):
    assert examine(f"import numpy as np{SOURCES[method]}", method).score() == 100


@pytest.mark.parametrize(("method", "slip"), [(m, slip) for m in SLIPS for slip in SLIPS[m]], ids=str)
def test_a_slip_fails_with_its_real_cause_or_none(examine, no_training, method, slip):
    assert slip[0] in SOURCES[method]
    report = examine(f"import numpy as np{SOURCES[method].replace(*slip[:2])}", method)
    assert not report
    assert report.misconceptions == list(slip[2:])
    assert set(re.findall(r"α = (−?[\d.]*\d)", str(report))) <= {"0.25"}
