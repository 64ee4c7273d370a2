"""What SB3's users rely on, checked on DQN and on Q-learning alike."""

import copy
import io
import random

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.monitor import Monitor

from rl_agents import QLearning

LAKE = "FrozenLake-v1"


@pytest.fixture(params=[DQN, QLearning])
def make(request):
    def made(env, **settings):
        light = {"policy_kwargs": {"net_arch": []}, "learning_starts": 10**6, "buffer_size": 100}
        if request.param is DQN:
            agent = DQN("MlpPolicy", env, **light, **settings)
        else:
            agent = QLearning("TablePolicy", env, **settings)
        agent.set_logger(Logger(None, [Dumps()]))
        return agent

    return made


class Dumps(KVWriter):
    def __init__(self):
        self.rows = []

    def write(self, values, excluded, step=0):
        self.rows.append(dict(values))


class Diary(BaseCallback):
    def __init__(self, last_step=None):
        super().__init__()
        self.events, self.steps, self.last_step = [], [], last_step

    def _on_training_start(self):
        self.events.append("(")

    def _on_rollout_start(self):
        self.events.append(f"{self.model.num_timesteps}[")

    def _on_step(self):
        self.events.append(".")
        self.steps.append(self.locals | {"last_obs": self.model._last_obs})
        return self.n_calls != self.last_step

    def _on_rollout_end(self):
        self.events.append("]")
        self.logger.record("mine", self.n_calls)

    def _on_training_end(self):
        self.events.append(")")


def reloaded(agent, **keywords):
    file = io.BytesIO()
    agent.save(file)
    return type(agent).load(io.BytesIO(file.getvalue()), **keywords)


@pytest.mark.parametrize(("last_step", "events"), [(None, "(0[....]4[....])"), (6, "(0[....]4[..)")])
def test_the_order_of_the_hooks(make, last_step, events):
    make(LAKE).learn(8, diary := Diary(last_step), log_interval=None)
    assert "".join(diary.events) == events


def test_the_seed_decides_what_an_env_draws_from_the_global_generators(make):
    def returns(seed):
        noisy = gym.wrappers.TransformReward(gym.make(LAKE), lambda _: np.random.rand() + random.random())  # noqa: NPY002
        return [episode["r"] for episode in make(noisy, seed=seed).learn(40).ep_info_buffer]

    assert returns(1) == returns(1) != returns(2)


def test_the_callers_own_streams_go_on_undisturbed_and_pauses_change_nothing():
    def reward_earned(stretches):
        random.seed(stretches)
        noisy = gym.wrappers.TransformReward(gym.make(LAKE), lambda _: random.random())
        run, drawn = (agent := QLearning("TablePolicy", noisy, seed=0)).start(60), []
        for _ in range(stretches):
            run.advance(60 // stretches)
            drawn.append(random.random())
        own = random.Random(stretches)
        assert drawn == [own.random() for _ in drawn]
        return agent.statistics.returns

    assert reward_earned(1) == reward_earned(3)


def test_what_a_rollouts_end_records_is_in_every_dump(make):
    agent = make(LAKE, seed=0).learn(300, Diary(), log_interval=4)
    rows = agent.logger.output_formats[0].rows
    assert [row["time/episodes"] for row in rows[:3]] == [4, 8, 12]
    assert all("mine" in row for row in rows)


@pytest.mark.parametrize("n_envs", [0, 1, 2])
def test_the_locals(make, n_envs):
    agent = make(make_vec_env(LAKE, n_envs) if n_envs else LAKE, seed=0).learn(80, diary := Diary())
    for step, following in zip(diary.steps, diary.steps[1:], strict=False):
        kinds = [(step[name].dtype, step[name].shape) for name in ("actions", "new_obs", "rewards", "dones")]
        assert kinds == [(kind, (max(n_envs, 1),)) for kind in (np.int64, np.int64, np.float32, bool)]
        assert (step["self"], step["env"], step["total_timesteps"]) == (agent, agent.get_env(), 80)
        assert following["last_obs"].tolist() == step["new_obs"].tolist()
    ends = [
        info for step in diary.steps for info, done in zip(step["infos"], step["dones"], strict=True) if done
    ]
    assert ends[0].keys() == {"prob", "episode", "TimeLimit.truncated", "terminal_observation"}
    assert ends[0]["episode"].keys() == {"r", "l", "t"}
    assert [info["episode"] for info in ends] == list(agent.ep_info_buffer)


def test_the_env_after_learning_has_the_episodes_and_can_be_stepped(make):
    agent = make(LAKE, seed=0).learn(200)
    env = agent.get_env()
    assert env.env_method("get_episode_lengths") == [[episode["l"] for episode in agent.ep_info_buffer]]
    assert env.env_method("get_total_steps") == [200]
    assert env.step([0])[0].shape == (1,)


@pytest.mark.parametrize("world", [lambda: gym.make(LAKE), lambda: make_vec_env(LAKE, 2)])
def test_a_seed_reaches_the_env_and_the_action_space_at_once(make, world):
    saved = make(LAKE, seed=3).learn(20)

    def sample(agent):
        _, lengths = evaluate_policy(agent, agent.get_env(), 6, return_episode_rewards=True)
        return lengths, [agent.action_space.sample() for _ in range(9)]

    def reseeded():
        agent = make(world())
        agent.set_parameters(saved.get_parameters())
        agent.set_random_seed(5)
        return agent

    for again in (lambda: reloaded(saved, env=world()), lambda: make(world(), seed=3), reseeded):
        assert sample(again()) == sample(again())


def test_seeding_the_agents_own_vec_env_seeds_the_next_episode(make):
    agent = make("Taxi-v4")
    agent.get_env().seed(11)
    agent.learn(4, diary := Diary())
    assert diary.steps[0]["last_obs"] == gym.make("Taxi-v4").reset(seed=11)[0]


def test_reports_use_the_monitors_own_record(make):
    monitor = Monitor(gym.make("Course/Chain-v0"), info_keywords=("action_mask",))
    agent = make(gym.wrappers.TransformReward(monitor, lambda reward: 100 * reward), seed=0).learn(200)
    agent.dump_logs()
    assert agent.logger.output_formats[0].rows[-1]["rollout/ep_rew_mean"] == pytest.approx(
        np.mean(monitor.get_episode_rewards())
    )
    assert "action_mask" in agent.ep_info_buffer[0]


def test_a_new_run_forgets_the_last_ones_episodes_and_successes(make):
    class Lucky(gym.Wrapper):
        def step(self, action):
            *result, info = self.env.step(action)
            return *result, info | {"is_success": True}

    agent = make(Lucky(gym.make(LAKE)), seed=0).learn(60)
    assert len(agent.ep_success_buffer) == len(agent.ep_info_buffer) > 0
    agent.learn(0)
    assert len(agent.ep_success_buffer) == len(agent.ep_info_buffer) == 0


def test_custom_objects_replace_what_the_file_holds_and_nothing_else(make):
    agent = make(LAKE, seed=0).learn(40)
    spaces = {"observation_space": agent.observation_space, "action_space": agent.action_space}
    loaded = reloaded(agent, custom_objects={"num_timesteps": 0, "gamma": 0.5, "clip_range": 0.2, **spaces})
    assert (loaded.num_timesteps, loaded.gamma, loaded._episode_num) == (0, 0.5, agent._episode_num)
    assert not hasattr(loaded, "clip_range")


def test_the_schedules_can_be_read(make):
    agent = make(LAKE, learning_rate=lambda remaining: remaining / 2).learn(40)
    assert (agent.lr_schedule(0.5), agent._current_progress_remaining) == pytest.approx((0.25, 0))
    assert 0 <= agent.exploration_rate < 0.2


def test_a_callback_may_copy_the_agent_and_save_it_without_its_env(make):
    copies = []

    def keep(local, _):
        if local["self"].num_timesteps == 6:
            copies.append(copy.deepcopy(local["self"]))
            local["self"].save(io.BytesIO(), exclude=["env", "replay_buffer"])
        return True

    make(LAKE, seed=0).learn(8, keep)
    assert copies[0].learn(4, reset_num_timesteps=False).num_timesteps == 10
