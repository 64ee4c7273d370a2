"""Worked solutions for the methods that learn from steps. The real agents do the learning."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.episodes import Episodes
from rl_agents.exploration import EpsilonGreedy
from rl_agents.registry import make
from rl_agents.rules.base import Step
from rl_agents.tasks.task import Task
from rl_agents.teaching.arithmetic import Line, Term, mean, numeral
from rl_agents.teaching.documents.model import Block, Heading, Table
from rl_agents.teaching.explain import starting_values
from rl_agents.teaching.explain.narration import updates
from rl_agents.training.logged import task_of_log
from rl_envs.building.inspection import finite_world, why_no_model
from rl_envs.support.validation import whole_number

MOST_STEPS = 10_000
END = "end"
RULES = {
    "direct-evaluation": "The return after a visit is G = r + γ·G′, and V(s) is its mean over all visits",
    "td": "V(s) ← V(s) + α·(r + γ·V(s′) − V(s))",
    "q-learning": "Q(s, a) ← Q(s, a) + α·(r + γ·max Q(s′, ·) − Q(s, a))",
    "sarsa": "Q(s, a) ← Q(s, a) + α·(r + γ·Q(s′, a′) − Q(s, a))",
    "approximate-q": "Q(s, a) = Σ w·f(s, a), δ = r + γ·max Q(s′, ·) − Q(s, a), and w ← w + α·δ·f(s, a)",
}
_MOST_STATES_IN_FULL = 40  # past this, a table has only the rows that are not all 0
_MOST_COLUMNS = 8


def work_learning(
    method: str,
    log: Episodes | None,
    env: Any,
    gamma: float | None,
    learning_rate: Any = 0.5,
    epsilon: float = 0.1,
    initial: Any = None,
    policy: Any = None,
    features: Any = None,
    steps: int = 20,
    seed: int = 0,
) -> tuple[list[Block], dict[str, Any]]:
    is_linear, is_passive = method == "approximate-q", method in ("direct-evaluation", "td")
    features = (
        starting_values.read_features(features) if isinstance(features, str | os.PathLike) else features
    )
    task = Task.of(env) if log is None or env is not None else task_of_log(log)
    entries = [] if is_linear else starting_values.entries(initial, task.state_names)
    pairs = [(state, action) for state, action, _ in entries if action is not None and not is_passive]
    pairs += [*features] if isinstance(features, Mapping) else []
    if env is None:
        task = _with_actions(task, [str(action) for _, action in pairs])

    settings: dict[str, Any] = (
        {"target_policy": policy} if is_passive else {"exploration": EpsilonGreedy(epsilon)}
    )
    if method != "direct-evaluation":
        settings["learning_rate"] = learning_rate
    described = None
    if isinstance(features, Mapping):
        features, described = starting_values.feature_function(features, task)
    if features is not None:
        settings["policy_kwargs"] = {"features": features}
    agent = _agent("linear-q" if is_linear else method, env, task, gamma=gamma, seed=seed, **settings)
    _show_legal_actions(agent, log, env, pairs)
    _start(agent, method, initial, entries)

    before = _values(agent, method)
    taken = _learn(agent, log, steps)
    if described is not None:
        _check_described(agent, taken, described)
    shown = f"γ = {numeral(agent.gamma)}"
    if method != "direct-evaluation":
        alpha = numeral(learning_rate) if isinstance(learning_rate, int | float) else learning_rate
        shown += f", α = {alpha}"
    if not is_passive and (log is None or (method == "sarsa" and any(step.truncated for step, _ in taken))):
        shown += f", ε = {numeral(epsilon)}"
    blocks: list[Block] = [f"{RULES[method]}.", f"Here {shown}. Nothing follows the end of an episode."]
    if initial is not None:
        blocks += [Heading("Starting values"), values_table(before, method)]
    after = _values(agent, method)
    blocks += _episodes(agent, taken, method)
    if method == "direct-evaluation":
        blocks += _means(taken, after)
    return [*blocks, Heading("Result"), values_table(after, method)], after


def work_model(
    log: Episodes | None, env: Any, gamma: float | None, policy: Any = None, steps: int = 20, seed: int = 0
) -> tuple[list[Block], dict[str, Any], Any]:
    task = Task.of(env) if log is None or env is not None else task_of_log(log)
    agent = _agent("model-based", env, task, gamma=gamma, seed=seed, target_policy=policy)
    taken = _learn(agent, log, steps)
    rewards, tries = defaultdict(list), defaultdict[tuple[str, ...], int](int)
    for step, _ in taken:
        names = _names(agent, step)
        rewards[names].append(step.reward)
        tries[names[:2]] += 1
    lines, rows, values = [], [], dict[str, Any]()
    for state, action, following, count, chance, reward in agent.model.estimates():
        paid, names = rewards[state, action, following], (state, action, following or END)
        lines.append(Line.of("T", names, "=", Term(count) / Term(tries[state, action]), chance))
        lines.append(Line.of("R", names, "=", mean(paid) if len(set(paid)) > 1 else None, reward))
        rows.append((*names, count, chance, reward))
        values.setdefault(state, {}).setdefault(action, {})[names[2]] = chance
    blocks: list[Block] = ["T(s, a, s′) = C(s, a, s′)/C(s, a), where C counts steps. R is their mean reward."]
    if log is None:
        blocks += _episodes(agent, [(step, []) for step, _ in taken], "model-estimation")
    table = Table(("s", "a", "s′", "count", "T", "R"), rows)
    return [*blocks, Heading("Estimates"), lines, Heading("The model"), table], values, agent


def values_table(values: Mapping[str, Any], method: str) -> Table:
    if method not in ("q-learning", "sarsa"):
        return Table(("feature", "w") if method == "approximate-q" else ("state", "V"), [*values.items()])
    actions = list(dict.fromkeys(action for row in values.values() for action in row))
    if len(actions) > _MOST_COLUMNS:
        return Table(
            ("state", "action", "Q"), [(s, *entry) for s, row in values.items() for entry in row.items()]
        )
    return Table(("Q", *actions), [(state, *map(row.get, actions)) for state, row in values.items()])


def step_text(state: str, action: str, following: str | None, reward: float) -> str:
    return f"({state}, {action}, {following or END}, {numeral(reward)})"


def _agent(name: str, env: Any, task: Task, **settings: Any) -> Any:
    agent = make(name, env, **settings)
    if env is None:
        agent.set_task(task)
    return agent


def _with_actions(task: Task, actions: list[str]) -> Task:
    """A log's world, with the actions that only the starting values or the features name."""
    known = {name.casefold() for name in task.action_names}
    added = {name.casefold(): name for name in actions if name.casefold() not in known}
    names = (*task.action_names, *added.values())
    return replace(task, action_space=spaces.Discrete(len(names)), action_names=names, from_log=False)


def _show_legal_actions(agent: Any, log: Episodes | None, env: Any, pairs: list[Any]) -> None:
    """With no world, an action is legal where the log takes it or where it was given a number."""
    legal, task = agent.learner.rule.legal, agent.task
    if env is None and log is not None:
        named = np.zeros_like(legal)
        named[log.state, log.action] = True
        for state, action in pairs:
            row = task.observation_named(str(state))
            named[row, task.action_named(row, action)] = True
        legal[named.any(axis=1)] = named[named.any(axis=1)]
    elif why_no_model(env) is None:
        legal[:] = finite_world(env).mdp.mask


def _start(agent: Any, method: str, initial: Any, entries: list[starting_values.Entry]) -> None:
    rule = agent.learner.rule
    if method != "approximate-q":
        agent.learner.all_rows()  # refuses a world whose states cannot be listed
        table = rule.v.weights[:, 0] if hasattr(rule, "v") else rule.q.weights
        starting_values.fill(table, entries, agent.task, agent.learner.find)
    elif initial is not None:
        if agent.task.state_names:
            agent.learner.all_rows()  # a function's features have no names until it has been called
        agent.weights = starting_values.starting_weights(initial, [*agent.weights] or [*initial])


def _learn(agent: Any, log: Episodes | None, steps: int) -> list[tuple[Step, list[Line]]]:
    if log is None:
        return updates(agent, agent.start(whole_number("steps", steps, 1, MOST_STEPS)).advance)
    if log.n_steps > MOST_STEPS:
        raise ValueError(f"The episodes have {log.n_steps:,} steps. At most {MOST_STEPS:,} can be explained.")
    return updates(agent, lambda: agent.learn_from(log))


def _check_described(
    agent: Any, taken: list[tuple[Step, list[Line]]], described: set[tuple[int, int]]
) -> None:
    for step, _ in taken:
        onward = [] if step.terminated else np.flatnonzero(agent.learner.rule.legal[step.next_state]).tolist()
        for state, action in [(step.state, step.action), *((step.next_state, action) for action in onward)]:
            if (state, action) not in described:
                names = agent.task.state_name(state), agent.task.action_name(state, action)
                raise ValueError(f"The features of ({', '.join(names)}) are needed, and were not given.")


def _values(agent: Any, method: str) -> dict[str, Any]:
    if method == "approximate-q":
        weights = agent.weights
        return {name: w for name, w in weights.items() if w or len(weights) <= _MOST_STATES_IN_FULL}
    learner, task, rule = agent.learner, agent.task, agent.learner.rule
    rows = learner.all_rows()
    table = rule.v.of_rows(rows) if hasattr(rule, "v") else rule.q.of_rows(rows)
    if len(rows) > _MOST_STATES_IN_FULL:
        rows = np.flatnonzero(rule.visits.any(axis=1) | (table != np.median(table)).any(axis=1))
    values: dict[str, Any] = {}
    for row in rows.tolist():
        state, entries = learner.states.observation(row), table[row].tolist()
        legal = np.flatnonzero(rule.legal[row]).tolist()
        values[task.state_name(state)] = (
            entries[0] if hasattr(rule, "v") else {task.action_name(state, a): entries[a] for a in legal}
        )
    return values


def _names(agent: Any, step: Step) -> tuple[Any, ...]:
    task, observation = agent.task, agent.learner.states.observation
    here, just_ends = observation(int(step.state)), step.terminated and step.next_state == step.state
    following = None if just_ends else task.state_name(observation(int(step.next_state)))
    return task.state_name(here), task.action_name(here, int(step.action)), following


def _step_text(agent: Any, step: Step, has_names: bool) -> str:
    if has_names:
        state, action, following = _names(agent, step)
        return step_text(state, action, following, step.reward)
    action = agent.task.all_action_names[step.action]
    return step_text("s", action, None if step.terminated else "s′", step.reward)


def _episodes(agent: Any, taken: list[tuple[Step, list[Line]]], method: str) -> list[Block]:
    """Each step as (s, a, s′, r), with what was learned from it."""
    episodes: list[list[tuple[Step, list[Line]]]] = [[]]
    for step, lines in taken:
        episodes[-1].append((step, lines))
        if step.terminated or step.truncated:
            episodes.append([])
    has_names = method != "approximate-q" or bool(agent.task.state_names)
    blocks: list[Block] = []
    for number, episode in enumerate(filter(None, episodes), 1):
        last = episode[-1][0]
        ending = "" if last.terminated else " (cut short)" if last.truncated else " (still under way)"
        blocks.append(Heading(f"Episode {number}{ending}"))
        texts = [_step_text(agent, step, has_names) for step, _ in episode]
        if method == "approximate-q":
            for text, (_, lines) in zip(texts, episode, strict=True):
                blocks += [f"Step {text}:", lines]
        else:
            blocks.append(f"Steps (s, a, s′, r): {', '.join(texts)}")
            # Direct evaluation's running means are left out, in favour of one mean at the end.
            lines = [line for _, lines in episode for line in lines]
            lines = [line for line in lines if method != "direct-evaluation" or line.symbol == "G"]
            blocks += [lines] if lines else []
    return blocks


def _means(taken: list[tuple[Step, list[Line]]], values: Mapping[str, float]) -> list[Block]:
    returns = defaultdict(list)
    for _, lines in taken:
        for line in reversed(lines):
            if line.symbol == "G":
                returns[line.names[0]].append(line.value)
    means = [Line.of("V", (s,), "=", mean(returns[s]), value) for s, value in values.items() if s in returns]
    return [Heading("Means"), means or "No episode has ended, so there are no returns yet."]
