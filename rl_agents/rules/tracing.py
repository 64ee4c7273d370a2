"""The λ in TD(λ) and SARSA(λ)."""

from __future__ import annotations

from dataclasses import dataclass

from rl_agents.component import part
from rl_agents.options import option
from rl_agents.rules.base import Rule
from rl_agents.rules.memory import Traces, weighted_step_size
from rl_agents.values.base import ValueFunction


@dataclass
class TracingRule(Rule):
    """A rule that can pass each error back to the earlier steps of the episode."""

    trace_decay: float = option(0.0, 0, 1)
    replacing_traces: bool = option(False)
    traces: Traces = part(Traces)

    def correct(
        self, values: ValueFunction, lane: int, state: int, action: int, error: float, ratio: float
    ) -> None:
        """Move this pair by α ρ δ, and with λ > 0 each earlier pair too, by its trace.

        `ratio` is the importance-sampling ratio ρ, which is 1 on-policy.
        """
        if self.trace_decay == 0:
            values.update(state, action, weighted_step_size(self.step_size(state, action), ratio), error)
        else:
            self.traces.mark(lane, state, action, self.replacing_traces)
            self.traces.scale(self, lane, ratio)
            self.traces.spread(self, values, lane, error)

    def needs_whole_episodes(self) -> bool:
        return self.trace_decay > 0 or super().needs_whole_episodes()

    def forget(self, lane: int) -> None:
        self.traces.forget(lane)

    def effort(self) -> float:
        return 10.0 if self.trace_decay else 1.0
