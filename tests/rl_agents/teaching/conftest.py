import math
import re

import pytest

import rl_envs.support.jit


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    monkeypatch.setattr(rl_envs.support.jit, "PATIENCE", math.inf)


@pytest.fixture(scope="session")
def adds_up():
    """Checks a printed line by Python's own reading of its arithmetic, and returns the printed result."""

    def evaluated(text):
        return eval(text.replace("−", "-").replace("·", "*"), {"__builtins__": {"max": max}})

    def check(line):
        _, *sides = re.split(" [←=≈] ", line)
        result = evaluated(sides[-1])
        assert evaluated(sides[0]) == pytest.approx(result, rel=1e-9, abs=0.02 if "≈" in line else 1e-9), line
        return result

    return check
