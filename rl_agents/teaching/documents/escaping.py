"""Keeping users' names as text, in a terminal and in HTML."""

import html
import re

# Control characters, line separators, overrides of the writing direction, and what XML forbids.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """With control characters spelt out, so that a name cannot break a line or steer a terminal."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def html_text(text: str, tag: str | None = "span") -> str:
    """Text for HTML, which neither MathJax nor Moodle reads as their own markup.

    MathJax looks for a pair of delimiters only within one element, so each $ and backslash gets a `tag`
    of its own. Give None for the value of an attribute.
    """
    escaped = re.sub("[{}@]", lambda found: f"&#{ord(found[0])};", html.escape(visible(text)))
    return re.sub(r"[$\\]", rf"<{tag}>\g<0></{tag}>", escaped) if tag else escaped
