"""Drawing a topic's problems until they are fair: short numbers, no ties, and every usual slip shows."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.resources import files
from itertools import combinations, islice
from numbers import Real
from typing import Any, NamedTuple

from rl_agents.teaching.arithmetic import numeral, rounded
from rl_agents.teaching.documents.blocks import LETTERS
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.settings import Setting, random_setting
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
from rl_agents.teaching.slips import Slip

WORLD_FORMS = ("graph", "grid", "table")
IN_A_WORLD: dict[str, Callable[[Dice, Setting, int], Problem]] = {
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
        return self.problem.worked(written=True)

    @cached_property
    def parts(self) -> list[WorkedPart]:
        return [*self.key.parts, *self.closing]

    @cached_property
    def answers(self) -> list[Answer]:
        return [answer for part in self.parts for answer in part.answers]


class _Pattern(NamedTuple):
    """What all the variants have in common, which makes them equally hard."""

    slips: tuple[Slip, ...]  # those that change the answers
    collisions: int  # pairs of them that give the same answers, and so cannot be told apart
    boxes: tuple[int, ...]  # in each part


class _Trial(NamedTuple):
    problem: Problem
    right: Work
    slipped: dict[Slip, Work]
    pattern: _Pattern


def variants(topic: str, form: str, level: int, seed: str, world: Setting | None = None) -> Iterator[Variant]:
    """Problems with different answers, but the same boxes and the same slips."""
    dice = Dice(seed)
    concept = dice.pick(_concepts()[topic])
    trials = _trials(dice, topic, form, level, world)
    wanted = None if world is None else _best_pattern(islice(trials, _PILOT_DRAWS), topic)
    seen: set[tuple[float, ...]] = set()
    while True:
        for trial in filter(None, islice(trials, _MOST_DRAWS if world is None else _MOST_DRAWS_IN_OWN_WORLD)):
            answers = tuple(hundredths(answer.value) for answer in trial.right.answers)
            if answers in seen or wanted not in (None, trial.pattern):
                continue
            try:
                closing = [_find_the_slip(dice, trial)] if level == 3 and trial.slipped else []
            except UnfairError:
                continue
            wanted = trial.pattern
            seen.add(answers)
            closing.append(_choice(dice, concept["question"], concept["choices"]))
            yield Variant(topic, form, trial.problem, trial.slipped, closing)
            break
        else:
            raise ValueError(
                f"Only {len(seen)} different {topic} problems of this kind were found. Ask for fewer."
            )


def _trials(dice: Dice, topic: str, form: str, level: int, world: Setting | None) -> Iterator[_Trial | None]:
    """Draws without end, each worked rightly and with every slip. None stands for one that was unfair."""
    while True:
        if topic in IN_A_WORLD:
            draw = partial(IN_A_WORLD[topic], dice, world or random_setting(dice, form), level)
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
    return _Trial(problem, right, slipped, _Pattern(tuple(slipped), collisions, boxes))


def _differ(one: Work, other: Work) -> bool:
    """Whether marking can tell the two apart."""
    pairs = zip(one.answers, other.answers, strict=True)
    return any(abs(first.value - second.value) > 2.5 * one.tolerance for first, second in pairs)


def _alike(one: object, other: object) -> bool:
    """Whether two tables of final values agree."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return all(_alike(one[name], other[name]) for name in one)
    return isinstance(one, Real) and isinstance(other, Real) and abs(float(one) - float(other)) < 0.01


def _best_pattern(trials: Iterator[_Trial | None], topic: str) -> _Pattern:
    """The most slips that a world allows. It may hide one in every draw, as γ = 1 hides a missing γ."""
    patterns: Counter[_Pattern] = Counter()
    for problem, _, _, pattern in filter(None, trials):
        patterns[pattern] += 1
        if patterns[pattern] == 3 and len(pattern.slips) == len(problem.usual) and not pattern.collisions:
            break  # none can be better, and it is no rare fluke
    if not patterns:
        raise ValueError(
            f"This world gives no {topic} problem that can be worked by hand. Learning needs steps that lead "
            "on to other states, and direct evaluation episodes that can end within four steps. Planning "
            "needs a state with a few actions, of a few outcomes each, that do not tie."
        )
    return max(patterns, key=lambda pattern: (len(pattern.slips), -pattern.collisions, patterns[pattern]))


def _find_the_slip(dice: Dice, trial: _Trial) -> WorkedPart:
    """Show a wrong answer, and ask which slip gives it."""
    problem, right, slipped, _ = trial
    # A slip that has many forms is left out, since one of the others might give the same number.
    named = {
        slip.name: slip for slip in problem.usual if slip.name not in ("alpha-misapplied", "wrong-gamma")
    }
    require(shown := [slip for slip in named.values() if slip in slipped])
    made = dice.pick(shown)
    pairs = enumerate(zip(slipped[made].answers, right.answers, strict=True))
    place, wrong = next((n, a) for n, (a, b) in pairs if not right.is_near(right.shown(a.value), b.value))
    alike = {s.name for s, work in slipped.items() if abs(work.answers[place].value - wrong.value) < 0.03}
    others = [slip for name, slip in named.items() if name not in alike]
    require(not wrong.choices and abs(wrong.value) < 1000 and len(others) >= 2)
    options = [made, *dice.distinct(others, min(3, len(others)))]
    reasons = [
        made.feedback.partition(". ")[2],
        *["Work that answer out with this slip: it comes to another number."] * 3,
    ]
    question = (
        f"A classmate's first wrong answer is {wrong.label} = {numeral(rounded(wrong.value))}. "
        "Which one slip explains it?"
    )
    sentences = [slip.feedback.split(". ")[0].removesuffix(".") + "." for slip in options]
    return _choice(dice, question, list(zip(sentences, reasons, strict=False)))


def _choice(dice: Dice, question: str, choices: list[tuple[str, str]]) -> WorkedPart:
    """A part with these choices and their reasons, in random order. The first is the right one."""
    order = dice.distinct(range(len(choices)), len(choices))
    texts, reasons = zip(*(choices[index] for index in order), strict=True)
    right = order.index(0)
    working = f"({LETTERS[right]}) {texts[right]} {reasons[right]}".strip()
    return WorkedPart(question, [Answer("Answer", right, 1, texts, reasons)], [working])


@cache
def _concepts() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(files(__package__).joinpath("concepts.toml").read_text("utf-8"))
