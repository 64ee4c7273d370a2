"""n-step SARSA (Sutton and Barto, section 7.2)."""

from dataclasses import dataclass

from rl_agents.component import part
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule
from rl_agents.rules.memory import Episode


@dataclass
class NStepSarsaRule(ValueRule):
    """Towards r_t + γ r_{t+1} + … + γ^n Q(s_{t+n}, a_{t+n})"""

    uses_next_action = True
    on_policy = True
    n_steps: int = option(2, 1, 10_000)
    recent: Episode = part(Episode)

    def learn(self, step: Step) -> None:
        recent, lane = self.recent, step.lane
        recent.add(step)
        waiting = 0 if step.terminated or step.truncated else self.n_steps - 1
        while recent.length[lane] > waiting:
            recent.find_returns(lane, self.gamma, 0.0 if step.terminated else self.next_value(step))
            self.move_towards(recent.state[lane, 0], recent.action[lane, 0], recent.returns[lane, 0])
            recent.drop_oldest(lane)

    def forget(self, lane: int) -> None:
        self.recent.forget(lane)
