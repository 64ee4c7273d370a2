"""A finite Markov decision process: immutable, validated and sparse."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.sampling import Dynamics
from rl_envs.support.labels import Labels
from rl_envs.support.validation import FieldError, inside

if TYPE_CHECKING:
    import gymnasium as gym

DEFAULT_GAMMA = 0.99
MAX_PAIRS = 50_000_000
MAX_OUTCOMES = 200_000_000
PROBABILITY_TOLERANCE = 1e-6
MAX_STATES_SEARCHED = 2_000_000
EXIT = "exit"

Transitions = Callable[[Any, Any], Iterable[Sequence[Any]]]


def checked_gamma(gamma: float) -> float:
    if isinstance(gamma, bool) or not isinstance(gamma, Real) or not 0 <= float(gamma) <= 1:
        raise ValueError(f"gamma must be a number from 0 to 1, not {gamma!r}.")
    return float(gamma)


def check_size(n_states: int, n_actions: int, n_outcomes: int = 0) -> None:
    if n_states < 1 or n_actions < 1:
        raise ValueError("An MDP needs at least one state and one action.")
    if n_states * n_actions > MAX_PAIRS:
        raise ValueError(f"{n_states:,} states × {n_actions:,} actions is past the limit of {MAX_PAIRS:,}.")
    if n_outcomes > MAX_OUTCOMES:
        raise ValueError(f"{n_outcomes:,} outcomes is past the limit of {MAX_OUTCOMES:,}.")


class MDP:
    """States, actions, and for each (state, action) pair a list of outcomes.

    The constructor takes one entry per outcome in `state`, `action`, `next_state`, `probability`,
    `reward`, `terminated` and `noise` (the standard deviation of Gaussian reward noise); a scalar
    stands for all of them. Repeated outcomes add up, and keep their order within a pair.

    An action with no outcomes in a state is illegal there, and acts as the first legal one.
    A state with no outcomes at all is terminal: arriving there ends the episode.
    In the states listed in `exits`, action 0 goes by the name "exit".
    `start` is a state, a name or probabilities by state. `mask` is advice to learners, like Taxi's.

    The outcomes of pair `s * n_actions + a` are entries `offsets[pair]:offsets[pair + 1]` of the
    outcome arrays. A terminal state is stored with one outcome, which pays nothing and ends.
    """

    n_states: int
    n_actions: int
    gamma: float
    start: NDArray[np.float64]
    offsets: NDArray[np.int64]
    probability: NDArray[np.float64]
    next_state: NDArray[np.uint32]
    reward: NDArray[np.float64]
    noise: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    legal: NDArray[np.bool_]  # [s, a]: the pair has outcomes of its own
    mask: NDArray[np.bool_]  # [s, a]: what learners are told that they may do
    terminal: NDArray[np.bool_]  # [s]
    exits: NDArray[np.bool_]  # [s]
    caveat: str | None  # why the model is not exact
    samples: int | None  # of each pair, if the model was estimated from samples
    if TYPE_CHECKING:
        state_labels: Labels
        action_labels: Labels

    def __init__(
        self,
        n_states: int,
        n_actions: int,
        *,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike = 1.0,
        reward: ArrayLike = 0.0,
        terminated: ArrayLike = False,
        noise: ArrayLike = 0.0,
        start: ArrayLike | str = 0,
        gamma: float | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        exits: ArrayLike = (),
        mask: ArrayLike | None = None,
        states: Sequence[Hashable] | None = None,
        actions: Sequence[Hashable] | None = None,
        caveat: str | None = None,
        samples: int | None = None,
    ) -> None:
        n_states, n_actions = operator.index(n_states), operator.index(n_actions)
        check_size(n_states, n_actions, np.size(state))
        self._set(n_states=n_states, n_actions=n_actions)
        self._set(gamma=checked_gamma(DEFAULT_GAMMA if gamma is None else gamma))
        self._set(
            state_labels=Labels("state", n_states, states, state_names),
            action_labels=Labels("action", n_actions, actions, action_names),
            caveat=caveat,
            samples=samples,
        )
        if state_names is not None:
            self._set(state_names=self.state_labels.names)
        self._set(exits=np.bincount(_indices("exits", exits, n_states), minlength=n_states) > 0)
        self._store_outcomes(
            _same_length(
                state=_indices("state", state, n_states),
                action=_indices("action", action, n_actions),
                next_state=_indices("next_state", next_state, n_states),
                probability=np.asarray(probability, float),
                reward=np.asarray(reward, float),
                noise=np.asarray(noise, float),
                terminated=np.asarray(terminated, bool),
            )
        )
        with inside("start"):
            self._set(start=self._checked_start(start))
        with inside("masked"):
            self._set(mask=self._checked_mask(mask))

    @classmethod
    def from_env(cls, env: gym.Env) -> MDP:
        """The MDP of one of our envs, or of any env that its toy-text table `P` describes."""
        from rl_envs.building.inspection import finite_world

        return finite_world(env).mdp

    @classmethod
    def from_arrays(cls, P: Any, R: Any, gamma: float | None = None, **details: Any) -> MDP:
        """From P[s, a, s'] or a sparse (S·A, S) matrix, and R[s, a] or R[s, a, s'].

        A row of zeros in P is an illegal action. `details` go to the constructor.
        """
        from rl_envs.building.arrays import outcomes_from_arrays

        return cls(**outcomes_from_arrays(P, R), gamma=gamma, **details)

    @classmethod
    def from_function(
        cls,
        transitions: Transitions,
        start: Hashable | Mapping[Any, float],
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        gamma: float | None = None,
        max_states: int = MAX_STATES_SEARCHED,
    ) -> MDP:
        """The MDP of every state that can be reached from the start. States and actions are any hashables.

        Args:
            transitions: Given a state and an action, yields (probability, next state, reward) for each
                outcome. A next state of None ends the episode, as does a fourth item that is true.
                An action with no outcomes is illegal.
            start: A state, or {state: probability}.
            actions: A list, or a function from a state to its legal actions. A state with none is terminal.
            gamma: The discount, 0.99 by default.
            max_states: The search stops with an error once it has found more states than this.

        Returns:
            An MDP whose `states` and `actions` are your own values, sorted where they can be compared.

        Example:
            >>> def bet(money, stake):
            ...     yield 0.4, money + stake, float(money + stake == 100)
            ...     yield 0.6, money - stake, 0.0
            >>> MDP.from_function(bet, 50, lambda money: range(1, min(money, 100 - money) + 1), gamma=1)
            MDP(101 states, 50 actions, gamma=1)
        """
        from rl_envs.building.function import mdp_from_function

        return mdp_from_function(transitions, start, actions, gamma, max_states)

    @property
    def states(self) -> Sequence[Any]:
        """Each state as its author gave it: a value, a name, or else its index."""
        return self.state_labels.values

    @property
    def actions(self) -> Sequence[Any]:
        """Each action as its author gave it: a value, a name, or else its index."""
        return self.action_labels.values

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """Each state as text."""
        return self.state_labels.names

    @property
    def action_names(self) -> tuple[str, ...]:
        """Each action as text."""
        return self.action_labels.names

    @property
    def exact(self) -> bool:
        """False if the model is only an estimate of its env. `caveat` then says of what kind."""
        return self.caveat is None

    def action_name(self, state: int, action: int) -> str:
        """The name of an action in a state, both given by index. It is "exit" in a grid's exits."""
        return EXIT if action == 0 and self.exits[state] else self.action_names[action]

    def state_index(self, state: Hashable) -> int:
        """The index of a state, given its value, its name or, unless states are numbers, its index."""
        return self.state_labels.index(state)

    def action_index(self, action: Hashable) -> int:
        """The index of an action, given its value, its name or, unless actions are numbers, its index."""
        return self.action_labels.index(action)

    @cached_property
    def reachable(self) -> NDArray[np.bool_]:
        """[s]: whether an episode can be in the state, or end in it."""
        first = self.offsets[:: self.n_actions].tolist()
        reached, queued = self.start > 0, self.start > 0
        queue = np.flatnonzero(queued).tolist()
        for state in queue:  # the list grows as states are found
            rows = slice(first[state], first[state + 1])
            there = self.next_state[rows]
            reached[there] = True
            new = there[~(queued[there] | self.terminated[rows])]
            queued[new] = True
            queue += set(new.tolist())
        return _read_only(reached)

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """(probability, next state, mean reward, terminated) for what the action really does."""
        pair = self.acts_as[state, action] + state * self.n_actions
        rows = slice(self.offsets[pair], self.offsets[pair + 1])
        columns = (self.probability, self.next_state, self.reward, self.terminated)
        return list(zip(*(column[rows].tolist() for column in columns), strict=True))

    def surely_ends(self, state: int, action: int, next_state: int) -> bool:
        """Whether an episode cannot go on after this step."""
        ends = {ends for _, there, _, ends in self.outcomes(state, action) if there == next_state}
        return ends == {True} or bool(self.terminal[next_state])

    @cached_property
    def acts_as(self) -> NDArray[np.int64]:
        """[s, a]: the action itself where it is legal, and otherwise the state's first legal one."""
        return _read_only(np.where(self.legal, np.arange(self.n_actions), self.legal.argmax(1)[:, None]))

    @property
    def pair(self) -> NDArray[np.int64]:
        """By outcome: `state * n_actions + action`."""
        return np.repeat(np.arange(self.legal.size), np.diff(self.offsets))

    @cached_property
    def dynamics(self) -> Dynamics:
        pairs = (self.acts_as + np.arange(0, self.legal.size, self.n_actions)[:, None]).ravel()
        start_states = np.flatnonzero(self.start)
        arrays = (
            self.offsets[pairs].astype(np.uint32),
            (self.offsets[pairs + 1] - 1).astype(np.uint32),
            _running_sums(self.probability, self.offsets),
            self.next_state,
            self.reward,
            self.noise,
            self.terminated,
            start_states.astype(np.uint32),
            self.start[start_states].cumsum(),
        )
        return Dynamics(self.n_actions, *map(_read_only, arrays))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An MDP cannot be changed. Build a new one with another {name}.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "dynamics"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def __deepcopy__(self, memo: object) -> MDP:
        return self

    def __repr__(self) -> str:
        caveat = f", {self.caveat}" if self.caveat else ""
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma:g}{caveat})"

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            vars(self)[name] = _read_only(value) if isinstance(value, np.ndarray) else value

    def _store_outcomes(self, columns: dict[str, NDArray[Any]]) -> None:
        pair = columns.pop("state").astype(np.int64) * self.n_actions + columns.pop("action")
        self._check_numbers(pair, columns)

        totals = np.bincount(pair, columns["probability"], self.n_states * self.n_actions)
        error: NDArray[Any] = np.abs(totals - 1)
        if (wrong := np.take(error > PROBABILITY_TOLERANCE, pair)).any():
            self._refuse(pair, wrong, totals[pair], "probabilities sum to")
        legal = (totals > 0).reshape(self.n_states, self.n_actions)
        terminal = np.logical_not(legal.any(axis=1))
        # Sums that are off by rounding alone stay as typed, so that writing and reading changes nothing.
        inexact: NDArray[Any] = (error > 1e-12) & legal.ravel()
        if inexact.any():
            columns["probability"] = columns["probability"] / np.where(inexact, totals, 1)[pair]
        columns["terminated"] = columns["terminated"] | terminal[columns["next_state"]]

        if (ends := np.flatnonzero(terminal)).size:
            legal[ends, 0] = True
            pair = np.append(pair, ends * self.n_actions)
            stay = {"next_state": ends, "probability": 1, "reward": 0, "noise": 0, "terminated": True}
            for name, column in columns.items():
                columns[name] = np.append(column, np.full(ends.size, stay[name], column.dtype))

        order = np.argsort(pair, kind="stable")
        if not (possible := columns["probability"] > 0).all():
            pair, order = pair[possible], order[possible[order]]
        offsets = np.zeros(legal.size + 1, np.int64)
        np.cumsum(np.bincount(pair, minlength=legal.size), out=offsets[1:])
        del pair, totals, error
        self._set(offsets=offsets, legal=legal, terminal=terminal)
        # One at a time, so that a large MDP is never in memory twice. Untouched zeros take no memory.
        while columns:
            name, column = columns.popitem()
            self._set(**{name: column[order] if column.any() else np.zeros(order.size, column.dtype)})

    def _check_numbers(self, pair: NDArray[np.int64], columns: dict[str, NDArray[Any]]) -> None:
        probability, reward, noise = columns["probability"], columns["reward"], columns["noise"]
        self._refuse(pair, ~(probability >= 0), probability, "a probability is")
        self._refuse(pair, ~np.isfinite(reward), reward, "a reward is")
        self._refuse(pair, ~np.isfinite(noise) | (noise < 0), noise, "a reward's noise is")

    def _refuse(
        self, pair: NDArray[np.int64], wrong: NDArray[np.bool_], shown: NDArray[Any], what: str
    ) -> None:
        if wrong.any():
            first = wrong.argmax()
            state, action = divmod(int(pair[first]), self.n_actions)
            where = f"state {self.state_names[state]!r}, action {self.action_name(state, action)!r}"
            rule = ", not 1" if what.endswith("sum to") else ", which is not allowed"
            raise FieldError(f"In {where}, {what} {shown[first]:.10g}{rule}.", "transitions", int(first))

    def _checked_start(self, start: Any) -> NDArray[np.float64]:
        if np.ndim(start) == 0:
            return (np.arange(self.n_states) == self.state_index(start)).astype(float)
        start = np.array(start, float)
        if start.shape != (self.n_states,):
            raise ValueError(f"start needs one probability for each of the {self.n_states} states.")
        if not (start >= 0).all() or abs(start.sum() - 1) > PROBABILITY_TOLERANCE:
            raise ValueError(f"start must be probabilities that sum to 1. These sum to {start.sum():g}.")
        return start / start.sum() if abs(start.sum() - 1) > 1e-12 else start

    def _checked_mask(self, mask: ArrayLike | None) -> NDArray[np.bool_]:
        if mask is None:
            return self.legal
        advice = np.array(mask, bool)
        if advice.shape != self.legal.shape or not (advice & self.legal).any(axis=1).all():
            raise ValueError(f"mask must have shape {self.legal.shape} and allow an action in every state.")
        return advice & self.legal


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _same_length(**columns: NDArray[Any]) -> dict[str, NDArray[Any]]:
    size = next((column.size for column in columns.values() if column.size != 1), 1)
    for name, column in columns.items():
        if column.size not in (1, size):
            raise ValueError(f"{name} has {column.size} entries, but there are {size} outcomes.")
    return {name: np.broadcast_to(column.ravel(), size) for name, column in columns.items()}


def _indices(name: str, values: ArrayLike, count: int) -> NDArray[np.uint32]:
    array = np.ravel(values)
    if array.size == 0:
        return array.astype(np.uint32)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be whole numbers, not {array[:1].tolist()[0]!r}.")
    if array.min() < 0 or array.max() >= count:
        wrong = array[(array < 0) | (array >= count)][0]
        raise ValueError(f"{name} {wrong} is out of range: it must be from 0 to {count - 1}.")
    return array.astype(np.uint32, copy=False)


def _running_sums(probability: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """Cumulative sums that restart at each pair, since one global sum would round small chances away."""
    sums = np.empty_like(probability)
    lengths = np.diff(offsets)
    for length in np.flatnonzero(np.bincount(lengths)):
        rows = offsets[:-1][lengths == length, None] + np.arange(length)
        sums[rows] = probability[rows].cumsum(axis=1)
    return sums
