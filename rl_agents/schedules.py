"""Numbers that change during training: step sizes, ε, temperatures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rl_agents.component import Array, Component, array, variable
from rl_envs.support.jit import Part
from rl_envs.support.validation import number

STEPS, EPISODES = 0, 1
_SAMPLES = 4096


@dataclass
class Clock(Component):
    """How far training has come."""

    counts: Array = array(2, dtype=np.int64)  # steps and episodes so far
    pace: Array = array(2)  # the share of the run that one step, or one episode, is
    free_steps: int = variable(0, optional=True)  # steps that did not end an episode, with a reward of 0
    paid_steps: int = variable(0, optional=True)  # and with any other

    def note_reward(self, reward: float, terminated: bool) -> None:
        """Count a step as free or paid."""
        if not terminated:
            self.free_steps += reward == 0
            self.paid_steps += reward != 0

    def steps_are_free(self) -> bool:
        """Whether rewards have so far come only at the ends of episodes of more than one step."""
        return self.paid_steps == 0 and self.free_steps > 0

    def progress(self) -> float:
        """The share of the run that is done, from 0 to 1."""
        return max(
            0.0, min(1.0, self.counts[STEPS] * self.pace[STEPS] + self.counts[EPISODES] * self.pace[EPISODES])
        )


class Schedule(Part):
    """The base of all schedules."""

    needs_counts: ClassVar[bool] = False

    def at(self, clock: Clock, visits: float) -> float:
        """The value now. `visits` counts the present visit too."""
        raise NotImplementedError

    def extremes(self) -> tuple[float, ...]:
        """Values that include the least and the greatest that it can take."""
        raise NotImplementedError


@dataclass
class Constant(Schedule):
    """Always `value`. A plain number, given where a schedule is expected, becomes this."""

    value: float

    def __post_init__(self) -> None:
        self.value = number("A constant", self.value)

    def at(self, clock: Clock, visits: float) -> float:
        return self.value

    def extremes(self) -> tuple[float, ...]:
        return (self.value,)


@dataclass
class LinearDecay(Schedule):
    """From `start` to `end` over the first `fraction` of the run, and `end` after that.

    Args:
        start: The first value.
        end: The last value.
        fraction: The share of the run that the fall takes.

    Example:
        >>> LinearDecay(1, 0.1, fraction=0.5).extremes()
        (1.0, 0.1)
    """

    start: float
    end: float
    fraction: float = 1.0

    def __post_init__(self) -> None:
        self.start, self.end = number("start", self.start), number("end", self.end)
        self.fraction = number("fraction", self.fraction, 1e-12, 1)

    def at(self, clock: Clock, visits: float) -> float:
        return self.end + (self.start - self.end) * self.share_left(clock)

    def share_left(self, clock: Clock) -> float:
        """How much of the fall is still to come."""
        return max(0.0, 1.0 - clock.progress() * (1.0 / self.fraction))

    def extremes(self) -> tuple[float, ...]:
        return self.start, self.end


@dataclass
class QuadraticDecay(LinearDecay):
    """Like `LinearDecay`, with the same arguments, but it falls fast at first and stays longer near `end`.

    Half way through, a quarter of the fall is left.
    """

    def at(self, clock: Clock, visits: float) -> float:
        left = self.share_left(clock)
        return self.end + (self.start - self.end) * left * left


@dataclass
class EpisodeDecay(Schedule):
    """`start`, times `factor` after each episode, down to `floor`.

    Args:
        start: The value in the first episode.
        factor: From 0 to 1.
        floor: The least value.
    """

    start: float
    factor: float
    floor: float = 0.0

    def __post_init__(self) -> None:
        self.start, self.floor = number("start", self.start), number("floor", self.floor)
        self.factor = number("factor", self.factor, 0, 1)

    def at(self, clock: Clock, visits: float) -> float:
        return max(self.floor, self.start * self.factor ** float(clock.counts[EPISODES]))

    def extremes(self) -> tuple[float, ...]:
        return self.start, self.floor


@dataclass
class VisitDecay(Schedule):
    """`start` / n^`power` on the n-th visit. As a step size, power 1 gives the sample mean.

    Args:
        power: Above 0.5 and up to 1, step sizes meet the conditions for convergence.
        start: The value on the first visit.
        slowdown: After the first visit, it takes this many to add 1 to n.
        shrink_to: The value is also multiplied by a factor that falls from 1 to this over the run.
        while_sparse: And by this, for as long as rewards have come only at the ends of longer episodes.
    """

    power: float = 0.8
    start: float = 1.0
    slowdown: float = field(default=1.0, kw_only=True)
    shrink_to: float = field(default=1.0, kw_only=True)
    while_sparse: float = field(default=1.0, kw_only=True)
    needs_counts: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.power, self.start = number("power", self.power, 0), number("start", self.start)
        self.slowdown = number("slowdown", self.slowdown, 1)
        self.shrink_to = number("shrink_to", self.shrink_to, 0, 1)
        self.while_sparse = number("while_sparse", self.while_sparse, 0, 1)

    def at(self, clock: Clock, visits: float) -> float:
        if visits < 1:  # a sum of importance weights. Times the weight, this still gives the weighted mean
            return self.start / visits
        n = 1 + (visits - 1) / self.slowdown
        start = self.start * (1 - (1 - self.shrink_to) * clock.progress())
        if self.while_sparse < 1 and clock.steps_are_free():
            start *= self.while_sparse
        return start / n if self.power == 1 else start * float(n) ** -self.power

    def extremes(self) -> tuple[float, ...]:
        return 0.0, self.start


@dataclass(init=False, eq=False)
class Sampled(Schedule):
    """An SB3 schedule, a function of the progress remaining, read at even intervals and joined by lines."""

    samples: Array = field(repr=False)

    def __init__(self, function: Callable[[float], float], check: Callable[[float], float] = float) -> None:
        self.function, self.check, self.samples = function, check, np.zeros(_SAMPLES + 1)
        self.read()

    def read(self) -> None:
        """Take the samples anew, since the function may use a variable that has changed."""
        samples = np.array([self.function(1 - index / _SAMPLES) for index in range(_SAMPLES + 1)], float)
        if self.function(1.0) != samples[0] and np.isfinite(samples[0]):
            raise ValueError(
                "A schedule must depend only on the progress remaining, but this function gives another "
                "value each time. For a decay after each episode, use EpisodeDecay."
            )
        self.check(samples.min().item())
        self.check(samples.max().item())
        self.samples[:] = samples  # in place, where compiled code reads them

    def read_if_changed(self, clock: Clock) -> None:
        """Do so if the function no longer gives the sample that is now in use."""
        index = int(clock.progress() * _SAMPLES)
        if self.function(1 - index / _SAMPLES) != self.samples[index]:
            self.read()

    def at(self, clock: Clock, visits: float) -> float:
        position = clock.progress() * _SAMPLES
        index = min(int(position), _SAMPLES - 1)
        return self.samples[index] + (self.samples[index + 1] - self.samples[index]) * (position - index)

    def extremes(self) -> tuple[float, ...]:
        return self.samples.min().item(), self.samples.max().item()


def as_schedule(name: str, value: Any, least: float = 0.0, most: float = np.inf) -> Schedule:
    """A schedule from a number, a schedule or an SB3 callable, checked to stay within the limits."""
    check = partial(number, name, low=least, high=most)
    if not isinstance(value, Schedule):
        value = Sampled(value, check) if callable(value) else Constant(check(value))
    for extreme in value.extremes():
        check(extreme)
    return value
