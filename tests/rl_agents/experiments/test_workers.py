"""Where a run happens never changes it."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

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
    monkeypatch.setattr(workers, "_best_way", lambda *_: "threads")
    same(compare(**experiment, workers=2), compare(**experiment, workers=1))


def test_processes_give_the_same_results(monkeypatch, tmp_path):
    def features(state):
        (tmp_path / str(os.getpid())).touch()
        return [1, state / 4]

    agents = ["sarsa", ("linear-q", {"policy_kwargs": {"features": features}}), "a2c"]
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    same(*(compare(agents, "chain", seeds=2, steps=60, evaluations=3, workers=count) for count in (2, 1)))
    assert {path.name for path in tmp_path.iterdir()} - {str(os.getpid())}


def test_an_agent_that_kills_its_worker_fails_alone(monkeypatch):
    def dying(todo, payloads, **how):
        if how.get("backend") != "threading" and any(cell.agent.name == "td" for cell in todo):
            raise workers.BrokenProcessPool
        return run(todo, {cell: workers.Trial(cell) for cell in todo}, n_jobs=1)

    run = workers._run
    monkeypatch.setattr(workers, "_run", dying)
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    with pytest.warns(RuntimeWarning, match="td failed .* process died"):
        assert (
            compare(["td", "sarsa"], "chain", seeds=2, steps=10, workers=2).runs.agent.tolist()
            == ["sarsa"] * 2
        )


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
        return rl_agents.make("sarsa", env, seed)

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
