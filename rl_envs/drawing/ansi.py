"""Worlds as plain text, for a terminal or a log."""

from __future__ import annotations

from typing import Any

from rl_envs.drawing import words
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.grid import Grid
from rl_envs.maze.env import GhostMaze
from rl_envs.maze.layout import DOT, GHOST, PLAYER, WALL
from rl_envs.support.text import printable

_MOST_CELLS_ACROSS = 40
_MOST_LISTED = 12


def as_text(env: Any) -> str:
    """What `render` gives in the "ansi" mode."""
    if isinstance(env, GhostMaze):
        lines = [*_maze_lines(env), words.maze_caption(env)]
    else:
        scene = Scene.of(env)
        moment = scene.moment()
        shown = moment or Moment(int(scene.mdp.start.argmax()))
        lines = _grid_lines(scene.grid, shown.state) if scene.grid else _choice_lines(scene, shown.state)
        lines.append(scene.caption(shown))
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def _grid_lines(grid: Grid, state: int) -> list[str]:
    """The map, or the part around the agent of a large one. The agent's cell is in brackets."""
    row, column = grid.coordinates[state].tolist()
    rows, columns = _around(row, grid.shape[0]), _around(column, grid.shape[1])
    width = max(len(grid.cells[r][c]) for r in rows for c in columns)
    lines = [
        "".join(
            ("[{}]" if (r, c) == (row, column) else " {} ").format(grid.cells[r][c]).center(width + 2)
            for c in columns
        )
        for r in rows
    ]
    if (len(rows), len(columns)) != grid.shape:
        lines.append(f"rows {rows[0]} to {rows[-1]}, columns {columns[0]} to {columns[-1]}")
    return lines


def _around(index: int, length: int) -> range:
    first = max(0, min(index - _MOST_CELLS_ACROSS // 2, length - _MOST_CELLS_ACROSS))
    return range(length)[first : first + _MOST_CELLS_ACROSS]


def _choice_lines(scene: Scene, state: int) -> list[str]:
    """The state, and where each of its actions can lead."""
    mdp = scene.mdp
    lines = [f"[{scene.state_name(state)}]"]
    for action in () if mdp.terminal[state] else mdp.legal[state].nonzero()[0][: _MOST_LISTED + 1]:
        outcomes = [
            f"{'end' if ends and not mdp.terminal[to] else scene.state_name(to)} ({p:.3g}, {words.signed(r)})"
            for p, to, r, ends in mdp.outcomes(state, action)[: _MOST_LISTED + 1]
        ]
        lines.append(f"  {scene.action_name(state, action)} → {', '.join(_first_few(outcomes))}")
    return [lines[0], *_first_few(lines[1:])]


def _first_few(items: list[str]) -> list[str]:
    return items if len(items) <= _MOST_LISTED else [*items[:_MOST_LISTED], "…"]


def _maze_lines(game: GhostMaze) -> list[str]:
    maze = game.maze
    rows = [[WALL if symbol == WALL else " " for symbol in row] for row in maze.rows]
    pieces = [(cell, DOT) for cell, there in zip(maze.dots, game.dots, strict=True) if there]
    pieces += [(cell, GHOST) for cell, _ in game.ghosts]
    for cell, symbol in [*pieces, (game.player, "X" if game.caught else PLAYER)]:
        row, column = maze.coordinates[cell]
        rows[row][column] = symbol
    return [" ".join(row) for row in rows]
