"""Teaches Numba to draw from a NumPy generator, which compiled code knows only by its addresses."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable
from numba.np.random import generator_core, random_methods

from rl_envs.support.jit.parts import Part


class Stream(Part):
    """A NumPy generator in compiled code, with the methods that draw just what NumPy's do."""

    ADDRESSES = "state_address", "fnptr_next_double", "fnptr_next_uint64", "fnptr_next_uint32"

    def random(self) -> float:
        return _generator(self).random()

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def standard_normal(self) -> float:
        return _generator(self).standard_normal()

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * self.standard_normal()

    def standard_gamma(self, shape: float) -> float:
        return _generator(self).standard_gamma(shape)

    def integers(self, low: int, high: int | None = None) -> int:
        if high is None:
            return _below(_generator(self).bit_generator, np.int64(low))
        return low + _below(_generator(self).bit_generator, np.int64(high - low))


@register_jitable
def _below(bits: Any, count: Any) -> Any:
    """Lemire's method, as in NumPy. Numba's own `integers` would allocate an array."""
    if count < 1:
        raise ValueError("low >= high")
    if count == 1:
        return 0
    if count > 2**32:
        return np.int64(random_methods.bounded_lemire_uint64(bits, np.uint64(count - 1)))
    if count == 2**32:
        return np.int64(generator_core.next_uint32(bits))
    return np.int64(random_methods.buffered_bounded_lemire_uint32(bits, np.uint32(count - 1)))


def _make_generator(typing_context: Any, stream: Any) -> Any:
    kind = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

    def build(context: Any, builder: Any, call: Any, args: Any) -> Any:
        bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
        for index, name in enumerate(Stream.ADDRESSES):
            setattr(bits, name, builder.extract_value(args[0], index))
        bits.state = bits.state_address
        generator = context.make_helper(builder, kind)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return kind(stream), build


_generator: Any = intrinsic(_make_generator)
