"""Parsing TOML as people type it, and finding the line of a value in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import tomli  # tomllib's own source, but compiled, which reads a large table in under half the time

# TOML has neither 1/3 nor 0,5. In quotes they reach `typed_number`, which reads both.
_BARE_NUMBER = re.compile(
    r"=[ \t]*(?P<number>[+\-−]?\d+(?:[ \t]*/[ \t]*|,)\d+|−[\d.]+)(?=[ \t]*(?:[,}#]|$))", re.M
)
# What comes along when a world is pasted from slides or a web page: fixed spaces and code fences.
_PASTED = re.compile(r"[\xa0\u202f]|^```\w*$", re.M)
_TOKEN = re.compile(r'''(""".*?"""|\'\'\'.*?\'\'\'|#[^\n]*)|"(?:\\.|[^"\\\n])*"|'[^'\n]*\'''', re.S)
_ITEM = re.compile(r"\{|\[\[")
_ROW = re.compile(r"^[^\S\n]*\S", re.M)


def parse_toml(text: str) -> dict[str, Any]:
    """The keys of a TOML text, which may also hold numbers such as 1/3 and 0,5."""
    text = _outside_strings(_BARE_NUMBER, r'= "\g<number>"', _outside_strings(_PASTED, " ", text))
    try:
        return tomli.loads(text)
    except RecursionError:
        raise ValueError("This is not valid TOML: it is nested too deeply.") from None
    except tomli.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        shown = f" The line is: {text.split(chr(10))[int(at[1]) - 1].strip():.100}" if at else ""
        raise ValueError(f"This is not valid TOML: {error}.{shown}") from None


def line_of(text: str, path: Sequence[str | int]) -> int | None:
    """The line of the value that `path` leads to, or of as much of the path as can be found."""
    code = _TOKEN.sub(lambda token: " " * len(token[0]) if token[1] else token[0], text)
    position = None
    for parent, part in zip((None, *path), path, strict=False):
        if isinstance(part, str):
            found = _find_key(code, part, position or 0, is_symbol=parent == "tiles")
        elif parent == "map":
            found = _find_row(text, part, position or 0)
        else:
            found = _nth(_ITEM, code, part, code.rfind("\n", 0, position) + 1)
        if found is None:
            break
        position = found
    return None if position is None else text.count("\n", 0, position) + 1


def _outside_strings(pattern: re.Pattern[str], template: str, text: str) -> str:
    if not pattern.search(text):
        return text
    either = re.compile(f"(?P<found>{pattern.pattern})|{_TOKEN.pattern}", re.M | re.S)
    return either.sub(lambda match: match.expand(template) if match["found"] else match[0], text)


def _find_key(code: str, key: str, start: int, is_symbol: bool) -> int | None:
    spelling = re.escape(key) if is_symbol else f"(?i:{re.escape(key).replace('_', '[-_ ]')})"
    match = re.compile(rf"""(?<![^\s{{,.\[])["']?({spelling})["']?[ \t]*[=.\]]""").search(code, start)
    return match and match.start(1)


def _find_row(text: str, row: int, start: int) -> int | None:
    opening = re.compile(r"""=\s*(?:"{3}|'{3}|\[)([^\n]*)""").search(text, start)
    if opening is None or "\n" in text[start : opening.start()]:
        return None
    if opening[1].strip():  # the first row shares the key's line
        is_on_this_line = row == 0 or opening[1].strip().endswith("]")
        return start if is_on_this_line else _nth(_ROW, text, row - 1, opening.end())
    return _nth(_ROW, text, row, opening.end())


def _nth(pattern: re.Pattern[str], text: str, index: int, start: int) -> int | None:
    return next((match.start() for match in islice(pattern.finditer(text, start), index, None)), None)
