"""Reads the file as Moodle's importer does.

The facts are from Moodle's question/format.php, question/format/xml/format.php and
question/type/multianswer/questiontype.php.
"""

import base64
import html
import re
from xml.etree import ElementTree

import pytest

import rl_agents
from rl_agents.teaching.documents.blocks import Box, BoxKey, Heading, Part, Quiz, WrongAnswer
from rl_agents.teaching.documents.moodle import moodle_xml
from rl_agents.teaching.exercises.files import one_file

GAP = re.compile(r"\{(\d+):([A-Z_]+):(.*?)(?<!\\)\}")
ALTERNATIVE = re.compile(r"(=|%\d+%)([^#]+)(?:#(.*))?")
NUMBER_AND_MARGIN = re.compile(r"(-?\d+(?:\.\d+)?):(\d+(?:\.\d+)?)")


@pytest.fixture(scope="module")
def quiz(awkward_sheets):
    return ElementTree.fromstring(one_file(awkward_sheets, "moodle"))


def graded(gap, response):
    """Whether Moodle would call the response right, and what it would say. The first match counts."""
    _, kind, alternatives = gap
    for alternative in re.split(r"(?<!\\)~", alternatives):
        weight, answer, feedback = ALTERNATIVE.fullmatch(alternative).groups()
        if kind == "NUMERICAL":
            value, margin = map(float, NUMBER_AND_MARGIN.fullmatch(answer).groups())
        if abs(response - value) <= margin if kind == "NUMERICAL" else response == answer:
            # Entities are decoded, and a backslash is taken out only before } or #. What is left is HTML.
            markup = re.sub(r"\\([}#])", r"\1", html.unescape(feedback or ""))
            return weight == "=", html.unescape(re.sub("<[^>]*>", "", markup))
    return False, None


def test_each_problem_has_a_category_of_its_variants(quiz):
    assert quiz.tag == "quiz"
    assert [question.get("type") for question in quiz] == ["category", "cloze", "cloze"] * 2
    assert quiz[0].findtext("category/text").startswith("$course$/top/")
    for question in quiz.iterfind("question[@type='cloze']"):
        assert question.findtext("name/text")
        assert question.find("questiontext").get("format") == "html"
        files = {
            file.get("name"): base64.b64decode(file.text) for file in question.iterfind("questiontext/file")
        }
        assert re.findall(r"@@PLUGINFILE@@/([\w.-]+)", question.findtext("questiontext/text")) == list(files)
        assert all(data.startswith(b"\x89PNG") for data in files.values())


def test_it_marks_as_the_key_does_and_names_slips(quiz, awkward_sheets):
    sheet = awkward_sheets[0]
    gaps = [
        gap for question in (quiz[1], quiz[4]) for gap in GAP.findall(question.findtext("questiontext/text"))
    ]
    assert [int(gap[0]) for gap in gaps] == [box.points for box in sheet.boxes]
    for gap, answer in zip(
        gaps, (answer for problem in sheet.problems for answer in problem.answers), strict=True
    ):
        right, wrong = round(answer.value, 2), answer.value + 0.03
        if answer.choices:
            right, wrong = "ABCD"[answer.value], "AB"[answer.value == 0]
        assert (graded(gap, right)[0], graded(gap, wrong)[0]) == (True, False)
    (state, action, there, reward), initial = sheet.given["episodes"][0][0], sheet.given["initial"]
    error = reward + max(initial[there].values()) - initial[state][action]
    assert "γ is missing" in graded(gaps[0], initial[state][action] + sheet.given["learning_rate"] * error)[1]


def test_feedback_is_shown_as_it_was_written_and_names_every_slip_that_fits():
    said = 'exp(Q/τ) ~ {x} #1 "a" <b> &lt; \\'
    wrong = [WrongAnswer(2.001, "one", said), WrongAnswer(2.004, "other", "Or this.")]
    blocks = [Heading("1."), Part("a", "Why?", 1, [Box(1, "V")])]
    file = ElementTree.fromstring(
        moodle_xml([Quiz("Quiz", blocks, {1: BoxKey(1, 0.005, wrong)}, [])], "Quiz")
    )
    (gap,) = GAP.findall(file[1].findtext("questiontext/text"))
    assert graded(gap, 2) == (False, f"{said} Or this.")


@pytest.mark.parametrize("title", ["Week 3/4", "/a/b/"])
def test_a_title_with_slashes_is_one_category(title):
    file = ElementTree.fromstring(one_file(rl_agents.exercises("bandits", title=title), "moodle"))
    names = re.split("(?<!/)/(?!/)", file[0].findtext("category/text"))  # only a lone slash separates
    assert [name.replace("//", "/").strip() for name in names[:-1]] == ["$course$", "top", title]


def test_students_see_no_key_and_names_stay_text(quiz, awkward_sheets, awkward_names):
    assert str(awkward_sheets[0].seed) not in ElementTree.tostring(quiz, "unicode")
    assert not any(question.findtext("generalfeedback/text") for question in quiz)
    shown = GAP.sub("", quiz[1].findtext("questiontext/text"))
    assert not re.search("[{}←]|<script|<img src=x", shown)
    assert awkward_names[5] in html.unescape(re.sub("<[^>]*>", "", shown))
