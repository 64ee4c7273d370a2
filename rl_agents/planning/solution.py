"""What the planner hands back."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from itertools import islice

import numpy as np

from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.average import keeps_gain
from rl_agents.planning.converging import Plan
from rl_agents.planning.history import History
from rl_agents.planning.horizon import Stages
from rl_agents.planning.methods import value_iteration_sweeps
from rl_agents.planning.model import model_of
from rl_envs.building.inspection import FiniteWorld
from rl_envs.drawing import Overlay, png
from rl_envs.drawing.words import counted, printable
from rl_envs.grid import Grid
from rl_envs.mdp import MDP

_MOST_PRINTED = 40
_MOST_VALUES_BY_STEP = 100_000_000


class Solution:
    """Values and a policy, from `solve`. With a horizon, they are those of the first step.

    Attributes:
        values: V by state. Under average reward, the bias.
        policy: The index of a legal action for each state. `mdp.actions[index]` is your own action.
        error_bound: No value or Q-value is further than this from the model's exact one.
            Under average reward, it bounds the error of the gain.
        gains: Under average reward, the long-run reward per step from each state. Otherwise None.
        method: The method that was used.
        history: The change, time and switched actions of each sweep.
        mdp: The model that was solved, at the discount `gamma` and over `horizon` steps.

    Example:
        >>> from rl_agents.planning import solve
        >>> solution = solve("chain")
        >>> round(solution.start_value, 2), solution.policy.tolist()
        (4.58, [1, 1, 1, 0])
    """

    def __init__(
        self,
        plan: Plan,
        mdp: MDP,
        gamma: float,
        method: str,
        history: History,
        grid: Grid | None = None,
        horizon: int | None = None,
        stages: Stages = (),
        gains: Floats | None = None,
    ) -> None:
        self.values, self.policy, self.error_bound = plan.values, plan.policy, float(plan.error_bound)
        self.mdp, self.gamma, self.horizon, self.grid = mdp, gamma, horizon, grid
        self.method, self.history, self.gains = method, history, gains
        self._backed_up, self._tie_margin, self._stages = plan.backed_up, 2 * plan.error, stages

    @property
    def start_value(self) -> float:
        """The mean of `values` over the start distribution."""
        return float(self.mdp.start @ self.values)

    @property
    def gain(self) -> float:
        """The long-run reward per step from the start, for `criterion="average"`."""
        if self.gains is None:
            raise AttributeError('Only a solution with criterion="average" has a gain.')
        return float(self.mdp.start @ self.gains)

    @property
    def sweeps(self) -> int:
        """How many times the method improved all states."""
        return len(self.history.change)

    @property
    def exact(self) -> bool:
        """False if the model is only an estimate of its env. The values are then estimates too."""
        return self.mdp.exact

    @cached_property
    def q_values(self) -> Floats:
        """Q by state and action. It is −∞ for an illegal action, and for one that lowers the gain."""
        model = model_of(self.mdp)
        q = model.q_values(self._backed_up, self.gamma)
        if self.gains is None:
            return q
        return np.where(keeps_gain(model, self.gains), q - self.gains[:, None], -np.inf)

    @property
    def gaps(self) -> Floats:
        """V − Q by state and action: the regret of taking it. A tie costs exactly 0.

        An illegal action costs as much as the first legal one, which it acts as.
        """
        return self._gaps(self.values, self.q_values)

    def policy_at(self, step: int) -> Indices:
        """The actions to take once `step` steps have been taken. Only a horizon makes them change."""
        if self.horizon is None:
            return self.policy
        if not 0 <= step < self.horizon:
            raise ValueError(f"step must be from 0 to {self.horizon - 1}, not {step}.")
        stage = bisect_right(self._stages, self.horizon - step, key=lambda stage: stage[0]) - 1
        return self._stages[stage][1].astype(self.policy.dtype)

    def q_values_by_step(self) -> Floats:
        """With a horizon, Q* by the steps already taken, the state and the action."""
        if self.horizon is None:
            raise ValueError("Without a horizon, Q is the same at every step: see q_values.")
        if (size := self.horizon * self.mdp.legal.size) > _MOST_VALUES_BY_STEP:
            raise ValueError(f"{size:,} Q-values is past the limit of {_MOST_VALUES_BY_STEP:,}.")
        by_step = np.empty((self.horizon, *self.mdp.legal.shape))
        sweeps = value_iteration_sweeps(model_of(self.mdp), self.gamma, np.zeros(self.mdp.n_states))
        for steps_left, sweep in enumerate(islice(sweeps, self.horizon), 1):
            by_step[-steps_left] = sweep.q_values
        return by_step

    def gaps_by_step(self) -> Floats:
        """With a horizon, `gaps` by the steps already taken, the state and the action."""
        by_step = self.q_values_by_step()
        return self._gaps(by_step.max(axis=2), by_step)

    def _gaps(self, values: Floats, q: Floats) -> Floats:
        gaps = values[..., None] - q
        if not self.mdp.legal.all():
            gaps = gaps[..., np.arange(self.mdp.n_states)[:, None], self.mdp.acts_as]
        gaps[gaps <= self._tie_margin] = 0
        return gaps

    def summary(self) -> str:
        """The value from the start, how it was found, and how far it can be trusted, in a few lines."""
        about, of_what = ("=", "") if self.exact else ("≈", " of the model's values")
        if self.gains is None:
            name = "V" if self.method == "policy-evaluation" else "V*"
            steps = "" if self.horizon is None else f", over {self.horizon} steps"
            lines = [f"{name}(start) {about} {_number(self.start_value)} at γ = {self.gamma:.12g}{steps}"]
        else:
            lines = [f"Gain {about} {_number(self.gain)} a step, from the start"]
            if self.gain_varies:
                lowest, highest = _number(self.gains.min()), _number(self.gains.max())
                lines.append(f"It differs by state, from {lowest} to {highest}.")
        method = "" if self.method == "auto" else f"By {self.method}. "
        lines.append(
            f"{method}Within {self.error_bound:.1e}{of_what}, after {counted(self.sweeps, 'sweep')}."
        )
        if not self.exact:
            lines.append(f"These are estimates: the model is {self.mdp.caveat}.")
        return "\n".join(lines)

    @property
    def gain_varies(self) -> bool:
        """Whether, under average reward, some states have a higher gain than others."""
        return self.gains is not None and bool(np.ptp(self.gains) > self._tie_margin)

    def table(self, most: int | None = None) -> dict[str, list[str] | list[float]]:
        """Columns of the states that an episode can reach, by name. `pandas.DataFrame` takes them.

        Args:
            most: Keep only this many rows.
        """
        mdp, states = self.mdp, np.flatnonzero(self.mdp.reachable)[:most]
        columns: dict[str, list[str] | list[float]] = {"state": [mdp.state_names[state] for state in states]}
        if self.gains is not None and self.gain_varies:
            columns["gain"] = self.gains[states].tolist()
        columns["value" if self.gains is None else "bias"] = self.values[states].tolist()
        columns["action"] = ["" if mdp.terminal[s] else mdp.action_name(s, self.policy[s]) for s in states]
        return columns

    def __repr__(self) -> str:
        columns = []
        for heading, cells in self.table(_MOST_PRINTED).items():
            texts = [
                heading,
                *(printable(cell) if isinstance(cell, str) else _number(cell) for cell in cells),
            ]
            align = str.ljust if heading in ("state", "action") else str.rjust
            columns.append([align(text, max(map(len, texts))) for text in texts])
        lines = [self.summary(), *("  ".join(row).rstrip() for row in zip(*columns, strict=True))]
        if (more := int(self.mdp.reachable.sum()) - _MOST_PRINTED) > 0:
            lines.append(f"… and {more:,} more states")
        return "\n".join(lines)

    def _repr_png_(self) -> bytes:
        return png(FiniteWorld(self.mdp, grid=self.grid), Overlay(values=self.values, policy=self.policy))


def _number(value: float) -> str:
    """Six decimals, or six digits where those would all be zero."""
    return f"{value:z.6f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.6g}"
