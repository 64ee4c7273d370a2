"""A handout: a title and a list of blocks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rl_agents.teaching.documents import latex, text, web
from rl_agents.teaching.documents.blocks import Block
from rl_envs.support.names import unknown_name

SUFFIXES = {"text": ".txt", "markdown": ".md", "latex": ".tex", "html": ".html"}


@dataclass(repr=False)
class Document:
    """A handout. Printing it gives its text, and a notebook shows it with its pictures."""

    title: str
    blocks: list[Block]

    def text(self) -> str:
        """For a terminal."""
        return render([self], "text")

    def markdown(self) -> str:
        """With tables in place of pictures."""
        return render([self], "markdown")

    def latex(self) -> str:
        """A whole document, for one run of pdflatex."""
        return render([self], "latex")

    def html(self) -> str:
        """A whole page, which needs no other file."""
        return render([self], "html")

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {"title": self.title, "text": self.text()}

    def _repr_html_(self) -> str:
        # These classes tell both versions of MathJax to leave it alone.
        return f'<div class="tex2jax_ignore mathjax_ignore">{web.article(self.title, self.blocks)}</div>'

    __repr__ = text


def render(documents: Sequence[Document], format: str) -> str:
    """The text of one file that holds all the `documents`, in a `format` of `SUFFIXES`."""
    if format not in SUFFIXES:
        raise ValueError(unknown_name("format", format, SUFFIXES))
    if format == "latex":
        return latex.whole([latex.body(each.title, each.blocks) for each in documents])
    if format == "html":
        bodies = [web.article(each.title, each.blocks) for each in documents]
        return web.page(documents[0].title if documents else "", "\n".join(bodies))
    write = text.for_terminal if format == "text" else text.markdown
    return "\n\n".join("\n\n".join(write(each.title, each.blocks)) + "\n" for each in documents)
