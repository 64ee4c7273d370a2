"""The λ in TD(λ) and SARSA(λ)."""

from __future__ import annotations

from dataclasses import dataclass

from rl_agents.component import part
from rl_agents.options import option
from rl_agents.rules.base import Rule
from rl_agents.rules.memory import Traces
from rl_agents.values.base import ValueFunction


@dataclass
class TracingRule(Rule):
    trace_decay: float = option(0.0, 0, 1)
    replacing_traces: bool = option(False)
    traces: Traces = part(Traces)

    def correct(self, values: ValueFunction, lane: int, state: int, action: int, error: float) -> None:
        """Move this pair by α δ, and with λ > 0 each earlier pair too, by its trace."""
        if self.trace_decay == 0:
            values.update(state, action, self.step_size(state, action), error)
        else:
            self.traces.mark(lane, state, action, self.replacing_traces)
            self.traces.spread(self, values, lane, error)

    def forget(self, lane: int) -> None:
        self.traces.forget(lane)

    def effort(self) -> float:
        return 10.0 if self.trace_decay else 1.0
