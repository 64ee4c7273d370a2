"""A picture of states and the arrows between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.shapes import (
    LINE_HEIGHT,
    LONGEST_NAME,
    Curve,
    Drawing,
    Label,
    Rectangle,
    Shape,
    arrow,
    clipped,
    framed,
    lines_of_text,
    segment,
    text_width,
)
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.state_names import END


class Edge(NamedTuple):
    """An arrow between two nodes, by their places in the row."""

    source: int
    target: int | None  # None ends the episode
    label: str


@dataclass
class GraphPicture(Picture):
    """States in a row. Arrows to the right arch over it, and arrows to the left under it."""

    nodes: Sequence[Sequence[str]]  # each state's name, and any further lines of text
    edges: Sequence[Edge]
    facts: list[DataTable]  # what the picture says
    footnote: str = ""

    def tables(self) -> list[DataTable]:
        return self.facts

    def _without_footnote(self) -> Drawing:
        labels: dict[tuple[int, int | None], list[str]] = defaultdict(list)
        for source, target, label in self.edges:
            labels[source, target] += [clipped(label, 2 * LONGEST_NAME)] if label else []
        nodes = [list(map(clipped, lines)) for lines in self.nodes]
        height = max(30, 12 + LINE_HEIGHT * max(map(len, nodes)))
        width = max(height, *(text_width(line, 9) + 16 for lines in nodes for line in lines))
        widest_label = max((text_width(text, 9) for texts in labels.values() for text in texts), default=0)
        spacing = width + max(45, 1.25 * widest_label + 10)
        # Longer arrows arch further out, so that they clear the shorter ones and their labels.
        lane = 22 + LINE_HEIGHT * max(map(len, labels.values()), default=0)

        shapes: list[Shape] = []
        for index, lines in enumerate(nodes):
            shapes.append(Rectangle(index * spacing, 0, width, height, rounded=True))
            shapes += lines_of_text(lines, index * spacing, 0, 11 if len(lines) == 1 else 9)
        captions: list[Shape] = []
        for (source, target), texts in labels.items():
            x, text_height = source * spacing, LINE_HEIGHT * len(texts)
            if target is None:
                tip = height / 2 + 36 + text_height
                shapes += [*arrow(segment((x, height / 2), (x, tip))), Label(x, tip + 7, END, 9)]
                captions += lines_of_text(texts, x, tip - 10 - text_height / 2, 9, backed=True)
                continue
            span = abs(target - source)
            side = 1 if target < source else -1  # 1 is below the row, and −1 above it
            # The arrow's ends are `end_y` from the row's centre line, and `shift` from their nodes' centres.
            # It arches out as far as `apex`.
            inset = -side * (width / 2 - (2 if span == 1 else height / 4))
            if span == 0:
                end_y, shift, apex = height / 2 - 1, -7.0, height / 2 + 19
            elif span == 1:
                end_y, shift, apex = 7, inset, 13
            else:
                end_y, shift, apex = height / 2 - 2, inset, height / 2 + 14 + (span - 1) * lane
            if side == 1 and any((between, None) in labels for between in range(target + 1, source)):
                apex += lane + 10  # to pass below the arrows to the end
            middle = (source + target) / 2 * spacing
            start, end = (x + shift, side * end_y), (target * spacing - shift, side * end_y)
            shapes += arrow(Curve(start, (middle, side * (2 * apex - end_y)), end))
            captions += lines_of_text(texts, middle, side * (apex + 2 + text_height / 2), 9, backed=True)
        return framed(shapes + captions)
