"""Sampling an env's MDP inside the compiled loop, with the env's own generator."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import Rule, Step
from rl_agents.schedules import EPISODES
from rl_agents.tasks.envs import inner_envs, is_dummy_vec_env
from rl_agents.tasks.states import Enumerated
from rl_agents.training.drivers import Shortcut
from rl_agents.training.engine import Engine
from rl_agents.training.kernels import act, learn_step
from rl_agents.training.statistics import NEVER, Statistics
from rl_agents.training.watchers import acting_wrappers
from rl_envs.building.inspection import can_be_simulated, finite_world, table_stamp, time_limit, time_limits
from rl_envs.mdp import MDP
from rl_envs.sampling import TableDynamics, draw_outcome, draw_start
from rl_envs.support.jit import Kernel, as_index, is_compiled

STATE, ELAPSED, ACTION = 0, 1, 2
_MOST_ROOM = 1 << 18  # steps that one binding of the kernel is made to last for
_MOST_LANES = 64  # compiled code takes the generators one by one
_MOST_TABLES = 4
_READ_LATELY: dict[object, MDP] = {}  # by a toy-text env's class and the whole of its table


class Simulation(NamedTuple):
    dynamics: TableDynamics
    mask: Array
    time_limit: int
    rngs: tuple[np.random.Generator, ...]  # by lane
    position: Array  # [lane, STATE or ELAPSED or ACTION]
    seen: Array  # by state: whether its mask has been shown to the rule


def simulate(rule: Rule, statistics: Statistics, world: Simulation, steps: int, last_episode: int) -> None:
    """The training loop for one env."""
    dynamics, rng = world.dynamics, world.rngs[0]
    state, elapsed = as_index(world.position[0, STATE]), world.position[0, ELAPSED]
    for _ in range(steps):
        action = as_index(act(rule, 0, state))
        outcome, reward = draw_outcome(dynamics, state, action, rng)
        next_state, terminated = as_index(dynamics.next_state[outcome]), dynamics.terminated[outcome]
        elapsed += 1
        truncated = elapsed >= world.time_limit
        if not terminated:
            _show_mask(rule, world, next_state)
        learn_step(rule, statistics, Step(0, state, action, reward, next_state, terminated, truncated))
        state = next_state
        if terminated or truncated:
            state, elapsed = as_index(draw_start(dynamics, rng)), 0
            _show_mask(rule, world, state)
        world.position[0, STATE], world.position[0, ELAPSED] = state, elapsed
        if rule.clock.counts[EPISODES] >= last_episode:
            break


def simulate_vec_env(
    rule: Rule, statistics: Statistics, world: Simulation, steps: int, last_episode: int
) -> None:
    """The training loop for a DummyVecEnv. Every lane chooses its action before any of them steps."""
    dynamics, position, lanes = world.dynamics, world.position, len(world.position)
    for _ in range(0, steps, lanes):
        for lane in range(lanes):
            position[lane, ACTION] = act(rule, lane, as_index(position[lane, STATE]))
        for lane in range(lanes):
            state, action, rng = (
                as_index(position[lane, STATE]),
                as_index(position[lane, ACTION]),
                world.rngs[lane],
            )
            outcome, reward = draw_outcome(dynamics, state, action, rng)
            next_state, terminated = as_index(dynamics.next_state[outcome]), dynamics.terminated[outcome]
            position[lane, ELAPSED] += 1
            truncated = position[lane, ELAPSED] >= world.time_limit and not terminated
            if not terminated:
                _show_mask(rule, world, next_state)
            # A VecEnv shows rewards in single precision, but its Monitors add up the real ones.
            shown = np.float64(np.float32(reward))
            statistics.running_return[lane] += reward - shown
            learn_step(rule, statistics, Step(lane, state, action, shown, next_state, terminated, truncated))
            if terminated or truncated:
                next_state, position[lane, ELAPSED] = as_index(draw_start(dynamics, rng)), 0
                _show_mask(rule, world, next_state)
            position[lane, STATE] = next_state
        if rule.clock.counts[EPISODES] >= last_episode:
            break


def _show_mask(rule: Rule, world: Simulation, state: int) -> None:
    if not world.seen[state]:
        world.seen[state] = True
        for action in rule.actions:
            rule.legal[state, action] = world.mask[state, action]


_SIMULATE, _SIMULATE_VEC_ENV = Kernel(simulate), Kernel(simulate_vec_env)


class Simulating(Shortcut):
    """For one of our finite worlds or Gymnasium's toy-text ones, or a DummyVecEnv of copies of one."""

    @classmethod
    def suits(cls, engine: Engine, env: Any) -> bool:
        envs = inner_envs(env)
        if not 0 < len(envs) <= _MOST_LANES or not isinstance(engine.states, Enumerated):
            return False
        if any(acting_wrappers(each) or not can_be_simulated(each.unwrapped) for each in envs):
            return False
        mdps = [_mdp_now(each) for each in envs]
        return None not in mdps and all(
            time_limit(each) == time_limit(envs[0]) and sample_alike(mdp, mdps[0])
            for each, mdp in zip(envs, mdps, strict=True)
        )

    def __init__(self, engine: Engine, env: Any) -> None:
        super().__init__(engine, env)
        envs = inner_envs(env)
        self.cores: list[Any] = [each.unwrapped for each in envs]
        self.limits = [time_limits(each) for each in envs]
        self.kernel = _SIMULATE_VEC_ENV if is_dummy_vec_env(env) else _SIMULATE
        mdp = _mdp_now(envs[0])
        if mdp.mask.shape != (len(engine.all_rows()), engine.task.n_actions):
            raise ValueError("The env's spaces are not the size of its transition table.")
        rngs = [core.np_random for core in self.cores]
        rngs += rngs[:1] * ((1 << (len(rngs) - 1).bit_length()) - len(rngs))  # fewer lengths to compile for
        position, seen = np.zeros((len(envs), 3), np.int64), np.zeros(mdp.n_states, bool)
        self.world = Simulation(
            mdp.dynamics, mdp.mask, time_limit(envs[0]) or NEVER, tuple(rngs), position, seen
        )
        self._room = 0

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        position = self.world.position
        for lane, (core, limits) in enumerate(zip(self.cores, self.limits, strict=True)):
            position[lane] = core.s, max([limit._elapsed_steps or 0 for limit in limits], default=0), 0
        needed = steps + len(self.cores)
        if needed > self._room or not self.compiled:
            self._bind(max(needed, min(8 * needed, _MOST_ROOM)), seconds)
        self._room -= needed
        try:
            self._simulate(steps, last_episode)
        finally:
            self.engine.rows = position[:, STATE].tolist()
            for core, limits, (state, elapsed, _) in zip(
                self.cores, self.limits, position.tolist(), strict=True
            ):
                core.s = state
                if hasattr(core, "last_move"):
                    core.last_move = None
                for limit in limits:
                    limit._elapsed_steps = elapsed

    def _bind(self, room: int, seconds: float) -> None:
        engine = self.engine
        engine.make_room(room)
        began = time.perf_counter()
        self._simulate = self.kernel.bind(
            engine.rule, engine.statistics, self.world, then=(0, 0), seconds=seconds
        )
        engine.seconds_binding += time.perf_counter() - began
        self._room, self.compiled = room, is_compiled(self._simulate)


def _mdp_now(env: Any) -> Any:
    """The env's MDP, which is read again whenever its table has been edited. None if it is no longer one."""
    core, stamp = env.unwrapped, table_stamp(env)
    if isinstance(stamp, MDP):
        return stamp
    key = type(core), stamp
    if (mdp := _READ_LATELY.get(key)) is None:
        try:
            mdp = finite_world(core).mdp
        except ValueError:
            return None
        if not mdp.legal[~mdp.terminal].all():  # stepping would fail at the missing action
            return None
        if len(_READ_LATELY) >= _MOST_TABLES:
            _READ_LATELY.clear()
        _READ_LATELY[key] = mdp
    return mdp


def sample_alike(mdp: MDP, other: MDP) -> bool:
    """Whether two MDPs have the same masks, outcomes and starts."""
    pairs: Any = zip((mdp.mask, *mdp.dynamics), (other.mask, *other.dynamics), strict=True)
    return mdp is other or all(np.array_equal(ours, theirs) for ours, theirs in pairs)
