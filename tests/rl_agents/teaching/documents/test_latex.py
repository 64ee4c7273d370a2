import re
import shutil
import subprocess

import pytest

from rl_agents import exercise, explain
from rl_agents.teaching.documents.document import render
from rl_agents.teaching.exercises.variants import FORMS
from rl_agents.teaching.worked import TITLES


def pdflatex(folder, source):
    (folder / "handout.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "handout.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stdout[-1000:]
    log = (folder / "handout.log").read_text("latin-1")
    assert "Missing character" not in log
    return log


needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@needs_tex
def test_it_compiles_whatever_the_names_hold(tmp_path, awkward_names, awkward_sheets):
    def worked(method, names):
        steps = zip(names, [*names[1:], None], strict=True)
        return explain(method, [[(here, here, there, 1e-5) for here, there in steps]])

    every = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x400), *range(0x2000, 0x20B0)]))
    documents = [worked("td", [every[at : at + 50] for at in range(0, len(every), 50)])]
    documents += [worked(method, [*awkward_names[:4], "W" * 3000]) for method in TITLES]
    pdflatex(tmp_path, render([*documents, awkward_sheets[0].problem, awkward_sheets[0].key], "latex"))


@needs_tex
def test_every_exercise_keeps_within_the_margins_and_has_all_its_symbols(tmp_path):
    sheet = exercise([f"{topic}:{form}" for topic in FORMS for form in FORMS[topic]], level=3)
    source = render([sheet.problem, sheet.key], "latex")
    assert "[U+" not in source
    assert "Overfull" not in pdflatex(tmp_path, source)


@needs_tex
def test_three_sweeps_of_the_book_grid_fit_one_page(tmp_path):
    log = pdflatex(tmp_path, explain("value-iteration", world="book").latex())
    assert re.search(r"\(1 page,", log)


def test_it_needs_only_packages_that_every_tex_has():
    required = re.findall(
        r"^\\usepackage(?:\[.*\])?\{(.*)\}", exercise("td:graph").problem.latex(), re.MULTILINE
    )
    assert set(",".join(required).split(",")) <= {
        "fontenc",
        "geometry",
        "amsmath",
        "booktabs",
        "color",
        "graphicx",
    }
