"""Tests of a learner's updates: each one that it made is set beside the right rule's, and the wrong rules'.

Starting values and the decay of α are the student's own business. So values are read and never assumed, and
any step sizes will do that never rise for a state and action.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.candidate import BERKELEY, PLAIN
from rl_agents.teaching.checker.learners import ALPHA, GAMMA, StudentLearner, illegal_action
from rl_agents.teaching.checker.matching import Slips, simplest_explanation
from rl_agents.teaching.checker.recording import Recorder, Step
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.updates import (
    REDRAWN,
    Update,
    WeightUpdate,
    as_vector,
    weights_behind,
    with_known_values,
)
from rl_agents.teaching.checker.worlds import FEATURES
from rl_agents.teaching.slips import SLIPS, Slip, slip_named

_EPISODES, _FEWEST_CASES = 100, 30
_USUAL_GAMMAS = (GAMMA, 0.9, 0.99, 0.95, 1, 0.995, 0.999, *(each / 100 for each in range(98, 0, -1)))
# These change what a rule is given, and so have no rule of their own.
_ALPHA_IGNORED = Slip("alpha-ignored", "step_size", lambda step: step.alpha)
_GAMMA_IGNORED = Slip("gamma-ignored", "target", lambda r, gamma, future: r + gamma * future)

# The test that each slip fails. Those that are not listed fail the test of the next action.
_TOPICS = {
    "step size": (
        "alpha-misapplied",
        "alpha-ignored",
        "missing-feature",
        "next-features",
        "error-recomputed",
    ),
    "discount": (
        "missing-gamma",
        "wrong-gamma",
        "gamma-ignored",
        "missing-future",
        "missing-reward",
        "wrong-sign",
        "state-for-next-state",
    ),
    "terminal": ("bootstraps-past-terminal", "terminal-without-alpha", "skips-terminal-update"),
    "time limit": ("time-limit-as-terminal",),
    "legal": ("max-over-illegal",),
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names}


class UpdateTests:
    """The tests of the update. The first is the foundation of all the others."""

    def __init__(self, learner: StudentLearner) -> None:
        self.learner, self.method = learner, learner.method

    def foundation(self) -> tuple[str, Callable[[], None]]:
        """The test that the learner runs, and that its values can be read."""
        is_linear = self.method == "approximate-q"
        return (
            "Q is a weighted sum of the features" if is_linear else "An update changes one value",
            self._runs,
        )

    def tests(self) -> dict[str, Callable[[], None]]:
        """The others, which depend on what the foundation found."""
        moves = (
            "Each weight moves by α·error·feature"
            if self.method == "approximate-q"
            else "A value moves by α towards the target"
        )
        tests: dict[str, Callable[[], None]] = {
            moves: partial(self._judge, "step size"),
            "The next state's value is discounted by γ": self._discount,
            "Nothing follows a terminal step": partial(self._judge, "terminal"),
        }
        if "truncated" in self.learner.api.results:  # older interfaces cannot tell a time limit from the end
            tests["A time limit is not the end"] = self._time_limit
        if self.method == "sarsa":
            tests["The target uses the action taken next"] = self._next_action
        elif self.method != "td":
            tests["The target uses the best next action"] = self._next_action
            if self.learner.form in (PLAIN, BERKELEY):
                tests["The max is over legal actions"] = partial(self._judge, "legal")
        return tests

    @cached_property
    def run(self) -> Recorder:
        """The learner's record in the scripted world."""
        self.learner.find_its_table()
        return self.learner.train(self.learner.scripted, _EPISODES)

    def _runs(self) -> None:
        run = self.run
        if run.stepped_past_end:
            raise Wrong(
                "A step returns terminated = True.",
                "reset is called.",
                "step is called.",
                "steps-past-the-end",
            )
        if len(run.steps) < _FEWEST_CASES and len(run.idle_steps) > _FEWEST_CASES:
            raise Wrong(
                f"{len(run.idle_steps)} steps with rewards.", "The values change.", "They stay as they were."
            )
        if run.illegal and self.learner.form not in (PLAIN, BERKELEY):
            raise illegal_action(run)
        if len(run.steps) < _FEWEST_CASES:
            raise Untestable(f"It made only {len(run.steps)} steps that could be read.")
        if self.method == "approximate-q":
            return self._is_linear()
        if all(not np.nansum(step.after % 1) and np.nanmax(abs(step.after)) < 1e6 for step in run.steps):
            raise self.updates[0].wrong(self.alpha or ALPHA, GAMMA, "whole-numbers")
        for step in (step for step in run.steps if step.next_action is None):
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
            moved = (np.nan_to_num(table) != np.nan_to_num(self.run.steps[0].before)).any(axis=1)
            mistake = "shared-entries" if (table == table[0]).all() else "wrong-entry"
            mistake = "state-not-advanced" if moved.sum() == 1 and moved[first.state] else mistake
            name = update.name(state, action)
            expected = (
                f"{name} stays at {numeral(last.before[state, action])}, as the episode never tries it."
            )
            raise Wrong(
                f"An episode begins so: {update}",
                expected,
                f"{name} = {numeral(last.after[state, action])}",
                mistake,
            )

    @cached_property
    def skips_time_limits(self) -> bool:
        """Whether it makes no update there, though it does on a terminal step."""
        ends = [step for step in self.run.steps if step.terminated or step.truncated]
        skipped = [
            s.terminated for s in ends if np.array_equal(s.before[s.state], s.after[s.state], equal_nan=True)
        ]
        return (
            0 < skipped.count(False) == sum(not step.terminated for step in ends)
            and sum(skipped) < len(ends) / 4
        )

    @cached_property
    def updates(self) -> list[Update]:
        """One for each step that can be judged."""
        kind = WeightUpdate if self.method == "approximate-q" else Update
        steps = [
            s
            for s in with_known_values(self.run.steps)
            if s.terminated or not (s.truncated and self.skips_time_limits)
        ]
        updates = [kind(self.method, step, self.run.world.legal) for step in steps]
        for digits in (4, 3, 2):  # code may round what it stores
            if all(round(update.actual, digits) == update.actual for update in updates):
                for update in updates:
                    update.rounding = 0.6 * 10**-digits
        return updates

    @cached_property
    def main_updates(self) -> list[Update]:
        """Those between states with all their actions, where a slip has fewer forms."""
        return [update for update in self.updates if update.has_all_actions]

    @cached_property
    def own_gamma(self) -> float | None:
        """The discount with which the right rule gives all its updates, if there is one."""
        return next((g for g in _USUAL_GAMMAS if self._fits_with((), g, self.main_updates, None)), None)

    @cached_property
    def gamma(self) -> float:
        """The discount that it was given, or else its own."""
        candidate = self.learner.candidate
        if (given := candidate.setting("gamma", GAMMA)) is not None:
            return given
        was_offered = self.learner.form == PLAIN or candidate.has_constant("gamma")
        if self.own_gamma:  # which is a slip if it is the offered one left out, or used twice
            return GAMMA if was_offered and self.own_gamma in (1, round(GAMMA**2, 2)) else self.own_gamma
        if candidate.has_constant("gamma") and self.learner.form != PLAIN:
            return GAMMA
        some = [update for update in self.main_updates if not update.step.terminated][-20:]
        return max(_USUAL_GAMMAS[:7], key=lambda g: sum(each.fits((), self.usual_alpha, g) for each in some))

    @cached_property
    def alpha(self) -> float | None:
        """The step size that it was given. A constant counts if the code leaves α out altogether."""
        candidate = self.learner.candidate
        if candidate.takes("alpha") or not candidate.has_constant("alpha"):
            return candidate.setting("alpha", ALPHA)
        return ALPHA if all(u.fits((), 1, GAMMA) for u in self.updates if u.step.terminated) else None

    @cached_property
    def usual_alpha(self) -> float:
        """The step size that it was given, or else that of its typical terminal step."""
        sizes = [sum(size) / 2 for u in self.updates if u.step.terminated for size in u.step_sizes((), GAMMA)]
        measured = float(f"{statistics.median(sizes or [ALPHA]):.2g}")
        return self.alpha or (measured if 0 < measured <= 1 else ALPHA)

    def _fits(self, slips: Slips, updates: list[Update] | None = None) -> bool:
        gamma = (_GAMMA_IGNORED in slips and self.own_gamma) or self.gamma
        return self._fits_with(
            slips, gamma, updates or self.main_updates, None if _ALPHA_IGNORED in slips else self.alpha
        )

    def _fits_with(self, slips: Slips, gamma: float, updates: list[Update], alpha: float | None) -> bool:
        """Whether the rule gives every update, with the given `alpha` or with step sizes that fall."""
        if alpha and all(update.fits(slips, alpha, gamma) for update in updates):
            return True
        if any(slip.name == "alpha-misapplied" and slip.part == "step_size" for slip in slips):
            return False  # these say what became of a given α
        ceilings: dict[tuple[int, int], float] = {}
        highest = 0.0
        for update in updates:
            pair = update.step.state, update.action
            ceiling = ceilings.get(pair, 1.0)
            sizes = [
                (most, least)
                for least, most in update.step_sizes(slips, gamma)
                if least <= min(most, ceiling)
            ]
            if not sizes or not max(sizes)[0] > 0:
                return False
            ceilings[pair], highest = (
                min(ceiling, max(sizes)[0]),
                max(highest, min(least for _, least in sizes)),
            )
        lowest = min(ceilings.values())
        # One step size throughout has to be the one that was given.
        return highest > 0 and (not alpha or highest > lowest or math.isclose(lowest, alpha, rel_tol=0.02))

    @cached_property
    def slips(self) -> Slips | None:
        """Those that explain its updates. None if they are wrong in no known way."""
        known = [slip for slip in SLIPS[self.method] if slip.name != "max-over-illegal"]
        extras = [REDRAWN] * (self.method == "sarsa") + [_ALPHA_IGNORED, _GAMMA_IGNORED]
        return simplest_explanation([*known, *extras], self._fits)

    def _judge(self, topic: str) -> None:
        """A known slip fails only its own test. An unknown one fails wherever it shows."""
        for slip in self.slips or ():
            if _TOPIC_OF.get(slip.name, "discount" if self.method == "td" else "next action") == topic:
                others = tuple(each for each in self.slips or () if each is not slip)
                raise self._failure(self._misfits(self.main_updates, others) or self.main_updates, slip.name)
        if self.slips is None and (
            misfits := [u for u in self._misfits(self.main_updates) if topic in u.topics]
        ):
            raise self._failure(misfits, None)
        is_last = topic == ("next action" if self.method == "sarsa" else "legal")
        if is_last and self.slips is None and topic == "legal":
            raise Untestable("The update has to be right where all actions are legal first.")
        if is_last and not self._fits(slips := self.slips or (), self.updates):
            over_all = () if self.method == "sarsa" else (*slips, slip_named(self.method, "max-over-illegal"))
            is_named = bool(over_all) and self._fits(over_all, self.updates)
            if is_named or self.slips == ():
                raise self._failure(
                    self._misfits(self.updates, slips), "max-over-illegal" if is_named else None
                )

    def _misfits(self, updates: list[Update], slips: Slips = ()) -> list[Update]:
        return [update for update in updates if not update.fits(slips, self.usual_alpha, self.gamma)]

    def _failure(self, misfits: list[Update], misconception: str | None) -> Wrong:
        simplest = min((misfits or self.updates)[:40], key=lambda update: len(str(update)))
        return simplest.wrong(self.usual_alpha, self.gamma, misconception)

    def _would_show(self, name: str) -> bool:
        """Whether the record would have told the learner from one that also made this slip."""
        return self.slips is None or not self._fits((*self.slips, slip_named(self.method, name)))

    def _discount(self) -> None:
        self._judge("discount")
        self.learner.candidate.confirm_gamma(self.gamma, GAMMA)

    def _time_limit(self) -> None:
        if self.skips_time_limits:
            raise Untestable("It makes no update at a time limit. That wastes a step, but biases nothing.")
        self._judge("time limit")

    def _next_action(self) -> None:
        self._judge("next action")
        if not self._would_show("max-for-next-action" if self.method == "sarsa" else "next-action-for-max"):
            raise Untestable("It hardly explored, and a greedy SARSA cannot be told from Q-learning.")
