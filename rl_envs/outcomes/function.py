"""Outcomes from a function that lists them, by breadth-first search from the start."""

from __future__ import annotations

import random
import reprlib
import sys
import time
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.outcomes.columns import MAX_PAIRS, ROUNDING, Outcomes, check_size
from rl_envs.support.progress import search_progress
from rl_envs.support.validation import whole_number

MAX_STATES = 2_000_000
MAX_OUTCOMES = 50_000_000
MAX_PER_STATE = 5_000_000  # actions of one state, and outcomes of one action
BYTES_PER_STATE = 500  # on average at the limit, which stops a state that holds its whole history
DIVE_AFTER = 300_000  # outcomes, after which one depth-first search looks for states that never end
PAIRS_ASKED_AGAIN, FEWEST_ASKED_AGAIN = 2000, 30  # the latter however slow the function is
_END = -1  # the number of the next state None

Transitions = Callable[[Any, Any], Iterable[Sequence[Any]]]
Actions = Iterable[Hashable] | Callable[[Any], Iterable[Hashable]]


class Found(NamedTuple):
    """What a search found."""

    outcomes: Outcomes
    states: list[Hashable]
    actions: list[Hashable]
    start: NDArray[np.float64]


def search(
    transitions: Transitions, start: Hashable | Mapping[Any, float], actions: Actions, max_states: int
) -> Found:
    """See `MDP.from_function`."""
    max_states = whole_number("max_states", max_states, 1)
    listed = None if callable(actions) else _action_list(actions)
    found = OutcomeList(start if isinstance(start, Mapping) else {_hashable(start): 1.0}, listed or ())

    def legal(state: Hashable) -> list[Hashable]:
        return _action_list(actions(state), state) if callable(actions) else listed or []

    has_dived, began = False, time.perf_counter()
    with search_progress("Finding states") as report:
        for done, number in enumerate(found.live, 1):  # the list grows as states are found
            state = found.states[number]
            for action in legal(state):
                found.add(number, action, transitions(state, action))
                found.check_limits(max_states)
            report(done, len(found.live))
            if not has_dived and len(found) > DIVE_AFTER:
                has_dived = True
                _dive(transitions, legal, found.states[found.live[-1]], set(found.states), max_states)
    if not found.actions:
        raise ValueError("No start state has an action, so there is nothing to decide.")
    if not str(getattr(transitions, "__module__", "")).startswith("rl_envs."):  # ours are known to
        _check_that_it_repeats(transitions, legal, found, 0.01 + (time.perf_counter() - began) / 20)
    return found.in_order(sort_actions=listed is None)


def _check_that_it_repeats(
    transitions: Transitions, legal: Callable[[Any], list[Hashable]], found: OutcomeList, seconds: float
) -> None:
    """Refuse a function that draws one outcome where it should list them all, by asking it again."""
    deadline = time.perf_counter() + seconds
    for count, (state, action) in enumerate(found.some_pairs(PAIRS_ASKED_AGAIN)):
        if action not in legal(state):
            raise ValueError(f"In state {reprlib.repr(state)}, the function gives other actions each time.")
        first, second = ([*map(tuple, transitions(state, action))] for _ in range(2))
        if first != second and repr(first) != repr(second):  # a NaN gets an error of its own
            raise ValueError(
                f"In state {reprlib.repr(state)}, action {reprlib.repr(action)}, transitions gives other "
                "outcomes each time. It must list every outcome with its probability, and draw nothing at "
                "random. To keep the draws, write an env and give it to rl_envs.tabulate."
            )
        if count >= FEWEST_ASKED_AGAIN and time.perf_counter() > deadline:
            return


def _dive(
    transitions: Transitions,
    legal: Callable[[Any], list[Hashable]],
    state: Hashable,
    seen: set[Hashable],
    max_states: int,
) -> None:
    """Search depth first. If states never end, this passes the limit long before the breadth-first search.

    That tries every action in every state, where this mostly needs only the one that worked last.
    """
    worked: Hashable = None
    while True:
        actions = legal(state)
        for action in chain([worked] if worked in actions else [], reversed(actions)):
            try:
                outcomes = islice(transitions(state, action), MAX_PER_STATE)
                new = [row[1] for row in outcomes if row[0] > 0 and row[1] not in seen and not any(row[3:])]
            except (TypeError, LookupError):
                return  # the search will come to this fault, and name it
            if new := [there for there in new if there is not None]:
                break
        else:
            return
        seen.update(new)
        state, worked = new[-1], action
        _check_states(len(seen), state, max_states)


def _check_states(count: int, latest: Hashable, max_states: int) -> None:
    if count % 997 == 0 or count > max_states:
        try:
            repr(latest)
        except (RecursionError, ValueError):  # such as ((((), a), b), c), which takes ever longer to look up
            raise ValueError(
                f"After {count:,} states, they have grown too large. Put a bound on whatever grows."
            ) from None
    if count > max_states:
        raise ValueError(
            f"More than {max_states:,} states can be reached, such as {reprlib.repr(latest)}. "
            "If they never end, put a bound on whatever grows. If they do, raise max_states."
        )
    if count * sys.getsizeof(latest) > max(MAX_STATES, max_states) * BYTES_PER_STATE:
        raise ValueError(
            f"After {count:,} states, they have grown as large as {reprlib.repr(latest)}, which takes "
            f"{sys.getsizeof(latest):,} bytes. Put a bound on whatever grows, or else raise max_states."
        )


class OutcomeList:
    """Collects outcomes, and numbers states and actions as they first appear."""

    def __init__(self, start: Mapping[Any, float], actions: Iterable[Hashable] = ()) -> None:
        if None in start:
            raise ValueError("None cannot be a start state: it stands for the end of the episode.")
        self.start = {state: probability for state, probability in start.items() if probability != 0}
        self.states: list[Hashable] = list(self.start)
        self.actions = {action: number for number, action in enumerate(actions)}
        self._numbers = {None: _END} | {state: number for number, state in enumerate(self.states)}
        # Typed arrays take 8 bytes a number, where a list of Python numbers takes 32.
        self._pairs = array("q")  # for each pair: its state, its action, and where its outcomes stop
        self._probability, self._next_state, self._reward = array("d"), array("q"), array("d")
        self._ending = array("q")  # the outcomes that said that they end the episode
        self.live = list(range(len(self.states)))  # the states in which an episode can go on
        self._only_ended_in: set[int] = set()

    def __len__(self) -> int:
        return len(self._next_state)

    def add(self, state: int, action: Hashable, outcomes: Iterable[Sequence[Any]]) -> None:
        """Record the (probability, next state, reward) or (..., terminated) of each outcome of one pair."""
        numbers, states, first = self._numbers, self.states, len(self._next_state)
        if not isinstance(outcomes, Iterable):
            raise self._malformed(state, action, outcomes)
        count = 0
        for count, outcome in enumerate(islice(outcomes, MAX_PER_STATE), 1):  # noqa: B007
            try:
                probability, next_state, reward = outcome if len(outcome) == 3 else outcome[:-1]
                if probability == 0 or -ROUNDING < probability < 0:  # such as 1 - 0.8 - 0.2
                    continue
                ends = len(outcome) == 4 and outcome[3]
                number = numbers.get(next_state)
                if number is None:
                    number = numbers[next_state] = len(states)
                    states.append(next_state)
                    self._only_ended_in.add(number)
                if number in self._only_ended_in and not ends:
                    self._only_ended_in.remove(number)
                    self.live.append(number)
                self._probability.append(probability)
                self._reward.append(reward)
                if ends:
                    self._ending.append(len(self._next_state))
                self._next_state.append(number)
            except (TypeError, ValueError, LookupError, OverflowError):
                raise self._malformed(state, action, outcome) from None
        if count == MAX_PER_STATE:
            raise ValueError(f"{self._where(state, action)} the outcomes go past the limit of {count:,}.")
        if count and len(self._next_state) == first:
            raise ValueError(f"{self._where(state, action)} probabilities sum to 0, not 1.")
        if count:
            action_number = self.actions.setdefault(action, len(self.actions))
            self._pairs.extend((state, action_number, len(self._next_state)))

    def some_pairs(self, count: int) -> Iterator[tuple[Hashable, Hashable]]:
        """States with an action of theirs, from all over the list."""
        actions = list(self.actions)
        for place in random.Random(0).choices(range(0, len(self._pairs), 3), k=count) if self._pairs else ():
            yield self.states[self._pairs[place]], actions[self._pairs[place + 1]]

    def check_limits(self, max_states: int) -> None:
        """Stop a search that is not going to end."""
        _check_states(len(self.states), self.states[-1], max_states)
        if len(self._next_state) > MAX_OUTCOMES or len(self.states) * len(self.actions) > MAX_PAIRS:
            raise ValueError(
                f"The search has found {len(self.states):,} states, {len(self.actions):,} actions and "
                f"{len(self._next_state):,} outcomes, and is not over. The limits are {MAX_OUTCOMES:,} "
                f"outcomes and {MAX_PAIRS:,} states × actions. Put a bound on whatever grows: the latest "
                f"state is {reprlib.repr(self.states[-1])}."
            )

    def in_order(self, sort_actions: bool = False) -> Found:
        """Everything so far, with the states sorted where they can be compared."""
        states, state_rank = in_order(self.states)
        actions, action_rank = in_order(list(self.actions), sort_actions)
        state, action, stop = np.array(self._pairs).reshape(-1, 3).T
        counts = np.diff(stop, prepend=0)
        state, next_state = np.repeat(state_rank[state], counts), np.asarray(self._next_state)
        terminated = next_state == _END
        next_state = np.where(terminated, state, state_rank[next_state])
        terminated[np.asarray(self._ending)] = True
        check_size(len(states), len(actions))
        start = np.zeros(len(states))
        start[state_rank[: len(self.start)]] = list(self.start.values())
        outcomes = Outcomes.in_any_order(
            len(states),
            len(actions),
            state=state,
            action=np.repeat(action_rank[action], counts),
            next_state=next_state,
            probability=self._probability,
            reward=self._reward,
            noise=0.0,
            terminated=terminated,
        )
        return Found(outcomes, states, actions, start)

    def _where(self, state: int, action: Hashable) -> str:
        return f"In state {reprlib.repr(self.states[state])}, action {reprlib.repr(action)},"

    def _malformed(self, state: int, action: Hashable, outcome: object) -> ValueError:
        return ValueError(
            f"{self._where(state, action)} transitions gave {reprlib.repr(outcome)}. It must yield "
            "(probability, next state, reward) for each outcome: two numbers, and between them a hashable "
            "state, such as a number or a tuple, and not a list or an array."
        )


def in_order(values: list[Any], sort: bool = True) -> tuple[list[Any], NDArray[np.uint32]]:
    """The values sorted, if they can be compared, and the new place of each."""
    try:
        order = sorted(range(len(values)), key=values.__getitem__) if sort else list(range(len(values)))
    except TypeError:
        order = list(range(len(values)))
    return [values[index] for index in order], np.argsort(order).astype(np.uint32)


def _action_list(actions: Any, state: Hashable = None) -> list[Hashable]:
    where = "" if state is None else f" in state {reprlib.repr(state)}"
    try:
        if isinstance(actions, str):
            raise TypeError
        listed = list(dict.fromkeys(islice(actions, MAX_PER_STATE)))
    except TypeError:
        raise ValueError(
            f"The actions{where} must be a list of hashable values, such as range(3) or ['stay', 'go'], "
            f"not {reprlib.repr(actions)}. A terminal state has the empty list."
        ) from None
    if len(listed) == MAX_PER_STATE:
        raise ValueError(f"The actions{where} go past the limit of {MAX_PER_STATE:,}.")
    return listed


def _hashable(start: Any) -> Hashable:
    try:
        hash(start)
    except TypeError:
        raise ValueError(
            f"start must be a hashable state, such as a tuple, or {{state: probability}}, not {start!r:.60}."
        ) from None
    return start
