"""Runs the examples of the docs.

A page's ```python blocks run in order in one namespace, with the `course-rl` lines of its ```bash blocks.
A block with title="NAME" is a file that the others use. ```console blocks install, open windows or run long.
"""

import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import gymnasium as gym
import nbformat
import pytest
import typer
from nbclient import NotebookClient

from rl_agents.cli import app, main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
WRITTEN = [page for page in PAGES if ROOT / "docs" / "reference" not in page.parents]  # not generated


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@each_of(WRITTEN)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    worlds = set(gym.registry)
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), vars(script))
        elif language == "bash":
            for line in re.findall(r"^course-rl (.*)", text, re.MULTILINE):
                with pytest.raises(SystemExit) as stop:
                    main(shlex.split(line, comments=True))
                assert stop.value.code == 0, line
    assert set(gym.registry) == worlds


@each_of(WRITTEN)
def test_commands_that_are_not_run_still_parse(page):
    text, commands = page.read_text("utf-8"), typer.main.get_command(app).commands
    blocks = "".join(body for language, _, body in BLOCK.findall(text) if language == "console")
    lines = re.findall(r"^(?:\$ )?course-rl ([^>\n]*)", blocks, re.MULTILINE)
    lines += re.findall(r"\| `([^`]*)` \|$", text, re.MULTILINE) if page.name == "lecture.md" else []
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        assert commands[name].make_context(name, arguments).params


@each_of(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_links_to_code_name_what_the_file_defines():
    for page in PAGES:
        for name, file in re.findall(r"\[`(\w+)`\]\(([^)]*\.py)\)", page.read_text("utf-8")):
            code = (page.parent / file).read_text("utf-8")
            assert re.search(rf"^(def|class) {name}\b", code, re.MULTILINE), (page.name, name)


def test_the_notebook_runs_and_draws_inline(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "lecture.ipynb", as_version=4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in data or "<img" in data.get("text/html", "") for data in shown) >= 5


def test_the_cartpole_example_runs(tmp_path):
    example = ROOT / "examples" / "replay_and_target_network.py"
    done = subprocess.run(
        [sys.executable, example, "--seeds=1", "--steps=64", "--eval-episodes=2"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "neural-q" in done.stdout, done.stderr
    assert (tmp_path / "cartpole.png").stat().st_size > 0
