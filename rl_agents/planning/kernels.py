"""Compiled sweeps for large models. Each call is one sweep, so Ctrl-C is seen between calls."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from rl_envs.jit import Kernel

_LEAST_WORK_FOR_A_THREAD = 150_000
_MOST_THREADS = 8
FAIR = 1e-15  # a mean reward this small beside its terms is rounding


def bound(kernel: Kernel, *args: Any, then: tuple[Any, ...] = ()) -> Any:
    """Always compiled: a model that is worth a kernel needs hundreds of sweeps."""
    return kernel.bind(*args, then=then, seconds=1e6)


def in_parts(kernel: Kernel, *args: Any, rows: int, work: int) -> None:
    """Call `kernel(*args, first, last)` over all rows. The threads' number changes no result."""
    call = bound(kernel, *args, then=(0, 0))
    parts = max(1, min(work // _LEAST_WORK_FOR_A_THREAD, _thread_limit()))
    edges = [rows * part // parts for part in range(parts + 1)]
    others = [_pool(os.getpid()).submit(call, *edges[part : part + 2]) for part in range(1, parts)]
    call(*edges[:2])
    for other in others:
        other.result()


def _thread_limit() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    return min(int(asked) if asked.isdecimal() else _cores(), _MOST_THREADS)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS)


@Kernel
def back_up(
    moves: Any, usual: Any, reward: Any, gamma: float, values: Any, q: Any, first: int, last: int
) -> None:
    """q = reward + γ Σ weight · values, by pair. Most pairs are expected to have `len(usual)` outcomes."""
    offsets, next_state, weight = moves
    outcome = np.uint64(offsets[first])
    for pair in range(np.uint64(first), np.uint64(last)):
        total, end = 0.0, np.uint64(offsets[pair + np.uint64(1)])
        if end - outcome == len(usual):  # the same sum, but unrolled
            for _ in range(len(usual)):
                total += weight[outcome] * values[next_state[outcome]]
                outcome += np.uint64(1)
        while outcome < end:
            total += weight[outcome] * values[next_state[outcome]]
            outcome += np.uint64(1)
        q[pair] = reward[pair] + gamma * total


@Kernel
def average(offsets: Any, probability: Any, reward: Any, means: Any, first: int, last: int) -> None:
    """The expected reward by pair, or −∞ where there are no outcomes."""
    for pair in range(np.uint64(first), np.uint64(last)):
        total = size = 0.0
        for outcome in range(offsets[pair], offsets[pair + np.uint64(1)]):
            total += probability[outcome] * reward[outcome]
            size += probability[outcome] * abs(reward[outcome])
        means[pair] = total if abs(total) > FAIR * size else 0.0
        if offsets[pair] == offsets[pair + np.uint64(1)]:
            means[pair] = -np.inf


@Kernel
def first_best(q: Any, slack: float, policy: Any, first: int, last: int) -> None:
    """The first action within a relative `slack` of the best."""
    n_actions = np.uint64(q.shape[1])
    for state in range(np.uint64(first), np.uint64(last)):
        top = -np.inf
        for action in range(n_actions):
            top = max(top, q[state, action])
        enough, found, skipped = top - slack * abs(top), False, 0
        for action in range(n_actions):  # counting has no branch to mispredict
            found |= not q[state, action] < enough
            skipped += not found
        policy[state] = skipped


@Kernel
def gather(moves: Any, pairs: Any, into: Any, first: int, last: int) -> None:
    """Copy the outcomes of `pairs`, whose new offsets are already in place."""
    offsets, next_state, weight = moves
    kept_offsets, kept_state, kept_weight = into
    kept = np.uint64(kept_offsets[first])
    for pair in pairs[first:last]:
        for outcome in range(offsets[pair], offsets[pair + 1]):
            kept_state[kept], kept_weight[kept] = next_state[outcome], weight[outcome]
            kept += np.uint64(1)


@Kernel
def sweep_in_place(moves: Any, reward: Any, gamma: float, values: Any, policy: Any, backwards: bool) -> float:
    """A Gauss-Seidel sweep of value iteration: each state sees the newest values. Returns the change."""
    offsets, next_state, weight = moves
    n_states, n_actions = reward.shape
    change = 0.0
    for step in range(n_states):
        state = np.uint64(n_states - 1 - step if backwards else step)
        top = -np.inf
        for action in range(np.uint64(n_actions)):
            pair = state * np.uint64(n_actions) + action
            elsewhere = staying = 0.0
            for outcome in range(offsets[pair], offsets[pair + np.uint64(1)]):
                if next_state[outcome] == state:
                    staying += gamma * weight[outcome]
                else:
                    elsewhere += weight[outcome] * values[next_state[outcome]]
            q = reward[state, action] + gamma * elsewhere
            if staying > 0:  # solve Q = q + staying · Q at once, where it has a solution
                q = q / (1 - staying) if staying < 1 - 1e-12 else q + values[state]
            if q > top:
                top, policy[state] = q, action
        change = max(change, abs(top - values[state]))
        values[state] = top
    return change
