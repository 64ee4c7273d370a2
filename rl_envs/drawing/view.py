"""What every kind of picture shares: the title, the caption, the colour scale, and not drawing twice."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface

from rl_envs.drawing import paint
from rl_envs.drawing.board import Board
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import Point
from rl_envs.drawing.scene import Moment, Scene

MAX_SIDE = 8192
_NO_OVERLAY = Overlay()


class View(ABC):
    """Draws one world at any size. All that does not move is kept until the size or the overlay changes.

    So to show two overlays side by side, use a view for each.
    """

    size: tuple[int, int]  # suits the world, in pixels
    title: str
    paper, ink = paint.PAPER, paint.INK
    _key: tuple[Any, ...] | None = None
    _origin = (0, 0)
    _has_number: Any = ...  # picks the states whose numbers are drawn
    _board = Board(Rect(), (1, 1), 0)  # where the cells were last drawn, in a view that has cells

    def draw(
        self,
        surface: Surface,
        rect: Any = None,
        overlay: Overlay | None = None,
        *,
        moment: Moment | None = None,
        progress: float = 1.0,
    ) -> None:
        """Fill `rect`. `moment` replaces the env's own, and `progress` below 1 shows a move under way."""
        rect = surface.get_rect() if rect is None else Rect(rect)
        canvas, overlay = surface.subsurface(rect), overlay or _NO_OVERLAY
        moment = self._checked(overlay, moment)
        caption = self._caption(moment)
        key = (rect.size, overlay, bool(caption), canvas.get_masks(), self._variant(moment))
        if key != self._key:
            self._key = None
            self._still = self._paint_still(canvas, overlay, bool(caption))
            self._key = key
        self._origin = rect.topleft
        canvas.blit(self._still)
        self._paint_actors(canvas, overlay, moment, progress)
        colour = paint.SLIP if moment and moment.slip else self.ink
        paint.write(canvas, caption, self._footer, self._footer.height * 0.56, colour)

    def picture(
        self,
        overlay: Overlay | None = None,
        size: tuple[int, int] | None = None,
        moment: Moment | None = None,
    ) -> NDArray[np.uint8]:
        """[y, x, RGB]."""
        size = self.size if size is None else size
        if np.shape(size) != (2,) or not all(side % 1 == 0 and 1 <= side <= MAX_SIDE for side in size):
            raise ValueError(f"size must be (width, height), each from 1 to {MAX_SIDE} pixels, not {size!r}.")
        width, height = map(int, size)
        frame = np.empty((height, width, 3), np.uint8)
        self.draw(pygame.image.frombuffer(frame.data, (width, height), "RGB"), None, overlay, moment=moment)
        return frame

    def state_at(self, point: Point) -> int | None:
        """The state last drawn at this point of the surface."""
        return None

    def cell_at(self, point: Point) -> tuple[int, int] | None:
        """The row and column, of a grid or a maze, last drawn at this point. Walls count."""
        return None

    def action_at(self, point: Point) -> int | None:
        """The arm of a bandit last drawn at this point."""
        return None

    def _checked(self, overlay: Overlay, moment: Moment | None) -> Moment | None:
        """The moment to draw, once it and the overlay are known to fit this world."""
        if moment or not overlay.is_empty:
            raise ValueError(f"{self.title} has too many states for a moment, or for arrays by state.")
        return None

    @abstractmethod
    def _caption(self, moment: Moment | None) -> str:
        """The line under the picture."""

    @abstractmethod
    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        """All that stays still from one step to the next."""

    @abstractmethod
    def _paint_actors(self, surface: Surface, overlay: Overlay, moment: Any, progress: float) -> None:
        """All that moves, which is drawn again in every frame."""

    def _variant(self, moment: Moment | None) -> Any:
        """Whatever else the still part depends on."""
        return None

    def _has_scale(self, overlay: Overlay) -> bool:
        return overlay.main is not None

    def _local(self, point: Point) -> tuple[float, float]:
        return point[0] - self._origin[0], point[1] - self._origin[1]

    def _paint_still(self, canvas: Surface, overlay: Overlay, has_caption: bool) -> Surface:
        width, height = canvas.get_size()
        strip = round(min((width + height) / 36, height / 7))
        surface = Surface((width, height), 0, 32)
        surface.fill(self.paper)
        header = Rect(strip // 3, 0, width - strip // 3 * 2, strip)
        paint.write(surface, overlay.title or self.title, header, strip * 0.52, self.ink, bold=True)
        self._footer = header.move(0, height - strip)
        bottom = height - (strip if has_caption else strip // 3)
        if self._has_scale(overlay):
            bottom -= strip
            _paint_scale(surface, header.move(0, bottom + strip // 6), overlay, self._has_number)
        self._paint_world(surface, Rect(header.left, strip, header.width, max(bottom - strip, 1)), overlay)
        if surface.get_masks() == canvas.get_masks():
            return surface
        still = Surface((width, height), 0, canvas)  # in the canvas's format, a frame starts as a plain copy
        still.blit(surface)
        return still


class FiniteView(View):
    """A view of a finite MDP."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.mdp, self.title = scene, scene.mdp, scene.title
        self._has_number = ~self.mdp.terminal

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        """Whether this kind of view can draw the scene."""
        return True

    def _caption(self, moment: Moment | None) -> str:
        return self.scene.caption(moment) if moment else ""

    def _checked(self, overlay: Overlay, moment: Moment | None) -> Moment | None:
        overlay.check_fits(self.mdp.n_states, self.mdp.n_actions)
        last = self.mdp.n_states - 1
        if moment and not 0 <= moment.state <= last:
            raise ValueError(f"state {moment.state} is out of range: it must be from 0 to {last}.")
        return moment or self.scene.moment()


def _paint_scale(surface: Surface, strip: Rect, overlay: Overlay, has_number: Any) -> None:
    bar, size = paint.part(strip, 0.4, 0.3, 0.36, 0.4), max(strip.height * 0.45, 9)
    if overlay.main == "visits":
        numbers = np.expm1(np.linspace(0, np.log1p(overlay.largest), bar.width))
    else:
        numbers = np.linspace(*overlay.ends, bar.width)
    if bar.width and bar.height:
        surface.blit(paint.pixels(np.tile(overlay.colours(numbers), (bar.height, 1))), bar)
        paint.outline(surface, paint.RULE, bar, 1)
        paint.write(surface, overlay.label, paint.part(strip, 0.05, 0, 0.19, 1), size, bold=True)
        low, high = overlay.text(numbers[0]), overlay.text(numbers[-1])
        # A scale that is shared with another picture need not reach all of this one's numbers.
        drawn = (overlay.q_values if overlay.main == "q_values" else overlay.by_state)[has_number]
        if (drawn := drawn[np.isfinite(drawn)]).size:
            low = "≤ " * bool(drawn.min() < numbers[0] and overlay.text(drawn.min()) != low) + low
            high = "≥ " * bool(drawn.max() > numbers[-1] and overlay.text(drawn.max()) != high) + high
        for text, left, anchor in ((low, 0.25, "midright"), (high, 0.77, "midleft")):
            paint.write(surface, text, paint.part(strip, left, 0, 0.14, 1), size, anchor=anchor)
