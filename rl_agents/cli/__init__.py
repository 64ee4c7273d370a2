"""The `course-rl` command. Each command imports what it needs when it runs, so that all start quickly."""

import atexit
import gc
import io
import sys

import typer

from rl_agents.cli import (
    checking,
    comparing,
    exercising,
    listing,
    reproducing,
    solving,
    teaching,
    training,
    viewing,
)
from rl_envs.support.text import printable

app = typer.Typer(
    help="Classical reinforcement learning: solve, train, compare, watch and teach.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.list_installed)
app.command("solve")(solving.solve)
app.command("train")(training.train)
app.command("compare")(comparing.compare)
app.command("reproduce")(reproducing.reproduce)
app.command("view")(viewing.view)
app.command("explain")(teaching.explain)
app.command("figure")(teaching.figure)
app.command("exercise")(exercising.exercise)
app.command("mark")(exercising.mark)
app.command("check")(checking.check)


def main(arguments: list[str] | None = None) -> None:
    """Faults of the input end in one line and status 1. Anything else is a bug, and keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows would otherwise refuse γ
        sys.stdout.reconfigure(encoding="utf-8")
    atexit.register(gc.freeze)  # spares a last collection of garbage, which takes a quarter of a second
    try:
        app(arguments, prog_name="course-rl")
    except (ValueError, OSError, ImportError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        lines = f"Error: {message}".split("\n")
        print("\n".join(map(printable, lines)), file=sys.stderr)  # it may quote a name from the user's file
        sys.exit(1)
