"""Worked solutions for the methods that learn values from steps. The real agents do the learning."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.exploration import EpsilonGreedy
from rl_agents.planning.policies import Policy
from rl_agents.schedules import Schedule, VisitDecay
from rl_agents.tasks.task import Task
from rl_agents.teaching.arithmetic import Line, mean, numeral
from rl_agents.teaching.coordinates import CELLS
from rl_agents.teaching.documents.blocks import Heading
from rl_agents.teaching.documents.tables import DataTable, q_table
from rl_agents.teaching.explain import starting_values
from rl_agents.teaching.explain.legal_actions import Actions, in_words, legal_actions, stand_in_world
from rl_agents.teaching.explain.narration import Taken, updates
from rl_agents.teaching.explain.samples import Log
from rl_agents.teaching.explain.starting_values import Initial
from rl_agents.teaching.explain.steps import learn, listing, new_learner, state_name
from rl_agents.teaching.worked import Explanation, NamedValues
from rl_agents.training.learner import Learner
from rl_envs import MDPEnv
from rl_envs.building.inspection import finite_world, why_no_model
from rl_envs.support.text import printable
from rl_envs.support.validation import typed_number

RULES = {
    "direct-evaluation": "The return after a visit is G = r + γ·G′, and V(s) is its mean over all visits",
    "td": "V(s) ← V(s) + α·(r + γ·V(s′) − V(s))",
    "q-learning": "Q(s, a) ← Q(s, a) + α·(r + γ·max Q(s′, ·) − Q(s, a))",
    "sarsa": "Q(s, a) ← Q(s, a) + α·(r + γ·Q(s′, a′) − Q(s, a))",
    "approximate-q": "Q(s, a) = Σ w·f(s, a), δ = r + γ·max Q(s′, ·) − Q(s, a), and w ← w + α·δ·f(s, a)",
}
_MOST_STATES_IN_FULL = 40  # past this, a table leaves out the states that nothing has touched


def work_learning(
    working: Explanation,
    method: str,
    log: Log | None,
    env: gym.Env | None,
    gamma: float | None,
    learning_rate: float | str | Schedule = 0.5,
    epsilon: float | None = None,
    initial: Initial | None = None,
    policy: Policy | None = None,
    features: Any = None,
    actions: Actions | None = None,
    steps: int = 20,
    seed: int = 0,
) -> None:
    """Learn from the `log` or, with none, by playing in the `env`. The arguments are those of `explain`."""
    is_linear, is_passive = method == "approximate-q", method in ("direct-evaluation", "td")
    if isinstance(features, str | os.PathLike):
        features = starting_values.read_features(features)
    state_names = log.episodes.state_names if env is None and log else Task.of(env).state_names
    entries = [] if is_linear else starting_values.entries(initial, state_names)
    notes = ["Nothing follows the end of an episode."]
    if env is None and log is not None and not is_passive:
        has_table = isinstance(features, Mapping)
        valued = [(state, action) for state, action, _ in entries if state is not None and action is not None]
        legal = legal_actions(log, actions, features if has_table else valued, only_mentioned=has_table)
        env = MDPEnv(stand_in_world(legal))
        notes.append(in_words(legal, is_assumed=actions is None))

    settings: dict[str, object] = {"gamma": gamma, "seed": seed}
    explores = 0.1 if epsilon is None else epsilon
    settings |= {"target_policy": policy} if is_passive else {"exploration": EpsilonGreedy(explores)}
    constants = []
    if method != "direct-evaluation":
        settings["learning_rate"], shown = _step_size(learning_rate, "s" if is_passive else "(s, a)")
        constants.append(shown)
    described = None
    if isinstance(features, Mapping):
        features, described = starting_values.feature_function(features, Task.of(env))
    if features is not None:
        settings["policy_kwargs"] = {"features": features}
    learner = new_learner("linear-q" if is_linear else method, env, log, **settings)
    _start(learner, env, method, initial, entries)

    before = _values(learner, method)
    if method == "sarsa" and log is not None:
        taken = _sarsa_from_log(learner, env, log, expects=epsilon is not None)
    else:
        taken = learn(learner, log, steps)
    if described is not None:
        _check_described(learner, taken, described)
    if not is_passive and (log is None or (method == "sarsa" and epsilon is not None)):
        constants.append(f"ε = {numeral(explores)}")
    if method == "sarsa" and not all(lines for _, lines in taken):
        notes.append("Where the steps stop short there is no a′, so the last of them updates nothing.")

    after = _values(learner, method)
    if not is_linear and _by_shown_name(learner, after).keys() != after.keys():
        notes.append(CELLS)
    if method == "direct-evaluation":  # its running means are left out, in favour of one mean at the end
        taken = [Taken(step, [line for line in lines if line.symbol == "G"]) for step, lines in taken]
    working.lines += [line for _, lines in taken for line in lines]
    shown_steps = [Taken(step, _without_zeros(step.reward, lines, is_linear)) for step, lines in taken]
    if shown_steps != taken:
        notes.append("An update that has only zeros in it is left out.")
    facts = ", ".join([f"γ = {numeral(learner.gamma)}", *constants])
    working.blocks += [f"{RULES[method]}.", f"Here {facts}. {' '.join(notes)}"]
    if initial is not None:
        working.blocks += [Heading("Starting values"), _table(learner, env, before, method)]
    working.blocks += listing(learner, shown_steps, bool(log and log.is_bare), one_by_one=is_linear)
    if method == "direct-evaluation":
        _write_means(working, taken, _by_shown_name(learner, after))
    working.blocks += [Heading("Result"), _table(learner, env, after, method)]
    working.values = after


def _step_size(given: float | str | Schedule, counted: str) -> tuple[float | Schedule, str]:
    """α as the learner takes it, and as the handout states it."""
    if isinstance(given, str):
        if given.replace(" ", "").casefold() == "1/n":
            return VisitDecay(power=1), f"α = 1/n on the n-th update of {counted}"
        given = typed_number(given)
    return given, f"α = {numeral(given) if isinstance(given, int | float) else given}"


def _start(
    learner: Learner,
    env: gym.Env | None,
    method: str,
    initial: Initial | None,
    entries: list[starting_values.Entry],
) -> None:
    """Fill in the legal actions of the states that will not be visited, and the starting values."""
    rule: Any = learner.rule
    if env is not None and why_no_model(env) is None:
        rule.legal[:] = finite_world(env).mdp.mask
    if method != "approximate-q":
        learner.engine.all_rows()  # refuses a world whose states cannot be listed
        table = rule.v.weights[:, 0] if hasattr(rule, "v") else rule.q.weights
        starting_values.fill(table, entries, learner.task, learner.engine.find)
    elif initial is not None:
        if learner.task.state_names:
            learner.engine.all_rows()  # a function's features have no names until it has been called
        names = [*learner.weights] or [*(initial if isinstance(initial, Mapping) else ())]
        learner.weights = starting_values.starting_weights(initial, names)


def _sarsa_from_log(learner: Learner, env: gym.Env | None, log: Log, expects: bool) -> list[Taken]:
    """SARSA needs a′. Where the log has none, it averages over a′ if it `expects`, or does nothing."""
    # Any learner will do to look up the log's names, and to find which of its steps end an episode.
    steps = [step for step, _ in learn(new_learner("q-learning", env, log), log, 0)]
    observation, first_action, taken = learner.states.observation, learner.task.action_space.start, []
    for place, step in enumerate(steps):
        next_action = log.next_actions.get(place)
        if next_action is None and not (step.terminated or step.truncated):
            next_action = learner.task.all_action_names[steps[place + 1].action]
        lines: list[Line] = []
        if next_action is not None or step.terminated or expects:
            here, there = observation(int(step.state)), observation(int(step.next_state))
            cut_short = next_action is None and not step.terminated
            sample = here, int(step.action) + first_action, step.reward, there, step.terminated, cut_short
            ((_, lines),) = updates(learner, partial(learner.observe, *sample, next_action=next_action))
        taken.append(Taken(step, lines))
    return taken


def _check_described(learner: Learner, taken: Sequence[Taken], described: set[tuple[int, int]]) -> None:
    for step, _ in taken:
        onward = [] if step.terminated else np.flatnonzero(learner.rule.legal[step.next_state]).tolist()
        for state, action in [(step.state, step.action), *((step.next_state, action) for action in onward)]:
            if (state, action) not in described:
                names = learner.task.state_name(state), learner.task.action_name(state, action)
                raise ValueError(
                    f"The features of ({printable(', '.join(names))}) are needed, and were not given."
                )


def _without_zeros(reward: float, lines: list[Line], is_linear: bool) -> list[Line]:
    """Leaves out an update from 0 to 0 with no reward. A linear agent's lines are all one update."""
    if reward or (is_linear and any(line.value for line in lines)):
        return lines
    if is_linear:
        return []
    return [line for line in lines if line.value or not line.working.startswith("0 ") or line.symbol == "G"]


def _values(learner: Learner, method: str) -> NamedValues:
    if method == "approximate-q":
        weights = learner.weights
        return {name: w for name, w in weights.items() if w or len(weights) <= _MOST_STATES_IN_FULL}
    task, rows = learner.task, learner.engine.all_rows()
    rule: Any = learner.rule
    table = rule.v.of_rows(rows) if hasattr(rule, "v") else rule.q.of_rows(rows)
    if len(rows) > _MOST_STATES_IN_FULL:
        rows = np.flatnonzero(rule.visits.any(axis=1) | (table != np.median(table)).any(axis=1))
    values: NamedValues = {}
    for row in rows.tolist():
        state, entries = learner.states.observation(row), table[row].tolist()
        legal = np.flatnonzero(rule.legal[row]).tolist()
        values[task.state_name(state)] = (
            entries[0] if hasattr(rule, "v") else {task.action_name(state, a): entries[a] for a in legal}
        )
    return values


def _by_shown_name(learner: Learner, values: NamedValues) -> NamedValues:
    if learner.task.coordinates is None:
        return values
    return {
        state_name(learner, learner.task.observation_named(name)): value for name, value in values.items()
    }


def _table(learner: Learner, env: gym.Env | None, values: NamedValues, method: str) -> DataTable:
    if method == "approximate-q":
        return DataTable(("feature", "w"), [*values.items()])
    shown = _by_shown_name(learner, values)
    if method not in ("q-learning", "sarsa"):
        return DataTable(("state", "V"), [*shown.items()])
    terminal = finite_world(env).mdp.terminal if env is not None and why_no_model(env) is None else ()
    over = {
        state_name(learner, state) for state in np.flatnonzero(terminal).tolist()
    }  # these have no actions
    return q_table({name: row for name, row in shown.items() if name not in over})


def _write_means(working: Explanation, taken: Sequence[Taken], values: NamedValues) -> None:
    returns = defaultdict(list)
    for _, lines in taken:
        for line in reversed(lines):
            returns[line.names[0]].append(line.value)
    means = [Line.of("V", (s,), "=", mean(returns[s]), value) for s, value in values.items() if s in returns]
    working.blocks += [Heading("Means"), means or "No episode has ended, so there are no returns yet."]
    working.lines += means
