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
from rl_agents.teaching.documents.blocks import Heading
from rl_agents.teaching.explain import starting_values
from rl_agents.teaching.explain.learned_values import LearnedValues
from rl_agents.teaching.explain.legal_actions import Actions, in_words, legal_actions, stand_in_world
from rl_agents.teaching.explain.narration import NarratedStep, narrated_steps
from rl_agents.teaching.explain.samples import Log
from rl_agents.teaching.explain.starting_values import Initial
from rl_agents.teaching.explain.steps import learn, listing, new_learner
from rl_agents.teaching.state_names import CELL_LEGEND
from rl_agents.teaching.worked import Explanation, NamedValues
from rl_agents.training.learner import Learner
from rl_envs import MDPEnv
from rl_envs.support.text import printable
from rl_envs.support.validation import typed_number

RULES = {
    "direct-evaluation": "The return after a visit is G = r + γ·G′, and V(s) is its mean over all visits",
    "td": "V(s) ← V(s) + α·(r + γ·V(s′) − V(s))",
    "q-learning": "Q(s, a) ← Q(s, a) + α·(r + γ·max Q(s′, ·) − Q(s, a))",
    "sarsa": "Q(s, a) ← Q(s, a) + α·(r + γ·Q(s′, a′) − Q(s, a))",
    "approximate-q": "Q(s, a) = Σ w·f(s, a), δ = r + γ·max Q(s′, ·) − Q(s, a), and w ← w + α·δ·f(s, a)",
}


def work_learning(
    handout: Explanation,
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
    exploring_rate = 0.1 if epsilon is None else epsilon
    settings |= {"target_policy": policy} if is_passive else {"exploration": EpsilonGreedy(exploring_rate)}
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
    values = LearnedValues(learner, method, env)
    values.start(initial, entries)

    before = values.read()
    if method == "sarsa" and log is not None:
        taken = _sarsa_from_log(learner, env, log, averages=epsilon is not None)
    else:
        taken = learn(learner, log, steps)
    if described is not None:
        _check_described(learner, taken, described)
    if not is_passive and (log is None or (method == "sarsa" and epsilon is not None)):
        constants.append(f"ε = {numeral(exploring_rate)}")
    if method == "sarsa" and not all(lines for _, lines in taken):
        notes.append("Where the steps stop short there is no a′, so the last of them updates nothing.")

    after = values.read()
    if values.as_shown(after).keys() != after.keys():
        notes.append(CELL_LEGEND)
    if method == "direct-evaluation":  # its running means are left out, in favour of one mean at the end
        taken = [NarratedStep(step, [line for line in lines if line.symbol == "G"]) for step, lines in taken]
    handout.lines += [line for _, lines in taken for line in lines]
    shown_steps = [NarratedStep(step, _without_zeros(step.reward, lines, is_linear)) for step, lines in taken]
    if shown_steps != taken:
        notes.append("An update that has only zeros in it is left out.")
    facts = ", ".join([f"γ = {numeral(learner.gamma)}", *constants])
    handout.blocks += [f"{RULES[method]}.", f"Here {facts}. {' '.join(notes)}"]
    if initial is not None:
        handout.blocks += [Heading("Starting values"), values.table(before)]
    handout.blocks += listing(learner, shown_steps, bool(log and log.is_bare), one_by_one=is_linear)
    if method == "direct-evaluation":
        _write_means(handout, taken, values.as_shown(after))
    handout.blocks += [Heading("Result"), values.table(after)]
    handout.values = after


def _step_size(given: float | str | Schedule, counted: str) -> tuple[float | Schedule, str]:
    """α as the learner takes it, and as the handout states it."""
    if isinstance(given, str):
        if given.replace(" ", "").casefold() == "1/n":
            return VisitDecay(power=1), f"α = 1/n on the n-th update of {counted}"
        given = typed_number(given)
    return given, f"α = {numeral(given) if isinstance(given, int | float) else given}"


def _sarsa_from_log(learner: Learner, env: gym.Env | None, log: Log, averages: bool) -> list[NarratedStep]:
    """SARSA needs a′. Where the log has none, it `averages` over a′, or else does nothing."""
    # Any learner will do to look up the log's names, and to find which of its steps end an episode.
    steps = [step for step, _ in learn(new_learner("q-learning", env, log), log, 0)]
    observation, first_action, taken = learner.states.observation, learner.task.action_space.start, []
    for place, step in enumerate(steps):
        next_action = log.next_actions.get(place)
        if next_action is None and not (step.terminated or step.truncated):
            next_action = learner.task.all_action_names[steps[place + 1].action]
        lines: list[Line] = []
        if next_action is not None or step.terminated or averages:
            here, there = observation(int(step.state)), observation(int(step.next_state))
            cut_short = next_action is None and not step.terminated
            sample = here, int(step.action) + first_action, step.reward, there, step.terminated, cut_short
            ((_, lines),) = narrated_steps(
                learner, partial(learner.observe, *sample, next_action=next_action)
            )
        taken.append(NarratedStep(step, lines))
    return taken


def _check_described(
    learner: Learner, taken: Sequence[NarratedStep], described: set[tuple[int, int]]
) -> None:
    """Raise an error if an update read a pair that the table of features leaves out."""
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


def _write_means(handout: Explanation, taken: Sequence[NarratedStep], values: NamedValues) -> None:
    """Direct evaluation's last step: each state's returns, and their mean."""
    returns = defaultdict(list)
    for _, lines in taken:
        for line in reversed(lines):
            returns[line.names[0]].append(line.value)
    means = [Line.of("V", (s,), "=", mean(returns[s]), value) for s, value in values.items() if s in returns]
    handout.blocks += [Heading("Means"), means or "No episode has ended, so there are no returns yet."]
    handout.lines += means
