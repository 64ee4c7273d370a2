"""An env's frames and its window."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import numpy as np
import pygame
from numpy.typing import NDArray

from rl_envs.drawing import view_for
from rl_envs.drawing.view import View
from rl_envs.worlds.changing import ChangingEnv

_WINDOW_FPS = 32
_MOST_EVENTS_KEPT = 256
_INVISIBLE_DRIVERS = ("offscreen", "dummy")
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_showing: WeakSet[Screen] = WeakSet()


def has_display() -> bool:
    """Start pygame's video, and say whether anyone could see a window."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        return False  # asking SDL would print an error
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow a request to terminate
    try:
        pygame.display.init()
    except pygame.error:
        return False
    if pygame.display.get_driver() == "x11":  # or frames go through OpenGL, which is slow with no GPU
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return pygame.display.get_driver() not in _INVISIBLE_DRIVERS


class Screen:
    """Each env has a window of its own, and none of them ever quits pygame, which others may be using."""

    def __init__(self, env: Any) -> None:
        self._env, self._view = env, view_for(env)
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._dismissed = False
        self._played: object = None

    @property
    def view(self) -> View:
        """A view keeps its picture of the world, so a world that changes needs a new one each time."""
        return view_for(self._env) if isinstance(self._env, ChangingEnv) else self._view

    def frame(self) -> NDArray[np.uint8]:
        """The env as it stands, [y, x, RGB]."""
        return self.view.picture()

    def show(self, move: object, steps_per_second: float) -> None:
        """Play `move`, if it is new. Once the user has closed the window, the env runs on at full speed."""
        if self._dismissed or not has_display():
            return
        frames = max(1, round(_WINDOW_FPS / steps_per_second))
        is_new, self._played = move is not self._played, move
        window, view = self._live_window(), self.view
        for frame in range(1, frames + 1):
            _handle_events()
            if self._dismissed:
                return
            view.draw(window.get_surface(), progress=min(1.0, 1.5 * frame / frames) if is_new else 1.0)
            window.flip()
            self._clock.tick(frames * steps_per_second)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._dismissed and pygame.display.get_init():
            pygame.event.clear(pygame.QUIT)  # closing the last window sent one, which would end the next loop
        self._destroy()

    def _destroy(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
        _showing.discard(self)

    def _live_window(self) -> pygame.Window:
        if self._window is not None:
            with suppress(pygame.error):  # it is gone if someone has quit pygame's display
                self._window.get_surface()
                return self._window
        self._window = pygame.Window(self.view.title, self.view.size, resizable=True)
        _showing.add(self)
        pygame.register_quit(_close_all)  # Gymnasium's envs quit pygame when they close
        return self._window


def _close_all() -> None:
    for screen in list(_showing):
        screen._destroy()


def _handle_events() -> None:
    """Obey close buttons, and put back the latest other events for the user's own code."""
    others = []
    for event in pygame.event.get():  # asking for WINDOWCLOSE alone misses the ones that SDL sends
        closed = event.window if event.type == pygame.WINDOWCLOSE else None
        if owner := next((screen for screen in _showing if screen._window is closed), None):
            owner._dismissed = True
            owner._destroy()
        elif event.type != pygame.MOUSEMOTION:
            others.append(event)
    for event in others[-_MOST_EVENTS_KEPT:]:
        pygame.event.post(event)
