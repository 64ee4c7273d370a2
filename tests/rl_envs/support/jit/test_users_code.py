"""A user's code gives the same result compiled as interpreted, whatever it does."""

import inspect
import random
from dataclasses import dataclass

import numpy as np
import pytest

from rl_envs.support import jit

BONUS, TABLE, PAIR = 1.0, np.zeros(2), (np.zeros(1), 0)
pytestmark = pytest.mark.filterwarnings("error")


@dataclass
class Base(jit.Part):
    values: np.ndarray

    def target(self, index):
        return self.values[index]


def call(part, index):
    return part.target(index)


def bound(part, kernel=None):
    return (kernel or jit.Kernel(call)).bind(part, then=(0,), seconds=1e9)


class Doubling(Base):
    def target(self, index):
        return 2 * super().target(index)


class Ordinary(Base):
    EXTRA = 100

    @property
    def first(self):
        return self.values[0]

    @staticmethod
    def halved(number, times=1):
        return number * 2**-times

    def target(self, index):
        listed = [value + 1 for value in self.values]
        largest = np.max(self.values) + np.max(listed) + max(-value for value in self.values)
        return super().target(index) + self.EXTRA + Ordinary.EXTRA + self.first + self.halved(largest)


class Both(Ordinary, Doubling):
    pass


def test_ordinary_python_is_compiled():
    part = Both(np.array([1.0, 4.0]))
    compiled = bound(part)
    assert jit.is_compiled(compiled)
    assert compiled(1) == part.target(1) == 2 * 4 + 200 + 1 + (4 + 5 - 1) / 2


def helper():
    return BONUS


class Reading(Base):
    SCALE = 1.0

    def target(self, index):
        return self.SCALE * (helper() + TABLE[index] + PAIR[0][0])


def test_an_edit_between_runs_is_seen(monkeypatch):
    kernel, part = jit.Kernel(call), Reading(np.zeros(2))
    monkeypatch.setitem(globals(), "TABLE", np.zeros(2))
    monkeypatch.setitem(globals(), "PAIR", (np.zeros(1), 0))
    edits = [
        (lambda: None, 1),
        (lambda: TABLE.fill(2), 3),
        (lambda: PAIR[0].fill(1), 4),
        (lambda: monkeypatch.setitem(globals(), "BONUS", 2.0), 5),
        (lambda: monkeypatch.setattr(Reading, "SCALE", 2.0), 10),
        (lambda: setattr(part, "SCALE", 3.0), 15),
        (lambda: monkeypatch.setattr(helper, "__code__", (lambda: 7.0).__code__), 30),  # as %autoreload does
        (lambda: monkeypatch.setattr(Reading, "target", lambda self, index: -1.0), -1),
    ]
    for edit, expected in edits:
        edit()
        compiled = bound(part, kernel)
        assert (compiled(0), jit.is_compiled(compiled)) == (expected, True)
    part.target = lambda index: -2
    assert bound(part, kernel)(0) == -2


@pytest.mark.parametrize(("owner", "name"), [(None, "BONUS"), (Reading, "SCALE")])
def test_an_edit_during_a_run_is_seen(owner, name, monkeypatch):
    compiled = bound(Reading(np.zeros(2)))
    assert compiled(0) == 1
    monkeypatch.setattr(owner, name, 5.0) if owner else monkeypatch.setitem(globals(), name, 5.0)
    assert compiled(0) == 5


def test_a_wrong_index_is_an_error_and_states_can_be_subtracted():
    with pytest.raises(IndexError):
        bound(Doubling(np.zeros(2)))(10**12)
    assert jit.Kernel(lambda a, b: jit.as_index(a) - jit.as_index(b)).bind(1, 2, seconds=1e9)() == -1


SEEN = {}


class Remembering(Base):
    def target(self, index):
        total = index + 1
        return SEEN.setdefault(index, total)  # here


class Counting(Base):
    count = 0

    def target(self, index):
        total = index + 1
        self.count += total  # here
        return self.count


class Drawing(Base):
    def target(self, index):
        total = index + 1
        return total + np.random.randint(1)  # noqa: NPY002  # here


class Choosing(Base):
    def target(self, index):
        total = index + 1
        return total + random.randrange(1)  # here


@pytest.mark.parametrize("kind", [Remembering, Counting, Drawing, Choosing])
def test_the_rest_is_interpreted_after_one_warning_at_the_line(kind):
    with pytest.warns(RuntimeWarning, match="cannot be compiled") as caught:
        results = [bound(kind(np.zeros(1)))(2) for _ in range(2)]
    lines, first = inspect.getsourcelines(kind)
    [line] = [first + offset for offset, text in enumerate(lines) if "# here" in text]
    assert results == [3, 3]
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]
