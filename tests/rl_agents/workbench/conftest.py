import pytest

import rl_agents
import rl_envs
from rl_agents.workbench.bench import Bench
from rl_agents.workbench.world import World
from rl_envs.support import jit


@pytest.fixture(autouse=True)
def interpreted_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(jit, "PATIENCE", float("inf"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bench_for():
    benches = []

    def bench_for(world, agent="q-learning", steps=1000, **settings):
        def build(place):
            return rl_agents.make(agent, place.env, seed=0, **settings)

        benches.append(Bench(World(rl_envs.make(world)), build, steps))
        return benches[-1]

    yield bench_for
    for bench in benches:
        bench.trainer.release()
