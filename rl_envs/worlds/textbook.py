"""Small examples from Sutton and Barto's 2nd edition, each as a function of state and action."""

from __future__ import annotations

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

from rl_envs.mdp import MDP
from rl_envs.support.validation import number, whole_number

_PRIORITIES = (1, 2, 4, 8)


def gambler(*, goal: int = 100, heads: float = 0.4, gamma: float = 1.0) -> MDP:
    """Sutton and Barto, example 4.3. Stake some of your capital on a coin. Reaching the goal pays 1."""
    goal, heads = whole_number("goal", goal, 2, 2000), number("heads", heads, 0, 1)

    def stakes(capital: int) -> range:
        return range(1, min(capital, goal - capital) + 1)

    def transitions(capital: int, stake: int) -> Iterator[tuple[float, int, float]]:
        yield heads, capital + stake, float(capital + stake == goal)
        yield 1 - heads, capital - stake, 0.0

    return MDP.from_function(transitions, start=goal // 2, actions=stakes, gamma=gamma)


class Queue(NamedTuple):
    """What access control decides on: the next customer's priority, and the free servers."""

    priority: int
    free_servers: int


def access_control(*, servers: int = 10, free_probability: float = 0.06, gamma: float = 0.99) -> MDP:
    """Sutton and Barto, example 10.2. A customer pays their priority, and keeps a server busy a while."""
    servers, p = whole_number("servers", servers, 1, 500), number("free_probability", free_probability, 0, 1)

    def choices(queue: Queue) -> list[str]:
        return ["reject", "accept"] if queue.free_servers else ["reject"]

    def transitions(queue: Queue, choice: str) -> Iterator[tuple[float, Queue, float]]:
        accepted = choice == "accept"
        busy = servers - queue.free_servers + accepted
        for freed in range(busy + 1):
            binomial = comb(busy, freed) * p**freed * (1 - p) ** (busy - freed)
            for priority in _PRIORITIES:
                after = Queue(priority, servers - busy + freed)
                yield binomial / len(_PRIORITIES), after, accepted * queue.priority

    start = {Queue(priority, servers): 1 / len(_PRIORITIES) for priority in _PRIORITIES}
    return MDP.from_function(transitions, start=start, actions=choices, gamma=gamma)


def baird(*, gamma: float = 0.99) -> MDP:
    """Sutton and Barto, figure 11.1. Dashed leads to one of six states, and solid to the seventh."""

    def transitions(state: str, action: str) -> Iterator[tuple[float, str, float]]:
        targets = states[:6] if action == "dashed" else states[6:]
        for target in targets:
            yield 1 / len(targets), target, 0.0

    states = [f"S{index}" for index in range(1, 8)]
    start = dict.fromkeys(states, 1 / len(states))
    return MDP.from_function(transitions, start=start, actions=["dashed", "solid"], gamma=gamma)
