"""Stand-ins for the support modules of Berkeley's Pacman projects, so that a solution can be checked alone.

Only their names and behaviour are Berkeley's, and only as much as a solution to the RL project uses.
"""

from __future__ import annotations

import collections
import heapq
import math
import random
import sys
import time
from collections.abc import Callable, Hashable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from rl_agents.teaching.checker.submission.roles import role_of
from rl_agents.teaching.checker.submission.source import Source

# As in the course's grid worlds, states are pairs and actions are words.
ACTIONS = ("north", "west", "south", "east")
STATES: list[Any] = [(x, y) for y in range(4) for x in range(4)]
STATES[-1] = "TERMINAL_STATE"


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


class Agent:
    """The base of the agents. A setting answers to any usual name, such as `getAlpha()`."""

    def __init__(
        self,
        index: int = 0,
        actionFn: Any = None,
        numTraining: int = 100,
        epsilon: float = 0.5,
        alpha: float = 0.5,
        gamma: float = 1,
    ) -> None:
        self.actionFn, self.numTraining, self.episodesSoFar = actionFn, numTraining, 0
        self.alpha, self.epsilon, self.discount = alpha, epsilon, gamma

    def __getattr__(self, name: str) -> Any:
        role = role_of(name)
        if role not in ("alpha", "epsilon", "gamma"):
            return object.__getattribute__(self, name)
        value = object.__getattribute__(self, "discount" if role == "gamma" else role)
        return (lambda: value) if name.startswith("get") else value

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

    def __init__(self, features: Callable[..., Mapping[str, float]] = lambda state, action: {}) -> None:
        self.features = features

    def getFeatures(self, state: Hashable, action: Hashable) -> Counter:
        return Counter(self.features(state, action))


def _not_written() -> None:
    raise NotImplementedError("This method still calls util.raiseNotDefined().")


# One object serves as every module, since `from game import *` also brings in whatever that imports.
SUPPORT = SimpleNamespace(
    Counter=Counter,
    CustomCounter=Counter,
    flipCoin=lambda p: random.random() < p,
    raiseNotDefined=_not_written,
    np=np,
    ReplayMemory=object,
    **dict.fromkeys(("lookup", "qualifiedImport"), lambda *name: Extractor),
    **dict.fromkeys(("Agent", "ValueEstimationAgent", "ReinforcementAgent"), Agent),
    **{f"{kind}Extractor": Extractor for kind in ("Feature", "Identity", "Simple", "Coordinate")},
    **{module.__name__: module for module in (random, math, time, collections, heapq, sys)},
)
vars(SUPPORT).update(dict.fromkeys(("util", "counter", "probability", "reflection"), SUPPORT))
MODULES = {"util", "game", "learningAgents", "featureExtractors", "mdp", "gridworld", "backend", "pacai"}


def is_used_by(source: Source) -> bool:
    """Other courses have a util.py too, so the stand-ins are only for files that use Berkeley's names."""
    return "getQValue" in source.habits.bound_names
