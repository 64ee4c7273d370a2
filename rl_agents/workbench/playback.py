"""Letting an activity run: at a chosen speed, to the end of an episode, or fast forward."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rl_agents.training.statistics import NEVER
from rl_agents.workbench.activities import Activity, Learning

FAST_FORWARD = 1000  # episodes
_FAST_FORWARD_FRAMES = 40
_FASTEST_NARRATED = 30  # steps a second


class Playback:
    """`speed` is in steps a second, and `episodes()` says how many the learner has finished."""

    def __init__(self, speed: float, episodes: Callable[[], float]) -> None:
        self.speed, self._episodes = speed, episodes
        self.playing: str | None = None  # "run", "episode" or "fast_forward"
        self.moves = 0  # those slow enough to animate
        self._steps_due, self._last_episode, self._stride = 0.0, 0.0, 1

    def play(self, what: str | None) -> None:
        """Set what is `playing`. None pauses."""
        if what == "episode":
            self._last_episode = self._episodes() + 1
        elif what == "fast_forward":  # each press adds more episodes
            since = self._last_episode if self.playing == what else self._episodes()
            self._last_episode = since + FAST_FORWARD
            self._stride = math.ceil((self._last_episode - self._episodes()) / _FAST_FORWARD_FRAMES)
        self.playing, self._steps_due = what, 1.0

    def step(self, activity: Activity) -> None:
        """One step, which is animated."""
        activity.step()
        self.moves += 1

    def advance(self, activity: Activity, elapsed: float, budget: float) -> bool:
        """Do what is due after `elapsed` seconds, in about `budget` seconds. Returns whether anything was."""
        deadline, is_fast_forward = time.monotonic() + budget, self.playing == "fast_forward"
        self._steps_due += min(elapsed, 0.1) * self.speed
        due, self._steps_due = int(self._steps_due), self._steps_due % 1
        left = NEVER if self.playing == "run" else int(self._last_episode - self._episodes())
        if isinstance(activity, Learning) and is_fast_forward:
            activity.learn_quickly(NEVER, min(left, self._stride), budget)
        elif isinstance(activity, Learning) and self.speed > _FASTEST_NARRATED:
            activity.learn_quickly(due, left, budget)
        else:
            for _ in range(due):
                self.step(activity)
                if self._is_done(activity) or time.monotonic() > deadline:
                    break
        if self._is_done(activity):
            self.playing = None
        return due > 0 or is_fast_forward

    def _is_done(self, activity: Activity) -> bool:
        return activity.finished if self.playing == "run" else self._episodes() >= self._last_episode
