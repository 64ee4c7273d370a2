"""Tests of value iteration and policy iteration, each of which fails for the slips in one part."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.matching import Slips
from rl_agents.teaching.checker.planning.backups import (
    IN_PLACE,
    TOLERANCE,
    ZEROS,
    Backup,
    after_sweeps,
    are_close,
    policy_values,
)
from rl_agents.teaching.checker.planning.planner_fit import PlannerFit
from rl_agents.teaching.checker.planning.planners import StudentPlanner
from rl_agents.teaching.checker.report import NotRun, Untestable, Wrong
from rl_agents.teaching.checker.submission.candidate import BERKELEY, LOOP
from rl_agents.teaching.checker.worlds import GAMMA, LIVE, N_STATES, random_model, real_world
from rl_agents.teaching.slips import SLIPS, action_values, backed_up, slip_named

_TOPIC_OF_PART = {
    "best": "best",
    "weighted": "weights",
    "outcomes": "weights",
    "stops": "terminal",
    "order": "order",
}


class PlannerTests:
    """`forbidden` holds the conventions that do not pass: "in-place-sweep" and "zero-terminal-row".

    `is_declared` is whether the user or the code's name says that it is this method.
    """

    def __init__(self, planner: StudentPlanner, forbidden: Collection[str], is_declared: bool) -> None:
        self.planner, self.fit = planner, PlannerFit(planner, forbidden)
        self.forbids_in_place = "in-place-sweep" in forbidden and planner.method == "value-iteration"
        self.shows_rounds = is_declared and planner.method == "policy-iteration" and planner.form != BERKELEY

    def foundation(self) -> tuple[str, Callable[[], None]]:
        """The test that the code runs, and that its answer can be read."""
        return "It gives values or a policy", self.fit.solve_all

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
            names[topic]: partial(self._judge, topic) for topic in self.fit.topics
        }
        if self.forbids_in_place:
            tests["A sweep reads only the old values"] = self._reads_old_values
        if self.shows_rounds:
            tests["Each round evaluates a policy"] = self._evaluates_policies
        if self.fit.plans and self.fit.plans["whole"].policy:
            tests["The policy is greedy for the values"] = self._is_greedy
        return tests | {"It solves FrozenLake": self._solves_frozen_lake}

    def _judge(self, topic: str) -> None:
        """A known slip fails only its own test. An unknown one fails wherever it shows."""
        slips = self.fit.slips or ()
        if topic == "best" and (error := self.fit.crash_below_zero):
            actual = f"{error!r:.100}, though it runs where every reward is above 0."
            raise Wrong("A world in which some values are below 0.", "Values.", actual, "max-from-zero")
        if self.fit.miscount or self.fit.fixed_gamma:
            if topic == ("whole" if self.fit.miscount else "discount"):
                raise self.fit.misfits(())[0].wrong(self.fit.gamma, self.fit.miscount or "gamma-ignored")
            return
        for slip in slips:
            if _TOPIC_OF_PART.get(slip.part, "discount") == topic:
                others = tuple(each for each in slips if each is not slip)
                raise self.fit.misfits(others)[0].wrong(self.fit.gamma, slip.name)
        if misfits := [backup for backup in self.fit.misfits(slips) if backup.topic == topic]:
            over_all = (*slips, slip_named("value-iteration", "max-over-illegal"))
            is_named = topic == "legal" and self.fit.slips is not None and not self.fit.misfits(over_all)
            if is_named or all(slip in IN_PLACE for slip in slips):
                raise misfits[0].wrong(self.fit.gamma, "max-over-illegal" if is_named else None)
        if topic == "discount" and self.planner.form == LOOP:
            self.planner.candidate.confirm_gamma(self.fit.gamma, GAMMA)

    def _reads_old_values(self) -> None:
        if self.fit.shows_sweeps:
            return self._judge("order")
        # A function is stopped after a sweep or two, by whichever of its settings does that.
        model = self.fit.model("whole")
        right = [after_sweeps(model, count, self.fit.gamma) for count in range(3)]
        for limit in ("iterations", 1), ("iterations", 2), ("theta", 20), ("epsilon", 20), ("delta", 20):
            values = self.planner.solve(model, **dict([limit])).values or ZEROS
            for count in (1, 2):
                if are_close(values, right[count]):
                    return None
                in_place = (after_sweeps(model, count, self.fit.gamma, slip) for slip in IN_PLACE)
                if any(are_close(values, each) for each in in_place):
                    state = int(np.abs(np.subtract(values, right[count])).argmax())
                    backup = Backup("order", model, right[count - 1], state, values[state])
                    raise backup.wrong(self.fit.gamma, "in-place-sweep")
        raise Untestable(
            "It cannot be stopped part-way, with a parameter such as `max_iterations` or `theta`."
        )

    def _evaluates_policies(self) -> None:
        """Where every step costs, value iteration comes down to V* from 0, and never goes below it.

        Policy iteration does, as soon as it evaluates a policy that is not the best.
        """
        if self.fit.slips != ():
            return  # what is wrong with the values has failed its own test
        model = random_model(2, outcomes=1, mean_reward=-12, reward_axes=self.planner.layout.reward_axes)
        best = after_sweeps(model, N_STATES, self.fit.gamma)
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
        for topic, plan in self.fit.plans.items():
            model = self.fit.model(topic)
            values = plan.values or policy_values(model, plan, self.fit.gamma)
            choices += [Backup(topic, model, values, s, 0, a) for s, a in (plan.policy or {}).items()]

        def is_best(choice: Backup, slips: Slips) -> bool:
            q = action_values(choice.model, choice.state, choice.old, self.fit.gamma, *slips)
            best = backed_up(choice.model, choice.state, choice.old, self.fit.gamma, *slips)
            if best not in q.values() and any(slip.name == "max-from-zero" for slip in slips):
                return True  # no action beat the start, so any may be left standing
            return choice.action in q and abs(q[choice.action or 0] - best) <= TOLERANCE

        def fits(slips: Slips) -> bool:
            return all(is_best(choice, slips) for choice in choices)

        if fits(()) or (self.fit.slips and fits(self.fit.slips)) or self.fit.miscount or self.fit.fixed_gamma:
            return  # what is wrong with the values has failed its own test
        known = sorted(SLIPS["value-iteration"], key=lambda slip: slip.name == "max-from-zero")  # fits most
        slip = next((slip for slip in known if fits((slip,))), None)
        miss = next(choice for choice in choices if not is_best(choice, ()))
        q = action_values(miss.model, miss.state, miss.old, self.fit.gamma)
        expected = f"Action {max(q, key=q.__getitem__)}, as Q = [{', '.join(map(numeral, q.values()))}]."
        raise Wrong(
            miss.case(self.fit.gamma), expected, f"Action {miss.action!r}"[:100], slip.name if slip else None
        )

    def _solves_frozen_lake(self) -> None:
        # The goal pays 100, so that a loose threshold does no harm.
        lake = real_world("FrozenLake-v1").P.values()
        model = [{a: [(p, n, 100 * r, ends) for p, n, r, ends in row[a]] for a in row} for row in lake]
        if (
            self.planner.layout.reward_axes == "s"
        ):  # a reward that belongs to a state is for being next to the goal
            model = [
                {a: [(p, n, 100 * (s == 14), ends) for p, n, _, ends in row[a]] for a in row}
                for s, row in enumerate(model)
            ]
        if self.fit.slips is None or any(slip.part == "weighted" for slip in self.fit.slips):
            raise NotRun("Not run: with the mistake above, it might never settle.")
        sweeps = 300 if self.fit.gamma > 0.9 else 40
        plan = self.planner.solve(model, iterations=sweeps)
        best = after_sweeps(model, sweeps, self.fit.gamma)
        of_its_policy = policy_values(model, plan, self.fit.gamma) if plan.policy else None
        for what, values in ("values", plan.values), ("policy", of_its_policy):
            if values and not np.allclose(values, best, rtol=0.05, atol=0.5 if self.fit.gamma <= 0.9 else 20):
                state = int(np.abs(np.subtract(values, best)).argmax())
                actual = f"By its {what}, V({state}) = {numeral(values[state])}"
                case = f"FrozenLake-v1 with a goal that pays 100, and γ = {self.fit.gamma:g}."
                raise Wrong(case, f"V*({state}) = {numeral(best[state])}", actual)
