"""The steps that `explain` works on, as an instructor gives them, and the actions that it assumes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from rl_agents.episodes import Episodes, read_episodes
from rl_agents.teaching.documents.pictures import END
from rl_envs import MDP
from rl_envs.mdp import EXIT, check_size
from rl_envs.support.cells import read_number
from rl_envs.support.names import index_finder

Steps = Episodes | str | os.PathLike[str] | Iterable[Sequence[object]]
Actions = Sequence[str] | Mapping[str | None, Sequence[str]]  # for every state, or by state
CELL = re.compile(r"\((\d+), *(\d+)\)")
_NO_ACTION = "π"  # of a sample (s, s′, r)
_MOST_STATES_LISTED = 12


class Log(NamedTuple):
    episodes: Episodes
    next_actions: Mapping[int, str]  # a′ by the index of the step, where a sample gave it
    is_bare: bool  # given as samples, with no episodes marked


def read_log(steps: Steps, state_named: Callable[[str], str], world_states: Collection[str]) -> Log:
    """From a log, its file, a list of episodes or a list of samples. `state_named` looks up a cell's name."""
    next_actions: dict[int, str] = {}
    if isinstance(steps, str | os.PathLike):
        steps = read_episodes(steps)
    is_bare = False
    if not isinstance(steps, Episodes):
        listed = [list(each) for each in steps]
        if is_bare := any(each and isinstance(each[-1], Real | str) for each in listed):
            next_actions = {place: str(each[4]) for place, each in enumerate(listed) if len(each) == 5}
        steps = Episodes.from_steps(_chained(listed) if is_bare else listed)  # type: ignore[arg-type]
    if not steps.n_steps:
        raise ValueError("There is nothing to explain: the episodes have no steps.")

    # Our handouts write "end" for an episode's end, so a log that is copied from one does too.
    left = {steps.state_names[state] for state in steps.state.tolist()}
    ends = {name for name in steps.state_names if name.casefold() == END} - left - {*world_states}
    if ends or any(state_named(name) != name for name in steps.state_names):
        steps = Episodes.from_steps(
            [
                (state_named(s), a, None if to is None or to in ends else state_named(to), r)
                for s, a, to, r in each
            ]
            for each in steps
        )
    return Log(steps, next_actions, is_bare)


def parse_samples(text: str) -> list[tuple[object, ...]]:
    """From "B,left,A,-4", or several in brackets or between semicolons."""
    samples: list[tuple[object, ...]] = []
    # A cell's brackets and comma are hidden while the text is cut up.
    for chunk in re.split(r"[();\n]", CELL.sub(lambda cell: "\0".join(cell.groups()), text)):
        if not chunk.strip(", "):
            continue
        fields: list[object] = [re.sub("(.*)\0(.*)", r"(\1,\2)", field.strip()) for field in chunk.split(",")]
        reward = 2 if len(fields) == 3 else 3
        try:
            if len(fields) not in (3, 4, 5):
                raise ValueError
            fields[reward] = read_number(str(fields[reward]))
        except ValueError:
            raise ValueError(
                f"A sample is written s,a,s′,r, as in B,left,A,-4, and not {chunk.strip()!r}. "
                "SARSA's may have a′ at the end, and TD's may leave out a."
            ) from None
        samples.append(tuple(field if field != "" else None for field in fields))
    return samples


def _chained(samples: list[list[object]]) -> list[list[Sequence[object]]]:
    """A sample that starts where the last one led goes on with its episode."""
    episodes: list[list[Sequence[object]]] = []
    for sample in samples:
        step = (
            [sample[0], _NO_ACTION, *sample[1:]]
            if len(sample) == 3
            else sample[:4]
            if len(sample) == 5
            else sample
        )
        if not episodes or len(step) != 4 or len(last := episodes[-1][-1]) != 4 or last[2] != step[0]:
            episodes.append([])
        episodes[-1].append(step)
    return episodes


def assumed_world(
    log: Log, actions: Actions | None, mentioned: Iterable[tuple[str, str]], only_mentioned: bool
) -> tuple[MDP, str]:
    """A stand-in world with the log's states and their legal actions, and a sentence that lists them.

    Unless `actions` says otherwise, an action that is named anywhere can be taken everywhere. The exception
    is exit, which is the only action where it is named. With `only_mentioned`, a state has just those named
    there.
    """
    episodes, states = log.episodes, log.episodes.state_names
    state_index, spellings = index_finder("state", states), dict[str, str]()

    def spelt(action: object) -> str:
        return spellings.setdefault(str(action).casefold(), str(action))

    spellings |= {name.casefold(): name for name in reversed(episodes.action_names)}
    named: list[dict[str, None]] = [{} for _ in states]
    for state, action in zip(episodes.state.tolist(), episodes.action.tolist(), strict=True):
        named[state][episodes.action_names[action]] = None
    for step, action in log.next_actions.items():
        if episodes.next_state[step] >= 0:
            named[episodes.next_state[step]][spelt(action)] = None
    for state, action in mentioned:
        named[state_index(state)][spelt(action)] = None

    by_state = dict(actions) if isinstance(actions, Mapping) else {None: actions}
    everywhere = by_state.pop(None, None)
    lists = [everywhere or (), *by_state.values()]
    if any(isinstance(each, str) for each in lists) or not all(by_state.values()):
        raise ValueError(
            'actions is a list of names, such as ["left", "right"], or a dict of such lists by state.'
        )
    usual = list(map(spelt, everywhere or (a for row in named for a in row if a.casefold() != EXIT)))
    legal = [
        list(row)
        if row and ((only_mentioned and not everywhere) or all(a.casefold() == EXIT for a in row))
        else usual or [EXIT]
        for row in named
    ]
    if not everywhere:
        legal = [list(dict.fromkeys([*row, *own])) for row, own in zip(legal, named, strict=True)]
    for state, listed in by_state.items():
        legal[state_index(state)] = list(map(spelt, listed or ()))
    for state, (row, own) in enumerate(zip(legal, named, strict=True)):
        for action in own.keys() - row:
            raise ValueError(f"{action!r} is named in state {states[state]!r}, but is not among its actions.")

    order = [
        *map(spelt, everywhere or ()),
        *episodes.action_names,
        *(action for row in legal for action in row),
    ]
    names = {action: index for index, action in enumerate(dict.fromkeys(order))}
    check_size(len(states), len(names))
    pairs = np.array(
        [(state, names[action]) for state, row in enumerate(legal) for action in dict.fromkeys(row)]
    )
    # Every action loops back. The learner reads only which are legal, and the log says what happens.
    world = MDP(
        len(states),
        len(names),
        state=pairs[:, 0],
        action=pairs[:, 1],
        next_state=pairs[:, 0],
        state_names=states,
        action_names=list(names),
    )
    return world, _sentence(
        states, [sorted(set(row), key=names.__getitem__) for row in legal], actions is None
    )


def _sentence(states: Sequence[str], legal: list[list[str]], is_assumed: bool) -> str:
    groups: dict[str, list[str]] = {}
    for state, row in zip(states, legal, strict=True):
        groups.setdefault(", ".join(row), []).append(state)
    lead = "The actions are taken to be" if is_assumed else "The actions are"
    if len(groups) == 1:
        return f"{lead} {next(iter(groups))} in every state."
    largest = max(groups.values(), key=len)
    places = [
        f"{row} in "
        f"{'the other states' if group is largest and len(group) > _MOST_STATES_LISTED else ', '.join(group)}"
        for row, group in sorted(groups.items(), key=lambda item: len(item[1]))
    ]
    return f"{lead} {'; '.join(places)}."
