"""A problem as students see it, and its key with the marking scheme."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, groupby
from string import ascii_lowercase
from typing import cast

from rl_agents.teaching.arithmetic import Line, numeral, rounded
from rl_agents.teaching.documents.blocks import LETTERS, Block, Box, BoxKey, Part, WrongAnswer
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.variants import Variant
from rl_agents.teaching.exercises.working import EXACT, Answer


def asked_parts(variant: Variant, first_box: int) -> list[Part]:
    """The questions with empty boxes, which are numbered from `first_box`."""
    numbers = count(first_box)
    parts = []
    for letter, part in zip(ascii_lowercase, variant.parts, strict=False):
        boxes = [_box(next(numbers), answer) for answer in part.answers]
        parts.append(Part(letter, part.question, sum(box.points for box in boxes), boxes))
    return parts


def problem_blocks(variant: Variant, first_box: int) -> list[Block]:
    """The statement and the questions."""
    blocks = variant.problem.statement()
    if variant.problem.tolerance != EXACT:
        blocks.append("Do not round in your working. Give each answer to two decimals.")
    return [*blocks, *asked_parts(variant, first_box)]


def solution_blocks(variant: Variant, first_box: int) -> Iterator[Block]:
    """Each question with its working."""
    for asked, part in zip(asked_parts(variant, first_box), variant.parts, strict=True):
        yield asked._replace(boxes=())
        for is_equation, run in groupby(part.working, lambda line: isinstance(line, Line)):
            lines = list(run)
            yield cast(list[Line], lines) if is_equation else " ".join(map(str, lines))


def marking_scheme(variant: Variant, first_box: int) -> Iterator[Block]:
    """The answer and the points of each box, and where each usual slip first shows."""
    answers = variant.answers
    yield (
        f"Marking scheme. A box earns its points if it is within {variant.problem.tolerance:.2g} of the "
        "answer below. On paper, so does one that follows rightly from the student's own earlier answers."
    )
    rows = [(box, each.label, answer_text(each), each.points) for box, each in enumerate(answers, first_box)]
    yield DataTable(("box", "asks for", "answer", "points"), rows)
    by_slip: dict[tuple[int, str, str], list[str]] = {}
    for slip, work in variant.slipped.items():
        for box, (wrong, right) in enumerate(zip(work.answers, answers, strict=False), first_box):
            if not work.is_near(work.shown(wrong.value), right.value):
                by_slip.setdefault((box, slip.name, slip.feedback), []).append(answer_text(wrong))
                break
    if slips := [(box, ", ".join(texts), name, say) for (box, name, say), texts in sorted(by_slip.items())]:
        yield DataTable(("box", "first wrong answer", "slip", "what to say"), slips)
    firsts = [(box, text) for (box, _, _), texts in by_slip.items() for text in set(texts)]
    if len(set(firsts)) < len(firsts):
        yield "Where slips share a first wrong answer, only later boxes or the working can tell them apart."
    shown = {slip.name for slip in variant.slipped}
    if hidden := dict.fromkeys(slip.name for slip in variant.problem.usual if slip.name not in shown):
        yield f"No problem was found in this world that also shows these slips: {', '.join(hidden)}."


def box_keys(variant: Variant, first_box: int) -> dict[int, BoxKey]:
    """What Moodle, Canvas and the practice page mark by."""
    keys, shown = {}, variant.key.shown
    tolerance = variant.problem.tolerance + 1e-6  # or floating point's error might shut out the very edge
    for place, answer in enumerate(variant.answers):
        if answer.reasons:
            found = [WrongAnswer(index, "", reason) for index, reason in enumerate(answer.reasons)]
        elif answer.choices:
            found = []  # half of all guesses would match some slip
        else:
            values = {
                slip: round(shown(work.answers[place].value), 4) for slip, work in variant.slipped.items()
            }
            found = [
                WrongAnswer(value, slip.name, f"A possible slip: {slip.feedback}")
                for slip, value in values.items()
            ]
        right = round(shown(answer.value), 6)
        wrong = [each for each in dict.fromkeys(found) if tolerance < abs(each.value - right) < 1e6]
        keys[first_box + place] = BoxKey(right, tolerance, wrong)
    return keys


def answer_text(answer: Answer) -> str:
    """As a student would write it."""
    if answer.choices:
        return (LETTERS if answer.reasons else answer.choices)[int(answer.value)]
    return numeral(rounded(answer.value)) if abs(answer.value) < 1e6 else "no solution"


def _box(number: int, answer: Answer) -> Box:
    return Box(number, answer.label, answer.points, answer.choices, lettered=bool(answer.reasons))
