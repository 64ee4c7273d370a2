"""Reading a planner's answer out of what it returns, or out of its variables."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission.roles import role_of
from rl_agents.teaching.checker.tables import as_table, has_a_table_name, parts_of
from rl_agents.teaching.checker.worlds import ACTIONS, LIVE, N_ACTIONS, N_STATES, TERMINALS


@dataclass
class Plan:
    """What the code made of a model. Either part may be missing."""

    values: list[float] | None
    policy: dict[int, Any] | None


def plan_among(result: Any, variables: list[tuple[str, Any]]) -> Plan:
    """The values and the policy in its result or, failing that, in its variables at the end."""
    returned = [*parts_of(result), *getattr(result, "__dict__", {}).values()]
    returned.sort(key=lambda each: type(each) is list)  # a list may be a log of changes
    returned += [each[-1] for each in returned if type(each) is list and each]  # it may keep every sweep's
    policies = [value for name, value in variables if role_of(name.split(".")[-1]) == "policy"]
    # Values that are all 0 look like a policy too, so any other is preferred.
    found = filter(None, map(as_policy, returned or policies))
    policy = max(found, key=lambda each: any(each.values()), default=None)
    kept = [value for name, value in reversed(variables) if has_a_table_name(name)]
    values = next(filter(None, map(as_values, returned)), None)
    if values is None:
        tables = [each for each in map(as_values, kept) if each and (any(each) or policy is None)]
        values = max(tables, key=lambda each: sum(map(abs, each)), default=None)
    if values is None and policy is None:
        raise Untestable("It returns neither 16 values nor a policy, so what it found cannot be read.")
    return Plan(values, policy)


def as_policy(value: Any) -> dict[int, Any] | None:
    """From actions by state, from rows of probabilities, or from a function of the state."""
    with suppress(Exception):
        if getattr(value, "shape", None) == (4, 4):
            value = value.reshape(-1)
        if callable(value) or len(LIVE) <= len(value) <= N_STATES:
            entries = [value(state) if callable(value) else value[state] for state in LIVE]
            rows = np.array(
                [[row.get(a, 0) for a in ACTIONS] if isinstance(row, Mapping) else row for row in entries],
                float,
            )
            is_table = rows.shape == (len(LIVE), N_ACTIONS) and rows.min() >= 0
            if is_table and (np.allclose(rows.sum(axis=1), 1) or set(rows.flat) == {0, 1}):
                return dict(zip(LIVE, rows.argmax(axis=1).tolist(), strict=True))
            if rows.size == len(LIVE) and set(rows.flat) <= set(ACTIONS):
                return dict(zip(LIVE, map(int, rows.flat), strict=True))
    return None


def as_values(value: Any) -> list[float] | None:
    """From state values, or from Q-values."""
    if isinstance(value, list | np.ndarray) and (
        getattr(value, "ndim", 1) == 0 or len(value) not in (4, N_STATES)
    ):
        return None
    table = as_table(value, 1)
    if table is None and (table := as_table(value, N_ACTIONS)) is None:
        return None
    if (policy := as_policy(value)) and (any(policy.values()) or isinstance(value[LIVE[0]], Integral)):
        return None
    values = table.max(axis=1)
    values[list(TERMINALS)] = np.nan_to_num(values[list(TERMINALS)])
    return values.tolist()
