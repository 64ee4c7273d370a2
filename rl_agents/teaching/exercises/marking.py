"""`mark`: score typed answers, name the slip behind each wrong one, and credit what follows from it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from rl_agents.teaching.documents.blocks import LETTERS, Block
from rl_agents.teaching.documents.document import Document
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.keys import answer_text
from rl_agents.teaching.exercises.sheets import Exercise
from rl_agents.teaching.exercises.variants import Variant
from rl_agents.teaching.exercises.working import Answer, Work
from rl_agents.teaching.slips import Slip
from rl_envs.support.cells import folded, read_number, trimmed

Typed = str | float | None
Verdict = Literal["right", "follows", "slip", "wrong", "blank", "unreadable"]
_FOLLOWS = "This follows rightly from the earlier answers."
_NO_SLIP = "No usual slip gives this. Check the arithmetic."
_NOT_THE_BEST = "This is not the best by the earlier answers. Compare the values again."
_LARGEST_FOLLOWED = 1e9


@dataclass(frozen=True)
class BoxMark:
    """The mark for one box. If the `verdict` is "slip", `slip` names it, or each candidate as "a or b"."""

    box: int
    label: str
    typed: str
    key: str
    verdict: Verdict
    points: int
    out_of: int
    slip: str | None = None
    feedback: str = ""


@dataclass(repr=False)
class Marks:
    """One student's marks. Printing it gives a report, which includes the right answers."""

    title: str
    variant: int
    boxes: list[BoxMark]
    student: str = ""

    @property
    def score(self) -> int:
        """The points earned."""
        return sum(box.points for box in self.boxes)

    @property
    def out_of(self) -> int:
        """The full score."""
        return sum(box.out_of for box in self.boxes)

    @property
    def slips(self) -> list[str]:
        """The slips that were found, each once, as the boxes name them."""
        return list(dict.fromkeys(box.slip for box in self.boxes if box.slip))

    def feedback(self) -> list[str]:
        """A sentence or two for each thing that went wrong. None of them gives a right answer away."""
        boxes: dict[str, list[str]] = {}
        for box in self.boxes:
            if box.feedback:
                boxes.setdefault(box.feedback, []).append(str(box.box))
        return [f"Box{'es' * (len(each) > 1)} {', '.join(each)}: {said}" for said, each in boxes.items()]

    def report(self) -> Document:
        """The marks as a handout."""
        rows = [
            (b.box, b.label, b.typed, b.key, b.slip or b.verdict, f"{b.points}/{b.out_of}")
            for b in self.boxes
        ]
        blocks: list[Block] = [DataTable(("box", "asks for", "answer", "key", "verdict", "points"), rows)]
        return Document(self.title, [*blocks, *self.feedback(), f"Score: {self.score} of {self.out_of}."])

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {**asdict(self), "score": self.score, "out_of": self.out_of, "slips": self.slips}

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def mark(exercise: Exercise, answers: Sequence[Typed] | Mapping[int, Typed]) -> Marks:
    """Mark one student's answers.

    A box earns its points if it is right, or if it follows rightly from the student's own earlier answers.
    Otherwise it is worked again with each slip that `check` knows, to find the one that gives it.

    Args:
        exercise: The variant that the student worked.
        answers: One for every box in order, or some by the box's number. Each is a number, or text such as
            "7/2", "left" or "B". None or "" is a blank.

    Returns:
        The `score`, the `slips`, and a verdict on each of the `boxes`.

    Example:
        >>> from rl_agents import exercise
        >>> mark(exercise("td", level=1), {1: "none"}).boxes[0].verdict
        'unreadable'
    """
    count = len(exercise.boxes)
    if isinstance(answers, Mapping):
        if unknown := answers.keys() - range(1, count + 1):
            raise ValueError(f"There is no box {unknown.pop()!r}. The boxes are numbered from 1 to {count}.")
        answers = [answers.get(box) for box in range(1, count + 1)]
    if len(answers) != count:
        raise ValueError(
            f"The sheet has {count} boxes, but there are {len(answers)} answers. Give blanks too."
        )
    texts = ["" if answer is None else trimmed(str(answer)) for answer in answers]
    boxes: list[BoxMark] = []
    for problem in exercise.problems:
        first = len(boxes)
        boxes += _marked(problem, texts[first : first + len(problem.answers)], first + 1)
    return Marks(exercise.problem.title, exercise.variant, boxes)


def _marked(variant: Variant, texts: Sequence[str], first_box: int) -> Iterator[BoxMark]:
    answers = variant.answers
    read = enumerate(map(_read, texts, answers))
    values = {place: value for place, value in read if value is not None}
    right, follows, slips = _judged(variant, values)
    for place, (text, answer) in enumerate(zip(texts, answers, strict=True)):
        box = BoxMark(first_box + place, answer.label, text, answer_text(answer), "right", 0, answer.points)
        if place in right:
            yield replace(box, points=answer.points)
        elif place in follows:
            yield replace(box, verdict="follows", points=answer.points, feedback=_FOLLOWS)
        elif place in slips:
            candidates = dict(sorted({(slip.name, slip.feedback) for slip in slips[place]}))
            said = "More than one slip gives this. Either: " * (len(candidates) > 1)
            said += " Or: ".join(candidates.values())
            yield replace(box, verdict="slip", slip=" or ".join(candidates), feedback=said)
        elif not text:
            yield replace(box, verdict="blank")
        elif place not in values:
            wanted = "one of the choices" if answer.choices else "a number"
            yield replace(box, verdict="unreadable", feedback=f"This is not {wanted}, and needs a reader.")
        else:
            reason = _NOT_THE_BEST if answer.choices else _NO_SLIP
            reason = answer.reasons[int(values[place])] if answer.reasons else reason
            yield replace(box, verdict="wrong", feedback=reason)


def _judged(variant: Variant, values: dict[int, float]) -> tuple[set[int], set[int], dict[int, list[Slip]]]:
    """The places of the answers that are right and of those that follow, and the likeliest slips by place."""
    problem, answers = variant.problem, variant.answers

    def matching(work: Work) -> set[int]:
        """The places at which the student's answers are those of this pass."""
        expected = enumerate([*work.answers, *answers[len(work.answers) :]])
        return {
            place for place, each in expected if place in values and work.is_near(values[place], each.value)
        }

    right = matching(variant.key)
    worked_out = {place for place in values if not answers[place].reasons}  # all but the closing questions
    numbers = {place for place in values if not answers[place].choices}
    is_a_guess = len(numbers) > 2 and len({values[place] for place in numbers}) == 1
    own = {} if is_a_guess else values  # nothing follows from one number that is put in every box
    # A student may have gone on from an answer as it was typed, or from its unrounded value.
    follows = matching(problem.worked(None, own)) | matching(problem.worked(None, own, keeps_digits=True))
    wrong = worked_out - right - follows

    tried = dict.fromkeys([*problem.usual, *problem.rare] if wrong else ())
    fits = {slip: matching(problem.worked(slip, own, keeps_digits=True)) & worked_out for slip in tried}
    # A choice can fit by chance, and so can one of the many rare slips. They need the other boxes' support.
    evidence = {
        slip: (worked_out <= fit, len(wrong & fit))
        for slip, fit in fits.items()
        if worked_out <= fit or (wrong & fit & numbers and (slip in problem.usual or numbers <= fit))
    }
    slips = {}
    for place in wrong:
        if giving := [slip for slip in evidence if place in fits[slip]]:
            strongest = max(evidence[slip] for slip in giving)
            slips[place] = [slip for slip in giving if evidence[slip] == strongest]
            if answers[place].is_read_off and any(slip.name != "min-for-max" for slip in slips[place]):
                follows.add(place)  # the best of the student's own Q-values, which have cost a box already
    return right, follows, slips


def _read(text: str, answer: Answer) -> float | None:
    """The number, or the index of the choice. A line of working is read from its last equals sign."""
    if answer.choices:
        if text in answer.choices:
            return answer.choices.index(text)
        names = LETTERS[: len(answer.choices)] if answer.reasons else answer.choices
        typed = folded(text.strip("(). "))
        found = [index for index, name in enumerate(names) if folded(name) == typed]
        found = found or [index for index, name in enumerate(names) if folded(name).startswith(typed)]
        return found[0] if len(found) == 1 and typed else None
    try:
        value = read_number(re.split("[=≈←]", text)[-1])
    except ValueError:
        return None
    return max(-_LARGEST_FOLLOWED, min(value, _LARGEST_FOLLOWED))
