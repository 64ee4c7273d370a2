"""Naming the cause when an env does not keep to Gymnasium's interface."""

from __future__ import annotations

import traceback

_OLD_API = (
    "The env is written for the old gym API: {}. In Gymnasium, reset(self, *, seed=None, options=None) "
    "returns (observation, info), and step returns (observation, reward, terminated, truncated, info)."
)
NOT_A_PAIR = _OLD_API.format("its reset does not return (observation, info)")
_NO_REWARD = "The env's step gave None as the reward. Return a number from every step, such as 0.0."
# By a phrase in Python's own error.
_CAUSES = {
    "(expected 5, got 4)": _OLD_API.format("its step returns four values"),
    "Expected `Env.step` to return a four or five element tuple": _OLD_API.format(
        "its step returns no tuple"
    ),
    "unexpected keyword argument 'seed'": _OLD_API.format("its reset takes no seed"),
    "unexpected keyword argument 'options'": _OLD_API.format("its reset takes no options"),
    "real number, not NoneType": _NO_REWARD,
    "real number, not 'NoneType'": _NO_REWARD,
    "+=: 'float' and 'NoneType'": _NO_REWARD,
}
_CALLERS = ("gymnasium.", "stable_baselines3.", "rl_agents.training.drivers", "rl_envs.support.tripwire")


def env_fault(error: BaseException) -> str | None:
    """The cause, if this error arose where a library called the env or read its result. Otherwise None."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if not str(frame.f_globals.get("__name__")).startswith(_CALLERS):
        return None
    return next((cause for phrase, cause in _CAUSES.items() if phrase in str(error)), None)
