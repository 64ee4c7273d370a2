"""Monitors, DummyVecEnv and SB3's own callbacks keep the compiled loop, and cannot tell that they do."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor, load_results
from stable_baselines3.common.vec_env import DummyVecEnv

import rl_agents
from rl_agents import make
from rl_agents.training.drivers import Shortcut, Stepping
from rl_envs.building.inspection import why_no_model

SPIDER = "Course/IcySpider-v0"


class PlainVecEnv(DummyVecEnv):
    """A subclass has to be stepped."""


class Unknown(sb3.BaseCallback):
    """Has to see every step."""

    def _on_step(self):
        return True


@pytest.fixture
def real_steps(monkeypatch):
    """Counts the steps that are taken by calling an env."""
    count, finish_step = [0], Stepping.finish_step

    def counted(*arguments):
        count[0] += 1
        finish_step(*arguments)

    monkeypatch.setattr(Stepping, "finish_step", counted)
    return count


def record_of(monitor):
    counts = monitor.get_episode_lengths(), monitor.get_total_steps(), len(monitor.rewards)
    return counts, [*monitor.get_episode_rewards(), sum(monitor.rewards)]


@pytest.mark.parametrize(
    ("name", "world", "n_envs"),
    [
        ("q-learning", "Course/FourByThree-v0", 1),  # −0.04 is not exact in single precision
        ("sarsa", SPIDER, 3),
        ("dyna-q", "Taxi-v4", 2),
        ("monte-carlo", "Course/MaximizationBias-v0", 2),
        ("linear-q", "CartPole-v1", 1),
    ],
)
def test_a_dummy_vec_env_and_its_monitors_files(
    name, world, n_envs, tmp_path, real_steps, assert_same_learning
):
    def trained(kind):
        folder = tmp_path / kind.__name__
        env = make_vec_env(world, n_envs, monitor_dir=str(folder), vec_env_cls=kind)
        return make(name, env, seed=0).learn(500).learn(301, reset_num_timesteps=False), env, folder

    fast, fast_env, fast_folder = trained(DummyVecEnv)
    assert real_steps == [0]
    slow, slow_env, slow_folder = trained(PlainVecEnv)
    assert real_steps == [slow.num_timesteps] == [fast.num_timesteps]
    assert_same_learning(fast, slow)
    assert [(e["r"], e["l"]) for e in fast.ep_info_buffer] == [(e["r"], e["l"]) for e in slow.ep_info_buffer]
    for lane, (ours, theirs) in enumerate(zip(fast_env.envs, slow_env.envs, strict=True)):
        assert record_of(ours)[0] == record_of(theirs)[0]
        assert record_of(ours)[1] == approx(record_of(theirs)[1], abs=1e-12)
        ours, theirs = (
            (f / f"{lane}.monitor.csv").read_text().splitlines() for f in (fast_folder, slow_folder)
        )
        assert [row.rpartition(",")[0] for row in ours[1:]] == [row.rpartition(",")[0] for row in theirs[1:]]
    actions = np.zeros(n_envs, int)
    assert fast_env.step(actions)[0].tolist() == slow_env.step(actions)[0].tolist()


@pytest.mark.parametrize(
    ("name", "space", "observe"),
    [
        ("linear-q", gym.spaces.Box(0, 1, (1,), np.float16), lambda s: [s / 15 * 0.999]),  # which is rounded
        ("q-learning", gym.spaces.MultiDiscrete([4, 4]), lambda s: list(divmod(s, 4))),
        ("q-learning", gym.spaces.MultiDiscrete([4] * 16), lambda s: np.eye(16, dtype=int)[s]),
        (
            "sarsa",
            gym.spaces.Dict(at=gym.spaces.MultiDiscrete([4, 4])),
            lambda s: {"at": np.array(divmod(s, 4))},
        ),
    ],
)
def test_the_one_env_of_a_dummy_vec_env_teaches_what_it_would_through_that(
    name, space, observe, assert_same_learning
):
    def world():
        lake = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward - 0.01)
        return gym.wrappers.TransformObservation(lake, observe, space)

    options = {"policy_kwargs": {"features": rl_agents.features.Fourier(2)}} if name == "linear-q" else {}
    direct, through = (
        make(name, kind([world]), seed=0, **options).learn(300) for kind in (DummyVecEnv, PlainVecEnv)
    )
    assert_same_learning(direct, through)


def test_a_monitors_rows_stay_in_order_however_fast_the_episodes_end(tmp_path, running):
    env = Monitor(gym.make(SPIDER), str(tmp_path))
    with running("compiled"):
        agent = make("q-learning", env, seed=0).learn(episodes=10_000)
    assert load_results(tmp_path)["l"].tolist() == env.get_episode_lengths()
    assert len(env.get_episode_lengths()) == 10_000
    assert sum(env.get_episode_lengths()) == agent.num_timesteps


def test_record_episode_statistics(stepped):
    fast, slow = (
        gym.wrappers.RecordEpisodeStatistics(env, 7) for env in (gym.make(SPIDER), stepped(gym.make(SPIDER)))
    )
    runs = [rl_agents.make_learner("q-learning", env, seed=0).start(300) for env in (fast, slow)]
    for run in runs:
        run.advance()
    assert [isinstance(run.driver, Shortcut) for run in runs] == [True, False]
    for name in ("return_queue", "length_queue", "episode_count", "episode_returns", "episode_lengths"):
        assert getattr(fast, name) == getattr(slow, name)
    assert len(fast.time_queue) == 7


def test_a_record_that_needs_more_than_returns_and_lengths_sees_every_step():
    inside_a_limit = gym.wrappers.TimeLimit(Monitor(gym.make(SPIDER)), 3)
    for env in (Monitor(gym.make("FrozenLake-v1"), info_keywords=("prob",)), inside_a_limit):
        assert not isinstance(make("q-learning", env).start(1).driver, Shortcut)


@pytest.mark.parametrize(
    ("name", "world", "n_envs"),
    [
        ("q-learning", SPIDER, 0),
        ("q-learning", "FrozenLake-v1", 1),
        ("q-learning", SPIDER, 3),
        ("linear-q", "CartPole-v1", 1),
    ],
)
def test_stock_callbacks_act_at_the_same_steps(
    name, world, n_envs, tmp_path, real_steps, assert_same_learning
):
    def trained(folder, *others):
        seen = []

        def note(local, _):
            agent = local["self"]
            step = [local[name].tolist() for name in ("actions", "rewards", "dones", "new_obs")]
            seen.append((agent.num_timesteps, agent._last_obs.tolist(), step))
            agent.exploration.epsilon = 0.3 / len(seen)
            return True

        paths = {"log_path": folder, "best_model_save_path": folder}
        evaluation = sb3.EvalCallback(make_vec_env(world, seed=1), eval_freq=170, verbose=0, **paths)
        limit = sb3.StopTrainingOnMaxEpisodes(90)
        stock = [
            evaluation,
            sb3.CheckpointCallback(250, folder),
            sb3.EveryNTimesteps(200, sb3.ConvertCallback(note)),
            limit,
        ]
        agent = make(name, make_vec_env(world, n_envs) if n_envs else world, seed=0)
        agent.learn(20_000 if name == "q-learning" else 1000, [*stock, *others])  # CartPole's episodes grow
        with np.load(folder / "evaluations.npz") as scores:
            facts = [{name: values.tolist() for name, values in scores.items()}, seen, limit.n_episodes]
        facts += [(each.n_calls, each.num_timesteps) for each in stock]
        facts += [sorted(path.name for path in folder.iterdir()), record_of(evaluation.eval_env.envs[0])]
        return agent, rl_agents.load(folder / "best_model"), facts

    fast, fast_best, fast_facts = trained(tmp_path / "fast")
    few = real_steps[0]
    slow, slow_best, slow_facts = trained(tmp_path / "slow", Unknown())
    assert few < fast.num_timesteps / 5 < slow.num_timesteps == real_steps[0] - few
    assert fast_facts == slow_facts
    assert len(fast_facts[1]) >= 2
    assert_same_learning(fast, slow)
    assert_same_learning(fast_best, slow_best)


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("others", [[], [Unknown()]])
def test_evaluating_on_the_training_env_teaches_no_impossible_step(others):
    env = gym.make("Course/Chain-v0")
    agent = make("model-based", env, seed=0)
    agent.learn(200, [sb3.EvalCallback(env, eval_freq=19, n_eval_episodes=1, verbose=0), *others])
    moves = {(row.state, row.action, row.next_state) for row in agent.model.estimates()}
    assert len(moves) == 7  # the chain has no chance, and seven legal pairs


def test_the_progress_bar_callback_counts_every_step(capsys):
    bar = sb3.ProgressBarCallback()
    with pytest.warns(Warning, match="rich is experimental"):
        make("q-learning", SPIDER).learn(300, bar)
    assert bar.pbar.n == bar.n_calls == 300


def test_a_monitor_of_our_making_does_not_grow_for_ever(monkeypatch):
    monkeypatch.setattr("rl_agents.agents.monitor.MOST_EPISODES", 20)
    agent = make("q-learning", SPIDER, seed=0)
    for _ in range(7):
        agent.learn(episodes=15, reset_num_timesteps=False)
    kept = agent.get_env().envs[0].get_episode_lengths()
    assert kept == [episode["l"] for episode in agent.ep_info_buffer][-30:]


def test_the_env_inside_an_agents_own_monitor_still_has_its_model():
    assert why_no_model(make("q-learning", SPIDER).learn(5).get_env().envs[0]) is None
