"""The machine code of one kernel for one combination of types: loading it, compiling it, or doing without."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from rl_envs.support.jit import cache
from rl_envs.support.jit.parts import LookUp, Part, is_ours
from rl_envs.support.jit.reach import Watch, digest_of
from rl_envs.support.jit.waiting import interruptibly

_WARNED: set[Any] = set()


class Build:
    """`entry` takes the frozen arguments. If there is none once `is_finished`, the kernel is interpreted."""

    def __init__(self, function: Any, kinds: tuple[Any, ...]) -> None:
        self.function = getattr(function, "loop", function)
        self.entry: Callable[..., Any] | None = None
        self.is_finished = False
        self._watches = [Watch()]
        self._digest = digest_of(self.function, kinds, self._watches[0])
        self._may_be_on_disk = self.is_ours
        self._users_classes = frozenset(
            kind
            for kind in kinds
            if isinstance(kind, type) and issubclass(kind, Part) and not is_ours(kind.__module__)
        )

    @cached_property
    def is_recurring(self) -> bool:
        """Whether an earlier process wanted this code too. Asking leaves a note for the next one."""
        return not self.is_finished and self._digest is not None and cache.note_request(self._digest)

    @property
    def is_ours(self) -> bool:
        """Whether it reaches none of a user's code."""
        return self._digest is not None

    def is_current(self) -> bool:
        """False once a function or a constant that it reaches has been replaced."""
        return all(watch.is_current() for watch in self._watches)

    def load(self) -> None:
        """Take the machine code from disk, if it is there."""
        if self._may_be_on_disk and self._digest and cache.has(self._digest):
            from rl_envs.support.jit import machine_code

            self.entry = interruptibly(partial(machine_code.load, self._digest))
            self.is_finished = self.entry is not None
        self._may_be_on_disk = False

    def compile(self, arguments: tuple[Any, ...]) -> None:
        """Make the machine code, unless that has been settled."""
        if self.is_finished:
            return
        from rl_envs.support.jit import compiling, machine_code, users_code

        if machine_code.is_disabled():
            pass
        elif self._digest:
            # Another process may have stored it since this one looked.
            stored = interruptibly(partial(machine_code.load, self._digest))
            compile_ours = partial(compiling.ours, self.function, arguments, self._digest)
            self.entry = stored or interruptibly(compile_ours)
        else:
            program = users_code.UsersProgram()
            self.entry = interruptibly(partial(program.compile_or_none, self.function, arguments))
            self._watches += program.watch, program.users_watch
            if self.entry is None:
                self._warn(*program.fault())
        self.is_finished = True

    def guarded(
        self, compiled: Callable[..., Any], interpreted: Callable[..., Any], attributes: list[LookUp]
    ) -> Callable[..., Any]:
        """`compiled`, for as long as the user's globals and attributes stay as they are now."""
        watch = Watch([*self._watches[-1].look_ups, *attributes])

        def call(*args: Any) -> Any:
            if self.entry is None or not watch.is_current():
                # They change during a run, as from a callback. Compiling after each change would not pay.
                self.entry, self._watches = None, []
                return interpreted(*args)
            try:
                return compiled(*args)
            except IndexError as error:
                error.add_note("The rule was compiled. To see the line, set COURSE_RL_COMPILE_AFTER=inf.")
                raise

        return call

    def _warn(self, file: str, line: int, reason: str) -> None:
        """Once for a rule, although several kernels reach it."""
        if (subject := self._users_classes or (file, line)) not in _WARNED:
            _WARNED.add(subject)
            message = (
                f"This line cannot be compiled ({reason}), so training goes on in plain Python, with the "
                "same results but more slowly. If you mean that, set compilable = False on the class."
            )
            warnings.warn_explicit(message, RuntimeWarning, file, line)
