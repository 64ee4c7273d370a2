"""Random problems on each topic. A draft of None is one that turned out to teach nothing."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from rl_agents.teaching.documents.model import Block, Table
from rl_agents.teaching.explain.explanation import TITLES
from rl_agents.teaching.explain.worked_learning import END, step_text, values_table
from rl_envs import MDP

STATES, _ACTIONS = ("A", "B", "C"), ("left", "right")
_REWARDS = (-4, -3, -2, -1, 1, 2, 3, 4, 6, 8)
_STARTING_VALUES = (-4, -2, 0, 2, 4, 6, 8)
_ENDS = f"“{END}” means that the episode is over, and nothing follows it."

Draft = tuple[list[Block], dict[str, Any]]  # the problem, and the arguments of `explain` that solve it


class Dice:
    """Uses only `random()`, the one method whose results Python promises never to change."""

    def __init__(self, seed: str) -> None:
        self.uniform = random.Random(seed).random

    def pick(self, options: Sequence[Any]) -> Any:
        return options[int(self.uniform() * len(options))]

    def distinct(self, options: Sequence[Any], count: int) -> list[Any]:
        left = list(options)
        return [left.pop(self.pick(range(len(left)))) for _ in range(count)]


def _episodes(dice: Dice, lengths: Sequence[int], states: Sequence[str], actions: Any) -> list[Any]:
    """`actions` maps a state to those that may be taken. The same step always pays the same."""
    rewards: dict[Any, int] = {}
    episodes = []
    for length in lengths:
        path = [dice.pick(states)]
        while len(path) < length:
            path.append(dice.pick([state for state in states if state != path[-1]]))
        moves = [
            (here, dice.pick(actions[here]), there)
            for here, there in zip(path, [*path[1:], None], strict=True)
        ]
        episodes.append([(*move, rewards.setdefault(move, dice.pick(_REWARDS))) for move in moves])
    return episodes


def _visited(episodes: list[Any]) -> set[str]:
    return {step[0] for episode in episodes for step in episode}


def _listing(episodes: list[Any]) -> list[Block]:
    texts = [", ".join(step_text(*step) for step in steps) for steps in episodes]
    lead = f"An agent took these steps (s, a, s′, r), in order. {_ENDS}"
    return [lead, *(f"Episode {number}: {text}" for number, text in enumerate(texts, 1))]


def _passive(dice: Dice, topic: str) -> Draft | None:
    policy = {state: [dice.pick(_ACTIONS)] for state in STATES}
    episodes = _episodes(dice, (3, 2) if topic == "td" else (3, 2, 3), STATES, policy)
    gamma = dice.pick((1, 0.5))
    if len(_visited(episodes)) < len(STATES):
        return None
    if topic == "direct-evaluation":
        task = f"With γ = {gamma}, find V for each state by direct evaluation. Count every visit."
        return [*_listing(episodes), task], {"episodes": episodes, "gamma": gamma}
    initial = {state: dice.pick(_STARTING_VALUES) for state in STATES}
    task = (
        f"Apply TD(0) to each step in turn, with α = 0.5 and γ = {gamma}, from the values below. "
        "Give the final V."
    )
    blocks = [*_listing(episodes), task, values_table(initial, topic)]
    return blocks, {"episodes": episodes, "gamma": gamma, "learning_rate": 0.5, "initial": initial}


def _control(dice: Dice, topic: str) -> Draft | None:
    episodes = _episodes(dice, (3, 2), STATES, dict.fromkeys(STATES, _ACTIONS))
    initial = {
        state: dict(zip(_ACTIONS, dice.distinct(_STARTING_VALUES, 2), strict=True)) for state in STATES
    }
    gamma, (state, action, *_) = dice.pick((1, 0.5, 0.9)), episodes[0][1]
    # The second action is not the greedy one, so that mixing up Q-learning and SARSA shows.
    if len(_visited(episodes)) < len(STATES) or initial[state][action] == max(initial[state].values()):
        return None
    task = (
        f"Apply {TITLES[topic]} to each step in turn, with α = 0.5 and γ = {gamma}, from the values below. "
        "Give the final Q, and the greedy action in each state."
    )
    blocks = [*_listing(episodes), task, values_table(initial, topic)]
    return blocks, {"episodes": episodes, "gamma": gamma, "learning_rate": 0.5, "initial": initial}


def _model(dice: Dice, topic: str) -> Draft | None:
    actions = {"A": _ACTIONS, "B": [dice.pick(_ACTIONS)], "C": [dice.pick(_ACTIONS)]}
    episodes = _episodes(dice, (3, 2, 3, 2), STATES, actions)
    task = "Estimate T(s, a, s′) and R(s, a, s′) for each outcome that was seen."
    return [*_listing(episodes), task], {"episodes": episodes}


def _approximate(dice: Dice, topic: str) -> Draft | None:
    states, names = STATES[:2], ("f1", "f2")
    episodes = _episodes(dice, (2,), states, dict.fromkeys(states, _ACTIONS))
    vectors = dice.distinct([(x, y) for x in (-1, 0, 1, 2) for y in (-1, 0, 1, 2) if x or y], 4)
    pairs = [(state, action) for state in states for action in _ACTIONS]
    features = {
        pair: dict(zip(names, vector, strict=True)) for pair, vector in zip(pairs, vectors, strict=True)
    }
    initial = dict(zip(names, dice.distinct((-2, -1, 1, 2, 3, 4), 2), strict=True))
    gamma, learning_rate = dice.pick((1, 0.5)), dice.pick((0.5, 0.1))
    blocks = [
        "Q(s, a) is a weighted sum of two features:",
        Table(("s", "a", *names), [(*pair, *amounts.values()) for pair, amounts in features.items()]),
        *_listing(episodes),
        f"Apply approximate Q-learning to each step in turn, with α = {learning_rate} and γ = {gamma}, "
        "from the weights below. Give the final weights.",
        values_table(initial, topic),
    ]
    settings = {"gamma": gamma, "learning_rate": learning_rate, "initial": initial, "features": features}
    return blocks, {"episodes": episodes, **settings}


def _planning(dice: Dice, topic: str) -> Draft | None:
    names, rows = (*STATES, END), []
    for state in range(len(STATES)):
        # A policy's equations can be solved one at a time if no step leads back to an earlier state.
        reachable = range(state if topic == "policy-iteration" else 0, len(names))
        for action, chances in enumerate(dice.distinct([(1,), dice.pick([(0.5, 0.5), (0.8, 0.2)])], 2)):
            for there, chance in zip(dice.distinct(reachable, len(chances)), chances, strict=True):
                rows.append((state, action, there, chance, dice.pick(_REWARDS)))
    keys = ("state", "action", "next_state", "probability", "reward")
    columns: Any = dict(zip(keys, zip(*rows, strict=True), strict=True))
    gamma = 0.5 if topic == "policy-iteration" else dice.pick((1, 0.5, 0.9))
    world = MDP(len(names), len(_ACTIONS), **columns, gamma=gamma, state_names=names, action_names=_ACTIONS)
    table = Table(
        ("s", "a", "s′", "T", "R"), [(names[s], _ACTIONS[a], names[t], *rest) for s, a, t, *rest in rows]
    )
    blocks: list[Block] = [f"An MDP has γ = {gamma} and these transitions. {_ENDS}", table]
    if topic == "value-iteration":
        task = (
            "From V = 0, do two sweeps of value iteration, each reading only the values from before it. "
            "Give V after each sweep, and the action that gives each state its value in the second."
        )
        return [*blocks, task], {"world": world, "sweeps": 2}
    policy = {state: dice.pick(_ACTIONS) for state in STATES}
    task = (
        f"Run policy iteration from the policy {', '.join(f'{a} in {s}' for s, a in policy.items())}, "
        "until no action changes. Give the exact V and the improved policy in each round."
    )
    return [*blocks, task], {"world": world, "policy": policy}


DRAFTS: dict[str, Callable[[Dice, str], Draft | None]] = {
    "direct-evaluation": _passive,
    "td": _passive,
    "q-learning": _control,
    "sarsa": _control,
    "model-estimation": _model,
    "approximate-q": _approximate,
    "value-iteration": _planning,
    "policy-iteration": _planning,
}
