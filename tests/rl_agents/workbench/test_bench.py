import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rl_agents
import rl_envs
from rl_agents.workbench.charts import mean_returns
from rl_envs import Tile

LEFT, RIGHT = (0, -1), (0, 1)
CHAIN_VALUES = [4.58, 6.2, 8, 10]


class PlainSarsa:
    def __init__(self, n_states, n_actions, gamma, learning_rate=0.5):
        self.q, self.gamma, self.alpha = np.zeros((n_states, n_actions)), gamma, learning_rate

    def act(self, state, actions):
        return actions[-1]

    def update(self, step):
        future = 0 if step.terminated else self.gamma * self.q[step.next_state, step.next_action]
        self.q[step.state, step.action] += self.alpha * (
            step.reward + future - self.q[step.state, step.action]
        )

    def q_value(self, state, action):
        return self.q[state, action]


def drive(bench, *keys):
    for key in keys:
        bench.drive(key)
    return bench.snapshot()


def play_out(bench):
    while bench.snapshot().active & {"run", "episode", "fast_forward"}:
        bench.tick(0.1, 10)
    return bench.snapshot()


def test_driving_gives_the_lectures_updates_with_their_return_and_regret(bench_for):
    bench = bench_for("chain", learning_rate=0.5)
    assert drive(bench, LEFT).notes == ["Q(S1, left) ← 0 + 0.5·(−1 + 0.9·0 − 0) = −0.5"]
    snapshot = drive(bench, RIGHT, RIGHT, RIGHT, RIGHT)  # any key takes the exit
    assert rl_agents.q_values(bench.trainer.agent).tolist() == [
        [-0.5, -0.5],
        [0, -0.5],
        [0, -0.5],
        [5, -np.inf],
    ]
    assert snapshot.history[-1] == pytest.approx([5, 1, 6, 4.58 - (-1 + 0.9 * 4.58)])
    assert snapshot.pose.ended
    snapshot = drive(bench, RIGHT)
    assert (snapshot.pose.state, snapshot.history[-1, 0]) == (0, 5)


@pytest.mark.parametrize("agent", ["sarsa", PlainSarsa])
def test_sarsa_learns_from_the_key_that_is_pressed_next(bench_for, agent):
    bench = bench_for("chain", agent, learning_rate=0.5)
    assert "waits" in drive(bench, LEFT).notes[0]
    drive(bench, LEFT, LEFT, RIGHT)
    # −0.5, then −0.5 + 0.5 (−1 − 0.45 + 0.5) = −0.975, then towards −1 + 0.9 Q(S1, right) = −1.
    assert rl_agents.q_values(bench.trainer.agent)[0].tolist() == pytest.approx([-0.9875, 0])


def test_dqn_remembers_the_moves_made_by_hand_and_ppo_refuses_them(bench_for):
    bench = bench_for("chain", "dqn")
    snapshot = drive(bench, LEFT, RIGHT, LEFT, RIGHT, RIGHT, RIGHT)
    buffer = bench.trainer.agent.replay_buffer
    assert buffer.observations[:5].ravel().tolist() == [0, 0, 1, 0, 1]
    assert buffer.actions[:5].ravel().tolist() == [0, 1, 0, 1, 1]
    assert snapshot.history[-1, 3] == pytest.approx((4.58 - 3.122) + (6.2 - 3.122))
    with pytest.raises(ValueError, match="PPO learns only from moves of its own"):
        bench_for("chain", "ppo").drive(RIGHT)


@pytest.mark.parametrize(
    ("agent", "options"), [("sarsa", {}), ("dqn", {"learning_starts": 50, "batch_size": 8, "train_freq": 7})]
)
def test_watching_does_not_change_what_is_learned(bench_for, agent, options):
    unwatched = rl_agents.make(agent, "icy-spider", seed=0, **options).learn(300)
    bench = bench_for("icy-spider", agent, 300, **options)
    for _ in range(3):
        bench.step()
    bench.episode()
    play_out(bench)
    bench.activity.learn_quickly(unwatched.num_timesteps - int(bench.trainer.totals.steps), 1000)
    if agent == "dqn":  # it trains on a step when it is asked for the next one
        bench.activity.learn_quickly(1, 1000)
    assert rl_agents.q_values(bench.trainer.agent) == pytest.approx(rl_agents.q_values(unwatched))


def test_fast_forward_runs_past_the_schedules_to_the_optimum(bench_for):
    bench = bench_for("chain", learning_rate=1.0)
    bench.fast_forward()
    bench.fast_forward()
    bench.show("error")
    snapshot = play_out(bench)
    assert snapshot.history[-1, 1] == 2000
    assert snapshot.overlays[0].error == pytest.approx(0, abs=1e-9)
    assert snapshot.overlays[0].title.endswith("worth 4.58")
    assert snapshot.readings["epsilon"] == pytest.approx(0.1)


def test_sweeps_are_the_lectures(bench_for):
    bench, seen = bench_for("racing-car"), []
    for _ in range(3):
        bench.sweep("value-iteration")
        seen.append(bench.snapshot().overlays[0].values.tolist())
    assert seen == [[0, 0, 0], [2, 1, 0], [2.75, 1.75, 0]]
    bench.point_at(1)
    assert bench.snapshot().notes[-1].startswith("V(warm)")
    bench = bench_for("chain")
    bench.sweep("policy-iteration")
    assert bench.snapshot().overlays[0].values == pytest.approx([-10, -10, -10, 10])  # always left
    bench.run()
    assert play_out(bench).overlays[0].values == pytest.approx([4.58, 6.2, 8, 10])


def test_sliders_reach_the_update_and_the_solution(bench_for):
    bench = bench_for("chain")
    bench.compare()
    for name, value in {"alpha": 0.1, "gamma": 0.5, "step_reward": -2, "epsilon": 0}.items():
        bench.set(name, value)
    snapshot = drive(bench, RIGHT)
    assert snapshot.notes == ["Q(S1, right) ← 0 + 0.1·(−2 + 0.5·0 − 0) = −0.2"]
    assert snapshot.overlays[1].values == pytest.approx([-2.25, -0.5, 3, 10])
    assert bench.trainer.agent.action_probabilities("S1").tolist() == [1, 0]
    bench.set("epsilon", None)
    assert bench.trainer.agent.action_probabilities("S1")[1] > 0.4


def test_sliders_reach_sb3_and_its_thread_ends(bench_for):
    threads = threading.active_count()
    bench = bench_for("chain", "dqn", learning_starts=0, train_freq=1, batch_size=2)
    for name, value in {"alpha": 0.03, "epsilon": 0.2, "slip": 0.5}.items():
        bench.set(name, value)
    bench.activity.learn_quickly(3, 10)
    agent, thread = bench.trainer.agent, bench.trainer._thread
    assert (agent.policy.optimizer.param_groups[0]["lr"], agent.exploration_rate) == (0.03, 0.2)
    bench.replay()
    thread.join(10)
    assert threading.active_count() <= threads


def test_a_new_reward_keeps_the_agent_and_a_new_wall_does_not(bench_for):
    bench = bench_for("chain")
    drive(bench, RIGHT)
    bench.paint((0, 3), 1.0)
    snapshot = bench.snapshot()
    assert (snapshot.overlays[1].values[2], snapshot.history[-1, 0]) == (pytest.approx(-1 + 0.9 * 11), 1)
    bench.paint((0, 1), Tile(wall=True))
    snapshot = bench.snapshot()
    assert (snapshot.overlays[1].values[0], snapshot.history[-1, 0]) == (pytest.approx(-10), 0)
    bench.undo()
    bench.undo()
    assert bench.snapshot().overlays[1].values == pytest.approx(CHAIN_VALUES)


def test_saving_a_world_never_replaces_a_file(bench_for):
    Path("pond.toml").write_text(source := 'map = "S . +1"\nmax_episode_steps = 7')
    bench = bench_for("pond.toml")
    bench.save_world()
    bench.set("gamma", 0.5)
    bench.paint((0, 2), 1.0)
    bench.save_world()
    first, second = (rl_envs.load(f"pond-edited{number}.toml") for number in ("", "-2"))
    assert Path("pond.toml").read_text() == source
    assert rl_agents.solve(first).values[2] == 1
    assert (rl_agents.solve(second).values.tolist(), second.spec.max_episode_steps) == ([0.5, 1, 2], 7)


def test_what_cannot_be_done_is_said_and_the_bench_goes_on(bench_for):
    bench = bench_for("racing-car")
    bench.set("gamma", 1)
    assert "compare" not in bench.snapshot().available
    assert not bench.attempt(bench.compare)
    bench.set("gamma", 0.5)
    assert bench.attempt(bench.compare)

    bench = bench_for("ghost-maze", "linear-q", learning_rate=50.0)
    bench.fast_forward()
    assert "diverging" in play_out(bench).notes[0]
    bench.set("alpha", 0.01)
    bench.restart()
    assert drive(bench, LEFT).weights["bias"] == pytest.approx(0.01 * 0.95)


def test_replay_learns_nothing(bench_for):
    bench = bench_for("chain", learning_rate=1.0)
    bench.activity.learn_quickly(500, 1000)
    before = bench.trainer.agent.rule.visits.copy()
    bench.replay()
    while not bench.snapshot().pose.ended:
        bench.tick(0.1, 10)
    assert bench.snapshot().notes == ["The last episode's return was +7."]
    assert (bench.trainer.agent.rule.visits == before).all()


def test_mean_returns_are_over_the_episodes_between_samples():
    history = np.array([[0, 0, 0, 0], [3, 0, 0, 0], [5, 1, 4, 0], [6, 1, 4, 0], [20, 4, 1, 0]], float)
    assert [column.tolist() for column in mean_returns(history)] == [[1, 4], [4, -1]]


COMMANDS = [
    *[(name,) for name in ("step", "run", "episode", "replay", "restart", "undo", "compare")],
    *[("drive", key) for key in (LEFT, RIGHT, (1, 0), 7)],
    *[("sweep", method) for method in ("value-iteration", "policy-iteration")],
    *[("set", *setting) for setting in (("gamma", 1), ("gamma", 0), ("step_reward", 1), ("speed", 100))],
    *[("paint", (1, column), brush) for column in range(3) for brush in (Tile(wall=True), Tile(exit=1), 1.0)],
    *[("show", shown) for shown in ("q", "visits", "error")],
]


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["sarsa", "monte-carlo"]), st.lists(st.sampled_from(COMMANDS), min_size=8, max_size=20)
)
def test_any_order_of_commands_leaves_a_picture_that_fits_the_world(bench_for, agent, commands):
    bench = bench_for("grid-ae", agent)
    for name, *arguments in commands:
        bench.attempt(lambda name=name, arguments=arguments: getattr(bench, name)(*arguments))
        bench.tick(0.1, 10)
        snapshot = bench.snapshot()
        mdp = snapshot.world.scene.mdp
        for overlay in snapshot.overlays:
            overlay.check_fits(mdp.n_states, mdp.n_actions)
        assert snapshot.pose.state < mdp.n_states
        assert bench.trainer.totals.steps == bench.trainer.agent.rule.visits.sum()


@pytest.mark.parametrize("world", ["cliff", "ghost-maze"])
def test_one_episode_goes_on_through_driving_stepping_and_turning_a_knob(bench_for, world):
    bench = bench_for(world, "linear-q", 300)
    bench.drive(1 if world == "ghost-maze" else 0)
    bench.step()
    bench.set("alpha", 0.1)
    bench.step()
    bench.activity.learn_quickly(1, 1)
    assert bench.world.get_wrapper_attr("_elapsed_steps") == 4


def test_the_bench_says_why_an_agent_is_short(bench_for):
    bench = bench_for("dyna-maze")
    bench.step()
    bench.diagnose()
    assert "had any chance of bringing a positive reward" in bench.snapshot().notes[0]
