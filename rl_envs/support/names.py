"""Looking things up by the names that people type."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from rl_envs.support.cells import folded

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


def index_finder(kind: str, names: Sequence[str]) -> Callable[[object], int]:
    """A function from a name to its index. Letter case matters only where two names differ by no more."""
    exactly = {name: index for index, name in enumerate(names)}
    keys = list(map(folded, names))
    spellings = Counter(keys)
    loosely = {key: index for index, key in enumerate(keys) if spellings[key] == 1}

    def index_of(name: object) -> int:
        text = str(name)
        index = exactly[text] if text in exactly else loosely.get(folded(text))
        if index is None:
            raise ValueError(unknown_name(kind, name, names))
        return index

    return index_of
