"""Refusing to carry what was learned in one world over to another, where its numbers mean something else."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gymnasium.spaces import Discrete

from rl_agents.tasks.envs import is_translated
from rl_agents.tasks.spaces import space_to_data
from rl_agents.tasks.task import Task

Labels = tuple[Sequence[str], Sequence[Hashable]]  # names, and the author's own values if there are any


def check_spaces(own: Task, other: Task) -> None:
    """Refuse a world whose spaces are not the agent's own."""
    for kind in ("observation_space", "action_space"):
        ours, theirs = getattr(own, kind), getattr(other, kind)
        if ours != theirs and space_to_data(ours) != space_to_data(theirs):
            raise ValueError(f"The env's {kind} is {theirs}, but this agent's is {ours}.")
    check_bins(own, other)


def check_bins(own: Task, other: Task) -> None:
    """Refuse a world whose cells are other cells, though there may be as many."""
    if own.bins and other.bins and own.bins != other.bins:
        raise ValueError(f"The env has {other.bins}, but this agent learned with {own.bins}.")


def check_numbering(own: Task, other: Task) -> None:
    """Refuse a world that has the agent's names in other places. A grid's numbers go by its map instead."""
    actions = (own.action_names, own.actions), (other.action_names, other.actions)
    _check_places("action", _to_compare(*actions, own.from_log), partial(other.action_named, None))
    if own.coordinates is None:
        states = (own.state_names, own.states), (other.state_names, other.states)
        _check_places("state", _to_compare(*states, own.from_log), other.observation_named)


def check_can_play(own: Task, env: Any) -> None:
    """Refuse an env in which the agent would take one state or action for another."""
    if own.bins:
        check_bins(own, Task.of(env))
    if not own.state_names or is_translated(env):
        return
    other, space = Task.of(env), env.observation_space
    if not isinstance(space, Discrete) or (space.start and not own.from_log):
        check_spaces(own, other)
    if own.takes_logs_numbers and not other.state_names:  # its numbers are then this env's own
        own = replace(own, state_names=(), action_names=() if own.actions else own.action_names)
    check_numbering(own, other)


def _to_compare(own: Labels, other: Labels, is_from_a_log: bool) -> list[tuple[int, str]]:
    """The names that would mean the same in the other world, each after its number in the agent's."""
    (names, values), (other_names, other_values) = own, other
    indices = range(len(values))
    is_a_shuffle = set(values) == set(indices) and list(values) != list(indices)
    if is_from_a_log or is_a_shuffle or (values and other_values):
        return list(enumerate(names))
    # Other numerals may be mere indices, and a nameless world has nothing else.
    return [(here, name) for here, name in enumerate(names) if other_names and not name.isdecimal()]


def _check_places(kind: str, names: list[tuple[int, str]], number_of: Callable[[str], Any]) -> None:
    for here, name in names:
        try:
            there = number_of(name)
        except ValueError:
            continue
        if there != here:
            raise ValueError(
                f"The {kind} {name!r} is number {here} to this agent, but number {there} in the env. "
                "Make a new agent with this env, which can then learn from a log by its names."
            )
