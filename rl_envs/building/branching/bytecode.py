"""What the instruction that a running function has come to is a part of."""

from __future__ import annotations

import dis
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType
from typing import Literal

_OUTPUT = {"print", "write", "writerow", "log", "debug", "info", "warn", "warning", "error"}

Store = Literal["moved", "copied"]  # a copy leaves the value in use, as `:=` does
Position = tuple[int, int]  # a line and a column


def is_output(frame: FrameType) -> bool:
    """Whether it is within a statement such as `print(...)` or `log.write(...)`."""
    return _is_output(frame.f_code, frame.f_lasti)


def latest_store(frame: FrameType) -> Store | None:
    """What the instruction before has done with a value, if it ended an assignment or a statement."""
    return _stores(frame.f_code).get(frame.f_lasti)


@lru_cache(maxsize=256)
def _stores(code: CodeType) -> dict[int, Store]:
    instructions = list(dis.get_instructions(code))
    return {
        after.offset: "copied" if before.opname == "COPY" or "LOAD" in store.opname else "moved"
        for before, store, after in zip(instructions, instructions[1:], instructions[2:], strict=False)
        if store.opname.startswith(("STORE", "POP_TOP"))
    }


@lru_cache(maxsize=256)
def _is_output(code: CodeType, offset: int) -> bool:
    instructions = list(dis.get_instructions(code))
    start, end = _span([each for each in instructions if each.offset <= offset][-1])
    # Of the names that start at one position, as in `self.log.write`, the last is the one that is called.
    names = {_span(each)[0]: each.argval for each in instructions if each.opcode in dis.hasname}
    statements = [
        _span(call)
        for call, then in pairwise(instructions)
        if call.opname.startswith("CALL") and then.opname == "POP_TOP"
    ]
    return any(first <= start and end <= last and names.get(first) in _OUTPUT for first, last in statements)


def _span(instruction: dis.Instruction) -> tuple[Position, Position]:
    """Where its source starts and ends."""
    line, end_line, column, end_column = (each or 0 for each in instruction.positions or (0, 0, 0, 0))
    return (line, column), (end_line, end_column)
