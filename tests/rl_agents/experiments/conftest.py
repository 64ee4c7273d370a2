import math
import runpy
from pathlib import Path

import pytest

from rl_envs.support import jit


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    """These runs are short, and compiling would take far longer than they do."""
    monkeypatch.setattr(jit, "PATIENCE", math.inf)
    monkeypatch.setenv("COURSE_RL_COMPILE_AFTER", "inf")


@pytest.fixture
def always():
    """always(1) is an agent that takes action 1 wherever it may, so its numbers can be worked by hand."""

    def agent_class(choice):
        class Always:
            def act(self, state, actions):
                return choice if choice in actions else actions[0]

            def update(self, step):
                pass

        return Always

    return agent_class


@pytest.fixture(scope="session")
def inventory():
    """An env class with only reset and step."""
    return runpy.run_path(str(Path(__file__).parents[3] / "examples" / "inventory.py"))["Inventory"]
