"""Published results, reproduced on the public interface. Each module is also an example of using it.

A module's `reproduce()` returns its checks and its figure.
"""

from importlib import import_module
from typing import Any

from rl_agents.reproduce.checks import Reproduction
from rl_envs.support.names import unknown_name

NAMES = (
    "lecture",
    "lecture-regret",
    "berkeley",
    "four-by-three",
    "toy-text",
    "bandit",
    "gradient-bandit",
    "drifting-bandit",
    "teleports",
    "small-grid",
    "car-rental",
    "gambler",
    "blackjack",
    "importance-sampling",
    "racetrack",
    "random-walk",
    "predictor",
    "windy",
    "kings-moves",
    "cliff",
    "maximization-bias",
    "n-step-td",
    "dyna-maze",
    "changing-mazes",
    "aggregation",
    "mountain-car",
    "access-control",
    "baird",
    "short-corridor",
    "forest",
    "river-swim",
    "deep-sea",
)


def checked_name(name: str) -> str:
    """The experiment that a typed name stands for."""
    plain = name.strip().lower().replace("_", "-").replace("maximisation", "maximization")
    found = [known for known in NAMES if known.replace("-", "") == plain.replace("-", "")]
    if not found:
        raise ValueError(unknown_name("experiment", name, NAMES))
    return found[0]


def summary_of(name: str) -> str:
    """One line on what the experiment shows."""
    return _module(name).__doc__.splitlines()[0]


def run(name: str) -> Reproduction:
    """Run one experiment, and give its checks and its figure."""
    return _module(name).reproduce()


def _module(name: str) -> Any:
    return import_module(f"{__name__}.{checked_name(name).replace('-', '_')}")
