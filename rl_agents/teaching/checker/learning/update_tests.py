"""Tests of a learner's updates, each of which fails for the slips in one part of the rule."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.learning.learners import StudentLearner, illegal_action
from rl_agents.teaching.checker.learning.recording import Recorder, Step
from rl_agents.teaching.checker.learning.update_fit import UpdateFit
from rl_agents.teaching.checker.learning.updates import Update, as_vector, weights_behind
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.worlds import ALPHA, FEATURES, GAMMA
from rl_agents.teaching.slips import slip_named

_EPISODES, _FEWEST_CASES = 100, 30

# The test that each slip fails. Those that are not listed fail the test of the next action.
_TOPICS = {
    "step size": "alpha-misapplied alpha-ignored missing-feature next-features error-recomputed",
    "discount": "missing-gamma wrong-gamma gamma-ignored missing-future missing-reward wrong-sign "
    "state-for-next-state",
    "terminal": "bootstraps-past-terminal terminal-without-alpha skips-terminal-update",
    "time limit": "time-limit-as-terminal",
    "legal": "max-over-illegal",
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names.split()}


class UpdateTests:
    """The tests of the update. The first is the foundation of all the others."""

    def __init__(self, learner: StudentLearner) -> None:
        self.learner, self.method = learner, learner.method

    def foundation(self) -> tuple[str, Callable[[], None]]:
        """The test that the learner runs, and that its values can be read."""
        is_linear = self.method == "approximate-q"
        name = "Q is a weighted sum of the features" if is_linear else "An update changes one value"
        return name, self._runs

    def tests(self) -> dict[str, Callable[[], None]]:
        """The others, which depend on what the foundation found."""
        moves = "A value moves by α towards the target"
        if self.method == "approximate-q":
            moves = "Each weight moves by α·error·feature"
        tests: dict[str, Callable[[], None]] = {
            moves: self._step_size,
            "The next state's value is discounted by γ": self._discount,
            "Nothing follows a terminal step": partial(self._judge, "terminal"),
        }
        if "truncated" in self.learner.api.results:  # older interfaces cannot tell a time limit from the end
            tests["A time limit is not the end"] = self._time_limit
        if self.method == "sarsa":
            tests["The target uses the action taken next"] = self._next_action
        elif self.method != "td":
            tests["The target uses the best next action"] = self._next_action
            if self.learner.candidate.has_known_interface:
                tests["The max is over legal actions"] = self._legal_actions
        return tests

    @cached_property
    def run(self) -> Recorder:
        """The learner's record in the scripted world."""
        self.learner.find_its_table()
        return self.learner.train(self.learner.scripted, _EPISODES)

    @cached_property
    def fit(self) -> UpdateFit:
        """The rule that explains that record."""
        return UpdateFit(self.learner, self.run)

    def _runs(self) -> None:
        run = self.run
        if run.stepped_past_end:
            case = "A step returns terminated = True."
            raise Wrong(case, "reset is called.", "step is called.", "steps-past-the-end")
        if len(run.steps) < _FEWEST_CASES and len(run.idle_steps) > _FEWEST_CASES:
            case = f"{len(run.idle_steps)} steps with rewards."
            raise Wrong(case, "The values change.", "They stay as they were.")
        if run.illegal and not self.learner.candidate.has_known_interface:
            raise illegal_action(run)
        if len(run.steps) < _FEWEST_CASES:
            raise Untestable(f"It made only {len(run.steps)} steps that could be read.")
        if self.method == "approximate-q":
            return self._is_linear()
        if all(not np.nansum(step.after % 1) and np.nanmax(abs(step.after)) < 1e6 for step in run.steps):
            raise self.fit.updates[0].wrong(self.fit.alpha or ALPHA, GAMMA, "whole-numbers")
        moved = (np.nan_to_num(run.table) != np.nan_to_num(run.steps[0].before)).any(axis=1)
        if np.flatnonzero(moved).tolist() == run.world.starts:
            actual = f"Only those of state {run.world.starts[0]}, where episodes begin, change."
            raise Wrong(
                f"{len(run.steps)} steps.", "The values of each state change.", actual, "state-not-advanced"
            )
        for step in run.steps:
            if step.next_action is None:
                self._changes_only_its_own(step)

    def _is_linear(self) -> None:
        table = self.run.steps[-1].after
        linear = FEATURES[4] @ weights_behind(table)
        if not table.any():
            raise Wrong(f"{len(self.run.steps)} steps with rewards.", "The values change.", "They stay at 0.")
        if not np.allclose(table[4], linear, rtol=1e-3, atol=1e-3):
            case = f"The values of three states come from w = {as_vector(weights_behind(table))}."
            raise Wrong(case, f"Q(4, ·) = {as_vector(linear)}", f"Q(4, ·) = {as_vector(table[4])}")

    def _changes_only_its_own(self, last: Step) -> None:
        """In the episode that ends with `last`. The state that it ends in may be set to 0."""
        changed = np.abs(last.after - last.before) > 1e-9
        changed[last.next_state] &= last.after[last.next_state] != 0
        first: Step = last
        step: Step | None = last
        while step:
            changed[step.state, 0 if self.method == "td" else step.action] = False
            first, step = step, step.previous
        for state, action in np.argwhere(changed).tolist():
            table, update = self.run.table, Update(self.method, first, self.run.world.legal)
            mistake = "shared-entries" if (table == table[0]).all() else "wrong-entry"
            if mistake == "wrong-entry" and self.learner.api.has_cells:
                raise Untestable(
                    "It may number the cells of a grid in its own way, so its table cannot be read."
                )
            name = update.name(state, action)
            old, new = numeral(last.before[state, action]), numeral(last.after[state, action])
            expected = f"{name} stays at {old}, as the episode never tries it."
            raise Wrong(f"An episode begins so: {update}", expected, f"{name} = {new}", mistake)

    def _judge(self, topic: str) -> None:
        """A known slip fails only its own test. An unknown one fails wherever it shows."""
        fit = self.fit
        for slip in fit.slips or ():
            if _TOPIC_OF.get(slip.name, "discount" if self.method == "td" else "next action") == topic:
                others = tuple(each for each in fit.slips or () if each is not slip)
                raise fit.failure(fit.misfits(fit.main_updates, others) or fit.main_updates, slip.name)
        if fit.slips is None and (misfits := [u for u in fit.misfits(fit.main_updates) if topic in u.topics]):
            raise fit.failure(misfits, None)

    def _legal_actions(self) -> None:
        self._judge("legal")
        fit = self.fit
        if fit.slips is None:
            raise Untestable("The update has to be right where all actions are legal first.")
        if fit.fits(fit.slips, fit.updates):
            return
        is_named = fit.fits((*fit.slips, slip_named(self.method, "max-over-illegal")), fit.updates)
        if is_named or not fit.slips:
            raise fit.failure(fit.misfits(fit.updates, fit.slips), "max-over-illegal" if is_named else None)

    def _step_size(self) -> None:
        self._judge("step size")
        fit = self.fit
        if fit.alpha is None and fit.slips == () and all(u.fits((), 1, fit.gamma) for u in fit.updates):
            raise Untestable("α cannot be set, as no parameter is called `alpha`. It acts as if α = 1.")

    def _discount(self) -> None:
        self._judge("discount")
        self.learner.candidate.confirm_gamma(self.fit.gamma, GAMMA)

    def _time_limit(self) -> None:
        if self.fit.skips_time_limits:
            raise Untestable("It makes no update at a time limit. That wastes a step, but biases nothing.")
        self._judge("time limit")

    def _next_action(self) -> None:
        self._judge("next action")
        fit = self.fit
        # SARSA has no test of legal actions, so its updates in states that lack some are judged here.
        if self.method == "sarsa" and fit.slips == () and not fit.fits((), fit.updates):
            raise fit.failure(fit.misfits(fit.updates), None)
        mix_up = "max-for-next-action" if self.method == "sarsa" else "next-action-for-max"
        if not fit.would_show(mix_up):
            if "epsilon" in self.learner.candidate.habits.schedules and not self.learner.held:
                return UpdateTests(self.learner.with_epsilon_held())._next_action()
            raise Untestable("It hardly explored, and a greedy SARSA cannot be told from Q-learning.")
