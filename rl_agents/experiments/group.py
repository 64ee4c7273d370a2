"""The runs of one agent in one world, and the measures that are read from their records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.experiments.design import SCORES, Budget, spread
from rl_agents.training.statistics import CURVE_COLUMNS
from rl_envs.support.names import unknown_name

CONFIDENCE = 0.95
# Means over the stretch since the point before: which total is divided by which.
_RATIOS = {
    "episode_return": ("episode_returns", "episodes"),
    "episode_length": ("episode_steps", "episodes"),
    "reward": ("reward", "steps"),
}
CURVES = (*SCORES, "regret", *_RATIOS)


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


class Band(NamedTuple):
    mean: Any
    low: Any
    high: Any


def band(samples: Array) -> Band:
    """The mean along axis 0, with Student's t interval. NaNs are left out, and one sample has no interval."""
    import pandas as pd
    from scipy import stats

    table = pd.DataFrame(np.reshape(samples, (len(samples), int(np.prod(samples.shape[1:])))), dtype=float)
    with np.errstate(all="ignore"):
        reach = stats.t.interval(CONFIDENCE, table.count().to_numpy() - 1)[1] * table.sem().to_numpy()
        mean = table.mean().to_numpy()
        return Band(*(part.reshape(samples.shape[1:])[()] for part in (mean, mean - reach, mean + reach)))


@dataclass(frozen=True, eq=False)
class Group:
    setup: Setup
    budget: Budget
    records: Array  # by seed: see `Budget.record_type`
    errors: dict[int, str]  # the seeds that failed

    @property
    def is_exact(self) -> bool:
        """Whether values were solved for, and not estimated by playing."""
        return not self.setup.why_not_exact and bool(np.isnan(self.curve("eval_return")[1]).all())

    def total(self, name: str) -> Array:
        """[seed, point]: one of the statistics's running totals."""
        return self.records["totals"][..., CURVE_COLUMNS.index(name)]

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

    def finals(self) -> dict[str, Array]:
        """By seed: each measure of a whole run."""
        last = {name: self.curve(name)[1][:, -1] for name in (*SCORES, "regret")}
        episodes = self.total("episodes")[:, -1]
        return {
            "value": last["value"],
            "regret": last["regret"],
            "optimum": self.records["optimum"],
            "value_error": last["value_error"],
            "eval_return": last["eval_return"],
            "episode_return": _ratio(self.total("episode_returns")[:, -1], episodes),
            "loops": self.records["loops"],
            "steps": self.total("steps")[:, -1],
            "episodes": episodes,
            "seconds": self.records["seconds"],
        }


def _ratio(amounts: Array, counts: Array) -> Array:
    return np.divide(amounts, counts, out=np.full(amounts.shape, np.nan), where=counts > 0)
