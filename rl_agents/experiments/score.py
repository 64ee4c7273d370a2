"""How good one policy is, as numbers and in words."""

from __future__ import annotations

import math
from typing import NamedTuple

from rl_agents.component import Array
from rl_agents.experiments.exact import Criterion, Limits
from rl_agents.experiments.statistics import CONFIDENCE, NO_LIMITS

UNKNOWN = (math.nan, math.nan)
MASKED_ACTIONS = "actions that the env masks, which its model does not cover"


class Score(NamedTuple):
    """How good one policy is. What is not known is NaN or None."""

    value: float  # the expected discounted return from the start, or the gain
    exact: bool = False
    value_interval: Limits = UNKNOWN  # where the value comes from episodes
    optimum: float = math.nan
    best_value: float = math.nan  # the optimum, or in a world that changes, that of the world as it stands
    horizon: int | None = None  # the time limit at γ = 1
    criterion: Criterion = "discounted"
    loops: float = math.nan  # at γ = 1 with no time limit: 1 if an episode may never end
    follows_policy: bool = False  # the policy scored is a fixed one that the agent follows
    value_error: float = math.nan
    values: Array | None = None  # the agent's own estimates, by state of the model
    policy: Array | None = None  # its likeliest actions, likewise
    eval_return: float = math.nan  # the mean undiscounted return of the episodes played
    return_interval: Limits = UNKNOWN
    episodes: int = 0
    cut_at: int = 0  # the steps after which an endless episode was cut short, if any was
    value_limits: Limits = NO_LIMITS  # the least and greatest that are possible
    return_limits: Limits = NO_LIMITS
    notes: tuple[str, ...] = ()  # how the world was scored

    def sentences(self) -> list[str]:
        """The score in words."""
        whose = "the policy that it follows" if self.follows_policy else "its greedy policy"
        worth = "gain" if self.criterion == "average" else "value"
        said = []
        if self.loops == 1 and math.isnan(self.value):
            said.append(f"The exact value of {whose} is not finite, since it loops.")
        elif math.isfinite(self.value):
            kind, digits = ("exact", "z.6f") if self.exact else ("estimated", "z.4g")
            said.append(
                f"The {kind} {worth} of {whose} is {self.value:{digits}}{_span(self.value_interval)}."
            )
        if math.isfinite(self.optimum):
            said.append(f"The optimum is {self.optimum:z.6f}.")
        said = [" ".join(said)] if said else []
        if self.follows_policy and math.isfinite(self.value_error):
            said.append(f"The RMS error of its estimates is {self.value_error:.4g}.")
        if self.episodes:
            mean = f"{self.eval_return:z.4g}{_span(self.return_interval)}"
            said.append(f"Its mean return over {self.episodes:,} episodes is {mean}.")
        if self.cut_at:
            said.append(f"Some had not ended after {self.cut_at:,} steps, and were cut short there.")
        return [*said, *self.notes]

    def agrees_with(self, other: Score) -> bool:
        """Whether the two mean returns are equal, or have intervals that overlap."""
        (low, high), (other_low, other_high) = self.return_interval, other.return_interval
        return self.eval_return == other.eval_return or (low <= other_high and other_low <= high)

    def to_dict(self) -> dict[str, object]:
        """The score as plain data."""
        names = ("value", "exact", "optimum", "horizon", "criterion", "value_error", "episodes", "notes")
        return {
            **{name: getattr(self, name) for name in names},
            **dict(zip(("value_low", "value_high"), self.value_interval, strict=True)),
            "mean_return": self.eval_return,
            **dict(zip(("return_low", "return_high"), self.return_interval, strict=True)),
            "cut_at": self.cut_at or None,
        }


NOT_PLAYED = Score(math.nan)


def _span(interval: Limits) -> str:
    low, high = interval
    return f" ({CONFIDENCE:.0%} interval: {low:z.4g} to {high:z.4g})" if math.isfinite(high - low) else ""
