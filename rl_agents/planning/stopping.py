"""What the changes in one sweep say about how far the values still have to go."""


def is_endless(gamma: float, can_end: bool) -> bool:
    """Whether a change that all states share comes again at each sweep, times γ (MacQueen, 1966)."""
    return gamma < 1 and not can_end


def still_to_gain(can_end: bool, gamma: float, low: float, high: float) -> float:
    """What all values have still to gain, after a sweep that changed them by `low` to `high`."""
    return (low + high) / 2 * gamma / (1 - gamma) if is_endless(gamma, can_end) else 0.0


def change_to_come(can_end: bool, gamma: float, low: float, high: float) -> float:
    """The most that the next sweep can change a value, once `still_to_gain` has been added."""
    return (high - low) / 2 if is_endless(gamma, can_end) else max(high, -low)


def settled_change(allowed: float, rounding: float) -> float:
    """A change that is surely within `allowed`, or else is down to rounding error."""
    return max(allowed - 3 * rounding, rounding)


def has_settled(change: float, before: float, allowed: float, rounding: float) -> bool:
    """Whether the change is small enough, or is near rounding error and no longer halving."""
    return change <= settled_change(allowed, rounding) or before / 2 < change <= 4 * rounding
