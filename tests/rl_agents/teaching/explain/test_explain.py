import json
import re
from pathlib import Path

import pytest

import rl_agents
from rl_agents import explain
from rl_agents.cli import main
from rl_agents.teaching.worked import TITLES

LECTURE = Path(__file__).parents[3] / "data" / "lecture_episodes.csv"
PITFALL = [("B", "left", "A", -4), ("A", "right", "B", -2)]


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
    assert explain("q-learning", log, gamma=0.5, initial=start).values["A"] == {"go": 2, "stay": 0}
    assert explain("sarsa", log, gamma=0.5, initial=start).values == {
        "A": {"go": 1, "stay": 0},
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
        if not line.mentions:
            assert adds_up(str(line)) == pytest.approx(line.value, abs=1e-4)
    if method == "policy-iteration":  # its last round's values solve its last round's equations
        last = {line.names[0]: line for line in worked.lines if line.symbol == "V"}
        for line in last.values():
            solved = re.sub(r"V\(\{(\d+)\}\)", r"({\1})", line.right_side)
            adds_up("V " + solved.format(*(last[name].value for name in line.mentions)))


def test_policy_iteration_ends_at_the_optimum():
    worked = explain("policy-iteration", world="chain", policy={"S1": "left", "S2": "left", "S3": "left"})
    assert list(worked.values.values()) == pytest.approx([4.58, 6.2, 8, 10])
    assert str(worked.lines[0]) == "V(S1) = −1 + 0.9·V(S1) = −10"


def test_policy_iteration_on_the_small_grid_starts_from_the_textbooks_random_policy():
    first_round = explain("policy-iteration", world="small-grid").lines[:3]
    assert [line.value for line in first_round] == pytest.approx([-14, -20, -22])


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
        ("q-learning", {"episodes": [("B", "left", -4)]}, "has 3 parts"),
        ("sarsa", {"world": "chain", "actions": ["up"]}, "A world has its own"),
        ("sarsa", {"episodes": PITFALL, "actions": ["left"]}, "'right' is named in state 'A'"),
        ("sarsa", {"world": "chain", "steps": 10**6}, "10,000"),
        ("value-iteration", {"world": "chain", "sweeps": 10**6}, "past the limit"),
    ],
)
def test_bad_input_is_named(method, settings, message):
    with pytest.raises(ValueError, match=message):
        explain(method, **settings)


def test_an_action_seen_anywhere_is_legal_everywhere_and_the_handout_says_so():
    worked = explain("q-learning", [PITFALL], gamma=1)
    assert worked.values == {"A": {"left": 0, "right": -1}, "B": {"left": -2, "right": 0}}
    assert "The actions are taken to be left, right in every state." in worked.text()
    assert "exit in A, D; east, north in B, C, E" in explain("q-learning", LECTURE).text()


def test_the_actions_can_be_given(run):
    assert explain("q-learning", PITFALL, gamma=1, actions={"B": ["Left"]}).values["A"]["right"] == -2
    samples = "(B, left, A, -4), (A, right, B, −2)"
    _, text, _ = run("explain", "q-learning", "--sample", samples, "--actions", "left,right,up", "--json")
    assert list(json.loads(text)["values"]["A"]) == ["left", "right", "up"]


def test_sarsa_invents_no_next_action():
    worked = explain("sarsa", [PITFALL], gamma=1)
    assert list(map(str, worked.lines)) == ["Q(B, left) ← 0 + 0.5·(−4 + 1·0 − 0) = −2"]
    assert ("ε" in worked.text(), "there is no a′" in worked.text()) == (False, True)
    told = explain("sarsa", [PITFALL[0], (*PITFALL[1], "left")], gamma=1)
    assert told.values["A"]["right"] == 0.5 * (-2 - 2)
    averaged = explain("sarsa", [PITFALL], gamma=1, epsilon=0.5)
    assert averaged.values["A"]["right"] == 0.5 * (-2 + 0.25 * -2)


def test_a_step_size_of_one_over_n_gives_the_mean(run):
    samples = ["--sample", "A,end,3", "--sample", "B,end,1; A,,5", "--sample", "A,end,10"]
    _, text, _ = run("explain", "td", *samples, "--alpha", "1/n")
    assert "V(A) ← 4 + (1/3)·(10 − 4) = 6" in text
    assert "A sample is written s,a,s′,r" in run("explain", "td", "--sample", "A,go,3,B")[2]


def test_a_grid_is_shown_as_a_grid_and_its_cells_by_their_coordinates():
    worked = explain("value-iteration", world="book")
    assert "Q((0,2), east) = 0.8·0.9·1 = 0.72" in worked.text()
    assert re.search("row 0 +0 +0.52 → +0.78 → +1", worked.text())
    assert not re.search(r"·0\b(?!\.)|V\(2,0\)", worked.text())
    assert (worked.values["2"], len(worked.lines)) == (pytest.approx(0.7848), 3 * (9 * 5 + 2 * 2))
    td = explain(
        "td",
        [("(0, 1)", "east", "(0,2)", 0), ("(2,0)", "north", "(1,0)", 0)],
        world="book",
        initial={"(0,2)": 2},
    )
    assert "V(0,1) ← 0 + 0.5·(0 + 0.9·2 − 0) = 0.9" in td.text()
    assert ("V(2,0) ←" in td.text(), len(td.lines)) == (False, 2)
    with pytest.raises(ValueError, match=r"no state at \(1,1\)"):
        explain("value-iteration", world="book", initial={"(1,1)": 2})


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
        "--actions",
        "C=east",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["explain", "q-learning", *arguments, "--json"])
    assert (
        json.loads(capsys.readouterr().out)["lines"][0]["text"] == "Q(B, east) ← 1 + 1·(−1 + 1·(−2) − 1) = −3"
    )


def test_a_log_copied_from_a_handout_may_say_end():
    worked = rl_agents.explain("td", [[("A", "right", "End", 3)]], gamma=1, initial=2)
    assert worked.values == {"A": 2 + 0.5 * (3 - 2)}


def test_a_handout_leaves_out_sums_that_say_nothing():
    linear = explain("approximate-q", world="book", steps=2)  # no reward is within two steps of the start
    assert linear.lines
    assert linear.text().count("changes nothing") == 2
    first_sweep = explain("value-iteration", world="small-grid", sweeps=1).text()
    assert (first_sweep.count("← −1\n"), first_sweep.count("Q((")) == (14, 0)  # every move costs 1
