"""Stand-ins for the support modules of Berkeley's Pacman projects, so that a solution can be checked alone.

Only their names and behaviour are Berkeley's, and only as much as a solution to the RL project uses.
"""

from __future__ import annotations

import ast
import collections
import heapq
import math
import random
import time
from collections.abc import Callable, Hashable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from rl_agents.teaching.checker.source import Source

# As in the course's grid worlds, states are pairs and actions are words.
ACTIONS = ("north", "west", "south", "east")
STATES = [(x, y) for y in range(4) for x in range(4)]


class Counter(dict[Any, Any]):
    """A dict whose missing entries are 0, with the arithmetic of vectors."""

    def __missing__(self, key: Hashable) -> float:
        return self.setdefault(key, 0)

    def __mul__(self, other: Mapping[Any, float]) -> float:
        return sum(value * other[key] for key, value in self.items() if key in other)

    def __add__(self, other: Mapping[Any, float]) -> Counter:
        return Counter({key: self.get(key, 0) + other.get(key, 0) for key in {**self, **other}})

    def __sub__(self, other: Mapping[Any, float]) -> Counter:
        return self + {key: -value for key, value in other.items()}

    def copy(self) -> Counter:
        return Counter(self)

    def argMax(self) -> Any:
        return max(self, key=self.__getitem__, default=None)

    def sortedKeys(self) -> list[Any]:
        return sorted(self, key=self.__getitem__, reverse=True)

    def totalCount(self) -> float:
        return sum(self.values())

    def incrementAll(self, keys: list[Hashable], count: float) -> None:
        for key in keys:
            self[key] += count

    def divideAll(self, divisor: float) -> None:
        self.update({key: value / divisor for key, value in self.items()})

    def normalize(self) -> None:
        self.divideAll(self.totalCount() or 1)

    def has_key(self, key: Hashable) -> bool:
        return key in self


class PriorityQueue:
    """The item with the lowest priority comes out first."""

    def __init__(self) -> None:
        self.heap: list[tuple[float, int, Any]] = []
        self.count = 0

    def push(self, item: Any, priority: float) -> None:
        self.count += 1
        heapq.heappush(self.heap, (priority, self.count, item))

    def pop(self) -> Any:
        return heapq.heappop(self.heap)[-1]

    def isEmpty(self) -> bool:
        return not self.heap


class ValueEstimationAgent:
    """The base of the planners."""

    def __init__(
        self, alpha: float = 1, epsilon: float = 0.05, gamma: float = 0.8, numTraining: int = 10
    ) -> None:
        self.alpha, self.epsilon, self.discount, self.numTraining = alpha, epsilon, gamma, numTraining


class ReinforcementAgent(ValueEstimationAgent):
    """The base of the learners."""

    def __init__(
        self,
        actionFn: Any = None,
        numTraining: int = 100,
        epsilon: float = 0.5,
        alpha: float = 0.5,
        gamma: float = 1,
    ) -> None:
        super().__init__(alpha, epsilon, gamma, numTraining)
        self.actionFn, self.episodesSoFar = actionFn, 0
        self.gamma, self.discountRate = gamma, gamma  # its names in earlier years

    def getLegalActions(self, state: Hashable) -> Any:
        return self.actionFn(state)

    def doAction(self, state: Hashable, action: Hashable) -> None:
        self.lastState, self.lastAction = state, action

    def isInTraining(self) -> bool:
        return True

    def isInTesting(self) -> bool:
        return False


class Extractor:
    """The features of a state and an action, by name."""

    def __init__(
        self, features: Callable[[Any, Any], Mapping[str, float]] = lambda state, action: {}
    ) -> None:
        self.features = features

    def getFeatures(self, state: Hashable, action: Hashable) -> Counter:
        return Counter(self.features(state, action))


def _not_written() -> None:
    raise NotImplementedError("This method still calls util.raiseNotDefined().")


_UTIL = SimpleNamespace(
    Counter=Counter,
    PriorityQueue=PriorityQueue,
    flipCoin=lambda p: random.random() < p,
    lookup=lambda name, namespace: Extractor,
    raiseNotDefined=_not_written,
)
# `from game import *` also brings in whatever those modules import, and solutions rely on that.
_EVERYTHING = SimpleNamespace(
    **vars(_UTIL),
    **dict.fromkeys(
        ("FeatureExtractor", "IdentityExtractor", "SimpleExtractor", "CoordinateExtractor"), Extractor
    ),
    **{module.__name__: module for module in (random, math, time, collections, heapq)},
    util=_UTIL,
    np=np,
    Agent=object,
    ReinforcementAgent=ReinforcementAgent,
    ValueEstimationAgent=ValueEstimationAgent,
)
MODULES = dict.fromkeys(
    ("util", "game", "learningAgents", "featureExtractors", "mdp", "gridworld"), _EVERYTHING
)
MODULES["backend"] = SimpleNamespace(ReplayMemory=object)


def is_used_by(source: Source) -> bool:
    """Other courses have a util.py too, so the stand-ins are only for files that use Berkeley's names."""
    classes = [s.node for s in source.definitions.values() if isinstance(s.node, ast.ClassDef)]
    return any(getattr(method, "name", "") == "getQValue" for node in classes for method in node.body)
