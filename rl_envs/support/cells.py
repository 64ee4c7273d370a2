"""What the text in one cell of a table means: a number or a name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

VERBATIM = "'"  # as in a spreadsheet: what follows is text, exactly as it stands

INVISIBLE = "\0\u200b\ufeff" + "".join(filter(str.isspace, map(chr, range(0x3001))))  # spaces of all kinds

_MINUS_SIGNS = str.maketrans("−–‐‒⁄", "----/")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_IDLE_ENDING = re.compile(r"(-?\d+)\.0+|([^\W\d]{3,})\.")  # 3.0, or a word with a full stop
_TUPLE = re.compile(r"[(\[] *[-\w.]+ *(, *[-\w.]+ *)*,? *[)\]]")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def trimmed(cell: str) -> str:
    """The cell without the spaces and invisible characters round it."""
    return cell.strip(INVISIBLE)


def read_number(cell: str, doubtful_marks: str = "") -> float:
    """A finite decimal, fraction or percentage. The ValueError's text completes "the reward '…' ".

    1,250 or 1.250 is refused if its mark is among `doubtful_marks`, and otherwise is one and a quarter.
    """
    text = trimmed(cell)
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text) and len(text.lstrip("-−")) > 1:
            raise ValueError("is not a number")  # folding would turn 10² into 102, and 1½ into 11/2
        text = unicodedata.normalize("NFKC", text).translate(_MINUS_SIGNS)
    if "/" in text:
        above, _, below = text.partition("/")
        denominator = _decimal(below.strip(), doubtful_marks)
        value = _decimal(above.strip(), doubtful_marks) / denominator if denominator else math.inf
    elif text.endswith("%"):
        value = _decimal(text[:-1].strip(), doubtful_marks) / 100
    else:
        value = _decimal(text, doubtful_marks)
    if not math.isfinite(value):
        raise ValueError("is not a finite number")
    return value


def shows_decimal_mark(cells: Sequence[str], mark: str) -> bool:
    """Whether some number, such as 0,5 or 1,25, can only be using `mark` for its decimals."""
    lines = "\n".join(cells)
    sign = re.escape(mark)
    clear = rf"{sign}(?:\d{{1,2}}|\d{{4,}})(?![\d.,])|(?<![\d.,])0{sign}\d"
    return mark in lines and re.search(clear, lines) is not None


def _decimal(text: str, doubtful_marks: str) -> float:
    if grouped := _GROUPED.fullmatch(text):
        if not _THOUSANDS_OR_DECIMAL.fullmatch(text):
            text = text.replace(grouped[1], "")
        elif grouped[1] in doubtful_marks:
            whole, decimal = text.replace(grouped[1], ""), text + "0"
            raise ValueError(f"could be thousands or a decimal. Write {whole} or {decimal}")
    try:
        return float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        raise ValueError("is not a number. Write it like -1, 0.25 or 1/3") from None


def is_verbatim(cell: str) -> bool:
    """Whether the cell begins with an apostrophe, and so is meant exactly as it stands."""
    return cell.lstrip().startswith(VERBATIM)


def read_name(cell: str) -> str:
    """The name in a cell."""
    if cell.isascii() and cell.isalnum():  # as most are, in a large file
        return cell
    return cell.lstrip()[1:] if is_verbatim(cell) else unicodedata.normalize("NFC", trimmed(cell))


def folded(name: str) -> str:
    """What the spellings of one name share: East and east, (0,1) and (0, 1), or 3 and pandas's 3.0."""
    if name.isascii() and name.isalnum():
        return name.lower()
    name = evenly_spaced(unicodedata.normalize("NFKC", name).casefold())
    ending = _IDLE_ENDING.fullmatch(name)
    return ending[1] or ending[2] if ending else name


def evenly_spaced(name: str) -> str:
    """A tuple such as (0,1), spaced as Python writes it. Any other name stays as it is."""
    if not _TUPLE.fullmatch(name):
        return name
    return name.replace(" ", "").replace(",", ", ").replace(", )", ",)")


def name_cells(names: Sequence[str], usual: Collection[str] = ()) -> list[str]:
    """Cells that read back as exactly these names, and that a spreadsheet does not run as formulas."""
    keys = list(map(folded, names))
    spellings = Counter(keys)

    def is_safe(name: str, key: str) -> bool:
        respelt = spellings[key] > 1 or (key in usual and name != key) or read_name(name) != name
        formula = unicodedata.normalize("NFKC", name[:1]) in "=+-@" and not _PLAIN_NUMBER.fullmatch(name)
        return not respelt and not formula

    return [name if is_safe(name, key) else VERBATIM + name for name, key in zip(names, keys, strict=True)]


def same_or_different(one: str, other: str) -> str:
    """The message for two spellings that may be one state or two."""
    return (
        f"{other!r} could be the state {one!r} or another one. If they are the same, spell them alike. "
        f"If not, put an apostrophe before each: '{other} and '{one}"
    )


def is_word(name: str) -> bool:
    """Whether the name is like "warm" or "Top left", and not like "a" or "xXo", where case can be meant."""
    words = name.removesuffix(".").replace("_", " ").split()
    is_plain = 3 <= len(name) <= 30 and all(map(str.isalpha, words))
    return is_plain and all(word[1:] == word[1:].lower() or word.isupper() for word in words)
