"""Keeping track of an unknown value through `int()`, `float()`, `len()`, `str()` and f-strings.

Python insists that these give a real number or real text, so they are given a marker. The env's code is then
traced, as a debugger would, and the marker is changed back into the unknown value as soon as it is stored.
One that is never stored has been used, as in `EVENTS.get(f"day {self.t}")`, and may have changed the outcome.
"""

from __future__ import annotations

import sys
from itertools import takewhile
from traceback import walk_stack
from types import FrameType
from typing import Any

from rl_envs.building.branching.bytecode import is_output, latest_store
from rl_envs.building.branching.users_code import package_of

_FIRST_MARKER = 987_654_321
_DEEPEST, _LONGEST = 3, 100  # of the containers that markers are looked for in


class Conversions:
    """Hands out markers during a step, and takes them back."""

    def __init__(self) -> None:
        self.outstanding: dict[int, Any] = {}  # the unknown values, by their markers
        self._latest = _FIRST_MARKER
        self._outermost: FrameType | None = None  # of the env's code, while that is being traced
        self._other_tracer: Any = None

    def marker_for(self, unknown: Any, frame: FrameType) -> int:
        """What the code in `frame` gets in place of the value."""
        frames = [*takewhile(_is_the_envs, (each for each, _ in walk_stack(frame)))]
        author = next((each for each in frames if _package(each) not in sys.stdlib_module_names), None)
        if "logging" in map(_package, frames) or (author and is_output(author)):
            return 0
        self._latest += 1
        self.outstanding[self._latest] = unknown
        for each in frames:
            each.f_trace, each.f_trace_opcodes = self._trace, True
        if frames and not self._outermost:
            self._outermost, self._other_tracer = frames[-1], sys.gettrace()
            sys.settrace(self._trace)
        return self._latest

    def restored(self, value: Any, depth: int = _DEEPEST) -> Any:
        """The value with unknown values in place of its markers. Dicts and lists are changed in place."""
        if type(value) in (int, float):
            return self.outstanding.pop(value, value)
        if type(value) is str:
            markers = [marker for marker in self.outstanding if str(marker) in value]
            return [value, *map(self.outstanding.pop, markers)][-1]
        is_searched = _is_dict(value) or type(value) in (list, tuple)
        if not (self.outstanding and depth and is_searched and len(value) <= _LONGEST):
            return value
        changed = list(value) if type(value) is tuple else value
        before = len(self.outstanding)
        for key, item in [*(value.items() if isinstance(value, dict) else enumerate(value))]:
            if (new := self.restored(item, depth - 1)) is not item:
                changed[key] = new
        return tuple(changed) if type(value) is tuple and len(self.outstanding) < before else value

    def _trace(self, frame: FrameType, event: str, result: Any) -> Any:
        """Python calls this at each call and return, and before each instruction."""
        if not (self._outermost and _is_the_envs(frame)):
            return None
        frame.f_trace_opcodes = True
        store = latest_store(frame) if event == "opcode" else None
        if store or event == "call":
            before = dict(self.outstanding)
            self._restore_variables(frame)
            if store == "copied":
                self.outstanding |= before
        elif event == "return":  # the result itself cannot be replaced, but what is in its `info` can
            self.restored([*filter(_is_dict, result if type(result) is tuple else [result])])
        if not self.outstanding or (event == "return" and frame is self._outermost):
            self._outermost = None
            sys.settrace(self._other_tracer)
        return self._trace

    def _restore_variables(self, frame: FrameType) -> None:
        variables = frame.f_locals
        for name, value in [*variables.items()]:
            if (new := self.restored(value)) is not value:
                variables[name] = new
        for value in variables.values():
            if type(value).__dictoffset__:
                self.restored(vars(value))


def _is_dict(value: Any) -> bool:
    return issubclass(type(value), dict)


def _package(frame: FrameType) -> str:
    return package_of(frame.f_globals.get("__name__"))


def _is_the_envs(frame: FrameType) -> bool:
    return not frame.f_globals.get("__name__", "").startswith("rl_envs.building.")
