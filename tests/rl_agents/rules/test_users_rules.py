"""A subclass of one of our rules learns the same whether it is compiled or not."""

import numpy as np
import pytest

from rl_agents.methods.control import QLearning
from rl_agents.rules.control import QLearningRule

POTENTIAL = np.zeros(4)


class Shaped(QLearningRule):
    WEIGHT = 0.5

    @property
    def noise(self):
        return 0.01 * self.rng.integers(3)

    def target(self, step):
        values = [self.value(step.next_state, action) for action in self.actions]
        spread = np.max(values) - min(value for value in values)
        shaping = POTENTIAL[step.next_state] + step.next_state - step.state
        return super().target(step) + self.WEIGHT * (shaping - 0.1 * spread) + self.noise


class Mine(QLearning):
    rule_class = Shaped


@pytest.mark.filterwarnings("error")
def test_a_rule_in_ordinary_python_is_compiled_and_sees_its_array_change(running, assert_same_learning):
    for potential in (0.0, 3.0):
        POTENTIAL[:] = potential
        with running("interpreted"):
            plain = Mine(env="chain", seed=0).learn(300)
        with running("compiled"):
            fast = Mine(env="chain", seed=0)
            run = fast.start(300)
            run.advance()
        assert run.driver.compiled
        assert_same_learning(plain, fast)


def test_a_large_power_does_not_overflow_once_it_is_compiled(running):
    class Halving(QLearningRule):
        def target(self, step):
            return super().target(step) + 1 / 2 ** int(self.visits[step.state, step.action])

    with running("compiled"):
        agent = type("Agent", (QLearning,), {"rule_class": Halving})(env="chain", seed=0, learning_rate=0.5)
        assert agent.learn(2000).policy.state_values() == pytest.approx([4.58, 6.2, 8, 10])


def test_a_rule_that_draws_from_numpys_global_generator_follows_the_seed(assert_same_learning):
    class Noisy(QLearningRule):
        def target(self, step):
            return super().target(step) + np.random.normal()  # noqa: NPY002

    kind = type("Agent", (QLearning,), {"rule_class": Noisy})
    assert_same_learning(*(kind(env="chain", seed=0).learn(50) for _ in range(2)))
