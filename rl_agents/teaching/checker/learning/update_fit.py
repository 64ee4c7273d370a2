"""Finding the rule, right or with slips, and the α and γ, that give every update that a learner made.

Starting values and the decay of α are the student's own business. So values are read and never assumed, and
any step sizes will do that never rise for a state and action.
"""

from __future__ import annotations

import math
import statistics
from functools import cached_property

import numpy as np

from rl_agents.teaching.checker.learning.learners import StudentLearner
from rl_agents.teaching.checker.learning.recording import Recorder
from rl_agents.teaching.checker.learning.updates import REDRAWN, Update, WeightUpdate, with_known_values
from rl_agents.teaching.checker.matching import Slips, simplest_explanation
from rl_agents.teaching.checker.report import Wrong
from rl_agents.teaching.checker.submission.candidate import PLAIN
from rl_agents.teaching.checker.worlds import ALPHA, GAMMA
from rl_agents.teaching.slips import SLIPS, Slip, slip_named

_USUAL_GAMMAS = (GAMMA, 0.9, 0.99, 0.95, 1, 0.995, 0.999, *(each / 100 for each in range(98, 0, -1)))
# These change what a rule is given, and so have no rule of their own.
_ALPHA_IGNORED = Slip("alpha-ignored", "step_size", lambda step: step.alpha)
_GAMMA_IGNORED = Slip("gamma-ignored", "target", lambda r, gamma, future: r + gamma * future)


class UpdateFit:
    """What explains the updates in the record `run`."""

    def __init__(self, learner: StudentLearner, run: Recorder) -> None:
        self.learner, self.method, self.run = learner, learner.method, run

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
        steps = with_known_values(self.run.steps)
        steps = [s for s in steps if s.terminated or not (s.truncated and self.skips_time_limits)]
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

    def fits(self, slips: Slips, updates: list[Update] | None = None) -> bool:
        """Whether the rule with these slips gives every update."""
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
            ranges = update.step_sizes(slips, gamma)
            sizes = [(most, least) for least, most in ranges if least <= min(most, ceiling)]
            if not sizes or not max(sizes)[0] > 0:
                return False
            ceilings[pair] = min(ceiling, max(sizes)[0])
            highest = max(highest, min(least for _, least in sizes))
        lowest = min(ceilings.values())
        # One step size throughout has to be the one that was given.
        return highest > 0 and (not alpha or highest > lowest or math.isclose(lowest, alpha, rel_tol=0.02))

    @cached_property
    def slips(self) -> Slips | None:
        """Those that explain its updates. None if they are wrong in no known way."""
        known = [slip for slip in SLIPS[self.method] if slip.name != "max-over-illegal"]
        extras = [REDRAWN] * (self.method == "sarsa") + [_ALPHA_IGNORED, _GAMMA_IGNORED]
        if (slips := simplest_explanation([*known, *extras], self.fits)) is not None:
            return slips
        # Code often has one line for terminal steps and one for the rest, and may slip in just one of them.
        ends, others = ([u for u in self.main_updates if u.step.terminated == each] for each in (True, False))
        for right, wrong in ((ends, others), (others, ends)):
            if right and wrong and self.fits((), right):
                return next(((slip,) for slip in known if self.fits((slip,), wrong)), None)
        return None

    def misfits(self, updates: list[Update], slips: Slips = ()) -> list[Update]:
        """Those that the rule with these slips does not give."""
        return [update for update in updates if not update.fits(slips, self.usual_alpha, self.gamma)]

    def failure(self, misfits: list[Update], misconception: str | None) -> Wrong:
        """The failure that shows the simplest of them."""
        simplest = min((misfits or self.updates)[:40], key=lambda update: len(str(update)))
        return simplest.wrong(self.usual_alpha, self.gamma, misconception)

    def would_show(self, name: str) -> bool:
        """Whether the record would have told the learner from one that also made this slip."""
        return self.slips is None or not self.fits((*self.slips, slip_named(self.method, name)))
