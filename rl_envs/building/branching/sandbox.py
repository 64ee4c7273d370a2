"""An env to experiment on, whose whole state can be saved and restored. The user's own state is put aside."""

from __future__ import annotations

import copy
import gc
import sys
from collections.abc import Callable, Collection
from typing import Any, Self, TypeVar

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.constants import ConstantChangedError, Constants, Owner
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import Tree, attribute_path
from rl_envs.building.branching.unknown import Place, UnknownUsedError, Uses
from rl_envs.building.errors import UnreadableError
from rl_envs.building.wrappers import layers, only_watches
from rl_envs.support.tripwire import Tripwire

_BLIND_TO_TIME = (gym.RewardWrapper.step, gym.ObservationWrapper.step, gym.ActionWrapper.step)

Result = TypeVar("Result")


class Sandbox:
    """Within a `with` block, `env` works on copies of all its attributes, and draws from `generator`.

    The env and its wrappers stay the same objects, so that a function which refers to them, such as a lambda
    given to TransformReward, sees the experiment. Wrappers that only watch are passed by.
    Other objects that were there before are kept too, or `cell is WALL` and `room in exits` would turn false.

    Args:
        env: The user's env.
        generator: Takes the place of its `np_random`.
        paths: Where unknown values make their choices.
        keep_time_limit: Whether TimeLimit must run, although nothing outside it can see it truncate.
        changing: What is known to change, and so must be copied for each snapshot.
    """

    def __init__(
        self,
        env: gym.Env,
        generator: np.random.Generator,
        paths: Paths,
        keep_time_limit: bool = False,
        changing: Collection[Owner] = (),
    ) -> None:
        self.paths, self.uses, self.generator = paths, Uses(paths), generator
        self._all = [*layers(env), env.unwrapped]
        self.layers: list[gym.Env] = []
        for layer in layers(env):
            is_needed = keep_time_limit and isinstance(layer, gym.wrappers.TimeLimit)
            if is_needed or not only_watches(layer):
                self.layers.append(layer)
                keep_time_limit |= type(layer).step not in _BLIND_TO_TIME
        self.layers.append(env.unwrapped)
        self.env = self.layers[0]
        self._changing = changing
        self._holders: list[Any] = [*self.layers]  # of the attributes that are put aside

    def __enter__(self) -> Self:
        core, copier = self.layers[-1], self._new_snapshots()
        own = core._np_random
        is_replaced = isinstance(own, np.random.Generator | None)  # an old RandomState has other methods
        copier.on_generator = lambda rng: self.generator if is_replaced and rng is own else _copied(rng)
        copier.keeps = self._holds
        copies = copier.thaw_attributes(copier.freeze_attributes(self._holders))  # which grow meanwhile
        self._originals = [vars(holder) for holder in self._holders]
        self._set(copies)
        self.snapshots = self._new_snapshots()
        self.snapshots.uncopied = copier.uncopied
        vars(core).update({"_np_random": self.generator} if is_replaced else {})
        vars(core).update(_np_random_seed=None, render_mode=None)
        for layer in self.layers:
            for wire in [value for value in vars(layer).values() if type(value) is Tripwire]:
                wire.lift()  # the copy's, so training does not take the experiment for a use of its env
        return self

    def __exit__(self, *error: object) -> None:
        refusal = self.paths.refusal  # of a real step, where only what could not be copied is unknown
        name = self.name_of(refusal.places[0]) if isinstance(refusal, UnknownUsedError) else None
        self._set(self._originals)
        if name is not None:
            raise uncopyable(repr(name)) from None

    def share_constants(self, is_older: Callable[[Any], bool]) -> None:
        """From now on, copy only what is known to change, and the objects that are made later."""
        self.constants = Constants(self._new_snapshots())
        for holder in self._holders[len(self.layers) :]:
            self._watches(holder)
        for index, layer in enumerate(self.layers):
            for name, value in vars(layer).items():
                if (index, name) not in self._changing:
                    self._shares((index, name), value)
        self.snapshots.keeps = lambda value: self._is_kept(value) and is_older(value) and self._watches(value)

    def save(self) -> Tree:
        """The env's state, as a tree."""
        return self.snapshots.freeze_attributes(self.layers)

    def restore(self, tree: Tree) -> None:
        """Put the env back as it was at a `save`."""
        self.constants.look()
        self._set(self.snapshots.thaw_attributes(tree))

    def name_of(self, place: Place) -> str:
        """The attribute that holds what is at a place, such as "stock" or "game.board"."""
        tree = self._new_snapshots().freeze_attributes([self._holders[place[0]]])
        return ".".join(attribute_path(tree[2][0], place[1:]))

    def _is_kept(self, value: Any) -> bool:
        """Not Python's own, such as a Queue, which another thread may be using."""
        package = type(value).__module__.partition(".")[0]
        return type(value) not in self._changing and package not in sys.stdlib_module_names

    def _holds(self, value: Any) -> bool:
        """Whether the object is kept. If so, its attributes are put aside like the env's."""
        if is_kept := self._is_kept(value):
            self._holders.append(value)
        return is_kept

    def _watches(self, kept: Any) -> bool:
        """Take an object to be constant, or else start again with its class known to change."""
        if not self._shares(type(kept), vars(kept)):
            raise ConstantChangedError([type(kept)])
        return True

    def _shares(self, owner: Owner, value: Any) -> bool:
        """Take a value to be constant, if changes to it can be seen."""
        parts = self.constants.add(owner, value)
        for part in parts:
            self.snapshots.share(part)
        return bool(parts)

    def _set(self, attributes: list[dict[str, Any]]) -> None:
        for holder, own in zip(self._holders, attributes, strict=False):
            object.__setattr__(holder, "__dict__", own)

    def _new_snapshots(self) -> Snapshots:
        snapshots, inner = Snapshots(self.uses), None
        for layer in reversed(self._all):
            inner = layer if any(layer is kept for kept in self.layers) else inner
            snapshots.share(layer, inner)
        for holder in self._holders[len(self.layers) :]:
            snapshots.share(holder)
        return snapshots


def uncopyable(names: str) -> UnreadableError:
    """The error for attributes that the env needs, and that a sandbox cannot hold."""
    advice = "If steps only read it, keep it in a global variable"
    return UnreadableError(f"it needs its attribute {names}, which cannot be copied. {advice}")


def experiment(
    new_sandbox: Callable[[set[Owner]], Sandbox], work: Callable[[Sandbox], Result | None]
) -> Result:
    """Do the work in a fresh sandbox, again and again until it gives a result and no constant has changed."""
    changing: set[Owner] = set()
    older: dict[int, Any] = {}  # by id. They are held, so that no id is used again

    def is_older(value: Any) -> bool:
        if not older:  # listing them takes a while and is seldom needed, but has to precede the work
            older.update(
                {id(each): each for each in gc.get_objects() if type(each).__new__ is object.__new__}
            )
            raise ConstantChangedError([])
        return id(value) in older

    while True:
        with new_sandbox(changing) as sandbox:
            try:
                sandbox.share_constants(is_older)
                try:
                    result = work(sandbox)
                except Exception:  # a change may be its real cause
                    sandbox.constants.check()
                    raise
                sandbox.constants.check()
                if result is not None:
                    return result
            except ConstantChangedError as error:
                changing.update(error.owners)


def _copied(generator: Any) -> Any:
    try:
        return copy.deepcopy(generator)
    except NotImplementedError:  # random.SystemRandom has no state
        return generator
