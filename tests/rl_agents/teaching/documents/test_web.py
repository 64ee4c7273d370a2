import html
import json
import os
import re
import shutil
import subprocess

import pytest

from rl_agents import explain
from rl_agents.teaching.exercises.files import one_file

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
)
# Plays a student: fills in the boxes, presses the buttons, and leaves what the page then says in its title.
STUDENT = """<script>
const shown = () => [...document.forms].filter((form) => form.offsetHeight);
const seen = [];
for (const answers of %s) {
  const [form] = shown();
  form.querySelectorAll(".box").forEach((box, place) => {
    const inputs = box.querySelectorAll("input");
    if (inputs[0].type === "text") inputs[0].value = answers[place];
    else inputs[answers[place]].click();
  });
  form.querySelector("button").click();
  const said = [...form.querySelectorAll(".feedback, .score")].map((line) => line.textContent);
  seen.push({ said, forms: shown().length, text: form.innerText, images: document.images.length });
  form.querySelector(".another").click();
}
document.title = JSON.stringify(seen);
</script>"""


def test_a_notebook_cannot_typeset_names_as_maths():
    shown = explain("td", [("$1", "\\(go\\)", "$2", 1), ("$2", "<b>", None, 1)])._repr_html_()
    assert "mathjax_ignore" in shown
    texts = re.split("<[^>]*>", shown)  # MathJax looks for delimiters within each of these
    assert all(len(text) == 1 for text in texts if "$" in text or "\\" in text)
    assert "($1, \\(go\\), $2, 1), ($2, <b>, end, 1)" in html.unescape("".join(texts))


def test_the_practice_page_needs_no_other_file_and_has_no_seed(awkward_sheets):
    page = one_file(awkward_sheets, "html").decode()
    assert not re.search(r"<[^>]*\b(src|href)=|url\(|@import", re.sub('"[^"]*"', "", page))
    assert str(awkward_sheets[0].seed) not in page


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_practice_page_marks_answers_and_names_slips(tmp_path, awkward_sheets, awkward_names):
    def typed(sheet):
        answers = [answer for problem in sheet.problems for answer in problem.answers]
        return [
            a.value if a.choices else f"{a.value:.2f}".replace(".", ",").replace("-", "−") for a in answers
        ]

    right, flawed = map(typed, awkward_sheets)
    given = awkward_sheets[1].given
    state, action, there, reward = given["episodes"][0][0]
    old, best = given["initial"][state][action], max(given["initial"][there].values())
    flawed[:3] = f"{100 * (old + given['learning_rate'] * (reward + best - old)):.0f} / 100", "two", ""

    page = tmp_path / "practice.html"
    page.write_bytes(one_file(awkward_sheets, "html") + (STUDENT % json.dumps([right, flawed])).encode())
    command = [
        CHROMIUM,
        "--headless",
        "--disable-gpu",
        *OFFLINE.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += ["--no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )  # root cannot start it otherwise
    done = subprocess.run(
        [*command, "--dump-dom", page.as_uri()], capture_output=True, timeout=120, check=True
    )
    first, second = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))

    points = awkward_sheets[0].points
    assert first["said"] == ["✓ Right."] * len(right) + [f"{points} of {points} points."]
    assert "γ is missing" in second["said"][0]
    assert ("not a number" in second["said"][1], second["said"][2]) == (True, "Not answered yet.")
    assert second["said"][-1] == f"{points - 3} of {points} points."
    assert (second["forms"], second["images"]) == (1, 0)
    assert awkward_names[4] in second["text"]
    assert "←" not in second["text"]  # the worked solution stays folded away
