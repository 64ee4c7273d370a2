"""Finding the pairs that have the very same outcomes, so that a sweep works out their expected value once.

What follows an order depends only on the stock that it makes, however much of that was there before.
Such a class of pairs is an afterstate, or post-decision state (Sutton and Barto, 6.8).
"""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.kernels import ONE
from rl_envs.support.jit import Kernel

_LEAST_PAIRS_EACH = 3  # on average. Fewer would not pay
_SCRAMBLE, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)  # Fibonacci hashing

Unsigned = NDArray[np.uint32]


def find_afterstates(
    offsets: Unsigned, next_state: Unsigned, weight: Floats, n_legal: int
) -> tuple[Unsigned, Indices] | None:
    """Each pair's afterstate, and the first pair of each afterstate. None if too few pairs share one."""
    afterstate, firsts = (
        np.empty(len(offsets) - 1, np.uint32),
        np.empty(n_legal // _LEAST_PAIRS_EACH, np.int64),
    )
    slots = np.full(1 << (8 * len(firsts)).bit_length(), -1, np.int32)
    count = _number.bind(
        offsets, next_state, weight.view(np.uint64), slots, afterstate, firsts, seconds=1e6
    )()
    return (afterstate, firsts[:count]) if count else None


@Kernel
def _number(
    offsets: Unsigned,
    next_state: Unsigned,
    bits: NDArray,
    slots: NDArray,
    afterstate: Unsigned,
    firsts: Indices,
) -> int:
    """Returns the number of afterstates, or 0 once `firsts` is full. `slots` is a hash table of them.

    Only three outcomes of a pair are hashed, but all are compared, so a clash costs no more than time.
    """
    count = 0
    for pair in range(len(afterstate)):
        at, end = np.uint64(offsets[pair]), np.uint64(offsets[pair + 1])
        key = end - at
        if at < end:
            for outcome in (at, (at + end) >> ONE, end - ONE):
                key = np.multiply(key ^ (key >> _HALF) ^ bits[outcome] ^ next_state[outcome], _SCRAMBLE)
        slot = (key >> _HALF) & np.uint64(len(slots) - 1)
        if slots[slot] < 0 or not _are_same(offsets, next_state, bits, pair, firsts[slots[slot]]):
            if count == len(firsts):
                return 0
            slots[slot], firsts[count] = count, pair
            count += 1
        afterstate[pair] = slots[slot]
    return count


def _are_same(offsets: Unsigned, next_state: Unsigned, bits: NDArray, pair: int, other: int) -> bool:
    mine, theirs = np.uint64(offsets[pair]), np.uint64(offsets[other])
    length, differences = offsets[pair + 1] - mine, np.uint64(0)
    if length != offsets[other + 1] - theirs:
        return False
    for n in range(length):  # with no branch in it, several are compared at once
        differences |= (bits[mine + n] ^ bits[theirs + n]) | (next_state[mine + n] ^ next_state[theirs + n])
    return not differences
