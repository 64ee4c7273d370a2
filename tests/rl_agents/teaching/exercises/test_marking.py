import csv
import io
import json
import re

import pytest

import rl_agents
from rl_agents.teaching.exercises.classes import class_report
from rl_agents.teaching.exercises.keys import answer_text
from rl_agents.teaching.exercises.marking import mark
from rl_agents.teaching.exercises.variants import FORMS


def key_of(sheet):
    return [box["answer"] for box in sheet.to_dict()["boxes"]]


@pytest.fixture(scope="module")
def sheet():
    return rl_agents.exercise("td:graph", 7, level=1)


def td_by_hand(sheet, off_by=0, gamma=None, at=0):
    """A student's five updates, the one `at` that place `off_by` so much."""
    given, typed = sheet.given, []
    values, gamma = dict(given["initial"]), gamma or given["gamma"]
    for state, _, there, reward in given["episodes"][0]:
        values[state] += given["learning_rate"] * (reward + gamma * values.get(there, 0) - values[state])
        values[state] += off_by if len(typed) == at else 0
        typed.append(f"{values[state]:.2f}")
    return [*typed, key_of(sheet)[-1]]


@pytest.mark.parametrize(("topic", "form"), [(topic, form) for topic in FORMS for form in FORMS[topic]])
def test_the_key_gets_full_marks_and_every_usual_slip_is_named(topic, form):
    sheet = rl_agents.exercise(topic, 11, form=form, level=3)
    assert mark(sheet, key_of(sheet)).score == sheet.points
    (variant,) = sheet.problems
    assert set(variant.slipped) == set(variant.problem.usual)
    for slip, work in variant.slipped.items():
        if all(abs(answer.value) < 1e6 for answer in work.answers):
            typed = [answer_text(each) if each.choices else f"{each.value:.4f}" for each in work.answers]
            marks = mark(sheet, dict(enumerate(typed, 1)))
            (named,) = marks.slips  # a rare slip may fit as well, but no other usual one
            assert {*named.split(" or ")} & {each.name for each in variant.slipped} == {slip.name}


def test_work_that_follows_from_an_error_earns_its_points(sheet):
    verdicts = set()
    for place in range(5):
        marks = mark(sheet, td_by_hand(sheet, off_by=50, at=place))
        assert (marks.boxes[place].verdict, marks.score) == ("wrong", sheet.points - 1)
        verdicts |= {box.verdict for box in marks.boxes}
    assert verdicts == {"right", "wrong", "follows"}


def test_a_slip_is_named_on_top_of_an_earlier_error(sheet):
    marks = mark(sheet, td_by_hand(sheet, off_by=50, gamma=1))
    assert (marks.boxes[0].verdict, marks.slips) == ("wrong", ["missing-gamma"])
    assert marks.boxes[4].points == 1  # the last step has no future to discount


def test_one_number_in_every_box_is_not_followed():
    sheet = rl_agents.exercise("direct-evaluation:graph", 1, level=1)
    assert mark(sheet, [1234] * 6 + [None]).score == 0


def test_answers_as_people_type_them(sheet):
    first, second, third, *_, letter = key_of(sheet)
    typed = {1: f"{first:.2f}".replace(".", ",").replace("-", "−"), 2: f"V = 1 + 2 = {second * 100:.0f}/100"}
    typed |= {3: f" {third:.3f} ", 4: "about two", 6: f"({letter.lower()})"}
    verdicts = [box.verdict for box in mark(sheet, typed).boxes]
    assert verdicts == ["right", "right", "right", "unreadable", "blank", "right"]
    with pytest.raises(ValueError, match="has 6 boxes, but there are 2"):
        mark(sheet, [1, 2])
    with pytest.raises(ValueError, match="no box 0"):
        mark(sheet, {0: 1})


def test_a_class_is_marked_from_its_folder(tmp_path, run):
    quiz, answers, scores = tmp_path / "quiz", tmp_path / "class.csv", tmp_path / "scores.csv"
    run("exercise", "td:graph", "--seed", 7, "--level", 1, "--count", 2, "--out", quiz)
    first, second = rl_agents.exercises("td:graph", 7, 2, level=1)
    rows = [
        ["Quiz 1"],
        (quiz / "keys" / "td-blank.csv").read_text().strip().title().split(","),
        ["=cmd()", "2", *td_by_hand(second)],
        [],
        ["Bo\x1b[2J", "1", *(text.replace(".", ",") for text in td_by_hand(first, gamma=1))],
        ["Absent"],
    ]
    answers.write_text("\n".join(";".join(row) for row in rows))
    status, report, _ = run("mark", quiz, "--answers", answers, "--out", scores)
    assert (status, "\x1b" in report) == (0, False)
    written = list(csv.DictReader(io.StringIO(scores.read_text("utf-8-sig"))))
    assert [row["slips"] for row in written] == ["", "missing-gamma", ""]
    assert (written[0]["student"], written[0]["score"], written[2]["score"]) == ("'=cmd()", "6", "0")

    by_topic = run("mark", "td:graph", "--seed", 7, "--level", 1, "--answers", answers, "--json")[1]
    assert [str(each["score"]) for each in json.loads(by_topic)["students"]] == [
        row["score"] for row in written
    ]
    assert "with its --seed" in run("mark", "td:graph", "--answers", answers)[2]
    assert "--variant" in run("mark", quiz, "--answers", "1;2")[2]
    answers.write_text(answers.read_text().replace("=cmd();2", "Al;3"))
    assert "'Al' has variant 3, but the last is 2" in run("mark", quiz, "--answers", answers)[2]


def test_one_student_is_asked_box_by_box(sheet, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(td_by_hand(sheet)) + "\n"))
    assert "Score: 6 of 6" in run("mark", "td:graph", "--seed", 7, "--level", 1)[1]


def test_the_worst_action_is_named_as_the_slip_that_the_numbers_show(own_sheet):
    # From V = 4, 2, 6 the lesser Q-values are these, and then Q₂(Ready, ·) is 3.94 or 14.24.
    typed = {1: 2.16, 2: 3.68, 3: 5.6, 4: 3.94, 5: "party", 6: 99}
    assert [box.slip for box in mark(own_sheet, typed).boxes[:6]] == ["min-for-max"] * 5 + [None]
    boxes = mark(own_sheet, typed | {4: 14.24, 5: "exam"}).boxes
    assert [box.verdict for box in boxes[3:5]] == ["follows", "right"]
    assert "No usual slip" not in mark(own_sheet, {5: "party", 6: 99}).boxes[4].feedback


def test_the_best_of_ones_own_wrong_q_values_costs_no_second_box():
    verdicts = set()
    for sheet in rl_agents.exercises("value-iteration:graph", 1, 5, level=1):
        for slip, work in sheet.problems[0].slipped.items():
            last = mark(sheet, dict(enumerate(map(answer_text, work.answers), 1))).boxes[3]
            verdicts.add((slip.name == "min-for-max", last.verdict))
    assert verdicts == {(True, "slip"), (False, "right"), (False, "follows")}


def test_slips_that_the_answers_do_not_tell_apart_are_all_named(own_sheet):
    # Box 1 is min(2.16, 3.14), and also max(2.16, −2 + 0.7·3.6 + 0.3·5.4).
    doubtful, sure = (
        mark(own_sheet, {1: 2.16, 2: 4.6, 3: 14.65}),
        mark(own_sheet, {1: 2.16, 2: 3.68, 3: 14.65}),
    )
    assert (doubtful.slips, sure.slips) == (["min-for-max or partly-weighted"], ["min-for-max"])
    assert re.search("Either: The worst.* Or: The probability", doubtful.boxes[0].feedback)
    totals = class_report([doubtful, sure, sure]).blocks[2].cells()[1:]
    assert totals == [["min-for-max", "2"], ["min-for-max or partly-weighted", "1"]]
    assert "Where slips share a first wrong answer" in own_sheet.key.text()


def test_the_tolerance_is_measured_from_the_answer_that_the_key_prints(own_sheet):
    online = own_sheet.quiz().keys[15]  # −1.3261, printed as −1.33
    for typed, is_right in {-1.345: False, -1.34: True, -1.3261: True, -1.32: True, -1.317: False}.items():
        assert mark(own_sheet, {15: typed}).score == is_right
        assert (abs(typed - online.value) <= online.tolerance) == is_right
    assert answer_text(own_sheet.problems[0].answers[0]._replace(value=0.85 * 5 + 0.15 * -0.7)) == "4.15"


def test_a_rounded_key_is_in_decimals(own_sheet):
    assert not re.search(r"\(−?\d+/\d+\)", own_sheet.key.text())
    assert "0.4·r ≈ 11.2275" in own_sheet.key.text()


def test_a_student_who_comes_twice_is_refused(sheet, tmp_path):
    path = tmp_path / "class.csv"
    path.write_text("student,box 1,box 2,box 3,box 4,box 5,box 6\nAnn Lee,1\nBo,2\nann  lee,3\n")
    with pytest.raises(ValueError, match=r"row 4.*earlier row"):
        rl_agents.mark_class([sheet], path)
