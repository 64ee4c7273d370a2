"""An MDP from a CSV table with one row per outcome."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.files.columns import BLANK, CsvColumns
from rl_envs.files.tables import read_table
from rl_envs.mdp import MDP, PROBABILITY_TOLERANCE, check_size
from rl_envs.outcomes.details import start_by_name
from rl_envs.support.cells import folded, is_verbatim, is_word, read_name, same_or_different
from rl_envs.support.labels import numbers_in
from rl_envs.support.names import index_finder, unknown_name

COLUMNS = ("state", "action", "next_state", "probability", "reward")
OPTIONAL_COLUMNS = ("noise", "terminated", "done", "gamma")
_ENDINGS = ("end", "ends", "ended")  # these count only if they hold nothing but true and false


class _Links(NamedTuple):
    """The table's names, and its rows as indices into them."""

    state_names: list[str]
    action_names: list[str]
    state: NDArray[np.int64]
    action: NDArray[np.int64]
    next_state: NDArray[np.int64]


def read_transition_table(path: str | os.PathLike[str], gamma: float | None = None, start: Any = None) -> MDP:
    """The MDP of a table with the `COLUMNS`, and any of the `OPTIONAL_COLUMNS`.

    States and actions are numbered in the order of their first rows. A state's legal actions are those
    that it has rows for. An empty next_state ends the episode, and a row with only a state's name
    declares that state terminal. `start` is a name, an index unless the names are numbers, or
    probabilities by index or by name. The default is the first state that has an action.
    """
    table = read_table(path, COLUMNS, OPTIONAL_COLUMNS, doubtful=_ENDINGS)
    table.require("state")
    moves = ~np.logical_and.reduce([table.columns[heading].blank() for heading in COLUMNS[1:]])
    if not moves.any():
        raise table.error(0, "a terminal state is declared, but no row has an action")
    outcomes = table.only(moves)
    outcomes.require("action", "probability", "reward")
    numbers = _read_numbers(outcomes)
    links = _read_links(table, moves, numbers["probability"])
    if start is None or isinstance(start, str):
        _check_for_typos(table, links, start)
    if isinstance(start, str | Mapping):
        start = start_by_name(start, index_finder("start state", links.state_names), len(links.state_names))

    state, next_state = links.state[moves], links.next_state[moves]
    terminated = next_state == BLANK
    for heading in {"terminated", "done", *filter(outcomes.has_flags, _ENDINGS)} & set(table.columns):
        terminated |= outcomes.flags(heading)
    return MDP(
        len(links.state_names),
        len(links.action_names),
        state=state,
        action=links.action[moves],
        next_state=np.where(next_state == BLANK, state, next_state),
        probability=numbers["probability"],
        reward=numbers["reward"],
        noise=numbers.get("noise", 0.0),
        terminated=terminated,
        start=links.state_names[state[0]] if start is None else start,
        gamma=_listed_gamma(table) if gamma is None else gamma,
        state_names=links.state_names,
        action_names=links.action_names,
        states=numbers_in(links.state_names),
        actions=numbers_in(links.action_names),
    )


def _listed_gamma(table: CsvColumns) -> float | None:
    if "gamma" not in table.columns or (listed := table.only(~table.columns["gamma"].blank())).rows.size == 0:
        return None
    (gammas,) = listed.numbers("gamma")
    listed.refuse(gammas != gammas[0], "gamma differs from the one above, but a world has only one")
    listed.refuse((gammas < 0) | (gammas > 1), "gamma is not from 0 to 1")
    return float(gammas[0])


def _read_numbers(outcomes: CsvColumns) -> dict[str, NDArray[np.float64]]:
    headings = ["probability", "reward", *outcomes.columns.keys() & {"noise"}]
    numbers = dict(zip(headings, map(np.nan_to_num, outcomes.numbers(*headings)), strict=True))
    probability = numbers["probability"]
    if (wrong := (probability < 0) | (probability > 1 + PROBABILITY_TOLERANCE)).any():
        first = wrong.argmax()
        raise outcomes.error(first, f"the probability {probability[first]:.10g} is not from 0 to 1")
    if "noise" in numbers:
        outcomes.refuse(numbers["noise"] < 0, "the noise is negative, but it is a standard deviation")
    return numbers


def _read_links(table: CsvColumns, moves: NDArray[np.bool_], probability: NDArray[np.float64]) -> _Links:
    """Where both a and A have rows, they are one state or two according to which reading makes an MDP."""

    def reading(distinct: Collection[str]) -> _Links | ValueError:
        state_names, (state, next_state) = table.names("state", "next_state", distinct=distinct)
        links = _Links(state_names, action_names, state, action, next_state)
        fault = _fault_in_states(table, links, moves) or _fault_in_sums(table, links, moves, probability)
        return fault or links

    action_names, (action,) = table.names("action")
    chosen = reading(())
    spellings = dict.fromkeys(map(read_name, table.columns["state"].cells))
    if len(set(map(folded, spellings))) < len(spellings) and isinstance(apart := reading(spellings), _Links):
        if isinstance(chosen, ValueError):
            return apart
        for index in np.unique(apart.state, return_index=True)[1]:
            one, other = chosen.state_names[chosen.state[index]], apart.state_names[apart.state[index]]
            if one != other and not (is_word(one) and is_word(other)):
                raise table.error(index, same_or_different(one, other))
    if isinstance(chosen, ValueError):
        raise chosen
    return chosen


def _fault_in_states(table: CsvColumns, links: _Links, moves: NDArray[np.bool_]) -> ValueError | None:
    names, n_declared = links.state_names, links.state.max() + 1
    if (unknown := links.next_state >= n_declared).any():
        first = unknown.argmax()
        hint = unknown_name("state", names[links.next_state[first]], names[:n_declared])
        rule = "To declare a terminal state, give it a row with only its name."
        return table.error(first, f"the next_state has no rows of its own. {hint} {rule}")
    if (both := ~moves & np.isin(links.state, links.state[moves])).any():
        first = both.argmax()
        other = table.rows[(moves & (links.state == links.state[first])).argmax()]
        name = names[links.state[first]]
        return table.error(first, f"{name!r} is declared terminal, but it has an action in row {other}")
    return None


def _fault_in_sums(
    table: CsvColumns, links: _Links, moves: NDArray[np.bool_], probability: NDArray[np.float64]
) -> ValueError | None:
    try:
        check_size(len(links.state_names), len(links.action_names))
    except ValueError as fault:
        return ValueError(f"{table.source} is too large: {fault}")
    indices = np.flatnonzero(moves)
    pair = np.unique((links.state * len(links.action_names) + links.action)[moves], return_inverse=True)[1]
    total = np.bincount(pair, probability)[pair]
    if not (wrong := abs(total - 1) > PROBABILITY_TOLERANCE).any():
        return None
    first = wrong.argmax()
    group = indices[pair == pair[first]]
    state, action = links.state_names[links.state[group[0]]], links.action_names[links.action[group[0]]]
    cause = f"the probabilities of state {state!r}, action {action!r} sum to {total[first]:.10g}, not 1"
    if group.size > 1:
        cause += f" (rows {', '.join(map(str, table.rows[group[:10]]))}{', …' if group.size > 10 else ''})"
    if abs(total[first] - 1) < 0.02:
        cause += ". If they are rounded, write fractions such as 1/3"
    return table.error(group[0], cause)


def _check_for_typos(table: CsvColumns, links: _Links, start: str | None) -> None:
    """Refuse "wram", if nothing leads to it and its actions are just what "warm" lacks."""
    names = links.state_names
    reached = np.isin(np.arange(len(names)), links.next_state[links.next_state != links.state])
    first = links.state[(links.action != BLANK).argmax()]
    meant = {folded(read_name(cell)) for cell in table.columns["state"].cells if is_verbatim(cell)}
    meant.add(folded(start or ""))
    words = {folded(name): state for state, name in enumerate(names) if is_word(name)}
    suspects = {word: state for word, state in words.items() if not reached[state] and word not in meant}
    if not suspects:
        return
    actions = defaultdict(set)
    for state, action in zip(links.state.tolist(), links.action.tolist(), strict=True):
        actions[state].add(action)
    for word, state in words.items():
        for typo in _typos(word):
            for wrong, right in ((suspects.get(typo), state), (suspects.get(word), words.get(typo))):
                if wrong is None or right is None or wrong == right or not (reached[right] or right == first):
                    continue
                if BLANK not in actions[wrong] | actions[right] and actions[wrong].isdisjoint(actions[right]):
                    cause = f"nothing leads to the state {names[wrong]!r}. Did you mean {names[right]!r}?"
                    advice = f"If not, put an apostrophe before it: '{names[wrong]}"
                    raise table.error((links.state == wrong).argmax(), f"{cause} {advice}")


def _typos(word: str) -> Iterator[str]:
    """The word with one letter left out, or two swapped."""
    for at, letter in enumerate(word):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at + 1 : at + 2] + letter + word[at + 2 :]
