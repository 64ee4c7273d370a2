"""Numbers and moves as a picture's labels and captions put them."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING

from gymnasium import spaces

from rl_envs.grid import MOVES

if TYPE_CHECKING:
    from rl_envs.maze.env import GhostMaze
    from rl_envs.mdp import MDP

DIRECTIONS = {**MOVES, "up": (-1, 0), "down": (1, 0)}  # of the actions with these names: down and right


def number(value: float, scale: float = 1.0) -> str:
    """About three digits. `scale` is the size of the numbers that it stands among."""
    size = abs(value)
    if not math.isfinite(value):
        text = "?" if math.isnan(value) else "∞" if value > 0 else "-∞"
    elif size >= 1e5 or scale < 0.1:
        text = f"{value:z.2g}".replace("e+0", "e").replace("e-0", "e-")
    else:
        text = f"{value:z.{0 if size >= 99.95 else 1 if size >= 9.995 else 2}f}"
    return text.replace("-", "−")


def roundings(value: float) -> list[str]:
    """Shorter forms, for where `number` has no room. Each keeps a significant digit."""
    places = [digits for digits in (1, 0) if 10**-digits <= abs(value) < 1e5]
    return [f"{value:.{digits}f}".replace("-", "−") for digits in places]


def signed(reward: float) -> str:
    """A reward, such as +10 or −0.1."""
    text = f"{reward:+.0f}" if 100 <= abs(reward) < 1e6 and reward % 1 == 0 else f"{reward:+.4g}"
    return text.replace("-", "−") if reward else "0"


def count(visits: float) -> str:
    """Such as 950 or 12k."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if visits >= 10 * size:
            return f"{visits / size:.0f}{suffix}"
    return f"{visits:.0f}"


def counted(number: float, noun: str) -> str:
    """Such as "1 step" or "2,500 steps"."""
    return f"{number:,.0f} {noun}{'s' * int(number != 1)}"


def part_names(mdp: MDP, state: object, parts: int) -> list[str]:
    """What to call the parts of a state: a named tuple's fields, or the keys of a Dict observation."""
    names = list(getattr(state, "_fields", ()))
    if mdp.source and not mdp.source.state and isinstance(space := mdp.source.observation_space, spaces.Dict):
        for key in sorted(space, key=str):  # the order that a state has them in
            size = math.prod(space[key].shape or ())
            names += [str(key)] if size == 1 else [f"{key}[{place}]" for place in range(size)]
    if len(names) != parts:
        names = ["state"] if parts == 1 else [f"state[{part}]" for part in range(parts)]
    return [name.replace("_", " ") for name in names]


def height(name: str, letters: int) -> float:
    """The room that a name needs, in lines of text. Once wrapped, it is set smaller."""
    return max(1, 0.72 * min(len(textwrap.wrap(name, letters, break_long_words=False)), 4))


def maze_caption(game: GhostMaze) -> str:
    """The latest move, the score, and how the game stands."""
    parts = [f"score {signed(round(game.score, 2))}"]
    if game.last_move:
        action, reward = game.last_move
        parts.insert(0, f"{game.action_names[action]}, reward {signed(reward)}")
    left = f"{counted(game.dots_left, 'dot')} left"
    return " · ".join([*parts, "caught!" if game.caught else "won!" if game.won else left])
