"""What one symbol on a grid's map means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from rl_envs.support.validation import FieldError, number, of_type, one_of, typed_number, whole_number

MAX_WIND = 100
TILE_LOOKS = ("ice", "hole", "fly", "crumb", "cliff")
_EXCLUSIVE = (("exit", "teleport"), ("exit", "jump"), ("teleport", "jump"), ("opens_at", "closes_at"))


@dataclass(frozen=True)
class Tile:
    """What one map symbol means.

    Args:
        wall: The cell cannot be entered, and is no state.
        start: Episodes may begin here.
        exit: The reward for leaving the world here.
        reward: Paid on entering, in place of the step reward.
        slip: The probability that a move from here slips. None takes the grid's.
        slip_to: The side of its heading that a move slips to.
        wind: Rows and columns added to a move from here.
        teleport: Entering moves the agent on to the cell with this symbol.
        name: The state's name, where the symbol is used once.
        look: The picture: "ice", "hole", "fly", "crumb" or "cliff".
        jump: Every action from here leads to the cell with this symbol.
        jump_reward: What that jump pays. None takes the step reward.
        opens_at: The cell is a wall until the run has taken this many steps.
        closes_at: The cell is a wall once the run has taken this many steps.

    Example:
        >>> Tile(reward=-100, teleport="S", look="cliff").teleport
        'S'
    """

    wall: bool = False
    start: bool = False
    exit: float | None = None
    reward: float | None = None
    slip: float | None = None
    slip_to: Literal["both", "left", "right"] = "both"
    wind: tuple[int, int] = (0, 0)
    teleport: str | None = None
    name: str | None = None
    look: str | None = None
    jump: str | None = None
    jump_reward: float | None = None
    opens_at: int | None = None
    closes_at: int | None = None

    def __post_init__(self) -> None:
        for key in ("wall", "start"):
            of_type(key, getattr(self, key), bool, "true or false")
        for key in ("teleport", "name", "jump"):
            of_type(key, getattr(self, key), str | None, "text in quotes")
        if not isinstance(self.wind, tuple | list) or len(self.wind) != 2:
            raise FieldError(f"wind must be [rows, columns], as in [-1, 0], not {self.wind!r}.", "wind")
        vars(self).update(
            exit=None if self.exit is None else number("exit", self.exit),
            reward=None if self.reward is None else number("reward", self.reward),
            slip=None if self.slip is None else number("slip", self.slip, 0, 1),
            slip_to=one_of("slip_to", self.slip_to, ("both", "left", "right")),
            wind=tuple(whole_number("wind", cells, -MAX_WIND, MAX_WIND) for cells in self.wind),
            look=None if self.look is None else one_of("look", self.look, TILE_LOOKS),
            jump_reward=None if self.jump_reward is None else number("jump_reward", self.jump_reward),
            opens_at=None if self.opens_at is None else whole_number("opens_at", self.opens_at, 1),
            closes_at=None if self.closes_at is None else whole_number("closes_at", self.closes_at),
        )
        if self.wall and (self.start or self.exit is not None or self.reward is not None or self.teleport):
            raise ValueError(
                "A wall is never entered, so it cannot be a start, an exit, a reward or a teleport."
            )
        for one, other in _EXCLUSIVE:
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise ValueError(f"A tile cannot have both {one} and {other}.")
        if self.jump_reward is not None and self.jump is None:
            raise ValueError("jump_reward needs a jump: the symbol of the cell to jump to.")
        if (self.wall or self.start) and self.is_door:
            raise ValueError("A cell that opens or closes cannot also be a wall or a start.")

    @property
    def is_door(self) -> bool:
        """Whether the cell opens or closes. It is a state either way, so that states keep their numbers."""
        return self.opens_at is not None or self.closes_at is not None

    @property
    def is_shut(self) -> bool:
        """Whether this is a door that cannot be entered now."""
        return self.opens_at is not None or self.closes_at == 0

    def after(self, steps: int) -> Tile:
        """The tile as it stands when the run has taken `steps` steps."""
        if self.opens_at is not None:
            return replace(self, opens_at=self.opens_at - steps if self.opens_at > steps else None)
        return self if self.closes_at is None else replace(self, closes_at=max(self.closes_at - steps, 0))


BUILT_IN = {".": Tile(), "#": Tile(wall=True), "S": Tile(start=True)}


def built_in_tile(symbol: str) -> Tile | None:
    """What a symbol means with no definition: . is free, # a wall, S a start and a number an exit."""
    try:
        return BUILT_IN.get(symbol) or Tile(exit=typed_number(symbol))
    except ValueError:
        return None
