import gymnasium as gym
import numpy as np
import pytest

from rl_envs.support import jit
from rl_envs.worlds.dynamics import dynamics_of


def step(world, action):
    return world.step(action)


STEP = jit.Kernel(step)


def pumping(observation, rng):
    """Pushing along with the last speed reaches the walls, the goals and the limits on speed."""
    return 2 * int(observation[-1] > 0) if rng.random() < 0.9 else int(rng.integers(3))


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("CartPole-v1", lambda observation, rng: int(rng.integers(2))),
        ("MountainCar-v0", pumping),
        ("Acrobot-v1", pumping),
        ("Course/GhostMaze-v0", lambda observation, rng: int(rng.integers(4))),
    ],
)
def test_each_step_is_the_real_envs_to_the_last_bit(name, policy):
    env, twin, rng = gym.make(name).unwrapped, gym.make(name).unwrapped, np.random.default_rng(0)
    observation, _ = env.reset(seed=0)
    twin.reset(seed=0)
    world, episodes = dynamics_of(twin)(twin), 0
    compiled = STEP.bind(world, then=(0,), seconds=1e9)
    assert jit.is_compiled(compiled)
    for _ in range(2500):
        action = policy(observation, rng)
        observation, reward, terminated, _, _ = env.step(action)
        assert compiled(action) == (reward, terminated)
        assert world.state.tolist() == list(env.state)
        assert world.observation.tolist() == observation.tolist()
        if terminated:
            episodes += 1
            observation, _ = env.reset()
            world.reset()
            # Gymnasium takes the sines of Acrobot's start in single precision.
            assert world.observation == pytest.approx(observation, rel=2e-7 * (name == "Acrobot-v1"), abs=0)
    assert episodes >= 10
