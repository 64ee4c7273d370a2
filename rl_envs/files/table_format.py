"""Any MDP as the keys of a world file, and back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rl_envs.mdp import MDP, check_size
from rl_envs.outcomes.details import start_by_name
from rl_envs.support.labels import as_key, checked_names, numbers_in
from rl_envs.support.names import index_finder
from rl_envs.support.validation import inside, known_keys, number, of_type, whole_number

NEW_IN_VERSION_2 = ("state_values", "action_values", "caveat", "samples")
TABLE_KEYS = ("gamma", "start", "states", "actions", "exits", "masked", "transitions", *NEW_IN_VERSION_2)
MAX_TRANSITIONS = 3_000_000
_REQUIRED = ("state", "action", "next_state")
_DEFAULTS = {"probability": 1.0, "reward": 0.0, "noise": 0.0, "terminated": False}
_COLUMNS = (*_REQUIRED, *_DEFAULTS)

Lookup = Callable[[Any], int]


def mdp_from_keys(keys: dict[str, Any]) -> MDP:
    """The MDP that the keys of a world file describe."""
    states, state_index = _names(keys, "state")
    actions, action_index = _names(keys, "action")
    check_size(len(states), len(actions))
    rows = []
    for index, row in enumerate(of_type("transitions", keys["transitions"], list, "a list of tables")):
        with inside("transitions", index):
            rows.append(_transition(row, state_index, action_index))
    with inside("exits"):
        exits = [*map(state_index, of_type("exits", keys.get("exits", []), list, "a list of states"))]
    mask = np.ones((len(states), len(actions)), bool)
    for state, masked in of_type("masked", keys.get("masked", {}), dict, "a table of states").items():
        with inside("masked", state):
            row = state_index(state)
            for action in of_type(state, masked, list, "a list of actions"):
                mask[row, action_index(action)] = False
    with inside("start"):
        start = _start(keys.get("start", states[0]), state_index, len(states))
    mdp = MDP(
        len(states),
        len(actions),
        **dict(zip(_COLUMNS, zip(*rows, strict=True) if rows else [()] * len(_COLUMNS), strict=True)),
        start=start,
        gamma=number("gamma", keys["gamma"], 0, 1) if "gamma" in keys else None,
        state_names=states,
        action_names=actions,
        exits=exits,
        mask=mask,
        states=_read_values(keys, "state_values") or numbers_in(states),
        actions=_read_values(keys, "action_values") or numbers_in(actions),
    )
    if "caveat" not in keys:
        return mdp
    samples = whole_number("samples", keys["samples"], 1) if "samples" in keys else None
    return mdp.marked(of_type("caveat", keys["caveat"], str, "text in quotes"), samples)


def mdp_keys(mdp: MDP) -> dict[str, Any]:
    """What `mdp_from_keys` turns back into `mdp`."""
    if mdp.probability.size > MAX_TRANSITIONS:
        raise ValueError(
            f"{mdp.probability.size:,} transitions is past a file's limit of {MAX_TRANSITIONS:,}."
        )
    states, actions = np.array(mdp.state_names, object), np.array(mdp.action_names, object)
    state, action = np.divmod(mdp.pair, mdp.n_actions)
    ends = mdp.terminated & ~mdp.terminal[mdp.next_state]
    names = states[state], actions[action], states[mdp.next_state]
    columns = *names, mdp.probability, mdp.reward, mdp.noise, ends
    rows = zip(*(column[~mdp.terminal[state]].tolist() for column in columns), strict=True)
    masked = mdp.legal & ~mdp.mask
    return {
        "gamma": mdp.gamma,
        "states": states.tolist(),
        "actions": actions.tolist(),
        "state_values": _written_values(mdp.states, mdp.state_names),
        "action_values": _written_values(mdp.actions, mdp.action_names),
        **{key: getattr(mdp, key) for key in ("caveat", "samples") if getattr(mdp, key)},
        "exits": states[mdp.exits].tolist(),
        "transitions": [
            {key: value for key, value in zip(_COLUMNS, row, strict=True) if value != _DEFAULTS.get(key)}
            for row in rows
        ],
        "start": {states[s]: float(mdp.start[s]) for s in np.flatnonzero(mdp.start)},
        "masked": {states[s]: actions[masked[s]].tolist() for s in np.flatnonzero(masked.any(axis=1))},
    }


def _written_values(values: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """The user's own values, if they say more than the names and are numbers, text or tuples of those."""
    are_names = values == range(len(values)) or all(isinstance(value, str) for value in values)
    are_names = are_names or list(values) == numbers_in(names)
    return list(values) if not are_names and all(map(_fits_toml, values)) else []


def _fits_toml(value: Any) -> bool:
    return all(map(_fits_toml, value)) if isinstance(value, tuple) else type(value) in (int, float, bool, str)


def _read_values(keys: dict[str, Any], key: str) -> list[Any] | None:
    return list(map(as_key, of_type(key, keys[key], list, "a list"))) if key in keys else None


def _names(keys: dict[str, Any], kind: str) -> tuple[tuple[str, ...], Lookup]:
    """The declared states or actions, and a function from one's name to its index."""
    key = f"{kind}s"
    if key not in keys:
        raise ValueError(f'A world with transitions must list its {key}, as in {key} = ["a", "b"].')
    listed = of_type(key, keys[key], list, "a list of names")
    for name in listed:
        of_type(key, name, str | int, "names")
    with inside(key):
        names = checked_names(kind, listed, len(listed))
    return names, index_finder(kind, names)


def _transition(row: Any, state_index: Lookup, action_index: Lookup) -> tuple[Any, ...]:
    row = _DEFAULTS | known_keys(of_type("A transition", row, dict, "a table"), _COLUMNS)
    if missing := [key for key in _REQUIRED if key not in row]:
        raise ValueError(f"The transition has no {missing[0]}.")
    return (
        state_index(row["state"]),
        action_index(row["action"]),
        state_index(row["next_state"]),
        *(number(key, row[key]) for key in ("probability", "reward", "noise")),
        of_type("terminated", row["terminated"], bool, "true or false"),
    )


def _start(start: Any, state_index: Lookup, n_states: int) -> Any:
    """A state's name, or probabilities by name or in order."""
    if isinstance(start, list | tuple | np.ndarray):
        return [number("start", probability, 0, 1) for probability in start]
    return start_by_name(start, state_index, n_states)
