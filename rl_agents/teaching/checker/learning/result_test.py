"""The test that a learner with a loop of its own runs to its end, and returns what it learned."""

from __future__ import annotations

import inspect
import itertools
import random
from collections.abc import Iterator, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rl_agents.teaching.checker.learning.learners import StudentLearner
from rl_agents.teaching.checker.learning.recording import Recorder
from rl_agents.teaching.checker.learning.updates import as_vector
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.tables import as_table, parts_of
from rl_agents.teaching.checker.worlds import ACTIONS, N_STATES, PATH, TERMINALS, Values, World

NAME = "It returns what it learned"
_EPISODES, _MOST_EPISODES, _LEARNING_STEPS = 200, 2000, 200
_ROUNDING = 0.06


def returns_what_it_learned(learner: StudentLearner) -> None:
    """It need return nothing. But if it returns tables one must be its own, and so for greedy policies."""
    lengths = {"episodes": _EPISODES, "cut_short": _EPISODES, "iterations": 1000, "max_steps": 1000}
    run = learner.train(_then_at_rest(learner.scripted), _MOST_EPISODES, 0, True, **lengths)
    if isinstance(run.result, NameError) or (learner.candidate.has_a_result and not run.has_returned):
        why = f"raises {run.result!r:.200}" if run.result else "goes on for more episodes than it is given"
        raise Untestable(f"It trains, but then {why}. That may happen only in the checker's world.")
    if run.steps:
        _compare(learner, run)


def _compare(learner: StudentLearner, run: Recorder) -> None:
    learned, later = run.steps[-1].before, run.steps[-1].after
    states = [state for state in PATH[1:] if not np.isnan(learned[state]).any()]
    # Its last updates were never seen. They are taken to be about as large as those before them.
    slack = _ROUNDING + 2 * np.nan_to_num(abs(later - learned)[states]).max(initial=0)
    if learner.method == "approximate-q":  # whose weights never come to rest
        slack += abs(learned).max() / 4
    tables, policies = [], []
    for each in _readings(learner, run.result):
        known = each[states][~np.isnan(each[states])]
        if learner.width > 1 and each.shape[1] == 1:
            policies += [each[:, 0]] * (set(known) <= set(ACTIONS))
        elif learner.width > 1 and (known >= 0).all() and np.allclose(each[states].sum(axis=1), 1):
            policies.append(each.argmax(axis=1))
        elif not (known.any() and (known >= 0).all() and (known % 1 == 0).all()):  # which counts visits
            tables.append(each)

    def wrong(state: int, expected: str, actual: str) -> Wrong:
        return Wrong(f"It has learned {as_vector(learned[state])} for state {state}.", expected, actual)

    misses = [[s for s in states if (abs(table[s] - learned[s]) > slack).any()] for table in tables]
    if misses and all(misses):
        if learner.width > 1 and (tables[0].argmax(axis=1) == learned.argmax(axis=1))[states].all():
            raise Untestable("It returns other values than it learned, but with the same best actions.")
        raise wrong(misses[0][0], "It returns those values.", as_vector(tables[0][misses[0][0]]))
    best = learned >= learned.max(axis=1, keepdims=True) - slack
    misses = [[s for s in states if each[s] >= 0 and not best[s, int(each[s])]] for each in policies]
    if misses and all(misses):
        state = misses[0][0]
        expected = f"The policy that it returns takes action {learned[state].argmax()}."
        raise wrong(state, expected, f"Action {policies[0][state]:.0f}.")


def _then_at_rest(world: World) -> World:
    """After a while every episode ends at once, so the values of all states but the first stay as they are.

    Those episodes pay the most, for code that keeps the table of its best one.
    """
    steps = itertools.count()

    def move(state: int, action: int, rng: random.Random) -> tuple[int, float, bool, bool]:
        is_early = next(steps) < _LEARNING_STEPS
        return world.move(state, action, rng) if is_early else (TERMINALS[-1], 25.0, True, False)

    return replace(world, move=move)


def _readings(learner: StudentLearner, result: Any) -> Iterator[Values]:
    """Each part of the result that has a row or a number for each state."""
    for part in parts_of(result):
        if inspect.isfunction(part) and not learner.api.has_cells:
            with suppress(Exception):
                calls = np.array([list(map(part, range(N_STATES))) for _ in range(20)], float)
                part = calls[0] if (calls == calls[0]).all() else None  # or it still explores
        if isinstance(part, Sized) and getattr(part, "ndim", 1) and len(part) < _EPISODES // 2:  # not a log
            readings = learner.table_in(part, learner.scripted), as_table(part, 1, learner.api.has_cells)
            yield from [each for each in readings if each is not None][:1]
