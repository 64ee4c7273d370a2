"""Differential SARSA, for tasks that never end (Sutton and Barto, section 10.3)."""

from dataclasses import dataclass

from rl_agents.component import variable
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule


@dataclass
class DifferentialSarsaRule(ValueRule):
    """δ = r − R̄ + Q(s′, a′) − Q(s, a), then R̄ ← R̄ + β δ and Q(s, a) ← Q(s, a) + α δ"""

    uses_next_action = True
    on_policy = True
    average_reward = True
    gain_learning_rate: float = option(0.001, 0, 1)  # β
    gain: float = variable(0.0)  # R̄, the estimated reward per step

    def learn(self, step: Step) -> None:
        target = step.reward - self.gain + (0.0 if step.terminated else self.next_value(step))
        self.gain += self.gain_learning_rate * float(target - self.q.get(step.state, step.action))
        self.move_towards(step.state, step.action, target)
