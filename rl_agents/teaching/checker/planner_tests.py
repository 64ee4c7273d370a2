"""Tests of value iteration and policy iteration.

Each looks at one state's backup. Where code runs until it settles, its values must come back from a right
sweep unchanged, and values that come back from a wrong sweep unchanged name that slip.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.backups import (
    IN_PLACE,
    TOLERANCE,
    ZEROS,
    Backup,
    after_sweeps,
    are_close,
    is_settled,
    policy_values,
)
from rl_agents.teaching.checker.candidate import BERKELEY, LOOP, PLAIN
from rl_agents.teaching.checker.learners import GAMMA
from rl_agents.teaching.checker.matching import Slips, simplest_explanation
from rl_agents.teaching.checker.models import LAYOUTS
from rl_agents.teaching.checker.planners import StudentPlanner
from rl_agents.teaching.checker.plans import Plan
from rl_agents.teaching.checker.report import NotRun, Untestable, Wrong
from rl_agents.teaching.checker.worlds import LIVE, N_STATES, is_for_a_name, random_model, real_world
from rl_agents.teaching.slips import SLIPS, Model, Slip, action_values, backed_up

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
_TOPIC_OF_PART = {
    "best": "best",
    "weighted": "weights",
    "outcomes": "weights",
    "stops": "terminal",
    "order": "order",
}


def _has_a_known_slip(model: Model, plan: Plan, gamma: float) -> bool:
    return any(is_settled(model, plan, gamma, slip) for slip in SLIPS["value-iteration"])


class PlannerTests:
    """`forbidden` holds the conventions that do not pass: "in-place-sweep" and "zero-terminal-row"."""

    def __init__(self, planner: StudentPlanner, forbidden: Collection[str], is_declared: bool) -> None:
        self.shows_rounds = is_declared and planner.method == "policy-iteration" and planner.form != BERKELEY
        self.planner, self.method, self.form = planner, planner.method, planner.form
        # A function is run until it settles. These two forms can be asked for single sweeps.
        self.shows_sweeps = self.method == "value-iteration" and self.form in (PLAIN, BERKELEY)
        self.forbids_in_place = "in-place-sweep" in forbidden and self.method == "value-iteration"
        self.topics = ["best", "weights", "discount"]
        self.topics += ["terminal"] * ("zero-terminal-row" in forbidden and self.form != BERKELEY)
        self.topics += ["legal"] * (self.form != LOOP) + ["whole"]
        self.gamma = GAMMA
        self.plans: dict[str, Plan] = {}  # by topic

    def foundation(self) -> tuple[str, Callable[[], None]]:
        """The test that the code runs, and that its answer can be read."""
        return "It gives values or a policy", self._runs

    def tests(self) -> dict[str, Callable[[], None]]:
        """The others, which depend on what the foundation found."""
        names = {
            "best": "A state is worth its best action",
            "weights": "Outcomes are weighted by their probabilities",
            "discount": "The next state's value is discounted by γ",
            "terminal": "Nothing follows a terminal step",
            "legal": "The max is over legal actions",
            "whole": "The parts work together",
        }
        tests: dict[str, Callable[[], None]] = {
            names[topic]: partial(self._judge, topic) for topic in self.topics
        }
        if self.forbids_in_place:
            tests["A sweep reads only the old values"] = self._reads_old_values
        if self.shows_rounds:
            tests["Each round evaluates a policy"] = self._evaluates_policies
        if self.plans and self.plans["whole"].policy:
            tests["The policy is greedy for the values"] = self._is_greedy
        return tests | {"It solves FrozenLake": self._solves_frozen_lake}

    def _model(self, topic: str) -> Model:
        listing, rewards = self.planner.layout
        repeats = topic == "whole" and "done" in listing and self.form != BERKELEY
        seed = list(_WORLDS).index(topic)
        return random_model(seed, **_WORLDS[topic], reward_axes=rewards, repeats_outcomes=repeats)

    def _runs(self) -> None:
        """Find the layout of P and R that the code is written for, and then its own γ if it has one."""
        errors: list[BaseException] = []
        tried: list[tuple[bool, tuple[str, str]]] = []
        given = self.planner.candidate.setting("gamma", GAMMA) if self.form == LOOP else GAMMA
        own_gammas = [
            g for g in _USUAL_GAMMAS if g == GAMMA or (g < 1 and g in self.planner.candidate.habits.numbers)
        ]
        for layout in self.planner.layouts:
            self.planner.layout = layout
            try:
                plan = self.planner.solve(model := self._model("whole"))
            except (Exception, SystemExit) as error:
                if not tried and (
                    is_for_a_name(error)
                    or (self.planner.candidate.meanings.guessed and not self.planner.has_read_the_model)
                ):
                    raise
                errors.append(error)
                continue
            right = [
                gamma for gamma in ([given] if given else _USUAL_GAMMAS) if is_settled(model, plan, gamma)
            ]
            self.gamma = right[0] if right else given or GAMMA
            if not right and not given:  # a slip may still fit, with a discount that is written in its file
                self.gamma = next((g for g in own_gammas if _has_a_known_slip(model, plan, g)), GAMMA)
            if self.gamma == 1 and not given and self.planner.candidate.has_constant("gamma"):
                self.gamma = GAMMA  # it was offered one, and so this is γ left out
            if right or layout[0] == LAYOUTS[0][0]:
                break  # Gymnasium's own is taken at its word
            # Arrays broadcast and numbers can change places, so code may run in a layout not its own.
            tried.append((_has_a_known_slip(model, plan, self.gamma), layout))
        else:
            if not tried:
                self.planner.candidate.suits_our_worlds = self.planner.candidate.is_to_blame_for(errors[0])
                raise errors[0]
            self.planner.layout = max(tried, key=lambda each: each[0])[1]
        self.plans = {topic: self.planner.solve(self._model(topic)) for topic in self.topics}
        for topic, plan in self.plans.items():
            if plan.values and not plan.policy and self.method == "value-iteration":
                plan.policy = self.planner.policy_for(self._model(topic), plan.values)
        if (
            self.form == LOOP
            and self.plans["best"] == self.plans["whole"]
            and any(self.plans["best"].values or [1])
        ):
            raise Untestable(
                "Its answer is the same for any model, so it may have a world of its own built in."
            )

    def _sweeps(self, topic: str) -> Iterator[tuple[list[float], list[float]]]:
        """Values before and after a sweep."""
        model, plan = self._model(topic), self.plans[topic]
        if not self.shows_sweeps:
            values = plan.values or policy_values(model, plan, self.gamma)
            yield values, values
        elif self.form == PLAIN:
            start = [
                (7 * state % 11 - 5) * 2.0 * (state in LIVE or "terminal" in self.topics)
                for state in range(N_STATES)
            ]
            yield start, self.planner.sweep(model, start)
        else:
            each_sweep = [ZEROS] + [
                self.planner.solve(model, iterations=count).values or ZEROS for count in (1, 2, 3)
            ]
            yield from pairwise(each_sweep)

    @cached_property
    def backups(self) -> list[Backup]:
        """Of every state in every world."""
        backups, states = [], range(N_STATES) if self.shows_sweeps and self.form == PLAIN else LIVE
        for topic in self.topics:
            model, plan = self._model(topic), self.plans[topic]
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
        backups = [backup for backup in reversed(self.backups) if backup.topic != "legal"]
        return simplest_explanation(
            known, lambda slips: all(each.fits(slips, self.gamma) for each in backups)
        )

    @cached_property
    def miscount(self) -> str | None:
        """The misconception, if each sweep is right but there are too few or too many."""
        if self.form == PLAIN or self.slips == () or not self.plans["whole"].values:
            return None
        if self.shows_sweeps:
            model = self._model("whole")
            third = self.planner.solve(model, iterations=3).values
            is_off = any(are_close(third, after_sweeps(model, count, self.gamma)) for count in (2, 4))
            return "wrong-sweep-count" if is_off else None
        if self.method == "policy-iteration":
            # Its values are those of some policy, but not yet of the last one.
            rows = [
                (b.value, list(action_values(b.model, b.state, b.old, self.gamma).values()))
                for b in self.backups
            ]
            is_early = all(
                any(abs(value - each) <= TOLERANCE for each in [*q, sum(q) / len(q)]) for value, q in rows
            )
            return (
                "stops-early" if self.slips is None and (is_early or self._settles_only_one_way()) else None
            )
        for order in ((), IN_PLACE[:1]):
            if all(
                any(
                    are_close(plan.values, after_sweeps(self._model(topic), count, self.gamma, *order))
                    for count in range(7)
                )
                for topic, plan in self.plans.items()
            ):
                return "stops-early"
        return "stops-early" if self.slips is None and self._settles_only_one_way() else None

    def _settles_only_one_way(self) -> bool:
        """Whether it is right where one sweep is enough or all rewards have one sign, as if `abs` is missing."""
        models = (random_model(0, mean_reward=mean, reward_axes=self.planner.layout[1]) for mean in (12, -12))
        return is_settled(self._model("best"), self.plans["best"], self.gamma) and any(
            is_settled(model, self.planner.solve(model), self.gamma) for model in models
        )

    @cached_property
    def fixed_gamma(self) -> float | None:
        """The discount that explains all its values, if that is not the one that it was given."""
        if self.slips is not None:
            return None
        plans = [(self._model(topic), plan) for topic, plan in self.plans.items()]
        others = [gamma for gamma in _USUAL_GAMMAS if gamma != self.gamma]
        return next((g for g in others if all(is_settled(*each, g) for each in plans)), None)

    def _judge(self, topic: str) -> None:
        """A known slip fails only its own test. An unknown one fails wherever it shows."""
        slips = self.slips or ()
        if self.miscount or self.fixed_gamma:
            if topic == ("whole" if self.miscount else "discount"):
                raise self._misfits(())[0].wrong(self.gamma, self.miscount or "gamma-ignored")
            return
        for slip in slips:
            if _TOPIC_OF_PART.get(slip.part, "discount") == topic:
                raise self._failure(slip)
        if misfits := [backup for backup in self._misfits(slips) if backup.topic == topic]:
            over_all = (
                *slips,
                *(slip for slip in SLIPS["value-iteration"] if slip.name == "max-over-illegal"),
            )
            is_named = topic == "legal" and self.slips is not None and not self._misfits(over_all)
            if is_named or all(slip in IN_PLACE for slip in slips):
                raise misfits[0].wrong(self.gamma, "max-over-illegal" if is_named else None)
        if topic == "discount" and self.form == LOOP:
            self.planner.candidate.confirm_gamma(self.gamma, GAMMA)

    def _misfits(self, slips: Slips) -> list[Backup]:
        return [backup for backup in self.backups if not backup.fits(slips, self.gamma)]

    def _failure(self, slip: Slip) -> Wrong:
        others = tuple(each for each in self.slips or () if each is not slip)
        return self._misfits(others)[0].wrong(self.gamma, slip.name)

    def _reads_old_values(self) -> None:
        if self.shows_sweeps:
            return self._judge("order")
        # A function is stopped after a sweep or two, by whichever of its settings does that.
        model = self._model("whole")
        right = [after_sweeps(model, count, self.gamma) for count in range(3)]
        for limit in ("iterations", 1), ("iterations", 2), ("theta", 20), ("epsilon", 20), ("delta", 20):
            values = self.planner.solve(model, **dict([limit])).values or ZEROS
            for count in (1, 2):
                if are_close(values, right[count]):
                    return None
                if any(are_close(values, after_sweeps(model, count, self.gamma, slip)) for slip in IN_PLACE):
                    state = int(np.abs(np.subtract(values, right[count])).argmax())
                    backup = Backup("order", model, right[count - 1], state, values[state])
                    raise backup.wrong(self.gamma, "in-place-sweep")
        raise Untestable(
            "It cannot be stopped part-way, with a parameter such as `max_iterations` or `theta`."
        )

    def _evaluates_policies(self) -> None:
        """Where every step costs, value iteration comes down to V* from 0, and never goes below it.

        Policy iteration does, as soon as it evaluates a policy that is not the best.
        """
        if self.slips != ():
            return  # what is wrong with the values has failed its own test
        best = after_sweeps(model := self._model("discount"), N_STATES, self.gamma)
        seen = self.planner.values_on_the_way(model)
        if any(-1e6 < values[state] < best[state] - TOLERANCE for values in seen for state in LIVE):
            return
        if not any(are_close(values, best) for values in seen):
            raise Untestable("Its values could not be followed as it ran.")
        raise Wrong(
            "A world in which every step costs, and the first policy is not the best.",
            "The first round's values are that policy's, and so are below V* in some state.",
            "No value is ever below V*, as in value iteration.",
            "max-in-evaluation",
        )

    def _is_greedy(self) -> None:
        choices = []
        for topic, plan in self.plans.items():
            values = plan.values or policy_values(self._model(topic), plan, self.gamma)
            choices += [
                Backup(topic, self._model(topic), values, s, 0, a) for s, a in (plan.policy or {}).items()
            ]

        def is_best(choice: Backup, slips: Slips) -> bool:
            q = action_values(choice.model, choice.state, choice.old, self.gamma, *slips)
            best = backed_up(choice.model, choice.state, choice.old, self.gamma, *slips)
            if best not in q.values() and any(slip.name == "max-from-zero" for slip in slips):
                return True  # no action beat the start, so any may be left standing
            return choice.action in q and abs(q[choice.action or 0] - best) <= TOLERANCE

        def fits(slips: Slips) -> bool:
            return all(is_best(choice, slips) for choice in choices)

        if fits(()) or (self.slips and fits(self.slips)) or self.miscount or self.fixed_gamma:
            return  # what is wrong with the values has failed its own test
        known = sorted(
            SLIPS["value-iteration"], key=lambda slip: slip.name == "max-from-zero"
        )  # it fits most
        slip = next((slip for slip in known if fits((slip,))), None)
        miss = next(choice for choice in choices if not is_best(choice, ()))
        q = action_values(miss.model, miss.state, miss.old, self.gamma)
        expected = f"Action {max(q, key=q.__getitem__)}, as Q = [{', '.join(map(numeral, q.values()))}]."
        raise Wrong(
            miss.case(self.gamma), expected, f"Action {miss.action!r}"[:100], slip.name if slip else None
        )

    def _solves_frozen_lake(self) -> None:
        # The goal pays 100, so that a loose threshold does no harm.
        lake = real_world("FrozenLake-v1").P.values()
        model = [{a: [(p, n, 100 * r, ends) for p, n, r, ends in row[a]] for a in row} for row in lake]
        if self.planner.layout[1] == "s":  # a reward that belongs to a state is for being next to the goal
            model = [
                {a: [(p, n, 100 * (s == 14), ends) for p, n, _, ends in row[a]] for a in row}
                for s, row in enumerate(model)
            ]
        if self.slips is None or any(slip.part == "weighted" for slip in self.slips):
            raise NotRun("Not run: with the mistake above, it might never settle.")
        sweeps = 300 if self.gamma > 0.9 else 40
        plan = self.planner.solve(model, iterations=sweeps)
        best = after_sweeps(model, sweeps, self.gamma)
        for what, values in (
            ("values", plan.values),
            ("policy", plan.policy and policy_values(model, plan, self.gamma)),
        ):
            if values and not np.allclose(values, best, rtol=0.05, atol=0.5 if self.gamma <= 0.9 else 20):
                state = int(np.abs(np.subtract(values, best)).argmax())
                actual = f"By its {what}, V({state}) = {numeral(values[state])}"
                raise Wrong(
                    f"FrozenLake-v1 with a goal that pays 100, and γ = {self.gamma:g}.",
                    f"V*({state}) = {numeral(best[state])}",
                    actual,
                )
