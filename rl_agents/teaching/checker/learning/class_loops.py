"""Training loops for learners that are classes, and so have none of their own. The env ends each one."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from rl_agents.custom.interface import Transition
from rl_agents.teaching.checker.learning.recording import Recorder
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission import berkeley
from rl_agents.teaching.checker.submission.arguments import Config, arguments_for
from rl_agents.teaching.checker.submission.candidate import Candidate
from rl_agents.teaching.checker.submission.roles import parameters_of
from rl_agents.teaching.checker.submission.step_methods import acting_method, step_parts, updating_method
from rl_agents.teaching.checker.worlds import ACTIONS, N_ACTIONS, N_STATES, TERMINALS, Values


def train_plain(candidate: Candidate, env: Recorder, offers: Mapping[str, Any], is_td: bool) -> None:
    """A class with `act` and `update(step)`, called in just the order that `train` calls it."""
    agent = candidate.call(offers)
    if not callable(getattr(agent, "value" if is_td else "q_value", None)):
        form = "value(self, state)" if is_td else "q_value(self, state, action)"
        raise Untestable(f"{candidate.name} has no method {form}, so what it learns cannot be read.")
    env.read = _reader(env, lambda s, a: agent.value(s), 1) if is_td else _reader(env, agent.q_value)

    def act() -> int:
        legal = env.world.legal(env.s)
        return env.legal_form_of(agent.act(env.s, legal) if hasattr(agent, "act") else random.choice(legal))

    while True:
        state, _ = env.reset()
        action = act()
        while not env.has_ended:
            next_state, reward, terminated, truncated, _ = env.step(action)
            legal = env.world.legal(next_state)
            step = Transition(state, action, reward, next_state, terminated, truncated, legal, act)
            agent.update(step)
            if not env.has_ended:
                state, action = next_state, step.next_action
        if hasattr(agent, "end_episode"):
            agent.end_episode(0)


def train_berkeleys(candidate: Candidate, env: Recorder, offers: Mapping[str, Any]) -> None:
    """A class with `getAction`, `getQValue` and `update`. A terminal state is one with no legal actions."""
    states, actions = berkeley.STATES, berkeley.ACTIONS

    def legal(state: Any) -> tuple[str, ...]:
        index = states.index(state)
        return () if index == TERMINALS[-1] else tuple(actions[a] for a in env.world.legal(index))

    def features(state: Any, action: str) -> dict[str, float]:
        row = env.world.features[states.index(state), actions.index(action)].tolist()
        return {f"feature {i}": value for i, value in enumerate(row) if value}

    settings = {name: offers[name] for name in ("alpha", "gamma", "epsilon")}
    settings |= {"index": 0} if "index" in candidate.parameters else {}
    agent = candidate.loaded({})(actionFn=legal, numTraining=10**9, **{**settings, **candidate.options})
    agent.featExtractor = berkeley.Extractor(features)
    env.read = _reader(env, lambda s, a: agent.getQValue(states[s], actions[a]))
    choose = getattr(agent, "getAction", lambda state: random.choice(legal(state)))
    while True:
        state = env.reset()
        while not env.has_ended:
            name = choose(states[state])
            action = env.legal_form_of(actions.index(name) if name in actions else name)
            next_state, reward, _, _ = env.step(action)
            agent.update(states[state], actions[action], states[next_state], reward)
            state = next_state


def train_glue(candidate: Candidate, agent: Any, env: Recorder, offers: Mapping[str, Any]) -> None:
    """An object with RL-Glue's `agent_init`, `agent_start`, `agent_step` and `agent_end`."""
    if start := getattr(agent, "agent_init", None):
        uniform = np.full((N_STATES, N_ACTIONS), 1 / N_ACTIONS)
        start(*[Config(candidate, {**offers, "policy": uniform})] * bool(parameters_of(start)))
    while True:
        action = agent.agent_start(env.reset())
        while not env.has_ended:
            state, reward, terminated, _ = env.step(action)
            if terminated:
                agent.agent_end(*[reward, state][: len(parameters_of(agent.agent_end))])
            else:
                action = agent.agent_step(reward, state)


def train_stepwise(
    candidate: Candidate, agent: Any, env: Recorder, offers: Mapping[str, Any], is_sarsa: bool
) -> None:
    """An object with methods such as `choose_action(state)` and `learn(s, a, r, s_, done)`."""
    choose, update = acting_method(agent), updating_method(agent)

    def call(method: Any, **step: Any) -> Any:
        step["episode"] = env.n_resets
        named = {name: step[part] for name, part in step_parts(method).items() if part in step}
        return method(**arguments_for(candidate, method, offers, named))

    def act() -> int:
        return env.legal_form_of(call(choose, state=env.state) if choose else random.choice(ACTIONS))

    is_told_next_action = "next_action" in step_parts(update).values()
    while True:
        env.reset()
        action = act()
        while not env.has_ended:
            step: dict[str, Any] = {"state": env.state, "action": action}
            step["next_state"], step["reward"], step["terminated"], *rest = env.step(action)
            step["next_action"] = act() if is_told_next_action else None
            chosen = call(update, **step, truncated=rest[0] is True)
            if is_sarsa and isinstance(chosen, int | np.integer):  # it picked a′ for itself
                action = int(chosen)
            elif not env.has_ended:
                action = step["next_action"] if is_told_next_action else act()


def _reader(
    env: Recorder, value_of: Callable[[int, int], Any], width: int = N_ACTIONS
) -> Callable[[], Values]:
    """Reads a whole table through a method. Entries for illegal actions need not exist, and count as 0."""

    def entries() -> Iterator[float]:
        for state in range(N_STATES):
            needed = () if state in TERMINALS else env.world.legal(state) if width > 1 else (0,)
            for action in range(width):
                try:
                    value = value_of(state, action)
                    if value is None:
                        raise TypeError("The method that gives a value must return a number, not None.")
                    yield float(value)
                except Exception:
                    if action in needed:
                        raise
                    yield 0.0

    return lambda: np.fromiter(entries(), float).reshape(N_STATES, width)
