"""What the bench hands over to be drawn."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.planning import Solution
from rl_agents.workbench.activities import PLANNERS
from rl_agents.workbench.estimates import SHOWS, Estimates
from rl_agents.workbench.trainers import Totals, Trainer
from rl_agents.workbench.world import World
from rl_envs.drawing import Overlay

_MOST_SAMPLES = 512


class Snapshot(NamedTuple):
    """All that is drawn. It does not change, so it can be drawn while the bench works on."""

    world: World
    pose: Any  # as `World.pose` gives it
    moves: int  # rises with each move that is slow enough to animate
    overlays: list[Overlay]  # the learner's or planner's, and perhaps the exact solution's
    heading: str
    progress: str
    notes: list[str]
    history: Array | None  # rows of `Totals`, or None for a planner
    has_regret: bool
    weights: dict[str, float]
    settings: dict[str, float | None]  # of those that can be changed. None is the agent's own
    readings: dict[str, float | None]  # where the agent's own schedules now stand
    available: set[str]  # the controls that can be used
    active: set[str]  # those that are switched on


class History:
    """Running totals, so thinning the rows loses detail but no accuracy."""

    def __init__(self) -> None:
        self._rows = [Totals()]

    def up_to(self, latest: Totals) -> Array:
        """The rows so far, with this one last."""
        if latest != self._rows[-1]:
            self._rows.append(latest)
        if len(self._rows) > _MOST_SAMPLES:
            steps = np.array([row.steps for row in self._rows])
            kept = np.unique(steps.searchsorted(np.linspace(0, steps[-1], _MOST_SAMPLES // 2)))
            self._rows = [self._rows[row] for row in kept]
        return np.array(self._rows)


def available_controls(
    trainer: Trainer, current: Estimates, exact: Solution | None, can_undo: bool
) -> set[str]:
    """The names of those that this agent and this world allow."""
    world = trainer.world
    available = {"step", "run", "episode", "fast_forward", "replay", "restart", "capture", "quit"}
    if world.scene:
        available |= {"toggle_arrows", *(show for show in SHOWS if current.can_show(show, exact))}
    if world.grid:
        available |= {"save_world", "paint"}
    if can_undo:
        available.add("undo")
    if exact:
        available |= {"compare", "diagnose", *PLANNERS}
    if trainer.learns_by_hand and world.n_actions:
        available.add("drive")
    return available
