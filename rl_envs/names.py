"""Looking things up by the names that people type."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_COMPARED = 20_000
_MOST_LISTED = 12


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest ones that are."""
    by_folded = {option.casefold(): option for option in islice(known, _MOST_COMPARED)}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=3)
    if nearest:
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(repr(by_folded[n]) for n in nearest)}?"
    listed = ", ".join(islice(by_folded.values(), _MOST_LISTED)) or "none"
    return f"Unknown {kind} {name!r}. Known: {listed}{', …' if len(by_folded) > _MOST_LISTED else '.'}"
