"""Checking that a user's `reset` and `step` return what Gymnasium says they do."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

OLD_GYM = (
    "It seems to be written for the old gym package. Derive it from gymnasium.Env, with gymnasium's spaces. "
    "Have reset(self, *, seed=None, options=None) call super().reset(seed=seed) and return "
    "(observation, {}), and have step return (observation, reward, terminated, False, {})."
)


class InterfaceError(ValueError):
    """An env does not keep to Gymnasium's interface."""


def checked_reset(env: Any, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
    """`env.reset(seed=seed)`, or an error that says what is wrong with it."""
    try:
        result = env.reset(seed=seed)
    except TypeError as error:
        if re.search("unexpected keyword argument '(seed|options)'", str(error)):
            raise InterfaceError(f"The env's {error}. {OLD_GYM}") from None
        raise
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise InterfaceError(f"reset returned {reprlib.repr(result)}, and not (observation, info). {OLD_GYM}")
    return result


def checked_step(result: Any) -> tuple[Any, float, bool, Any, dict[str, Any]]:
    """What `step` returned, with the reward as a float, or an error that says what is wrong with it."""
    if not isinstance(result, tuple | list) or len(result) != 5:
        advice = OLD_GYM if isinstance(result, tuple) and len(result) == 4 else ""
        wanted = "(observation, reward, terminated, truncated, info)"
        raise InterfaceError(f"step returned {reprlib.repr(result)}, and not {wanted}. {advice}".strip())
    observation, reward, terminated, truncated, info = result
    try:
        reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise InterfaceError(
            f"step returned the reward {reprlib.repr(reward)}. A reward is one number: return 0.0 for none."
        ) from None
    if math.isnan(reward):
        raise InterfaceError("step returned the reward nan. A reward is one number: return 0.0 for none.")
    if info is None:
        raise InterfaceError("step returned None as its info. Return {} if there is nothing to say.")
    return observation, reward, bool(terminated), truncated, info
