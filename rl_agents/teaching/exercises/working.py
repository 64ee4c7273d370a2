"""A problem, and one pass through its parts.

A problem's `solve` is written once and run in three ways. With the right rule it gives the key. With a slip
it gives the answers of a student who makes that slip. And when it follows a student's own answers, it gives
what each later answer should then be, which is how work that follows from an earlier slip earns credit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rl_agents.teaching.arithmetic import Line, Term, arguments, fraction, numeral, rounded
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.slips import Slip

EXACT, ROUNDED = 0.005, 0.01  # how far off an answer may be, where the key is exact and where it is rounded
_CLEAR_LEAD = 0.025  # of the best action over the next, so that rounding cannot change which is best


class UnfairError(Exception):
    """This draw has a tie or awkward numbers, or teaches nothing. Another is drawn in its place."""


def require(condition: object) -> None:
    """Give up on this draw unless the `condition` holds."""
    if not condition:
        raise UnfairError


def hundredths(value: float) -> int:
    """For comparing answers. The shift stops a float's error from deciding which way 0.125 rounds."""
    return round(value * 100 + 0.0123)


class Answer(NamedTuple):
    """What belongs in one box."""

    label: str
    value: float  # for a choice, its index
    points: int
    choices: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()  # why each choice is right or wrong, if the choices are sentences
    is_read_off: bool = False  # a choice among the very numbers that an earlier box took the greatest of


@dataclass
class WorkedPart:
    """One lettered question, with its answers and the working that the key shows."""

    question: str
    answers: list[Answer] = field(default_factory=list)
    working: list[Line | str] = field(default_factory=list)


@dataclass
class Problem:
    """One draw of a topic."""

    statement: Callable[[], list[Block]]  # a function, since most draws are thrown away
    solve: Callable[[Work], Mapping[str, object]]  # gives the final values, as `explain` does
    usual: Sequence[Slip]  # each of these must change the answer
    rare: Sequence[Slip] = ()  # `mark` knows these too
    given: Mapping[str, object] = field(default_factory=dict)  # the data, as `explain` takes it
    tolerance: float = EXACT
    slips_change_result: bool = False  # whether each must change the final values, and not only some box

    def worked(
        self,
        slip: Slip | None = None,
        follow: Mapping[int, float] | None = None,
        written: bool = False,
        keeps_digits: bool = False,
    ) -> Work:
        """One pass. `follow` has a student's answers, by their place in this problem from 0."""
        work = Work(() if slip is None else (slip,), follow, written, self.tolerance, keeps_digits)
        work.result = self.solve(work)
        return work


@dataclass
class Work:
    """What `solve` writes its parts and answers on. Each answer is handed back, to be used in the next."""

    slips: tuple[Slip, ...]
    follow: Mapping[int, float] | None  # a student's answers, by their place
    written: bool  # whether the working is kept, for the key
    tolerance: float
    keeps_digits: bool = False  # whether a student's answer that is near enough is carried on in full
    parts: list[WorkedPart] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    result: Mapping[str, object] = field(default_factory=dict)

    def slipped(self, name: str) -> bool:
        """Whether this pass makes that slip."""
        return bool(self.slips) and self.slips[0].name == name

    def shown(self, value: float) -> float:
        """An answer as the key prints it, which is what the tolerance is measured from."""
        return value if self.tolerance == EXACT else rounded(value)

    def is_near(self, typed: float, value: float) -> bool:
        """Whether a typed answer counts as that value."""
        return abs(typed - self.shown(value)) <= self.tolerance + 1e-9

    def term(self, value: float) -> float:
        """The number, as one that records its arithmetic if the working is kept."""
        return Term(float(value)) if self.written else value

    def coefficient(self, value: float) -> Term:
        """A fraction where that keeps an exact key exact. A rounded key stays in decimals."""
        return fraction(value) if self.tolerance == EXACT else Term(value)

    def mean(self, numbers: Sequence[float]) -> float:
        """Their mean, with any slip in averaging."""
        if self.slipped("last-for-mean") or len(numbers) == 1:
            return numbers[-1]
        return sum(map(self.term, numbers)) / self.term(1 if self.slipped("sum-for-mean") else len(numbers))

    def require(self, condition: object) -> None:
        """A demand on the right answers. Wrong ones may be anything."""
        require(condition or self.slips or self.follow is not None)

    def part(self, question: str) -> None:
        """Begin the next lettered part."""
        self.parts.append(WorkedPart(question))

    def note(self, *lines: Line | str) -> None:
        """Add to the key's working."""
        self.parts[-1].working += lines

    def step(self, symbol: str, names: tuple[str, ...], value: float, sign: str = "=") -> float:
        """A result on the way to an answer, which the key shows."""
        self.require(self.tolerance != EXACT or abs(value - round(value, 2)) < 1e-9)
        if self.written:
            self.note(Line.of(symbol, names, sign, value))
        return float(value)

    def number(
        self,
        symbol: str,
        names: tuple[str, ...],
        value: float,
        sign: str = "=",
        when: str = "",
        points: int = 1,
    ) -> float:
        """A box for the number `symbol(names)`. `when` is the rest of its label, such as "after step 2"."""
        value = self.step(symbol, names, value, sign)
        return self._answer(Answer(f"{symbol}{arguments(names)} {when}".strip(), value, points))

    def best(self, label: str, values: Mapping[str, float], is_read_off: bool = False) -> str:
        """A box for the name with the greatest value."""
        if self.slipped("min-for-max"):
            values = {name: -value for name, value in values.items()}
        names, top = tuple(values), max(values.values())
        leaders = [place for place, name in enumerate(names) if top - values[name] < _CLEAR_LEAD]
        self.require(len(leaders) == 1)
        # Where a student's own numbers tie, any of the leaders follows from them.
        chosen = None if self.slips else (self.follow or {}).get(len(self.answers))
        place = int(chosen) if chosen in leaders else names.index(max(names, key=values.__getitem__))
        if self.written:
            self.note(f"{label}: {names[place]}, as {numeral(top)} is the greatest.")
        return names[int(self._answer(Answer(label, place, 1, names, is_read_off=is_read_off)))]

    def unknown(self, symbol: str, left: Callable[[float], float], right: Callable[[float], float]) -> float:
        """A box for the value of `symbol` at which two sides are equal. Both are linear in it."""
        offset = float(left(0.0) - right(0.0))
        slope = float(left(1.0) - right(1.0)) - offset
        self.require(abs(slope) > 0.05)
        if self.written:
            sides = [side(Term(1, symbol)) for side in (left, right)]
            equation = " = ".join(side.text if isinstance(side, Term) else numeral(side) for side in sides)
            factor, total = self.coefficient(slope), self.coefficient(-offset)
            equals = "=" if factor.exact and total.exact else "≈"
            collected = f", so {factor.text}·{symbol} {equals} {total.text}" * (slope != 1)
            self.note(f"The equation is {equation}{collected}.")
        number = self.coefficient if self.written and slope != 1 else float
        return self.number(symbol, (), number(-offset) / number(slope or 1e-9), points=2)

    def _answer(self, answer: Answer) -> float:
        """Fill the next box, and give the value to go on from: the student's own, if it is followed."""
        carried = (self.follow or {}).get(len(self.answers), answer.value)
        self.answers.append(answer)
        self.parts[-1].answers.append(answer)
        return answer.value if self.keeps_digits and self.is_near(carried, answer.value) else carried
