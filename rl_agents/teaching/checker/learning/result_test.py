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
from rl_agents.teaching.checker.worlds import ACTIONS, N_ACTIONS, N_STATES, PATH, TERMINALS, Values, World

NAME = "It returns what it learned"
_EPISODES, _MOST_EPISODES, _LEARNING_STEPS = 200, 2000, 200
_ROUNDING = 0.06


def returns_what_it_learned(learner: StudentLearner) -> None:
    """It need return nothing. Of the tables that it does return, or the policies, one must be right."""
    lengths = {"episodes": _EPISODES, "cut_short": _EPISODES, "iterations": 1000, "max_steps": 1000}
    run = learner.train(_then_at_rest(learner.scripted), _MOST_EPISODES, seed=0, is_long=True, **lengths)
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
    best = learned.max(axis=1, keepdims=True)
    found: dict[str, list[tuple[Values, list[int]]]] = {}  # of each kind, with the states where it is wrong
    for kind, table in _readings(learner, run.result, states):
        if kind == "action":
            misses = [s for s in states if table[s] >= 0 and learned[s, int(table[s, 0])] < best[s] - slack]
        elif kind == "value":  # that of any policy that is at least as good as random play
            misses = [s for s in states if table[s] < learned[s].mean() - slack or table[s] > best[s] + slack]
        else:
            misses = [s for s in states if (abs(table[s] - learned[s]) > slack).any()]
        found.setdefault(kind, []).append((table, misses))
    for kind, each in found.items():
        if all(misses for _, misses in each):
            table, (state, *_) = each[0]
            if table.shape[1] > 1 and (table.argmax(axis=1) == learned.argmax(axis=1))[states].all():
                raise Untestable("It returns other values than it learned, but with the same best actions.")
            case = f"It has learned {as_vector(learned[state])} for state {state}."
            expected = "Those values." if kind == "values" else f"The best {kind}."
            raise Wrong(case, expected, f"It returns the {kind} {as_vector(table[state])} there.")


def _then_at_rest(world: World) -> World:
    """After a while every episode ends at once, so the values of all states but the first stay as they are.

    Those episodes pay the most, for code that keeps the table of its best one.
    """
    steps = itertools.count()

    def move(state: int, action: int, rng: random.Random) -> tuple[int, float, bool, bool]:
        is_early = next(steps) < _LEARNING_STEPS
        return world.move(state, action, rng) if is_early else (TERMINALS[-1], 25.0, True, False)

    return replace(world, move=move)


def _readings(learner: StudentLearner, result: Any, states: list[int]) -> Iterator[tuple[str, Values]]:
    """The parts of the result that give each state its "values", one "value" or an "action"."""
    for part in parts_of(result):
        if inspect.isfunction(part) and not learner.api.has_cells:
            with suppress(Exception):
                calls = np.array([list(map(part, range(N_STATES))) for _ in range(20)], float)
                part = calls[0] if (calls == calls[0]).all() else None  # or it still explores
        if isinstance(part, np.ndarray) and part.shape == (N_ACTIONS,) and part.dtype.kind == "i":
            raise Untestable(
                "It returns 4 whole numbers. If they are a policy, look at the axis of `argmax`."
            )
        if not isinstance(part, Sized) or not getattr(part, "ndim", 1) or len(part) >= _EPISODES // 2:
            continue  # such as a log of the episodes
        table = learner.table_in(part, learner.scripted)
        table = as_table(part, 1, learner.api.has_cells) if table is None else table
        if table is None or not (known := table[states][~np.isnan(table[states])]).size:
            continue
        is_one_number = table.shape[1] < learner.width
        if is_one_number and set(known) <= set(ACTIONS):
            yield "action", table
        elif table.shape[1] > 1 and known.min() >= 0 and np.allclose(table[states].sum(axis=1), 1):
            yield "action", table.argmax(axis=1, keepdims=True).astype(float)
        elif known.min() < 0 or (known % 1).any() or not known.any():  # or it counts visits
            yield "value" if is_one_number else "values", table
