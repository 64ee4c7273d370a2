"""Dyna: after each real step, a few more updates on steps drawn from a learned model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Sizes, array, part, variable, where
from rl_agents.exploration import random_action
from rl_agents.options import option
from rl_agents.rules.base import Step
from rl_agents.rules.control import QLearningRule
from rl_agents.rules.model import ModelRule
from rl_agents.values.base import ValueFunction

MOST_PLANNING_STEPS = 1_000_000


@dataclass
class DynaQRule(ModelRule, QLearningRule):
    """Q(s, a) ← Q(s, a) + α [r + γ max_a′ Q(s′, a′) − Q(s, a)]

    First on the real step, and then on steps drawn from the model for pairs already tried.
    """

    planning_steps: int = option(10, 0, MOST_PLANNING_STEPS)

    def learn(self, step: Step) -> None:
        self.move_towards(step.state, step.action, self.target(step))
        self.model.record(step)
        for _ in range(self.planning_steps):
            imagined = self.imagine(step.lane)
            self.move_towards(imagined.state, imagined.action, self.target(imagined))

    def imagine(self, lane: int) -> Step:
        """A step from the model, for a pair drawn uniformly from those tried."""
        model = self.model
        place = self.rng.random() * model.n_tried
        pair = model.tried[int(place)]
        state, action = model.state[pair], model.action[pair]
        # What follows the decimal point is a second uniform, independent of the first.
        outcome = model.draw(state, action, model.count, (place - int(place)) * self.visits[state, action])
        return Step(
            lane,
            state,
            action,
            model.reward[outcome],
            model.next_state[outcome],
            model.terminated[outcome],
            False,
        )

    def effort(self) -> float:
        return 1 + self.planning_steps


@dataclass
class DynaQPlusRule(DynaQRule):
    """Dyna-Q that plans with the reward r + κ √τ, for a pair last tried τ steps ago (Sutton and Barto, 8.3).

    It acts by that hopeful Q. The values that it reports come from the same updates without the bonus.
    So that the model can follow a world that changes, recent outcomes weigh more in it than old ones.
    """

    kappa: float = option(None, 0)
    plain_q: ValueFunction = part()
    now: int = variable(0)  # steps so far
    largest_reward: float = variable(0.0)
    last_tried: Array = array("rows", "actions", dtype=np.int64)
    pair_weight: Array = array("rows", "actions")
    weight: Array = array("outcomes")
    recent_reward: Array = array("outcomes")

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.plain_q = values, values.twin()

    def learn(self, step: Step) -> None:
        self.update_both(step, 0.0)
        self.remember(step)
        share = 1e-3 if self.gamma < 0.99 else 3e-5  # with less discounting, more steps' bonuses add up
        scale = self.largest_reward or 1e-12  # any size leads it to a first reward, and this drowns out none
        kappa = share * scale if math.isnan(self.kappa) else self.kappa
        for _ in range(self.planning_steps):
            imagined = self.imagine(step.lane)
            self.update_both(
                imagined, kappa * math.sqrt(self.now - self.last_tried[imagined.state, imagined.action])
            )

    def update_both(self, step: Step, bonus: float) -> None:
        """Q-learning on the hopeful Q, with the bonus, and on the plain Q without it."""
        state, action = step.state, step.action
        step_size = self.learning_rate.at(self.clock, max(1, self.visits[state, action]))
        self.q.update(state, action, step_size, self.target(step) + bonus - self.q.get(state, action))
        if self.visits[state, action] > 0:
            best = -math.inf
            for following in self.actions:
                value = self.plain_q.get(step.next_state, following)
                best = where(self.legal[step.next_state, following] & (value > best), value, best)
            target = step.reward if step.terminated else step.reward + self.gamma * best
            self.plain_q.update(state, action, step_size, target - self.plain_q.get(state, action))

    def remember(self, step: Step) -> None:
        """Count the step in the model. At time t it weighs t⁸, so the latest tenth outweighs the rest."""
        self.now += 1
        square = float(self.now) * self.now
        outcome, weight = self.model.record(step), (square * square) * (square * square)
        self.weight[outcome] += weight
        self.pair_weight[step.state, step.action] += weight
        self.recent_reward[outcome] += (
            (step.reward - self.recent_reward[outcome]) * weight / self.weight[outcome]
        )
        self.last_tried[step.state, step.action] = self.now
        self.largest_reward = max(self.largest_reward, abs(float(step.reward)))

    def imagine(self, lane: int) -> Step:
        """Any legal action in a known state. One never tried is taken to stay put and pay nothing."""
        model = self.model
        place = self.rng.random() * model.n_known * len(self.actions)  # its fraction then draws the outcome
        state, action = model.known[int(place) // len(self.actions)], int(place) % len(self.actions)
        if not self.legal[state, action]:
            action = random_action(self, state)
        if self.visits[state, action] == 0:
            return Step(lane, state, action, 0.0, state, False, False)
        outcome = model.draw(
            state, action, self.weight, (place - int(place)) * self.pair_weight[state, action]
        )
        reward, ends = self.recent_reward[outcome], model.terminated[outcome]
        return Step(lane, state, action, reward, model.next_state[outcome], ends, False)

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return self.model.own_sizes(sizes)

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        # The model comes first, since it says how many outcomes there are.
        self.model.restore({name.removeprefix("model."): each for name, each in arrays.items()}, sizes)
        self.fit(sizes)
        super().restore(arrays, sizes)

    def learned(self) -> list[ValueFunction]:
        return [self.plain_q]

    def action_values(self, rows: Array) -> Array:
        return self.plain_q.of_rows(rows)
