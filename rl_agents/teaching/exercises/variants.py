"""Drawing a topic's problems until they are fair: short numbers, no ties, and every usual slip shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, islice
from numbers import Real
from typing import NamedTuple

from rl_agents.teaching.exercises.choices import concept_questions, find_the_slip, multiple_choice
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.random_worlds import random_world
from rl_agents.teaching.exercises.topics import (
    approximate_q,
    bandits,
    direct_evaluation,
    exploration,
    model_estimation,
    policy_iteration,
    temporal_difference,
    value_iteration,
)
from rl_agents.teaching.exercises.working import (
    Answer,
    Problem,
    UnfairError,
    Work,
    WorkedPart,
    hundredths,
    require,
)
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.slips import Slip

WORLD_FORMS = ("graph", "grid", "table")
IN_A_WORLD: dict[str, Callable[[Dice, ProblemWorld, int], Problem]] = {
    "direct-evaluation": direct_evaluation.draw,
    **{method: partial(temporal_difference.draw, method) for method in ("td", "q-learning", "sarsa")},
    "model-estimation": model_estimation.draw,
    "approximate-q": approximate_q.draw,
    "value-iteration": value_iteration.draw,
    "policy-iteration": policy_iteration.draw,
}
_WITH_NO_WORLD: dict[str, dict[str, Callable[[Dice, int], Problem]]] = {
    "exploration": {
        "epsilon-greedy": exploration.epsilon_greedy,
        "exploration-function": exploration.exploration_function,
        "softmax": exploration.softmax,
    },
    "bandits": {"averages": bandits.averages, "ucb": bandits.ucb, "regret": bandits.regret},
}
FORMS = {**dict.fromkeys(IN_A_WORLD, WORLD_FORMS), **{topic: tuple(f) for topic, f in _WITH_NO_WORLD.items()}}

_DRAWS_IN_ONE_WORLD = 20  # making a world costs about as much as this many draws in it
_PILOT_DRAWS = 300  # to find out which slips an instructor's world can show
_MOST_DRAWS = 50_000  # for one variant
_MOST_DRAWS_IN_OWN_WORLD = 10_000


@dataclass
class Variant:
    """One fair problem. `closing` holds its parts that need no arithmetic."""

    topic: str
    form: str
    problem: Problem
    slipped: dict[Slip, Work]  # the answers under each usual slip that changes them
    closing: list[WorkedPart]

    @cached_property
    def key(self) -> Work:
        """The right answers, with their working."""
        return self.problem.worked(written=True)

    @cached_property
    def parts(self) -> list[WorkedPart]:
        return [*self.key.parts, *self.closing]

    @cached_property
    def answers(self) -> list[Answer]:
        return [answer for part in self.parts for answer in part.answers]


class _Difficulty(NamedTuple):
    """What all the variants have in common, which makes them equally hard."""

    slips: tuple[Slip, ...]  # those that change the answers
    collisions: int  # pairs of them that give the same answers, and so cannot be told apart
    boxes: tuple[int, ...]  # in each part


class _Trial(NamedTuple):
    """One draw, worked rightly and with each usual slip that changes its answers."""

    problem: Problem
    right: Work
    slipped: dict[Slip, Work]
    difficulty: _Difficulty


def variants(
    topic: str, form: str, level: int, seed: str, world: ProblemWorld | None = None
) -> Iterator[Variant]:
    """Problems with different answers, but the same boxes and the same slips."""
    dice = Dice(seed)
    concept = dice.pick(concept_questions()[topic])
    trials = _trials(dice, topic, form, level, world)
    wanted = None if world is None else _best_difficulty(islice(trials, _PILOT_DRAWS), topic)
    seen: set[tuple[float, ...]] = set()
    while True:
        for trial in filter(None, islice(trials, _MOST_DRAWS if world is None else _MOST_DRAWS_IN_OWN_WORLD)):
            answers = tuple(hundredths(answer.value) for answer in trial.right.answers)
            if answers in seen or wanted not in (None, trial.difficulty):
                continue
            try:
                closing = (
                    [find_the_slip(dice, trial.problem, trial.right, trial.slipped)]
                    if level == 3 and trial.slipped
                    else []
                )
            except UnfairError:
                continue
            wanted = trial.difficulty
            seen.add(answers)
            closing.append(multiple_choice(dice, concept["question"], concept["choices"]))
            yield Variant(topic, form, trial.problem, trial.slipped, closing)
            break
        else:
            raise ValueError(
                f"Only {len(seen)} different {topic} problems of this kind were found. Ask for fewer."
            )


def _trials(
    dice: Dice, topic: str, form: str, level: int, world: ProblemWorld | None
) -> Iterator[_Trial | None]:
    """Draws without end, each worked rightly and with every slip. None stands for one that was unfair."""
    while True:
        if topic in IN_A_WORLD:
            draw = partial(IN_A_WORLD[topic], dice, world or random_world(dice, form), level)
        else:
            draw = partial(_WITH_NO_WORLD[topic][form], dice, level)
        for _ in range(_DRAWS_IN_ONE_WORLD):
            try:
                yield _tried(draw(), is_strict=world is None)
            except UnfairError:
                yield None


def _tried(problem: Problem, is_strict: bool) -> _Trial:
    """If it `is_strict`, every usual slip must change the answers, and no two in the same way."""
    right, slipped = problem.worked(), {}
    for slip in problem.usual:
        work = problem.worked(slip)
        if _differ(work, right) and not (problem.slips_change_result and _alike(work.result, right.result)):
            slipped[slip] = work
        else:
            require(not is_strict)
    pairs = combinations(slipped, 2)
    collisions = sum(
        one.name != other.name and not _differ(slipped[one], slipped[other]) for one, other in pairs
    )
    require(not (is_strict and collisions))
    boxes = tuple(len(part.answers) for part in right.parts)
    return _Trial(problem, right, slipped, _Difficulty(tuple(slipped), collisions, boxes))


def _differ(one: Work, other: Work) -> bool:
    """Whether marking can tell the two apart."""
    pairs = zip(one.answers, other.answers, strict=True)
    return any(abs(first.value - second.value) > 2.5 * one.tolerance for first, second in pairs)


def _alike(one: object, other: object) -> bool:
    """Whether two tables of final values agree."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return all(_alike(one[name], other[name]) for name in one)
    return isinstance(one, Real) and isinstance(other, Real) and abs(float(one) - float(other)) < 0.01


def _best_difficulty(trials: Iterator[_Trial | None], topic: str) -> _Difficulty:
    """The most slips that a world allows. It may hide one in every draw, as γ = 1 hides a missing γ."""
    counts: Counter[_Difficulty] = Counter()
    for problem, _, _, difficulty in filter(None, trials):
        counts[difficulty] += 1
        if (
            counts[difficulty] == 3
            and len(difficulty.slips) == len(problem.usual)
            and not difficulty.collisions
        ):
            break  # none can be better, and it is no rare fluke
    if not counts:
        raise ValueError(
            f"This world gives no {topic} problem that can be worked by hand. Learning needs steps that lead "
            "on to other states, and direct evaluation episodes that can end within four steps. Planning "
            "needs a state with a few actions, of a few outcomes each, that do not tie."
        )
    return max(
        counts, key=lambda difficulty: (len(difficulty.slips), -difficulty.collisions, counts[difficulty])
    )
