"""The record of how a sheet was made, from which `mark` makes it again."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import rl_envs
from rl_agents.teaching.exercises.sheets import Exercise, exercises
from rl_agents.teaching.exercises.working import hundredths
from rl_agents.training.settings_text import parse_settings

RECORD_FORMAT = 1


@dataclass
class Recipe:
    """The options of `course-rl exercise` that decide what the problems are."""

    topics: list[str]
    seed: int
    count: int = 1
    level: int = 2
    form: str | None = None
    world: str | None = None
    world_options: list[str] = field(default_factory=list)
    title: str | None = None

    def make(self) -> list[Exercise]:
        """The variants."""
        if self.world_options and self.world is None:
            raise ValueError("--option sets an option of the world, so it needs --world.")
        world = None if self.world is None else rl_envs.make(self.world, **parse_settings(self.world_options))
        return exercises(
            self.topics,
            self.seed,
            self.count,
            level=self.level,
            form=self.form,
            world=world,
            title=self.title,
        )


def read_exercises(place: Path) -> list[Exercise]:
    """The variants that were written to a folder, or that one record in its keys/ describes."""
    records = sorted(place.glob("keys/*.json")) if place.is_dir() else [place]
    if len(records) != 1:
        found = ", ".join(map(str, records)) or "none"
        raise ValueError(f"Name one record that `exercise --out` wrote in {place / 'keys'}. Found: {found}.")
    try:
        record = json.loads(records[0].read_bytes())
        if record["format"] != RECORD_FORMAT:
            raise ValueError(f"its format is {record['format']!r}, and this version reads {RECORD_FORMAT}")
        variants, digest = Recipe(**record["recipe"]).make(), record["digest"]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"The sheet of {records[0]} cannot be made again: {error}") from None
    if _digest(variants) != digest:
        raise ValueError(
            f"The problems of {records[0]} no longer come out as they were handed out, so they cannot be "
            "marked. Put back the world's file, or the version of course-rl, that they were made with."
        )
    return variants


def record_of(recipe: Recipe, variants: Sequence[Exercise]) -> bytes:
    """The JSON file that `read_exercises` reads."""
    data = asdict(recipe)
    if recipe.world is not None and Path(recipe.world).is_file():
        data["world"] = str(Path(recipe.world).resolve())
    return json.dumps(
        {"format": RECORD_FORMAT, "recipe": data, "digest": _digest(variants)}, indent=2
    ).encode()


def _digest(variants: Sequence[Exercise]) -> str:
    """Of the answers alone, so that a change of wording does not stop the marking."""
    answers = [answer for variant in variants for problem in variant.problems for answer in problem.answers]
    return hashlib.sha256(str([hundredths(answer.value) for answer in answers]).encode()).hexdigest()
