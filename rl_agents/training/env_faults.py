"""Naming the cause when an env's `step` does not keep to Gymnasium's interface.

A wrapper usually trips over the result before training sees it, so the cause is read from that error.
"""

from __future__ import annotations

import traceback

from rl_envs.building.interface import OLD_GYM

_NO_REWARD = "The env's step gave None as the reward. Return a number from every step, such as 0.0."
# By a phrase in Python's own error.
_CAUSES = {
    "(expected 5, got 4)": f"The env's step returns four values. {OLD_GYM}",
    "real number, not NoneType": _NO_REWARD,
    "real number, not 'NoneType'": _NO_REWARD,
    "arrays can be converted to Python scalars": "The env gave an array as the reward. Return a float.",
    "+=: 'float' and 'NoneType'": _NO_REWARD,
}
_CALLERS = ("gymnasium.", "stable_baselines3.", "rl_agents.training.")


def env_fault(error: BaseException) -> str | None:
    """The cause, if this error arose where a wrapper or a driver read the env's result. Otherwise None."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if not str(frame.f_globals.get("__name__")).startswith(_CALLERS):
        return None
    return next((cause for phrase, cause in _CAUSES.items() if phrase in str(error)), None)
