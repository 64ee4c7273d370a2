"""Training on a world that has no table, by running its compiled dynamics inside the loop."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import Rule, Step
from rl_agents.schedules import EPISODES
from rl_agents.tasks.envs import inner_envs
from rl_agents.tasks.states import Enumerated, Passing, Visited
from rl_agents.training.compiled_rows import Binned, Borrowed, Hashed, Rows, compiled_features, components
from rl_agents.training.drivers import Shortcut
from rl_agents.training.engine import Engine
from rl_agents.training.kernels import act, learn_step
from rl_agents.training.simulating import ELAPSED, STATE
from rl_agents.training.statistics import NEVER, Statistics
from rl_agents.training.watchers import acting_wrappers
from rl_envs.building.discretizing import Discretized
from rl_envs.building.inspection import layers, time_limit, time_limits
from rl_envs.support.jit import Kernel, as_index, is_compiled
from rl_envs.worlds.dynamics import Dynamics, dynamics_of, is_unpatched


class _Wrapped(NamedTuple):
    """What the env's wrappers add to its dynamics."""

    position: Array  # STATE and ELAPSED
    time_limit: int
    rounds_rewards: bool  # a VecEnv shows rewards in single precision, but its Monitor adds up the real ones


class RunningDynamics(Shortcut):
    """For one env with compiled dynamics, or a DummyVecEnv of one. It draws from the env's own generator."""

    @classmethod
    def suits(cls, engine: Engine, env: Any) -> bool:
        if len(envs := inner_envs(env)) != 1:
            return False
        [env] = envs
        if not dynamics_of(env.unwrapped) or not all(each.compilable for each in components(engine.rule)):
            return False
        if not all(map(is_unpatched, layers(env))):
            return False
        if wrappers := acting_wrappers(env):
            return (
                len(wrappers) == 1 and type(wrappers[0]) is Discretized and type(engine.states) is Enumerated
            )
        if type(engine.states) is Enumerated:
            return True
        if type(engine.states) is Passing:
            return compiled_features(engine.rule) is not None
        return type(engine.states) is Visited and not engine.rule.reads_observations()

    def __init__(self, engine: Engine, env: Any) -> None:
        [inner] = inner_envs(env)
        super().__init__(engine, inner)
        self.rounds_rewards = inner is not env

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine = self.engine
        end = engine.steps + steps
        while engine.steps < end and engine.episodes < last_episode:
            self._run_while_there_are_rows(end - engine.steps, last_episode, seconds)

    def _run_while_there_are_rows(self, steps: int, last_episode: int, seconds: float) -> None:
        engine, core, limits = self.engine, self.env.unwrapped, time_limits(self.env)
        kind = dynamics_of(core)
        assert kind is not None and engine.rows is not None
        world, rows = kind(core), self._rows(steps)
        position = np.array([engine.rows[0], max([limit._elapsed_steps or 0 for limit in limits], default=0)])
        began = time.perf_counter()
        wrapped = _Wrapped(position, time_limit(self.env) or NEVER, self.rounds_rewards)
        loop = _loop.bind(
            engine.rule, engine.statistics, world, rows, wrapped, steps, last_episode, seconds=seconds
        )
        engine.seconds_binding += time.perf_counter() - began
        self.compiled = is_compiled(loop)
        try:
            loop()
        finally:
            world.update(core)
            rows.hand_back(engine, world.observation)
            engine.rows = [int(position[STATE])]
            engine.successes.extend(world.successes())
            for limit in limits:
                limit._elapsed_steps = int(position[ELAPSED])  # type: ignore[assignment]

    def _rows(self, steps: int) -> Rows:
        if wrappers := acting_wrappers(self.env):
            return Binned(self.engine, steps, wrappers[0].get_wrapper_attr("_edges"))
        if isinstance(states := self.engine.states, Enumerated):  # each whole number is a bin of its own
            digits = zip(states.starts, states.counts, strict=True)
            return Binned(self.engine, steps, [np.arange(start + 1, start + n) for start, n in digits])
        return (Borrowed if isinstance(states, Passing) else Hashed.of)(self.engine, steps)


@Kernel
def _loop(
    rule: Rule,
    statistics: Statistics,
    world: Dynamics,
    rows: Rows,
    wrapped: _Wrapped,
    steps: int,
    last_episode: int,
) -> None:
    position = wrapped.position
    state, elapsed = as_index(position[STATE]), position[ELAPSED]
    for _ in range(steps):
        action = as_index(act(rule, 0, state))
        reward, terminated = world.step(action)
        if wrapped.rounds_rewards:
            shown = np.float64(np.float32(reward))
            statistics.running_return[0] += reward - shown
            reward = shown
        elapsed += 1
        truncated = elapsed >= wrapped.time_limit
        next_state = _enter(rule, world, rows, terminated)
        learn_step(rule, statistics, Step(0, state, action, reward, next_state, terminated, truncated))
        state = next_state
        if terminated or truncated:
            rows.end_episode()
            world.reset()
            state, elapsed = _enter(rule, world, rows, False), 0
        position[STATE], position[ELAPSED] = state, elapsed
        if rule.clock.counts[EPISODES] >= last_episode or not rows.has_room():
            break


def _enter(rule: Rule, world: Dynamics, rows: Rows, terminated: bool) -> int:
    row = as_index(rows.enter(world.observation))
    if not terminated:
        for action in rule.actions:
            rule.legal[row, action] = world.is_legal(action)
    return row
