"""The slips that each topic's problems are built to show.

The six methods that `check` tests take theirs from `teaching.slips`. Those below are made only on paper, or
in the other topics, and a problem's `solve` makes them itself, where it asks `work.slipped(name)`.
"""

from rl_agents.teaching.slips import FEEDBACK, SLIPS, Slip

# The first sentence of each says what went wrong without giving away the right rule.
_PAPER_FEEDBACK = {
    "stale-values": "The starting values are read where an earlier step has changed them. Each update uses "
    "the newest values.",
    "first-visit-only": "Only the first visit in each episode is counted. Here every visit counts.",
    "sum-for-mean": "The numbers are added up but not divided by how many there are.",
    "last-for-mean": "Only the latest number is used. The estimate is the mean of them all.",
    "discounts-from-start": "The discounting starts at the episode's first step. A return is discounted from "
    "the visit itself.",
    "whole-episode-return": "Every visit is given the return of the whole episode. Only the rewards from "
    "the visit onwards count.",
    "divides-by-state": "The count is divided by all the visits to the state. Divide by the times that this "
    "action was taken there.",
    "divides-by-all": "The number of all the steps is used as the divisor. Divide by the times that this "
    "action was taken.",
    "equal-outcomes": "Each outcome that was seen gets the same probability. They go by their counts.",
    "one-backup": "The policy is evaluated by one backup from 0. Its values solve the equations exactly.",
    "greedy-on-reward": "The improvement compares only the rewards of one step. It compares Q, which adds "
    "γ times the next state's value.",
    "greedy-never-explored": "Exploring is taken to leave out the greedy action. A random action may be the "
    "greedy one too.",
    "epsilon-swapped": "ε and 1 − ε have changed places. ε is the probability of exploring.",
    "epsilon-not-shared": "Each action gets the whole of ε. The actions share it equally.",
    "counts-illegal-actions": "ε is shared with actions that are not available. Only the legal ones get any.",
    "count-off-by-one": "The bonus is divided by n. Here it is divided by n + 1.",
    "bonus-not-in-target": "The target takes the max of Q with no bonus. The bonus stands inside the max "
    "too, which is how it travels backwards.",
    "bonus-subtracted": "The bonus is subtracted. It is added, so that what is little known looks better.",
    "temperature-multiplied": "Q is multiplied by the temperature. It is divided by it.",
    "temperature-ignored": "The temperature is left out. Divide each Q by it before taking exp.",
    "no-exponential": "The probabilities are in proportion to Q itself. They are in proportion to exp(Q/τ).",
    "wrong-logarithm": "The logarithm is taken to base 10. ln is the natural logarithm.",
    "no-square-root": "The square root is left out of the bonus.",
    "regret-from-rewards": "The rewards that were paid are used. Expected regret uses the true means.",
    "gaps-not-counted": "Each arm's gap is counted once. It counts each time that the arm is pulled.",
}
_USUAL_FORMS = {"alpha-misapplied": 4, "in-place-sweep": 2}  # of the others, only the first form is usual


class PaperSlip(Slip):
    """A slip that replaces no part of the rules in `teaching.slips`."""

    @property
    def feedback(self) -> str:
        return _PAPER_FEEDBACK.get(self.name) or FEEDBACK[self.name]


def usual_slips(names: str, method: str | None = None) -> tuple[Slip, ...]:
    """The usual forms of the slips in `names`, which spaces separate. Those of `method` are `check`'s own."""
    found: list[Slip] = []
    for name in names.split():
        forms = [slip for slip in SLIPS.get(method or "", ()) if slip.name == name]
        found += forms[: _USUAL_FORMS.get(name, 1)] or [PaperSlip(name, "none", str)]
    return tuple(found)
