"""A handout, and how it is written as terminal text, Markdown or LaTeX. Names stay text in all three."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rich.cells import cell_len

from rl_agents.teaching.arithmetic import Line, numeral
from rl_agents.teaching.documents import latex
from rl_envs.support.names import unknown_name

SUFFIXES = {"text": ".txt", "markdown": ".md", "latex": ".tex"}


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]

    def cells(self) -> list[list[str]]:
        """As text, with the header first."""
        return [list(map(_cell_text, row)) for row in (self.header, *self.rows)]

    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.header))]


Block = str | Heading | Table | list[Line]


@dataclass(repr=False)
class Document:
    title: str
    blocks: list[Block]

    def text(self) -> str:
        return render([self], "text")

    def markdown(self) -> str:
        return render([self], "markdown")

    def latex(self) -> str:
        """A whole document for pdflatex."""
        return render([self], "latex")

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.title, "text": self.text()}

    __repr__ = text
    _repr_markdown_ = markdown


def render(documents: Sequence[Document], format: str) -> str:
    if format not in SUFFIXES:
        raise ValueError(unknown_name("format", format, SUFFIXES))
    write = {"text": _text, "markdown": _markdown, "latex": _latex}[format]
    bodies = ["\n\n".join(write(document)) + "\n" for document in documents]
    return latex.whole(bodies) if format == "latex" else "\n\n".join(bodies)


def _cell_text(cell: str | float | None) -> str:
    if cell is None:
        return ""
    return _visible(cell) if isinstance(cell, str) else numeral(cell)


def _visible(text: str) -> str:
    """With control characters spelt out, so that a name cannot break a line or steer a terminal."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char for char in text
    )


def _aligned(cells: list[list[str]], numeric: list[bool], least: int = 0) -> list[list[str]]:
    widths = [max(least, *map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if to_right else cell + gap

    return [list(map(padded, row, widths, numeric)) for row in cells]


def _text(document: Document) -> Iterator[str]:
    yield f"{document.title}\n{'=' * len(document.title)}"
    for block in document.blocks:
        if isinstance(block, Heading):
            yield f"{block.text}\n{'-' * len(block.text)}"
        elif isinstance(block, Table):
            yield "\n".join(
                "  ".join(["", *row]).rstrip() for row in _aligned(block.cells(), block.numeric())
            )
        elif isinstance(block, list):
            yield "\n".join(f"  {_visible(str(line))}" for line in block)
        else:
            yield _visible(block)


def _markdown(document: Document) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)

    yield f"# {document.title}"
    for block in document.blocks:
        if isinstance(block, Heading):
            yield f"## {block.text}"
        elif isinstance(block, Table):
            numeric = block.numeric()
            header, *rows = _aligned([list(map(escaped, row)) for row in block.cells()], numeric, least=3)
            rule = [
                "-" * (cell_len(cell) - 1) + "-:"[right] for cell, right in zip(header, numeric, strict=True)
            ]
            yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        elif isinstance(block, list):
            yield "\n".join(f"- {escaped(_visible(str(line)))}" for line in block)
        else:
            yield escaped(_visible(block))


def _latex(document: Document) -> Iterator[str]:
    yield rf"\section*{{{latex.text(document.title)}}}"
    for block in document.blocks:
        if isinstance(block, Heading):
            yield rf"\subsection*{{{latex.text(block.text)}}}"
        elif isinstance(block, Table):
            yield latex.table(block.cells(), block.numeric())
        elif isinstance(block, list):
            yield "\n".join(map(latex.equation, block))
        else:
            yield latex.text(block)
