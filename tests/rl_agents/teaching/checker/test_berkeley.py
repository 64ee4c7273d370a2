"""Classes with the method names of Berkeley's Pacman project, checked without the project's other files."""

import pytest

LEARNERS = """
from game import *
from learningAgents import ReinforcementAgent
from featureExtractors import *

class QLearningAgent(ReinforcementAgent):
    def __init__(self, **args):
        ReinforcementAgent.__init__(self, **args)
        self.q = util.Counter()
    def getQValue(self, state, action):
        return self.q[state, action]
    def computeValueFromQValues(self, state):
        return max([self.getQValue(state, a) for a in self.getLegalActions(state)] or [0])
    def getAction(self, state):
        legal = self.getLegalActions(state)
        if util.flipCoin(self.epsilon):
            return random.choice(legal)
        return max(legal, key=lambda a: self.getQValue(state, a))
    def error(self, state, action, nextState, reward):
        target = reward + self.discount * self.computeValueFromQValues(nextState)
        return target - self.getQValue(state, action)
    def update(self, state, action, nextState, reward):
        self.q[state, action] += self.alpha * self.error(state, action, nextState, reward)

class ApproximateQAgent(QLearningAgent):
    def __init__(self, extractor="IdentityExtractor", **args):
        self.featExtractor = util.lookup(extractor, globals())()
        QLearningAgent.__init__(self, **args)
        self.weights = util.Counter()
    def getQValue(self, state, action):
        return self.weights * self.featExtractor.getFeatures(state, action)
    def update(self, *step):
        error = self.error(*step)
        for name, value in self.featExtractor.getFeatures(*step[:2]).items():
            self.weights[name] += self.alpha * error * value
"""
PLANNER = """
import mdp, util
from learningAgents import ValueEstimationAgent

class ValueIterationAgent(ValueEstimationAgent):
    def __init__(self, mdp, discount=0.9, iterations=100):
        self.mdp, self.discount, self.values = mdp, discount, util.Counter()
        for _ in xrange(iterations):
            new = self.values.copy()
            for state in mdp.getStates():
                if not mdp.isTerminal(state):
                    new[state] = self.getQValue(state, self.getPolicy(state))
            self.values = new
            print "one more sweep"
    def getValue(self, state):
        return self.values[state]
    def getQValue(self, state, action):
        return sum(p * (self.mdp.getReward(state, action, there) + self.discount * self.values[there])
                   for there, p in self.mdp.getTransitionStatesAndProbs(state, action))
    def getPolicy(self, state):
        return max(self.mdp.getPossibleActions(state), key=lambda a: self.getQValue(state, a))
"""


def test_right_solutions_get_full_marks(examine):
    report = examine(LEARNERS)
    assert (report.methods, report.score()) == (["q-learning", "approximate-q"], 100), report
    assert (report := examine(PLANNER)).score() == 100, report
    assert (report := examine(PLANNER.replace("(state, action, there)", "(state)"))).score() == 100, report


@pytest.mark.parametrize(
    ("method", "right", "wrong", "misconception"),
    [
        ("q-learning", "] or [0]", "] + [0]", "max-from-zero"),
        ("q-learning", "self.discount * ", "", "missing-gamma"),
        ("q-learning", "Actions(state)] or", "Actions(state) if self.q[state, a]] or", "max-over-some"),
        (
            "q-learning",
            "random.choice(legal)",
            "random.choice(['north', 'west', 'south', 'east'])",
            "illegal-action",
        ),
        ("q-learning", "self.q[state, action] +=", "util.raiseNotDefined(); _ =", "crash"),
        ("approximate-q", "error * value", "self.error(*step) * value", "error-recomputed"),
        ("approximate-q", "self.alpha * error", "error", "alpha-misapplied"),
        ("value-iteration", "self.values.copy()", "self.values", "in-place-sweep"),
        ("value-iteration", "xrange(iterations)", "range(iterations + 1)", "wrong-sweep-count"),
        ("value-iteration", "self.values[there]", "self.values[state]", "state-for-next-state"),
        ("value-iteration", "return max(", "return min(", "min-for-max"),
    ],
)
def test_a_slip_is_named(examine, no_training, method, right, wrong, misconception):
    source = PLANNER if method == "value-iteration" else LEARNERS
    assert right in source
    report = examine(source.replace(right, wrong), method)
    assert report.misconceptions == [misconception], report
