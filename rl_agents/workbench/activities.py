"""What the bench can be doing.

Each takes a `step` when asked, and has `notes` on the latest one and a line of `progress` for the header.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.playing import Player
from rl_agents.planning import Sweep, sweeps
from rl_agents.teaching.backups import narrate_backup
from rl_agents.teaching.explain.narration import narrate
from rl_agents.workbench import estimates
from rl_agents.workbench.trainers import Trainer
from rl_agents.workbench.world import World
from rl_envs.drawing import words

PLANNERS = ("value-iteration", "policy-iteration")
_CONVERGED = 1e-6


class Learning:
    """The agent acts, or is driven, and learns."""

    finished = False

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.notes = trainer, list[str]()
        trainer.begin()

    def step(self, action: int | None = None) -> None:
        """The agent's own move, or else `action`. After an episode's end, it only shows the next start."""
        trainer, world = self.trainer, self.trainer.world
        if world.ending is not None:
            world.ending = None
            if not world.scene or world.scene.mdp.n_states > 1:  # a bandit has no start to show
                return
        world.shows_endings = True
        lines = narrate(
            trainer.agent, lambda: trainer.advance(1) if action is None else trainer.drive(action)
        )
        if not (lines or trainer.is_waiting):
            lines = ["This step has no update of its own to write out."]
        # A linear agent's lines start with the working of each Q, and there is room only for what follows.
        first = next((place for place, line in enumerate(lines) if line.startswith("δ")), 0)
        self.notes = lines[first:]
        if trainer.is_waiting:
            self.notes.insert(0, "The update for this move waits for your next one.")

    def learn_quickly(self, steps: int, episodes: int, seconds: float = math.inf) -> None:
        """With no notes and no animation, until the first of these limits."""
        self.trainer.world.shows_endings, self.trainer.world.ending, self.notes = False, None, []
        self.trainer.advance(steps, episodes, seconds)

    @property
    def progress(self) -> str:
        totals = self.trainer.totals
        return f"{words.counted(totals.episodes, 'episode')} · {words.counted(totals.steps, 'step')}"


class Replaying:
    """The greedy policy, with no learning."""

    finished = False

    def __init__(self, trainer: Trainer, seed: int | None = None) -> None:
        trainer.release()
        self.agent, self.world, self.episodes = trainer.agent, trainer.world, 0
        self.notes = ["The agent plays its greedy policy. S, E or F takes it back to learning."]
        self.world.shows_endings = True
        self._reset(seed)

    def _reset(self, seed: int | None = None) -> None:
        self._episode = Player(self.agent, self.world).episode(seed)
        self.world.forget_last_move()
        self._earned = 0.0

    def step(self) -> None:
        """One move or, after an episode's end, the next start."""
        if self.world.ending is not None:
            return self._reset()
        step = next(self._episode)
        self._earned += step.reward
        if step.ends:
            self.episodes += 1
            self.notes = [f"The last episode's return was {words.signed(round(self._earned, 6))}."]

    @property
    def progress(self) -> str:
        return f"episode {self.episodes + (self.world.ending is None):,}, greedy and not learning"


class Planning:
    """Value or policy iteration, a sweep at a time."""

    finished = False

    def __init__(self, world: World, method: str, gamma: float) -> None:
        assert world.scene and world.model
        self.mdp, self.method, self.gamma = world.model.mdp, method, gamma
        self._cells = world.scene.grid.coordinates if world.scene.grid else None
        self._sweeps, self.count = sweeps(self.mdp, method, gamma), 0
        self._last: Array | None = None  # the last round's policy
        zeros = estimates.of_planner(self.mdp, np.zeros(self.mdp.n_states), 0.0)
        self.estimates = replace(zeros, policy=None)
        self.state: int | None = None  # the one whose backup is written out
        self._backup: tuple[Array, Sweep] | None = None  # the values that the sweep read, and the sweep
        self.notes = ["Every value starts at 0. Press the key again for a sweep, or Space to run."]

    def step(self) -> None:
        """One sweep, or one round of policy iteration."""
        sweep: Sweep | None = None if self.finished else next(self._sweeps, None)
        if sweep is None:
            self.finished = True
            return
        before, change = self.estimates.values, abs(sweep.values - self.estimates.values)
        self.estimates = estimates.of_planner(self.mdp, sweep.values, sweep.q_values)
        self.count += 1
        state = int(change.argmax())
        if self.method == "policy-iteration":
            before, summary = sweep.values, self._improvement(sweep.policy)
        else:
            self.finished = change[state] < _CONVERGED
            summary = f"The largest change is {change[state]:.3g}. Point at a state to see its backup."
        self.notes, self._backup = [summary], (before, sweep)
        self.point_at(state)

    def point_at(self, state: int) -> None:
        """Put this state's latest backup in the notes."""
        if self._backup:
            self.state = state
            lines = narrate_backup(self.mdp, state, *self._backup, self.gamma, self._cells)
            self.notes = [self.notes[0], *lines]

    @property
    def progress(self) -> str:
        return f"sweep {self.count:,}" + (" · converged" if self.finished else "")

    def _improvement(self, policy: Array) -> str:
        last, self._last = self._last, policy
        if last is None:
            return "These are the first policy's values. The arrows are greedy for them."
        self.finished = np.array_equal(last, policy)
        changed = (last != policy).sum()
        return f"These are the last arrows' values. States that now change action: {changed:,}."


Activity = Learning | Replaying | Planning
