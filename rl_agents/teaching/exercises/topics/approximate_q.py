"""Approximate Q-learning with two features.

On a graph the features are given, and on a grid they are read off the map. A table's steps are one batch.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from rl_agents.teaching.arithmetic import greatest, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import side_by_side, world_blocks
from rl_agents.teaching.exercises.topics.logs import by_name, listing, states_in
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld, Step
from rl_agents.teaching.slips import Sample, slips_in_parts, updated_value, updated_weights, usual_slips

Features = Mapping[int, Mapping[Hashable, Sequence[float]]]  # [state][action]
_NAMES, _WEIGHTS = ("f1", "f2"), ("w₁", "w₂")
_VECTORS = [(x, y) for x in (-2, -1, 0, 1, 2) for y in (-1, 0, 1, 2, 3) if x or y]
_USUAL = (
    *usual_slips("missing-feature next-features error-recomputed", "approximate-q"),
    *usual_slips("missing-gamma wrong-gamma min-for-max", "approximate-q"),
    usual_slips("alpha-misapplied", "approximate-q")[0],
)
_RARE = slips_in_parts("approximate-q", "target", "best", "next_values")
_GRID_FEATURES = (
    "f1 is the row and f2 the column of the cell that the action aims at. The moves are north, east, south "
    "and west. One into a wall or off the grid aims at the agent's own cell, and so does exit, an exit's "
    "only action"
)


def draw(dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """Update the weights twice. Level 2 adds the greedy action and an inverse part, and level 3 a step."""
    ends = level == 3 or world.coordinates is None  # two steps to an exit would leave no max to take
    episode = world.episode(dice, 3 if level == 3 else 2, ends)
    require(len({step.state for step in episode}) >= min(2, len(world.states)))
    features = _features(dice, world, states_in([episode]))
    initial = dice.distinct((-4, -3, -2, -1, 1, 2, 3, 4, 5, 6), 2)
    gamma, alpha = world.mdp.gamma if world.form == "own" else 0.5, dice.pick((0.1, 0.2, 0.5))
    drawn = _Updates(world, level, episode, features, initial, alpha, gamma)
    given = {
        "episodes": by_name(world, [episode]),
        "gamma": gamma,
        "learning_rate": alpha,
        "initial": dict(zip(_NAMES, initial, strict=True)),
        "features": {
            (world.names[state], action): dict(zip(_NAMES, vector, strict=True))
            for state, row in features.items()
            for action, vector in row.items()
        },
    }
    order = "updates-within-batch" if world.form == "table" else "stale-values"
    usual = _USUAL + usual_slips(order + " bootstraps-past-terminal" * ends, "approximate-q")
    return Problem(
        drawn.statement, drawn.solve, usual, _RARE, given, world.tolerance, slips_change_result=True
    )


def _features(dice: Dice, world: ProblemWorld, states: list[int]) -> Features:
    if world.form != "grid" or world.coordinates is None:
        return {state: {action: dice.pick(_VECTORS) for action in world.model[state]} for state in states}
    cells = world.coordinates.tolist()  # a move's first outcome is the intended one
    return {s: {a: cells[outcomes[0][1]] for a, outcomes in world.model[s].items()} for s in states}


@dataclass
class _Updates:
    """One draw, with its statement and its working."""

    world: ProblemWorld
    level: int
    episode: list[Step]
    features: Features
    initial: Sequence[float]
    alpha: float
    gamma: float

    def statement(self) -> list[Block]:
        world = self.world
        lead, steps = listing(world, [self.episode])
        where = _GRID_FEATURES if world.form == "grid" else "the features are in the table"
        w1, w2, alpha, gamma = map(numeral, (*self.initial, self.alpha, self.gamma))
        intro = (
            f"An agent learns by approximate Q-learning, with Q(s, a) = w₁·f1 + w₂·f2, where {where}. "
            f"It starts from w₁ = {w1} and w₂ = {w2}, with α = {alpha} and γ = {gamma}. {lead}"
        )
        if world.form == "table":
            intro += " It learns from them as one batch: it finds every error first, and adds up the changes."
        rows = [
            (world.names[s], str(a), f[0], f[1]) for s, row in self.features.items() for a, f in row.items()
        ]
        table = [] if world.form == "grid" else [DataTable(("s", "a", *_NAMES), rows)]
        return [intro, *side_by_side([*world_blocks(world), steps, *table])]

    def solve(self, work: Work) -> dict[str, float]:
        weights = self._batch(work) if self.world.form == "table" else self._online(work)
        if self.level > 1 and len(self.features[self.episode[0].state]) > 1:
            self._greedy_and_inverse(work, self.episode[0].state, weights)
        return dict(zip(_NAMES, weights, strict=True))

    def _online(self, work: Work) -> Sequence[float]:
        weights = self.initial
        for count, step in enumerate(self.episode, 1):
            work.part(f"For step {count}, give Q(s, a), the error δ = target − Q(s, a), and the new weights.")
            error = self._error(work, step, self.initial if work.slipped("stale-values") else weights, count)
            changes = zip(_WEIGHTS, weights, self._changes(work, step, weights, error), strict=True)
            weights = [
                work.number(name, (), work.term(w) + change, "←", f"after step {count}")
                for name, w, change in changes
            ]
        return weights

    def _batch(self, work: Work) -> Sequence[float]:
        work.part("For each step, give Q(s, a) and the error δ = target − Q(s, a).")
        weights = [*map(work.term, self.initial)]
        for count, step in enumerate(self.episode, 1):
            read = weights if work.slipped("updates-within-batch") else self.initial
            changes = self._changes(work, step, read, self._error(work, step, read, count))
            weights = [w + change for w, change in zip(weights, changes, strict=True)]
        work.part("Give the weights after the batch.")
        return [
            work.number(name, (), w, "←", "at the end") for name, w in zip(_WEIGHTS, weights, strict=True)
        ]

    def _q(self, work: Work, state: int, weights: Sequence[float]) -> dict[Hashable, float]:
        w1, w2 = map(work.term, weights)
        return {a: w1 * work.term(f1) + w2 * work.term(f2) for a, (f1, f2) in self.features[state].items()}

    def _target(self, work: Work, step: Step, weights: Sequence[float]) -> float:
        """The rule's update with α = 1. A student who looks past the end sees only the last state."""
        ends = step.next_state is None
        here = self._q(work, step.state, weights)
        ahead = here if step.next_state is None else self._q(work, step.next_state, weights)
        sample = Sample(here, step.action, step.reward, ahead, 1, self.gamma, ends)
        return float(updated_value("q-learning", sample, *work.slips))

    def _error(self, work: Work, step: Step, weights: Sequence[float], count: int) -> float:
        names, term = self.world.names, work.term
        old = self._q(work, step.state, weights)[step.action]
        old = work.number("Q", (names[step.state], step.action), old, when=f"at step {count}")
        target = term(self._target(work, step, weights))
        if step.next_state is not None:
            ahead = self._q(work, step.next_state, weights)
            values = [work.step("Q", (names[step.next_state], str(a)), q) for a, q in ahead.items()]
            target = term(step.reward) + term(self.gamma) * greatest(values) if work.written else target
        return work.number("δ", (), target - term(old), when=f"of step {count}")

    def _changes(self, work: Work, step: Step, weights: Sequence[float], error: float) -> list[float]:
        here, term = self.features[step.state], work.term
        if work.written:
            return [term(self.alpha) * term(error) * term(f) for f in here[step.action]]
        # The rule works δ out for itself, so a student's own δ goes in as a change to the reward.
        own_error = self._target(work, step, weights) - self._q(work, step.state, weights)[step.action]
        reward, ends = step.reward + error - own_error, step.next_state is None
        ahead = here if step.next_state is None else self.features[step.next_state]
        sample = Sample({}, step.action, reward, {}, self.alpha, self.gamma, ends)
        updated = updated_weights(weights, here, ahead, sample, *work.slips)
        return [new - old for new, old in zip(updated, weights, strict=True)]

    def _greedy_and_inverse(self, work: Work, state: int, weights: Sequence[float]) -> None:
        name, features = self.world.names[state], self.features[state]
        work.part("With the final weights, which action is greedy?")
        q = self._q(work, state, weights)
        work.best(f"In {name}", {str(a): work.step("Q", (name, str(a)), value) for a, value in q.items()})

        def differ_in_both(one: Hashable, other: Hashable) -> bool:
            return all(x != y for x, y in zip(features[one], features[other], strict=True))

        def value(action: Hashable, w1: float) -> float:
            f1, f2 = map(work.term, features[action])
            return w1 * f1 + work.term(weights[1]) * f2

        require(pairs := [pair for pair in combinations(features, 2) if differ_in_both(*pair)])
        one, other = pairs[0]
        work.part(f"Keep the final w₂. For which w₁ would {one} and {other} be equally good in {name}?")
        work.unknown("w₁", lambda w1: value(one, w1), lambda w1: value(other, w1))
