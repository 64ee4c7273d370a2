"""`course-rl train`"""

from __future__ import annotations

import math
import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

import rl_agents
from rl_agents.cli.common import (
    DEFAULT_WORLD,
    MOST_STATES_SHOWN,
    WORLD_HELP,
    AgentSettings,
    AsJson,
    Gamma,
    WorldOptions,
    agent_settings,
    make_world,
    print_json,
    print_states_left_out,
    print_table,
)
from rl_envs.support.text import printable

if TYPE_CHECKING:
    from rl_agents.diagnosis import Diagnosis
    from rl_agents.experiments.scoring import Score

_MOST_WEIGHTS_SHOWN = 40


def train(
    world: Annotated[str | None, typer.Argument(help=f"{WORLD_HELP} A log needs none.")] = None,
    agent: Annotated[
        str, typer.Option("--agent", "-a", help="A name from `course-rl list`, or a .py file.")
    ] = "q-learning",
    steps: Annotated[
        int | None, typer.Option(help="Steps to train for. By default, what suits the agent and the world.")
    ] = None,
    episodes: Annotated[
        str | None, typer.Option(metavar="N|FILE", help="Episodes to train for, or a CSV log to learn from.")
    ] = None,
    passes: Annotated[int, typer.Option(help="Times to go through a log.")] = 1,
    seed: Annotated[int, typer.Option(help="Seeds the agent and its env.")] = 0,
    gamma: Gamma = None,
    option: WorldOptions = None,
    setting: AgentSettings = None,
    eval_episodes: Annotated[
        int | None, typer.Option(help="Episodes to score it by, where the world has no model.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the trained agent to this new file.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --save replace a file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train one agent, live or from logged episodes, and show what it learned."""
    from rl_agents.experiments.scoring import score_agent

    if steps is not None and episodes is not None:
        raise ValueError("Give --steps or --episodes, not both.")
    if save and (save := save if save.suffix else save.with_suffix(".zip")).exists() and not overwrite:
        raise ValueError(f"{save} exists already. Choose another name, or add --overwrite.")
    log = rl_agents.read_episodes(episodes) if episodes is not None and not episodes.isdecimal() else None
    world = world or (DEFAULT_WORLD if log is None else None)
    if log is None and passes != 1:
        raise ValueError("--passes is for a log. Give one with --episodes FILE.")
    if option and not world:
        raise ValueError("--option changes a world, but none was given.")
    env = make_world(world, option) if world else None
    learner: Any = rl_agents.make_learner(agent, env, **agent_settings(setting, gamma, seed))

    began = time.perf_counter()
    if log is None:
        _learn_live(learner, env, steps, None if episodes is None else int(episodes))
    elif hasattr(learner, "learn_from"):
        learner.learn_from(log, passes)
    else:
        raise ValueError(f"{agent} cannot learn from a log.")
    report = {"agent": agent, "world": world, "gamma": learner.gamma, "steps": learner.num_timesteps}
    report["seconds"] = time.perf_counter() - began
    if save:
        learner.save(save)
        report["saved"] = str(save)

    score = diagnosis = None
    if env is not None:  # and no new one, which might draw another layout
        score = score_agent(learner, env, episodes=eval_episodes, seed=seed)
        diagnosis = _diagnosis(learner, env, score, gamma is not None) if log is None else None
        report |= score.to_dict() | ({"followed_value": score.value} if score.follows_policy else {})
        report["findings"] = [finding._asdict() for finding in diagnosis.findings] if diagnosis else []
    report |= _learned(learner, env)
    if as_json:
        print_json(report)
    else:
        _print(report, env, score, diagnosis)


def _learn_live(learner: Any, env: Any, steps: int | None, episodes: int | None) -> None:
    if steps is None and episodes is None:
        from rl_agents.experiments.lengths import default_steps

        steps = default_steps([learner], [env])
    with redirect_stdout(sys.stderr):  # SB3's bar and tables would spoil --json
        if isinstance(learner, rl_agents.Learner):
            learner.learn(steps, episodes=episodes, progress_bar=sys.stderr.isatty())
        elif episodes is None:
            learner.learn(steps, progress_bar=sys.stderr.isatty())
        else:
            raise ValueError(f"{type(learner).__name__} plans its schedules by steps, so give it --steps.")


def _diagnosis(learner: Any, env: Any, score: Score, gamma_was_meant: bool) -> Diagnosis | None:
    """Why it fell short, if it sought the best discounted return in a world with a model, and did."""
    if score.follows_policy or score.criterion != "discounted" or not math.isfinite(score.optimum):
        return None
    from rl_agents.diagnosis import diagnose
    from rl_envs.building.inspection import NoModelError

    try:
        found = diagnose(learner, env)
    except NoModelError:  # the policy leaves the model, as the score's notes say
        return None
    is_excused = gamma_was_meant and [finding.name for finding in found.findings] == ["discount-too-low"]
    return found if found.falls_short and not is_excused else None


def _learned(learner: Any, env: Any) -> dict[str, Any]:
    """Its weights and, where the states can be listed, its policy and values."""
    from rl_agents.evaluation.queries import NoValuesError
    from rl_agents.tasks.states import Enumerated, can_enumerate
    from rl_agents.tasks.task import Task

    task = learner.task if env is None else Task.of(env)
    learned: dict[str, Any] = {"weights": learner.weights} if hasattr(learner, "weights") else {}
    space = task.observation_space
    if space == learner.observation_space and can_enumerate(space, task.n_actions):
        states = Enumerated(space)
        observations = [states.observation(row) for row in range(states.count)]
        learned["states"] = [task.state_name(observation) for observation in observations]
        learned["actions"] = task.all_action_names
        learned["policy"] = list(map(task.action_name, observations, rl_agents.greedy_policy(learner)))
        if isinstance(learner, rl_agents.Learner):
            learned["visits"] = learner.rule.visits[: states.count].sum(axis=1)
        with suppress(NoValuesError):
            learned["values"] = rl_agents.state_values(learner)
            learned["q_values"] = rl_agents.q_values(learner)
    return learned


def _print(report: dict[str, Any], env: Any, score: Score | None, diagnosis: Diagnosis | None) -> None:
    print(
        f"{printable(report['agent'])} learned from {report['steps']:,} steps "
        f"in {report['seconds']:.2f} s, at γ = {report['gamma']:g}."
    )
    for sentence in score.sentences() if score else ():
        print(printable(sentence))
    if "states" in report:
        _print_states(report, env)
    if 0 < len(report.get("weights", ())) <= _MOST_WEIGHTS_SHOWN:
        print_table(["Feature", "Weight"], report["weights"].items())
    if diagnosis:
        print(diagnosis.explanation())
    if "saved" in report:
        print(f"Saved to {report['saved']}.")


def _print_states(report: dict[str, Any], env: Any) -> None:
    """A row for each state that was acted in."""
    from rl_agents.tasks.task import Task

    states = np.flatnonzero(report["visits"]) if "visits" in report else np.arange(len(report["states"]))
    shown = states[:MOST_STATES_SHOWN].tolist()
    columns: dict[str, Any] = {"State": [report["states"][state] for state in shown]}
    if env and (cells := Task.of(env).coordinates) is not None:
        columns["Row, column"] = [f"{row}, {column}" for row, column in cells[shown].tolist()]
    if "values" in report:
        columns["Estimate"] = report["values"][shown].tolist()
    if "followed_value" not in report:  # a passive agent has no policy of its own
        columns["Action"] = [report["policy"][state] for state in shown]
    print_table(list(columns), zip(*columns.values(), strict=True))
    print_states_left_out(len(states))
