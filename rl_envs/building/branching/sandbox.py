"""An env to experiment on, whose whole state can be saved and restored. The user's own state is put aside."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots, Tree, attribute_path, merged, size
from rl_envs.building.branching.unknown import Place, Uses
from rl_envs.building.wrappers import layers, only_watches
from rl_envs.support.tripwire import Tripwire

LARGE = 300
_BLIND_TO_TIME = (gym.RewardWrapper.step, gym.ObservationWrapper.step, gym.ActionWrapper.step)


class ConstantChangedError(Exception):
    """An attribute that was taken to be constant is not. The work must start again, and copy it each time."""

    def __init__(self, place: Place) -> None:
        self.place = place


class _Attributes:
    """Holds the attributes of one wrapper, or of the env inside."""


class Sandbox:
    """Within a `with` block, `env` works on copies of all its attributes, and draws from `generator`.

    The env and its wrappers stay the same objects, so that a function which refers to them, such as a lambda
    given to TransformReward, sees the experiment. Wrappers that only watch are passed by.

    Args:
        env: The user's env.
        generator: Takes the place of its `np_random`.
        paths: Where unknown values make their choices.
        changing: The large attributes that are known to change.
        keep_time_limit: Whether TimeLimit must run, although nothing outside it can see it truncate.
        large: An attribute with more values than this is taken to be constant, until it is seen to change.
    """

    def __init__(
        self,
        env: gym.Env,
        generator: np.random.Generator,
        paths: Paths,
        changing: Collection[Place] = (),
        keep_time_limit: bool = False,
        large: int = LARGE,
    ) -> None:
        self.uses, self._generator, self._changing = Uses(paths), generator, changing
        self._large = large
        self._all = [*layers(env), env.unwrapped]
        self.layers: list[gym.Env] = []
        for layer in self._all[:-1]:
            assert isinstance(layer, gym.Wrapper)
            is_needed = keep_time_limit and isinstance(layer, gym.wrappers.TimeLimit)
            if is_needed or not only_watches(layer):
                self.layers.append(layer)
                keep_time_limit |= type(layer).step not in _BLIND_TO_TIME
        self.layers.append(env.unwrapped)
        self.env = self.layers[0]
        self._originals = [vars(layer) for layer in self.layers]
        self._constants: dict[Place, tuple[Any, Tree]] = {}
        self._saves, self._saves_between_checks = 0, 1

    def __enter__(self) -> Self:
        try:
            self._copy_attributes()
            self._share_constants()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        for layer, attributes in zip(self.layers, self._originals, strict=True):
            layer.__dict__ = attributes

    def save(self) -> Tree:
        """The env's state, as a tree."""
        self._saves += 1
        if self._saves % self._saves_between_checks == 0:
            self.check_constants()
        return self._snapshots.freeze(self._attributes())

    def restore(self, tree: Tree) -> None:
        """Put the env back as it was at a `save`."""
        for layer, attributes in zip(self.layers, self._snapshots.thaw(tree), strict=True):
            layer.__dict__ = vars(attributes)

    def check_constants(self) -> None:
        """Raise `ConstantChangedError` if what is shared between all copies is no longer as it was."""
        for place, (value, tree) in self._constants.items():
            if merged(tree, self._watcher.freeze(value), []) is not tree:
                raise ConstantChangedError(place)

    def on_new_generator(self, call: Callable[[Any], Any]) -> None:
        """Have `save` pass each generator that it meets for the first time through this function."""
        self._snapshots.on_generator = call

    def could_not_copy(self, place: Place) -> bool:
        """Whether the value at a place is unknown because it could not be copied."""
        return place in self._lost or place in self._snapshots.uncopied

    def name_of(self, place: Place) -> str:
        """The attribute that holds what is at a place, such as "stock" or "game.board"."""
        layer = self._watcher.freeze(self._attributes())[2][place[0]]
        return ".".join(attribute_path(layer, place[1:]))

    def _attributes(self) -> tuple[_Attributes, ...]:
        holders = tuple([_Attributes() for _ in self.layers])
        for holder, layer in zip(holders, self.layers, strict=True):
            holder.__dict__ = vars(layer)
        return holders

    def _new_snapshots(self) -> Snapshots:
        snapshots, inner = Snapshots(self.uses), None
        for layer in reversed(self._all):
            inner = layer if any(layer is kept for kept in self.layers) else inner
            snapshots.share(layer, inner)
        return snapshots

    def _copy_attributes(self) -> None:
        core, self._snapshots = self.layers[-1], self._new_snapshots()
        own = core._np_random
        is_replaced = own is None or isinstance(
            own, np.random.Generator
        )  # an old RandomState has other methods
        self._snapshots.on_generator = lambda rng: (
            self._generator if is_replaced and rng is own else _copied(rng)
        )
        self.restore(self._snapshots.freeze(self._attributes()))
        self._lost = self._snapshots.uncopied
        vars(core).update({"_np_random": self._generator} if is_replaced else {}, render_mode=None)
        for layer in self.layers:
            for wire in [value for value in vars(layer).values() if type(value) is Tripwire]:
                wire.lift()  # the copy's, so training does not take the experiment for a use of its env

    def _share_constants(self) -> None:
        self._snapshots, self._watcher = self._new_snapshots(), self._new_snapshots()
        work = 0
        for index, layer in enumerate(self.layers):
            for name, value in vars(layer).items():
                tree = self._watcher.freeze(value)
                is_large = size(tree) > self._large or isinstance(value, gym.Space | EnvSpec)
                if is_large and (index, name) not in self._changing:
                    self._constants[index, name] = value, tree
                    work += size(tree)
                    for part in (value, *(part for _, _, part in self._watcher.met.values())):
                        self._snapshots.share(part)
        self._saves_between_checks = 1 + work // 20  # so that checking costs about as much as saving


def _copied(generator: Any) -> Any:
    try:
        return copy.deepcopy(generator)
    except NotImplementedError:  # random.SystemRandom has no state
        return generator
