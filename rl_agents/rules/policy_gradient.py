"""Policy gradients for a softmax policy, π(a | s) ∝ exp(h(s, a)), whose preferences h are kept in `q`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rl_agents.component import Array, array, part
from rl_agents.exploration import count_legal, state_visits
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule
from rl_agents.rules.memory import Episode
from rl_agents.values.base import ValueFunction


@dataclass
class PolicyGradientRule(ValueRule):
    """What REINFORCE, actor-critic and the gradient bandit share: the actor's update, and a critic V."""

    critic_learning_rate: float = option(None, 0, 1)
    normalize_advantage: bool = option(False)
    uniform_pull: float = option(0.0, 0)
    v: ValueFunction = part()
    advantages_seen: Array = array("rows", optional=True)
    mean_square: Array = array("rows", optional=True)  # of each state's recent advantages

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.v = values, values.of_states()

    def reinforce(self, state: int, action: int, discount: float, advantage: float) -> None:
        """θ ← θ + α γᵗ · advantage · ∇ln π(a | s), where ∇ln π(a | s) = ∇h(s, a) − Σ_b π(b | s) ∇h(s, b)"""
        self.exploration.find_probabilities(self, state)
        step_size = self.step_size(state, action)
        scale, weight = 1.0, discount
        if self.normalize_advantage:  # every state then learns at the same pace, so γᵗ is left out too
            scale, weight = self.typical_size(state, float(advantage)), 1.0
        for other in self.actions:
            gradient = (other == action) - self.probabilities[other]
            self.q.update(state, other, step_size / scale, weight * advantage * gradient)
        self.pull_towards_uniform(state, step_size)

    def typical_size(self, state: int, advantage: float) -> float:
        """The root mean square of the state's last thousand or so advantages, this one included."""
        self.advantages_seen[state] += 1
        share = 1 / min(self.advantages_seen[state], 1000)
        self.mean_square[state] += share * (advantage * advantage - self.mean_square[state])
        return math.sqrt(self.mean_square[state]) if self.mean_square[state] > 0 else 1.0

    def pull_towards_uniform(self, state: int, step_size: float) -> None:
        """A step up the mean of ln π(a | s) over the actions (a log barrier), which keeps each one in play.

        The pull fades to nothing over the first half of the run.
        """
        left = 1 - 2 * self.clock.progress()
        if self.uniform_pull > 0 and left > 0:
            uniform, pull = 1 / count_legal(self, state), self.uniform_pull * left * left
            for action in self.actions:
                gradient = self.legal[state, action] * uniform - self.probabilities[action]
                self.q.update(state, action, step_size, pull * gradient)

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
                    state, episode.action[lane, t], discount, error if self.baseline else following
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
        self.reinforce(step.state, step.action, self.discount[step.lane], error)
        self.discount[step.lane] *= self.gamma

    def forget(self, lane: int) -> None:
        self.discount[lane] = 1.0


@dataclass
class GradientBanditRule(PolicyGradientRule):
    """h(a) ← h(a) + α (r − R̄) ∇ln π(a), where R̄ is the mean reward so far (Sutton and Barto, 2.8)."""

    baseline: bool = option(True)

    def learn(self, step: Step) -> None:
        is_a_mean = math.isnan(self.critic_learning_rate)
        step_size = 1 / state_visits(self, step.state) if is_a_mean else self.critic_learning_rate
        self.v.update(step.state, 0, step_size, step.reward - self.v.get(step.state, 0))
        advantage = step.reward - self.v.get(step.state, 0) if self.baseline else step.reward
        self.reinforce(step.state, step.action, 1.0, advantage)
