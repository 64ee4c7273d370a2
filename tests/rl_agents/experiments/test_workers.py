"""Where a run happens never changes it."""

import importlib
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

import rl_agents
from rl_agents import compare
from rl_agents.experiments import processes, workers

NO_WEB_PAGES = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}


def same(one, other):
    pd.testing.assert_frame_equal(one.curves, other.curves, check_exact=True)


def test_threads_give_the_same_results(monkeypatch):
    experiment = {
        "agents": ["sarsa", "double-q"],
        "envs": ["chain", "ten-armed-bandit"],
        "seeds": 4,
        "steps": 100,
    }
    monkeypatch.setattr(workers, "STEPS_WORTH_THREADS", 0)
    same(compare(**experiment, workers=2), compare(**experiment, workers=1))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks")
def test_forks_give_the_same_results(monkeypatch):
    experiment = {"agents": ["sarsa", "random"], "envs": "ten-armed-bandit", "seeds": 6, "steps": 20}
    monkeypatch.setattr(workers, "RUNS_WORTH_FORKING", 0)
    monkeypatch.setattr(workers, "_RUNS_BEFORE_FORKING", 5)
    same(compare(**experiment, workers=2), compare(**experiment, workers=1))


MINE = """
import os, pathlib
EPSILON = 0.0

class Mine:
    def __init__(self, rng):
        self.rng = rng
        pathlib.Path(__file__).with_name(f"pid-{os.getpid()}").touch()

    def act(self, state, actions):
        from my_settings import SIDE
        return actions[0] if self.rng.random() < EPSILON else actions[SIDE]

    def update(self, step):
        pass

    def q_value(self, state, action):
        return action
"""


@pytest.fixture
def always_in_processes(monkeypatch):
    monkeypatch.setattr(workers, "STEPS_WORTH_PROCESSES", 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("fork", {False, workers.CAN_FORK})
def test_processes_run_the_code_that_the_caller_has_now(monkeypatch, tmp_path, always_in_processes, fork):
    (tmp_path / "my_agent.py").write_text(MINE)
    (tmp_path / "my_settings.py").write_text("SIDE = 0")
    monkeypatch.syspath_prepend(tmp_path)
    mine, its_settings = (
        importlib.reload(importlib.import_module(name)) for name in ("my_agent", "my_settings")
    )
    mine.EPSILON, its_settings.SIDE = 0.3, -1
    monkeypatch.setattr(workers, "CAN_FORK", fork)
    experiment = {"agents": [mine.Mine, "sarsa"], "envs": "chain", "seeds": 3, "steps": 60, "evaluations": 3}
    same(compare(**experiment, workers=2), compare(**experiment, workers=1))
    assert len(list(tmp_path.glob("pid-*"))) > 1


class Late(gym.Env):
    """Pays what `late_reward` gives once it has taken 400 steps, which is more than a trial run takes."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, late_reward):
        self.late_reward, self.steps = late_reward, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        reward = self.late_reward() if self.steps > 400 else self.np_random.normal()
        return 0, reward, True, False, {}


def compare_late(late_reward, **options):
    return compare(
        "sarsa", lambda: Late(late_reward), seeds=6, steps=500, evaluations=1, eval_episodes=2, **options
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("fork", {False, workers.CAN_FORK})
def test_by_default_a_patched_library_stays_patched(monkeypatch, always_in_processes, fork):
    monkeypatch.setattr(workers, "CAN_FORK", fork)
    monkeypatch.setattr(statistics, "fmean", lambda numbers: 7.0)
    curves = compare_late(lambda: statistics.fmean([1.0])).curves
    assert curves[curves.steps == 500].episode_return.tolist() == [7] * 6


def test_runs_that_leave_state_behind_go_on_in_order_in_the_caller(always_in_processes):
    calls = []

    def counting():
        calls.append(None)
        return len(calls)

    alone, calls_alone = compare_late(counting, workers=1), len(calls)
    calls.clear()
    with pytest.warns(RuntimeWarning, match="changes a global, a class or a closure"):
        same(compare_late(counting, workers=2), alone)
    assert len(calls) == calls_alone


def test_a_generator_that_a_library_holds_is_not_copied_into_each_worker(monkeypatch, always_in_processes):
    def agent(env, seed):
        return rl_agents.registry.make_learner("sarsa", env, statistics.held.randrange(1000))

    def run(count):
        monkeypatch.setattr(statistics, "held", random.Random(0), raising=False)
        return compare(agent, "chain", seeds=3, steps=60, evaluations=3, workers=count)

    with pytest.warns(RuntimeWarning, match="does not repeat itself"):
        same(run(2), run(1))


@pytest.mark.skipif(not workers.CAN_FORK, reason="Only Linux forks")
def test_a_worker_that_hangs_is_given_up_and_one_that_dies_fails_alone(monkeypatch, always_in_processes):
    here = os.getpid()

    def in_a_worker(mishap):
        def agent(env, seed):
            if os.getpid() != here:
                mishap()
            return rl_agents.registry.make_learner("sarsa", env, seed)

        return agent

    experiment = {"envs": "chain", "seeds": 2, "steps": 10, "workers": 2}
    agents = {"dying": in_a_worker(lambda: os._exit(1)), "sound": in_a_worker(int)}
    with pytest.warns(RuntimeWarning, match="dying failed .* process died"):
        assert compare(agents, **experiment).runs.agent.tolist() == ["sound"] * 2
    monkeypatch.setattr(processes, "SECONDS_TO_ANSWER", 0.1)
    with pytest.warns(RuntimeWarning, match="no answer"):
        assert len(compare(in_a_worker(lambda: time.sleep(100)), **experiment).runs) == 2


def test_the_command_and_its_workers_need_no_torch(tmp_path):
    for name in ("torch", "stable_baselines3"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('not here')")
    (tmp_path / "my_agent.py").write_text(MINE)
    (tmp_path / "my_settings.py").write_text("SIDE = -1")
    script = "from rl_agents import cli; from rl_agents.experiments import workers\n"
    script += "workers.STEPS_WORTH_PROCESSES = 0; cli.main()"
    command = [sys.executable, "-c", script, "compare", "linear-q", "my_agent.py", "chain"]
    command += ["--steps", "30", "--seeds", "2", "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as caller:
        errors = caller.communicate()[1]
    assert caller.returncode == 0 and "Warning" not in errors, errors
    assert {path.name for path in tmp_path.glob("pid-*")} - {f"pid-{caller.pid}"}


def test_a_dask_cluster_survives_the_loss_of_a_worker(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    import dask

    here, marks = os.getpid(), str(tmp_path)

    def agent(env, seed):
        """The first worker to meet seed 3 dies in the middle of the experiment."""
        if os.getpid() != here:
            Path(marks, f"worker-{os.getpid()}").touch()
            if seed == 3 and not Path(marks, "killed").exists():
                Path(marks, "killed").touch()
                os._exit(1)
            time.sleep(0.02)
        return rl_agents.registry.make_learner("sarsa", env, seed)

    world = tmp_path / "book.toml"
    world.write_bytes((Path(__file__).parents[2] / "data" / "book.toml").read_bytes())
    experiment = {"agents": agent, "envs": world, "seeds": 8, "steps": 100}
    monkeypatch.setattr(distributed.Nanny, "instantiate", once_only(distributed.Nanny.instantiate))
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"temporary-directory": marks, **NO_WEB_PAGES}))
        local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
        quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
        cluster = stack.enter_context(
            distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local, **quiet)
        )
        assert listening_hosts() == {"127.0.0.1"}
        results = compare(**experiment, scheduler=cluster.scheduler_address)
    assert (tmp_path / "killed").exists() and len(list(tmp_path.glob("worker-*"))) == 2
    same(results, compare(**experiment, workers=1))


def listening_hosts():
    import psutil

    family = [psutil.Process(), *psutil.Process().children()]
    sockets = [
        each for process in family if process.status() != "zombie" for each in process.net_connections()
    ]
    return {each.laddr.ip for each in sockets if each.status == "LISTEN"}


def once_only(instantiate):
    """A nanny would start a new worker in place of the dead one."""

    async def start(nanny):
        return nanny.status if nanny.process else await instantiate(nanny)

    return start


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_table_that_seeds_share_is_named_however_short_the_runs(is_shared):
    class Counting:
        visits = {}  # noqa: RUF012

        def __init__(self):
            self.visits = self.visits if is_shared else {}

        def act(self, state, actions):
            return actions[0]

        def update(self, step):
            self.visits[step.state] = self.visits.get(step.state, 0) + 1

    notes = " ".join(compare(Counting, "chain", seeds=2, steps=5).notes)
    assert ("change the class attribute 'visits'" in notes) == is_shared
