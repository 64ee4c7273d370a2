"""Keeping users' names as text in HTML."""

import html
import re

from rl_envs.support.text import printable


def html_text(text: str, tag: str | None = "span") -> str:
    """Text for HTML, which neither MathJax nor Moodle reads as their own markup.

    MathJax looks for a pair of delimiters only within one element, so each $ and backslash gets a `tag`
    of its own. Give None for the value of an attribute.
    """
    escaped = re.sub("[{}@]", lambda found: f"&#{ord(found[0])};", html.escape(printable(text)))
    return re.sub(r"[$\\]", rf"<{tag}>\g<0></{tag}>", escaped) if tag else escaped
