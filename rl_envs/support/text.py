"""Keeping users' names as text, wherever they are shown."""

import re

# Control characters, line separators, overrides of the writing direction, and what XML forbids.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot break a line or steer a terminal."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)
