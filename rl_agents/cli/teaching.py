"""`course-rl explain`, `figure`, `exercise` and `mark`"""

from __future__ import annotations

import secrets
import sys
from pathlib import Path
from typing import Annotated

import typer

from rl_agents.cli.common import (
    WORLD_HELP,
    AsJson,
    Gamma,
    WorldOptions,
    make_world,
    number_option,
    print_json,
)

Method = Annotated[
    str,
    typer.Argument(
        help="direct-evaluation, td, q-learning, sarsa, model-estimation, approximate-q, value-iteration or "
        "policy-iteration."
    ),
]
Level = Annotated[
    int | None,
    typer.Option(help="1: a drill. 2: with an inverse part. 3: longer, with a slip to find. [default: 2]"),
]
Form = Annotated[
    str | None,
    typer.Option(
        help="graph, grid or table. For exploration: epsilon-greedy, exploration-function or softmax. "
        "For bandits: averages, ucb or regret. By default the seed picks one."
    ),
]
OwnWorld = Annotated[str | None, typer.Option(help=f"Your own world, in place of a random one. {WORLD_HELP}")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Let --out replace files.")]


def explain(
    method: Method,
    episodes: Annotated[Path | None, typer.Option(help="A CSV log of episodes.")] = None,
    sample: Annotated[
        list[str] | None,
        typer.Option(
            "--sample", "--samples", metavar="S,A,S′,R", help="A step, in place of a log. Repeat it."
        ),
    ] = None,
    world: Annotated[str | None, typer.Option(help=WORLD_HELP)] = None,
    actions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[STATE=]A,B",
            help="With no world, the legal actions: left,right in all states, or B=left,right in one.",
        ),
    ] = None,
    gamma: Gamma = None,
    alpha: Annotated[
        str | None, typer.Option("--alpha", "--learning-rate", help="The step size, or 1/n. [default: 0.5]")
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
    format: Annotated[str, typer.Option("--format", "-f", help="text, markdown, latex or html.")] = "text",
    as_json: AsJson = False,
) -> None:
    """Show each update of a method as a lecturer would write it, and then the final table."""
    from rl_agents.teaching.documents.model import render
    from rl_agents.teaching.explain import explanation
    from rl_agents.teaching.explain.samples import parse_samples

    if sample and episodes:
        raise ValueError("Give --episodes or --sample, not both.")
    if option and world is None:
        raise ValueError("--option sets an option of the world, so it needs --world.")
    worked = explanation.explain(
        method,
        parse_samples(";".join(sample)) if sample else episodes,
        world=None if world is None else make_world(world, option),
        gamma=gamma,
        learning_rate=alpha,
        initial=dict(map(_starting_value, initial)) if initial else None,
        policy=dict(map(_choice, policy)) if policy else None,
        features=features,
        actions=_legal_actions(actions) if actions else None,
        epsilon=epsilon,
        sweeps=sweeps,
        steps=steps,
        seed=seed,
    )
    print_json(worked.to_dict()) if as_json else print(render([worked], format), end="")


def figure(
    world: Annotated[str, typer.Argument(help=WORLD_HELP)],
    out: Annotated[Path, typer.Argument(help="A file that ends in .svg, .pdf or .png.")],
    show: Annotated[
        str, typer.Option(help="values, q-values or policy, with commas between several. Or world: the map.")
    ] = "values,policy",
    sweep: Annotated[int | None, typer.Option(help="After so many sweeps. By default, the optimum.")] = None,
    method: Annotated[
        str, typer.Option(help="What sweeps: value-iteration, policy-iteration or policy-evaluation.")
    ] = "value-iteration",
    policy: Annotated[
        list[str] | None, typer.Option(metavar="STATE=ACTION", help="A policy to show, with its own values.")
    ] = None,
    gamma: Gamma = None,
    option: WorldOptions = None,
) -> None:
    """Draw values, Q-values or a policy for a slide, with no agent and no caption."""
    from rl_agents.teaching import figures

    layers = [layer.strip() for layer in show.split(",")]
    chosen = dict(map(_choice, policy)) if policy else None
    env = make_world(world, option)
    figures.figure(env, layers, sweep=sweep, method=method, gamma=gamma, policy=chosen).save(out)
    print(f"The figure is in {out}.")


def exercise(
    topics: Annotated[
        list[str],
        typer.Argument(
            metavar="TOPIC[:FORM]...",
            help="direct-evaluation, td, q-learning, sarsa, model-estimation, approximate-q, "
            "value-iteration, policy-iteration, exploration or bandits. Several make one sheet.",
        ),
    ],
    seed: Annotated[
        int | None,
        typer.Option(help="Whoever knows it can make the key. [default: 0, or random for moodle and qti]"),
    ] = None,
    count: Annotated[int, typer.Option(help="How many distinct variants.")] = 1,
    level: Level = None,
    form: Form = None,
    world: OwnWorld = None,
    option: WorldOptions = None,
    title: Annotated[str | None, typer.Option(help="The sheet's title.")] = None,
    key: Annotated[bool, typer.Option("--key", help="Print the answer key in place of the problem.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write problems/ and keys/ in this folder.")] = None,
    overwrite: Overwrite = False,
    format: Annotated[
        str,
        typer.Option(
            "--format", "-f", help="text, markdown, latex, html (a practice page), moodle or qti (Canvas)."
        ),
    ] = "text",
    as_json: AsJson = False,
) -> None:
    """Make fresh problems that can be worked by hand, with separate keys."""
    from rl_agents.teaching.exercises import files

    is_graded = files.checked_format(format) in ("moodle", "qti")
    if format == "qti" and out is None:
        raise ValueError("A QTI package is a zip file, so it needs --out.")
    if seed is None and is_graded:
        seed = secrets.randbits(48)  # anybody could make the key of seed 0
        print(f"The seed is {seed}.", file=sys.stderr)
    recipe = files.Recipe(
        topics, seed or 0, count, 2 if level is None else level, form, world, option or [], title
    )
    variants, written = recipe.make(), []
    if out is not None and out.suffix == files.FORMATS[format]:
        written = files.write_files({out: files.one_file(variants, format, key)}, overwrite)
    elif out is not None:
        written = files.write_exercises(variants, out, format, overwrite, recipe)
    if as_json:
        print_json(
            {"exercises": [variant.to_dict() for variant in variants], "files": list(map(str, written))}
        )
    elif out is None:
        print(files.one_file(variants, format, key).decode(), end="")
    elif format in files.PAPER_FORMATS and out.is_dir():
        print(f"The problems are in {out / 'problems'}, and their keys in {out / 'keys'}.")
    else:
        print(
            f"Wrote {written[0]}. It holds the answers." if is_graded or format == "html" else f"Wrote {out}."
        )


def mark(
    sheet: Annotated[
        list[str],
        typer.Argument(
            metavar="FOLDER | TOPIC...",
            help="The folder that `exercise --out` wrote. Or the sheet's topics, with its options.",
        ),
    ],
    answers: Annotated[
        str | None,
        typer.Option(
            help="A class's CSV file, or one student's answers in order, as in '3.5; -1; left; B'. "
            "Without it, each box is asked for in turn."
        ),
    ] = None,
    variant: Annotated[int | None, typer.Option(help="The variant that one student worked.")] = None,
    seed: Annotated[int | None, typer.Option(help="The sheet's seed, if you give its topics.")] = None,
    level: Level = None,
    form: Form = None,
    world: OwnWorld = None,
    option: WorldOptions = None,
    out: Annotated[Path | None, typer.Option(help="Write scores and feedback to this CSV file.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Mark answers to an exercise, name the slip behind each wrong one, and credit what follows from it."""
    from rl_agents.teaching.exercises import classes, files, marking
    from rl_envs.support.text import printable

    recipe = files.Recipe(
        sheet, seed or 0, variant or 1, 2 if level is None else level, form, world, option or []
    )
    is_folder = (Path(sheet[0]) / "keys").is_dir() or Path(sheet[0]).suffix == ".json"
    if is_folder and (sheet[1:] or any(each is not None for each in (seed, level, form, world, option))):
        raise ValueError(
            f"{sheet[0]} records how its sheet was made, so it takes no topics and none of their options."
        )
    if not is_folder and seed is None:  # with the wrong seed, every mark would be wrong
        raise ValueError("Give a folder that `exercise --out` wrote, or the sheet's topics with its --seed.")
    variants = files.read_exercises(Path(sheet[0])) if is_folder else recipe.make()
    if variant is not None and not 1 <= variant <= len(variants):
        raise ValueError(f"There is no variant {variant}. They are numbered from 1 to {len(variants)}.")

    if answers is not None and ";" not in answers:  # every sheet has more than one box
        submissions = classes.read_submissions(answers, variants[0])
        submissions = [each._replace(variant=each.variant or variant) for each in submissions]
        if not is_folder:
            recipe.count = max(each.variant or 1 for each in submissions)
            variants = recipe.make()
        results = classes.marked(variants, submissions)
        report = classes.class_report(results)
    else:
        if variant is None and len(variants) > 1:
            raise ValueError(f"There are {len(variants)} variants. Say which was worked, with --variant.")
        worked = variants[(variant or 1) - 1]
        if answers is None:
            prompts = [f"[{box.number}] {box.prompt()}" for box in worked.boxes]
            typed = [
                typer.prompt(printable(each), "", show_default=False, prompt_suffix=" ", err=True)
                for each in prompts
            ]
        else:
            typed = answers.split(";")
        results = [marking.mark(worked, typed)]
        report = results[0].report()
    if out is not None:
        files.write_files({out: classes.scores_csv(results)}, overwrite)
    print_json({"students": [each.to_dict() for each in results]}) if as_json else print(
        report.text(), end=""
    )


def _starting_value(text: str) -> tuple[str | None, float]:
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


def _legal_actions(texts: list[str]) -> dict[str | None, list[str]]:
    legal: dict[str | None, list[str]] = {}
    for text in texts:
        state, _, names = text.rpartition("=")
        legal.setdefault(state.strip() or None, []).extend(filter(None, map(str.strip, names.split(","))))
    return legal
