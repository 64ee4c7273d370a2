"""A handout as terminal text, or as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from rl_agents.teaching.documents.blocks import Block, Heading, NameLine, Part, one_after_another
from rl_agents.teaching.documents.tables import DataTable
from rl_envs.support.text import printable

_BLANK = "_" * 8


def for_terminal(title: str, blocks: Sequence[Block]) -> Iterator[str]:
    """The paragraphs of the handout."""
    yield f"{printable(title)}\n{'=' * len(title)}"
    for block in one_after_another(blocks):
        if isinstance(block, Heading):
            yield f"{printable(block.text)}\n{'-' * len(block.text)}"
        elif isinstance(block, DataTable):
            rows = _aligned(block.cells(), block.numeric())
            yield "\n".join("  ".join(["", *row]).rstrip() for row in rows)
        elif isinstance(block, Part):
            yield "\n    ".join(map(printable, _part_lines(block)))
        elif isinstance(block, list):
            yield "\n".join(f"  {printable(str(line))}" for line in block)
        else:
            yield printable(_paragraph(block))


def markdown(title: str, blocks: Sequence[Block]) -> Iterator[str]:
    """The paragraphs of the handout."""
    yield f"# {_escaped(title)}"
    for block in one_after_another(blocks):
        if isinstance(block, Heading):
            yield f"## {_escaped(block.text)}"
        elif isinstance(block, DataTable):
            numeric = block.numeric()
            header, *rows = _aligned([list(map(_escaped, row)) for row in block.cells()], numeric, least=3)
            widths = map(cell_len, header)
            rule = [
                (":" if right else "-").rjust(width, "-")
                for width, right in zip(widths, numeric, strict=True)
            ]
            yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        elif isinstance(block, Part):
            question, *answers = map(_escaped, _part_lines(block))
            yield from filter(None, [question, "\n".join(f"- {answer}" for answer in answers)])
        elif isinstance(block, list):
            yield "\n".join(f"- {_escaped(str(line))}" for line in block)
        else:
            yield _escaped(_paragraph(block))


def _paragraph(block: Block) -> str:
    if isinstance(block, NameLine):
        return f"Name: {_BLANK * 4}   Score: {_BLANK} / {block.points}"
    return str(block)


def _part_lines(part: Part) -> Iterator[str]:
    yield f"{part.heading()} {part.question}"
    for box in part.boxes:
        yield from box.options() if box.lettered else ()
        yield f"[{box.number}] {box.prompt()} {_BLANK}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))


def _aligned(cells: list[list[str]], numeric: list[bool], least: int = 0) -> list[list[str]]:
    widths = [max(least, *map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if to_right else cell + gap

    return [list(map(padded, row, widths, numeric)) for row in cells]
