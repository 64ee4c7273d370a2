"""Moodle XML: one "Embedded answers (Cloze)" question for each variant of each problem.

A question has no general feedback and no worked solution, which Moodle would show to students.
"""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from rl_agents.teaching.documents.blocks import LETTERS, Block, Box, BoxKey, Quiz
from rl_agents.teaching.documents.escaping import html_text
from rl_agents.teaching.documents.lms import PictureFiles, decimal, element, problems, xml_file
from rl_envs.support.text import printable


def moodle_xml(quizzes: Sequence[Quiz], category: str) -> bytes:
    """A file for Moodle's question bank. Each problem's variants share a category, for a random question."""
    questions = []
    for variants in zip(*(problems(quiz.blocks) for quiz in quizzes), strict=True):
        path = "/".join(["$course$", "top", _category_name(category), _category_name(variants[0][0])])
        questions.append(element("question", element("category", element("text", path)), type="category"))
        for quiz, (heading, blocks) in zip(quizzes, variants, strict=True):
            questions.append(_question(f"{quiz.title}: {heading}", blocks, quiz.keys))
    return xml_file(element("quiz", *questions))


def _category_name(name: str) -> str:
    """A slash is written twice, and kept apart from the single slashes that separate the names."""
    return re.sub("^/", " /", re.sub("/$", "/ ", printable(name).replace("/", "//")))


def _feedback(key: BoxKey, value: float) -> str:
    """For every slip within reach of this value, since Moodle stops at the first answer that matches."""
    texts = dict.fromkeys(each.feedback for each in key.wrong if abs(each.value - value) < 2 * key.tolerance)
    # Moodle decodes entities once, and then shows the result as HTML. A ~ or a } would end the answer.
    return "#" + html.escape(html_text(" ".join(texts))).replace("~", "&#126;") if texts else ""


def _question(name: str, blocks: Sequence[Block], keys: Mapping[int, BoxKey]) -> Element:
    writer = _ClozeWriter(keys)
    text = element("text", writer.blocks(blocks))
    files = [
        element("file", base64.b64encode(data).decode(), name=file_name, path="/", encoding="base64")
        for file_name, data in writer.files.items()
    ]
    return element(
        "question",
        element("name", element("text", printable(name))),
        element("questiontext", text, *files, format="html"),
        element("generalfeedback", element("text"), format="html"),
        element("penalty", "0.3333333"),
        type="cloze",
    )


class _ClozeWriter(PictureFiles):
    def __init__(self, keys: Mapping[int, BoxKey]) -> None:
        super().__init__("@@PLUGINFILE@@")
        self.keys = keys

    def box(self, box: Box) -> str:
        key = self.keys[box.number]
        if not box.choices:
            margin, values = decimal(key.tolerance), dict.fromkeys(wrong.value for wrong in key.wrong)
            answers = [f"={decimal(key.value)}:{margin}"]
            answers += [f"%0%{decimal(value)}:{margin}{_feedback(key, value)}" for value in values]
            return f"<p>{html_text(box.label)} = {{{box.points}:NUMERICAL:{'~'.join(answers)}}}</p>"
        # Only letters go inside the braces: Moodle decodes entities there, so a name could turn into markup.
        answers = [
            ("=" if index == key.value else "%0%") + LETTERS[index] + _feedback(key, index)
            for index in range(len(box.choices))
        ]
        options = ("<br>" if box.lettered else " &nbsp; ").join(map(html_text, box.options()))
        return f"<p>{options}<br>{html_text(box.label)}: {{{box.points}:MULTICHOICE:{'~'.join(answers)}}}</p>"
