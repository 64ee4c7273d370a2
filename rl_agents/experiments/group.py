"""The runs of one agent in one world, and the measures that are read from their records."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rl_agents.component import Array
from rl_agents.experiments.budget import Budget, spread
from rl_agents.experiments.records import ANOTHER_WORLD, SCORES, TOTALS
from rl_agents.experiments.statistics import NO_LIMITS, Estimate, mean_interval
from rl_envs.support.names import unknown_name

# Means over the stretch since the point before: which total is divided by which.
_RATIOS = {
    "episode_return": ("episode_returns", "episodes"),
    "discounted_return": ("discounted_returns", "episodes"),
    "episode_length": ("episode_steps", "episodes"),
    "reward": ("reward", "steps"),
    "optimal_share": ("optimal_steps", "steps"),
}
_NEGLIGIBLE = 1e-3  # a discount
CURVES = ("value", "value_error", "eval_return", "regret", *_RATIOS)
# The measures of a whole run by which agents can be ranked, with 1 where more is better and -1 where less is.
BETTER = {
    **dict.fromkeys(("value", "eval_return", "episode_return", "discounted_return", "optimal_share"), 1),
    **dict.fromkeys(("regret", "value_error", "seconds"), -1),
}


@dataclass(frozen=True)
class Setup:
    """What was run, as plain data. A label is a name followed by the point of the grid."""

    agent: str
    agent_name: str
    algorithm: str
    params: dict
    agent_point: dict
    env: str
    env_name: str
    env_id: str  # empty unless this and `env_options` make the world again
    env_options: dict
    env_point: dict
    gamma: float
    time_limit: int  # 0 for none
    why_not_exact: str  # empty where there is a model
    mapped_states: int
    criterion: str
    model_is_estimated: bool
    notes: list  # what a reader has to know of how this world was scored


@dataclass(frozen=True, eq=False)
class Group:
    """One agent's runs in one world."""

    setup: Setup
    budget: Budget
    records: Array  # by seed: see `records.record_type`
    errors: dict[int, str]  # the seeds that failed

    @property
    def is_exact(self) -> bool:
        """Whether values were solved for in an exact model."""
        return bool(self.records["exact"].all())

    @property
    def can_be_mapped(self) -> bool:
        """Whether final policies were kept, and all are of one world."""
        return self.setup.mapped_states > 0 and bool((self.records["policy"] != ANOTHER_WORLD).all())

    @property
    def is_prediction(self) -> bool:
        """Whether the agent learns the values of a given policy, and does not seek a better one."""
        has_values = np.isfinite(self.finals["value_error"]).any()
        return bool(has_values and self.records["follows_policy"].all())

    @property
    def has_optimum(self) -> bool:
        """Whether its values can be set against V*. Played ones cannot, if V* is a rough model's."""
        is_mixed = self.setup.model_is_estimated and np.isfinite(self.records["value_interval"]).any()
        return bool(np.isfinite(self.records["optimum"]).all() and not is_mixed)

    def total(self, name: str) -> Array:
        """[seed, point]: one of the running totals."""
        return self.records["totals"][..., TOTALS.index(name)]

    def curve(self, measure: str, most_points: int | None = None) -> tuple[Array, Array]:
        """Where in the run a measure was taken, and its values [seed, point].

        With `most_points`, a mean over stretches takes longer stretches.
        """
        marks = self.budget.marks
        if measure in SCORES:
            return marks[self.budget.evaluated], self.records["scores"][..., SCORES.index(measure)]
        if measure == "regret":
            return marks, self.total(measure)
        if measure not in _RATIOS:
            raise ValueError(unknown_name("measure", measure, CURVES))
        kept = spread(len(marks), min(len(marks), most_points or len(marks))) - 1
        amounts, counts = (np.diff(self.total(name)[:, kept], prepend=0) for name in _RATIOS[measure])
        return marks[kept], _ratio(amounts, counts)

    @cached_property
    def finals(self) -> dict[str, Array]:
        """By seed: each measure of a whole run."""

        def whole(measure: str) -> Array:
            return self.curve(measure, most_points=1)[1][:, -1]

        return {
            "value": whole("value"),
            "regret": whole("regret"),
            "optimum": self.records["optimum"],
            **{name: whole(name) for name in ("value_error", "eval_return", "episode_return")},
            **{name: whole(name) for name in ("discounted_return", "optimal_share")},
            "loops": self.records["loops"],
            "steps": self.total("steps")[:, -1],
            "episodes": self.total("episodes")[:, -1],
            "seconds": self.records["seconds"],
        }

    def final(self, measure: str) -> Estimate:
        """The mean of a whole run's measure, and its interval.

        A lone run has that of its own episodes. So have runs that played the very same episodes, as they do
        in an env that ignores its seed: they agree, but say no more than one run does.
        """
        samples = self.finals[measure]
        estimate = self.band(measure, samples)
        own = {"value": "value_interval", "eval_return": "return_interval"}.get(measure)
        if own and len(samples) and (samples == samples[0]).all() and np.isfinite(self.records[own][0]).all():
            return Estimate(estimate.mean, *self.records[own][0])
        return estimate

    def band(self, measure: str, samples: Array) -> Estimate:
        """The mean across seeds of a measure's `samples`, with an interval of only possible values."""
        estimate = mean_interval(samples, self.limits(measure, samples))
        if measure not in (*SCORES, "regret"):
            return estimate
        # A mean of only the seeds that have a value would flatter the agent.
        return Estimate(*(np.where(np.isnan(samples).any(axis=0), np.nan, part)[()] for part in estimate))

    def steps_to_reach(self, share: float) -> Array:
        """By seed: the steps taken by the first evaluation that found `share` of V*, or ∞ if none did."""
        reached = self.reaches(share)
        steps = self.total("steps")[:, self.budget.evaluated]
        return np.where(reached, steps, math.inf).min(axis=1)

    def reaches(self, share: float) -> Array:
        """[seed, evaluation]: whether the value falls short of V* by at most (1 − share) × |V*|."""
        best = self.records["optimum"][:, None]
        rounding = 1e-9
        return self.curve("value")[1] >= best - (1 - share + rounding) * abs(best) - rounding**2

    def limits(self, measure: str, samples: Array) -> tuple[float, float]:
        """The least and greatest that the mean of a measure can be, of which `samples` were seen."""
        if measure in ("value", "eval_return", "episode_return"):
            by_run = self.records["value_limits" if measure == "value" else "return_limits"]
            # With no model the limits come from the rewards seen in scoring, and training may see others.
            low, high = np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)
            return np.fmin(by_run.min(), low), np.fmax(by_run.max(), high)
        # A return that the time limit cuts short leaves out costs, and so can be above the optimum.
        setup = self.setup
        is_cut_short = setup.gamma < 1 and setup.time_limit and setup.gamma**setup.time_limit > _NEGLIGIBLE
        if measure == "discounted_return" and is_cut_short and setup.criterion != "average":
            low, high = self.limits("episode_return", samples)
            least, most = self.limits("value", self.finals["value"])
            return (0, most) if low >= 0 else (least, 0) if high <= 0 else NO_LIMITS
        if measure == ("reward" if setup.criterion == "average" else "discounted_return"):
            # A single run can be luckier than the optimum, but the true mean cannot.
            return self.limits("value", self.finals["value"])
        if measure == "episode_length":
            return 1, self.setup.time_limit or math.inf
        if measure in ("reward", "discounted_return"):
            low, high = self.limits("episode_return", samples)
            return 0 if low >= 0 else -math.inf, 0 if high <= 0 else math.inf
        return {"optimal_share": (0, 1), "optimum": NO_LIMITS}.get(measure, (0, math.inf))


def _ratio(amounts: Array, counts: Array) -> Array:
    return np.divide(amounts, counts, out=np.full(amounts.shape, np.nan), where=counts > 0)


def main_measure(groups: list[Group]) -> str:
    """What the agents are after: a small error for prediction, and otherwise the final policy's worth."""
    if all(len(group.records) and group.is_prediction for group in groups):
        return "value_error"
    lacks_values = any(np.isnan(group.finals["value"]).any() for group in groups)
    was_played = all(np.isfinite(group.finals["eval_return"]).all() for group in groups)
    return "eval_return" if lacks_values and was_played else "value"
