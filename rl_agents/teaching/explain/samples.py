"""The steps that `explain` works on, as an instructor gives them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from rl_agents.episodes import Episodes, read_episodes
from rl_agents.teaching.state_names import CELL, END
from rl_envs.support.cells import read_number

Steps = Episodes | str | os.PathLike[str] | Iterable[Sequence[object]]
_FORM = "A sample is written s,a,s′,r, as in B,left,A,-4. SARSA's may end with a′, and TD's may leave out a."
_OTHER_LENGTH = {"td": 3, "direct-evaluation": 3, "sarsa": 5}  # that a method's samples may have, besides 4
_POLICY_ACTION = "π"  # of a sample (s, s′, r)
_HIDE, _SHOW = str.maketrans("(,)", "\1\2\3"), str.maketrans("\1\2\3", "(,)")


class Log(NamedTuple):
    """The steps to explain."""

    episodes: Episodes
    next_actions: Mapping[int, str]  # a′ by the index of the step, where a sample gave it
    is_bare: bool  # given as samples, with no episodes marked


def read_log(
    steps: Steps, method: str, state_named: Callable[[str], str], world_states: Collection[str]
) -> Log:
    """From a log, its file, a list of episodes or a list of samples. `state_named` looks up a cell's name."""
    if isinstance(steps, str | os.PathLike):
        steps = read_episodes(steps)
    log = Log(steps, {}, False) if isinstance(steps, Episodes) else _from_lists([*map(list, steps)], method)
    episodes = log.episodes
    if not episodes.n_steps:
        raise ValueError("There is nothing to explain: the episodes have no steps.")

    # Our handouts write "end" for an episode's end, so a log that is copied from one does too.
    real = {*world_states, *(episodes.state_names[state] for state in episodes.state.tolist())}
    names = {
        n: None if n.casefold() == END and n not in real else state_named(n) for n in episodes.state_names
    }
    if all(old == new for old, new in names.items()):
        return log
    renamed = ([(names[s], a, to and names[to], r) for s, a, to, r in episode] for episode in episodes)
    return log._replace(episodes=Episodes.from_steps(renamed))


def parse_samples(text: str) -> list[list[object]]:
    """From "B,left,A,-4", or several in brackets or between semicolons."""
    samples = []
    # A cell's own brackets and comma are hidden while the text is cut up.
    for chunk in re.split(r"[();\n]", CELL.sub(lambda cell: cell[0].translate(_HIDE), text)):
        if chunk.strip(", "):
            fields: list[object] = [field.strip().translate(_SHOW) or None for field in chunk.split(",")]
            reward = min(3, len(fields) - 1)
            try:
                fields[reward] = read_number(str(fields[reward]))
            except ValueError:
                raise ValueError(
                    f"{chunk.strip().translate(_SHOW)!r} has no reward in its place. {_FORM}"
                ) from None
            samples.append(fields)
    return samples


def _from_lists(lists: list[list[Any]], method: str) -> Log:
    """From episodes, or from samples. A sample that starts where the last one led continues its episode."""
    if not any(each and isinstance(each[-1], Real | str) for each in lists):
        return Log(Episodes.from_steps(lists), {}, False)
    episodes: list[list[list[Any]]] = []
    for sample in lists:
        if len(sample) not in (4, _OTHER_LENGTH.get(method)):
            raise ValueError(f"The sample {tuple(sample)} has {len(sample)} parts. {_FORM}")
        step = [sample[0], _POLICY_ACTION, *sample[1:]] if len(sample) == 3 else sample[:4]
        if not episodes or episodes[-1][-1][2] != step[0]:
            episodes.append([])
        episodes[-1].append(step)
    next_actions = {place: str(sample[4]) for place, sample in enumerate(lists) if sample[4:] and sample[4]}
    return Log(Episodes.from_steps(episodes), next_actions, True)
