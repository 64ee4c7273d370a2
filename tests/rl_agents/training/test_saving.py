import contextlib
import io
import json
import pickle
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rl_agents
from rl_agents import EpsilonGreedy, LinearQ, ModelBased, QLearning, Sarsa, make, q_values, state_values
from rl_agents.training import storage

CHAIN, GRID = "Course/Chain-v0", "Course/GridAE-v0"
DATA = Path(__file__).parents[2] / "data"


def saved(agent):
    file = io.BytesIO()
    agent.save(file)
    return file.getvalue()


def repacked(contents, edit):
    manifest, arrays = storage.read(io.BytesIO(contents))
    edit(manifest, arrays)
    file = io.BytesIO()
    storage.write(file, manifest, arrays)
    return io.BytesIO(file.getvalue())


def position(state):
    return [1, state / 3]


@pytest.mark.parametrize(
    ("version", "step_size"),
    [
        (1, rl_agents.VisitDecay(0.7)),
        (2, rl_agents.VisitDecay(0.9, slowdown=7)),
        (3, rl_agents.VisitDecay(0.7, slowdown=7)),
    ],
)
def test_every_format_opens(version, step_size):
    """The file holds the model of the lecture's four episodes, so its values are the lecture's."""
    agent = rl_agents.load(DATA / f"agent_format_{version}.zip", env=GRID)
    assert agent.learning_rate == step_size
    assert state_values(agent) == pytest.approx([-10, 3, 4, 10, 3])
    assert agent.model.probability("C", "east", "D") == 0.75
    assert agent.exploration == EpsilonGreedy(rl_agents.LinearDecay(1, 0.1))
    assert agent.learn(8, reset_num_timesteps=False).num_timesteps == 20


def test_an_integer_box_from_before_its_states_had_rows_opens():
    """It holds one update of eight tiles, with α = ⅛, towards a reward of 10."""
    agent = rl_agents.load(DATA / "agent_format_2_integer_box.zip")
    assert q_values(agent, [[3], [0]]).tolist() == [[10, 0], [0, 0]]
    assert agent.observe(np.array([0]), 1, 4, None).num_timesteps == 2


def test_parameters_come_from_a_file_that_lacks_an_optional_array():
    contents = saved(make("monte-carlo", CHAIN, learning_rate=1).observe("S4", "exit", 10, None))
    agent = make("monte-carlo", CHAIN)
    agent.set_parameters(repacked(contents, lambda _, arrays: arrays.pop("returns.guessed_samples")))
    assert q_values(agent)[3, 0] == 10
    with pytest.raises(ValueError, match="no 'visits'"):
        agent.set_parameters(repacked(contents, lambda _, arrays: arrays.pop("visits")))


def test_loading_never_unpickles(monkeypatch):
    contents = saved(make("linear-q", CHAIN, policy_kwargs={"features": position}, seed=0).learn(100))
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    assert (
        QLearning.load(io.BytesIO(contents), policy_kwargs={"features": position}).weights["f0, right"] != 0
    )


def test_own_functions_are_asked_for_by_name():
    agent = make(
        "linear-q", CHAIN, policy_kwargs={"features": position}, learning_rate=lambda remaining: 0.1
    ).learn(50)
    with pytest.raises(ValueError, match="learning_rate="):
        LinearQ.load(io.BytesIO(saved(agent)), policy_kwargs={"features": position})
    with pytest.raises(ValueError, match=r"'position'.*policy_kwargs"):
        LinearQ.load(io.BytesIO(saved(agent)), learning_rate=0.1)
    loaded = LinearQ.load(
        io.BytesIO(saved(agent)), policy_kwargs={"features": position}, custom_objects={"learning_rate": 0.2}
    )
    assert (loaded.weights, loaded.learning_rate) == (agent.weights, 0.2)
    assert q_values(loaded).tolist() == q_values(agent).tolist()


def test_wrong_files_get_clear_errors(tmp_path):
    contents = saved(make("q-learning", CHAIN))
    make("dqn", CHAIN).save(tmp_path / "dqn")
    newer = repacked(contents, lambda manifest, _: manifest.update(version=99))
    for file, message in [
        (io.BytesIO(b"state,action\n"), "not a saved agent"),
        (io.BytesIO(contents[: len(contents) // 2]), "cut off"),
        (newer, "version 99.*newer.*Upgrade"),
        (tmp_path / "dqn", "DQN.load"),
    ]:
        with pytest.raises(ValueError, match=message):
            QLearning.load(file)
    with pytest.raises(ValueError, match="holds a QLearning agent, which Sarsa cannot load"):
        Sarsa.load(io.BytesIO(contents))
    with pytest.raises(ValueError, match="observation_space"):
        QLearning.load(io.BytesIO(contents), env=gym.make(GRID))
    with pytest.raises(FileNotFoundError):
        QLearning.load(tmp_path / "absent")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    agent = make("q-learning", CHAIN, seed=0).learn(10)
    agent.save(tmp_path / "agent.zip")

    def fill_the_disk(stream, *_, **__):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        agent.learn(20).save(tmp_path / "agent.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["agent.zip"]
    assert QLearning.load(tmp_path / "agent.zip").num_timesteps == 10


def test_parameters_that_do_not_fit_change_nothing(assert_same_learning):
    agent, twin = (make("model-based", CHAIN, seed=0).learn(50) for _ in range(2))
    parameters = make("model-based", CHAIN, seed=1).learn(70).get_parameters()
    parameters["policy"]["model.next_state"][0] = 4
    for wrong, message in [
        (parameters, "does not exist"),
        (make("model-based", GRID).get_parameters(), "shape"),
        (make("q-learning", CHAIN).get_parameters(), "Missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.set_parameters(wrong)
        assert_same_learning(agent, twin)


def test_the_manifest_is_json():
    with zipfile.ZipFile(io.BytesIO(saved(make("sarsa", CHAIN, trace_decay=0.5)))) as archive:
        manifest = json.loads(np.load(archive.open("manifest.npy")).tobytes())
    assert (manifest["version"], manifest["settings"]["trace_decay"]) == (3, 0.5)


ORIGINAL = (DATA / "agent_format_1.zip").read_bytes()
JUNK = st.sampled_from([None, -1, 2**40, 1e300, "x", [], {}, [[-5, 0]] * 5, {"kind": "UCB"}, True])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_a_damaged_file_gives_an_agent_that_works_or_a_clear_error(data):
    def edit(manifest, arrays):
        if data.draw(st.booleans()):
            name = data.draw(st.sampled_from(sorted(arrays)))
            arrays[name] = data.draw(
                st.sampled_from(
                    [
                        arrays[name][:1],
                        arrays[name].astype(int) - 7,
                        arrays[name].astype(int) + 99,
                        np.array("x"),
                    ]
                )
            )
        else:
            section = data.draw(
                st.sampled_from(
                    [manifest, manifest["settings"], manifest["task"], manifest["task"]["action_space"]]
                )
            )
            section[data.draw(st.sampled_from(sorted(section)))] = data.draw(JUNK)

    flipped = bytearray(ORIGINAL)
    flipped[data.draw(st.integers(0, len(ORIGINAL) - 1))] ^= data.draw(st.integers(1, 255))
    for file in (io.BytesIO(flipped), repacked(ORIGINAL, edit)):
        with contextlib.suppress(ValueError), np.errstate(all="ignore"):
            assert ModelBased.load(file, env=GRID).learn(5, log_interval=None).num_timesteps == 5
