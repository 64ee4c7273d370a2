"""The small world that a problem is set in, which is ours or the instructor's, and episodes drawn from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rl_agents.planning import solve
from rl_agents.teaching.arithmetic import numeral, probability_text
from rl_agents.teaching.backups import merged
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.working import EXACT, ROUNDED, require
from rl_agents.teaching.layout import Layout
from rl_agents.teaching.slips import Outcome
from rl_agents.teaching.state_names import END
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.grid import Grid, Tile

_LONGEST_EPISODE = 6


class Step(NamedTuple):
    """One step of an episode."""

    state: int
    action: str
    next_state: int | None  # None if the episode ended
    reward: float


@dataclass
class ProblemWorld(Layout):
    """A world, in the form that the problems read."""

    form: str = "own"  # "graph", "grid" or "table" for one of ours

    @cached_property
    def model(self) -> list[dict[str, list[Outcome]]]:
        """model[state][action], for the legal actions."""
        mdp = self.mdp
        actions = [np.flatnonzero(row).tolist() for row in mdp.legal & ~self.finished[:, None]]
        return [
            {mdp.action_name(state, action): merged(mdp.outcomes(state, action), state) for action in legal}
            for state, legal in enumerate(actions)
        ]

    @cached_property
    def states(self) -> list[int]:
        """Those in which an agent can act."""
        return [state for state in np.flatnonzero(self.mdp.reachable).tolist() if self.model[state]]

    @cached_property
    def optimal_policy(self) -> list[int]:
        return solve(self.mdp).policy.tolist()

    @property
    def tolerance(self) -> float:
        """Our own worlds are drawn until every number is exact. An instructor's cannot be."""
        return ROUNDED if self.form == "own" else EXACT

    def gamma(self, dice: Dice) -> float:
        """For learning from episodes: the instructor's own discount, or one that keeps the numbers short."""
        return self.mdp.gamma if self.form == "own" else dice.pick((0.5, 0.5, 0.8, 0.9))

    def successors(self, state: int) -> list[int]:
        """The states that one step can lead to, with the episode still going."""
        outcomes = (outcome for listed in self.model[state].values() for outcome in listed)
        return sorted({next_state for _, next_state, _, ends in outcomes if not ends})

    def name(self, state: int | None) -> str:
        """None is the end of the episode."""
        return END if state is None else self.names[state]

    def episode(self, dice: Dice, length: int, ends: bool = True) -> list[Step]:
        """At most `length` steps, from any state. They are cut short if no episode here can end in time."""
        can_end = any(self._steps_that_end[:length])
        allowed = self._steps_that_end if ends and can_end else self._steps_that_go_on
        require(possible := [left for left in range(length) if allowed[left]])
        state, steps = dice.pick(list(allowed[possible[-1]])), []
        for left in range(possible[-1], -1, -1):
            steps.append(dice.pick(allowed[left][state]))
            state = steps[-1].next_state or 0
        return steps

    @cached_property
    def _steps_that_end(self) -> list[dict[int, list[Step]]]:
        return self._steps_by_distance(ends=True)

    @cached_property
    def _steps_that_go_on(self) -> list[dict[int, list[Step]]]:
        return self._steps_by_distance(ends=False)

    def _steps_by_distance(self, ends: bool) -> list[dict[int, list[Step]]]:
        """[n][state]: the steps that n more can follow, of which the last `ends` the episode or does not."""
        steps = [
            Step(state, action, None if terminated else next_state, reward)
            for state in self.states
            for action, outcomes in self.model[state].items()
            for probability, next_state, reward, terminated in outcomes
            for _ in range(max(1, round(4 * probability)))  # likelier steps are drawn more often
        ]
        by_distance = []
        usable = [step for step in steps if (step.next_state is None) == ends]
        for _ in range(_LONGEST_EPISODE):
            by_state: dict[int, list[Step]] = {}
            for step in usable:
                by_state.setdefault(step.state, []).append(step)
            by_distance.append(by_state)
            usable = [step for step in steps if step.next_state in by_state]
        return by_distance

    @cached_property
    def grid_rules(self) -> str | None:
        """The dynamics in words, if the grid has nothing but walls, exits and one kind of floor."""
        if (grid := self.grid) is None or grid.rewards != "exit":
            return None
        plain = {s: Tile(wall=tile.wall, start=tile.start, exit=tile.exit) for s, tile in grid.tiles.items()}
        simple = Grid(grid.cells, plain, grid.actions, grid.slip, grid.step_reward)
        if ProblemWorld(grid_mdp(simple)).model != self.model:
            return None
        moves = "always goes as intended"
        if grid.slip:
            ahead, aside = probability_text(1 - grid.slip), probability_text(grid.slip / 2)
            moves = (
                f"goes as intended with probability {ahead}, and at right angles with {aside} to each side"
            )
        return (
            f"A move ({', '.join(grid.actions)}) {moves}. A move into a wall or off the grid stays in place. "
            f"Every move pays {numeral(grid.step_reward)}. In an exit cell the only action is exit, which "
            "pays the reward shown and ends the episode."
        )
