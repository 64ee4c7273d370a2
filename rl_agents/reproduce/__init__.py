"""Published results, reproduced on the public interface. Each module is also an example of using it.

A module's `reproduce()` returns its checks and its figure.
"""

from importlib import import_module
from typing import Any

from rl_agents.reproduce.checks import Check
from rl_envs.support.names import unknown_name

NAMES = (
    "lecture",
    "lecture-regret",
    "berkeley",
    "four-by-three",
    "small-grid",
    "toy-text",
    "random-walk",
    "predictor",
    "windy",
    "cliff",
    "maximization-bias",
    "dyna-maze",
    "bandit",
    "mountain-car",
    "short-corridor",
    "river-swim",
)


def checked_name(name: str) -> str:
    plain = name.strip().lower().replace("_", "-").replace("maximisation", "maximization")
    found = [known for known in NAMES if known.replace("-", "") == plain.replace("-", "")]
    if not found:
        raise ValueError(unknown_name("experiment", name, NAMES))
    return found[0]


def summary_of(name: str) -> str:
    return _module(name).__doc__.splitlines()[0]


def run(name: str) -> tuple[list[Check], Any]:
    return _module(name).reproduce()


def _module(name: str) -> Any:
    return import_module(f"{__name__}.{checked_name(name).replace('-', '_')}")
