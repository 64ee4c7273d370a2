"""An env's frames and its window."""

from __future__ import annotations

import os
from typing import Any
from weakref import WeakSet

import numpy as np
import pygame
from numpy.typing import NDArray

from rl_envs.drawing import view_for

_WINDOW_FPS = 32
_INVISIBLE_DRIVERS = ("offscreen", "dummy")
_showing: WeakSet[Screen] = WeakSet()


def has_display() -> bool:
    """Start pygame's video, and say whether anyone could see a window."""
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow a request to terminate
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in _INVISIBLE_DRIVERS


class Screen:
    """Each env has a window of its own, and none of them ever quits pygame, which others may be using."""

    def __init__(self, env: Any) -> None:
        self.view = view_for(env)
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self._dismissed = False

    def frame(self) -> NDArray[np.uint8]:
        return self.view.picture()

    def show(self, steps_per_second: float) -> None:
        """Play the last move. Once the user has closed the window, the env runs on unseen, at full speed."""
        if self._dismissed or not has_display():
            return
        frames = max(1, round(_WINDOW_FPS / steps_per_second))
        window = self._window or self._open()
        for frame in range(1, frames + 1):
            _handle_events()
            if self._dismissed:
                return
            self.view.draw(window.get_surface(), progress=min(1.0, 1.5 * frame / frames))
            window.flip()
            self._clock.tick(frames * steps_per_second)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
        _showing.discard(self)

    def _open(self) -> pygame.Window:
        self._window = pygame.Window(self.view.title, self.view.size, resizable=True)
        _showing.add(self)
        pygame.register_quit(_close_all)  # Gymnasium's envs quit pygame when they close
        return self._window


def _close_all() -> None:
    for screen in list(_showing):
        screen.close()


def _handle_events() -> None:
    """Keys and clicks stay in the queue for the user's own code."""
    pygame.event.clear(pygame.MOUSEMOTION)  # they would fill it, and then no click could close a window
    for event in pygame.event.get(pygame.WINDOWCLOSE):
        owner = next((screen for screen in _showing if screen._window is event.window), None)
        if owner:
            owner._dismissed = True
            owner.close()
        elif event.window is not None:
            pygame.event.post(event)
