"""Episodes from a CSV file with one row per step."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from rl_agents.episodes.log import COLUMNS, TERMINATED, USUAL_ACTIONS, Episodes
from rl_envs.files.columns import CsvColumns
from rl_envs.files.tables import read_table
from rl_envs.support.cells import evenly_spaced, is_word, read_name, read_number, same_or_different, trimmed

LogSource = Episodes | Iterable[Iterable[Sequence[object]]] | str | os.PathLike[str]


def read_episodes(path: str | os.PathLike[str]) -> Episodes:
    """Read a CSV file with the columns episode, state, action, next_state and reward.

    An empty next_state ends the episode. An episode whose last row has a next_state was cut short.
    With no episode column, the rows are separate transitions. An optional probability column says how
    likely each action was to be taken.

    Args:
        path: The file.

    Raises:
        ValueError: With the row and the cause of any fault.
    """
    table = read_table(
        path, COLUMNS[1:], optional=("episode", "terminated", "done"), doubtful=["probability"]
    )
    table.require("state", "action", "reward")
    (reward,) = table.numbers("reward")
    separate = "episode" not in table.columns
    last = np.ones(len(reward), bool) if separate else _last_steps(table)
    state_names, (state, next_state) = table.names("state", "next_state")
    action_names, (action,) = table.names("action", usual=USUAL_ACTIONS)
    if "terminated" in table.columns:
        next_state[table.flags("terminated")] = TERMINATED
    elif "done" in table.columns:
        table.refuse(
            table.flags("done") & (next_state != TERMINATED),
            "'done' does not say whether the episode ended or was cut short. Name the column 'terminated' "
            "if it ended, or remove the column and leave next_state empty only where it ended",
        )
    columns = state_names, action_names, state, action, next_state, reward, last
    episodes = Episodes(
        *columns, probability=_probabilities(table), separate=separate, source=table.source, rows=table.rows
    )
    _check_merged_spellings(table, episodes)
    return episodes


def as_episodes(source: LogSource) -> Episodes:
    """A log from `Episodes`, a CSV file, or lists of (state, action, next state, reward)."""
    if isinstance(source, str | os.PathLike):
        return read_episodes(source)
    return source if isinstance(source, Episodes) else Episodes.from_steps(source)


def _probabilities(table: CsvColumns) -> NDArray[np.float64] | None:
    if "probability" not in table.columns or table.columns["probability"].blank().all():
        return None
    table.require("probability")
    return table.numbers("probability")[0]


def _last_steps(table: CsvColumns) -> NDArray[np.bool_]:
    """Which rows end an episode. A blank label, as under a merged cell, repeats the one above."""
    labelled = ~table.columns["episode"].blank()
    table.refuse(~labelled[:1], "the episode is empty")
    labels = table.only(labelled)
    if any(map(_is_number, labels.columns["episode"].cells)):
        # Among numbers, a stray word is a slip that would cut an episode in two.
        episode = np.unique(labels.numbers("episode")[0], return_inverse=True)[1]
    else:
        episode = labels.names("episode")[1][0]
    episode = episode[labelled.cumsum() - 1]

    changes = episode[1:] != episode[:-1]
    firsts = np.flatnonzero(np.append(True, changes))
    returning = np.delete(firsts, np.unique(episode[firsts], return_index=True)[1])
    if returning.size:
        first = returning[0]
        earlier = table.rows[(episode == episode[first]).argmax()]
        raise table.error(
            first,
            f"episode {table.cell('episode', first)} began in row {earlier} and comes back after another. "
            "Keep each episode's rows together, and give each episode a label of its own",
        )
    return np.append(changes, True)


def _is_number(cell: str) -> bool:
    try:
        read_number(cell)
    except ValueError:
        return False
    return True


def _check_merged_spellings(table: CsvColumns, episodes: Episodes) -> None:
    """Refuse a and A as one state if the log enters and leaves each, but never one as the other."""
    states, next_states = table.columns["state"], table.columns["next_state"]
    code_of: dict[str, int] = {}
    left, entered = (
        np.array(
            [code_of.setdefault(read_name(cell), len(code_of)) if trimmed(cell) else -1 for cell in cells]
        )[codes]
        for cells, codes in (states, next_states)
    )
    if len(code_of) == len(episodes.state_names):
        return
    steps = np.flatnonzero(~episodes.last[:-1]) + 1
    shown_alike = episodes.state[steps[left[steps] != entered[steps - 1]]]
    steps = steps[~np.isin(episodes.state[steps], shown_alike)]
    first_with: dict[int, int] = {}
    for step in np.sort(steps[np.unique(left[steps], return_index=True)[1]]).tolist():
        first = first_with.setdefault(episodes.state[step], step)
        one, other = table.cell("state", first), table.cell("state", step)
        if evenly_spaced(one) != evenly_spaced(other) and not (is_word(one) and is_word(other)):
            raise table.error(step, same_or_different(one, other))
