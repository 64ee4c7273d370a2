import math
import re

import pytest

import rl_agents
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


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "[a]\\input{x}",
        "50% & #1_$^~",
        "*{0}}|<b>`x`",
        "é ß Ω α Ж 中 🕷",
        "$1 </script><img src=x> $2",
        "{1:SHORTANSWER:=x} @@PLUGINFILE@@ ]]>",
        "a\nb\x1b[2J",
        "e−5 max",
    ]


@pytest.fixture(scope="session")
def awkward_sheets(awkward_names):
    """Two variants of a sheet on a world whose states, actions and title are all awkward."""
    states, actions = awkward_names[4:7], awkward_names[:2]
    world = rl_envs.MDP(
        4,
        2,
        state=[0, 0, 1, 1, 2, 2],
        action=[0, 1, 0, 1, 0, 1],
        next_state=[1, 0, 2, 0, 3, 1],
        reward=[1, 2, -1, 3, 5, -2],
        gamma=0.5,
        state_names=[*states, "over"],
        action_names=actions,
    )
    return rl_agents.exercises(["q-learning", "bandits"], 918273645, 2, world=world, title=awkward_names[2])


@pytest.fixture(scope="session")
def own_world():
    """An instructor's graph, whose answers have to be rounded."""
    rows = [
        (0, 0, 1, 0.8, 0),
        (0, 0, 0, 0.2, 0),
        (0, 1, 0, 0.7, -1),
        (0, 1, 2, 0.3, -1),
        (1, 1, 2, 0.6, -1),
        (1, 1, 0, 0.4, -1),
        (1, 2, 0, 1, 1),
        (2, 3, 3, 0.75, 20),
        (2, 3, 0, 0.25, -5),
        (2, 2, 0, 1, 2),
    ]
    names = ("state", "action", "next_state", "probability", "reward")
    return rl_envs.MDP(
        4,
        4,
        **dict(zip(names, zip(*rows, strict=True), strict=True)),
        gamma=0.9,
        state_names=["Tired", "Fit", "Ready", "Passed"],
        action_names=["sleep", "study", "party", "exam"],
    )


@pytest.fixture(scope="session")
def own_sheet(own_world):
    topics = ["value-iteration", "q-learning", "policy-iteration"]
    return rl_agents.exercise(topics, 991, level=3, world=own_world)
