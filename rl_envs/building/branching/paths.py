"""Running a piece of code once for each path through the choices that it makes."""

from __future__ import annotations

import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from rl_envs.building.errors import NoModelError, Refusal

MAX_PATHS = 300_000  # of one step or one reset, and fewer in proportion if each has over three draws
MAX_DRAWS = 300  # along one path
NEGLIGIBLE = 1e-17  # a path that is less likely than this is left out
MOST_LEFT_OUT = 1e-10  # the probability of all such paths together

Path = tuple[int, ...]  # the option taken at each choice


class _Choice(NamedTuple):
    chances: Sequence[float]
    site: Hashable  # the line of code that makes it, and the lines that called that one


class _Again(NamedTuple):
    """In place of a result: the path came back to the choice at this depth, as "draw until it fits" does."""

    depth: int


class _FoundError(Exception):
    """Stops a walk at the first result."""


_Leaf = tuple[Path, float, Any]  # with its probability and its result


class Paths:
    """A depth-first walk over a tree of choices. The code is run afresh from the root for each leaf."""

    def __init__(self) -> None:
        self.is_walking = False
        self._path: list[int] = []  # the options to take, which grows when the code goes beyond them
        self._choices: list[_Choice] = []  # those that have been met along it
        self._depth = self._work = 0
        self._trial_length = 0  # of the retries that a loop is being tried with, whose sites are not needed
        self._again: _Again | None = None
        self._not_loops: set[Hashable] = set()  # sites that repeat, but carry something over when they do
        self.refusal: NoModelError | None = None  # why the code was stopped

    def distribution(self, run: Callable[[], Hashable]) -> dict[Any, float]:
        """The probability of each result of `run`."""
        self._run, self._work, self._choices = run, 0, []
        results: dict[Any, float] = defaultdict(float)
        for _, probability, result in self._leaves((), 1.0):
            results[result] += probability
        if math.fsum(results.values()) < 1 - MOST_LEFT_OUT:
            raise _too_many()
        return results

    def first(self, run: Callable[[], Any]) -> Any:
        """The first result of `run` that is not None, if there is one."""

        def stopping() -> None:
            if (result := run()) is not None:
                raise _FoundError(result)

        try:
            self.distribution(stopping)
        except _FoundError as found:
            return found.args[0]

    def choose(self, chances: Sequence[float]) -> int:
        """Which option the present path takes, out of some with these probabilities."""
        depth = self._depth
        if depth < len(self._choices):
            if chances is not self._choices[depth].chances and chances != self._choices[depth].chances:
                self.refuse(_unrepeatable())
        else:
            self._meet(_Choice(chances, self._site() if depth >= self._trial_length else None))
        self._depth += 1
        return self._path[depth]

    def refuse(self, error: NoModelError) -> NoReturn:
        """Stop the code that is being run."""
        self.refusal = self.refusal or error
        raise Refusal

    def _leaves(self, path: Path, probability: float, begun: tuple[Path, Any] | None = None) -> list[_Leaf]:
        """All the ways on from a path. `begun` is a run that has already gone down one of them."""
        whole, result = begun or self._follow(path)
        depth = len(path)
        if len(whole) == depth:
            return [(path, probability, result)]
        choice, taken = self._choices[depth], whole[depth]
        leaves = []
        for option in (taken, *range(taken), *range(taken + 1, len(choice.chances))):
            if (chance := probability * choice.chances[option]) >= NEGLIGIBLE:
                leaves += self._leaves((*path, option), chance, (whole, result) if option == taken else None)
        retries = [leaf for leaf in leaves if type(leaf[2]) is _Again and leaf[2].depth == depth]
        if not retries:
            return leaves
        # If a retry starts afresh, its probability is shared among the other leaves. Otherwise it is no loop.
        others = [leaf for leaf in leaves if type(leaf[2]) is not _Again or leaf[2].depth != depth]
        share = math.fsum(chance for _, chance, _ in retries) / probability
        if self._starts_afresh(path, retries, others, share):
            return [(way, chance / (1 - share), result) for way, chance, result in others]
        self._not_loops.add(choice.site)
        return self._leaves(path, probability)

    def _starts_afresh(self, path: Path, retries: list[_Leaf], others: list[_Leaf], share: float) -> bool:
        """Whether the ways out of a loop give the same results after a retry, and after many."""
        depth, exits = len(path), [leaf for leaf in others if type(leaf[2]) is not _Again]
        if not exits or share > 0.999:
            return False
        choice = self._choices[depth]
        turns = [way[depth:] for way, _, _ in retries]
        if len(turns) * len(exits) <= 1000:
            trials = [*itertools.product(turns, exits)]
        else:
            trials = [
                (turns[i % len(turns)], exits[i % len(exits)]) for i in range(max(len(turns), len(exits)))
            ]
        count = 2
        while share ** (count // 2) > NEGLIGIBLE:
            many = itertools.chain(*itertools.islice(itertools.cycle(turns), count))
            trials.append((tuple(many), exits[count % len(exits)]))
            count += 1 if count < 8 else count
        for before, (way, _, result) in trials:
            longer = path + before + way[depth:]
            del self._choices[depth:]
            if (
                self._follow(longer, depth + len(before)) != (longer, result)
                or self._choices[depth + len(before)] != choice
            ):
                return False
        return True

    def _follow(self, path: Path, trial_length: int = 0) -> tuple[Path, Any]:
        """Run the code along a path and on to a leaf. The choices that were met before must be the same."""
        self._work += max(3, len(path))
        if self._work > 3 * MAX_PATHS:
            raise _too_many()
        del self._choices[len(path) :]
        self._path, self._depth, self._trial_length, self.is_walking = list(path), 0, trial_length, True
        try:
            result = self._run()
        except (Refusal, Exception):  # the code may catch a refusal, and then fail over it
            if self.refusal is None and self._again is None:
                raise
        finally:
            refusal, again = self.refusal, self._again
            self.refusal, self._again, self.is_walking = None, None, False
        if refusal is not None:
            raise refusal
        if self._depth < len(self._choices) and again is None:
            raise _unrepeatable()
        return tuple(self._path[: self._depth]), again or result

    def _meet(self, choice: _Choice) -> None:
        """Take note of a choice that the path has not come to before."""
        depth = self._depth
        if depth >= len(self._path):
            if choice.site not in self._not_loops and choice in self._choices:
                self._again = _Again(self._choices.index(choice))
                raise Refusal
            if depth >= MAX_DRAWS:
                self.refuse(NoModelError(f"one step or reset makes more than {MAX_DRAWS} draws"))
            option = choice.chances.index(max(choice.chances))
            if depth > MAX_DRAWS // 8:  # always taking the likeliest could go round a loop for ever
                possible = [option for option, chance in enumerate(choice.chances) if chance > 0]
                option = possible[hash((depth, 0)) % len(possible)]
            self._path.append(option)
        elif self._path[depth] >= len(choice.chances) or not choice.chances[self._path[depth]]:
            self._again = _Again(-1)  # a trial of a loop has come to a different choice
            raise Refusal
        self._choices.append(choice)

    def _site(self) -> Hashable:
        frame: FrameType | None = sys._getframe()
        lines = []
        while frame is not None and frame.f_code is not Paths._follow.__code__:
            lines.append((id(frame.f_code), frame.f_lasti))
            frame = frame.f_back
        return tuple(lines)


def _too_many() -> NoModelError:
    return NoModelError("the draws of one step or reset can go too many ways")


def _unrepeatable() -> NoModelError:
    return NoModelError(
        "a step that is repeated from the same state with the same draws goes another way, so it depends on "
        "something outside the env, such as a global variable or the clock"
    )
