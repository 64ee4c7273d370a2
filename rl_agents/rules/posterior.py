"""Posterior sampling (Strens, 2000): act optimally in a world drawn from what could still be true."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rl_agents.component import Array, Sizes, array, variable
from rl_agents.options import option
from rl_agents.rules.base import Step
from rl_agents.rules.model import NONE
from rl_agents.rules.model_based import ValueIterationRule

_LARGEST_GAMMA = 0.99  # for drawn worlds, which undiscounted could hold a loop that pays for ever
_SWEEPS = 30
_VAGUE = 100  # how much wider the prior is until something has been gained
_SIZE_PER_STEP = 100  # a large model is drawn again only after enough steps to pay for it


@dataclass
class PosteriorSamplingRule(ValueIterationRule):
    """Acts optimally in a world drawn from the posterior, and draws a new one for each episode.

    A pair's transitions are Dirichlet in its counts, and its mean reward is normal.
    The prior is one imaginary visit, which keeps the model sparse. It pays `prior_mean`, give or take
    `prior_std`: by default the best mean reward seen so far, and the range of rewards. It ends the
    episode as often as known outcomes do. Otherwise it leads to a state never seen, whose value is drawn
    in the same way from the values seen. The greedy policy uses the plain estimated model.

    While the best known plan earns exactly nothing, the rewards seen are mere costs, and say little about
    the size of a prize. The default prior is then much wider, as DeepSea needs.
    """

    prior_mean: float = option(None)
    prior_std: float = option(None, 0)
    resample_every: int = option(100, 1)  # steps, if no episode ends sooner
    reward_sum: Array = array("rows", "actions")
    reward_squares: Array = array("rows", "actions")
    reward_range: Array = array(2)  # the least and the greatest seen, and 0
    since_draw: int = variable(0)  # steps
    drawn_q: Array = array("rows", "actions")
    drawn_v: Array = array("rows")
    drawn_reward: Array = array("rows", "actions", saved=False)
    unseen_value: Array = array("rows", "actions", saved=False)  # of where the imaginary visit leads
    unseen_weight: Array = array("rows", "actions", saved=False)
    weight: Array = array("outcomes", saved=False)

    def learn(self, step: Step) -> None:
        self.replan(step)
        self.reward_sum[step.state, step.action] += step.reward
        self.reward_squares[step.state, step.action] += step.reward * step.reward
        self.reward_range[0] = min(self.reward_range[0], step.reward)
        self.reward_range[1] = max(self.reward_range[1], step.reward)
        self.since_draw += 1
        is_due = step.terminated or step.truncated or self.since_draw >= self.resample_every
        size = max(self.model.n_outcomes, self.model.n_known * len(self.actions))
        if is_due and self.since_draw * _SIZE_PER_STEP >= size:
            self.since_draw = 0
            if self.is_time_to_test_estimate():
                self.follow_estimate()
            else:
                self.solve_draw(self.draw_world())

    def is_time_to_test_estimate(self) -> bool:
        """Whether to skip this draw. Where that is needed, it happens more often as the run goes on.

        If steps are free and hardly discounted, the estimated model's best plan wanders to whichever
        actions have been lucky so far. Drawn worlds favour other actions, and so never correct that luck.
        """
        can_wander = self.gamma > _LARGEST_GAMMA and self.clock.steps_are_free()
        return can_wander and self.rng.random() < self.clock.progress()

    def follow_estimate(self) -> None:
        """Until the next draw, act by the plan for the plain estimated model."""
        for index in range(self.model.n_known):
            state = self.model.known[index]
            for action in self.actions:
                self.drawn_q[state, action] = self.q.get(state, action)

    def value(self, state: int, action: int) -> float:
        return self.drawn_q[state, action]

    def best_value(self, state: int) -> float:
        best = -math.inf
        for action in self.actions:
            if self.visits[state, action] > 0:
                best = max(best, self.q.get(state, action))
        return best if best > -math.inf else 0.0

    def draw_world(self) -> float:
        """Draw from the posterior. Returns the range of rewards, as a scale for what is a small change."""
        model, best_mean = self.model, -math.inf
        for outcome in range(model.n_outcomes):
            self.weight[outcome] = self.rng.standard_gamma(float(model.count[outcome]))
            best_mean = max(best_mean, model.reward[outcome])
        prior_mean = best_mean if math.isnan(self.prior_mean) else self.prior_mean
        seen_range = _spread(self.reward_range[0], self.reward_range[1])
        least, most, has_gained = 0.0, 0.0, False
        for index in range(model.n_known):
            state = model.known[index]
            least, most = min(least, self.v[state]), max(most, self.v[state])
            has_gained |= self.v[state] > 0 or (model.starts[state] > 0 and self.v[state] != 0)
        default_std = seen_range if has_gained else _VAGUE * seen_range
        prior_std = default_std if math.isnan(self.prior_std) else self.prior_std
        for index in range(model.n_known):
            state = model.known[index]
            for action in self.actions:
                n = self.visits[state, action] + 1
                mean = (prior_mean + self.reward_sum[state, action]) / n
                squares = prior_mean * prior_mean + self.reward_squares[state, action]
                variance = (prior_std * prior_std + max(0.0, squares - n * mean * mean)) / n
                self.drawn_reward[state, action] = mean + math.sqrt(variance / n) * self.rng.standard_normal()
                ends = model.terminated[int(self.rng.random() * model.n_outcomes)]
                self.unseen_value[state, action] = (
                    0.0 if ends else most + _spread(least, most) * self.rng.standard_normal()
                )
                self.unseen_weight[state, action] = 1e-300 + self.rng.standard_gamma(1.0)
        return seen_range

    def solve_draw(self, scale: float) -> None:
        """Value iteration on the drawn world, from the values of the last one."""
        for _ in range(_SWEEPS):
            change = 0.0
            for index in range(self.model.n_known - 1, -1, -1):
                state, best = self.model.known[index], -math.inf
                for action in self.actions:
                    if self.legal[state, action]:
                        self.drawn_q[state, action] = self.drawn_backup(state, action)
                        best = max(best, self.drawn_q[state, action])
                change = max(change, abs(best - self.drawn_v[state]))
                self.drawn_v[state] = best
            if change <= 1e-3 * scale:
                break

    def drawn_backup(self, state: int, action: int) -> float:
        """Q(s, a) in the drawn world. Gamma weights, divided by their sum, are a Dirichlet draw."""
        weights = self.unseen_weight[state, action]
        future = weights * self.unseen_value[state, action]
        outcome = self.model.first[state, action]
        while outcome != NONE:
            if not self.model.terminated[outcome]:
                future += self.weight[outcome] * self.drawn_v[self.model.next_state[outcome]]
            weights += self.weight[outcome]
            outcome = self.model.sibling[outcome]
        return self.drawn_reward[state, action] + min(self.gamma, _LARGEST_GAMMA) * future / weights

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return self.model.own_sizes(sizes)

    def effort(self) -> float:
        return 50.0


def _spread(least: float, most: float) -> float:
    return most - least if most > least else 1.0
