"""A handout as HTML: for a notebook, as a page, and as a practice page that marks its own answers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from importlib.resources import files

from rl_agents.teaching.documents.blocks import Beside, Block, Box, Heading, NameLine, Part, Quiz
from rl_agents.teaching.documents.escaping import html_text
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.tables import DataTable


class HtmlWriter:
    """Writes blocks as HTML. Moodle and Canvas have their own kinds of box and picture, so they subclass it.

    Styles are inline, since notebooks and those systems drop style sheets.
    """

    def blocks(self, blocks: Sequence[Block]) -> str:
        """One after another."""
        return "\n".join(map(self.block, blocks))

    def block(self, block: Block) -> str:
        """Of any kind."""
        if isinstance(block, Heading):
            return f"<h2>{html_text(block.text)}</h2>"
        if isinstance(block, NameLine):
            return ""  # nobody writes a name on a screen
        if isinstance(block, DataTable):
            return _table(block)
        if isinstance(block, Picture):
            return self.picture(block)
        if isinstance(block, Part):
            question = f"<p><b>{block.heading()}</b> {html_text(block.question)}</p>"
            return question + "".join(map(self.box, block.boxes))
        if isinstance(block, Beside):
            row = "display:flex;flex-wrap:wrap;gap:0 2em;align-items:center"
            return f'<div style="{row}">{self.blocks(block)}</div>'
        if isinstance(block, list):
            return f'<p style="margin-left:1em">{"<br>".join(html_text(str(line)) for line in block)}</p>'
        return f"<p>{html_text(block)}</p>"

    def picture(self, picture: Picture) -> str:
        """As SVG, which shrinks to fit the page."""
        fitted = picture.svg().replace("<svg ", '<svg style="max-width:100%;height:auto;background:#fff" ', 1)
        return f'<div style="margin:0.5em 0">{fitted}</div>'

    def box(self, box: Box) -> str:
        """A field for a number, or a button for each choice."""
        label = html_text(box.label)
        if box.choices:
            name = f'type="radio" name="box-{box.number}"'
            fields = "".join(
                f'<label class="choice"><input {name} value="{index}"> {html_text(choice)}</label>'
                f"{'<br>' if box.lettered else ' '}"
                for index, choice in enumerate(box.options() if box.lettered else box.choices)
            )
            lead = "" if box.lettered else f"{label}: "
            field = f'<div role="radiogroup">{lead}{fields}</div>'
        else:
            field = f'<label>{label} = <input type="text" size="5" autocomplete="off"></label>'
        return f'<div class="box" data-box="{box.number}" data-points="{box.points}">{field}</div>'


def article(title: str, blocks: Sequence[Block]) -> str:
    """One handout, without a page around it."""
    return f"<article><h1>{html_text(title)}</h1>\n{HtmlWriter().blocks(blocks)}</article>"


def page(title: str, body: str) -> str:
    """A whole page, which may load nothing from anywhere."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{html_text(title, tag=None)}</title>\n<style>\n{_file('page.css')}</style>\n</head>\n"
        f"<body>\n{body}\n</body>\n</html>\n"
    )


def practice_page(quizzes: Sequence[Quiz]) -> str:
    """One page that shows a variant at a time, marks the answers and names the slips. It holds the keys."""
    forms = []
    for quiz in quizzes:
        keys = {
            number: {**key._asdict(), "wrong": [wrong._asdict() for wrong in key.wrong]}
            for number, key in quiz.keys.items()
        }
        another = '<button type="button" class="another">Another variant</button>' * (len(quizzes) > 1)
        forms.append(
            f'<form hidden data-keys="{html_text(json.dumps(keys), tag=None)}">\n'
            f"{article(quiz.title, quiz.blocks)}\n"
            f'<p><button>Check my answers</button> {another}</p><p class="score" role="status"></p>\n'
            "<details><summary>Worked solution</summary>"
            f"{HtmlWriter().blocks(quiz.solution)}</details></form>"
        )
    needs_script = "<noscript>This page needs JavaScript to show its problems and mark them.</noscript>"
    script = f"<script>\n{_file('practice.js')}</script>"
    return page(quizzes[0].title, "\n".join([needs_script, *forms, script]))


def _table(table: DataTable) -> str:
    sides = ["right" if is_numeric else "left" for is_numeric in table.numeric()]

    def row(cells: list[str], tag: str, style: str = "") -> str:
        return "".join(
            f'<{tag} style="padding:0.15em 0.4em;text-align:{side}{style}">{html_text(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    header, *body = table.cells()
    rows = [row(header, "th", ";border-bottom:1px solid"), *(row(cells, "td") for cells in body)]
    return (
        '<div style="overflow-x:auto;max-width:100%;margin:0.5em 0"><table style="border-collapse:collapse">'
        f"{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table></div>"
    )


def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
