"""The side panel: every command as a button that shows its key, the sliders, and the tiles to paint with."""

from __future__ import annotations

from itertools import chain
from typing import Any, NamedTuple

import pygame
from pygame import Rect, Surface

from rl_agents.workbench.playback import FAST_FORWARD
from rl_agents.workbench.snapshot import Snapshot
from rl_agents.workbench.world import brushes
from rl_envs.drawing import paint, tiles, words
from rl_envs.drawing.paint import Point, part
from rl_envs.grid import Tile

Command = tuple[Any, ...]  # the name of a method of the bench or the window, and its arguments


class Button(NamedTuple):
    """A command, and the key that gives it."""

    key: str
    label: str
    command: Command


class Slider(NamedTuple):
    """A setting, with the values that it can be dragged to."""

    label: str
    stops: tuple[float | None, ...]  # None is the agent's own setting


SECTIONS = {
    "Learn": [
        Button("S", "one step", ("step",)),
        Button("E", "one episode", ("episode",)),
        Button("Space", "run, pause", ("run",)),
        Button("F", f"{FAST_FORWARD:,} episodes", ("fast_forward",)),
        Button("R", "replay", ("replay",)),
        Button("Z", "start afresh", ("restart",)),
    ],
    "Plan, a sweep at a time": [
        Button("I", "value iteration", ("sweep", "value-iteration")),
        Button("P", "policy iteration", ("sweep", "policy-iteration")),
    ],
    "Show": [
        Button("V", "values", ("show", "values")),
        Button("Q", "Q-values", ("show", "q")),
        Button("N", "visits", ("show", "visits")),
        Button("D", "error, V − V*", ("show", "error")),
        Button("W", "world alone", ("show", "world")),
        Button("A", "policy arrows", ("toggle_arrows",)),
        Button("X", "exact solution", ("compare",)),
        Button("Y", "why is it short?", ("diagnose",)),
    ],
}
FILES = [
    Button("U", "undo edit", ("undo",)),
    Button("T", "save TOML", ("save_world",)),
    Button("C", "save picture", ("capture",)),
    Button("Esc", "quit", ("quit",)),
]
SLIDERS = {
    "speed": Slider("steps/s", (1, 2, 5, 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6, 1e7)),
    "gamma": Slider("γ", (*(n / 10 for n in range(10)), 0.95, 0.98, 0.99, 1)),
    "alpha": Slider("α", (None, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.8, 1)),
    "epsilon": Slider("ε", (None, 0, 0.01, 0.05, *(n / 10 for n in range(1, 11)))),
    "slip": Slider("slip", tuple(n / 20 for n in range(21))),
    "step_reward": Slider(
        "step reward", (-5, -3, -2, -1, -0.5, -0.4, -0.2, -0.1, -0.04, -0.01, 0, 0.01, 0.1, 1)
    ),
}
_BUTTONS = {button.key: button for button in chain(*SECTIONS.values(), FILES)}
_ARROWS = {pygame.K_UP: (-1, 0), pygame.K_RIGHT: (0, 1), pygame.K_DOWN: (1, 0), pygame.K_LEFT: (0, -1)}
_KEY_NAMES = {pygame.K_SPACE: "Space", pygame.K_ESCAPE: "Esc"}
_SHORTCUT_KEYS = pygame.KMOD_CTRL | pygame.KMOD_ALT | pygame.KMOD_GUI  # those are the desktop's
_ROWS = 23.3  # the panel's height, in rows of buttons
_REWARD_BRUSHES = (1.0, -1.0)


class Controls:
    """Draws the panel, and remembers where each control is so that it can be clicked."""

    def __init__(self) -> None:
        self.brush: Tile | float = Tile(wall=True)
        self._brushes: list[Tile | float] = []
        self._targets: list[tuple[Rect, Any]] = []
        self._tracks: dict[str, Rect] = {}
        self._held: str | None = None  # the slider that is being dragged
        self._drawn: tuple[Any, Surface] | None = None

    def command_for(self, event: pygame.Event, snapshot: Snapshot) -> Command | None:
        """What a key, a click or a drag asks for."""
        if event.type == pygame.KEYDOWN and not event.mod & _SHORTCUT_KEYS:
            return _key_command(event, snapshot)
        if event.type == pygame.MOUSEBUTTONUP:
            self._held = None
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            match next((target for box, target in self._targets if box.collidepoint(event.pos)), None):
                case Button() as button:
                    return button.command
                case str() as name:
                    self._held = name
                case Tile() | float() as brush:
                    self.brush = brush
        if self._held in snapshot.settings and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            return "set", self._held, self._stop_at(self._held, event.pos)
        return None

    def draw(self, surface: Surface, area: Rect, snapshot: Snapshot) -> None:
        """It is painted anew only if something on it has changed."""
        shown = snapshot.settings, snapshot.readings, snapshot.available, snapshot.active
        key = tuple(area), self.brush, shown
        if self._drawn and self._drawn[0] == key:
            surface.blit(self._drawn[1], area)
            return
        self._paint(surface, area, snapshot)
        self._drawn = key, surface.subsurface(area).copy()

    def _stop_at(self, name: str, point: Point) -> float | None:
        track, stops = self._tracks[name], SLIDERS[name].stops
        return stops[round(pygame.math.clamp((point[0] - track.left) / track.width, 0, 1) * (len(stops) - 1))]

    def _paint(self, surface: Surface, area: Rect, snapshot: Snapshot) -> None:
        surface.fill(paint.CARD, area)
        self._targets, self._size = [], area.width / 22
        self._row = area.inflate(-self._size, 0).move_to(height=min(area.height / _ROWS, self._size * 3))
        for title, buttons in SECTIONS.items():
            self._heading(surface, title)
            if title == "Learn":
                hint = "Drive with ← ↑ → ↓, or 1 to 9 for an action"
                colour = paint.INK if "drive" in snapshot.available else paint.RULE
                paint.write(surface, hint, self._take(0.7), self._size, colour, anchor="topleft")
            self._buttons(surface, buttons, snapshot)
        self._heading(surface, "Settings  (− and + change the speed)")
        for name in SLIDERS:
            self._slider(surface, name, snapshot.settings, snapshot.readings.get(name))
        self._heading(surface, "Choose a tile, then click a cell" if snapshot.world.grid else "Files")
        if snapshot.world.grid:
            self._brushes = self._brushes or [*brushes(snapshot.world.grid), *_REWARD_BRUSHES]
            self._palette(surface, self._take(2.6))
        self._buttons(surface, FILES, snapshot)

    def _take(self, rows: float = 1) -> Rect:
        box = part(self._row, 0, 0, 1, rows)
        self._row.top = box.bottom
        return box

    def _heading(self, surface: Surface, title: str) -> None:
        paint.write(
            surface, title, part(self._take(0.9), 0, 0.2, 1, 0.8), self._size, paint.MUTED, True, "midleft"
        )

    def _buttons(self, surface: Surface, buttons: list[Button], snapshot: Snapshot) -> None:
        for first in range(0, len(buttons), 2):
            row = self._take()
            for place, button in enumerate(buttons[first : first + 2]):
                box, name = part(row, place / 2, 0, 0.5, 1).inflate(-4, -4), button.command[-1]
                is_on = name in snapshot.active and name in snapshot.available
                ink = paint.WHITE if is_on else paint.INK if name in snapshot.available else paint.RULE
                fill = paint.AGENT if is_on else paint.WHITE if name in snapshot.available else paint.CARD
                pygame.draw.rect(surface, fill, box, 0, box.height // 5)
                paint.outline(surface, paint.RULE, box, 1, box.height // 5)
                cap = 0.18 + 0.05 * (len(button.key) - 1)
                paint.write(
                    surface, button.key, part(box, 0.02, 0, cap - 0.02, 1), self._size, ink, bold=True
                )
                room = part(box, cap + 0.01, 0, 0.98 - cap, 1)
                paint.write(surface, button.label, room, self._size, ink, anchor="midleft")
                self._targets.append((box, button))

    def _slider(self, surface: Surface, name: str, settings: dict[str, Any], reading: float | None) -> None:
        row, (label, stops) = self._take(0.85), SLIDERS[name]
        ink = paint.INK if name in settings else paint.RULE
        paint.write(surface, label, part(row, 0.01, 0, 0.29, 1), self._size, ink, anchor="midleft")
        self._tracks[name] = track = part(row, 0.33, 0.43, 0.37, 0.14)
        pygame.draw.rect(surface, paint.RULE, track, 0, 2)
        if name in settings:
            value = settings[name]
            knob = track.left + track.width * _nearest(stops, value) / (len(stops) - 1), track.centery
            pygame.draw.aacircle(surface, paint.AGENT, knob, row.height * 0.27)
            own = "auto" if reading is None else f"auto {reading:.{1 + (reading > 0.01)}g}"
            text = own if value is None else words.count(value) if value >= 100 else f"{value:.4g}"
            paint.write(
                surface, text.replace("-", "−"), part(row, 0.73, 0, 0.27, 1), self._size, anchor="midright"
            )
            self._targets.append((part(row, 0.29, 0, 0.45, 1), name))

    def _palette(self, surface: Surface, area: Rect) -> None:
        for place, brush in enumerate(self._brushes):
            slot = part(area, place % 5 / 5, place // 5 / 2, 1 / 5, 1 / 2)
            box = Rect(0, 0, *[min(slot.size) - 4] * 2).move_to(center=slot.center)
            if isinstance(brush, Tile):
                large = tiles.scenery(brush, max(box.width, 56))
                surface.blit(pygame.transform.smoothscale(large, box.size), box)
            else:
                box = slot.inflate(-4, -4)
                surface.fill(paint.GAIN if brush > 0 else paint.LOSS, box)
                paint.write(surface, "reward", part(box, 0.04, 0.05, 0.92, 0.45), self._size)
                paint.write(surface, words.signed(brush), part(box, 0, 0.5, 1, 0.45), self._size, bold=True)
            if brush == self.brush:
                paint.outline(surface, paint.AGENT, box.inflate(6, 6), 3)
            self._targets.append((slot, brush))


def _key_command(event: pygame.Event, snapshot: Snapshot) -> Command | None:
    typed = event.unicode
    if event.key in _ARROWS:
        return "drive", _ARROWS[event.key]
    if typed and typed in "123456789":
        return "drive", int(typed) - 1
    if typed in ("+", "=", "-"):
        stops = SLIDERS["speed"].stops
        place = _nearest(stops, snapshot.settings["speed"]) + (-1 if typed == "-" else 1)
        return "set", "speed", stops[min(max(place, 0), len(stops) - 1)]
    button = _BUTTONS.get(_KEY_NAMES.get(event.key) or pygame.key.name(event.key).upper())
    return button.command if button else None


def _nearest(stops: tuple[Any, ...], value: float | None) -> int:
    if value is None:
        return 0
    return min((abs(stop - value), place) for place, stop in enumerate(stops) if stop is not None)[1]
