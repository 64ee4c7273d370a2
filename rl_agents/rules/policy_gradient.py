"""Policy gradients for a softmax policy, π(a | s) ∝ exp(h(s, a)), whose preferences h are kept in `q`."""

from __future__ import annotations

from dataclasses import dataclass

from rl_agents.component import Array, array, part
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule
from rl_agents.rules.memory import Episode
from rl_agents.values.base import ValueFunction


@dataclass
class PolicyGradientRule(ValueRule):
    critic_learning_rate: float = option(None, 0, 1)
    v: ValueFunction = part()

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.v = values, values.of_states()

    def reinforce(self, state: int, action: int, advantage: float) -> None:
        """θ ← θ + α · advantage · ∇ln π(a | s), where ∇ln π(a | s) = ∇h(s, a) − Σ_b π(b | s) ∇h(s, b)"""
        self.exploration.find_probabilities(self, state)
        step_size = self.step_size(state, action)
        for other in range(len(self.actions)):
            self.q.update(state, other, step_size, advantage * ((other == action) - self.chances[other]))

    def action_values(self, rows: Array) -> None:  # type: ignore[override]
        return None

    def state_values(self, rows: Array) -> Array:
        return self.v.of_rows(rows)[:, 0]

    def preferences(self, rows: Array) -> Array:
        return self.q.of_rows(rows)

    def effort(self) -> float:
        return 3.0


@dataclass
class ReinforceRule(PolicyGradientRule):
    """θ ← θ + α γ^t [G_t − V(s_t)] ∇ln π(a_t | s_t). With no baseline, V serves only past a time limit."""

    waits_for_the_end = True
    baseline: bool = option(True)
    episode: Episode = part(Episode)

    def learn(self, step: Step) -> None:
        episode, lane = self.episode, step.lane
        episode.add(step)
        if step.terminated or step.truncated:
            episode.find_returns(lane, self.gamma, 0.0 if step.terminated else self.v.get(step.next_state, 0))
            discount = 1.0
            for t in range(episode.length[lane]):
                state, following = episode.state[lane, t], episode.returns[lane, t]
                error = following - self.v.get(state, 0)
                self.v.update(state, 0, self.critic_learning_rate, error)
                self.reinforce(
                    state, episode.action[lane, t], discount * (error if self.baseline else following)
                )
                discount *= self.gamma

    def forget(self, lane: int) -> None:
        self.episode.forget(lane)


@dataclass
class ActorCriticRule(PolicyGradientRule):
    """δ = r + γ V(s′) − V(s), then V(s) ← V(s) + β δ and θ ← θ + α γ^t δ ∇ln π(a | s)"""

    discount: Array = array("lanes", fill=1, saved=False)  # γ^t

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.v.get(step.next_state, 0)
        error = step.reward + self.gamma * future - self.v.get(step.state, 0)
        self.v.update(step.state, 0, self.critic_learning_rate, error)
        self.reinforce(step.state, step.action, self.discount[step.lane] * error)
        self.discount[step.lane] *= self.gamma

    def forget(self, lane: int) -> None:
        self.discount[lane] = 1.0
