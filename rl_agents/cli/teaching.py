"""`course-rl explain`, `exercise` and `check`"""

from __future__ import annotations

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
    number_option,
    print_json,
)
from rl_agents.training.settings_text import parse_settings

Method = Annotated[
    str,
    typer.Argument(
        help="direct-evaluation, td, q-learning, sarsa, model-estimation, approximate-q, value-iteration or "
        "policy-iteration."
    ),
]
Format = Annotated[str, typer.Option("--format", "-f", help="text, markdown or latex.")]


def explain(
    method: Method,
    episodes: Annotated[Path | None, typer.Option(help="A CSV log of episodes.")] = None,
    world: Annotated[str | None, typer.Option(help=WORLD_HELP)] = None,
    gamma: Gamma = None,
    alpha: Annotated[
        float | None, number_option("--alpha", "--learning-rate", help="The step size. [default: 0.5]")
    ] = None,
    initial: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]NUMBER",
            help="A starting value: 1 for all, C=4, 'C,east=4', or a feature's weight.",
        ),
    ] = None,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="STATE=ACTION", help="The policy to follow, or to start from.")
    ] = None,
    features: Annotated[
        Path | None, typer.Option(help="A CSV file of state, action, feature and value.")
    ] = None,
    sweeps: Annotated[int | None, typer.Option(help="Sweeps of value iteration. [default: 3]")] = None,
    steps: Annotated[
        int | None, typer.Option(help="Steps to take in the world, with no log. [default: 20]")
    ] = None,
    epsilon: Annotated[
        float | None, number_option(help="How often those steps explore. [default: 0.1]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of those steps. [default: 0]")] = None,
    option: WorldOptions = None,
    format: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Show each update of a method as a lecturer would write it, and then the final table."""
    from rl_agents.teaching.documents.model import render
    from rl_agents.teaching.explain import explanation

    if option and world is None:
        raise ValueError("--option sets an option of the world, so it needs --world.")
    worked = explanation.explain(
        method,
        episodes,
        world=None if world is None else make_world(world, option),
        gamma=gamma,
        learning_rate=alpha,
        initial=dict(map(_starting_value, initial)) if initial else None,
        policy=dict(map(_choice, policy)) if policy else None,
        features=features,
        epsilon=epsilon,
        sweeps=sweeps,
        steps=steps,
        seed=seed,
    )
    print_json(worked.to_dict()) if as_json else print(render([worked], format), end="")


def exercise(
    topic: Method,
    seed: Annotated[int, typer.Option(help="Whoever knows it can make the key.")] = 0,
    count: Annotated[int, typer.Option(help="How many distinct variants.")] = 1,
    key: Annotated[bool, typer.Option("--key", help="Print the answer key in place of the problem.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write problems/ and keys/ in this folder.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --out replace files.")] = False,
    format: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Make a fresh problem that can be worked by hand, with a separate answer key."""
    from rl_agents.teaching.documents.model import render
    from rl_agents.teaching.exercises.sheets import exercises, write_exercises

    render([], format)  # refuses an unknown format before the work
    variants = exercises(topic, seed, count)
    written = write_exercises(variants, out, format, overwrite) if out else []
    if as_json:
        print_json(
            {"exercises": [variant.to_dict() for variant in variants], "files": list(map(str, written))}
        )
    elif out:
        print(f"The problems are in {out / 'problems'}, and their keys in {out / 'keys'}.")
    else:
        print(render([variant.key if key else variant.problem for variant in variants], format), end="")


def check(
    agent: Annotated[str, typer.Argument(help="my_agent.py, my_agent.py:ClassName, or a plugin's name.")],
    method: Annotated[
        str | None, typer.Option(help="q-learning, sarsa, td or value-iteration. By default it is inferred.")
    ] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds that the code may run for.")] = 10.0,
    setting: AgentSettings = None,
    points: Annotated[float, typer.Option(min=0, help="The full score, for --json.")] = 100.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print Gradescope's results format.")] = False,
) -> None:
    """Test a student's code, and name the likely misconception. This runs the code: it is no sandbox."""
    from rl_agents.teaching.checker import checking
    from rl_agents.teaching.checker.verdicts import FAILED, Report, Result

    try:
        report = checking.check(agent, method, time_limit=time_limit, **parse_settings(setting or ()))
    except FileNotFoundError:
        if not as_json:
            raise
        # An autograder must have results even for a submission under the wrong name.
        report = Report(agent, method, [Result(checking.LOADING, FAILED, f"There is no file {agent}.")])
    print_json(report.gradescope(points)) if as_json else print(report)
    if not (as_json or report.passed):
        raise typer.Exit(1)


def _starting_value(text: str) -> tuple[Any, float]:
    from rl_envs.support.cells import read_number

    name, _, value = text.rpartition("=")
    try:
        return name.strip() or None, read_number(value)
    except ValueError:
        raise ValueError(f"A starting value is written 4, C=4 or C,east=4, not {text!r}.") from None


def _choice(text: str) -> tuple[str, str]:
    state, equals, action = text.rpartition("=")
    if not equals:
        raise ValueError(f"A policy is written STATE=ACTION, not {text!r}.")
    return state.strip(), action.strip()
