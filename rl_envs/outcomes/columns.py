"""Outcomes as columns of numbers: their limits, their checks, and their order by (state, action) pair."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.support.validation import FieldError

MAX_PAIRS = 50_000_000
MAX_OUTCOMES = 200_000_000
PROBABILITY_TOLERANCE = 1e-6
ROUNDING = 1e-12  # how far arithmetic such as 1 − 0.8 − 0.2 may miss


def check_size(n_states: int, n_actions: int, n_outcomes: int = 0) -> None:
    """Refuse an MDP that is empty, or too large to hold."""
    if n_states < 1 or n_actions < 1:
        raise ValueError("An MDP needs at least one state and one action.")
    if n_states * n_actions > MAX_PAIRS:
        raise ValueError(f"{n_states:,} states × {n_actions:,} actions is past the limit of {MAX_PAIRS:,}.")
    if n_outcomes > MAX_OUTCOMES:
        raise ValueError(f"{n_outcomes:,} outcomes is past the limit of {MAX_OUTCOMES:,}.")


def indices_in_range(name: str, values: ArrayLike, count: int) -> NDArray[np.uint32]:
    """`values` in a row, which must be whole numbers from 0 to `count` − 1. It may share their memory."""
    array = np.ravel(values)
    if not array.size:
        return array.astype(np.uint32)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be whole numbers, not {array[:1].tolist()[0]!r}.")
    # Read as unsigned, a negative number is huge, so one pass finds both faults.
    is_narrow, count = array.dtype == np.int32, min(count, 2**31)
    unsigned = array.view(np.uint32) if is_narrow else np.asarray(array, np.int64).view(np.uint64)
    if unsigned.max() >= count:
        wrong = array[unsigned >= count][0]
        raise ValueError(f"{name} {wrong} is out of range: it must be from 0 to {count - 1}.")
    return unsigned.astype(np.uint32, copy=False)


def borrowed(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view of a user's array. `Outcomes.stored` copies it, unless a step before that has."""
    view = array.view()
    view.setflags(write=False)
    return view


class Outcomes:
    """The outcomes of every pair, one pair after another. Pair (s, a) has the number s·A + a.

    A column of zeros is left out of `columns`. Each step below first checks whether it has anything to do,
    since on a large model every pass over the outcomes costs as much as a sweep of value iteration.
    """

    def __init__(
        self, counts: NDArray[np.int64], columns: dict[str, NDArray[Any]], rows: NDArray[Any] | None = None
    ) -> None:
        self.counts = counts  # [s, a]: how many outcomes the pair has. After a change, call `_recount`
        self.shape = counts.shape
        self.columns = columns  # its own copies, or else `borrowed`
        self.rows = rows  # by outcome: its place in the input, if that was in another order
        self.pair_reward: NDArray[np.float64] | None = None  # [s, a], in place of a column of rewards
        self.are_normalised = False  # the probabilities are known to be above 0, and to sum to 1
        self._reward_size = 0.0
        self._free_loops = np.zeros(0, np.int64)

    @classmethod
    def in_any_order(cls, n_states: int, n_actions: int, **arrays: Any) -> Outcomes:
        """From the columns that `MDP` takes, where a scalar stands for every outcome."""
        columns = _same_length(
            state=indices_in_range("state", arrays["state"], n_states),
            action=indices_in_range("action", arrays["action"], n_actions),
            next_state=indices_in_range("next_state", arrays["next_state"], n_states),
            **{name: np.asarray(arrays[name], float) for name in ("probability", "reward", "noise")},
            terminated=np.asarray(arrays["terminated"], bool),
        )
        pair = columns.pop("state").astype(np.int64) * n_actions + columns.pop("action")
        rows = np.argsort(pair, kind="stable") if (pair[1:] < pair[:-1]).any() else None
        for name, column in list(columns.items()):
            if name in ("next_state", "probability") or column.any():
                columns[name] = column.copy() if rows is None else column[rows]
            else:
                del columns[name]
        return cls(np.bincount(pair, minlength=n_states * n_actions).reshape(-1, n_actions), columns, rows)

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """The outcomes of a pair are those from `offsets[pair]` up to `offsets[pair + 1]`."""
        offsets = np.zeros(self.counts.size + 1, np.int64)
        self.counts.cumsum(out=offsets[1:])
        return offsets

    def by_outcome(self, by_pair: NDArray[Any]) -> NDArray[Any]:
        """Each pair's value, repeated for each of its outcomes."""
        return np.repeat(by_pair.ravel(), self.counts.ravel())

    def sums(self, by_outcome: NDArray[Any]) -> NDArray[Any]:
        """[s, a]: the sum over each pair's outcomes."""
        used = self.counts > 0
        sums = np.zeros(used.shape, np.result_type(by_outcome, np.int64))
        sums[used] = self._sums_of_used(by_outcome, sums.dtype)
        return sums

    def _sums_of_used(self, by_outcome: NDArray[Any], dtype: Any = float) -> NDArray[Any]:
        """The same for just the pairs that have outcomes, one after another."""
        n_used = np.count_nonzero(self.counts)
        if n_used == len(by_outcome):  # each has one
            return by_outcome
        used = slice(None) if n_used == self.counts.size else self.counts.ravel() > 0
        return np.add.reduceat(by_outcome, self.offsets[:-1][used], dtype=dtype)

    def add_columns(self, **columns: NDArray[Any]) -> None:
        """Each is a scalar, or has an entry for each outcome."""
        for name, column in columns.items():
            self.columns[name] = _same_length(P=self.columns["probability"], **{name: column})[name].copy()

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drop the other outcomes."""
        self.counts = self.sums(kept)
        self._recount()
        for name, column in self.columns.items():
            self.columns[name] = column[kept]

    def _recount(self) -> None:
        """Forget what followed from the old `counts`."""
        self.rows = None
        vars(self).pop("offsets", None)

    def end_at_free_loops(self) -> None:
        """Make a state terminal if every action stays there and pays nothing: it is a way to write an end."""
        next_state, bounds = self.columns["next_state"], self.offsets[:: self.shape[1]]
        sizes = bounds[1:] - bounds[:-1]
        # A state's first and last outcomes rule out nearly all.
        loops = sizes.nonzero()[0]
        loops = loops[next_state[bounds[loops]] == loops]
        loops = loops[next_state[bounds[loops + 1] - 1] == loops]
        if loops.size and self.pair_reward is not None:
            loops = loops[~((self.counts[loops] > 0) & (self.pair_reward[loops] != 0)).any(axis=1)]
        if not loops.size:
            return
        lengths = sizes[loops]
        starts, state = lengths.cumsum() - lengths, loops.repeat(lengths)
        places = np.arange(len(state)) + (bounds[loops] - starts).repeat(lengths)
        matters = next_state[places] != state
        for name in self.columns.keys() & {"reward", "noise"}:
            matters |= self.columns[name][places] != 0
        is_free = ~np.logical_or.reduceat(matters, starts)
        if 0 < np.count_nonzero(is_free) < len(sizes):  # each keeps one outcome, as its first action
            kept = np.ones(len(next_state), bool)
            kept[places[is_free.repeat(lengths)]] = False
            kept[bounds[loops]] = True
            self.columns = {name: column[kept] for name, column in self.columns.items()}
            self._free_loops = loops[is_free]
            self.counts[self._free_loops] = np.arange(self.shape[1]) == 0
            self._recount()

    def check(self, describe: Callable[[int, int], str]) -> None:
        """Refuse impossible numbers, normalise rounded ones, and drop the outcomes that cannot happen.

        `describe` names a state and an action for the error.
        """

        def refuse(wrong: NDArray[np.bool_], shown: NDArray[Any], what: str) -> None:
            if wrong.any():
                places = np.flatnonzero(wrong)
                rows = places if self.rows is None else self.rows[places]
                first = places[rows.argmin()]
                pair = int(self.offsets.searchsorted(first, "right")) - 1
                where = describe(*divmod(pair, self.shape[1]))
                rule = ", not 1" if what.endswith("sum to") else ", which is not allowed"
                message = f"In {where}, {what} {shown[first]:.10g}{rule}."
                raise FieldError(message, "transitions", int(rows.min()))

        probability = self.columns["probability"]
        are_positive = self.are_normalised or probability.min(initial=1) > 0
        if not are_positive:
            refuse(~(probability >= -ROUNDING), probability, "a probability is")
        reward = self.columns.get("reward")
        if self.pair_reward is not None:
            self._reward_size = _size(self.pair_reward)
            if not self._reward_size < np.inf:  # those of illegal pairs do not matter
                self.pair_reward[self.counts == 0] = 0
                self._reward_size = _size(self.pair_reward)
                reward = None if self._reward_size < np.inf else self.by_outcome(self.pair_reward)
        if reward is not None:
            refuse(~np.isfinite(reward), reward, "a reward is")
        if (noise := self.columns.get("noise")) is not None:
            refuse(~np.isfinite(noise) | (noise < 0), noise, "a reward's noise is")
        # Sums that are off by rounding alone stay as typed, so that writing and reading changes nothing.
        totals = np.ones(0) if self.are_normalised else self._sums_of_used(probability)
        if max(totals.max(initial=1) - 1, 1 - totals.min(initial=1)) > ROUNDING:
            totals = totals.repeat(self.counts[self.counts > 0])
            error = np.abs(totals - 1)
            refuse(error > PROBABILITY_TOLERANCE, totals, "probabilities sum to")
            self.columns["probability"] = probability / np.where(error > ROUNDING, totals, 1)
        if not are_positive:
            self.keep(probability > 0)

    def stored(self, describe: Callable[[int, int], str], loops_end: bool) -> dict[str, Any]:
        """The fields of an MDP, once checked. A state with no outcomes gets one that stays and ends."""
        self.check(describe)
        if loops_end:
            self.end_at_free_loops()
        columns, bounds = self.columns, self.offsets[:: self.shape[1]]
        terminal = bounds[1:] == bounds[:-1]
        if (ends := terminal.nonzero()[0]).size:
            stay: dict[str, Any] = {"next_state": ends, "probability": 1}
            for name, column in columns.items():  # one at a time, so that the MDP is never in memory twice
                columns[name] = np.insert(column, bounds[ends], stay.get(name, 0))
            self.counts[ends, 0] = 1
            self._recount()
        for name, column in columns.items():
            columns[name] = column if column.flags.writeable else column.copy()
        terminal[self._free_loops] = True
        legal, size = self.counts > 0, len(columns["probability"])
        if self.pair_reward is None:
            columns.setdefault("reward", np.zeros(size))
        elif np.count_nonzero(legal) < legal.size:
            np.copyto(self.pair_reward, -np.inf, where=~legal)
        terminated = columns.setdefault("terminated", np.zeros(size, bool))
        if (ends := terminal.nonzero()[0]).size:
            terminated |= terminal.take(columns["next_state"])
            columns["probability"][self.offsets[ends * legal.shape[1]]] = 1
            if self.pair_reward is not None:
                self.pair_reward[ends, 0] = 0
        by_pair = {"offsets": self.offsets, "legal": legal, "pair_reward": self.pair_reward}
        return columns | by_pair | {"terminal": terminal, "reward_size": self._reward_size}


def _size(array: NDArray[np.float64]) -> float:
    """max |array|, or NaN if it has one."""
    return max(array.item(array.argmax()), -array.item(array.argmin()))


def _same_length(**columns: NDArray[Any]) -> dict[str, NDArray[Any]]:
    size = next((column.size for column in columns.values() if column.size != 1), 1)
    for name, column in columns.items():
        if column.size not in (1, size):
            raise ValueError(f"{name} has {column.size} entries, but there are {size} outcomes.")
    return {
        name: column.ravel() if column.size == size else np.broadcast_to(column.ravel(), size)
        for name, column in columns.items()
    }
