"""Learning from logged episodes."""

from __future__ import annotations

import time
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rl_agents.component import INTERPRETED_SECONDS_PER_UPDATE, Array
from rl_agents.episodes import Episodes
from rl_agents.rules.base import CUT_SHORT, Rule, Step
from rl_agents.tasks.envs import has_masks
from rl_agents.tasks.states import Passing
from rl_agents.tasks.task import Task
from rl_agents.training.engine import Engine
from rl_agents.training.kernels import learn_step
from rl_agents.training.run import first_stride, next_stride
from rl_agents.training.statistics import Statistics
from rl_envs.mdp import MDP, check_size
from rl_envs.support.jit import Kernel, as_index


class Log(NamedTuple):
    """Logged steps, by row and action index."""

    state: Array
    action: Array
    reward: Array
    next_state: Array
    terminated: Array
    last: Array
    probability: Array


@Kernel
def _replay(rule: Rule, statistics: Statistics, log: Log, first: int, stop: int) -> None:
    for t in range(first, stop):
        rule.committed[0] = CUT_SHORT if log.last[t] else log.action[t + 1]
        rule.logged_probability = log.probability[t]
        state, action, next_state = (
            as_index(log.state[t]),
            as_index(log.action[t]),
            as_index(log.next_state[t]),
        )
        truncated = log.last[t] and not log.terminated[t]
        learn_step(
            rule, statistics, Step(0, state, action, log.reward[t], next_state, log.terminated[t], truncated)
        )


def task_of_log(episodes: Episodes) -> Task:
    """A world known by nothing but the log's own names."""
    check_size(len(episodes.state_names), len(episodes.action_names))
    states, actions = spaces.Discrete(len(episodes.state_names)), spaces.Discrete(len(episodes.action_names))
    return Task(
        states, actions, state_names=episodes.state_names, action_names=episodes.action_names, from_log=True
    )


def from_logs_numbers(task: Task, states: Any) -> Any:
    """The observations for a state or a batch, where the world is a log that has its own numbers."""
    if not (task.takes_logs_numbers and task.states):
        return states
    return np.vectorize(task.observation_named, otypes=[int])(np.asarray(states, object))


def in_logs_numbers(task: Task, actions: Any) -> Any:
    """Likewise, the log's own numbers for the actions with these indices."""
    return np.array(task.actions)[actions] if task.takes_logs_numbers and task.actions else actions


class Replay:
    """A log with its names looked up. Any fault is found here, before anything is learned."""

    def __init__(self, engine: Engine, episodes: Episodes, env: Any, mdp: MDP | None) -> None:
        """`mdp`, if the env has one, supplies the masks that the env would have shown."""
        self.engine, self.episodes, self.mdp = engine, episodes, mdp
        # Where there are masks but none can be looked up, a state's legal actions are those seen in it.
        has_unknown_masks = env is not None and not (mdp or engine.lends_rows) and has_masks(env)
        self.goes_by_the_log = engine.task.from_log or has_unknown_masks
        self.terminated = episodes.next_state < 0
        self.next_state = np.where(self.terminated, episodes.state, episodes.next_state)
        self.observations = [self._observation(code) for code in range(len(episodes.state_names))]
        _, first_steps, inverse = np.unique(
            episodes.state * len(episodes.action_names) + episodes.action,
            return_index=True,
            return_inverse=True,
        )
        self.action = np.array([self._action(step) for step in first_steps.tolist()], np.int64)[inverse]
        self.probability = np.zeros(episodes.n_steps)  # b(a | s), for an off-policy method to fill in
        if mdp:
            self._mark_endings(mdp)

    def learn(self, passes: int) -> None:
        """Go through the log this many times."""
        engine = self.engine
        engine.abandon_episodes()
        engine.read_schedules()
        engine.rule.clock.pace[:] = 1 / max(1, engine.steps + passes * self.episodes.n_steps), 0
        seconds = passes * self.episodes.n_steps * engine.rule.effort() * INTERPRETED_SECONDS_PER_UPDATE
        try:
            if isinstance(engine.states, Passing):
                for _ in range(passes):
                    self._learn_step_by_step(seconds)
            else:
                log = self._by_row()
                for _ in range(passes):
                    self._learn_in_kernel(log, seconds)
        finally:
            engine.rule.logged_probability = 0.0
            engine.abandon_episodes()

    def legal(self) -> Array:
        """[state, action], by the log's own numbers for states: the actions that are taken to be legal."""
        task = self.engine.task
        legal = np.ones((len(self.observations), task.n_actions), bool)
        if self.mdp:
            return self.mdp.mask[self.rows()]
        if self.goes_by_the_log:
            legal[self.episodes.state] = False
            legal[self.episodes.state, self.action] = True
            legal |= self.engine.rule.visits[self.rows()] > 0
        elif task.exits:
            legal[np.isin(self.rows(), task.exits), 1:] = False
        return legal

    def rows(self) -> Array:
        """The agent's row for each of the log's states."""
        return np.array([self.engine.states.find(observation) for observation in self.observations], int)

    def _mark_endings(self, mdp: MDP) -> None:
        """A last row that names where it led looks cut short, but the world may know that it ended."""
        rows = self.rows()
        open_ended = np.flatnonzero(self.episodes.last & ~self.terminated)
        steps = (
            rows[self.episodes.state[open_ended]],
            self.action[open_ended],
            rows[self.next_state[open_ended]],
        )
        self.terminated[open_ended] = list(
            map(cache(mdp.surely_ends), *(column.tolist() for column in steps))
        )

    def _by_row(self) -> Log:
        engine, episodes = self.engine, self.episodes
        rows = np.array([engine.enter(0, observation) for observation in self.observations], np.uint32)
        legal, state = engine.rule.legal, rows[episodes.state]
        if self.mdp:
            legal[rows] = self.mdp.mask[rows]
        elif self.goes_by_the_log:
            legal[state] = engine.rule.visits[state] > 0
            legal[state, self.action] = True
        elif exits := list(set(engine.task.exits).intersection(rows.tolist())):
            legal[exits, 1:] = False
        return Log(
            state,
            self.action,
            episodes.reward,
            rows[self.next_state],
            self.terminated,
            episodes.last,
            self.probability,
        )

    def _learn_in_kernel(self, log: Log, seconds: float) -> None:
        first, stride = 0, first_stride(self.engine)
        while first < len(log.state):
            began, stop = time.perf_counter(), min(first + stride, len(log.state))
            self.engine.make_room(stop - first)
            _replay.bind(self.engine.rule, self.engine.statistics, log, first, stop, seconds=seconds)()
            first, stride = stop, next_stride(stride, time.perf_counter() - began)

    def _learn_step_by_step(self, seconds: float) -> None:
        episodes = self.episodes
        for t in range(episodes.n_steps):
            ended = bool(self.terminated[t]), bool(episodes.last[t] and not self.terminated[t])
            next_action = CUT_SHORT if episodes.last[t] else self.action[t + 1]
            here, there = self.observations[episodes.state[t]], self.observations[self.next_state[t]]
            self.engine.rule.logged_probability = self.probability[t]
            self.engine.observe(
                here,
                int(self.action[t]),
                float(episodes.reward[t]),
                there,
                ended,
                next_action,
                seconds=seconds,
            )

    def _observation(self, code: int) -> Any:
        try:
            observation = self.engine.task.observation_named(self.episodes.state_names[code])
            self.engine.states.find(observation)
        except ValueError as error:
            step = int(np.argmax((self.episodes.state == code) | (self.episodes.next_state == code)))
            raise ValueError(f"In {self.episodes.where(step)}: {error}") from None
        return observation

    def _action(self, step: int) -> int:
        observation = self.observations[self.episodes.state[step]]
        try:
            action = self.engine.task.action_named(
                observation, self.episodes.action_names[self.episodes.action[step]]
            )
        except ValueError as error:
            raise ValueError(f"In {self.episodes.where(step)}: {error}") from None
        return int(self.mdp.acts_as[self.engine.states.find(observation), action]) if self.mdp else action
