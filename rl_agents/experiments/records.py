"""All that is kept of one run: a row of a NumPy structured array."""

from __future__ import annotations

import numpy as np

from rl_agents.experiments.budget import Budget

MOST_MAPPED_STATES = 2500  # a larger world's final values and policies are not kept
ANOTHER_WORLD = -1  # in place of a policy, where the run's env drew a world unlike the first
# Running totals, noted at each of the budget's marks. Returns and `episode_steps` are of finished episodes.
TOTALS = (
    *("steps", "episodes", "reward", "regret", "episode_returns", "episode_steps"),
    *("optimal_steps", "discounted_returns"),
)
# Of the greedy policy, at each evaluation. `best_value` is V*, which moves only in a world that changes.
SCORES = ("value", "value_error", "eval_return", "best_value")


def record_type(budget: Budget, mapped_states: int) -> np.dtype:
    """The fields of a record. Changing them needs a new version of the results file."""
    return np.dtype(
        [
            ("seed", "<i8"),
            ("seconds", "<f8"),
            ("steps_taken", "<f8"),
            ("totals", "<f8", (budget.points, len(TOTALS))),
            ("scores", "<f8", (budget.evaluations, len(SCORES))),
            # The rest is of the final policy, as in `Score`.
            ("optimum", "<f8"),
            ("loops", "<f8"),
            ("exact", "?"),
            ("follows_policy", "?"),
            ("episodes", "<i8"),
            ("cut_at", "<f8"),
            ("value_interval", "<f8", (2,)),
            ("return_interval", "<f8", (2,)),
            ("value_limits", "<f8", (2,)),
            ("return_limits", "<f8", (2,)),
            ("values", "<f8", (mapped_states,)),
            ("policy", "<i4", (mapped_states,)),
        ]
    )


def same_outcome(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two arrays of records differ only in their timings and by rounding."""
    names = set(first.dtype.names or ()) - {"seconds"}
    return len(first) == len(second) and all(
        np.allclose(first[name], second[name], rtol=1e-9, atol=1e-12, equal_nan=True) for name in names
    )
