"""`exercise`: a fresh problem that can be worked by hand, with `explain`'s working as its key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.documents.model import SUFFIXES, Document, Table, render
from rl_agents.teaching.exercises.problems import DRAFTS, STATES, Dice
from rl_agents.teaching.explain.explanation import TITLES, Explanation, explain, method_named
from rl_envs.support.atomic import replacing
from rl_envs.support.validation import whole_number

MOST_VARIANTS = 1000

_MOST_DECIMALS = 2


@dataclass(repr=False)
class Exercise:
    """Printing it shows the problem alone. `given` holds the problem's data, as `explain` takes it."""

    topic: str
    seed: int
    variant: int
    problem: Document
    key: Explanation
    given: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        facts = {"topic": self.topic, "seed": self.seed, "variant": self.variant}
        return {**facts, "problem": self.problem.to_dict(), "key": self.key.to_dict()}

    def __repr__(self) -> str:
        return self.problem.text()

    def _repr_markdown_(self) -> str:
        return self.problem.markdown()


def exercise(topic: str, seed: int = 0) -> Exercise:
    """A problem on one of `explain`'s methods. The same seed always gives the same problem."""
    return exercises(topic, seed, 1)[0]


def exercises(topic: str, seed: int = 0, count: int = 1) -> list[Exercise]:
    """Variants with different answers. A larger `count` adds to the list and changes none before."""
    variants = _variants(method_named(topic), whole_number("seed", seed, 0, 2**128))
    return list(islice(variants, whole_number("count", count, 1, MOST_VARIANTS)))


def write_exercises(variants: Sequence[Exercise], folder: Path, format: str, overwrite: bool) -> list[Path]:
    """One file for each problem and for each key. If any is in the way, none is written."""
    texts = {}
    for variant in variants:
        for part, document in (("problems", variant.problem), ("keys", variant.key)):
            text = render([document], format)
            name = f"{variant.topic}-{variant.variant:03}{'-key' * (part == 'keys')}{SUFFIXES[format]}"
            texts[folder / part / name] = text
    for path in texts:
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists already. Choose another folder, or add --overwrite.")
    for path, text in texts.items():
        with replacing(path) as file:
            file.write(text.encode())
    return list(texts)


def _variants(topic: str, seed: int) -> Iterator[Exercise]:
    dice, answers = Dice(f"{topic} {seed}"), set()
    while True:
        if (draft := DRAFTS[topic](dice, topic)) is None:
            continue
        key = explain(topic, **draft[1])
        answer = str([block.cells() for block in key.blocks if isinstance(block, Table)][-1])
        if answer not in answers and _is_fair(key):
            answers.add(answer)
            title = f"{TITLES[topic]}, variant {len(answers)}"
            key.title = f"Key: {title} (seed {seed})"
            if topic in ("q-learning", "sarsa"):
                greedy = [f"{max(q, key=q.get)} in {state}" for state, q in key.values.items()]
                key.blocks.append(f"The greedy action is {', '.join(greedy)}.")
            yield Exercise(topic, seed, len(answers), Document(title, draft[0]), key, draft[1])


def _is_fair(key: Explanation) -> bool:
    """Every number is short, and no two actions tie where the problem asks for the best."""
    for line in key.lines:
        if not line.exact or len(numeral(line.value).partition(".")[2]) > _MOST_DECIMALS:
            return False
    choices = []
    if key.method in ("q-learning", "sarsa"):
        choices = [[*q.values()] for q in key.values.values()]
    elif key.method.endswith("iteration"):
        runs = groupby(key.lines, lambda line: (line.symbol, line.names[0]))
        choices = [[line.value for line in run] for (symbol, _), run in runs if symbol == "Q"]
    if key.method == "policy-iteration" and len(choices) // len(STATES) not in (2, 3):  # rounds
        return False
    return all(len(set(map(numeral, values))) == len(values) for values in choices)
