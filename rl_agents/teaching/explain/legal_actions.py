"""Which actions are legal in which state, when a log is all that is known of the world."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from rl_agents.teaching.explain.samples import Log
from rl_envs import MDP
from rl_envs.mdp import EXIT, check_size
from rl_envs.support.names import index_finder

Actions = Sequence[str] | Mapping[str | None, Sequence[str]]  # for every state, or by state
_MOST_STATES_LISTED = 12


def legal_actions(
    log: Log, given: Actions | None, mentioned: Iterable[tuple[str, str]], only_mentioned: bool
) -> dict[str, list[str]]:
    """Each state's actions, by name.

    Unless others are `given`, an action that is named anywhere can be taken everywhere. The exception is
    exit, which is legal only where it is named. With `only_mentioned`, every action is like that.

    Args:
        log: The steps, which name some actions.
        given: What the instructor said, with None for all the states.
        mentioned: The (state, action) pairs that the starting values or the features name.
        only_mentioned: Whether a state has just the actions that are named there.
    """
    episodes, states = log.episodes, log.episodes.state_names
    by_state = dict(given) if isinstance(given, Mapping) else {} if given is None else {None: given}
    if any(isinstance(listed, str) or not listed for listed in by_state.values()):
        raise ValueError('actions is a list of names, such as ["left", "right"], or such lists by state.')
    state_index = index_finder("state", states)
    spellings = {name.casefold(): name for name in episodes.action_names}

    def spelt(action: str) -> str:
        """As the log spells it."""
        return action if action in episodes.action_names else spellings.setdefault(action.casefold(), action)

    steps = list(chain.from_iterable(episodes))
    next_pairs = [(steps[place][2], action) for place, action in log.next_actions.items() if steps[place][2]]
    named: dict[str, list[str]] = {state: [] for state in states}
    for state, action in dict.fromkeys([*(step[:2] for step in steps), *next_pairs, *mentioned]):
        named[states[state_index(state)]].append(spelt(str(action)))
    listed = {key and states[state_index(key)]: [spelt(str(a)) for a in row] for key, row in by_state.items()}
    anywhere = [
        action
        for action in dict.fromkeys(chain(episodes.action_names, *named.values()))
        if action.casefold() != EXIT
    ]

    legal = {}
    for state, here in named.items():
        only_exits = all(action.casefold() == EXIT for action in here)
        if state in listed:
            actions = listed[state]
        elif here and (only_exits or (only_mentioned and None not in listed)):
            actions = here
        else:
            actions = listed.get(None) or [*anywhere, *here] or [EXIT]
        if illegal := set(here) - set(actions):
            raise ValueError(f"{min(illegal)!r} is named in state {state!r}, but is not among its actions.")
        legal[state] = list(dict.fromkeys(actions))
    return legal


def stand_in_world(legal: Mapping[str, Sequence[str]]) -> MDP:
    """A world in which every legal action loops back. A learner reads only its masks."""
    index = {action: place for place, action in enumerate(dict.fromkeys(chain(*legal.values())))}
    check_size(len(legal), len(index))
    pairs = [(state, index[action]) for state, row in enumerate(legal.values()) for action in row]
    states, actions = zip(*pairs, strict=True)
    return MDP(
        len(legal),
        len(index),
        state=states,
        action=actions,
        next_state=states,
        state_names=list(legal),
        action_names=list(index),
    )


def in_words(legal: Mapping[str, Sequence[str]], is_assumed: bool) -> str:
    """The sentence in which a handout states them."""
    groups: dict[str, list[str]] = {}
    for state, row in legal.items():
        groups.setdefault(", ".join(row), []).append(state)
    *rare, (usual, most) = sorted(groups.items(), key=lambda group: len(group[1]))
    elsewhere = ", ".join(most) if len(most) <= _MOST_STATES_LISTED else "the other states"
    places = [f"{row} in {', '.join(states)}" for row, states in rare]
    places.append(f"{usual} in {elsewhere if rare else 'every state'}")
    return f"The actions are {'taken to be ' * is_assumed}{'; '.join(places)}."
