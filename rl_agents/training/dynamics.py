"""Training on a world that has no table, by running its compiled dynamics inside the loop."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import Rule, Step
from rl_agents.schedules import EPISODES
from rl_agents.tasks.envs import inner_envs
from rl_agents.tasks.states import Enumerated, Passing, Visited
from rl_agents.training.compiled_rows import (
    MOST_LANES,
    Binned,
    Borrowed,
    Hashed,
    Rows,
    compiled_features,
    components,
)
from rl_agents.training.drivers import Shortcut
from rl_agents.training.engine import Engine
from rl_agents.training.kernels import act, learn_step
from rl_agents.training.simulating import ACTION, ELAPSED, STATE
from rl_agents.training.statistics import NEVER, Statistics
from rl_agents.training.watchers import acting_wrappers
from rl_envs.building.discretizing import Discretized
from rl_envs.building.inspection import time_limit, time_limits
from rl_envs.building.stock_code import has_own_dynamics
from rl_envs.support.jit import Kernel, as_index, is_compiled
from rl_envs.worlds.dynamics import Dynamics, dynamics_of


class _Lanes(NamedTuple):
    """What the envs' wrappers keep, by lane."""

    position: Array  # [lane]: its STATE, ELAPSED and ACTION
    time_limit: Array
    rounds_rewards: bool  # a VecEnv shows rewards in single precision, but its Monitors add up the real ones
    outcomes: Array  # of each episode that ends, in order: 1 for a success, 0 for a failure, or else -1


class RunningDynamics(Shortcut):
    """For an env with compiled dynamics, or a DummyVecEnv of them. It draws from each env's own generator."""

    @classmethod
    def suits(cls, engine: Engine, env: Any) -> bool:
        envs, states = inner_envs(env), type(engine.states)
        if not 0 < len(envs) <= MOST_LANES or not all(each.compilable for each in components(engine.rule)):
            return False
        first, *others = [(dynamics_of(each.unwrapped), _bin_edges(each)) for each in envs]
        if None in first or any(other != first for other in others):
            return False
        if states is Enumerated or first[1]:
            return states is Enumerated
        if states is Passing:
            return compiled_features(engine.rule) is not None
        return states is Visited and not engine.rule.reads_observations()

    def __init__(self, engine: Engine, env: Any) -> None:
        super().__init__(engine, env)
        self.envs = inner_envs(env)
        self.kind: Any = dynamics_of(self.envs[0].unwrapped)

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine = self.engine
        end = engine.steps + steps
        while engine.steps < end and engine.episodes < last_episode:
            self._run_while_there_are_rows(end - engine.steps, last_episode, seconds)

    def _run_while_there_are_rows(self, steps: int, last_episode: int, seconds: float) -> None:
        engine, envs, first_episode = self.engine, self.envs, self.engine.episodes
        room = steps + len(envs)
        worlds, rows = tuple(self.kind(env.unwrapped) for env in envs), self._rows(room)
        elapsed = [max([limit._elapsed_steps or 0 for limit in time_limits(env)], default=0) for env in envs]
        lanes = _Lanes(
            np.array([[row, taken, 0] for row, taken in zip(engine.rows or (), elapsed, strict=True)]),
            np.array([time_limit(env) or NEVER for env in envs]),
            envs[0] is not self.env,
            np.empty(room, np.int8),
        )
        began = time.perf_counter()
        loop = _loop.bind(engine.rule, engine.statistics, worlds, rows, lanes, then=(0, 0), seconds=seconds)
        engine.seconds_binding += time.perf_counter() - began
        self.compiled = is_compiled(loop)
        try:
            loop(steps, last_episode)
        finally:
            engine.rows = lanes.position[:, STATE].tolist()
            outcomes = lanes.outcomes[: engine.episodes - first_episode]
            engine.successes.extend((outcomes[outcomes >= 0] == 1).tolist())
            for lane, (env, world) in enumerate(zip(envs, worlds, strict=True)):
                world.update(env.unwrapped)
                rows.hand_back(engine, lane, world.observation)
                for limit in time_limits(env):
                    limit._elapsed_steps = int(lanes.position[lane, ELAPSED])  # type: ignore[assignment]

    def _rows(self, steps: int) -> Rows:
        if not isinstance(states := self.engine.states, Enumerated):
            return (Borrowed if isinstance(states, Passing) else Hashed.of)(self.engine, steps)
        # Where the observations are whole numbers, each is a bin of its own.
        digits = zip(states.starts, states.counts, strict=True)
        edges: Any = _bin_edges(self.envs[0]) or [np.arange(start + 1, start + n) for start, n in digits]
        return Binned(self.engine, steps, edges)


def _bin_edges(env: gym.Env) -> list[list[float]] | None:
    """Those of its `discretize` wrapper, or [] if no wrapper acts, or None if any other does."""
    match acting_wrappers(env):
        case []:
            return []
        case [Discretized() as wrapper] if not has_own_dynamics(wrapper, Discretized):
            return wrapper._edges if type(wrapper) is Discretized else None
    return None


@Kernel
def _loop(
    rule: Rule,
    statistics: Statistics,
    worlds: tuple[Dynamics, ...],
    rows: Rows,
    lanes: _Lanes,
    steps: int,
    last_episode: int,
) -> None:
    """As in a VecEnv, every lane chooses its action before any learns."""
    first_episode = rule.clock.counts[EPISODES]
    for _ in range(0, steps, len(worlds)):
        for lane in range(len(worlds)):
            lanes.position[lane, ACTION] = act(rule, lane, as_index(lanes.position[lane, STATE]))
        for lane in range(len(worlds)):
            world, here = worlds[lane], lanes.position[lane]
            state, action = as_index(here[STATE]), as_index(here[ACTION])
            reward, terminated = world.step(action)
            if lanes.rounds_rewards:
                shown = np.float64(np.float32(reward))
                statistics.running_return[lane] += reward - shown
                reward = shown
            here[ELAPSED] += 1
            truncated = here[ELAPSED] >= lanes.time_limit[lane]
            here[STATE] = next_state = _enter(rule, world, rows, lane, terminated)
            ended_before = rule.clock.counts[EPISODES] - first_episode
            learn_step(rule, statistics, Step(lane, state, action, reward, next_state, terminated, truncated))
            if terminated or truncated:
                lanes.outcomes[ended_before] = world.outcome()
                rows.end_episode(lane)
                world.reset()
                here[STATE], here[ELAPSED] = _enter(rule, world, rows, lane, False), 0
        if rule.clock.counts[EPISODES] >= last_episode or not rows.has_room():
            break


def _enter(rule: Rule, world: Dynamics, rows: Rows, lane: int, terminated: bool) -> int:
    row = as_index(rows.enter(lane, world.observation))
    if not terminated:
        for action in rule.actions:
            rule.legal[row, action] = world.is_legal(action)
    return row
