"""Where a run happens never changes it."""

import importlib
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rl_agents
from rl_agents import compare
from rl_agents.experiments import workers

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


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_processes_run_the_code_that_the_caller_has_now(monkeypatch, tmp_path):
    (tmp_path / "my_agent.py").write_text(MINE)
    (tmp_path / "my_settings.py").write_text("SIDE = 0")
    monkeypatch.syspath_prepend(tmp_path)
    mine, its_settings = map(importlib.import_module, ("my_agent", "my_settings"))
    mine.EPSILON, its_settings.SIDE = 0.3, -1
    shared = np.random.default_rng(0)

    def stateful(env, seed):
        return rl_agents.registry.make_learner("sarsa", env, int(shared.integers(1000)))

    def run(count):
        shared.bit_generator.state = np.random.PCG64(0).state
        return compare(
            [mine.Mine, "sarsa", stateful], "chain", seeds=3, steps=60, evaluations=3, workers=count
        )

    monkeypatch.setattr(workers, "STEPS_WORTH_PROCESSES", 0)
    with pytest.warns(RuntimeWarning, match="stateful on chain does not repeat itself") as caught:
        spread = run(2)
    same(spread, run(1))
    assert len(caught) == 1 and len(list(tmp_path.glob("pid-*"))) > 1


def test_an_agent_that_kills_its_worker_fails_alone(monkeypatch):
    def dying(pool, todo, *others, **options):
        if any(cell.agent.choice.name == "td" for cell in todo):
            raise workers.BrokenProcessPool
        yield from workers._in_batches(todo, workers._run_now, 1)

    monkeypatch.setattr(workers, "_remotely", dying)
    monkeypatch.setattr(workers, "STEPS_WORTH_PROCESSES", 0)
    with pytest.warns(RuntimeWarning, match="td failed .* process died"):
        results = compare(["td", "sarsa"], "chain", seeds=2, steps=10, workers=2)
    assert results.runs.agent.tolist() == ["sarsa"] * 2


def test_the_command_and_its_workers_need_no_torch(tmp_path):
    for name in ("torch", "stable_baselines3"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('not here')")
    (tmp_path / "my_agent.py").write_text(MINE)
    (tmp_path / "my_settings.py").write_text("SIDE = -1")
    script = "from rl_agents import cli; from rl_agents.experiments import workers\n"
    script += "workers.STEPS_WORTH_PROCESSES = 0; cli.main()"
    arguments = [
        "compare",
        "linear-q",
        "my_agent.py",
        "chain",
        "--steps",
        "30",
        "--seeds",
        "2",
        "--workers",
        "2",
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert len(list(tmp_path.glob("pid-*"))) > 1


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


def test_a_worker_would_notice_a_library_that_is_patched_in_the_caller(monkeypatch):
    from gymnasium.envs.toy_text import blackjack

    from rl_agents.experiments.patches import first_patched, library_outline

    installed = library_outline()
    assert first_patched(installed) is None
    for holder, name, value in [(blackjack, "deck", [10]), (blackjack.BlackjackEnv, "step", lambda *_: 0)]:
        with monkeypatch.context() as patch:
            patch.setattr(holder, name, value)
            assert "blackjack" in first_patched(installed)
