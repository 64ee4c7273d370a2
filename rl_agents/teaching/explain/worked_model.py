"""The worked estimate of a model, by counting."""

from __future__ import annotations

from collections import Counter, defaultdict

import gymnasium as gym

from rl_agents.methods.learned_model import LearnedModel
from rl_agents.planning.policies import Policy
from rl_agents.teaching.arithmetic import Line, Term, mean
from rl_agents.teaching.documents.blocks import Heading
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.explain.names import renamed, step_names
from rl_agents.teaching.explain.narration import NarratedStep
from rl_agents.teaching.explain.samples import Log
from rl_agents.teaching.explain.steps import learn, listing, new_learner
from rl_agents.teaching.state_names import END
from rl_agents.teaching.worked import Explanation
from rl_envs import MDP


def work_model(
    handout: Explanation,
    log: Log | None,
    env: gym.Env | None,
    gamma: float | None,
    policy: Policy | None = None,
    steps: int = 20,
    seed: int = 0,
) -> MDP:
    """Write out T and R, and return the MDP that they make."""
    learner = new_learner("model-based", env, log, gamma=gamma, seed=seed, target_policy=policy)
    taken = learn(learner, log, steps)
    rewards, tries = defaultdict(list), Counter[tuple[str, str]]()
    for step, _ in taken:
        names = step_names(learner, step)
        rewards[names].append(step.reward)
        tries[names[:2]] += 1

    model: LearnedModel = learner.model  # type: ignore[attr-defined]
    lines, rows = [], []
    for state, action, following, count, probability, reward in model.estimates():
        names = renamed(learner, state), action, END if following is None else renamed(learner, following)
        paid = rewards[names]
        lines.append(Line.of("T", names, "=", Term(count) / Term(tries[names[:2]]), probability))
        lines.append(Line.of("R", names, "=", mean(paid) if len(set(paid)) > 1 else reward, reward))
        rows.append((*names, count, probability, reward))
        handout.values.setdefault(state, {}).setdefault(action, {})[following or END] = probability
    handout.blocks.append("T(s, a, s′) = C(s, a, s′)/C(s, a), where C counts steps. R is their mean reward.")
    if log is None:
        handout.blocks += listing(learner, [NarratedStep(step, []) for step, _ in taken], is_bare=False)
    table = DataTable(("s", "a", "s′", "count", "T", "R"), rows)
    handout.blocks += [Heading("Estimates"), lines, Heading("The model"), table]
    handout.lines += lines
    return model.to_mdp()
