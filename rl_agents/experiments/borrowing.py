"""Playing episodes in an env that is in use, so that they leave no trace in it or in its logs."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import dropwhile
from numbers import Number

import gymnasium as gym

from rl_envs.building.branching.contents import Namespace, Variable
from rl_envs.building.branching.originals import Originals
from rl_envs.building.branching.sandbox import replace_by_copies
from rl_envs.building.wrappers import layers, only_records

_CSV_WRITERS = (csv.DictWriter, type(csv.writer(io.StringIO())))


class CannotBorrowError(Exception):
    """The env cannot be put back, so no episode may be played in it now."""


@contextmanager
def borrowed(env: gym.Env) -> Iterator[gym.Env]:
    """The env as it is now, for a block. Afterwards it is put back, and so are the variables that it uses."""
    with _unlogged(env) as (inner, originals):
        try:
            if replace_by_copies(originals):
                raise CannotBorrowError
            open_no_window(inner)
            yield inner
        finally:
            originals.put_back()


@contextmanager
def off_the_record(env: gym.Env) -> Iterator[gym.Env]:
    """For an env that cannot be put back. Only what it may share with others is: counts and generators."""
    with _unlogged(env) as (inner, originals), ExitStack() as undo:
        for rewind in originals.generators.values():
            undo.callback(rewind)
        for key, group in originals.groups.items():
            if type(key) is Variable and isinstance(key.value, Number):
                undo.callback(group.contents.put_back)
        yield inner


def open_no_window(env: gym.Env) -> None:
    """Stop it from drawing each step on the screen."""
    if env.unwrapped.render_mode == "human":
        env.unwrapped.render_mode = None


@contextmanager
def _unlogged(env: gym.Env) -> Iterator[tuple[gym.Env, Originals]]:
    """The env and its objects, with what it writes to a log going nowhere.

    A wrapper such as RecordVideo is passed by, unless another is round it, which may read what it adds.
    """
    with ExitStack() as undo:
        kept = [*dropwhile(only_records, layers(env)), env.unwrapped]
        originals = Originals(kept, (), follows_logs=False)
        for namespace in (each for group in originals.groups.values() for each in group.namespaces):
            for name, value in list(namespace.read().items()):
                if _is_a_log(value):
                    undo.callback(_set, namespace, name, value)
                    _set(namespace, name, _writing_nowhere(value))
        yield kept[0], originals


def _is_a_log(value: object) -> bool:
    if isinstance(value, io.TextIOWrapper):
        return not value.closed and not value.readable()
    return isinstance(value, _CSV_WRITERS)


def _set(namespace: Namespace, name: str, value: object) -> None:
    namespace.write({**namespace.read(), name: value})


def _writing_nowhere(log: object) -> object:
    """Stands in for a text file or a CSV writer. Unlike those, it can be copied."""

    class Nowhere:
        def write(self, *text: object) -> None:
            """Do nothing."""

        writelines = writerow = writerows = writeheader = flush = close = write

        def __getattr__(self, name: str) -> object:
            return getattr(log, name)

    return Nowhere()
