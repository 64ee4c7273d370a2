import json
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import rl_agents
from rl_agents import explain
from rl_agents.cli import main
from rl_agents.teaching.documents.model import render
from rl_agents.teaching.explain.explanation import TITLES

LECTURE = Path(__file__).parents[3] / "data" / "lecture_episodes.csv"
NAMES = [
    "[a]\\input{x}",
    "50% & #1_$^~",
    "*{0}}|<b>`x`",
    "é ß Ω α Ж 中 🕷",
    "a\nb\x1b[2J",
    "e−5 max",
    "W" * 3000,
]


def test_the_lectures_numbers():
    assert explain("direct-evaluation", LECTURE, gamma=1).values == pytest.approx(
        dict(zip("ABCDE", (-10, 8, 4, 10, -2), strict=True))
    )
    assert explain("model-estimation", LECTURE).values["C"] == {"east": {"A": 0.25, "D": 0.75}}
    for planner in ("value-iteration", "policy-iteration"):
        assert list(explain(planner, LECTURE, gamma=1).values.values()) == pytest.approx([-10, 3, 4, 10, 3])
    td = explain("td", [[("B", "east", "C", -2), ("C", "east", "D", -2)]], world="grid-ae", initial={"D": 8})
    assert list(map(str, td.lines)) == [
        "V(B) ← 0 + 0.5·(−2 + 1·0 − 0) = −1",
        "V(C) ← 0 + 0.5·(−2 + 1·8 − 0) = 3",
    ]


def test_q_learning_and_sarsa_differ_by_the_next_action():
    log, start = [[("A", "go", "B", 1), ("B", "go", None, 0)]], {"B,go": 2, ("b", "stay"): 6}
    assert explain("q-learning", log, gamma=0.5, initial=start).values["A"] == {"go": 2}
    assert explain("sarsa", log, gamma=0.5, initial=start).values == {
        "A": {"go": 1},
        "B": {"go": 1, "stay": 6},
    }


def test_only_the_actions_given_count_in_a_state_that_is_never_left():
    worked = explain("q-learning", [[("A", "go", "B", 0)]], gamma=1, initial={"B": {"exit": -4}})
    assert worked.values["A"] == {"go": -2}


def test_approximate_q_from_a_file_of_features(tmp_path):
    path = tmp_path / "features.csv"
    path.write_text("state,action,feature,value\ns,north,dot,0.5\ns,north,ghost,1\n")
    settings = {"features": path, "learning_rate": 0.004, "initial": {"dot": 4, "ghost": -1}}
    worked = explain("approximate-q", [[("s", "north", None, -499)]], **settings)
    assert list(map(str, worked.lines)) == [
        "Q(s, north) = 4·0.5 + (−1·1) = 1",
        "δ = −499 − 1 = −500",
        "w(dot) ← 4 + 0.004·(−500)·0.5 = 3",
        "w(ghost) ← −1 + 0.004·(−500)·1 = −3",
    ]
    with pytest.raises(ValueError, match=r"features of \(t, north\)"):
        explain("approximate-q", [[("s", "north", "t", 0)]], **settings)
    with pytest.raises(ValueError, match="Did you mean 'ghost'"):
        explain("approximate-q", [[("s", "north", None, 0)]], **settings | {"initial": {"gost": 1}})


@pytest.mark.parametrize("method", TITLES)
@pytest.mark.parametrize("world", ["icy-spider", "grid-ae", "FrozenLake-v1"])
def test_every_line_adds_up(method, world, adds_up):
    worked = explain(method, world=world, **({} if "iteration" in method else {"steps": 110}))
    assert worked.lines
    for line in worked.lines:
        text = str(line)
        for name in line.mentions:
            text = text.replace(f"·V({name})", f"·({worked.values.get(name)})")
        if not line.mentions or line in worked.blocks[-7]:  # only the last round's V is in `values`
            assert adds_up(text) == pytest.approx(line.value, abs=1e-4)


def test_policy_iteration_ends_at_the_optimum():
    worked = explain("policy-iteration", world="chain", policy={"S1": "left", "S2": "left", "S3": "left"})
    assert list(worked.values.values()) == pytest.approx([4.58, 6.2, 8, 10])
    assert str(worked.lines[0]) == "V(S1) = −1 + 0.9·V(S1) = −10"


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("qlearning", {"world": "chain"}, "Did you mean 'q-learning'"),
        ("td", {}, "nothing to explain"),
        ("td", {"world": "chain", "sweeps": 2}, "takes no sweeps"),
        ("td", {"world": "chain", "initial": {"S9": 1}}, "Unknown state 'S9'"),
        ("td", {"world": "chain", "initial": {"S1,left": 1}}, "one value for each state"),
        ("td", {"episodes": LECTURE, "steps": 3}, "played already"),
        ("sarsa", {"world": "chain", "initial": {"S1,up": 1}}, "Unknown action 'up'"),
        ("sarsa", {"world": "chain", "steps": 10**6}, "10,000"),
        ("value-iteration", {"world": "chain", "sweeps": 10**6}, "past the limit"),
    ],
)
def test_bad_input_is_named(method, settings, message):
    with pytest.raises(ValueError, match=message):
        explain(method, **settings)


def with_awkward_names(method, names=NAMES):
    log = [[(here, here, there, 1e-5) for here, there in zip(names, [*names[1:], None], strict=True)]]
    return explain(method, log)


def test_names_stay_text_in_markdown_and_on_a_terminal():
    worked = with_awkward_names("q-learning", NAMES[:-1])
    tokens = MarkdownIt("commonmark").enable("table").parse(worked.markdown())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert set(NAMES[:4]) <= {child.content for child in inline}
    assert "a\\nb\\x1b[2J" in worked.text()
    assert "\x1b" not in worked.text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names_hold(tmp_path):
    every = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x400), *range(0x2000, 0x20B0)]))
    documents = [with_awkward_names("td", [every[at : at + 50] for at in range(0, len(every), 50)])]
    documents += [with_awkward_names(method) for method in TITLES]
    documents += [rl_agents.exercise(method).problem for method in TITLES]
    (tmp_path / "all.tex").write_text(render(documents, "latex"), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "all.log").read_bytes()


def test_the_command(capsys):
    arguments = [
        "--episodes",
        str(LECTURE),
        "--gamma",
        "1",
        "--alpha",
        "1",
        "--initial",
        "1",
        "--initial",
        "C,east=−2",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["explain", "q-learning", *arguments, "--json"])
    assert (
        json.loads(capsys.readouterr().out)["lines"][0]["text"] == "Q(B, east) ← 1 + 1·(−1 + 1·(−2) − 1) = −3"
    )


def test_a_log_copied_from_a_handout_may_say_end():
    worked = rl_agents.explain("td", [[("A", "right", "End", 3)]], gamma=1, initial=2)
    assert worked.values == {"A": 2 + 0.5 * (3 - 2)}
