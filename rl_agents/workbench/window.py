"""The window. The bench works in a second thread, so the window stays alive while it compiles or trains."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pygame
from pygame import Rect, Surface

from rl_agents.workbench.bench import Bench
from rl_agents.workbench.controls import Command, Controls
from rl_agents.workbench.dashboard import Dashboard
from rl_agents.workbench.snapshot import Snapshot
from rl_envs.support.atomic import free_path, replacing

SIZE, SMALLEST = (1280, 800), (880, 560)
FRAME = 1 / 35  # seconds, which leaves slack for 30 frames a second
_LEAST_WORK = 0.005
_PATIENCE = 0.4  # seconds of waiting for the bench before the window says so
_LONGEST_MOVE = 0.15
_SWITCH_INTERVAL = 0.0002  # pygame lets go of the GIL at each blit, and would wait 5 ms to get it back


class Window:
    """Turns events into `commands` for the bench, and draws the latest snapshot."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.snapshot = bench, bench.snapshot()
        self.dashboard, self.controls = Dashboard(), Controls()
        self.commands: list[Command] = []
        self.is_open = True
        self._board = Rect()
        self._moved = 0.0

    def run(self, size: tuple[int, int] | None = None) -> None:
        """Until the window is closed."""
        if size is None:
            desktop = Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.9)
            size = min(SIZE, Rect((0, 0), SIZE).fit(desktop).size)
        window = pygame.Window(
            f"course-rl: {self.bench.name} on {self.snapshot.world.name}", size, resizable=True
        )
        window.minimum_size = SMALLEST
        interval, repeat = sys.getswitchinterval(), pygame.key.get_repeat()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        pygame.key.set_repeat(400, 120)
        pygame.event.clear()
        with ThreadPoolExecutor(1) as worker:
            try:
                self._loop(window, worker)
            finally:
                window.destroy()
                pygame.event.clear()  # a QUIT left behind would end the next loop of the user's own
                sys.setswitchinterval(interval)
                pygame.key.set_repeat(*repeat)

    def handle(self, event: pygame.Event, surface: Surface) -> None:
        """Queue the event's command, if it has one."""
        command = self.controls.command_for(event, self.snapshot) or self._pointed(event)
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or command == ("quit",):
            self.is_open = False
        elif command == ("capture",):
            self.commands.append(("capture", surface.subsurface(self._board).copy()))
        elif command and command[0] == "set":  # of a drag, only the latest value matters
            self.commands = [queued for queued in self.commands if queued[:2] != command[:2]]
            _, name, value = command
            if value != self.snapshot.settings[name]:
                self.commands.append(command)
        elif command:
            self.commands.append(command)

    def work(self, commands: list[Command], elapsed: float, budget: float) -> Snapshot:
        """The second thread's job for one frame: the commands, and then whatever is playing."""
        bench = self.bench
        for name, *arguments in commands:
            bench.message = ""
            bench.attempt(partial(self._capture if name == "capture" else getattr(bench, name), *arguments))
        bench.tick(elapsed, budget)
        return bench.snapshot()

    def draw(self, surface: Surface, busy: str = "") -> None:
        """One frame. `busy` takes the place of the line of progress."""
        width, height = surface.get_size()
        panel = round(min(width / 4, height / 2.5))
        self._board = Rect(0, 0, width - panel, height)
        duration = min(_LONGEST_MOVE, 0.7 / (self.snapshot.settings["speed"] or 1))
        progress = min((time.monotonic() - self._moved) / duration, 1.0) if duration > FRAME else 1.0
        self.dashboard.draw(surface, self._board, self.snapshot, progress, busy)
        self.controls.draw(surface, Rect(width - panel, 0, panel, height), self.snapshot)

    def _loop(self, window: pygame.Window, worker: ThreadPoolExecutor) -> None:
        job, asked, drawing = None, time.monotonic(), 0.0
        while self.is_open:
            began = time.monotonic()
            budget = max(FRAME - drawing, 2 * _LEAST_WORK)
            if job is None:
                job = worker.submit(self.work, self.commands, began - asked, budget * 0.6)
                self.commands, asked = [], began
            if wait([job], budget).done:
                snapshot, job = job.result(), None
                if snapshot.moves != self.snapshot.moves:
                    self._moved = began
                self.snapshot = snapshot
            before = time.monotonic()
            is_late = job is not None and before - asked > _PATIENCE
            busy = f"working (compiling or training): {before - asked:.0f} s" if is_late else ""
            self.draw(window.get_surface(), busy)
            window.flip()
            drawing = 0.8 * drawing + 0.2 * (time.monotonic() - before)
            time.sleep(max(began + FRAME - time.monotonic(), 0))
            for event in pygame.event.get():
                self.handle(event, window.get_surface())

    def _pointed(self, event: pygame.Event) -> Command | None:
        """A click paints a cell or pulls an arm. The wheel changes a cell's reward."""
        if event.type == pygame.MOUSEMOTION and self.snapshot.history is None:
            return None if (state := self.dashboard.state_at(event.pos)) is None else ("point_at", state)
        if event.type != pygame.MOUSEBUTTONDOWN or not self._board.collidepoint(event.pos):
            return None
        if event.button == pygame.BUTTON_LEFT and (arm := self.dashboard.action_at(event.pos)) is not None:
            return "drive", arm
        brush = {
            pygame.BUTTON_LEFT: self.controls.brush,
            pygame.BUTTON_WHEELUP: 1,
            pygame.BUTTON_WHEELDOWN: -1,
        }
        cell = self.dashboard.cell_at(event.pos)
        return ("paint", cell, brush[event.button]) if cell and event.button in brush else None

    def _capture(self, picture: Surface) -> None:
        path = free_path(f"{self.bench.world.name}.png")
        with replacing(path) as file:
            pygame.image.save(picture, file, "png")
        self.bench.message = f"Saved {path.resolve()}"
