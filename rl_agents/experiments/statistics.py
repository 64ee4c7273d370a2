"""Statistics across seeds, each with a 95% interval. SciPy does the mathematics."""

from __future__ import annotations

import math
import warnings
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rl_agents.component import Array

CONFIDENCE = 0.95
NO_LIMITS = (-math.inf, math.inf)
_RESAMPLES, _MOST_RESAMPLED_AT_ONCE = 2000, 1_000_000
Number = TypeVar("Number", float, Array)


class Estimate(NamedTuple, Generic[Number]):
    """A statistic and the ends of its interval, which are NaN where the samples are too few."""

    mean: Number
    low: Number
    high: Number


def mean_interval(samples: Array, limits: tuple[float, float] = NO_LIMITS) -> Estimate:
    """The mean along axis 0, with Student's t interval. NaNs are left out.

    Args:
        samples: One row for each seed or episode.
        limits: The least and greatest values that are possible. The interval is cut off at them.

    Example:
        >>> [round(float(end), 2) for end in mean_interval(np.array([0.0, 0.0, 0.3]), limits=(0, 1))]
        [0.1, 0.0, 0.53]
    """
    from scipy.special import stdtrit  # the quantiles of t, without the wait for scipy.stats

    count = np.count_nonzero(~np.isnan(samples), axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(samples, axis=0) / count
        variance = np.nansum((samples - mean) ** 2, axis=0) / (count - 1)
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance / count)
        # The mean itself may be past a limit, by rounding or by noise.
        low = np.maximum(mean - margin, np.minimum(limits[0], mean))
        high = np.minimum(mean + margin, np.maximum(limits[1], mean))
    return Estimate(mean, low, high)


def share_interval(successes: Array) -> Estimate:
    """The share of true entries, with Wilson's interval."""
    from scipy import stats

    test = stats.binomtest(int(successes.sum()), len(successes))
    return Estimate(test.statistic, *test.proportion_ci(CONFIDENCE, "wilson"))


def interquartile_mean(samples: Array) -> Estimate:
    """The mean of the middle half, with a percentile bootstrap interval (Agarwal and others, 2021)."""
    from scipy import stats

    def middle_mean(values: Array, axis: int = 0) -> float:
        return stats.trim_mean(values, 0.25, axis)

    if len(samples) < 2 or not np.isfinite(samples).all():
        return Estimate(middle_mean(samples), math.nan, math.nan)
    interval = stats.bootstrap(
        (samples,),
        middle_mean,
        n_resamples=_RESAMPLES,
        batch=max(1, _MOST_RESAMPLED_AT_ONCE // len(samples)),
        confidence_level=CONFIDENCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(middle_mean(samples), *interval)


def median_interval(samples: Array) -> Estimate:
    """The median, with an interval from the order statistics, which needs six samples. They may be ∞."""
    from scipy import stats

    interval = stats.quantile_test(samples).confidence_interval(CONFIDENCE)
    return Estimate(float(np.median(samples)), *interval)


def paired_p_value(first: Array, second: Array) -> float:
    """Of Student's paired t test that the two means are equal. NaN if the samples are all the same."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of differences with no spread
        return float(stats.ttest_rel(first, second).pvalue)
