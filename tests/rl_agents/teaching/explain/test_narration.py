from itertools import islice, product

import numpy as np
import pytest

import rl_agents
import rl_envs
from rl_agents.teaching.arithmetic import Line, Term
from rl_agents.teaching.backups import narrate_backup
from rl_agents.teaching.explain.narration import narrate

OURS = [
    name
    for name, kind in rl_agents.available_agents().items()
    if kind.__module__.startswith("rl_agents.") and isinstance(kind, type)
]


class Adder:
    def __init__(self):
        self.total = 0.0

    def act(self, state, actions):
        return actions[-1]

    def update(self, step):
        self.total += step.reward

    def value(self, state):
        return self.total


@pytest.mark.parametrize(
    ("name", "world", "options"),
    [
        *((name, "chain", {}) for name in OURS if name != "neural-q"),
        ("neural-q", "chain", {"policy_kwargs": {"net_arch": [4]}}),
        (Adder, "chain", {}),
        ("sarsa", "grid-ae", {"trace_decay": 0.5}),
        ("q-learning", "chain", {"exploration": rl_agents.CountBonus(2)}),
        ("td", "chain", {"policy": "LinearPolicy"}),
        ("linear-q", "ghost-maze", {}),
        ("linear-sarsa", "CartPole-v1", {}),
    ],
)
def test_watching_changes_nothing_and_every_line_adds_up(name, world, options, adds_up):
    watched, alone = (rl_agents.make(name, world, seed=0, **options) for _ in range(2))
    run, kind = watched.start(40), type(watched.rule)
    lines = narrate(watched, lambda: run.advance(steps=30))
    run.advance()
    alone.learn(40)
    np.testing.assert_equal(watched.get_parameters(), alone.get_parameters())
    assert type(watched.rule) is kind
    assert bool(lines) == (name not in ("random", "hill-climb"))
    for line in lines:
        adds_up(line)


def test_the_lectures_line():
    agent = rl_agents.make("q-learning", "chain", learning_rate=0.5)
    lines = narrate(agent, lambda: agent.observe("S3", "right", -1, "S4"))
    assert lines == ["Q(S3, right) ← 0 + 0.5·(−1 + 0.9·0 − 0) = −0.5"]


def test_each_result_is_the_agents_value(adds_up):
    agent = rl_agents.make("sarsa", "chain", seed=1)
    run, mdp = agent.start(30), rl_envs.MDP.from_env(rl_envs.make("chain"))
    while not run.finished:
        (line,) = narrate(agent, lambda: run.advance(steps=1))
        state, action = line[2 : line.index(")")].split(", ")
        value = rl_agents.q_values(agent)[mdp.state_index(state), int(action == "right")]
        assert adds_up(line) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("name", ["q-learning", "model-based"])
def test_nothing_is_compiled(name, monkeypatch):
    agent = rl_agents.make(name, "chain", seed=0)
    run = agent.start(10**7)
    monkeypatch.setattr(rl_envs.support.jit, "PATIENCE", 0)
    assert narrate(agent, lambda: run.advance(steps=1))
    assert not run.driver.compiled


def test_an_error_leaves_the_agent_as_it_was():
    agent = rl_agents.make("q-learning", "chain", learning_rate=0.5)
    with pytest.raises(ValueError, match="S9"):
        narrate(agent, lambda: agent.observe("S9", "right", -1, "S4"))
    assert agent.rule.compilable


def test_a_foreign_agent_acts_and_says_nothing():
    calls = []
    assert narrate(object(), lambda: calls.append(1)) == []
    assert calls == [1]


def test_a_backup_by_hand():
    world = rl_envs.make("grid-ae")
    first, second = islice(rl_agents.sweeps(world, "value-iteration"), 2)
    lines = narrate_backup(world, 2, first.values, second)
    assert "Q(C, east) = 0.75·(−1 + 1·10) + 0.25·(−1 + 1·(−10)) = 4" in lines
    assert lines[-1] == "V(C) ← max(−8.75, 4, 0.75, −2) = 4"


def sums(numbers):
    """Every way to join the numbers, in order, with the four operations and any brackets."""
    if len(numbers) == 1:
        yield Term(numbers[0])
    for cut in range(1, len(numbers)):
        for left, right in product(sums(numbers[:cut]), sums(numbers[cut:])):
            yield from (left + right, left - right, left * right, left / right)


@pytest.mark.parametrize("numbers", [(7, 2.5, 0.75, 4), (-7, -2.5, -0.75, -4), (-3, 8, -1.25, 0.5)])
def test_brackets_keep_the_meaning(adds_up, numbers):
    for term in sums(numbers):
        assert adds_up(str(Line.of("x", (), "=", term))) == pytest.approx(term, abs=1e-4)
