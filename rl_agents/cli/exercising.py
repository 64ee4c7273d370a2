"""`course-rl exercise` and `mark`"""

from __future__ import annotations

import secrets
import sys
from pathlib import Path
from typing import Annotated

import typer

from rl_agents.cli.common import WORLD_HELP, AsJson, WorldOptions, print_json
from rl_envs.support.text import printable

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
        typer.Option(help="Whoever knows it can make the key. [default: 0, or random for graded work]"),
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
    from rl_agents.teaching.exercises import files, recipes

    is_graded = files.checked_format(format) in ("moodle", "qti")
    if format == "qti" and out is None:
        raise ValueError("A QTI package is a zip file, so it needs --out.")
    is_one_file = out is not None and out.suffix == files.FORMATS[format]
    if out is not None and not is_one_file and out.suffix in (".pdf", *files.FORMATS.values()):
        raise ValueError(f"--out is a folder, or for --format {format} a {files.FORMATS[format]} file.")
    if seed is None and (is_graded or (out and not is_one_file and format in files.PAPER_FORMATS)):
        seed = secrets.randbits(48)  # anybody could make the key of seed 0
        print(f"The seed is {seed}.", file=sys.stderr)
    recipe = recipes.Recipe(
        topics, seed or 0, count, 2 if level is None else level, form, world, option or [], title
    )
    variants, written = recipe.make(), []
    if out is not None and is_one_file:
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
    elif is_graded or format == "html":
        print(f"Wrote {written[0]}. It holds the answers.")
    else:
        print(f"Wrote {out}.")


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
    from rl_agents.teaching.exercises import classes, files, marking, recipes

    recipe = recipes.Recipe(
        sheet, seed or 0, variant or 1, 2 if level is None else level, form, world, option or []
    )
    is_folder = (Path(sheet[0]) / "keys").is_dir() or Path(sheet[0]).suffix == ".json"
    if is_folder and (sheet[1:] or any(each is not None for each in (seed, level, form, world, option))):
        raise ValueError(
            f"{sheet[0]} records how its sheet was made, so it takes no topics and none of their options."
        )
    if not is_folder and seed is None:  # with the wrong seed, every mark would be wrong
        raise ValueError("Give a folder that `exercise --out` wrote, or the sheet's topics with its --seed.")
    variants = recipes.read_exercises(Path(sheet[0])) if is_folder else recipe.make()
    if variant is not None and not 1 <= variant <= len(variants):
        raise ValueError(f"There is no variant {variant}. They are numbered from 1 to {len(variants)}.")

    if answers is not None and ";" not in answers:  # every sheet has more than one box
        if not Path(answers).exists():
            raise ValueError(f"There is no file {answers!r}. One student's answers have ; between them.")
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
        prompts = (f"[{box.number}] {box.prompt()}" for box in worked.boxes)
        typed = list(map(_ask, prompts)) if answers is None else answers.split(";")
        results = [marking.mark(worked, typed)]
        report = results[0].report()
    if out is not None:
        files.write_files({out: classes.scores_csv(results)}, overwrite)
    if as_json:
        print_json({"students": [each.to_dict() for each in results]})
    else:
        print(report.text(), end="")


def _ask(prompt: str) -> str:
    return typer.prompt(printable(prompt), "", show_default=False, prompt_suffix=" ", err=True)
