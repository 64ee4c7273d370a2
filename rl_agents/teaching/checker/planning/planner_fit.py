"""Finding the layout, the γ and the slips that explain a planner's values.

Where code runs until it settles, its values must come back from a right sweep unchanged, and values that
come back from a wrong sweep unchanged name that slip.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from rl_agents.teaching.checker.matching import Slips, simplest_explanation
from rl_agents.teaching.checker.planning.backups import (
    IN_PLACE,
    TOLERANCE,
    ZEROS,
    Backup,
    after_sweeps,
    are_close,
    is_settled,
    policy_values,
)
from rl_agents.teaching.checker.planning.models import LAYOUTS, ModelLayout
from rl_agents.teaching.checker.planning.planners import StudentPlanner
from rl_agents.teaching.checker.planning.plans import Plan
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission.candidate import BERKELEY, LOOP, PLAIN
from rl_agents.teaching.checker.worlds import GAMMA, LIVE, N_STATES, is_an_unknown_name, random_model
from rl_agents.teaching.slips import SLIPS, Model, Slip, action_values

_USUAL_GAMMAS = (GAMMA, 0.9, 0.99, 0.95, 1, 0.999, 0.98, 0.85, 0.75, 0.7, 0.6, 0.5)
# Each test's world. The first three leave out as much as they can of the other ideas.
_WORLDS: dict[str, dict[str, Any]] = {
    "best": {"depth": 1, "outcomes": 1, "mean_reward": -4},
    "weights": {"depth": 1},
    "discount": {"outcomes": 1, "mean_reward": -12},
    "terminal": {"ends_anywhere": True},
    "legal": {"limits_actions": True, "mean_reward": -12},
    "whole": {"mean_reward": 4},
}


def _has_a_known_slip(model: Model, plan: Plan, gamma: float) -> bool:
    return any(is_settled(model, plan, gamma, slip) for slip in SLIPS["value-iteration"])


class PlannerFit:
    """What a planner made of each test's world, and what explains that."""

    def __init__(self, planner: StudentPlanner, forbidden: Collection[str]) -> None:
        self.planner, self.method, self.form = planner, planner.method, planner.form
        # A function is run until it settles. These two forms can be asked for single sweeps.
        self.shows_sweeps = self.method == "value-iteration" and self.form in (PLAIN, BERKELEY)
        self.topics = ["best", "weights", "discount"]
        if "zero-terminal-row" in forbidden and self.form != BERKELEY:
            self.topics.append("terminal")
        self.topics += ["whole"] if self.form == LOOP else ["legal", "whole"]
        self.gamma = GAMMA
        self.plans: dict[str, Plan] = {}  # by topic
        self.crash_below_zero: Exception | None = None  # if it has one, every reward is made positive

    def model(self, topic: str) -> Model:
        """The world for a test, in the code's own layout."""
        listing, rewards = self.planner.layout
        repeats = topic == "whole" and "done" in listing and self.form != BERKELEY
        seed = list(_WORLDS).index(topic)
        world = _WORLDS[topic] | ({"mean_reward": 12} if self.crash_below_zero else {})
        return random_model(seed, **world, reward_axes=rewards, repeats_outcomes=repeats)

    def solve_all(self) -> None:
        """A search for the best action that starts from 0 may find none, and so crash."""
        try:
            self._solve_all()
        except (LookupError, TypeError, UnboundLocalError) as error:
            self.crash_below_zero = error
            self._solve_all()

    def _solve_all(self) -> None:
        """Find the layout of P and R that the code is written for, and then its own γ if it has one."""
        candidate = self.planner.candidate
        errors: list[BaseException] = []
        tried: list[tuple[bool, ModelLayout]] = []
        given = candidate.setting("gamma", GAMMA) if self.form == LOOP else GAMMA
        own_gammas = [g for g in _USUAL_GAMMAS if g == GAMMA or (g < 1 and g in candidate.habits.numbers)]
        for layout in self.planner.layouts:
            self.planner.layout = layout
            try:
                plan = self.planner.solve(model := self.model("whole"))
            except (Exception, SystemExit) as error:
                is_a_bad_guess = candidate.meanings.guessed and not self.planner.has_read_the_model
                if not tried and (is_an_unknown_name(error) or is_a_bad_guess):
                    raise
                errors.append(error)
                continue
            right = [g for g in ([given] if given else _USUAL_GAMMAS) if is_settled(model, plan, g)]
            self.gamma = right[0] if right else given or GAMMA
            if not right and not given:  # a slip may still fit, with a discount that is written in its file
                self.gamma = next((g for g in own_gammas if _has_a_known_slip(model, plan, g)), GAMMA)
            if self.gamma == 1 and not given and candidate.has_constant("gamma"):
                self.gamma = GAMMA  # it was offered one, and so this is γ left out
            if right or layout.transitions == LAYOUTS[0].transitions:
                break  # Gymnasium's own is taken at its word
            # Arrays broadcast and numbers can change places, so code may run in a layout not its own.
            tried.append((_has_a_known_slip(model, plan, self.gamma), layout))
        else:
            if not tried:
                candidate.crashes_count = candidate.is_to_blame_for(errors[0])
                raise errors[0]
            self.planner.layout = max(tried, key=lambda each: each[0])[1]
        self.plans = {topic: self.planner.solve(self.model(topic)) for topic in self.topics}
        best = self.plans["best"]
        if self.form == LOOP and best == self.plans["whole"] and any(best.values or [1]):
            raise Untestable("Its answer is the same for any model, so it may have a world of its own.")

    def _sweeps(self, topic: str) -> Iterator[tuple[list[float], list[float]]]:
        """Values before and after a sweep."""
        model, plan = self.model(topic), self.plans[topic]
        if not self.shows_sweeps:
            values = plan.values or policy_values(model, plan, self.gamma)
            yield values, values
        elif self.form == PLAIN:
            valued = range(N_STATES) if "terminal" in self.topics else LIVE
            start = [(7 * state % 11 - 5) * 2.0 * (state in valued) for state in range(N_STATES)]  # uneven
            yield start, self.planner.sweep(model, start)
        else:
            later = [self.planner.solve(model, iterations=count).values or ZEROS for count in (1, 2, 3)]
            yield from pairwise([ZEROS, *later])

    @cached_property
    def backups(self) -> list[Backup]:
        """Of every state in every world."""
        backups, states = [], range(N_STATES) if self.shows_sweeps and self.form == PLAIN else LIVE
        for topic in self.topics:
            model, plan = self.model(topic), self.plans[topic]
            policy = plan.policy if self.method == "policy-iteration" and plan.values and plan.policy else {}
            for old, new in self._sweeps(topic):
                backups += [
                    Backup(topic, model, old, state, new[state], policy.get(state)) for state in states
                ]
        return backups

    @cached_property
    def slips(self) -> Slips | None:
        """Those that explain its values. None if they are wrong in no known way."""
        known = [slip for slip in SLIPS["value-iteration"] if self.shows_sweeps or slip not in IN_PLACE]
        known.sort(key=lambda slip: slip.name != "missing-reward")  # values that stay at 0 fit others too
        backups = [backup for backup in reversed(self.backups) if backup.topic != "legal"]
        return simplest_explanation(
            known, lambda slips: all(each.fits(slips, self.gamma) for each in backups)
        )

    @cached_property
    def miscount(self) -> str | None:
        """The misconception, if each sweep is right but there are too few or too many."""
        if self.form == PLAIN or self.slips == () or not any(self.plans["whole"].values or ()):
            return None
        if self.shows_sweeps:
            model = self.model("whole")
            third = self.planner.solve(model, iterations=3).values
            is_off = any(are_close(third, after_sweeps(model, count, self.gamma)) for count in (2, 4))
            return "wrong-sweep-count" if is_off else None
        if self.method == "policy-iteration":
            is_early = self.slips is None and all(map(self._is_of_some_policy, self.backups))
        else:
            is_early = any(self._is_an_early_sweep(order) for order in ((), IN_PLACE[:1]))
        return "stops-early" if is_early or (self.slips is None and self._settles_only_one_way()) else None

    def _is_of_some_policy(self, backup: Backup) -> bool:
        """Whether the value is that of one action, or of a random one, as before the last round."""
        q = action_values(backup.model, backup.state, backup.old, self.gamma).values()
        return any(abs(backup.value - each) <= TOLERANCE for each in [*q, sum(q) / len(q)])

    def _is_an_early_sweep(self, order: Sequence[Slip]) -> bool:
        """Whether its values in every world are those of one of the first few sweeps."""
        for topic, plan in self.plans.items():
            sweeps = (after_sweeps(self.model(topic), count, self.gamma, *order) for count in range(7))
            if not any(are_close(plan.values, values) for values in sweeps):
                return False
        return True

    def _settles_only_one_way(self) -> bool:
        """Whether it is right if one sweep is enough or all rewards have one sign, as without `abs`."""
        models = (
            random_model(0, mean_reward=mean, reward_axes=self.planner.layout.reward_axes)
            for mean in (12, -12)
        )
        is_right = is_settled(self.model("best"), self.plans["best"], self.gamma)
        return (
            is_right
            and not self.crash_below_zero
            and any(is_settled(model, self.planner.solve(model), self.gamma) for model in models)
        )

    @cached_property
    def fixed_gamma(self) -> float | None:
        """The discount that explains all its values, if that is not the one that it was given."""
        if self.slips is not None:
            return None
        plans = [(self.model(topic), plan) for topic, plan in self.plans.items()]
        others = [gamma for gamma in _USUAL_GAMMAS if gamma != self.gamma]
        return next((g for g in others if all(is_settled(*each, g) for each in plans)), None)

    def misfits(self, slips: Slips) -> list[Backup]:
        """The backups that a sweep with these slips does not give."""
        return [backup for backup in self.backups if not backup.fits(slips, self.gamma)]
