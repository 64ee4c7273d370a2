"""The one reader of CSV tables as people type and save them."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rl_envs.files.columns import Column, CsvColumns, quoted, row_error
from rl_envs.files.text import read_text
from rl_envs.support.cells import folded, trimmed

MAX_BYTES = 512 * 2**20
MAX_ROWS = 20_000_000
MAX_TITLE_ROWS = 100

_SEPARATORS = ",;\t"
_COMMENT = re.compile("# |```")
_ROWS_AT_ONCE = 512
_LONGEST_HEADING = 40
_OTHER_HEADINGS = {
    "s": "state",
    "a": "action",
    **dict.fromkeys(("observation", "obs"), "state"),
    **dict.fromkeys(
        ("s'", "sp", "s2", "snext", "nexts", "sprime", "nextobservation", "nextobs"), "next_state"
    ),
    **dict.fromkeys(
        ("propensity", "behaviourprobability", "behaviorprobability", "actionprobability"), "probability"
    ),
    "r": "reward",
    "p": "probability",
    "prob": "probability",
    **dict.fromkeys(("std", "sd", "noisestd", "rewardstd", "rewardnoise"), "noise"),
    **dict.fromkeys(("terminal", "isterminal", "isterminated"), "terminated"),
    **dict.fromkeys(("idstatefrom", "statefrom", "fromstate"), "state"),
    **dict.fromkeys(("idstateto", "stateto", "tostate"), "next_state"),
    "idaction": "action",
    "discount": "gamma",
    "γ": "gamma",
}


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    doubtful: Sequence[str] = (),
) -> CsvColumns:
    """The named columns of a CSV file, without its titles, comments and blank rows.

    A `doubtful` column is optional, and may as well be somebody's notes, so no near miss of it is an error.
    """
    source, data = Path(path).name, read_text(Path(path), MAX_BYTES)
    if max(data.count("\n"), data.count("\r")) > MAX_ROWS + 1:
        raise ValueError(f"{source} is past the limit of {MAX_ROWS:,} rows.")
    separator, header_row, header = _find_header(source, data, [*required, *optional, *doubtful])
    places = _places(source, header_row, header, required, optional)
    places |= {heading: header.index(heading) for heading in doubtful if heading in header}

    lines = _lines(data)
    for _ in islice(_records(lines, separator), header_row):  # a title may have stray quotation marks
        pass
    code_of: dict[str, dict[str, int]] = {heading: defaultdict(count().__next__) for heading in places}
    codes: dict[str, list[NDArray[np.int32]]] = {heading: [np.empty(0, np.int32)] for heading in places}
    records = _records(lines, separator, strict=True)
    for block in _blocks(source, records, header_row, header):
        for heading, at in places.items():
            cells = map(code_of[heading].__getitem__, block[at])
            codes[heading].append(np.fromiter(cells, np.int32, len(block[at])))

    columns = {heading: Column(list(code_of[heading]), np.concatenate(codes[heading])) for heading in places}
    blank = np.ones(len(columns[required[0]].codes), bool)
    for column in columns.values():
        blank = blank & column.blank() if blank.any() else blank
    table = CsvColumns(source, separator, np.arange(blank.size) + header_row + 1, columns).only(~blank)
    if not table.rows.size:
        raise row_error(source, header_row, "there are no rows below the column names")
    return table


def _lines(text: str) -> Iterator[str]:
    """A StringIO would take four times the memory."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _records(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(source: str, data: str, headings: Sequence[str]) -> tuple[str, int, list[str]]:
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
    if not data.strip():
        raise ValueError(f"{source} is empty.")
    raise row_error(
        source,
        1,
        f"found no column names here or in the next {MAX_TITLE_ROWS} rows. Expected names such as "
        f"{', '.join(headings[:5])}, separated by commas, semicolons or tabs",
    )


def _letters(heading: str) -> str:
    primed = re.sub("[′’]", "'", trimmed(heading)[:_LONGEST_HEADING])
    return re.sub(r"[^\w']|_", "", folded(primed))


def _places(
    source: str, row: int, header: list[str], required: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    others = {_letters(cell): cell for cell in header if cell not in (*required, *optional)}
    for heading in (*required, *optional):
        if header.count(heading) > 1:
            raise row_error(source, row, f"there are two {heading!r} columns")
        if heading not in header:
            # A misspelt optional column would otherwise be passed over as somebody's notes.
            near = get_close_matches(_letters(heading), others, 2, 0.6 if heading in required else 0.8)
            if near or heading in required:
                hint = f"Is {quoted(others[near[0]])} meant to be it?" if len(near) == 1 else ""
                needed = f"The columns needed are {', '.join(required)}"
                raise row_error(source, row, f"the column {heading!r} is missing. {hint or needed}")
    return {heading: header.index(heading) for heading in (*required, *optional) if heading in header}


def _blocks(
    source: str, records: Iterator[list[str]], row: int, header: list[str]
) -> Iterator[list[list[str]]]:
    """The named columns of the records after number `row`, some rows at a time."""
    named = max(place for place, heading in enumerate(header) if heading) + 1
    while True:
        block: list[list[str]] = []
        try:
            block.extend(islice(records, _ROWS_AT_ONCE))
        except csv.Error as fault:
            cause = f"a quotation mark is unclosed or misplaced, or a cell is too long ({fault})"
            raise row_error(source, row + len(block) + 1, cause) from None
        if not block:
            return
        cells = [*chain.from_iterable(block)]
        if set(map(len, block)) != {named} or _COMMENT.search("".join(cells[::named])):
            rows = (_cells(source, at, typed, named, header) for at, typed in enumerate(block, row + 1))
            cells = [*chain.from_iterable(rows)]
        row += len(block)
        yield [cells[at::named] for at in range(named)]


def _cells(source: str, row: int, cells: list[str], named: int, header: list[str]) -> list[str]:
    """A row as people type it, with one cell for each named column. A comment comes out blank."""
    if cells and _COMMENT.match(cells[0]) and not (len(cells) >= named and any(cells[1:])):
        cells = []
    # Words in a spreadsheet's margin are notes. Anything else there means that the row has shifted.
    for place, cell in enumerate(cells[named:], named):
        if trimmed(cell) and (place >= len(header) or not any(map(str.isalpha, cell))):
            cause = f"there are more cells than column names, and {quoted(cell)} is left over"
            raise row_error(source, row, f'{cause}. A cell with a comma in it needs quotes, as in "0,5"')
    return cells[:named] + [""] * (named - len(cells))
