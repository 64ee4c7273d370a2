"""What there is to draw of a finite world, whether the env is ours or Gymnasium's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs.building.grid_dynamics import SLIPS, outcome_probabilities
from rl_envs.building.inspection import FiniteWorld, finite_world, gymnasium_world
from rl_envs.building.toy_text import read_toy_text
from rl_envs.drawing import words
from rl_envs.env import MDPEnv
from rl_envs.grid import Grid, Tile
from rl_envs.mdp import MDP
from rl_envs.worlds.changing import ChangingEnv


class Moment(NamedTuple):
    """Where the agent is and, as far as it is known, how it got there."""

    state: int
    previous: int | None = None
    action: int | None = None
    reward: float | None = None
    slip: str | None = None  # "left" or "right" of the heading
    ended: bool = False


@dataclass(frozen=True)
class Scene:
    """A finite world, and the env that is being played in it, if any."""

    mdp: MDP
    grid: Grid | None = None
    env: Any = None  # unwrapped, if it keeps its state in `s` as toy-text envs do
    name: str | None = None

    @classmethod
    def of(cls, world: Any) -> Scene:
        """The scene of an env, an MDP or a `FiniteWorld`. An env that has no table is tabulated."""
        if isinstance(world, Scene):
            return world
        core: Any = world.unwrapped if isinstance(world, gym.Env) else None
        if isinstance(core, MDPEnv):
            return cls(core.present() if isinstance(core, ChangingEnv) else core.mdp, core.grid, core)
        if core is not None and gymnasium_world(core):
            mdp = read_toy_text(core)
            return cls(mdp, _gymnasium_grid(core, mdp), core)
        mdp, _, grid = world if isinstance(world, FiniteWorld) else finite_world(world)
        return cls(mdp, grid, name=None if core is None else type(core).__name__)

    @property
    def title(self) -> str:
        """The world's id, or else its size."""
        spec = getattr(self.env, "spec", None)
        kind = "{} × {} grid".format(*self.grid.shape) if self.grid else f"{self.mdp.n_states:,}-state MDP"
        return spec.name if spec else self.name or kind

    def moment(self) -> Moment | None:
        """The env's present, or None before its first reset."""
        if (state := getattr(self.env, "s", None)) is None:
            return None
        if not isinstance(self.env, MDPEnv):
            state = int(state - self.env.observation_space.start)
            return Moment(state, action=getattr(self.env, "lastaction", None))
        if self.env.last_move is None:
            return Moment(state)
        previous, asked, outcome, reward = self.env.last_move
        action = int(self.mdp.acts_as[previous, asked])
        slip = self._slip(previous, outcome - self.mdp.offsets[previous * self.mdp.n_actions + action])
        return Moment(state, previous, action, reward, slip, bool(self.mdp.terminated[outcome]))

    def caption(self, moment: Moment) -> str:
        """The latest move in words."""
        here = self.state_name(moment.state)
        if moment.action is None:
            return f"in {here}"
        if moment.previous is None:
            parts = [f"{self.mdp.action_names[moment.action]} → {here}"]
        else:
            arrival = "end" if moment.ended and not self.mdp.terminal[moment.state] else here
            action = self.action_name(moment.previous, moment.action)
            parts = [f"{self.state_name(moment.previous)}, {action} → {arrival}"]
        if moment.slip:
            parts.append("slipped!")
        if moment.reward is not None:
            parts.append(f"reward {words.signed(moment.reward)}")
        return " · ".join(parts)

    def state_name(self, state: int) -> str:
        """A bare number becomes "state 3", or on a grid the row and column."""
        name = self.mdp.state_names[state]
        if self.grid and name.isdigit():
            return "({},{})".format(*self.grid.coordinates[state])
        return f"state {name}" if name.lstrip("-").isdigit() else name

    def action_name(self, state: int, action: int) -> str:
        """A bare number becomes "action 3"."""
        name = self.mdp.action_name(state, action)
        return f"action {name}" if name.lstrip("-").isdigit() else name

    def _slip(self, state: int, position: int) -> str | None:
        """The side that a move slipped to, from the outcome's place among those that can happen."""
        if self.grid is None or self.mdp.exits[state] or self.mdp.terminal[state]:
            return None
        tile = self.grid.tile_at(*self.grid.coordinates[state])
        slips, _ = outcome_probabilities(self.grid, tile).nonzero()
        return SLIPS[slips[position]]


def _gymnasium_grid(core: Any, mdp: MDP) -> Grid | None:
    """The look of FrozenLake or CliffWalking. Only the picture comes from it, never the dynamics."""
    match gymnasium_world(core):
        case "FrozenLakeEnv":
            cells = core.desc.astype(str)
            origin = mdp.pair // mdp.n_actions

            def paid_at(symbol: str) -> float:
                there = cells.ravel() == symbol
                return next(iter(mdp.reward[there[mdp.next_state] & ~there[origin]].tolist()), 0.0)

            tiles = {
                "S": Tile(start=True, look="ice"),
                "F": Tile(look="ice"),
                "H": Tile(exit=paid_at("H"), look="hole"),
                "G": Tile(exit=paid_at("G"), name="goal"),
            }
            return Grid(cells.tolist(), tiles, ("west", "south", "east", "north"), rewards="entry")
        case "CliffWalkingEnv":
            cells = np.where(core._cliff, "C", ".")
            cells.flat[core.start_state_index], cells[-1, -1] = "S", "G"
            tiles = {"C": Tile(reward=-100, teleport="S", look="cliff"), "G": Tile(exit=0, name="goal")}
            return Grid(cells.tolist(), tiles, rewards="entry")
    return None
