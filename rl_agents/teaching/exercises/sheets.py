"""`exercise`: a sheet of fresh problems that can be worked by hand, with a separate key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from rl_agents.planning.inputs import World
from rl_agents.teaching.documents.blocks import Block, Box, BoxKey, Heading, NameLine, Quiz
from rl_agents.teaching.documents.document import Document
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.keys import (
    answer_text,
    asked_parts,
    box_keys,
    marking_scheme,
    problem_blocks,
    solution_blocks,
)
from rl_agents.teaching.exercises.variants import FORMS, IN_A_WORLD, Variant, variants
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.layout import laid_out
from rl_agents.teaching.worked import TITLES, Explanation, method_named
from rl_envs.drawing.words import counted
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

MOST_VARIANTS, MOST_TOPICS = 1000, 50
MOST_OUTCOMES = 20_000  # in an instructor's own world
TOPICS = {**TITLES, "exploration": "Exploration", "bandits": "Bandits"}


@dataclass(repr=False)
class Exercise:
    """One variant of a sheet. Printing it shows the problems alone.

    Attributes:
        seed: Whoever knows it can make the key.
        variant: Its number, from 1.
        level: From 1 to 3.
        title: What the sheet is called.
        problems: One for each topic.
    """

    seed: int
    variant: int
    level: int
    title: str
    problems: Sequence[Variant]

    @property
    def topic(self) -> str:
        """Such as "td", or "sheet" if there are several."""
        return self.problems[0].topic if len(self.problems) == 1 else "sheet"

    @property
    def given(self) -> Mapping[str, object]:
        """The first problem's data, under the names of `explain`'s arguments where it has them."""
        return self.problems[0].problem.given

    @cached_property
    def boxes(self) -> list[Box]:
        """The places for answers. Each has a `number`, a `label`, `points` and perhaps `choices`."""
        parts = (
            part for _, problem, first_box in self._numbered() for part in asked_parts(problem, first_box)
        )
        return [box for part in parts for box in part.boxes]

    @property
    def points(self) -> int:
        """The full score."""
        return sum(box.points for box in self.boxes)

    @cached_property
    def problem(self) -> Document:
        """What students get. It holds neither the answers nor the seed."""
        blocks: list[Block] = [NameLine(self.points)]
        for heading, problem, first_box in self._numbered():
            blocks += [heading, *problem_blocks(problem, first_box)]
        return Document(f"{self.title}, variant {self.variant}", blocks)

    @cached_property
    def key(self) -> Explanation:
        """The working and the marking scheme. With several problems, its `values` are by their numbers."""
        blocks: list[Block] = []
        for heading, problem, first_box in self._numbered():
            blocks += [heading, f"Form: {problem.form}. Level: {self.level}."]
            blocks += [*solution_blocks(problem, first_box), *marking_scheme(problem, first_box)]
        lines = [line for block in blocks if isinstance(block, list) for line in block if line.shows_value]
        results = {str(number): dict(problem.key.result) for number, problem in enumerate(self.problems, 1)}
        title = f"Key: {self.title}, variant {self.variant} (seed {self.seed})"
        return Explanation(title, blocks, self.topic, results["1"] if len(results) == 1 else results, lines)

    def quiz(self) -> Quiz:
        """The sheet with the key of each box, for the formats that mark by themselves."""
        keys: dict[int, BoxKey] = {}
        solution: list[Block] = []
        for heading, problem, first_box in self._numbered():
            keys |= box_keys(problem, first_box)
            solution += [heading, *solution_blocks(problem, first_box)]
        return Quiz(self.problem.title, self.problem.blocks, keys, solution)

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints, which includes the key."""
        answers = (answer for problem in self.problems for answer in problem.answers)
        boxes = [
            {"box": box, "label": each.label, "points": each.points, "choices": list(each.choices)}
            | {"answer": answer_text(each) if each.choices else each.value}
            for box, each in enumerate(answers, 1)
        ]
        facts = {"topic": self.topic, "seed": self.seed, "variant": self.variant, "level": self.level}
        return {**facts, "problem": self.problem.to_dict(), "key": self.key.to_dict(), "boxes": boxes}

    def _numbered(self) -> Iterator[tuple[Heading, Variant, int]]:
        """Each problem with its heading and the number of its first box."""
        firsts = accumulate((len(problem.answers) for problem in self.problems), initial=1)
        for number, (problem, first_box) in enumerate(zip(self.problems, firsts, strict=False), 1):
            points = counted(sum(answer.points for answer in problem.answers), "point")
            yield Heading(f"{number}. {TOPICS[problem.topic]} ({points})"), problem, first_box

    def __repr__(self) -> str:
        return self.problem.text()

    def _repr_html_(self) -> str:
        return self.problem._repr_html_()


def exercise(
    topic: str | Sequence[str],
    seed: int = 0,
    *,
    level: int = 2,
    form: str | None = None,
    world: World | None = None,
    title: str | None = None,
) -> Exercise:
    """A fresh problem on each topic, with a key: the first variant of `exercises`, which see.

    Example:
        >>> sheet = exercise("td:grid", seed=48213, level=1)
        >>> sheet.problem.title, sheet.points
        ('TD learning, variant 1', 6)
    """
    return exercises(topic, seed, 1, level=level, form=form, world=world, title=title)[0]


def exercises(
    topic: str | Sequence[str],
    seed: int = 0,
    count: int = 1,
    *,
    level: int = 2,
    form: str | None = None,
    world: World | None = None,
    title: str | None = None,
) -> list[Exercise]:
    """Variants of a sheet. They have the same boxes and show the same slips, but have different answers.

    Args:
        topic: One of `explain`'s methods, "exploration" or "bandits", or a list for a sheet of several.
            A form may follow a colon, as in "td:grid".
        seed: The same arguments always give the same problems, so pick a long seed for graded work.
        count: How many variants, up to 1,000. A larger one adds to the list and changes none before.
        level: 1 is a drill with a conceptual part. 2 adds an inverse part. 3 is longer, and has a slip to
            find.
        form: "graph", "grid" or "table". For exploration, "epsilon-greedy", "exploration-function" or
            "softmax". For bandits, "averages", "ucb" or "regret". By default the seed picks one.
        world: Your own world, in place of a random one, for the topics that name no form.
        title: The sheet's title.

    Returns:
        The variants. Each has a `problem` and a `key`, and `mark` marks answers to it.
    """
    topics = [topic] if isinstance(topic, str) else list(topic)
    whole_number("The number of topics", len(topics), 1, MOST_TOPICS)
    seed, level = whole_number("seed", seed, 0, 2**128), whole_number("level", level, 1, 3)
    count = whole_number("count", count, 1, MOST_VARIANTS)
    chosen = [_topic_and_form(text, form, world is not None, seed) for text in topics]
    if form is not None and all(form != each for _, each in chosen):
        raise ValueError(unknown_name("form", form, [each for name, _ in chosen for each in FORMS[name]]))
    if world is not None and all(each != "own" for _, each in chosen):
        raise ValueError(
            "No problem would use the world. Exploration, bandits and a named form make their own."
        )
    own = None if world is None else _own_world(world)
    streams = []
    for place, (name, each) in enumerate(chosen):
        # Each problem has its own seed, so adding a topic to a sheet leaves the rest as they were.
        problem_seed = f"{name} {each} {level} {seed} {chosen[:place].count((name, each))}"
        streams.append(variants(name, each, level, problem_seed, own if each == "own" else None))
    title = title or (TOPICS[chosen[0][0]] if len(chosen) == 1 else "Reinforcement learning")
    return [Exercise(seed, number, level, title, list(map(next, streams))) for number in range(1, count + 1)]


def _topic_and_form(text: str, usual_form: str | None, has_world: bool, seed: int) -> tuple[str, str]:
    name, _, form = text.partition(":")
    topic = method_named(name, TOPICS, "topic")
    if form:
        return topic, method_named(form, FORMS[topic], f"form of {topic}")
    if usual_form in FORMS[topic]:
        return topic, usual_form
    return topic, "own" if has_world and topic in IN_A_WORLD else Dice(f"{topic} {seed}").pick(FORMS[topic])


def _own_world(world: World) -> ProblemWorld:
    layout = laid_out(world)
    if (size := layout.mdp.probability.size) > MOST_OUTCOMES:
        raise ValueError(
            f"This world has {size:,} outcomes. Exercises take one of at most {MOST_OUTCOMES:,}."
        )
    return ProblemWorld(layout.mdp, layout.grid, layout.coordinates)
