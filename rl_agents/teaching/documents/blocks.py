"""The blocks that a handout is made of. Every format writes the same ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from rl_agents.teaching.arithmetic import Line
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.tables import DataTable
from rl_envs.drawing.words import counted

LETTERS = ascii_uppercase


class Heading(NamedTuple):
    """Of a section."""

    text: str


class NameLine(NamedTuple):
    """Where a student writes their name."""

    points: int  # of the whole sheet


class Box(NamedTuple):
    """A place for one answer: a number, or one of the `choices`. It holds nothing of the key."""

    number: int  # counted through the whole sheet
    label: str
    points: int = 1
    choices: tuple[str, ...] = ()
    lettered: bool = False  # the choices are sentences, which are listed and answered by letter

    def options(self) -> list[str]:
        """The choices, as "(A) …"."""
        return [f"({letter}) {choice}" for letter, choice in zip(LETTERS, self.choices, strict=False)]

    def prompt(self) -> str:
        """What stands before the box on paper."""
        if self.choices and not self.lettered:
            return f"{self.label} ({' / '.join(self.choices)}):"
        return f"{self.label}:" if self.choices else f"{self.label} ="


class Part(NamedTuple):
    """One lettered question of a problem."""

    letter: str
    question: str
    points: int
    boxes: Sequence[Box] = ()  # a key has none

    def heading(self) -> str:
        """Such as "(a) [2 points]", before the question."""
        return f"({self.letter}) [{counted(self.points, 'point')}]"


class Beside(NamedTuple):
    """Two blocks, side by side where there is room."""

    left: Block
    right: Block


Block = str | Heading | NameLine | DataTable | list[Line] | Picture | Part | Beside


class WrongAnswer(NamedTuple):
    """One that a quiz recognises, with what it says to the student."""

    value: float  # for a box with choices, the index of one
    slip: str
    feedback: str


class BoxKey(NamedTuple):
    """How to mark one box, for the formats that mark by themselves."""

    value: float  # for a box with choices, the index of the right one
    tolerance: float
    wrong: list[WrongAnswer]


class Quiz(NamedTuple):
    """One variant of a sheet, with what a program needs to mark it."""

    title: str
    blocks: Sequence[Block]  # what students see. Each problem starts with a heading
    keys: Mapping[int, BoxKey]  # by the box's number
    solution: Sequence[Block]  # only the practice page has this


def one_after_another(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks of a format with no columns and no pictures."""
    for block in blocks:
        if isinstance(block, Beside):
            yield from one_after_another(block)
        elif isinstance(block, Picture):
            yield from block.tables()
        else:
            yield block
