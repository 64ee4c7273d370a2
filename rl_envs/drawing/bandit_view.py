"""A bandit as a row of slot machines, under a chart of what each one pays."""

from __future__ import annotations

import numpy as np
import pygame
from pygame import Rect, Surface

from rl_envs.drawing import paint, sprites, words
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import Point, part
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.drawing.view import FiniteView

_MOST_ARMS = 1000
_NARROWEST_MACHINE = 16


class BanditView(FiniteView):
    """For an MDP with one state to act in. Each arm has a column."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        mdp = self.mdp
        self.state = int(mdp.terminal.argmin())
        self.arms = np.flatnonzero(mdp.legal[self.state]).tolist()
        pair, own = mdp.pair, self.state * mdp.n_actions + np.array(self.arms)
        means = np.bincount(pair, mdp.probability * mdp.reward)
        variances = np.bincount(pair, mdp.probability * mdp.noise**2)
        self.means, self.spreads = means[own], np.sqrt(variances[own])
        self.size = (min(max(96 * len(self.arms) + 96, 640), 1280), 560)
        self._chart = self._machines = Rect()

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        return (~scene.mdp.terminal).sum() == 1 and 1 < scene.mdp.n_actions <= _MOST_ARMS

    def state_at(self, point: Point) -> int | None:
        return None if self.action_at(point) is None else self.state

    def action_at(self, point: Point) -> int | None:
        x, y = self._local(point)
        if not self._chart.union(self._machines).collidepoint(x, y):
            return None
        return self.arms[int((x - self._chart.left) * len(self.arms) / self._chart.width)]

    def _has_scale(self, overlay: Overlay) -> bool:
        return False

    def _caption(self, moment: Moment | None) -> str:
        if moment is None or moment.action is None or moment.reward is None:
            return "" if moment is None else "choose an arm"
        arm = self.scene.action_name(self.state, moment.action)
        return f"pulled {arm} · reward {words.signed(moment.reward)}"

    def _column(self, band: Rect, place: int) -> Rect:
        return part(band, place / len(self.arms), 0, 1 / len(self.arms), 1)

    def _height_of(self, reward: float) -> float:
        share = (reward - self._low) / (self._high - self._low)
        return self._chart.bottom - share * self._chart.height

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        estimates = None if overlay.q_values is None else overlay.q_values[self.state, self.arms]
        rows = [("", [self.mdp.action_names[arm] for arm in self.arms])]
        rows.append(("mean", [words.number(mean, abs(self.means).max()) for mean in self.means]))
        if estimates is not None:
            rows.append(("Q", [overlay.text(q) for q in estimates]))
        if np.ndim(overlay.visits) == 2:
            rows.append(("pulls", [words.count(n) for n in overlay.visits[self.state, self.arms]]))
        if overlay.policy is not None:
            arrows = overlay.arrows(self.mdp.legal)[self.state, self.arms]
            rows.append(("policy", ["▲" if strength >= 0.5 else "" for strength in arrows]))
        line, table_top = 0.062, 1 - 0.062 * len(rows)
        self._chart = part(area, 0.09, 0.1, 0.91, table_top - 0.3)
        self._machines = part(area, 0.09, table_top - 0.17, 0.91, 0.17)
        size = area.height * 0.042
        paint.write(surface, self._legend(overlay), part(area, 0, 0, 1, 0.07), size, paint.MUTED)
        self._paint_chart(surface, part(area, 0, 0, 0.08, line), size, overlay, estimates)
        for index, (heading, texts) in enumerate(rows):
            row = part(area, 0, table_top + index * line, 1, line)
            paint.write(surface, heading, part(row, 0, 0, 0.08, 1), size, paint.MUTED, anchor="midright")
            for place, text in enumerate(texts):
                room = self._column(part(row, 0.09, 0, 0.91, 1), place).inflate(-6, 0)
                if room.width >= _NARROWEST_MACHINE:
                    paint.write(surface, text, room, size, bold=index == 0)

    def _legend(self, overlay: Overlay) -> str:
        parts = ["◆ true mean" + " ± one standard deviation of the noise" * bool(self.spreads.any())]
        if overlay.main == "q_values":
            parts.append("bar: Q")
        elif overlay.main:
            parts.append(f"{overlay.label}: {overlay.text(overlay.by_state[self.state])}")
            parts.append(overlay.note(self.state))
        return "  ·  ".join(filter(None, parts))

    def _paint_chart(
        self, surface: Surface, margin: Rect, size: float, overlay: Overlay, estimates: np.ndarray | None
    ) -> None:
        known = [] if estimates is None else estimates[np.isfinite(estimates)]
        shown = np.concatenate([self.means - self.spreads, self.means + self.spreads, known, [0]])
        pad = np.ptp(shown) * 0.08 or 1.0
        self._low, self._high = shown.min() - pad, shown.max() + pad
        zero = self._height_of(0)
        taken: list[Rect] = []
        for reward in (0, shown.max(), shown.min()):
            room = margin.move_to(centery=self._height_of(reward))
            if room.collidelist(taken) < 0:
                taken.append(room)
                surface.fill(paint.RULE, self._chart.move_to(top=room.centery, height=1))
                text = words.number(reward, pad * 12)
                paint.write(surface, text, room, size * 0.9, paint.MUTED, anchor="midright")
        for place, (mean, spread) in enumerate(zip(self.means, self.spreads, strict=True)):
            column = self._column(self._chart, place)
            if estimates is not None and np.isfinite(q := estimates[place]):
                top, bottom = sorted((zero, self._height_of(q)))
                bar = part(column, 0.2, 0, 0.6, 1).move_to(top=top, height=bottom - top + 1)
                surface.fill(paint.GAIN if q >= 0 else paint.LOSS, bar)
                paint.outline(surface, paint.MUTED, bar, 1)
            x, y, radius = column.centerx, self._height_of(mean), min(size * 0.45, column.width / 3 + 1)
            ends = [(x, self._height_of(mean + side * spread)) for side in (-1, 1)]
            paint.stroke(surface, paint.MUTED, ends, radius / 4)
            diamond = [(x - radius, y), (x, y - radius), (x + radius, y), (x, y + radius)]
            paint.polygon(surface, paint.INK, diamond)

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        for place, arm in enumerate(self.arms):
            pulled, box = moment is not None and moment.action == arm, self._column(self._machines, place)
            if box.width >= _NARROWEST_MACHINE:
                sprites.stamp(surface, sprites.slot_machine, box.center, min(box.size) * 0.95, pulled)
            elif pulled:
                surface.fill(paint.AGENT, box.inflate(2, 0))
            if pulled and moment and moment.reward is not None and self._low <= moment.reward <= self._high:
                spot, radius = (box.centerx, self._height_of(moment.reward)), max(box.height / 9, 2)
                pygame.draw.aacircle(surface, paint.WHITE, spot, radius + 2)
                pygame.draw.aacircle(surface, paint.AGENT, spot, radius)
