"""MDPs with no map, with each state as a card: in a ring with arrows or, if there are many, in a mosaic."""

from __future__ import annotations

import math

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface, Vector2

from rl_envs.drawing import paint, words
from rl_envs.drawing.board import Board, in_rows, size_for
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import Point
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.drawing.view import FiniteView

MOST_Q_ROWS = 12
_MOST_IN_A_RING = 30
_MOST_ARROWS = 300
_SMALLEST_CARD = 30
_SMALLEST_ROW = 11
_NARROWEST_ROW = 64
_CARD_LETTERS = 12  # across a card, and across the name's part of a row of Q-values
_ROW_LETTERS = 7


class CardView(FiniteView):
    """Each state is a card with its name and its numbers. A subclass lays the cards out."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._cards: dict[int, Rect] = {}

    def state_at(self, point: Point) -> int | None:
        return next((s for s, card in self._cards.items() if card.collidepoint(self._local(point))), None)

    def _card_name(self, state: int) -> str:
        return self.mdp.state_names[state]

    def _name_lines(self, state: int) -> float:
        return words.height(self.mdp.state_names[state], _CARD_LETTERS)

    def _q_row_lines(self, state: int) -> list[float]:
        actions = np.flatnonzero(self.mdp.legal[state]).tolist()
        return [words.height(self.mdp.action_name(state, action), _ROW_LETTERS) for action in actions]

    def _paint_cards(self, surface: Surface, overlay: Overlay, text_size: float) -> None:
        arrows = overlay.arrows(self.mdp.legal)
        for state, card in self._cards.items():
            shown = Overlay() if self.mdp.terminal[state] else overlay
            name = self._card_name(state)
            rows = int((card.height - 1.6 * text_size) / _SMALLEST_ROW) * (card.width >= _NARROWEST_ROW)
            if shown.main == "q_values" and self.mdp.legal[state].sum() <= min(rows, MOST_Q_ROWS):
                top = min(max(2.2, self._name_lines(state)) * text_size, card.height / 3)
                head = card.move_to(height=top)
                paint_blank_card(surface, card, paint.CARD)
                paint.write(surface, name, head.inflate(-8, -4).move(0, 1), text_size, bold=True, wrap=True)
                height = card.height - head.height - min(card.size) // 12
                body = Rect(card.left + 3, head.bottom, card.width - 6, height)
                self._paint_q_rows(surface, body, state, shown, arrows[state], text_size * 0.8)
                continue
            fill = paint.unpacked(shown.colours(shown.by_state[state])) if shown.main else paint.CARD
            paint_blank_card(surface, card, fill, double=self.mdp.terminal[state])
            lines = [(name, 1.0)]
            if shown.main:
                lines += [(shown.text(shown.by_state[state]), 1.0), (shown.note(state), 0.7)]
            if shown.policy is not None:
                lines.append((self._chosen(state, arrows[state]), 0.8))
            room = card.inflate(-card.width // 8, -4)
            _paint_lines(surface, room, [line for line in lines if line[0]], text_size)

    def _chosen(self, state: int, arrows: NDArray[np.float64]) -> str:
        actions = np.flatnonzero(arrows >= 0.5).tolist()
        if len(actions) > 2:
            return f"▸ {len(actions)} actions"
        names = [self.mdp.action_name(state, action) for action in actions]
        return f"▸ {', '.join(names)}" if names else ""

    def _paint_q_rows(
        self, surface: Surface, body: Rect, state: int, overlay: Overlay, arrows: np.ndarray, size: float
    ) -> None:
        actions = np.flatnonzero(self.mdp.legal[state]).tolist()
        lines = self._q_row_lines(state)
        edges = np.cumsum([0, *lines]) / sum(lines)
        body = body.move_to(height=min(body.height, 2.4 * size * sum(lines)))
        for place, action in enumerate(actions):
            row = paint.part(body, 0, edges[place], 1, lines[place] / sum(lines))
            q = overlay.q_values[state, action]
            surface.fill(paint.unpacked(overlay.colours(q)), row.inflate(0, -1))
            chosen = bool(arrows[action] >= 0.5)
            name = "▸" * chosen + self.mdp.action_name(state, action)
            room = paint.part(row, 0.03, 0, 0.52, 1)
            paint.write(surface, name, room, size, bold=chosen, anchor="midleft", wrap=True)
            paint.write(surface, overlay.text(q), paint.part(row, 0.57, 0, 0.4, 1), size, anchor="midright")

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        if moment:
            paint_ring(surface, self._box(moment.state))

    def _box(self, state: int) -> Rect:
        return self._cards[state]


class RingView(CardView):
    """An arrow for each state that can follow another. Those that the policy uses are dark."""

    size = (960, 720)

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        mdp = scene.mdp
        if mdp.n_states > _MOST_IN_A_RING:
            return False
        return len(np.unique(mdp.pair // mdp.n_actions * mdp.n_states + mdp.next_state)) <= _MOST_ARROWS

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        mdp, n = self.mdp, self.mdp.n_states
        share = min(0.2, 0.7 * math.sin(math.pi / max(n, 2)) / (1 + 0.7 * math.sin(math.pi / max(n, 2))))
        card = Rect(0, 0, area.width * share * 0.95, area.height * share * 0.95)
        radii = (Vector2(area.size) - card.size) / 2 - Vector2(area.height / 50)
        places = [area.center + Vector2(0, -1).rotate(360 * s / n).elementwise() * radii for s in range(n)]
        self._cards = {state: card.move_to(center=place) for state, place in enumerate(places)}
        pair, goes_on = mdp.pair, ~mdp.terminated | mdp.terminal[mdp.next_state]
        edges = pair // mdp.n_actions * n + mdp.next_state
        used = overlay.arrows(mdp.legal).ravel()[pair] >= 0.5
        plain = paint.MUTED if overlay.policy is None else paint.RULE
        for colour, drawn in ((plain, goes_on), (paint.INK, goes_on & used)):
            for edge in np.unique(edges[drawn]).tolist():
                state, next_state = divmod(edge, n)
                if state != next_state:
                    curve, width = self._curve(state, next_state, area), area.height / 500
                    paint.stroke(surface, colour, curve, width)
                    # Heads would pile up at the card, so each is drawn part of the way along.
                    tip = curve[8].move_towards(curve[8] + (curve[9] - curve[7]) * 9, area.height / 50)
                    paint.arrow(surface, colour, [curve[8], tip], 2 * width)
        self._paint_cards(surface, overlay, card.height * 0.3)

    def _curve(self, state: int, next_state: int, area: Rect) -> list[Vector2]:
        """From card to card, bowed inward, and more so one way round so that a return arrow lies apart."""
        start, end = (
            Vector2(next(iter(card.inflate(6, 6).clipline(area.center, card.center)), card.center))
            for card in (self._cards[state], self._cards[next_state])
        )
        bend = start.lerp(end, 0.5).lerp(area.center, 0.3) + (end - start).rotate(90) * 0.12
        return [start.lerp(bend, t).lerp(bend.lerp(end, t), t) for t in np.linspace(0, 1, 13)]


class MosaicView(CardView):
    """States in order, row by row."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.states = self._arrange()
        self.size = size_for(self.states.shape)
        self._places = np.zeros((self.mdp.n_states, 2), int)
        self._places[self.states[self.states >= 0]] = np.argwhere(self.states >= 0)

    def _arrange(self) -> NDArray[np.int64]:
        """[row, column]: the state shown there, or −1."""
        across = 10 * max(1, round(math.sqrt(self.mdp.n_states / 60)))
        self.title += f" · {across} states a row"
        return in_rows(np.arange(self.mdp.n_states), across)

    def state_at(self, point: Point) -> int | None:
        cell = self._board.cell_at(self._local(point))
        return None if cell is None or self.states[cell] < 0 else int(self.states[cell])

    def _box(self, state: int) -> Rect:
        return self._board.box(*self._places[state].tolist())

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        self._board = board = Board.within(area, self.states.shape)
        if board.cell >= _SMALLEST_CARD:
            self._cards = {state: self._box(state).inflate(-4, -4) for state in range(self.mdp.n_states)}
            self._paint_cards(surface, overlay, max(board.cell * 0.22, 10))
            return
        plain = np.where(self.mdp.terminal, paint.packed(paint.MUTED), paint.packed(paint.RULE))
        by_state = overlay.colours(overlay.by_state) if overlay.main else plain
        board.paint(surface, np.append(by_state, paint.packed(self.paper)).astype(np.uint32)[self.states])


def paint_blank_card(surface: Surface, card: Rect, fill: paint.Colour, double: bool = False) -> None:
    """A double border marks a terminal state."""
    radius = min(card.size) // 10
    pygame.draw.rect(surface, fill, card, 0, radius)
    paint.outline(surface, paint.MUTED, card, min(card.size) / 60, radius)
    if double:
        paint.outline(surface, paint.MUTED, card.inflate(-radius - 4, -radius - 4), 1, radius * 0.6)


def paint_ring(surface: Surface, card: Rect) -> None:
    """Marks where the agent is, large enough to find however small the card."""
    ring = card.inflate(4, 4).union(Rect(0, 0, 14, 14).move_to(center=card.center))
    paint.outline(surface, paint.AGENT, ring, max(3, min(card.size) / 24), min(card.size) / 8)


def _paint_lines(surface: Surface, box: Rect, lines: list[tuple[str, float]], size: float) -> None:
    """Centred lines of (text, relative size), the first in bold. A small card leaves out the last."""
    lines = lines[: max(2, box.height // _SMALLEST_ROW - 1)]
    heights = [scale * words.height(text, _CARD_LETTERS) for text, scale in lines]
    total = sum(heights) or 1
    unit = min(size * 1.35, box.height / total)
    top = box.centery - unit * total / 2
    for place, (text, scale) in enumerate(lines):
        room = box.left, top, box.width, unit * heights[place]
        wrap = heights[place] > scale
        paint.write(surface, text, room, min(size, unit) * scale, bold=place == 0, wrap=wrap)
        top += unit * heights[place]
