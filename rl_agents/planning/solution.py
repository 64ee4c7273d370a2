"""What the planner hands back."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from rl_agents.planning.model import Floats, Indices
from rl_envs.building.inspection import FiniteWorld
from rl_envs.drawing import Overlay, png
from rl_envs.grid import Grid
from rl_envs.mdp import MDP

_MOST_PRINTED = 40


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Values and a policy. With a horizon, they are those of the first step: see `policy_at`."""

    values: Floats  # [s]
    q_values: Floats  # [s, a]: an illegal action has the value of the action that it acts as
    policy: Indices  # [s]: legal actions
    mdp: MDP
    gamma: float
    method: str
    sweeps: int
    error_bound: float  # no value or Q-value is further than this from the exact one
    horizon: int | None = None
    grid: Grid | None = None
    stages: tuple[tuple[int, Indices], ...] = ()  # (steps left, the policy from there up), at each change

    @property
    def start_value(self) -> float:
        return float(self.mdp.start @ self.values)

    @property
    def gaps(self) -> Floats:
        """[s, a]: V − Q, which is the regret of taking the action. A tie costs exactly nothing."""
        gaps = self.values[:, None] - self.q_values
        return np.where(gaps > 2 * self.error_bound, gaps, 0.0)

    def policy_at(self, step: int) -> Indices:
        """The actions to take once `step` steps have been taken. Only a horizon makes them change."""
        if self.horizon is None:
            return self.policy
        if not 0 <= step < self.horizon:
            raise ValueError(f"step must be from 0 to {self.horizon - 1}, not {step}.")
        stage = bisect_right(self.stages, self.horizon - step, key=lambda stage: stage[0]) - 1
        return self.stages[stage][1].astype(self.policy.dtype)

    def _repr_png_(self) -> bytes:
        return png(FiniteWorld(self.mdp, grid=self.grid), Overlay(values=self.values, policy=self.policy))

    def __repr__(self) -> str:
        mdp = self.mdp
        rows = [("state", "value", "action")]
        for state in range(min(mdp.n_states, _MOST_PRINTED)):
            action = "" if mdp.terminal[state] else mdp.action_name(state, self.policy[state])
            rows.append((mdp.state_names[state], f"{self.values[state]:z.6f}", action))
        name_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
        horizon = "" if self.horizon is None else f", horizon {self.horizon}"
        lines = [
            f"Start value {self.start_value:z.6f} at gamma {self.gamma}{horizon}",
            f"{self.method}, sweeps: {self.sweeps}, error at most {self.error_bound:.1e}",
        ]
        for name, value, action in rows:
            lines.append(f"{name:{name_width}}  {value:>{value_width}}  {action}".rstrip())
        if mdp.n_states > _MOST_PRINTED:
            lines.append(f"… and {mdp.n_states - _MOST_PRINTED:,} more states")
        return "\n".join(lines)
