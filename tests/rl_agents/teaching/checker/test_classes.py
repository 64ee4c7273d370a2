"""Classes in this package's own form."""

from pathlib import Path

import pytest

from rl_agents.custom.loading import run_file
from rl_agents.registry import agent_named

solutions = run_file(Path(__file__).with_name("solutions.py"))
STARTERS = Path(__file__).parents[4] / "examples" / "student"


@pytest.mark.parametrize("name", solutions.RIGHT)
def test_right_solutions_pass_everything(examine, name):
    assert examine(*solutions.RIGHT[name][:2]).score() == 100


@pytest.mark.parametrize("name", solutions.PARTLY_TESTABLE)
def test_what_cannot_be_tested_is_not_failed_and_earns_nothing(examine, name):
    report = examine(*solutions.PARTLY_TESTABLE[name][:2])
    assert (report.count("failed"), report.needs_reader) == (0, True)
    assert report.score() == pytest.approx(100 * report.count("passed") / len(report.results))


@pytest.mark.parametrize("name", solutions.WRONG)
def test_each_mistake_gets_its_own_name_and_no_other(examine, no_training, name):
    kind, method, misconception = solutions.WRONG[name]
    report = examine(kind, method)
    assert not report
    assert report.misconceptions == [misconception]


def test_greedy_q_learning_does_not_pass_for_sarsa(examine):
    class Greedy(solutions.Arrays):
        def act(self, state, actions):
            return max(actions, key=self.q[state].__getitem__)

    report = examine(Greedy, "sarsa")
    statuses = {result.name: result.status for result in report.results}
    assert statuses["The target uses the action taken next"] == "untested"
    assert report.misconceptions == ["never-explores"]


def test_no_act_and_a_fixed_gamma_earn_nothing_for_either(examine):
    methods = {
        name: vars(solutions.Arrays)[name]
        for name in ("table", "q_value", "future", "target", "moved", "update")
    }
    start = {"__init__": lambda self, alpha=0.1: solutions.Arrays.__init__(self, 16, 4, 0.9, None, alpha)}
    report = examine(type("Silent", (), methods | start), "q-learning")
    assert (report.count("untested"), report.score()) == (4, 60)  # γ, two of acting, and training, out of ten
    assert "as if γ = 0.9" in str(report)


@pytest.mark.parametrize("name", ["InPlace", "InPlaceBackwards"])
def test_sweeping_in_place_can_be_ruled_out(examine, name):
    assert examine(solutions.RIGHT[name][0], forbid=["in-place-sweep"]).misconceptions == ["in-place-sweep"]
    assert examine(solutions.Sweeper, forbid=["in-place-sweep"]).score() == 100


def test_a_zero_row_can_be_allowed(examine):
    assert examine(solutions.WRONG["QNeverEnds"][0], "q-learning", allow=["zero-terminal-row"]).score() == 100


@pytest.mark.parametrize("name", ["QNeverEnds", "SarsaNoGamma", "TDDone", "SweepNoGamma"])
def test_the_arithmetic_that_a_failure_shows_adds_up(examine, no_training, adds_up, name):
    failure = next(result for result in examine(*solutions.WRONG[name][:2]).results if result.misconception)
    expected, actual = failure.detail.split("Expected: ")[1].split("\nActual:")
    results = [adds_up(line) for line in expected.split("; ")]
    assert results[-1] != pytest.approx(float(actual.split("=")[1].replace("−", "-")), abs=0.005)


@pytest.mark.parametrize(
    ("name", "method"),
    [("Arrays", "q-learning"), ("OneUpdateLate", "sarsa"), ("TD", "td"), ("Linear", "approximate-q")],
)
def test_the_method_is_inferred(examine, name, method):
    assert examine(solutions.RIGHT[name][0]).method == method


@pytest.mark.parametrize("starter", sorted(STARTERS.glob("*.py")), ids=lambda path: path.name)
def test_a_starter_asks_to_be_filled_in(examine, starter):
    report = examine(starter.read_text("utf-8"))
    assert "NotImplementedError" in str(report)
    assert (report.method, report.score()) == (starter.stem.replace("_", "-"), 0)


def test_the_class_that_fills_in_a_starter_is_the_one_checked(examine, homework):
    starter = (STARTERS / "q_learning.py").read_text("utf-8")
    update = homework().read_text("utf-8").partition("    def update")[2]
    assert (
        examine(f"{starter}\nclass MyFinishedQLearning(MyQLearning):\n    def update{update}").score() == 100
    )


def test_a_built_in_agent_is_not_a_students(examine):
    assert "not a plain-Python agent" in str(examine(agent_named("q-learning")))


def test_a_failure_to_learn_is_diagnosed(examine):
    class Frozen(solutions.Decaying):
        def size(self, visits):
            return self.alpha / visits**4

        def table(self, n_states, n_actions, rng):
            return rng.normal(-30, 5, (n_states, n_actions))

    (failure,) = [result for result in examine(Frozen, "q-learning").results if result.status != "passed"]
    assert (failure.name, failure.status) == ("It learns the small grid", "failed")
    assert "\nWhy:" in failure.detail
