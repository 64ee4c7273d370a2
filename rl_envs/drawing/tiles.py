"""One cell of a grid: as scenery, or reduced to marks in its corners to leave room for an overlay."""

from __future__ import annotations

import pygame
from pygame import Rect, Surface

from rl_envs.drawing import paint, sprites, words
from rl_envs.drawing.paint import Colour, part
from rl_envs.grid import Tile

SMALLEST_SCENERY = 12  # pixels across a cell
SMALLEST_MARKED = 40
_GROUND = (238, 230, 210)
_WALL = (62, 66, 76)
_GROUNDS = {"ice": (196, 226, 244), "hole": (196, 226, 244), "cliff": (44, 36, 44)}
_THINGS = {"hole": sprites.hole, "fly": sprites.fly, "crumb": sprites.crumb}
_SEAM = (40, 44, 56, 56)


def flat_colour(tile: Tile) -> Colour:
    """All that shows of a tile a few pixels wide."""
    if tile.wall or tile.is_shut:
        return _WALL
    if tile.look == "hole":
        return (14, 34, 66)
    if tile.look != "cliff" and (pays := tile.exit or tile.reward):
        return (66, 144, 212) if pays > 0 else (232, 126, 36)
    return _GROUNDS.get(tile.look or "", _GROUND)


def scenery(tile: Tile, size: int, destination: str = "") -> Surface:
    """`destination` names the cell that a teleport or a jump leads to."""
    image = Surface((size, size), 0, 32)
    box, pays = image.get_rect(), _reward(tile)
    if size < SMALLEST_SCENERY:
        image.fill(flat_colour(tile))
        return image
    image.fill(_WALL if tile.wall or tile.is_shut else _GROUNDS.get(tile.look or "", _GROUND))
    if pays and tile.look is None:
        image.fill(paint.GAIN if pays > 0 else paint.LOSS)
    if tile.wall or tile.look in ("ice", "cliff"):
        art = sprites.rock if tile.wall else sprites.ice if tile.look == "ice" else sprites.cliff
        sprites.stamp(image, art, box.center, size)
    middle = part(box, 0.22, 0.2, 0.56, 0.56) if tile.name else part(box, 0.17, 0.1, 0.66, 0.66)
    _stamp_symbol(image, tile, middle)
    ink, text_size = paint.WHITE if tile.look == "cliff" else paint.INK, max(size * 0.19, 11)
    foot = [words.signed(pays)] if pays else []
    if (tile.teleport or tile.jump) and tile.look != "cliff":
        foot.append(f"→ {destination}")
    if tile.exit is not None or tile.teleport or tile.jump:
        room = part(box, 0.08, 0.68, 0.84, 0.27) if size >= SMALLEST_MARKED else box.inflate(-4, -4)
        paint.write(image, " ".join(foot), room, text_size, ink, bold=True)
    else:  # in a corner, clear of the agent and its arrows
        text = foot[0] if foot else "" if not tile.start else "start" if size > 64 else "S"
        paint.write(image, text, part(box, 0.05, 0.7, 0.37, 0.27), text_size, ink, bool(foot), "bottomleft")
    room = part(box, 0.08, 0.05, 0.34 if len(tile.name or "") < 4 else 0.84, 0.29)
    paint.write(image, tile.name or "", room, text_size * 0.9, ink, True, "topleft")
    image.blit(frame(tile, size))
    return image


def marks(tile: Tile, size: int, split: bool) -> Surface:
    """The name or reward at the top left, and the tile's symbol at the top right."""
    image = frame(tile, size)
    if size >= SMALLEST_MARKED:
        box, pays = image.get_rect(), _reward(tile)
        label = f"{tile.name or 'S' * tile.start} {words.signed(pays) if pays else ''}".strip()
        room = part(box, 0.06, 0.05, 0.64 if tile.exit is not None else 0.22 if split else 0.34, 0.24)
        paint.write(image, label, room, max(size * 0.14, 9), bold=True, anchor="topleft")
        corner = part(box, 0.72, 0.05, 0.23, 0.23)
        if not _stamp_symbol(image, tile, corner) and tile.look == "ice":
            sprites.stamp(image, sprites.snowflake, corner.center, size * 0.17)
    return image


def _reward(tile: Tile) -> float | None:
    return tile.jump_reward or (tile.reward if tile.exit is None else tile.exit)


def _stamp_symbol(image: Surface, tile: Tile, box: Rect) -> bool:
    if tile.look in _THINGS:
        sprites.stamp(image, _THINGS[tile.look], box.center, box.width)
    elif tile.is_door:
        sprites.stamp(image, sprites.gate, box.center, box.width, tile.is_shut)
    elif (tile.teleport or tile.jump) and tile.look != "cliff":
        sprites.stamp(image, sprites.portal, box.center, box.width * 0.8)
    elif tile.exit is not None and tile.exit >= 0 and image.get_width() >= SMALLEST_MARKED:
        sprites.stamp(image, sprites.flag, box.center, box.width * 0.8)
    elif any(tile.wind):
        sprites.stamp(image, sprites.gust, box.center, box.width, *tile.wind)
    else:
        return False
    return True


def frame(tile: Tile, size: int) -> Surface:
    """The seams between cells, and the inner frame that marks an exit."""
    image = Surface((size, size), pygame.SRCALPHA)
    if size >= SMALLEST_SCENERY:
        paint.outline(image, _SEAM, image.get_rect(), 1)
    if tile.exit is not None:
        inset = size // 32 * 2
        paint.outline(image, paint.INK, image.get_rect().inflate(-inset, -inset), size / 70, size / 16)
    return image
