"""Published results, reproduced on the public interface. Each module is also an example of using it.

A module's `reproduce()` returns its checks and its figure.
"""

import ast
from importlib import import_module
from importlib.resources import files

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
    """One line on what the experiment shows. It is read from the source, as importing that is slow."""
    source = (files(__name__) / f"{_module_name(name)}.py").read_text("utf-8")
    return str(ast.get_docstring(ast.parse(source)))


def run(name: str) -> Reproduction:
    """Run one experiment, and give its checks and its figure."""
    from rl_agents.plots.style import styled

    with styled():
        return import_module(f"{__name__}.{_module_name(name)}").reproduce()


def _module_name(name: str) -> str:
    return checked_name(name).replace("-", "_")
