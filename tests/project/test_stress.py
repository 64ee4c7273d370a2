import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import rl_agents

SPIDER = "Course/IcySpider-v0"


def test_ctrl_c_stops_a_compiled_run_and_leaves_a_usable_agent():
    agent = rl_agents.make("q-learning", SPIDER, seed=0).learn(100_000)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        agent.learn(10**15)
    steps = agent.num_timesteps
    assert steps > 0
    assert agent.learn(100, reset_num_timesteps=False).num_timesteps == steps + 100
    assert rl_agents.start_value(agent.get_env().envs[0], rl_agents.greedy_policy(agent)) > 4.8


def test_counters_pass_32_bits():
    agent = rl_agents.make("q-learning", SPIDER, seed=0).learn(100_000)
    agent.num_timesteps = agent._episode_num = 2**32 - 5
    agent.set_parameters(
        {"policy": {"visits": np.full(agent.rule.visits.shape, 2**32 - 1)}}, exact_match=False
    )
    agent.learn(1000, reset_num_timesteps=False)
    assert agent.num_timesteps == 2**32 + 995
    assert (agent.get_parameters()["policy"]["visits"] - (2**32 - 1)).sum() == 1000


@pytest.mark.parametrize(("make", "most"), [(rl_agents.make_learner, 200_000), (rl_agents.make, 12_000_000)])
def test_memory_follows_neither_steps_nor_episodes(make, most, monkeypatch):
    """An agent with SB3's interface has a Monitor, which keeps the latest episodes at 24 bytes each."""
    monkeypatch.setattr("rl_agents.agents.monitor.MOST_EPISODES", 1000)
    agent = make("q-learning", SPIDER, seed=0).learn(200_000)
    tracemalloc.start()
    agent.learn(episodes=1_500_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most


WRITER = """
import sys, time
from rl_envs.support.atomic import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"half of the new file")
    file.flush()
    print(flush=True)
    time.sleep(60)
"""


def test_a_kill_during_a_save_leaves_the_previous_file(tmp_path):
    rl_agents.make("q-learning", SPIDER).learn(10).save(tmp_path / "agent.zip")
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, tmp_path / "agent.zip"], stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        writer.kill()
    assert rl_agents.load(tmp_path / "agent.zip").num_timesteps == 10


@pytest.mark.parametrize(
    "program",
    [
        "import rl_envs, rl_agents",
        "from rl_agents.cli import main\ntry: main(['solve', 'icy-spider'])\nexcept SystemExit: pass",
    ],
)
def test_light_jobs_load_no_heavy_library(program):
    heavy = {"torch", "numba", "pygame", "matplotlib", "scipy", "pandas"}
    report = f"import sys; print({heavy} & sys.modules.keys())"
    done = subprocess.run(
        [sys.executable, "-c", f"{program}\n{report}"], capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("set()\n")
