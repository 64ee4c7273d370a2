"""Letting a real agent learn from a log or a world, and listing its steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from rl_agents.registry import make_learner
from rl_agents.rules.base import Step
from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.documents.blocks import Block, Heading
from rl_agents.teaching.explain.names import step_names
from rl_agents.teaching.explain.narration import NarratedStep, narrated_steps
from rl_agents.teaching.explain.samples import Log
from rl_agents.teaching.state_names import END
from rl_agents.training.learner import Learner
from rl_agents.training.logged import task_of_log
from rl_envs.support.validation import whole_number

MOST_STEPS = 10_000


def new_learner(name: str, env: gym.Env | None, log: Log | None, **settings: Any) -> Learner:
    """With no env, the log is its world."""
    learner = make_learner(name, env, **settings)
    if env is None and log is not None:
        learner.set_task(task_of_log(log.episodes))
    return learner


def learn(learner: Learner, log: Log | None, steps: int) -> list[NarratedStep]:
    """From the log or, with none, from so many steps in the learner's world."""
    if log is None:
        run = learner.start(whole_number("steps", steps, 1, MOST_STEPS))
        return narrated_steps(learner, run.advance)
    if (count := log.episodes.n_steps) > MOST_STEPS:
        raise ValueError(f"The episodes have {count:,} steps. At most {MOST_STEPS:,} can be explained.")
    return narrated_steps(learner, lambda: learner.learn_from(log.episodes))


def listing(
    learner: Learner, taken: Sequence[NarratedStep], is_bare: bool, one_by_one: bool = False
) -> list[Block]:
    """Each episode's steps as (s, a, s′, r), with their lines after them all, or `one_by_one` after each."""
    episodes: list[list[NarratedStep]] = [[]]
    for each in taken:
        episodes[-1].append(each)
        if not is_bare and (each.step.terminated or each.step.truncated):
            episodes.append([])
    blocks: list[Block] = []
    has_names = not one_by_one or bool(learner.task.state_names)  # a linear agent's states may have none
    for number, episode in enumerate(filter(None, episodes), 1):
        last = episode[-1].step
        ending = "" if last.terminated else " (cut short)" if last.truncated else " (still under way)"
        blocks.append(Heading("Samples" if is_bare else f"Episode {number}{ending}"))
        texts = [_step_text(learner, step, has_names) for step, _ in episode]
        if one_by_one:
            for text, (_, lines) in zip(texts, episode, strict=True):
                blocks += [f"Step {text}:", lines] if lines else [f"Step {text} changes nothing."]
        else:
            lines = [line for each in episode for line in each.lines]
            blocks += [f"Steps (s, a, s′, r): {', '.join(texts)}", *([lines] if lines else [])]
    return blocks


def _step_text(learner: Learner, step: Step, has_names: bool) -> str:
    if has_names:
        names = step_names(learner, step)
    else:
        names = "s", learner.task.all_action_names[step.action], END if step.terminated else "s′"
    return f"({', '.join(names)}, {numeral(step.reward)})"
