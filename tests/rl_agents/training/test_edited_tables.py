"""Gymnasium's worlds can be edited through `P`. The compiled loop must learn what stepping would."""

import gymnasium as gym
import numpy as np
import pytest

from rl_agents import make_learner, q_values
from rl_agents.training.drivers import Shortcut


def every_action(state, outcomes):
    return lambda core: core.P[state].update(dict.fromkeys(range(4), outcomes))


EDITS = {
    "a reward": every_action(1, [(1.0, 2, 5.0, False)]),
    "a free self-loop": every_action(4, [(1.0, 4, 0.0, False)]),
    "outcomes that repeat": every_action(0, [(0.25, 4, 1, False), (0.5, 1, 0, False), (0.25, 4, 3, False)]),
    "an outcome that never happens": every_action(
        0, [(0.5, 4, 1, False), (0, 5, 9, True), (0.5, 1, 0, False)]
    ),
    "a hole that does not end the episode": every_action(4, [(1.0, 5, -1.0, False)]),
    "an ending in a live state": every_action(4, [(1.0, 1, 2.0, True)]),
    "probabilities that sum to less": every_action(0, [(0.3, 4, 1, False), (0.3, 1, 0, False)]),
    "probabilities that are rounded": every_action(
        0, [(0.33, 4, 1, False), (0.33, 1, 0, False), (0.33, 0, 2, False)]
    ),
    "a missing action": lambda core: core.P[15].pop(3),
    "the start": lambda core: np.copyto(core.initial_state_distrib, np.full(16, 1 / 16)),
    "a start that is not normalised": lambda core: core.initial_state_distrib.fill(0.05),
    "the state": lambda core: setattr(core, "s", 14),
    "the generator": lambda core: setattr(core, "np_random", np.random.default_rng(5)),
    "step itself": lambda core: setattr(core, "step", lambda action: (3, 1.0, True, False, {})),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_between_stretches_gives_what_stepping_gives(edit, stepped, assert_same_learning):
    agents = []
    for wrap in (lambda env: env, stepped):
        env = wrap(gym.make("FrozenLake-v1"))
        agents.append(make_learner("q-learning", env, seed=0))
        run = agents[-1].start(900)
        run.advance(steps=100)
        assert isinstance(run.driver, Shortcut) == (wrap is not stepped)
        EDITS[edit](env.unwrapped)
        run.advance()
    assert_same_learning(*agents)


def test_the_edit_is_really_learned(running):
    env = gym.make("FrozenLake-v1")
    agent = make_learner("q-learning", env, seed=0, learning_rate=1)
    run = agent.start(200)
    run.advance(steps=100)
    every_action(0, [(1.0, 5, 7.0, True)])(env.unwrapped)
    run.advance()
    assert q_values(agent)[0].tolist() == [7] * 4
