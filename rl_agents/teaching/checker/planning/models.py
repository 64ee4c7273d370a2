"""A model behind every interface that a planner is likely to expect."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rl_agents.teaching.checker.submission import berkeley
from rl_agents.teaching.checker.submission.guessing import Meanings
from rl_agents.teaching.checker.worlds import GAMMA, N_ACTIONS, N_STATES, TERMINALS, GridLike, Stop
from rl_agents.teaching.slips import Model


class ModelLayout(NamedTuple):
    """How code expects a model to be stored. The letters are s, a, the next state n, p and r."""

    transitions: str  # how P lists an outcome, as in "p n r done", or orders its axes, as in "san"
    reward_axes: str


_LAYOUTS = (
    ("p n r done", "sa"),
    ("p n r done", "san"),
    *(("san", axes) for axes in ("sa", "san", "s", "n")),
    *(("asn", axes) for axes in ("sa", "asn", "as", "san", "s", "n")),
    *(("sna", axes) for axes in ("sa", "sna", "s", "n")),
    *(("nsa", axes) for axes in ("nsa", "sa")),
    *((listing, axes) for listing in ("p n", "n p", "p by n") for axes in ("sa", "san", "s", "n")),
    *((" ".join(order), "sa") for order in permutations("pnr")),
    *((" ".join([*order, "done"]), "sa") for order in list(permutations("pnr"))[1:]),
    ("r p by n", "sa"),  # an array with a row for each next state
)
LAYOUTS = tuple(ModelLayout(*each) for each in _LAYOUTS)


class _Outcomes(dict[int, Any]):
    """P[state][action], which is P(state, action) too."""

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            raise KeyError(key)
        return self(*key)

    def __call__(self, state: int, action: int) -> Any:
        return self[state][action]


class _Array(np.ndarray):
    """R[…], which is R(…) too."""

    def __call__(self, *index: int) -> Any:
        return np.asarray(self)[index]


class ModelEnv(GridLike):
    """A model, with the attributes of a toy-text env and the methods of the usual MDP classes."""

    def __init__(self, model: Model, layout: ModelLayout, meanings: Meanings) -> None:
        super().__init__(meanings)
        self.outcomes, (listing, reward_axes) = model, layout
        T, rewards = np.zeros((2, N_STATES, N_ACTIONS, N_STATES))
        for state, row in enumerate(model):
            for action, outcomes in row.items():
                for p, next_state, reward, _ in outcomes:
                    T[state, action, next_state] += p
                    rewards[state, action, next_state] = reward
        if reward_axes == "n":  # or a terminal state would pay for staying there
            T[list(TERMINALS)] = 0
            model = [{a: [] for a in row} if s in TERMINALS else row for s, row in enumerate(model)]
            self.outcomes = model
        if listing == "r p by n":
            P: Any = _Outcomes(enumerate(np.stack([rewards, T], axis=-1)))
        elif listing == "p by n":
            P = _Outcomes({s: {a: self.get_next_states(s, a) for a in row} for s, row in enumerate(model)})
        elif " " in listing:
            places = [["p", "n", "r", "done"].index(part) for part in listing.split()]
            P = _Outcomes()
            for state, row in enumerate(model):
                P[state] = {a: [tuple(outcome[i] for i in places) for outcome in row[a]] for a in row}
        else:
            P = np.einsum(f"san->{listing}", T).copy().view(_Array)
        if reward_axes == "s":
            R = np.array([next(iter(row.values()))[0][2] for row in model])
        elif reward_axes == "n":
            R = (T * rewards).sum(axis=(0, 1)) / np.maximum(T.sum(axis=(0, 1)), 1e-9)
        else:
            R = np.einsum(f"san->{reward_axes}", rewards if "n" in reward_axes else T * rewards).copy()
        self.was_asked = False  # for the outcomes of an action, through a method
        self.parts |= {"P": P, "R": R.view(_Array), "gamma": GAMMA}
        self.parts |= {"next_states": self.get_next_states, "probability": self.get_transition_prob}
        self.parts |= {"reward": self.get_reward}

    def reset(self, *arguments: object, **keywords: object) -> Any:
        return 0, {}

    def step(self, action: Any) -> Any:
        raise Stop  # it has finished planning, and is trying its policy out

    # A parameter that is called `mdp` may be P itself.
    def __getitem__(self, state: int) -> Any:
        return self.P[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.P)

    def __len__(self) -> int:
        return N_STATES

    def keys(self) -> Any:
        return self.P.keys()

    def items(self) -> Any:
        return self.P.items()

    def get_possible_actions(self, state: int) -> list[int]:
        return [] if state in TERMINALS else list(self.outcomes[state])

    def get_next_states(self, state: int, action: int) -> dict[int, float]:
        self.was_asked = True
        probabilities: dict[int, float] = {}
        for p, next_state, _, _ in self.outcomes[state][action]:
            probabilities[next_state] = probabilities.get(next_state, 0) + p
        return probabilities

    def get_transition_prob(self, state: int, action: int, next_state: int) -> float:
        return self.get_next_states(state, action).get(next_state, 0.0)

    def get_reward(self, state: int, action: int, next_state: int) -> float:
        outcomes = self.outcomes[state].get(action, ())
        return next((reward for _, there, reward, _ in outcomes if there == next_state), 0.0)


def berkeley_mdp(env: ModelEnv) -> SimpleNamespace:
    """As in the course's grid worlds, one state is terminal, and the other ends have an exit to it."""
    states, actions = berkeley.STATES, berkeley.ACTIONS
    number = {name: index for names in (states, actions) for index, name in enumerate(names)}

    def possible(state: Any) -> tuple[str, ...]:
        moves = tuple(actions[a] for a in env.get_possible_actions(number[state]))
        return moves if moves or state == states[-1] else ("exit",)

    def outcomes(state: Any, action: str) -> list[tuple[Any, float]]:
        probabilities = {-1: 1.0} if action == "exit" else env.get_next_states(number[state], number[action])
        return [(states[there], p) for there, p in probabilities.items()]

    def reward(state: Any, action: Any = None, next_state: Any = None) -> float:
        if action is None:  # in some years the reward is the state's alone
            return float(env.R[number[state]].item())
        return 0.0 if action == "exit" else env.get_reward(number[state], number[action], number[next_state])

    return SimpleNamespace(
        getStates=lambda: list(states),
        getStartState=lambda: states[0],
        isTerminal=lambda state: state == states[-1],
        getPossibleActions=possible,
        getTransitionStatesAndProbs=outcomes,
        getReward=reward,
    )
