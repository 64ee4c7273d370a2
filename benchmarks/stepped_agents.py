"""Time per step of `learn` on envs that have to be stepped from Python, the env's own time included."""

import io
from contextlib import redirect_stderr

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env

import rl_agents
from benchmarks import plain_loops as plain
from benchmarks.compiled_agents import SAME, lake, training
from benchmarks.harness import Comparison, best_seconds
from rl_agents import EpsilonGreedy
from rl_envs.support import jit

STEPS = 30_000


class Counted(gym.Wrapper):
    """A wrapper that rules out the compiled path, and stops a peer that counts only episodes."""

    def __init__(self, env, most=np.inf):
        super().__init__(env)
        self.left = most

    def step(self, action):
        self.left -= 1
        if self.left < 0:
            raise StopIteration
        return self.env.step(action)


def blackjack():
    return gym.make("Blackjack-v1")


def blackjack_index(observation):
    return (observation[0] * 11 + observation[1]) * 2 + observation[2]


def env_alone(world):
    """The very steps that our agent takes, with no agent: the least time that any library could need."""
    actions = []
    recorded = gym.wrappers.TransformAction(world(), lambda action: actions.append(action) or action, None)
    training("q-learning", STEPS, lambda: recorded, **SAME)()

    def job():
        env = world()
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return job


def bettermdptools(world, n_states, index):
    from bettermdptools.algorithms.rl import RL

    def job():
        try:
            with redirect_stderr(io.StringIO()):
                rates = {"init_alpha": 0.1, "min_alpha": 0.1, "init_epsilon": 0.1, "min_epsilon": 0.1}
                RL(Counted(world(), STEPS)).q_learning(n_states, None, index, n_episodes=STEPS + 1, **rates)
        except StopIteration:
            pass

    return job


def mushroom(world, steps, agent_for, n_states=None, index=None):
    from mushroom_rl.core import Core, Environment, MDPInfo
    from mushroom_rl.utils import spaces

    class Adapter(Environment):
        """MushroomRL's own adapter needs the old Gym."""

        def __init__(self, env):
            self.env, box = env, env.observation_space
            states = spaces.Discrete(n_states) if index else spaces.Box(box.low, box.high)
            super().__init__(
                MDPInfo(
                    states,
                    spaces.Discrete(env.action_space.n),
                    plain.GAMMA,
                    env.spec.max_episode_steps or np.inf,
                )
            )

        def reset(self, state=None):
            observation = self.env.reset()[0]
            return np.array([index(observation)]) if index else observation

        def step(self, action):
            observation, reward, terminated, _, _ = self.env.step(int(action[0]))
            return np.array([index(observation)]) if index else observation, reward, terminated, {}

    def job():
        env = Adapter(world())
        Core(agent_for(env.info), env).learn(n_steps=steps, n_steps_per_fit=1, quiet=True)

    return job


def mushroom_q_learning(info):
    from mushroom_rl.algorithms.value import QLearning
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils.parameters import Parameter

    return QLearning(info, EpsGreedy(Parameter(plain.EPSILON)), Parameter(plain.ALPHA))


def mushroom_tiled_sarsa(info):
    from mushroom_rl.algorithms.value import SARSALambdaContinuous
    from mushroom_rl.approximators.parametric import LinearApproximator
    from mushroom_rl.features import Features
    from mushroom_rl.features.tiles import Tiles
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils.parameters import Parameter

    features = Features(
        tilings=Tiles.generate(8, [8, 8], info.observation_space.low, info.observation_space.high)
    )
    shapes = {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3}
    return SARSALambdaContinuous(
        info, EpsGreedy(Parameter(0)), LinearApproximator, Parameter(0.5 / 8), 0, features, shapes
    )


def pytorch_loop(steps):
    """Two forward passes and a default Adam step for each transition."""
    env, rng, linear = gym.make("CartPole-v1"), np.random.default_rng(0), torch.nn.Linear
    network = torch.nn.Sequential(
        linear(4, 128), torch.nn.ReLU(), linear(128, 128), torch.nn.ReLU(), linear(128, 2)
    )
    optimiser, (state, _) = torch.optim.Adam(network.parameters(), 1e-3), env.reset(seed=0)
    for _ in range(steps):
        values = network(torch.from_numpy(state))
        action = int(rng.integers(2)) if rng.random() < plain.EPSILON else int(values.argmax())
        state, reward, terminated, truncated, _ = env.step(action)
        with torch.no_grad():
            target = reward + plain.GAMMA * (not terminated) * network(torch.from_numpy(state)).max()
        optimiser.zero_grad()
        ((target - values[action]) ** 2).backward()
        optimiser.step()
        if terminated or truncated:
            state, _ = env.reset()


def measure():
    jit.PATIENCE = 0  # the round that warms up also compiles
    for name, world, n_states, index in (
        ("Blackjack", blackjack, 704, blackjack_index),
        ("wrapped FrozenLake", lambda: Counted(lake()), 64, int),
    ):
        peers = (
            bettermdptools(world, n_states, index),
            mushroom(world, STEPS, mushroom_q_learning, n_states, index),
        )
        ours, better, mushrooms, alone = best_seconds(
            training("q-learning", STEPS, world, **SAME), *peers, env_alone(world)
        )
        yield Comparison(f"q-learning, {name}", ours / STEPS, "bettermdptools", better / STEPS, 2)
        yield Comparison(f"q-learning, {name}", ours / STEPS, "MushroomRL", mushrooms / STEPS, 2)
        yield Comparison(f"The same steps of {name} with no agent", alone / STEPS)

    def car():
        return gym.make("MountainCar-v0")

    tiled = training("linear-sarsa", STEPS, car, learning_rate=0.5 / 8, exploration=EpsilonGreedy(0))
    ours, peer = best_seconds(tiled, mushroom(car, 5000, mushroom_tiled_sarsa))
    yield Comparison("linear-sarsa, MountainCar", ours / STEPS, "MushroomRL", peer / 5000, 2)

    neural = training(
        "neural-q", 3000, lambda: gym.make("CartPole-v1"), exploration=EpsilonGreedy(plain.EPSILON)
    )
    ours, peer = best_seconds(neural, lambda: pytorch_loop(3000))
    yield Comparison("neural-q, CartPole", ours / 3000, "PyTorch loop", peer / 3000, 2)

    spider = "Course/IcySpider-v0"
    table, network = (rl_agents.make(name, spider, seed=0) for name in ("q-learning", "dqn"))
    for job, seen in (("one observation", np.array(3)), ("a batch of 1,000", np.arange(1000) % 30)):
        asking = [
            lambda agent=agent, seen=seen: [agent.predict(seen, deterministic=True) for _ in range(100)]
            for agent in (table, network)
        ]
        ours, peer = best_seconds(*asking)
        yield Comparison(f"`predict`, {job}", ours / 100, "SB3's DQN", peer / 100, 2)
    [observing] = best_seconds(lambda: [table.observe(3, 1, 0.0, 4) for _ in range(1000)])
    yield Comparison("`observe`", observing / 1000)
    for job, run in (
        (
            "q-learning, icy spider, with a callback",
            training("q-learning", STEPS, lambda: spider, {"callback": StopTrainingOnMaxEpisodes(10**9)}),
        ),
        (
            "q-learning, icy spider, DummyVecEnv of 8",
            training("q-learning", STEPS, lambda: make_vec_env(spider, 8)),
        ),
        (
            "model-based, icy spider, DummyVecEnv of 8",
            training("model-based", STEPS, lambda: make_vec_env(spider, 8)),
        ),
        ("linear-q, ghost maze", training("linear-q", STEPS, lambda: "ghost-maze")),
        ("q-learning, ghost maze", training("q-learning", STEPS, lambda: "ghost-maze")),
    ):
        yield Comparison(job, best_seconds(run, rounds=1)[0] / STEPS)
