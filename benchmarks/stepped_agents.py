"""Time per step of `learn` with SB3's wrappers and callbacks, and on envs that have to be stepped."""

import io
from contextlib import redirect_stderr
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor

import rl_agents
from benchmarks import plain_loops as plain
from benchmarks.compiled_agents import SAME, lake, training
from benchmarks.harness import Comparison, best_seconds
from rl_agents import EpsilonGreedy
from rl_envs.support import jit

STEPS, MANY = 20_000, 1_000_000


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


class EveryStep(BaseCallback):
    """A callback that we know nothing of, so it has to see every step."""

    def _on_step(self):
        return True


def sb3s_habits():
    """Against the NumPy loop on FrozenLake, as `gym.make` gives it."""
    small = "FrozenLake-v1"

    def script(steps, world, callback=lambda: None):
        return lambda: rl_agents.make("q-learning", world(), seed=0, **SAME).learn(steps, callback())

    def evaluation():
        return EvalCallback(make_vec_env(small, seed=0), verbose=0)

    with TemporaryDirectory() as folder:
        jobs = {
            "Blackjack": (MANY, blackjack),
            "a Monitor": (MANY, lambda: Monitor(gym.make(small))),
            "RecordEpisodeStatistics": (MANY, lambda: gym.wrappers.RecordEpisodeStatistics(gym.make(small))),
            "make_vec_env of 8, writing Monitor files": (
                MANY,
                lambda: make_vec_env(small, 8, monitor_dir=folder),
            ),
            "make_vec_env with an EvalCallback": (MANY, lambda: make_vec_env(small), evaluation),
            "an unknown wrapper": (STEPS, lambda: Counted(gym.make(small))),
            "an unknown callback": (STEPS, lambda: gym.make(small), EveryStep),
        }
        for name, job in jobs.items():
            steps, world = job[:2]
            peers_world = world if steps == STEPS else lambda: gym.make(small)
            ours, peer = best_seconds(
                script(*job), lambda world=peers_world: plain.q_learning(world(), STEPS)
            )
            target = 50 if steps == MANY else 1
            yield Comparison(f"q-learning, {name}", ours / steps, "NumPy loop", peer / STEPS, target)


def short_runs():
    bandit = gym.make("Course/TenArmedBandit-v0")
    [seconds] = best_seconds(
        lambda: [rl_agents.make_learner("q-learning", bandit, seed=seed).learn(1000) for seed in range(200)]
    )
    yield Comparison("Making a Learner, and 1,000 steps of a bandit", seconds / 200)


def measure():
    jit.PATIENCE = 0  # the round that warms up also compiles
    yield from sb3s_habits()
    yield from short_runs()
    for name, world, n_states, index in (
        ("wrapped Blackjack", lambda: Counted(blackjack()), 704, blackjack_index),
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
        return Counted(gym.make("MountainCar-v0"))

    tiled = training("linear-sarsa", STEPS, car, learning_rate=0.5 / 8, exploration=EpsilonGreedy(0))
    ours, peer = best_seconds(tiled, mushroom(car, 5000, mushroom_tiled_sarsa))
    yield Comparison("linear-sarsa, wrapped MountainCar", ours / STEPS, "MushroomRL", peer / 5000, 2)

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
