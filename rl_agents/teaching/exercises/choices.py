"""The multiple-choice parts that close a problem: one on a concept, and one on a classmate's slip."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from rl_agents.teaching.arithmetic import numeral, rounded
from rl_agents.teaching.documents.blocks import LETTERS
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.working import Answer, Problem, Work, WorkedPart, require
from rl_agents.teaching.slips import Slip


@cache
def concept_questions() -> dict[str, list[dict[str, Any]]]:
    """By topic. Each has a "question" and its "choices", as `multiple_choice` takes them."""
    return tomllib.loads(files(__package__).joinpath("concepts.toml").read_text("utf-8"))


def find_the_slip(dice: Dice, problem: Problem, right: Work, slipped: Mapping[Slip, Work]) -> WorkedPart:
    """Show a wrong answer, and ask which slip gives it."""
    # A slip that has many forms is left out, since one of the others might give the same number.
    named = {
        slip.name: slip for slip in problem.usual if slip.name not in ("alpha-misapplied", "wrong-gamma")
    }
    require(shown := [slip for slip in named.values() if slip in slipped])
    made = dice.pick(shown)
    pairs = enumerate(zip(slipped[made].answers, right.answers, strict=True))
    place, wrong = next((n, a) for n, (a, b) in pairs if not right.is_near(right.shown(a.value), b.value))
    alike = {s.name for s, work in slipped.items() if abs(work.answers[place].value - wrong.value) < 0.03}
    others = [slip for name, slip in named.items() if name not in alike]
    require(not wrong.choices and abs(wrong.value) < 1000 and len(others) >= 2)
    options = [made, *dice.distinct(others, min(3, len(others)))]
    reasons = [
        made.feedback.partition(". ")[2],
        *["Work that answer out with this slip: it comes to another number."] * 3,
    ]
    question = (
        f"A classmate's first wrong answer is {wrong.label} = {numeral(rounded(wrong.value))}. "
        "Which one slip explains it?"
    )
    sentences = [slip.feedback.split(". ")[0].removesuffix(".") + "." for slip in options]
    return multiple_choice(dice, question, list(zip(sentences, reasons, strict=False)))


def multiple_choice(dice: Dice, question: str, choices: list[tuple[str, str]]) -> WorkedPart:
    """A part with these choices and their reasons, in random order. The first is the right one."""
    order = dice.distinct(range(len(choices)), len(choices))
    texts, reasons = zip(*(choices[index] for index in order), strict=True)
    right = order.index(0)
    working = f"({LETTERS[right]}) {texts[right]} {reasons[right]}".strip()
    return WorkedPart(question, [Answer("Answer", right, 1, texts, reasons)], [working])
