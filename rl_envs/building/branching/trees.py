"""A snapshot is an immutable tree. Here are the ways to compare, merge and look into such trees.

A tree is a plain value such as 3 or "a", a `Shared` object, a `Varying` value, or a tuple of
(type, shape, children, aliases). `shape` holds what is not a child, such as a dict's keys. `aliases` holds
the earlier place of the very same object, or None. Snapshots are made by the million, hence the bare tuples.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from rl_envs.building.branching.unknown import Place

Tree = Any


class Shared:
    """An object that is used as it is, and never copied. There is one of these for each."""

    def __init__(self, value: Any, is_new: bool = False) -> None:
        self.value = value
        self.is_new = is_new  # made by a step or a reset, which could go on making others for ever


class Varying:
    """A value that is not the same at every visit. `kinds` says which sorts of value have been met."""

    def __init__(self, kinds: frozenset[Any] = frozenset()) -> None:
        self.kinds = kinds


_MISSING = Shared(None)  # an attribute that an object has at some visits, and not at this one


def are_same(one: Tree, other: Tree) -> bool:
    """Whether the first tree stands for the second."""
    return merged(one, other, []) is one


def merged(old: Tree, new: Tree, novelties: list[Any]) -> Tree:
    """A tree that stands for both, which is `old` itself if that already does.

    An `Unknown` cannot mimic `x is None` or `isinstance(x, list)`. So each new kind of value that a `Varying`
    takes in is added to `novelties`, and the caller then tries `new` as it is.
    """
    if type(old) is Varying and type(new) in old.kinds:
        return old
    try:
        if type(old) is tuple and old == new:
            return old
    except ValueError:  # a NumPy number has been compared with a tuple
        pass
    if type(old) is tuple and type(new) is tuple and old[0] is new[0] and old[1] != new[1]:
        old, new = _with_attributes_of(old, new)
    if type(old) is tuple and type(new) is tuple and old[:2] == new[:2] and len(old[2]) == len(new[2]):
        children = [a if a is b else merged(a, b, novelties) for a, b in zip(old[2], new[2], strict=True)]
        if not new[3] <= old[3]:
            novelties.append(new[3])
        elif all(map(operator.is_, children, old[2])):
            return old
        return *old[:2], tuple(children), old[3] if new[3] <= old[3] else old[3] | new[3]
    if type(old) is not tuple and type(new) is not tuple and (old is new or old == new):
        return old
    if not _kinds(new) <= _kinds(old):
        novelties.append(new)
    elif type(old) is Varying:
        return old
    return Varying(_kinds(old) | _kinds(new))


def subtree(tree: Tree, place: Place) -> Tree:
    """The part of a tree at a place."""
    for key in place:
        tree = _branches(tree).get(key, _MISSING)
    return tree


def replaced(tree: Tree, place: Place, value: Tree) -> Tree:
    """The tree with another value at a place."""
    if not place:
        return value
    branches = _branches(tree)
    branches[place[0]] = replaced(branches[place[0]], place[1:], value)
    return *tree[:2], tuple(branches.values()), tree[3]


def varying_places(tree: Tree, place: Place = ()) -> Iterator[Place]:
    """Where the tree is `Varying`."""
    if type(tree) is Varying:
        yield place
    for key, child in _branches(tree).items():
        yield from varying_places(child, (*place, key))


def _branches(tree: Tree) -> dict[Any, Tree]:
    if type(tree) is not tuple or not tree[2]:
        return {}
    kind, shape, children, _ = tree
    return dict(
        zip(
            range(len(children)) if shape is None else shape if kind is dict else shape[1],
            children,
            strict=True,
        )
    )


def _is_ordinary(tree: Tree) -> bool:
    return type(tree) is tuple and tree[0] is not dict and type(tree[1]) is tuple and tree[1][0] is None


def _with_attributes_of(old: Tree, new: Tree) -> tuple[Tree, Tree]:
    """Two ordinary objects with their attributes lined up. Other trees are left as they are."""
    if not (_is_ordinary(old) and _is_ordinary(new)):
        return old, new
    names = tuple(dict.fromkeys(old[1][1] + new[1][1]))

    def lined_up(tree: Tree) -> Tree:
        own = _branches(tree)
        return tree[0], (None, names), tuple([own.get(name, _MISSING) for name in names]), tree[3]

    return old if names == old[1][1] else lined_up(old), lined_up(new)


def _kinds(tree: Tree) -> frozenset[Any]:
    if type(tree) is Varying:
        return tree.kinds
    if type(tree) is Shared and tree.is_new:
        return frozenset([type(tree.value)])
    if tree is None or type(tree) in (bool, Shared):  # these can be told apart by `is`
        return frozenset([tree])
    return frozenset([tree[0].__qualname__ if type(tree) is tuple else type(tree)])
