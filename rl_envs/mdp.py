"""A finite Markov decision process: immutable and validated. `OutcomeTable` has its arrays."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.outcomes.arrays import outcomes_from_arrays
from rl_envs.outcomes.columns import MAX_PAIRS, PROBABILITY_TOLERANCE, Outcomes, check_size, indices_in_range
from rl_envs.outcomes.dense import DenseOutcomes
from rl_envs.outcomes.details import Details, checked_mask, checked_start
from rl_envs.outcomes.function import MAX_STATES, Actions, Transitions, search
from rl_envs.outcomes.table import OutcomeTable, read_only
from rl_envs.sampling import TableDynamics, running_sums
from rl_envs.support.labels import Labels
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import inside

if TYPE_CHECKING:
    import gymnasium as gym
    from scipy.sparse import sparray, spmatrix

    Matrix: TypeAlias = ArrayLike | sparray | spmatrix | Sequence[sparray | spmatrix]

__all__ = [
    "DEFAULT_GAMMA",
    "EXIT",
    "MAX_PAIRS",
    "MDP",
    "PROBABILITY_TOLERANCE",
    "check_size",
    "checked_gamma",
]

DEFAULT_GAMMA = 0.99
EXIT = "exit"


class Source(NamedTuple):
    """The env that a model was read from, as far as is needed to act in it."""

    observation_space: gym.Space
    action_space: gym.Space
    observations: list[Any] | None  # by state. None if a state can be observed in more than one way
    state: Callable[[gym.Env, Any], Hashable] | None  # of the env and its observation, if that is not enough
    observation_suffices: bool = False  # whether states that look alike have the same best actions
    env: gym.Env | None = None  # to play an estimated model's policy in


def checked_gamma(gamma: float) -> float:
    """The discount as a float, once it is clear that it is from 0 to 1."""
    if isinstance(gamma, bool) or not isinstance(gamma, Real) or not 0 <= float(gamma) <= 1:
        raise ValueError(f"gamma must be a number from 0 to 1, not {gamma!r}.")
    return float(gamma)


class MDP(OutcomeTable):
    """States, actions, and for each (state, action) pair a list of outcomes.

    `from_function`, `from_arrays` and `rl_envs.tabulate` are the usual ways to make one. The constructor
    takes one entry for each outcome, and a scalar stands for all of them. An action with no outcomes in a
    state is illegal there, and acts as the first legal one. A state with no outcomes at all is terminal.

    Args:
        n_states: How many states there are.
        n_actions: How many actions there are.
        state: The index of the state that each outcome starts from.
        action: The index of its action.
        next_state: The index of the state that it leads to.
        probability: Its probability. Repeated outcomes add up, and keep their order within a pair.
        reward: Its mean reward.
        terminated: Whether it ends the episode.
        noise: The standard deviation of Gaussian noise on its reward.
        gamma: The discount, 0.99 by default.
        **details: `start` is a state, probabilities by index, or {state: probability}; the default is the
            first state. `states` and `actions` are your own values for them, and `state_names` and
            `action_names` are text. In the states listed in `exits`, action 0 is called "exit".
            `mask[s, a]` is advice to learners on what to try, like Taxi's.

    Example:
        >>> coin = MDP(2, 1, state=0, action=0, next_state=[0, 1], probability=0.5, reward=[1, 0])
        >>> coin.outcomes(0, 0)
        [(0.5, 0, 1.0, False), (0.5, 1, 0.0, True)]
    """

    gamma: float
    mask: NDArray[np.bool_]  # [s, a]: what learners are told that they may do
    exits: NDArray[np.bool_]  # [s]
    caveat: str | None  # why the model is not exact
    samples: int | None  # of each pair, if the model was estimated from samples
    if TYPE_CHECKING:
        state_labels: Labels
        action_labels: Labels
        source: Source | None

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
        gamma: float | None = None,
        **details: Unpack[Details],
    ) -> None:
        n_states, n_actions = operator.index(n_states), operator.index(n_actions)
        check_size(n_states, n_actions, np.size(state))
        outcomes = Outcomes.in_any_order(
            n_states,
            n_actions,
            state=state,
            action=action,
            next_state=next_state,
            probability=probability,
            reward=reward,
            noise=noise,
            terminated=terminated,
        )
        self._build(outcomes, gamma, **details)

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Outcomes | DenseOutcomes,
        gamma: float | None,
        loops_end: bool = False,
        **details: Unpack[Details],
    ) -> MDP:
        """For builders that already have the outcomes in order.

        With `loops_end`, a state in which every action stays and pays nothing is terminal.
        """
        mdp = cls.__new__(cls)
        mdp._build(outcomes, gamma, loops_end, **details)
        return mdp

    @classmethod
    def from_env(cls, env: gym.Env) -> MDP:
        """The MDP of an env: its own, its toy-text table `P`, or what `rl_envs.tabulate` reads out of it."""
        return resolve_name("rl_envs.building.inspection:finite_world")(env).mdp  # which needs this class

    @classmethod
    def from_arrays(
        cls,
        P: Matrix,
        R: Matrix,
        gamma: float | None = None,
        *,
        layout: Literal["state-first", "action-first"] | None = None,
        pairs: tuple[ArrayLike, ArrayLike] | None = None,
        noise: ArrayLike = 0.0,
        terminated: ArrayLike = False,
        **details: Unpack[Details],
    ) -> MDP:
        """The MDP of a transition array and a reward array, dense or sparse.

        A row of zeros in P, or a reward that is −∞ or masked, makes an action illegal. A state in which every
        action stays and pays nothing is terminal.

        Args:
            P: The probabilities, arranged as `layout` or `pairs` says.
            R: The rewards: R[s], R[s, a], one for each row of P, or one for each entry of P.
            gamma: The discount, 0.99 by default.
            layout: "state-first" for P[s, a, s'] or (S·A, S). "action-first" for P[a, s, s'], a list of
                matrices or (A·S, S). It is needed only where the shape can be read both ways.
            pairs: (states, actions), where P has one row for each legal pair.
            noise: As for `MDP`: one number, or one for each outcome in order of state, action and next state.
            terminated: Likewise.
            **details: The start, the names and so on, as for `MDP`.

        Returns:
            The MDP. It holds copies, so later edits to P and R do not reach it.

        Example:
            >>> stay, swap, reset = [[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [1, 0]]
            >>> MDP.from_arrays([stay, swap, reset], [0, 1], gamma=0.9)
            MDP(2 states, 3 actions, gamma=0.9)
        """
        columns = {"noise": np.asarray(noise, float), "terminated": np.asarray(terminated, bool)}
        outcomes = outcomes_from_arrays(P, R, layout, pairs, **columns)
        mdp = cls.from_outcomes(outcomes, gamma, loops_end=True, **details)
        return mdp if "start" in details else mdp.all_reachable()

    @classmethod
    def from_function(
        cls,
        transitions: Transitions,
        start: Hashable | Mapping[Any, float],
        actions: Actions,
        gamma: float | None = None,
        max_states: int = MAX_STATES,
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
        outcomes, states, every_action, first = search(transitions, start, actions, max_states)
        details = Details(start=first, states=states, actions=every_action)
        return cls.from_outcomes(outcomes, gamma, loops_end=True, **details).all_reachable()

    def replace(
        self, *, gamma: float | None = None, start: ArrayLike | Hashable | Mapping[Any, float] = None
    ) -> MDP:
        """The same MDP with another discount or start. The two share their outcomes, so this is quick."""
        mdp = copy.copy(self)
        if gamma is not None:
            mdp._set(gamma=checked_gamma(gamma))
        if start is not None:
            mdp._set(start=checked_start(start, self.state_labels))
            vars(mdp).pop("reachable", None)
        return mdp

    def marked(self, caveat: str | None, samples: int | None = None, source: Source | None = None) -> MDP:
        """For builders: the same MDP, with a record of where it came from and how far to trust it."""
        mdp = copy.copy(self)
        mdp._set(caveat=caveat, samples=samples, source=source or self.source)
        return mdp

    def all_reachable(self) -> MDP:
        """For builders: the same MDP, with every state `reachable`, as where any may be the start."""
        mdp = copy.copy(self)
        mdp._set(reachable=np.ones(self.n_states, bool))
        return mdp

    @property
    def states(self) -> Sequence[Any]:
        """Each state as its author gave it: a value, a name, or else its index."""
        return self.state_labels.values

    @property
    def actions(self) -> Sequence[Any]:
        """Each action as its author gave it: a value, a name, or else its index."""
        return self.action_labels.values

    @property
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

    def is_same_as(self, other: MDP) -> bool:
        """Whether the two have the same names, numbers and order of outcomes."""
        fields = ["state_names", "action_names", "gamma", "start", "mask", "exits", "caveat", "samples"]
        fields += ["offsets", "probability", "next_state", "reward", "noise", "terminated"]
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in fields)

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
    def dynamics(self) -> TableDynamics:
        """The outcomes laid out for sampling."""
        pairs = (self.acts_as + np.arange(0, self.legal.size, self.n_actions)[:, None]).ravel()
        start_states = np.flatnonzero(self.start)
        arrays = (
            self.offsets[pairs].astype(np.uint32),
            (self.offsets[pairs + 1] - 1).astype(np.uint32),
            running_sums(self.probability, self.offsets),
            self.next_state,
            self.reward,
            self.noise,
            self.terminated,
            start_states.astype(np.uint32),
            self.start[start_states].cumsum(),
        )
        return TableDynamics(self.n_actions, *map(read_only, arrays))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An MDP cannot be changed. Build a new one with another {name}.")

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "dynamics"}
        return state | {"source": self.source and self.source._replace(env=None)}  # an env may not pickle

    def __copy__(self) -> MDP:
        mdp = object.__new__(type(self))
        vars(mdp).update(vars(self))
        vars(mdp).pop("dynamics", None)  # which depends on the start
        return mdp

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def __deepcopy__(self, memo: object) -> MDP:
        return self

    def __repr__(self) -> str:
        caveat = f", {self.caveat}" if self.caveat else ""
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma:g}{caveat})"

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)
        for value in fields.values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def _describe(self, state: int, action: int) -> str:
        return f"state {self.state_names[state]!r}, action {self.action_name(state, action)!r}"

    def _build(
        self,
        outcomes: Outcomes | DenseOutcomes,
        gamma: float | None,
        loops_end: bool = False,
        **details: Unpack[Details],
    ) -> None:
        if unknown := details.keys() - Details.__annotations__:
            raise TypeError(unknown_name("keyword", unknown.pop(), Details.__annotations__))
        n_states, n_actions = outcomes.shape
        exits = indices_in_range("exits", details.get("exits", ()), n_states)
        self._set(
            n_states=n_states,
            n_actions=n_actions,
            gamma=checked_gamma(DEFAULT_GAMMA if gamma is None else gamma),
            state_labels=Labels("state", n_states, details.get("states"), details.get("state_names")),
            action_labels=Labels("action", n_actions, details.get("actions"), details.get("action_names")),
            exits=np.bincount(exits, minlength=n_states) > 0,
            caveat=None,
            samples=None,
            source=None,
        )
        self._set(**outcomes.stored(self._describe, loops_end))
        with inside("start"):
            start = checked_start(details["start"], self.state_labels) if "start" in details else None
        self._set(start=np.eye(1, n_states)[0] if start is None else start)
        with inside("masked"):
            self._set(mask=checked_mask(details.get("mask"), self.legal))
