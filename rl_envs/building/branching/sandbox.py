"""An env to experiment on, whose whole state can be saved and restored, and which is left as it was."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Self, TypeVar

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.contents import Contents, Name, Namespace
from rl_envs.building.branching.originals import Originals
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import Tree, are_same
from rl_envs.building.branching.unknown import Place, UnknownUsedError, Uses
from rl_envs.building.errors import UnreadableError
from rl_envs.building.wrappers import is_blind_to_time, layers, only_records, only_watches, reads_statistics
from rl_envs.support.tripwire import Tripwire

_SMALL = 60  # the work of a comparison that is worth making after every step

Result = TypeVar("Result")


class ConstantChangedError(Exception):
    """Groups that were taken to be constant are not. The work starts again, with them in each snapshot."""

    def __init__(self, groups: list[Hashable]) -> None:
        self.groups = groups


class Sandbox:
    """Within a `with` block, `env` draws from `generator`. Afterwards, all that it has changed is put back.

    It works on the user's own objects, so a plain step here is a real one. Only what cannot be put back, such
    as an iterator, is replaced by a copy. Wrappers that only watch are passed by.

    Args:
        env: The user's env.
        generator: Takes the place of its `np_random`.
        paths: Where unknown values make their choices.
        keep_time_limit: Whether TimeLimit must run, although nothing outside it can see it truncate.
    """

    def __init__(
        self, env: gym.Env, generator: np.random.Generator, paths: Paths, keep_time_limit: bool = False
    ) -> None:
        self.paths, self.uses, self.generator = paths, Uses(paths), generator
        self._all = [*layers(env), env.unwrapped]
        self.layers: list[gym.Env] = []
        for layer in layers(env):
            is_needed = keep_time_limit and isinstance(layer, gym.wrappers.TimeLimit)
            is_needed |= only_records(layer) and any(map(reads_statistics, self.layers))
            if is_needed or not only_watches(layer):
                self.layers.append(layer)
                keep_time_limit |= not is_blind_to_time(layer)
        self.layers.append(env.unwrapped)
        self.env = self.layers[0]

    def __enter__(self) -> Self:
        core, copier = self.layers[-1], Snapshots(self.uses)
        replaced, inner = [], core
        for layer in reversed(self._all):
            if any(layer is kept for kept in self.layers):
                inner = layer
            else:
                replaced.append(layer)
                copier.share(layer, standing_in=inner)
        if isinstance(core._np_random, np.random.Generator):  # an old RandomState has other methods
            replaced.append(core._np_random)
            copier.share(core._np_random, standing_in=self.generator)
        self._originals = Originals(self.layers, replaced)
        self.uncopied = replace_by_copies(self._originals, copier)
        vars(core).update({"_np_random": self.generator} if core._np_random is None else {})
        vars(core).update(_np_random_seed=None, render_mode=None)
        for layer in self.layers:
            for wire in [value for value in vars(layer).values() if type(value) is Tripwire]:
                wire.lift()  # so that training does not take the experiment for a use of its env
        return self

    def __exit__(self, *error: object) -> None:
        self._originals.put_back()
        if isinstance(refusal := self.paths.refusal, UnknownUsedError):  # in a real step
            raise uncopyable(described([name_of(refusal.places[0])])) from None

    def begin_snapshots(self, changing: Collection[Hashable]) -> None:
        """Snapshots will hold the env's attributes, these groups, and objects made from now on.

        All else is taken to be constant, and `ConstantChangedError` is raised when it turns out not to be.
        """
        originals, self.snapshots = Originals(self.layers, [self.generator]), Snapshots(self.uses)
        self.outside, self.other_generators = originals.outside, list(originals.generators)
        changing = originals.with_holders(["env", *changing])
        self._namespaces = _to_save(self.snapshots, originals, changing)
        self._constants = {key: group for key, group in originals.groups.items() if key not in changing}
        self._opaque = [
            (key, value, self.snapshots.freeze_parts(value))
            for key, group in self._constants.items()
            for value in group.opaque
        ]
        contents = [group.contents for group in self._constants.values()]
        self._small = Contents(each for each in contents if each.work <= _SMALL)
        # So many steps pass between full comparisons that these cost less than the steps do.
        self._period = 1 + sum(each.work for each in contents) // 4 + 50 * len(self._opaque)
        self._steps = 0

    def save(self) -> Tree:
        """The env's state, as a tree."""
        return self.snapshots.save(self._namespaces)

    def restore(self, tree: Tree) -> None:
        """Put the env back as it was at a `save`."""
        self._steps += 1
        if self._steps % self._period == 0 or not self._small.are_unchanged():
            self.check_constants()
        self.snapshots.restore(tree)

    def check_constants(self) -> None:
        """Compare them all. Call this before a reset, which may undo what the steps did."""
        changed = [key for key, group in self._constants.items() if not group.contents.are_unchanged()]
        freeze = self.snapshots.freeze_parts
        changed += [key for key, value, tree in self._opaque if not are_same(tree, freeze(value))]
        if changed:
            raise ConstantChangedError(changed)


def replace_by_copies(originals: Originals, copier: Snapshots | None = None) -> set[Place]:
    """Have the env use copies of what cannot be put back. Returns the places of what cannot be copied."""
    copier = copier or Snapshots(Uses(Paths()))
    opaque = [key for key, group in originals.groups.items() if group.opaque]
    copier.restore(copier.save(_to_save(copier, originals, originals.with_holders(["skipped", *opaque]))))
    return copier.uncopied


def _to_save(snapshots: Snapshots, originals: Originals, changing: list[Hashable]) -> list[Namespace]:
    """The namespaces of the groups that change. From now on, snapshots copy no other group's objects."""
    snapshots.keeps = partial(originals.is_kept, set(changing))
    return [namespace for key in changing for namespace in originals.groups[key].namespaces]


def name_of(place: Place) -> Name:
    """The attribute or the variable that holds what is at a place."""
    namespace, attribute, *further = place
    name, value = namespace.name.then(attribute), namespace.read().get(attribute)
    for key in further:
        if key not in getattr(value, "__dict__", ()):
            break
        name, value = name.then(key), vars(value)[key]
    return name


def described(names: Collection[Name]) -> str:
    """Such as "its attribute 'a' or 'b'"."""
    attributes = " or ".join(repr(name.text) for name in names if name.is_attribute)
    others = [name.text for name in names if not name.is_attribute]
    return " or ".join([f"its attribute {attributes}", *others] if attributes else others)


def uncopyable(what: str) -> UnreadableError:
    """The error for something that the env needs, and that a sandbox cannot hold."""
    advice = "If steps only read it, keep it in a global variable"
    return UnreadableError(f"it needs {what}, which cannot be copied. {advice}")


def experiment(new_sandbox: Callable[[], Sandbox], work: Callable[[Sandbox], Result | None]) -> Result:
    """Do the work in a fresh sandbox, again and again until it gives a result and no constant has changed."""
    changing: list[Hashable] = []
    while True:
        with new_sandbox() as sandbox:
            sandbox.begin_snapshots(changing)
            try:
                try:
                    result = work(sandbox)
                except Exception:  # a change may be its real cause
                    sandbox.check_constants()
                    raise
                sandbox.check_constants()
                if result is not None:
                    return result
            except ConstantChangedError as error:
                changing += error.groups
