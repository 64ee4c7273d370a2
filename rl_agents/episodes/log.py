"""An immutable log of episodes, stored as one array per column."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.mdp import EXIT, checked_gamma
from rl_envs.support.atomic import replacing
from rl_envs.support.cells import name_cells
from rl_envs.support.names import unknown_name

COLUMNS = ("episode", "state", "action", "next_state", "reward")
USUAL_ACTIONS = ("north", "east", "south", "west", "left", "right", EXIT)  # "East" in a file is "east"
TERMINATED = -1

Step = tuple[str, str, str | None, float]

_DIGITS = re.compile(r"([0-9]+)")
_ROWS_AT_ONCE = 65_536


class Episodes:
    """Steps in the order in which they happened. `len()` counts episodes, and `n_steps` steps.

    `state`, `action` and `next_state` are indices into `state_names` and `action_names`, which hold the
    names in use in natural order (S2 before S10). `next_state` is −1 where the step terminated. `last`
    marks each episode's last step, so a last step with a next state was cut short.

    `probability` is how likely whoever made the log was to take each action, or None if that is unknown.
    If `separate`, the steps are unrelated transitions, and each counts as an episode of its own.

    The constructor takes names in any order and renumbers them. `source` and `rows` say which file and
    which of its rows the steps came from.
    """

    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    state: NDArray[np.int64]
    action: NDArray[np.int64]
    next_state: NDArray[np.int64]
    reward: NDArray[np.float64]
    last: NDArray[np.bool_]
    probability: NDArray[np.float64] | None = None
    separate: bool = False
    _source: str
    _rows: NDArray[np.int64] | None

    def __init__(
        self,
        state_names: Sequence[str],
        action_names: Sequence[str],
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        reward: ArrayLike,
        last: ArrayLike,
        *,
        probability: ArrayLike | None = None,
        separate: bool = False,
        source: str = "",
        rows: NDArray[np.int64] | None = None,
    ) -> None:
        states, actions, next_states = (np.asarray(codes, np.int64) for codes in (state, action, next_state))
        rewards, lasts = np.array(reward, float), np.array(last, bool)
        if {column.shape for column in (states, actions, next_states, rewards, lasts)} != {(states.size,)}:
            raise ValueError("state, action, next_state, reward and last need one entry for each step.")
        state_names, new_state = _in_natural_order(
            "state", state_names, np.append(states, next_states[next_states != TERMINATED])
        )
        action_names, new_action = _in_natural_order("action", action_names, actions)
        self.__setstate__(
            {
                "state_names": state_names,
                "action_names": action_names,
                "state": new_state[states],
                "action": new_action[actions],
                "next_state": new_state[next_states],
                "reward": rewards,
                "last": lasts,
                "probability": None if probability is None else np.array(probability, float),
                "separate": separate,
                "_source": source,
                "_rows": rows,
            }
        )
        self._check()

    @classmethod
    def from_steps(cls, episodes: Iterable[Iterable[Sequence[object]]]) -> Episodes:
        """From a list of episodes, each a list of (state, action, next state or None, reward).

        A fifth entry in every step is the probability with which its action was chosen.

        Example:
            >>> Episodes.from_steps([[("B", "east", "C", -1), ("C", "exit", None, 10)]])
            Episodes(1 episode, 2 steps, 2 states, 2 actions)
        """
        states: dict[str, int] = defaultdict(count().__next__)
        actions: dict[str, int] = defaultdict(count().__next__)
        state, action, next_state, reward, last, probability = [], [], [], [], [], []
        for number, episode in enumerate(episodes, 1):
            steps: list[Any] = list(episode)
            if not steps:
                raise ValueError(f"Episode {number} has no steps.")
            for place, step in enumerate(steps, 1):
                try:
                    here, move, there, paid, *rest = [] if isinstance(step, str) else list(step)
                    reward.append(float(paid))
                    if rest:
                        (chosen_with,) = rest
                        probability.append(float(chosen_with))
                except (TypeError, ValueError):
                    form = "(state, action, next state or None, reward)"
                    raise ValueError(f"Step {place} of episode {number} is {step!r}, not {form}.") from None
                state.append(states[str(here)])
                action.append(actions[str(move)])
                next_state.append(TERMINATED if there is None else states[str(there)])
                last.append(place == len(steps))
        columns = state, action, next_state, reward, last
        return cls(list(states), list(actions), *columns, probability=probability or None)

    @property
    def n_steps(self) -> int:
        """The number of steps in all the episodes."""
        return self.last.size

    def where(self, step_index: int | np.integer) -> str:
        """A step's place, for messages: "row 7 of log.csv", or "step 2 of episode 3"."""
        if self._rows is not None:
            return f"row {self._rows[step_index]} of {self._source}"
        earlier_ends = np.flatnonzero(self.last[:step_index])
        return f"step {step_index - earlier_ends.max(initial=-1)} of episode {earlier_ends.size + 1}"

    def returns(self, gamma: float = 1.0) -> NDArray[np.float64]:
        """Σ γ^t r_t for each episode. One that was cut short counts the rewards that it has."""
        bounds = self._bounds()
        t = np.arange(self.n_steps) - np.repeat(bounds[:-1], np.diff(bounds))
        return np.add.reduceat(checked_gamma(gamma) ** t * self.reward, bounds[:-1])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as a CSV file that `read_episodes` reads back exactly."""
        states = np.array([*name_cells(self.state_names), ""], object)
        actions = np.array(name_cells(self.action_names, USUAL_ACTIONS), object)
        episode = self.last.cumsum() - self.last + 1
        with replacing(path) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            if not "".join([*states, *actions]).isascii():
                text.write("\ufeff")  # without this mark, Excel garbles such names
            writer = csv.writer(text)
            headings = list(COLUMNS[1:] if self.separate else COLUMNS)
            headings += [] if self.probability is None else ["probability"]
            writer.writerow(headings)
            for first in range(0, self.n_steps, _ROWS_AT_ONCE):
                part = slice(first, first + _ROWS_AT_ONCE)
                cells = {
                    "episode": episode[part].tolist(),
                    "state": states[self.state[part]],
                    "action": actions[self.action[part]],
                    "next_state": states[self.next_state[part]],
                    "reward": [repr(reward).removesuffix(".0") for reward in self.reward[part].tolist()],
                    "probability": [] if self.probability is None else self.probability[part].tolist(),
                }
                writer.writerows(zip(*(cells[heading] for heading in headings), strict=True))
            text.detach()

    def __len__(self) -> int:
        return int(np.count_nonzero(self.last))

    def __iter__(self) -> Iterator[list[Step]]:
        states = np.array([*self.state_names, None], object)
        actions = np.array(self.action_names, object)
        columns = states[self.state], actions[self.action], states[self.next_state], self.reward
        for first, end in pairwise(self._bounds().tolist()):
            yield list(zip(*(column[first:end].tolist() for column in columns), strict=True))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Episodes):
            return NotImplemented
        return (self.state_names, self.action_names) == (other.state_names, other.action_names) and all(
            np.array_equal(getattr(self, column), getattr(other, column))
            for column in ("state", "action", "next_state", "reward", "last", "probability", "separate")
        )

    def __repr__(self) -> str:
        counts = {
            "episode": len(self),
            "step": self.n_steps,
            "state": len(self.state_names),
            "action": len(self.action_names),
        }
        parts = [f"{number:,} {noun}{'s' * (number != 1)}" for noun, number in counts.items()]
        if self.separate:
            parts[:2] = [f"{self.n_steps:,} separate transition{'s' * (self.n_steps != 1)}"]
        elif cut_short := np.count_nonzero(self.next_state[self.last] != TERMINATED):
            parts[0] += f" ({cut_short:,} cut short)"
        return f"Episodes({', '.join(parts)})"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Episodes cannot be changed. Build new ones with another {name}.")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(fields)

    def _bounds(self) -> NDArray[np.int64]:
        return np.append(0, np.flatnonzero(self.last) + 1)

    def _check(self) -> None:
        if self.n_steps and not self.last[-1]:
            raise ValueError("The final step must be marked as the last of its episode.")
        if (wrong := ~np.isfinite(self.reward)).any():
            first = wrong.argmax()
            raise ValueError(
                f"In {self.where(first)}, the reward {self.reward[first]} is not a finite number."
            )
        if self.separate and not self.last.all():
            raise ValueError("Each separate transition must be marked as the last of its episode.")
        if self.probability is not None:
            if self.probability.shape != self.reward.shape:
                raise ValueError("Give a probability for every step, or for none.")
            if (wrong := ~((self.probability > 0) & (self.probability <= 1))).any():
                raise ValueError(
                    f"In {self.where(wrong.argmax())}, the probability of the action taken must be above 0 "
                    f"and at most 1, not {self.probability[wrong.argmax()]}."
                )
        if (broken := ~self.last[:-1] & (self.next_state[:-1] != self.state[1:])).any():
            raise ValueError(self._why_broken(int(broken.argmax())))

    def _why_broken(self, step: int) -> str:
        before, after = self.where(step), self.where(step + 1)
        if self.next_state[step] == TERMINATED:
            return (
                f"In {after}, the episode goes on although {before} ended it. "
                "Give that step a next_state, or start a new episode here."
            )
        arrived, left = self.next_state[step], self.state[step + 1]
        message = (
            f"In {after}, the chain of states is broken: the state is {self.state_names[left]!r}, "
            f"but {before} led to {self.state_names[arrived]!r}."
        )
        uses = np.bincount(np.append(self.state, self.next_state[self.next_state != TERMINATED]))
        rare, other = sorted((left, arrived), key=uses.__getitem__)
        if uses[rare] == 1 < uses[other]:  # a name that occurs nowhere else looks misspelt
            known = [self.state_names[other], *(self.state_names[s] for s in np.flatnonzero(uses > 1))]
            message += " " + unknown_name("state", self.state_names[rare], known)
        return message


def _in_natural_order(
    kind: str, names: Sequence[str], codes: NDArray[np.int64]
) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The names that `codes` use, sorted, and each old code's new one. −1 stays −1."""
    if codes.size and not 0 <= codes.min() <= codes.max() < len(names):
        raise ValueError(f"Each {kind} must be an index into the {len(names)} {kind} names.")
    in_use = np.flatnonzero(np.bincount(codes)).tolist()
    used = {str(names[code]): code for code in in_use}
    if len(used) != len(in_use):
        raise ValueError(f"The {kind} names must all differ.")
    ordered = tuple(sorted(used, key=_natural_key))
    new_code = np.full(len(names) + 1, TERMINATED)
    new_code[[used[name] for name in ordered]] = np.arange(len(ordered))
    return ordered, new_code


def _natural_key(name: str) -> tuple[str, str]:
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.casefold()), name
