"""Students' solutions: right ones in many styles, and wrong ones with one mistake each."""

import math
import random
from collections import defaultdict

import numpy as np

RIGHT, WRONG, PARTLY_TESTABLE = {}, {}, {}


def listed(listing, method, misconception=None):
    def add(kind):
        listing[kind.__name__] = kind, method, misconception
        return kind

    return add


@listed(RIGHT, "q-learning")
class Arrays:
    def __init__(self, n_states, n_actions, gamma, rng, learning_rate=0.1, epsilon=0.1):
        self.q = self.table(n_states, n_actions, rng)
        self.gamma, self.rng, self.alpha, self.epsilon = gamma, rng, learning_rate, epsilon

    def table(self, n_states, n_actions, rng):
        return np.zeros((n_states, n_actions))

    def q_value(self, state, action):
        return self.q[state][action]

    def act(self, state, actions):
        if self.rng.random() < self.epsilon:
            return self.rng.choice(actions)
        return max(actions, key=lambda action: self.q[state][action])

    def future(self, step):
        return max(self.q[step.next_state][action] for action in step.next_actions)

    def target(self, step):
        return step.reward + (0 if step.terminated else self.gamma * self.future(step))

    def moved(self, old, target):
        return old + self.alpha * (target - old)

    def update(self, step):
        self.q[step.state][step.action] = self.moved(self.q[step.state][step.action], self.target(step))


def variant(listing, name, method, misconception=None, base=Arrays, **methods):
    return listed(listing, method, misconception)(type(name, (base,), methods))


def right(name, method="q-learning", **methods):
    return variant(RIGHT, name, method, **methods)


def wrong(name, misconception, method="q-learning", **methods):
    return variant(WRONG, name, method, misconception, **methods)


right("Rearranged", moved=lambda self, old, target: (1 - self.alpha) * old + self.alpha * target)
right("Rounded", moved=lambda self, old, target: round(old + self.alpha * (target - old), 3))
right("Optimistic", table=lambda self, n, m, rng: np.full((n, m), 100, np.float32))
right("Pessimistic", table=lambda self, n, m, rng: np.full((n, m), -50.0))
right("SlightlyOptimistic", table=lambda self, n, m, rng: np.full((n, m), 0.5))
right("UnseededStart", table=lambda self, n, m, rng: np.random.default_rng().normal(size=(n, m)))
right("LazyRandomStart", table=lambda self, n, m, rng: defaultdict(lambda: rng.random(m)))


@listed(RIGHT, "q-learning")
class Dicts:
    def __init__(self, discount=0.99, lr=0.01, explore=0.05):
        self.q, self.discount, self.lr, self.explore = defaultdict(float), discount, lr, explore

    def q_value(self, state, action):
        return self.q[state, action]

    def act(self, state, actions):
        random.shuffle(actions)
        self.last = (
            actions[0] if random.random() < self.explore else max(actions, key=lambda a: self.q[state, a])
        )
        return self.last

    def update(self, step):
        print("updating", step)
        best = max(self.q[step.next_state, a] for a in step.next_actions)
        target = step.reward + self.discount * best * (not step.terminated)
        self.q[step.state, self.last] -= self.lr * (self.q[step.state, self.last] - target)


@listed(RIGHT, "q-learning")
class TinyHiddenStepSize(Arrays):
    def __init__(self, n_states, n_actions, gamma, rng, eta=0.001):
        super().__init__(n_states, n_actions, gamma, rng, eta)
        self.q = self.q.astype(np.float32) + 10


@listed(RIGHT, "q-learning")
class ZeroesTerminalStates(Arrays):
    def target(self, step):
        if step.terminated:
            self.q[step.next_state] = 0
        return step.reward + self.gamma * self.future(step)


class Decaying(Arrays):
    def update(self, step):
        self.visits = vars(self).get("visits", defaultdict(int))
        self.visits[step.state, step.action] += 1
        size = self.size(self.visits[step.state, step.action])
        self.q[step.state][step.action] += size * (self.target(step) - self.q[step.state][step.action])


right("DecaysFromAlpha", base=Decaying, size=lambda self, n: self.alpha / n**0.8)
right("DecaysFromBelowAlpha", base=Decaying, size=lambda self, n: self.alpha / (1 + n))
right("DecaysSlowly", base=Decaying, size=lambda self, n: self.alpha * 0.9999**n)
right("BarelyDecays", base=Decaying, size=lambda self, n: self.alpha * 0.995 * 0.99999**n)
right("DecaysToAlpha", base=Decaying, size=lambda self, n: max(self.alpha, 1 / n))
right("AlphaIsThePower", base=Decaying, size=lambda self, n: n**-self.alpha)
right("SampleMean", base=Decaying, size=lambda self, n: 1 / n)
Sarsa = right("ReadsNextAction", "sarsa", future=lambda self, step: self.q[step.next_state][step.next_action])
right("OptimisticSarsa", "sarsa", base=Sarsa, table=lambda self, n, m, rng: np.full((n, m), 100, np.float32))


@listed(RIGHT, "sarsa")
class ChoosesItsOwn(Arrays):
    promised = None

    def act(self, state, actions):
        action, self.promised = self.promised, None
        return super().act(state, actions) if action is None else action

    def future(self, step):
        action = super().act(step.next_state, step.next_actions)
        self.promised = None if step.truncated else action
        return self.q[step.next_state][action]


@listed(RIGHT, "sarsa")
class OneUpdateLate(Arrays):
    waiting = None

    def learn(self, step, future):
        old = self.q[step.state][step.action]
        self.q[step.state][step.action] = self.moved(old, step.reward + self.gamma * future)

    def update(self, step):
        if self.waiting:
            self.learn(self.waiting, self.q[step.state][step.action])
        self.waiting = None if step.terminated or step.truncated else step
        if step.terminated:
            self.learn(step, 0)
        elif step.truncated:
            self.at_time_limit(step)

    def at_time_limit(self, step):
        self.learn(step, self.q[step.next_state][self.act(step.next_state, step.next_actions)])


@listed(RIGHT, "sarsa")
class LearnsWhenItActs(OneUpdateLate):
    def act(self, state, actions):
        action = super().act(state, actions)
        if step := self.waiting:
            ahead = self.q[step.next_state][step.next_actions[0] if step.truncated else action]
            self.learn(step, 0 if step.terminated else ahead)
        self.waiting = None
        return action

    def update(self, step):
        self.waiting = step


@listed(RIGHT, "td")
class TD:
    def __init__(self, gamma, step_size=0.05):
        self.v, self.gamma, self.step_size = {}, gamma, step_size

    def act(self, state, actions):
        return random.choice(actions)

    def value(self, state):
        return self.v.get(state, 0.5)

    def future(self, step):
        return 0 if step.terminated else self.gamma * self.value(step.next_state)

    def update(self, step):
        old = self.value(step.state)
        self.v[step.state] = old + self.step_size * (step.reward + self.future(step) - old)


@listed(RIGHT, "value-iteration")
class Sweeper:
    def worth(self, mdp, values, chance, there, reward, ends):
        return chance * (reward + (0 if ends else mdp.gamma * values[there]))

    def q(self, mdp, values, state, action):
        return sum(self.worth(mdp, values, *outcome) for outcome in mdp.outcomes(state, action))

    def best(self, mdp, values, state):
        return max(self.q(mdp, values, state, action) for action in mdp.actions(state))

    def sweep(self, mdp, values):
        return [self.best(mdp, values, state) for state in mdp.states]


@listed(RIGHT, "value-iteration")
class MatrixSweeper:
    def __init__(self, gamma):
        self.gamma = gamma

    def sweep(self, mdp, values):
        q = np.full((mdp.n_states, mdp.n_actions), -np.inf, np.float32)
        for state in mdp.states:
            for action in mdp.actions(state):
                chance, there, reward, ends = np.array(mdp.outcomes(state, action)).T
                q[state, action] = chance @ reward + self.gamma * (chance * (1 - ends)) @ np.take(
                    values, there.astype(int)
                )
        return q.max(axis=1)


def writing(old, order):
    def sweep(self, mdp, values):
        read = old(values)
        for state in order(mdp.states):
            values[state] = self.best(mdp, read, state)

    return sweep


VI = {"method": "value-iteration", "base": Sweeper}
right("WritesBack", **VI, sweep=writing(list, iter))
right(
    "ReturnsADict", **VI, sweep=lambda self, mdp, v: {s: self.best(mdp, v, s) for s in reversed(mdp.states)}
)

SHARED = np.zeros((16, 4))
right("GlobalTable", q=property(lambda self: SHARED, lambda self, q: None))
variant(PARTLY_TESTABLE, "Unreadable", "q-learning", q_value=None)
variant(PARTLY_TESTABLE, "NeedsMore", "q-learning", __init__=lambda self, temperature: None)
variant(
    PARTLY_TESTABLE,
    "OwnGamma",
    "q-learning",
    __init__=lambda self, rng: Arrays.__init__(self, 16, 4, 0.9, rng),
)
variant(PARTLY_TESTABLE, "SkipsLastStep", "sarsa", base=OneUpdateLate, at_time_limit=lambda self, step: None)

for name, base, method in (("Q", Arrays, "q-learning"), ("Sarsa", Sarsa, "sarsa")):
    same = {"method": method, "base": base}
    wrong(
        f"{name}NeverEnds",
        "bootstraps-past-terminal",
        **same,
        target=lambda self, s: s.reward + self.gamma * self.future(s),
    )
    wrong(
        f"{name}Done",
        "time-limit-as-terminal",
        **same,
        target=lambda self, s: s.reward + (0 if s.terminated or s.truncated else self.gamma * self.future(s)),
    )
    wrong(
        f"{name}NoGamma",
        "missing-gamma",
        **same,
        target=lambda self, s: s.reward + (0 if s.terminated else self.future(s)),
    )
wrong(
    "OptimistNeverEnds",
    "bootstraps-past-terminal",
    base=WRONG["QNeverEnds"][0],
    table=RIGHT["Optimistic"][0].table,
)
wrong(
    "TruncationWins",
    "bootstraps-past-terminal",
    target=lambda self, s: (
        s.reward + (0 if s.terminated and not s.truncated else self.gamma * self.future(s))
    ),
)
wrong("NoGammaAnywhere", "missing-gamma", __init__=lambda self, rng: Arrays.__init__(self, 16, 4, 1, rng))
wrong("GammaTwice", "wrong-gamma", future=lambda self, s: self.gamma * Arrays.future(self, s))
wrong("QIsSarsa", "next-action-for-max", base=Sarsa)
wrong("SarsaIsQ", "max-for-next-action", "sarsa")
wrong(
    "DrawsTwice",
    "next-action-redrawn",
    "sarsa",
    future=lambda self, s: self.q[s.next_state][self.act(s.next_state, s.next_actions)],
)
wrong("NoAlpha", "alpha-misapplied", moved=lambda self, old, target: target)
wrong(
    "AlphaSwapped",
    "alpha-misapplied",
    moved=lambda self, old, target: self.alpha * old + (1 - self.alpha) * target,
)
wrong("OldNotSubtracted", "alpha-misapplied", moved=lambda self, old, target: old + self.alpha * target)
wrong("OldNotAdded", "alpha-misapplied", moved=lambda self, old, target: self.alpha * (target - old))
wrong("TargetUnscaled", "alpha-misapplied", moved=lambda self, old, target: (1 - self.alpha) * old + target)
wrong("MovesAway", "alpha-misapplied", moved=lambda self, old, target: old + self.alpha * (old - target))
wrong("FutureOutsideBrackets", "alpha-misapplied", future=lambda self, s: Arrays.future(self, s) / self.alpha)
AnyAction = wrong("MaxOverAll", "max-over-illegal", future=lambda self, s: max(self.q[s.next_state]))
wrong("OptimistMaxOverAll", "max-over-illegal", base=AnyAction, table=RIGHT["Optimistic"][0].table)
wrong("MaxFromZero", "max-from-zero", future=lambda self, s: max(0, Arrays.future(self, s)))
wrong("IgnoresActions", "illegal-action", act=lambda self, state, actions: np.argmax(self.q[state]))
wrong("OneRow", "shared-entries", table=lambda self, n, m, rng: [[0.0] * m] * n)
wrong("Integers", "whole-numbers", table=lambda self, n, m, rng: np.full((n, m), 0))
wrong("SameAction", "same-action-again", future=lambda self, s: self.q[s.next_state][s.action])
wrong("SameState", "state-for-next-state", future=lambda self, s: max(self.q[s.state][s.next_actions]))
wrong("Crashes", "crash", future=lambda self, s: self.q[s.next_state][99])

PASSIVE = {"method": "td", "base": TD}
wrong(
    "TDNeverEnds",
    "bootstraps-past-terminal",
    **PASSIVE,
    future=lambda self, s: self.gamma * self.value(s.next_state),
)
wrong(
    "TDDone",
    "time-limit-as-terminal",
    **PASSIVE,
    future=lambda self, s: 0 if s.truncated else TD.future(self, s),
)
wrong("TDNoGamma", "missing-gamma", **PASSIVE, future=lambda self, s: TD.future(self, s) / self.gamma)

right("InPlace", **VI, sweep=writing(lambda values: values, iter))
right("InPlaceBackwards", **VI, sweep=writing(lambda values: values, reversed))
wrong(
    "SweepNoGamma",
    "missing-gamma",
    **VI,
    worth=lambda self, mdp, v, p, s, r, ends: p * (r + (0 if ends else v[s])),
)
wrong(
    "SweepNeverEnds",
    "bootstraps-past-terminal",
    **VI,
    worth=lambda self, mdp, v, p, s, r, ends: p * (r + mdp.gamma * v[s]),
)
wrong(
    "Unweighted",
    "unweighted-outcomes",
    **VI,
    worth=lambda self, mdp, v, p, *rest: Sweeper.worth(self, mdp, v, 1, *rest),
)
wrong(
    "SweepOverAll",
    "max-over-illegal",
    **VI,
    best=lambda self, mdp, v, s: max(self.q(mdp, v, s, a) for a in range(mdp.n_actions)),
)
wrong(
    "SweepFromZero", "max-from-zero", **VI, best=lambda self, mdp, v, s: max(0, Sweeper.best(self, mdp, v, s))
)


def assigns_at_the_end(self, step):
    Arrays.update(self, step)
    if step.terminated:
        self.q[step.state][step.action] = step.reward


def takes_the_least(self, state, actions):
    explores = self.rng.random() < self.epsilon
    return self.rng.choice(actions) if explores else min(actions, key=lambda a: self.q[state][a])


wrong("AssignsAtTheEnd", "terminal-without-alpha", update=assigns_at_the_end)
wrong("SkipsTheEnd", "skips-terminal-update", update=lambda self, t: t.terminated or Arrays.update(self, t))
wrong("TakesTheLeast", "prefers-worst", act=takes_the_least)
wrong("TakesTheFirst", "ignores-values", act=lambda self, state, actions: actions[0])
wrong("MaxOverTwo", "max-over-some", future=lambda self, s: max(self.q[s.next_state][:2]))
right(
    "Boltzmann",
    __init__=lambda self, gamma, rng, alpha=0.1: Arrays.__init__(self, 16, 4, gamma, rng, alpha),
    act=lambda self, s, actions: random.choices(actions, [math.exp(self.q[s][a]) for a in actions])[0],
)


@listed(RIGHT, "approximate-q")
class Linear(Arrays):
    def __init__(self, features, n_features, gamma, rng, alpha=0.1, epsilon=0.1):
        self.features, self.w = features, np.zeros(n_features)
        self.gamma, self.rng, self.alpha, self.epsilon = gamma, rng, alpha, epsilon

    def q_value(self, state, action):
        return self.w @ self.features(state, action)

    def act(self, state, actions):
        if self.rng.random() < self.epsilon:
            return self.rng.choice(actions)
        return max(actions, key=lambda action: self.q_value(state, action))

    def future(self, step):
        return max(self.q_value(step.next_state, action) for action in step.next_actions)

    def direction(self, step):
        return self.features(step.state, step.action)

    def update(self, step):
        self.w += (
            self.alpha * (self.target(step) - self.q_value(step.state, step.action)) * self.direction(step)
        )


def next_features(self, step):
    return max((self.features(step.next_state, a) for a in step.next_actions), key=lambda f: self.w @ f)


wrong("AlongTheNextFeatures", "next-features", "approximate-q", base=Linear, direction=next_features)


@listed(RIGHT, "policy-iteration")
class Improver:
    q, worth = Sweeper.q, Sweeper.worth

    def evaluate(self, mdp, policy):
        values = [0] * mdp.n_states
        for _ in range(30):
            values = [self.q(mdp, values, state, policy[state]) for state in mdp.states]
        return values

    def improve(self, mdp, values):
        return [max(mdp.actions(s), key=lambda a: self.q(mdp, values, s, a)) for s in mdp.states]


wrong(
    "ImprovesNoGamma",
    "missing-gamma",
    "policy-iteration",
    base=Improver,
    worth=WRONG["SweepNoGamma"][0].worth,
)
