"""What all pictures share. One is shapes where a format can draw, and tables where it cannot."""

from __future__ import annotations

import os
import textwrap
from pathlib import Path

from rl_agents.teaching.documents.images import painted, svg
from rl_agents.teaching.documents.shapes import LINE_HEIGHT, Drawing, framed, lines_of_text, text_width
from rl_agents.teaching.documents.tables import DataTable
from rl_envs.support.atomic import replacing


class Picture:
    """A picture for a handout or a slide. A notebook shows it."""

    footnote = ""  # a line of small print

    def drawing(self) -> Drawing:
        """All its shapes."""
        drawing = self._without_footnote()
        if not self.footnote:
            return drawing
        lines = textwrap.wrap(self.footnote, max(55, int(drawing.width / text_width("x", 8))))
        middle = drawing.height + 1 + LINE_HEIGHT * len(lines) / 2
        return framed([*drawing.shapes, *lines_of_text(lines, drawing.width / 2, middle, 8)])

    def _without_footnote(self) -> Drawing:
        raise NotImplementedError

    def tables(self) -> list[DataTable]:
        """The same facts, for formats that cannot draw."""
        raise NotImplementedError

    def description(self) -> str:
        """The same facts in one line, for a screen reader."""
        return "; ".join(" | ".join(row) for table in self.tables() for row in table.cells())

    def svg(self) -> str:
        """The text of an SVG file."""
        return svg(self.drawing(), self.description())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to `path`, which ends in .svg, .pdf or .png."""
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in ("svg", "pdf", "png"):
            raise ValueError(f"A figure's file ends in .svg, .pdf or .png, and {Path(path).name} does not.")
        data = self.svg().encode() if format == "svg" else painted(self.drawing(), format)
        with replacing(path) as file:
            file.write(data)

    def _repr_svg_(self) -> str:
        return self.svg()
