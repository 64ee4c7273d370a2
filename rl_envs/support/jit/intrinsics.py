"""The compiled forms of `range(n)` as a value, of `where`, of `dot` and of `bisect_right`."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, unbox

from rl_envs.support.jit.parts import LONGEST_UNROLLED
from rl_envs.support.jit.primitives import LANES


class RangeType(types.SimpleIterableType):
    """`range(n)`, held as n. A short one has n in its type too, so that loops over it are unrolled."""

    def __init__(self, length: int | None) -> None:
        self.length = length
        super().__init__(f"range_{length}", types.range_iter64_type)


@register_model(RangeType)
def _range_model(manager: Any, kind: RangeType) -> Any:
    return models.PrimitiveModel(manager, kind, manager[types.int64].get_value_type())


@unbox(RangeType)
def _unbox_range(kind: RangeType, length: Any, c: Any) -> Any:
    return c.unbox(types.int64, length)


@intrinsic
def _length(typing_context: Any, kind: RangeType) -> Any:
    def build(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return args[0] if kind.length is None else context.get_constant(types.int64, kind.length)

    return types.int64(kind), build


@overload(len, inline="always")
def _len(numbers):  # type: ignore[no-untyped-def]
    return (lambda numbers: _length(numbers)) if isinstance(numbers, RangeType) else None


@lower_builtin("getiter", RangeType)
def _iterate(context: Any, builder: Any, call: Any, args: Any) -> Any:
    length = call.args[0].length
    stop = args[0] if length is None else context.get_constant(types.int64, length)
    numbers = context.get_function(range, signature(types.range_state64_type, types.int64))(builder, [stop])
    iterate = context.get_function("getiter", signature(types.range_iter64_type, types.range_state64_type))
    return iterate(builder, [numbers])


@intrinsic
def where(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A look-up in a table of two. LLVM would turn anything simpler back into a branch."""

    def build(context: Any, builder: Any, call: Any, args: Any) -> Any:
        table = cgutils.alloca_once(builder, args[1].type, size=2)
        builder.store(args[2], table)
        builder.store(args[1], cgutils.gep(builder, table, 1))
        return builder.load(builder.gep(table, [builder.zext(args[0], cgutils.intp_t)]))

    return types.float64(types.boolean, types.float64, types.float64), build


@intrinsic
def dot(typing_context: Any, row: Any, values: Any) -> Any:
    """LLVM would not reorder the sum by itself, and if allowed to, its order would depend on the machine."""

    def build(context: Any, builder: Any, call: Any, args: Any) -> Any:
        one, other = (context.make_array(call.args[n])(context, builder, args[n]) for n in (0, 1))

        def add_products(start: Any, first: Any, last: Any, step: Any) -> Any:
            total = cgutils.alloca_once_value(builder, start)
            with cgutils.for_range_slice(builder, first, last, step) as (index, _):
                places = (builder.gep(array.data, [index]) for array in (one, other))
                terms = (builder.load(builder.bitcast(at, start.type.as_pointer()), align=8) for at in places)
                builder.store(builder.fadd(builder.load(total), builder.fmul(*terms)), total)
            return builder.load(total)

        number, zeros = cgutils.intp_t, ir.VectorType(ir.DoubleType(), LANES)([0.0] * LANES)
        whole = builder.and_(other.nitems, number(-LANES))
        totals = add_products(zeros, number(0), whole, number(LANES))
        total = reduce(builder.fadd, (builder.extract_element(totals, number(n)) for n in range(LANES)))
        return add_products(total, whole, other.nitems, number(1))

    return types.float64(row, values), build


def bisect_right(values: Any, x: float, low: int, high: int) -> Any:
    """The standard library's, which Numba lacks."""
    first, last = np.int64(low), np.int64(high)
    while last - first > LONGEST_UNROLLED:
        middle = (first + last) >> 1
        if values[middle] <= x:
            first = middle + 1
        else:
            last = middle
    # Counting has no branch that depends on `x`, so the processor has nothing to mispredict.
    found = first
    while first < last:
        found += values[np.uint64(first)] <= x
        first += 1
    return np.uint32(found)
