"""The one reader of CSV tables as people type and save them."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import count, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.cells import folded, is_verbatim, read_name, read_number, shows_decimal_mark, trimmed

MAX_BYTES = 512 * 2**20
MAX_ROWS = 20_000_000
MAX_TITLE_ROWS = 100
BLANK = -1

_SEPARATORS = ",;\t"
_ROWS_AT_ONCE = 512
_LONGEST_HEADING = 40
_OTHER_HEADINGS = {
    "s": "state",
    "a": "action",
    "s'": "next_state",
    "r": "reward",
    "p": "probability",
    "prob": "probability",
    **dict.fromkeys(("std", "sd", "noisestd", "rewardstd", "rewardnoise"), "noise"),
    **dict.fromkeys(("terminal", "isterminal", "isterminated"), "terminated"),
    "discount": "gamma",
    "γ": "gamma",
}
_FLAGS = {"": False, "false": False, "no": False, "0": False, "true": True, "yes": True, "1": True}
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # what undecodable bytes turn into
_SAVE_AS_UTF8 = 'is not UTF-8 text. Save the file as "CSV UTF-8"'


class Column(NamedTuple):
    """Each distinct text is kept, and later interpreted, only once."""

    cells: list[str]
    codes: NDArray[np.int32]  # by row: an index into `cells`

    def blank(self) -> NDArray[np.bool_]:
        return np.array([not (cell[-1:].isalnum() or trimmed(cell)) for cell in self.cells], bool)[self.codes]

    def only(self, rows: NDArray[np.bool_]) -> "Column":
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.cells)) > 0
        cells = [cell for cell, keep in zip(self.cells, used.tolist(), strict=True) if keep]
        return Column(cells, (used.cumsum(dtype=np.int32) - 1)[codes])


class Table:
    """Columns of text by heading. An `index` counts data rows; `rows` gives their numbers in the file."""

    def __init__(self, source: str, separator: str, rows: NDArray[np.int64], columns: dict[str, Column]):
        self.source, self.separator, self.rows, self.columns = source, separator, rows, columns

    def only(self, rows: NDArray[np.bool_]) -> "Table":
        if rows.all():
            return self
        columns = {heading: column.only(rows) for heading, column in self.columns.items()}
        return Table(self.source, self.separator, self.rows[rows], columns)

    def cell(self, heading: str, index: int) -> str:
        cells, codes = self.columns[heading]
        return read_name(cells[codes[index]])

    def error(self, index: int | np.integer, cause: str) -> ValueError:
        return _error(self.source, int(self.rows[index]), cause)

    def refuse(self, wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            raise self.error(wrong.argmax(), cause)

    def require(self, *headings: str) -> None:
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
        exact = {*distinct, *(read_name(c) for column in columns for c in column.cells if is_verbatim(c))}
        uses: dict[str, int] = defaultdict(int)
        spelt = []
        for cells, codes in columns:
            spellings = [read_name(cell) if trimmed(cell) else None for cell in cells]
            for spelling, times in zip(spellings, np.bincount(codes).tolist(), strict=True):
                if spelling is not None:
                    uses[spelling] += times
            spelt.append(spellings)
        name_of = _merge_spellings(uses, exact, usual)
        position = dict(zip(dict.fromkeys(name_of.values()), count()))
        return list(position), [
            np.array([BLANK if s is None else position[name_of[s]] for s in spellings], np.int64)[codes]
            for spellings, (_, codes) in zip(spelt, columns, strict=True)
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
                cause = f"the {heading} {_quoted(cell)} {fault}"
                raise self.error((codes == code).argmax(), cause) from None
        return values[codes]


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    doubtful: Sequence[str] = (),
) -> Table:
    """The named columns of a CSV file, without its titles, comments and blank rows.

    A `doubtful` column is optional, and may as well be somebody's notes, so no near miss of it is an error.
    """
    source, data = Path(path).name, _read_bytes(Path(path))
    separator, header_row, header = _find_header(source, data, [*required, *optional, *doubtful])
    places = _places(source, header_row, header, required, optional)
    places |= {heading: header.index(heading) for heading in doubtful if heading in header}

    lines = _lines(data)
    for _ in islice(_records(lines, separator), header_row):
        pass
    code_of: dict[str, dict[str, int]] = {heading: defaultdict(count().__next__) for heading in places}
    codes: dict[str, list[NDArray[np.int32]]] = {heading: [np.empty(0, np.int32)] for heading in places}
    for block in _blocks(source, _records(lines, separator, strict=True), header_row, header):
        shortest = min(map(len, block))
        for heading, at in places.items():
            cells = map(itemgetter(at), block) if at < shortest else ("".join(r[at : at + 1]) for r in block)
            codes[heading].append(np.fromiter(map(code_of[heading].__getitem__, cells), np.int32, len(block)))

    columns = {heading: Column(list(code_of[heading]), np.concatenate(codes[heading])) for heading in places}
    blank = np.logical_and.reduce([column.blank() for column in columns.values()])
    table = Table(source, separator, np.arange(blank.size) + header_row + 1, columns).only(~blank)
    if not table.rows.size:
        raise _error(source, header_row, "there are no rows below the column names")
    for heading, (texts, by_row) in table.columns.items():
        if _NOT_UTF8.search("".join(texts)):
            wrong = np.array([bool(_NOT_UTF8.search(text)) for text in texts])
            table.refuse(wrong[by_row], f"the {heading} {_SAVE_AS_UTF8}")
    return table


def _read_bytes(path: Path) -> bytes:
    too_large = ValueError(f"{path.name} is past the limit of {MAX_BYTES // 2**20} MB or {MAX_ROWS:,} rows.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe does not know its size
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS + 1:
        raise too_large
    return data


def _lines(data: bytes) -> Iterator[str]:
    # Bad bytes are kept for now: in a title they do no harm, and in a cell they get their row number.
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape", newline="")


def _records(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(source: str, data: bytes, headings: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator and the row that show the most known headings, and that row's cells as headings."""
    full = {_letters(heading): heading for heading in headings}
    short = {letters: heading for letters, heading in _OTHER_HEADINGS.items() if heading in headings}
    best, most = None, (1, 0)
    for separator in _SEPARATORS:
        try:
            records = _records(_lines(data[: 2**20]), separator)
            for row, cells in enumerate(islice(records, MAX_TITLE_ROWS + 1)):
                header = [full.get(_letters(cell), trimmed(cell)) for cell in cells]
                in_full = set(header).intersection(headings)
                spare = {letters: heading for letters, heading in short.items() if heading not in in_full}
                header = [spare.get(_letters(cell), cell) for cell in header]
                if (score := (len(set(header).intersection(headings)), len(in_full))) > most:
                    best, most = (separator, row + 1, header), score
        except csv.Error:
            continue  # an overlong cell, which is what the wrong separator can make of a file
    if best and most[0] > 1:
        return best
    if b"\0" in data[:1024]:
        raise ValueError(f"{source} {_SAVE_AS_UTF8}.")
    if not data.strip():
        raise ValueError(f"{source} is empty.")
    raise _error(
        source,
        1,
        f"found no column names here or in the next {MAX_TITLE_ROWS} rows. Expected names such as "
        f"{', '.join(headings[:5])}, separated by commas, semicolons or tabs",
    )


def _letters(heading: str) -> str:
    primed = re.sub("[′’]", "'", trimmed(heading)[:_LONGEST_HEADING])
    return re.sub(r"[^\w'\0]|_", "", folded(primed))  # NULs stay, so that UTF-16 is not half understood


def _places(
    source: str, row: int, header: list[str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    others = {_letters(cell): cell for cell in header if cell not in (*required, *optional)}
    for heading in (*required, *optional):
        if header.count(heading) > 1:
            raise _error(source, row, f"there are two {heading!r} columns")
        if heading not in header:
            # A misspelt optional column would otherwise be passed over as somebody's notes.
            near = get_close_matches(_letters(heading), others, 1, 0.6 if heading in required else 0.8)
            if near or heading in required:
                hint = f"Is {_quoted(others[near[0]])} meant to be it?" if near else ""
                needed = f"The columns needed are {', '.join(required)}"
                raise _error(source, row, f"the column {heading!r} is missing. {hint or needed}")
    return {heading: header.index(heading) for heading in (*required, *optional) if heading in header}


def _blocks(
    source: str, records: Iterator[list[str]], row: int, header: list[str]
) -> Iterator[list[list[str]]]:
    """The records after number `row`, some at a time. A comment comes out as an empty record."""
    named = max(place for place, heading in enumerate(header) if heading) + 1
    while True:
        block: list[list[str]] = []
        try:
            for cells in islice(records, _ROWS_AT_ONCE):
                row += 1
                if cells and cells[0].startswith(("# ", "```")):
                    cells = cells if len(cells) >= named and any(cells[1:]) else []
                if len(cells) > named and any(cells[named:]):
                    _check_overflow(source, row, cells[named:], len(header) - named)
                block.append(cells)
        except csv.Error as fault:
            cause = f"a quotation mark is unclosed or misplaced, or a cell is too long ({fault})"
            raise _error(source, row + 1, cause) from None
        if not block:
            return
        yield block


def _check_overflow(source: str, row: int, cells: list[str], unnamed_columns: int) -> None:
    """Words in a spreadsheet's margin are notes. Anything else there means that the row has shifted."""
    for place, cell in enumerate(cells):
        if trimmed(cell) and (place >= unnamed_columns or not any(map(str.isalpha, cell))):
            cause = f"there are more cells than column names, and {_quoted(cell)} is left over"
            raise _error(source, row, f'{cause}. A cell with a comma in it needs quotes, as in "0,5"')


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


def _quoted(cell: str) -> str:
    text = trimmed(cell)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def _error(source: str, row: int, cause: str) -> ValueError:
    return ValueError(f"In row {row} of {source}, {cause}{'' if cause.endswith(('.', '?', '…')) else '.'}")
