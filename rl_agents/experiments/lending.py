"""Giving each run a fresh env, where the user has given just one env object.

A copy of a user's env need not behave as it does: a wrapper's lambda goes on reading the original, and
`cell is WALL` turns false. So each run borrows the env itself, and it is put back as it was afterwards.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

import gymnasium as gym

from rl_agents.experiments.borrowing import open_no_window
from rl_agents.experiments.remaking import carry_over, lost_edits, plain_data
from rl_envs.building.branching.originals import Originals
from rl_envs.building.branching.sandbox import replace_by_copies
from rl_envs.building.inspection import can_be_simulated
from rl_envs.building.wrappers import layers, only_watches

_GIVE_A_FUNCTION = "Give a function that makes a new one each time."


class Lender:
    """Lends the env itself. A loan may begin within another, as scoring may within training."""

    def __init__(self, env: gym.Env) -> None:
        self.env = env
        self._loans: list[Originals] = []  # how the env was before each

    @contextmanager
    def fresh(self, shares_table: bool = False) -> Iterator[gym.Env]:
        """The env as the user gave it, for the length of a block."""
        self._loans.append(_as_it_is(self.env))
        try:
            self._loans[0].put_back()
            replace_by_copies(self._loans[0])
            open_no_window(self.env)
            yield self.env
        finally:
            self._loans.pop().put_back()


class Copier:
    """Hands out copies. Unlike loans, these can be used side by side in threads."""

    def __init__(self, env: gym.Env) -> None:
        try:
            self._template = copy.deepcopy(env)
        except (TypeError, copy.Error) as error:
            raise ValueError(
                f"Each run needs its own env, and this one cannot be copied: {error}. {_GIVE_A_FUNCTION}"
            ) from None

    def fresh(self, shares_table: bool = False) -> AbstractContextManager[gym.Env]:
        """A copy. It may share a toy-text table `P` that nobody will edit."""
        table = vars(self._template.unwrapped).get("P") if shares_table else None
        return closing(copy.deepcopy(self._template, {id(table): table}))


class Remaker(Copier):
    """For a simulator such as Box2D's, whose copy is a new env that is made from the same arguments."""

    def __init__(self, env: gym.Env) -> None:
        if not all(map(only_watches, layers(env))):
            raise ValueError(f"Each run needs its own env, and this one cannot be copied. {_GIVE_A_FUNCTION}")
        super().__init__(env)
        if lost := lost_edits(env):
            raise ValueError(f"A copy of this env would lose what {lost[0]!r} was set to. {_GIVE_A_FUNCTION}")
        self._data = plain_data(env)

    @contextmanager
    def fresh(self, shares_table: bool = False) -> Iterator[gym.Env]:
        with super().fresh() as env:
            carry_over(self._data, env)
            open_no_window(env)
            yield env


def supplier_of(env: gym.Env) -> Lender | Copier:
    """What gives each run this env afresh."""
    if can_be_simulated(env):  # it is all data, so a copy is sure to be true
        return Copier(env)
    originals = _as_it_is(env)
    try:
        uncopied = replace_by_copies(originals)
    finally:
        originals.put_back()
    return Remaker(env) if uncopied else Lender(env)


def _as_it_is(env: gym.Env) -> Originals:
    return Originals([*layers(env), env.unwrapped], (), follows_code=False)
