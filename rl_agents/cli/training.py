"""`course-rl train`"""

from __future__ import annotations

import math
import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from rl_agents.cli.common import (
    WORLD_HELP,
    AgentSettings,
    AsJson,
    Gamma,
    WorldOptions,
    make_world,
    print_json,
    print_states,
    print_table,
)
from rl_agents.training.settings_text import parse_settings

_DEFAULT_WORLD, _DEFAULT_STEPS = "Course/IcySpider-v0", 50_000
_MOST_WEIGHTS_SHOWN = 40


def train(
    world: Annotated[str | None, typer.Argument(help=f"{WORLD_HELP} A log needs none.")] = None,
    agent: Annotated[
        str, typer.Option("--agent", "-a", help="A name from `course-rl list`, or a .py file.")
    ] = "q-learning",
    steps: Annotated[
        int | None, typer.Option(help=f"Steps to train for. [default: {_DEFAULT_STEPS}]")
    ] = None,
    episodes: Annotated[
        str | None, typer.Option(metavar="N|FILE", help="Episodes to train for, or a CSV log to learn from.")
    ] = None,
    passes: Annotated[int, typer.Option(help="Times to go through a log.")] = 1,
    seed: int = 0,
    gamma: Gamma = None,
    option: WorldOptions = None,
    setting: AgentSettings = None,
    save: Annotated[Path | None, typer.Option(help="Save the trained agent to this new file.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --save replace a file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train one agent, live or from logged episodes, and show what it learned."""
    import rl_agents

    if steps is not None and episodes is not None:
        raise ValueError("Give --steps or --episodes, not both.")
    if save and (save := save if save.suffix else save.with_suffix(".zip")).exists() and not overwrite:
        raise ValueError(f"{save} exists already. Choose another name, or add --overwrite.")
    log = rl_agents.read_episodes(episodes) if episodes is not None and not episodes.isdecimal() else None
    world = world or (_DEFAULT_WORLD if log is None else None)
    env = make_world(world, option) if world else None
    settings: dict[str, Any] = parse_settings(setting or ()) | ({} if gamma is None else {"gamma": gamma})
    learner = rl_agents.make(agent, env, **{"seed": seed, **settings})

    began = time.perf_counter()
    if log is None:
        _learn_live(learner, steps, None if episodes is None else int(episodes))
    elif hasattr(learner, "learn_from"):
        learner.learn_from(log, passes)
    else:
        raise ValueError(f"{agent} cannot learn from a log.")
    report = {"agent": agent, "world": world, "gamma": learner.gamma, "steps": learner.num_timesteps}
    report["seconds"] = time.perf_counter() - began
    if save:
        learner.save(save)
        report["saved"] = str(save)
    if world:
        report |= _score(learner, make_world(world, option), seed, is_live=log is None)
    report |= _learned(learner, env)
    print_json(report) if as_json else _print(report, env)


def _learn_live(learner: Any, steps: int | None, episodes: int | None) -> None:
    from rl_agents import Agent

    steps = _DEFAULT_STEPS if steps is None and episodes is None else steps
    with redirect_stdout(sys.stderr):  # SB3's bar and tables would spoil --json
        if isinstance(learner, Agent):
            learner.learn(steps, episodes=episodes, progress_bar=sys.stderr.isatty())
        elif episodes is None:
            learner.learn(steps, progress_bar=sys.stderr.isatty())
        else:
            raise ValueError(f"{type(learner).__name__} plans its schedules by steps, so give it --steps.")


def _score(learner: Any, env: Any, seed: int, is_live: bool) -> dict[str, Any]:
    """The greedy policy's exact value where there is a model, and otherwise its mean return."""
    from rl_agents.experiments.scoring import score_agent

    score = score_agent(learner, env, seed=seed)
    followed = {"followed_value": score.value} if score.follows_policy and is_live else {}
    if score.episodes:
        return {"mean_return": score.eval_return, "episodes": score.episodes, "cut_at": score.cut_at or None}
    bounded = not any("unbounded" in note for note in score.notes)
    return followed | {
        "value": score.value,
        "optimum": score.optimum,
        "horizon": score.horizon,
        "bounded": bounded,
    }


def _learned(learner: Any, env: Any) -> dict[str, Any]:
    import rl_agents
    from rl_agents.evaluation.queries import NoValuesError
    from rl_agents.tasks.states import Enumerated, can_enumerate
    from rl_agents.tasks.task import Task

    task = learner.task if env is None else Task.of(env)
    learned: dict[str, Any] = {"weights": learner.weights} if hasattr(learner, "weights") else {}
    if task.observation_space == learner.observation_space and can_enumerate(
        task.observation_space, task.n_actions
    ):
        states = Enumerated(task.observation_space)
        observations = [states.observation(row) for row in range(states.count)]
        learned["states"] = [task.state_name(observation) for observation in observations]
        learned["actions"] = task.all_action_names
        learned["policy"] = list(map(task.action_name, observations, rl_agents.greedy_policy(learner)))
        with suppress(NoValuesError):
            learned["values"] = rl_agents.state_values(learner)
            learned["q_values"] = rl_agents.q_values(learner)
    return learned


def _print(report: dict[str, Any], env: Any) -> None:
    print(
        f"{report['agent']} learned from {report['steps']:,} steps "
        f"in {report['seconds']:.2f} s, at γ = {report['gamma']:g}."
    )
    if math.isfinite(report.get("optimum", math.nan)):
        whose = "the policy that it follows" if "followed_value" in report else "its greedy policy"
        exact = report.get("followed_value", report["value"])
        value = "not finite, since it loops" if math.isnan(exact) else f"{exact:z.6f}"
        print(f"The exact value of {whose} is {value}. The optimum is {report['optimum']:z.6f}.")
    if report.get("horizon"):
        print(f"At γ = 1, both count the first {report['horizon']:,} steps, which is the time limit.")
    if not report.get("bounded", True):
        print("With no limit this world's values are unbounded, so the estimates diverge. Use a γ below 1.")
    if "mean_return" in report:
        print(f"Its mean return over {report['episodes']:,} greedy episodes is {report['mean_return']:z.2f}.")
    if report.get("cut_at"):
        print(f"Some had not ended after {report['cut_at']:,} steps, and were cut short there.")
    if "states" in report:
        actions = None if "followed_value" in report else report["policy"]
        print_states(report["states"], report.get("values"), actions, "Estimate", env)
    if 0 < len(report.get("weights", ())) <= _MOST_WEIGHTS_SHOWN:
        print_table(["Feature", "Weight"], report["weights"].items())
    if "saved" in report:
        print(f"Saved to {report['saved']}.")
