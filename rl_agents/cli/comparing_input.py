"""From the words after `course-rl compare` to the arguments of `compare`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_agents.cli.common import DEFAULT_WORLD
from rl_agents.training.settings_text import parse_settings, parse_value

DEFAULT_AGENTS = (
    "q-learning",
    {
        "label": "q-learning + exploration function",
        # The bonus is stored in Q, and a step size that fell faster would keep it there for too long.
        "agent": "q-learning(exploration=CountBonus(10), learning_rate=VisitDecay(0.5))",
    },
    *("model-based", "linear-q", "dqn"),
)
SEEDS_OF_DEFAULT_AGENTS = 5  # a run of DQN takes as long as a thousand of the others
_LABELLED = re.compile(r"([^=(]+)=(.+)", re.S)


def parse_experiment(names: list[str], agents: list[str], worlds: list[str]) -> dict[str, Any]:
    """Those of the experiment file among `names`, if there is one, with the agents and worlds named."""
    from rl_agents.experiments.experiment_file import is_experiment, read_experiment

    files = [name for name in names if is_experiment(name)]
    if len(files) > 1:
        raise ValueError("Give one experiment file at a time.")
    named_agents, named_worlds = _entries("agent", agents), _entries("env", worlds)
    for entry in _entries("env", [name for name in names if name not in files]):
        if _is_an_agent(entry["env"].partition("(")[0].strip()):
            named_agents.append({"agent": entry.pop("env"), **entry})
        else:
            named_worlds.append(entry)
    keywords = read_experiment(files[0]) if files else {"envs": DEFAULT_WORLD}
    if not files and not named_agents:
        keywords |= {"agents": DEFAULT_AGENTS, "seeds": SEEDS_OF_DEFAULT_AGENTS}
    named = {"agents": named_agents, "envs": named_worlds}
    return keywords | {key: entries for key, entries in named.items() if entries}


def _is_an_agent(name: str) -> bool:
    """A Python file may hold an agent or a world."""
    from rl_agents.custom.loading import split_file_name
    from rl_agents.registry import agent_entries, agent_named

    if not (in_file := split_file_name(name)):
        return name in agent_entries()
    try:
        source = agent_named(name)
    except ValueError:
        if in_file[1] or _holds_a_world(name):  # a function or an MDP, which only a world can be
            return False
        raise
    return not issubclass(source, gym.Env)


def _holds_a_world(file: str) -> bool:
    from rl_envs.making import load_code_reference

    try:
        return load_code_reference(file) is not None
    except ValueError:
        return False


def _entries(kind: str, texts: list[str]) -> list[dict[str, Any]]:
    """From "a,b" and "label=name(settings)". The name of a file is taken as it is."""
    entries = []
    for text in texts:
        if "(" not in text and Path(text).is_file():
            entries.append({kind: text})
            continue
        for part in filter(None, map(str.strip, [text] if "(" in text else text.split(","))):
            labelled = _LABELLED.fullmatch(part)
            entry = {kind: labelled[2].strip(), "label": labelled[1].strip()} if labelled else {kind: part}
            entries.append(entry)
    return entries


def parse_seeds(text: str) -> Any:
    """A count or a list."""
    seeds = parse_value(text)
    if not isinstance(seeds, int | float | list | tuple):
        raise ValueError(f"--seeds takes a count, or a list such as 3,7, not {text!r}.")
    return seeds or text


def parse_grid(assignments: list[str] | None) -> dict[str, Any]:
    """The values to try, by key, from texts such as "learning_rate=0.1,0.5"."""
    grid: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"A grid is written KEY=A,B, not {assignment!r}.")
        listed = text.strip() if text.strip().startswith("[") else f"[{text}]"
        grid |= parse_settings([f"{key}={listed}"])
    # Names with dashes, such as value-iteration, come back as the subtraction that they look like.
    for key, values in grid.items():
        if isinstance(values, list):
            grid[key] = [value.replace(" - ", "-") if isinstance(value, str) else value for value in values]
    return grid
