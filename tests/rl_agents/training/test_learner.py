"""The Learner by itself: no torch, one home for each setting, and classes of one's own."""

import inspect
import subprocess
import sys
from dataclasses import dataclass

import pytest
from pytest import approx

import rl_agents
from rl_agents import Agent, Learner, LinearDecay, make, make_learner
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import rl_agents
from rl_agents.registry import agent_descriptions

class Plain:
    def act(self, state, actions): return actions[-1]
    def update(self, step): pass

for agent in ("dyna-q", "linear-sarsa", "td", Plain):
    rl_agents.make_learner(agent, "chain", seed=0).learn(50).save("agent")
    learner = rl_agents.load_learner("agent", "chain", agent=Plain if agent is Plain else None).learn(9)
    rl_agents.greedy_policy(learner), rl_agents.record_episodes(learner, "chain")
print(agent_descriptions()["dqn"])
"""


@dataclass
class ScalingRule(ValueRule):
    scale: float = option(2.0, 0, 10)

    def learn(self, step: Step) -> None:
        self.move_towards(step.state, step.action, self.scale * step.reward)


class Scaling(Learner):
    rule_class = ScalingRule


class ScalingAgent(Agent):
    rule = ScalingRule


def test_nothing_imports_torch(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.startswith("SB3's DQN"), result.stderr


@pytest.mark.parametrize("maker", [make, make_learner])
@pytest.mark.parametrize("kind", [Scaling, ScalingAgent])
def test_a_rule_and_one_line_make_an_agent(kind, maker, tmp_path):
    agent = maker(kind, "chain", scale=3).observe("S4", "exit", 10, None)
    assert isinstance(agent, Agent) == (maker is make or kind is ScalingAgent)
    assert inspect.signature(type(agent)).parameters["scale"].default == 2
    agent.save(tmp_path / "agent")
    loaded = rl_agents.load(tmp_path / "agent", agent=kind)
    assert (loaded.scale, rl_agents.q_values(loaded)[3, 0]) == (3, 30)


def test_the_rule_alone_holds_the_settings():
    learner = make_learner(Scaling, "chain", learning_rate=0.5)
    learner.scale, learner.rule.gamma = 4, 0.25
    assert (learner.rule.scale, learner.gamma, learner.learning_rate) == (4, 0.25, 0.5)
    assert vars(learner).keys().isdisjoint(["scale", "gamma", "learning_rate", "exploration"])
    with pytest.raises(ValueError, match="scale must be"):
        learner.scale = 11
    assert learner.settings()["scale"] == 4


def test_an_option_may_not_hide_what_every_agent_has():
    @dataclass
    class Clashing(ScalingRule):
        episodes: int = option(1)

    with pytest.raises(ValueError, match="Every agent has 'episodes'"):
        type("Mine", (Learner,), {"rule_class": Clashing})


def test_signatures_of_a_plain_agent_and_of_a_constructor_of_ones_own():
    class Plain:
        def __init__(self, n_states, alpha=0.3):
            pass

        act = update = print

    class Fixed(rl_agents.QLearning):
        def __init__(self, env):
            super().__init__(None, env)

    shown = inspect.signature(rl_agents.as_algorithm(Plain)).parameters
    assert (shown["alpha"].default, "n_states" in shown, "learning_rate" in shown) == (0.3, False, False)
    assert list(inspect.signature(Fixed).parameters) == ["env"]


def test_a_schedule_that_a_callback_edits_in_place_takes_effect_in_compiled_code(running):
    def stop_learning(local, _):
        local["self"].learning_rate.start = local["self"].learning_rate.end = 0.0
        return True

    with running("compiled"):
        agent = make("q-learning", "chain", seed=0, learning_rate=LinearDecay(0.5, 0.5)).learn(
            50, stop_learning
        )
    assert rl_agents.q_values(agent)[:3].sum() == approx(-0.5)  # only the first step was learned
