"""Functions and scripts with their own loop: right ones in many styles, and the same with a slip each."""

import json

import pytest

LEARNER = """
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

def choose(Q, s, epsilon):
    if np.random.random() < epsilon:
        return np.random.randint(Q.shape[1])
    return np.argmax(Q[s])

def NAME(env, episodes, alpha, gamma, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(episodes):
        s, _ = env.reset()
        a = choose(Q, s, epsilon)
        while True:
            n, r, terminated, truncated, _ = env.step(a)
            b = choose(Q, n, epsilon)
            Q[s, a] += alpha * (r + gamma * AHEAD * (not terminated) - Q[s, a])
            s, a = n, b
            if terminated or truncated:
                break
    return Q

Q = NAME(gym.make("Taxi-v3"), 10**9, 0.1, 0.99)
plt.plot(Q)
plt.show()
"""
VALUE_ITERATION = """
import numpy as np

def value_iteration(P, gamma, theta=1e-8):
    V = np.zeros(len(P))
    while True:
        old, delta = V.copy(), 0
        for s in P:
            V[s] = max(sum(p * (r + gamma * old[n] * (not done)) for p, n, r, done in P[s][a]) for a in P[s])
            delta = max(delta, abs(V[s] - old[s]))
        if delta < theta:
            break
    return V, [np.argmax([sum(q * (x + gamma * V[y]) for q, y, x, _ in P[s][a]) for a in P[s]]) for s in P]
"""
POLICY_ITERATION = """
import numpy as np

def policy_iteration(env, discount_factor=1.0):
    policy, V = np.ones((env.nS, env.nA)) / env.nA, np.zeros(env.nS)
    while True:
        for _ in range(40):
            for s in range(env.nS):
                V[s] = sum(policy[s, a] * p * (r + discount_factor * V[n])
                           for a in range(env.nA) for p, n, r, _ in env.P[s][a])
        stable = True
        for s in range(env.nS):
            q = [sum(t[0] * (t[2] + discount_factor * V[t[1]]) for t in env.P[s][a]) for a in range(env.nA)]
            best = np.eye(env.nA)[np.argmax(np.round(q, 9))]
            stable = stable and (best == policy[s]).all()
            policy[s] = best
        if stable:
            return policy, V
"""
SOURCES = {
    "q-learning": LEARNER.replace("NAME", "q_learning").replace("AHEAD", "Q[n].max()"),
    "sarsa": LEARNER.replace("NAME", "sarsa").replace("AHEAD", "Q[n, b]"),
    "td": """
from collections import defaultdict

def td_prediction(policy, env, num_episodes, step_size=0.05, discount=1):
    V = defaultdict(float)
    for _ in range(num_episodes):
        state, done = env.reset(), False
        while not done:
            new_state, reward, done, _ = env.step(policy(state))
            V[state] += step_size * (reward + discount * V[new_state] - V[state])
            state = new_state
    return V
""",
    "approximate-q": """
import numpy as np

def approximate_q_learning(env, features, n_features, episodes, alpha, gamma, epsilon):
    w, actions = np.zeros(n_features), range(env.action_space.n)
    for _ in range(episodes):
        (s, _), done, cut = env.reset(), False, False
        while not (done or cut):
            greedy = max(actions, key=lambda a: w @ features(s, a))
            a = env.action_space.sample() if np.random.rand() < epsilon else greedy
            n, r, done, cut, _ = env.step(a)
            future = 0 if done else max(w @ features(n, b) for b in actions)
            w += alpha * (r + gamma * future - w @ features(s, a)) * features(s, a)
            s = n
    return w
""",
    "value-iteration": VALUE_ITERATION,
    "policy-iteration": POLICY_ITERATION,
}
TABLE = "np.zeros((env.observation_space.n, env.action_space.n))"
STEP = "n, r, terminated, truncated, _ = env.step(a)"
EPISODE = "s, _ = env.reset()"
# Each is pairs of a text and what replaces it.
RIGHT = {
    "q-learning": [
        (" * (not terminated)", ""),
        (TABLE, "np.full((500, 4), 20, np.float32)"),
        (TABLE, "np.random.default_rng().normal(size=(16, 4))"),
        (STEP, "n, r, terminated, _ = env.step(a); truncated = False", EPISODE, "s = env.reset()"),
        (STEP, "n, r, terminated, _, _ = env.step(a); truncated = False"),
        (EPISODE, f"{EPISODE}; epsilon = max(0.01, epsilon * 0.99); alpha *= 0.995"),
        (EPISODE, f"{EPISODE}; epsilon = 1 / (episode + 1)", ", epsilon=0.1", ""),
        ("(env, episodes, alpha, gamma, epsilon=0.1):",
         "(env, episodes):\n    alpha, gamma = 0.1, 1; epsilon = 0.1"),
        ("def q_learning(env, episodes, alpha, gamma, epsilon=0.1):",
         "from course import Lake\nenv = Lake()\n"
         "alpha = 0.5\ngamma = 0.9\nepsilon = 0.2\nepisodes = 9999\nif True:",
         "if True:", "if __name__ == '__main__':", "    return Q", "", "Q = q_learning(", "print("),
        ("in range(episodes)", "in tqdm(range(episodes))",
         "import numpy", "from tqdm.notebook import tqdm\nimport numpy"),
        (TABLE, "np.zeros((env.rows, env.cols, 4))", "Q.shape[1]", "4", "Q[s, a]", "Q[s[0], s[1], a]"),
        ("    return Q\n", "        yield Q\n"),
        (EPISODE, f"{EPISODE}; stats = plotting.Stats(lengths=[0]); stats.lengths[0] += 1",
         "import numpy", "from lib import plotting\nimport numpy"),
        ("episodes, alpha, gamma, epsilon=0.1):",
         "args):\n    episodes, alpha, gamma, epsilon = args.episodes, args.lr, args['gamma'], args.eps"),
    ],
    "sarsa": [(" * (not terminated)", ""), ("def sarsa", "def train", "= sarsa", "= train")],
    "td": [
        ("policy(state)", "policy[state]"),
        ("policy(state)", "np.random.choice(4, p=policy(state))", "def td", "import numpy as np\ndef td"),
        ("defaultdict(float)", "[0.5] * 15 + [0]"),
        ("state, done = env.reset()", "state, done = tuple(env.reset())"),
    ],
    "approximate-q": [],
    "value-iteration": [
        ("old[n] * (not done)", "V[n]"),
        ("return V, [", "return ["),
        ("P", "mdp"),
        ("value_iteration", "solve"),
        ("(P, gamma, theta=1e-8):",
         "(mdp, gamma):\n    P = mdp.get_transitions; theta = 0.1; mdp.render_values()"),
        ("def value_iteration(P, gamma, ",
         "P = {}\nP[0] = {0: [(1, 0, 1, False)]}\ngamma = 0.5\ndef value_iteration("),
        ("return V, [", "return dict(enumerate(V)), len(P), ["),
        ("(P, gamma, theta=1e-8):", "(env):\n    P = env.unwrapped.P; gamma = 1.0; theta = 1e-20"),
    ],
    "policy-iteration": [("return policy, V", "return policy.argmax(axis=1)"),
                         ("_iteration", "_improvement")],
}  # fmt: skip
ANY_CONTROL = [
    ("gamma * ", "", "missing-gamma"),
    ("gamma * ", "0.95 * ", "gamma-ignored"),
    ("+= alpha", "+= 0.1", "alpha-ignored"),
    (" - Q[s, a])", ")", "alpha-misapplied"),
    ("(not terminated)", "(not (terminated or truncated))", "time-limit-as-terminal"),
    (TABLE, "np.ones((16, 4))", " * (not terminated)", "", "bootstraps-past-terminal"),
    (
        "            b = choose",
        "            if terminated: break\n            b = choose",
        "skips-terminal-update",
    ),
    ("s, a = n, b", "a = b", "state-not-advanced"),
    ("Q[s, a] +=", "Q[n, a] +=", "wrong-entry"),
    ("if terminated or truncated", "if truncated", "steps-past-the-end"),
    ("choose(Q, n,", "choose(Q, s,", "action-from-old-state"),
    ("< epsilon", "> epsilon", "epsilon-reversed"),
    ("< epsilon", "< 0.1", ""),
    ("< epsilon", "< epsilon / 2", ""),
    ("np.argmax(Q[s])", "np.argmin(Q[s])", "prefers-worst"),
    ("np.argmax(Q[s])", "0", "ignores-values"),
    ("np.argmax(Q[s])", "np.argmax(Q[s, :2])", "greedy-over-some"),
    ("randint(Q.shape[1])", "randint(Q.shape[1] - 1)", "explores-some"),
    ("randint(Q.shape[1])", "randint(Q.shape[1] + 1)", "illegal-action"),
    ("randint(Q.shape[1])", "choice(np.delete(range(4), np.argmax(Q[s])))", "explores-only-others"),
    ("np.random.random() < epsilon", "False", "never-explores"),
]
# The pairs again, and then the one misconception that must be named, if any.
WRONG = {
    "q-learning": [
        *ANY_CONTROL,
        ("Q[n].max()", "Q[n, b]", "next-action-for-max"),
        ("Q[n].max()", "Q[n, :2].max()", "max-over-some"),
        ("Q[n].max()", "Q[n].argmax()", "argmax-for-max"),
        ("Q[n].max()", "Q[s].max()", "state-for-next-state"),
        ("s, a = n, b", "s = n", "action-not-advanced"),
        (
            ", alpha, gamma, epsilon=0.1):",
            ", alpha, epsilon=0.1):\n    gamma = 0.9",
            "gamma * ",
            "",
            "missing-gamma",
        ),
        (
            ", alpha, gamma, epsilon=0.1):",
            ", gamma, epsilon=0.1):\n    lr = 0.1",
            "alpha * ",
            "",
            "alpha-misapplied",
        ),
    ],
    "sarsa": [
        *ANY_CONTROL[1::3],
        ("Q[n, b]", "Q[n].max()", "max-for-next-action"),
        ("s, a = n, b", "s, a = n, choose(Q, n, epsilon)", "next-action-redrawn"),
        ("choose(Q, n,", "choose(Q, s,", "action-from-old-state"),
    ],
    "td": [("discount * V", "V", "missing-gamma"), (" - V[state])", ")", "alpha-misapplied")],
    "approximate-q": [
        (") * features(s, a)", ")", "missing-feature"),
        ("0 if done else ", "", "bootstraps-past-terminal"),
        ("gamma * future", "future", "missing-gamma"),
    ],
    "value-iteration": [
        ("gamma * old", "old", "missing-gamma"),
        ("gamma * old", "0.9 * old", "gamma-ignored"),
        ("p * (r + ", "(r + ", "unweighted-outcomes"),
        ("p * (r + ", "(r + p * ", "partly-weighted"),
        ("V[s] = max(", "V[s] = min(", "min-for-max"),
        ("for a in P[s])", "for a in range(3))", "max-over-some"),
        (
            "            delta = max",
            "            V[s] = max(0, V[s])\n            delta = max",
            "max-from-zero",
        ),
        ("abs(V[s] - old[s])", "V[s] - old[s]", "stops-early"),
        ("max(delta, abs(V[s] - old[s]))", "abs(V[s] - old[s])", "stops-early"),
        ("V.copy()", "V", "stops-early"),
        ("x + gamma * V[y]", "V[y]", "missing-reward"),
        ("np.argmax", "np.argmin", "min-for-max"),
    ],
    "policy-iteration": [
        ("discount_factor * V[n]", "V[n]", "missing-gamma"),
        ("discount_factor * V[t[1]]", "V[t[1]]", "missing-gamma"),
        ("stable and (best", "(best", "stops-early"),
        ("np.argmax", "np.argmin", "min-for-max"),
    ],
}


def edited(method, texts):
    source = SOURCES[method]
    for right, wrong in zip(texts[::2], texts[1::2], strict=False):
        assert right in source
        source = source.replace(right, wrong)
    return source


@pytest.mark.parametrize(("method", "edits"), [(m, e) for m in RIGHT for e in [(), *RIGHT[m]]], ids=str)
def test_right_code_gets_full_marks_as_the_method_that_it_is(examine, method, edits):
    report = examine(edited(method, edits))
    assert (report.method, report.score()) == (method, 100), report


@pytest.mark.parametrize(("method", "edits"), [(m, e) for m in WRONG for e in WRONG[m]], ids=str)
def test_a_slip_fails_with_its_real_cause_or_none(examine, no_training, method, edits):
    report = examine(edited(method, edits))
    assert not report
    assert " ".join(report.misconceptions) == edits[-1], report


@pytest.mark.parametrize(
    ("method", "edits", "convention", "misconception"),
    [
        ("q-learning", (" * (not terminated)", ""), "zero-terminal-row", "bootstraps-past-terminal"),
        ("value-iteration", (" * (not done)", ""), "zero-terminal-row", "bootstraps-past-terminal"),
        ("value-iteration", ("old[n]", "V[n]"), "in-place-sweep", "in-place-sweep"),
    ],
)
def test_a_convention_can_be_ruled_out(examine, method, edits, convention, misconception):
    exact = SOURCES[method].replace("V[y]", "V[y] * (not _)")
    assert examine(exact, forbid=[convention]).score() == 100
    assert examine(edited(method, edits), forbid=[convention]).misconceptions == [misconception]


def test_a_misconception_can_be_allowed(examine):
    source = edited("q-learning", ("(not terminated)", "(not (terminated or truncated))"))
    assert examine(source, allow=["time-limit-as-terminal"]).score() == 100


@pytest.mark.parametrize(
    "backup",
    [
        "R + gamma * P @ V",
        "(R + gamma * np.einsum('asn,n->as', P, V)).T",
        "(P * (R + gamma * V)).sum(2)",
        "R[:, None] + gamma * P @ V",
    ],
)
def test_arrays_are_given_in_the_layout_that_the_code_expects(examine, backup):
    source = f"""
import numpy as np
def value_iteration(P, R, gamma, n_states, iterations=1000):
    V = np.zeros(n_states)
    for _ in range(iterations):
        V = np.max({backup}, axis=1)
    return V
"""
    assert (report := examine(source)).score() == 100, report
    assert examine(source.replace("gamma * ", "")).misconceptions == ["missing-gamma"]


def test_a_notebook_is_checked_for_each_method_that_it_holds(examine):
    wrong = edited("value-iteration", ("gamma * old", "old"))
    cells = [
        "%matplotlib inline\n!pip install gym",
        "this cell is broken",
        "%%time" + SOURCES["sarsa"],
        wrong,
    ]
    notebook = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    text = json.dumps({"cells": [{"cell_type": "markdown", "source": "def sarsa"}, *notebook]})
    report = examine(text, name="lab.ipynb")
    assert (report.methods, report.misconceptions) == (["sarsa", "value-iteration"], ["missing-gamma"])
    assert examine(text, "sarsa", name="lab.ipynb").score() == 100
    assert examine(text, "sarsa", "td", name="lab.ipynb").score() == 50
    assert "not a Jupyter notebook" in str(examine(text[:50], name="lab.ipynb"))


def test_helpers_that_were_handed_in_are_used_and_missing_ones_need_a_reader(examine, tmp_path):
    helper, _, rest = SOURCES["sarsa"].partition("def sarsa")
    source = f"import numpy as np\nfrom helpers import choose\ndef sarsa{rest}"
    report = examine(source)
    assert (report.score(), report.count("failed"), report.needs_reader) == (0, 0, True)
    assert "the module helpers" in str(report)
    (tmp_path / "helpers.py").write_text(helper)
    assert examine(source).score() == 100


@pytest.mark.parametrize(
    "edits", [(STEP, "n, r = env.jump(a)"), (EPISODE, "s = ghosts[0].home", "(env,", "(env, ghosts,")]
)
def test_code_for_another_kind_of_env_is_not_failed(examine, edits):
    report = examine(
        edited("q-learning", (*edits, "while True:", "while True:\n            if 0: env.step(0)"))
    )
    assert (report.score(), report.count("failed"), report.needs_reader) == (0, 0, True)


def test_a_planner_with_a_world_of_its_own_is_not_failed(examine):
    report = examine("def value_iteration(gamma=1):\n    return [-0.5 * state for state in range(16)]")
    assert (report.count("failed"), report.needs_reader) == (0, True)


def test_another_method_is_not_taken_for_one_of_ours(examine):
    report = examine(SOURCES["sarsa"].replace("sarsa", "expected_sarsa"))
    assert "cannot be checked" in str(report)
    assert report.count("failed") == 0


AGENT = """
import random
import numpy as np

class Agent:
    def __init__(self, n_states, n_actions, lr=0.1, gamma=0.9, eps=0.1):
        self.table, self.lr, self.gamma, self.eps = np.zeros((n_states, n_actions)), lr, gamma, eps
    def choose_action(self, obs):
        return random.randrange(4) if random.random() < self.eps else self.table[obs].argmax()
    def learn(self, s, a, r, s_, done):
        self.table[s, a] += self.lr * (r + self.gamma * self.table[s_].max() * (1 - done) - self.table[s, a])
"""
TRAIN = """
    def train(self, env, n_episodes):
        for _ in range(n_episodes):
            s, done = env.reset(), False
            while not done:
                s_, r, done, _ = env.step(a := self.choose_action(s))
                self.learn(s, a, r, s_, done)
                s = s_
"""


@pytest.mark.parametrize("source", [AGENT, AGENT + TRAIN], ids=["stepwise", "with a loop"])
def test_a_class_with_names_of_its_own(examine, source):
    assert (report := examine(source)).score() == 100, report
    assert examine(source.replace("self.gamma * ", "")).misconceptions == ["missing-gamma"]
