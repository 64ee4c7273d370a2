"""The ways through a maze, as tables that both Python and compiled code read quickly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_envs.support.jit import Part

ACTIONS = ("north", "east", "south", "west")
N_ACTIONS = len(ACTIONS)
NO_HEADING = N_ACTIONS  # of a ghost that has not moved yet
FAR = 0xFFFF  # the distance between cells that no path joins
NONE = -1


@dataclass(init=False)
class Paths(Part):
    """Each table is a memoryview of an array, which Python indexes faster than the array itself."""

    n_ghosts: int
    first_dot: int  # where the dots begin in an observation
    dot_at: Any  # [cell]: which dot starts there, or NONE
    leads_to: Any  # [cell, action]: the next cell, or NONE at a wall
    acts_as: Any  # [cell, action]: the action itself where it is legal, and otherwise the first legal one
    n_ways: Any  # [cell, heading]: how many moves a ghost has. With NO_HEADING, all the ways out
    ways: Any  # [cell, heading, k]: its k-th move. Only a dead end turns it back
    distance: Any  # [origin, cell]: the fewest moves, once `measure_from(origin)` has been called
    by_distance: Any  # [origin, k]: the k-th nearest cell
    n_reached: Any  # [origin]: how many cells can be reached, or 0 until it has been measured from

    def __init__(self, exits: tuple[dict[int, int], ...], dots: tuple[int, ...], n_ghosts: int) -> None:
        cells = len(exits)
        self.n_ghosts, self.first_dot = n_ghosts, 1 + 2 * n_ghosts
        self.dot_at, self.n_reached = _table(cells), np.zeros(cells, np.int64).data
        self.leads_to, self.acts_as = _table(cells, N_ACTIONS), _table(cells, N_ACTIONS)
        self.n_ways, self.ways = _table(cells, NO_HEADING + 1), _table(cells, NO_HEADING + 1, N_ACTIONS)
        # Zeros cost no memory until they are written to, and a game seldom visits all of a large maze.
        self.distance, self.by_distance = (np.zeros((cells, cells), np.uint16).data for _ in range(2))
        for dot, cell in enumerate(dots):
            self.dot_at[cell] = dot
        for cell, out in enumerate(exits):
            for action in range(N_ACTIONS):
                self.leads_to[cell, action] = out.get(action, NONE)
                self.acts_as[cell, action] = action if action in out else min(out, default=0)
            for heading in range(NO_HEADING + 1):
                back = (heading + 2) % N_ACTIONS if heading != NO_HEADING and len(out) > 1 else None
                onward = [action for action in out if action != back]
                self.n_ways[cell, heading] = len(onward)
                for k, action in enumerate(onward):
                    self.ways[cell, heading, k] = action

    def measure_from(self, origin: int) -> None:
        """Fill in `distance` and `by_distance` for this origin, by breadth-first search."""
        if self.n_reached[origin]:
            return
        for cell in range(len(self.n_reached)):
            self.distance[origin, cell] = FAR
        self.distance[origin, origin], self.by_distance[origin, 0] = 0, origin
        done, reached = 0, 1
        while done < reached:
            here = self.by_distance[origin, done]
            done += 1
            for action in range(N_ACTIONS):
                neighbour = self.leads_to[here, action]
                if neighbour != NONE and self.distance[origin, neighbour] == FAR:
                    self.distance[origin, neighbour] = self.distance[origin, here] + 1
                    self.by_distance[origin, reached] = neighbour
                    reached += 1
        self.n_reached[origin] = reached

    def distance_after(self, origin: int, cell: int, heading: int, k: int) -> int:
        """From `origin` to where a ghost's k-th move would take it."""
        return self.distance[origin, self.leads_to[cell, self.ways[cell, heading, k]]]

    def least_distance_after(self, origin: int, cell: int, heading: int) -> int:
        """From `origin` to the nearest cell that a ghost can move to."""
        least = FAR
        for k in range(self.n_ways[cell, heading]):
            least = min(least, self.distance_after(origin, cell, heading, k))
        return least


def _table(*shape: int) -> Any:
    return np.full(shape, NONE, np.int64).data
