import signal
import sys
import threading
from _thread import interrupt_main
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_agents.component import Component, run_fast, variable
from rl_envs.support import jit


def draw(rng, out):
    out[0], out[1], out[2] = rng.random(), rng.standard_normal(), rng.standard_gamma(2.5)
    out[3], out[4], out[5], out[6] = (
        rng.integers(5),
        rng.integers(-3, 2**40),
        rng.uniform(2, 3),
        rng.normal(1, 2),
    )


def search(values, x, low, high):
    return bisect_right(values, x, low, high)


DRAW, SEARCH = jit.Kernel(draw), jit.Kernel(search)


def test_compiled_code_draws_what_numpy_draws_and_leaks_no_reference():
    rng, twin, ours, theirs = np.random.default_rng(0), np.random.default_rng(0), np.zeros(7), np.zeros(7)
    compiled = DRAW.bind(rng, ours, seconds=1e9)
    references = sys.getrefcount(rng), sys.getrefcount(ours)
    for _ in range(2000):
        compiled(), draw(twin, theirs)
        assert ours.tolist() == theirs.tolist()
    assert (sys.getrefcount(rng), sys.getrefcount(ours)) == references


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=40), st.integers(-1, 21), st.data())
def test_compiled_bisection_is_the_standard_librarys(values, x, data):
    high = data.draw(st.integers(0, len(values)))
    arguments = np.sort(values).astype(float), float(x), data.draw(st.integers(0, high)), high
    assert SEARCH.bind(*arguments, seconds=1e9)() == search(*arguments)


def test_a_kernel_is_interpreted_until_compiling_pays(monkeypatch):
    monkeypatch.setattr(jit, "PATIENCE", 1.0)
    kernel = jit.Kernel(lambda x: x + 1)
    assert not jit.is_compiled(kernel.bind(1, seconds=0.01))
    assert jit.is_compiled(kernel.bind(1, seconds=10))
    assert kernel(1) == 2


@dataclass
class Tally(Component):
    actions: range
    total: float = variable(0.5)

    def add_odd(self, scale):
        for action in self.actions:
            self.total += jit.where(action % 2 == 1, action * scale, 0.0)
        return len(self.actions)


@pytest.mark.parametrize(("n", "updates", "total"), [(4, 0, 8.5), (4, 1e9, 8.5), (10, 1e9, 50.5)])
def test_a_variable_changes_and_is_saved_as_an_array_of_one(n, updates, total):
    tally = Tally(range(n))
    tally.fit({})
    assert run_fast(tally.add_odd, 2.0, updates=updates) == n
    assert tally.total == total
    assert tally.snapshot({})["total"].tolist() == [total]


def test_ctrl_c_is_heard_while_waiting():
    """`interrupt_main` sends no signal, so it cannot break a wait, just as on Windows."""
    finish = threading.Event()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with none
    with pytest.raises(KeyboardInterrupt):
        jit.interruptibly(lambda: finish.wait(0.05) or interrupt_main() or finish.wait(20) or finish.set())
    assert not finish.is_set()
    finish.set()


def test_an_array_that_grows_is_not_compiled_for_again():
    kernel = jit.Kernel(lambda table: len(table))
    assert kernel.bind(np.zeros((1, 3)), seconds=1e9)() == 1
    assert jit.is_compiled(kernel.bind(np.zeros((2, 3))))
