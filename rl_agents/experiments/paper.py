"""A table written for a paper, in Markdown or LaTeX. Labels stay text in both."""

from __future__ import annotations

import re

from rl_agents.experiments.report import TextTable
from rl_envs.support.latex import text as as_latex
from rl_envs.support.names import unknown_name

SUFFIXES = {"markdown": ".md", "latex": ".tex"}
_LABELS = ("env", "agent")


def checked_table_format(format: str) -> str:
    """Raise `ValueError` unless it is "markdown" or "latex"."""
    if format not in SUFFIXES:
        raise ValueError(unknown_name("table format", format, SUFFIXES))
    return format


def written(tables: list[TextTable], notes: list[str], format: str) -> str:
    """The tables one after another. The notes follow as paragraphs, or in LaTeX in the last caption."""
    if checked_table_format(format) == "markdown":
        return "\n\n".join([*map(_markdown, tables), *map(_as_markdown, notes)]) + "\n"
    *others, last = tables
    return "\n\n".join([*(_latex(table, []) for table in others), _latex(last, notes)]) + "\n"


def _markdown(table: TextTable) -> str:
    rule = [":--" if name in _LABELS else "--:" for name in table.header]
    header, *rows = ([_as_markdown(cell) for cell in row] for row in (table.header, *table.rows))
    lines = ["| " + " | ".join(row) + " |" for row in (header, rule, *rows)]
    return "\n".join([_as_markdown(table.title), "", *lines])


def _as_markdown(text: str) -> str:
    # Brackets make a link only with a "(" straight after, and an underscore within a word does nothing.
    return re.sub(r"[\\`*<>|&$~#]|\](?=[(:\[])|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def _latex(table: TextTable, notes: list[str]) -> str:
    def line(row: list[str]) -> str:
        cells = zip(table.header, row, strict=True)
        return " & ".join(
            as_latex(cell if name in _LABELS else cell.replace("-", "−")) for name, cell in cells
        )

    columns = "".join("l" if name in _LABELS else "r" for name in table.header)
    return "\n".join(
        [
            r"\begin{table}[ht]  % needs \usepackage{booktabs,graphicx}",
            r"\centering",
            rf"\caption{{{as_latex(' '.join([f'{table.title}.', *notes]))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(table.header) + r" \\",
            r"\midrule",
            *(line(row) + r" \\" for row in table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )
