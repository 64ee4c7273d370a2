"""A small MDP as a labelled graph: states in a row, arrows onward above it and arrows back below it.

Each arrow runs level in a lane of its own, and has its label where no other arrow rises. So nothing overlaps.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pygame import Rect, Surface, Vector2

from rl_envs.drawing import paint, sprites, words
from rl_envs.drawing.card_views import MOST_Q_ROWS, CardView, paint_blank_card, paint_ring
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.mdp import MDP

_MOST_STATES = 9
_MOST_OUTCOMES = 1000
_MOST_LINES = 30
_LANE_MARGIN = 1.2  # in lines of text
_LABEL_LETTERS = 9
_CARD_WIDTH = 0.68  # of the distance from one state to the next


class Label(NamedTuple):
    """The actions that share a line of text on an edge, such as "50%  +2"."""

    actions: list[int]
    name: str
    detail: str


@dataclass
class Edge:
    """`target` is one past the last state for an outcome that just ends the episode."""

    source: int
    target: int
    labels: list[Label]
    level: float = 0.0  # its distance from the cards, in lines of text

    @property
    def is_above(self) -> bool:
        """Whether it runs above the cards, as loops and arrows onward do."""
        return self.target >= self.source

    @property
    def span(self) -> range:
        """The slots that it passes over: 2s is state s, and 2s + 1 the gap after it."""
        low, high = sorted((self.source, self.target))
        return range(2 * low, 2 * low + 1) if low == high else range(2 * low + 1, 2 * high)

    @property
    def lines(self) -> list[tuple[str, Label, float]]:
        """Each text, its label and its height."""
        return [
            (text, label, words.height(text, _LABEL_LETTERS) if text is label.name else 1)
            for label in self.labels
            for text in (label.name, label.detail)
            if text
        ]

    @property
    def top(self) -> float:
        """How far its labels reach from the cards."""
        return self.level + sum(height for _, _, height in self.lines) + 0.3


class GraphView(CardView):
    """For an MDP so small that every outcome can have a label."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.edges = _edges(self.mdp)
        self._columns = max([self.mdp.n_states, *(edge.target + 1 for edge in self.edges)])
        self._above, self._below = _heights(self.edges)
        lines = self._above + self._below + self._card_lines(Overlay(q_values=self.mdp.legal))
        self.size = (min(max(288 * self._columns, 576), 1280), min(int(lines * 24 + 176) // 16 * 16, 880))

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        is_small = scene.mdp.n_states <= _MOST_STATES and len(scene.mdp.reward) <= _MOST_OUTCOMES
        return is_small and sum(_heights(_edges(scene.mdp))) <= _MOST_LINES

    def _card_lines(self, overlay: Overlay) -> float:
        states = range(self.mdp.n_states)
        plain = 3.5 + max(map(self._name_lines, states))
        if overlay.main != "q_values" or self.mdp.legal.sum(1).max() > MOST_Q_ROWS:
            return plain
        return max(plain, 2.5 + 1.1 * max(sum(self._q_row_lines(state)) for state in states))

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        card_lines = self._card_lines(overlay)
        lines = self._above + card_lines + self._below
        self._pitch = pitch = area.width / self._columns
        self._line = line = min(area.height / lines, pitch / 7)
        card = Rect(
            0, area.centery + (self._above - lines / 2) * line, pitch * _CARD_WIDTH, card_lines * line
        )
        self._places = [card.move_to(centerx=area.left + (s + 0.5) * pitch) for s in range(self._columns)]
        self._cards = dict(enumerate(self._places[: self.mdp.n_states]))
        self._paint_cards(surface, overlay, line)
        for end in self._places[self.mdp.n_states :]:
            paint_blank_card(surface, end, paint.CARD, double=True)
            paint.write(surface, "end", end.inflate(-12, -12), line, paint.MUTED)
        chosen = overlay.arrows(self.mdp.legal) >= 0.5
        for edge in self.edges:
            used = any(chosen[edge.source, label.actions].any() for label in edge.labels)
            colour, width = (paint.INK, line / 6) if used else (paint.MUTED, line / 13)
            paint.arrow(surface, colour, self._route(edge), width)
            self._paint_labels(surface, edge, chosen[edge.source])

    def _route(self, edge: Edge) -> list[Vector2]:
        source, target, up = self._places[edge.source], self._places[edge.target], 1 if edge.is_above else -1
        reach = self._pitch * (-0.12 if edge.source == edge.target else 0.25 * up)
        base = source.top - 2 if edge.is_above else source.bottom + 2
        x0, x1, y = source.centerx + reach, target.centerx - reach, base - up * edge.level * self._line
        radius = self._line * 0.55
        first = [Vector2(-up, 0).rotate(angle) * radius for angle in range(0, 91, 15)]
        return [
            Vector2(x0, base),
            *(Vector2(x0 + up * radius, y + up * radius) + turn for turn in first),
            *(Vector2(x1 - up * radius, y + up * radius) + turn.rotate(90) for turn in first),
            Vector2(x1, base),
        ]

    def _paint_labels(self, surface: Surface, edge: Edge, chosen: np.ndarray) -> None:
        card, line = self._places[edge.source], self._line
        centre = card.centerx + np.sign(edge.target - edge.source) * self._pitch / 2
        top = card.top - edge.top * line if edge.is_above else card.bottom + (edge.level + 0.3) * line
        for text, label, height in edge.lines:
            room = Rect(centre - self._pitch * 0.23, top, self._pitch * 0.46, height * line)
            top += height * line
            if text is label.name:
                is_chosen = bool(chosen[label.actions].any())
                paint.write(surface, text, room, line * 0.82, bold=is_chosen, wrap=True)
            else:
                paint.write(surface, text, room, line * 0.74, paint.MUTED)

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        if moment is None:
            return
        place = _target(self.mdp, moment.state, moment.ended)
        for edge in self.edges:
            if (edge.source, edge.target) == (moment.previous, place):
                paint.arrow(surface, paint.AGENT, self._route(edge), self._line / 5)
        card, size = self._places[min(place, self._columns - 1)], min(self._pitch * 0.14, 2 * self._line)
        paint_ring(surface, card)
        sprites.stamp(surface, sprites.robot, (card.left - size * 0.6, card.centery), size)


def _target(mdp: MDP, next_state: int, ends: bool) -> int:
    return mdp.n_states if ends and not mdp.terminal[next_state] else next_state


def _edges(mdp: MDP) -> list[Edge]:
    """One edge for each two states that a step joins, with the short ones nearest the cards."""
    probabilities: dict[tuple[int, int, int, float, float], float] = defaultdict(float)
    for outcome, pair in enumerate(mdp.pair.tolist()):
        state, action = divmod(pair, mdp.n_actions)
        if not mdp.terminal[state]:
            target = _target(mdp, int(mdp.next_state[outcome]), bool(mdp.terminated[outcome]))
            key = state, target, action, mdp.reward[outcome], mdp.noise[outcome]
            probabilities[key] += mdp.probability[outcome]

    alike: dict[tuple[int, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    uncertain = {key[:2] for key, probability in probabilities.items() if probability < 1 - 1e-9}
    for (state, target, action, reward, noise), probability in probabilities.items():
        detail = _detail(probability if (state, target) in uncertain else None, reward, noise)
        alike[state, target][detail].append(action)
    edges = []
    for (state, target), groups in alike.items():
        labels = [Label(actions, _names(mdp, state, actions), detail) for detail, actions in groups.items()]
        edges.append(Edge(state, target, labels))
    edges.sort(key=lambda edge: len(edge.span))
    taken: dict[tuple[bool, int], float] = defaultdict(float)
    for edge in edges:
        edge.level = max(taken[edge.is_above, slot] for slot in edge.span) + _LANE_MARGIN
        taken.update({(edge.is_above, slot): edge.top - _LANE_MARGIN / 2 for slot in edge.span})
    return edges


def _heights(edges: list[Edge]) -> list[float]:
    return [max([1.0, *(edge.top for edge in edges if edge.is_above == above)]) for above in (True, False)]


def _names(mdp: MDP, state: int, actions: list[int]) -> str:
    names = [mdp.action_name(state, action) for action in actions]
    if len(names) > 2:
        return f"{len(names)} actions"
    return "action " * names[0].lstrip("-").isdigit() + ", ".join(names)


def _detail(probability: float | None, reward: float, noise: float) -> str:
    """Such as "50%  +2". A reward of nothing is left out."""
    paid = words.signed(reward) + (f" ± {noise:.3g}" if noise else "")
    percent = "" if probability is None else f"{100 * probability:.3g}%"
    return percent if paid == "0" else f"{percent}  {paid}".strip()
