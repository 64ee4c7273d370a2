"""A table's columns of text, read as numbers, flags or names. A fault is reported with its row."""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.support.cells import (
    INVISIBLE,
    folded,
    is_verbatim,
    read_name,
    read_number,
    shows_decimal_mark,
    trimmed,
)

BLANK = -1
_FLAGS = {"": False, "false": False, "no": False, "0": False, "true": True, "yes": True, "1": True}


class Column(NamedTuple):
    """Each distinct text is kept, and later interpreted, only once."""

    cells: list[str]
    codes: NDArray[np.int32]  # by row: an index into `cells`

    def blank(self) -> NDArray[np.bool_]:
        """By row: whether the cell is empty."""
        return ~np.fromiter(map(str.strip, self.cells, repeat(INVISIBLE)), bool, len(self.cells))[self.codes]

    def only(self, rows: NDArray[np.bool_]) -> "Column":
        """The column with only these rows."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.cells)) > 0
        cells = [cell for cell, keep in zip(self.cells, used.tolist(), strict=True) if keep]
        return Column(cells, (used.cumsum(dtype=np.int32) - 1)[codes])


class CsvColumns:
    """Columns of text by heading. An `index` counts data rows; `rows` gives their numbers in the file."""

    def __init__(self, source: str, separator: str, rows: NDArray[np.int64], columns: dict[str, Column]):
        self.source, self.separator, self.rows, self.columns = source, separator, rows, columns

    def only(self, rows: NDArray[np.bool_]) -> "CsvColumns":
        """The table with only these rows."""
        if rows.all():
            return self
        columns = {heading: column.only(rows) for heading, column in self.columns.items()}
        return CsvColumns(self.source, self.separator, self.rows[rows], columns)

    def cell(self, heading: str, index: int) -> str:
        """The text of one cell."""
        cells, codes = self.columns[heading]
        return read_name(cells[codes[index]])

    def error(self, index: int | np.integer, cause: str) -> ValueError:
        """An error that names the file and the row."""
        return row_error(self.source, int(self.rows[index]), cause)

    def refuse(self, wrong: NDArray[np.bool_], cause: str) -> None:
        """Raise an error for the first row that is wrong, if any is."""
        if wrong.any():
            raise self.error(wrong.argmax(), cause)

    def require(self, *headings: str) -> None:
        """Refuse an empty cell in any of these columns."""
        for heading in headings:
            self.refuse(self.columns[heading].blank(), f"the {heading} is empty")

    def numbers(self, *headings: str) -> list[NDArray[np.float64]]:
        """One array per heading, with NaN for a blank. The columns settle their decimal mark together."""
        every_cell = [cell for heading in headings for cell in self.columns[heading].cells]
        comma = shows_decimal_mark(every_cell, ",")
        point = shows_decimal_mark(every_cell, ".") or (not comma and self.separator != ";")
        doubtful_marks = ".," if comma == point else "." if comma else ","
        return [self._numbers(heading, doubtful_marks) for heading in headings]

    def has_flags(self, heading: str) -> bool:
        """Whether there is such a column, with nothing but true and false in it."""
        cells = self.columns[heading].cells if heading in self.columns else ["?"]
        return all(folded(trimmed(cell)) in _FLAGS for cell in cells)

    def flags(self, heading: str) -> NDArray[np.bool_]:
        """A column of true and false. An empty cell is false."""
        cells, codes = self.columns[heading]
        flags = [_FLAGS.get(folded(trimmed(cell))) for cell in cells]
        self.refuse(np.array([flag is None for flag in flags])[codes], f"{heading} must be true or false")
        return np.array(flags, bool)[codes]

    def names(
        self, *headings: str, distinct: Collection[str] = (), usual: Collection[str] = ()
    ) -> tuple[list[str], list[NDArray[np.int64]]]:
        """The names in these columns in order of appearance, and each column as indices into them.

        Spellings that differ only in letter case are one name, spelt as in `usual` or else as it most
        often is. Those in `distinct` or after an apostrophe stay apart. A blank cell is `BLANK`.
        """
        columns = [self.columns[heading] for heading in headings]
        cells = dict.fromkeys(chain.from_iterable(column.cells for column in columns))
        spelling_of = {cell: read_name(cell) for cell in cells if cell.strip(INVISIBLE)}
        name_of = {spelling: spelling for spelling in spelling_of.values()}
        keys = set(map(folded, name_of))
        if len(keys) < len(name_of) or not keys.isdisjoint(usual):
            uses: Counter[str | None] = Counter()
            for column in columns:
                for cell, times in zip(column.cells, np.bincount(column.codes).tolist(), strict=True):
                    uses[spelling_of.get(cell)] += times
            exact = {*distinct, *map(read_name, filter(is_verbatim, cells))}
            name_of = _merge_spellings({spelling: uses[spelling] for spelling in name_of}, exact, usual)
        position = dict(zip(dict.fromkeys(name_of.values()), count()))
        index_of = {cell: position[name_of[spelling]] for cell, spelling in spelling_of.items()}
        return list(position), [
            np.fromiter(map(index_of.get, column.cells, repeat(BLANK)), np.int64)[column.codes]
            for column in columns
        ]

    def _numbers(self, heading: str, doubtful_marks: str) -> NDArray[np.float64]:
        cells, codes = self.columns[heading]
        if "." not in doubtful_marks and "_" not in "".join(cells):
            with suppress(ValueError):  # what a program wrote is read in one go
                if np.isfinite(values := np.array(cells, float)).all():
                    return values[codes]
        values = np.empty(len(cells))
        for code, cell in enumerate(cells):
            try:
                values[code] = read_number(cell, doubtful_marks) if trimmed(cell) else np.nan
            except ValueError as fault:
                cause = f"the {heading} {quoted(cell)} {fault}"
                raise self.error((codes == code).argmax(), cause) from None
        return values[codes]


def _merge_spellings(uses: dict[str, int], exact: set[str], usual: Collection[str]) -> dict[str, str]:
    groups = defaultdict(list)
    for spelling in uses:
        groups[folded(spelling)].append(spelling)
    name_of = {spelling: spelling for spelling in uses}
    for key, spellings in groups.items():
        if len(spellings) > 1 or key in usual:
            fixed = [spelling for spelling in spellings if spelling in exact]
            loose = [spelling for spelling in spellings if spelling not in exact]
            if loose and len(fixed) <= 1:
                name = fixed[0] if fixed else key if key in usual else max(loose, key=uses.__getitem__)
                name_of.update(dict.fromkeys(loose, name))
    return name_of


def quoted(cell: str) -> str:
    """A cell as an error shows it."""
    text = trimmed(cell)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def row_error(source: str, row: int, cause: str) -> ValueError:
    """An error that names a file and a row in it."""
    return ValueError(f"In row {row} of {source}, {cause}{'' if cause.endswith(('.', '?', '…')) else '.'}")
