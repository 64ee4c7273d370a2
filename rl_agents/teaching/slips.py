"""The usual slips in each method, as small wrong rules, for `check`, `mark` and the exercises.

A rule is made of parts, such as how it finds the next value and how it moves towards the target.
A slip replaces one part. With no slips, each function below is the textbook's rule.

    >>> sample = Sample({"left": 2}, "left", reward=3, ahead={"left": 10}, alpha=0.5, gamma=0.8)
    >>> updated_value("q-learning", sample)
    6.5
    >>> updated_value("q-learning", sample, slip_named("q-learning", "missing-gamma"))
    7.5
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from rl_agents.teaching.feedback import FEEDBACK, PAPER_FEEDBACK

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, and whether the episode ends
Model = Sequence[Mapping[int, Sequence[Outcome]]]  # model[state][action], for the legal actions


class Slip(NamedTuple):
    """One wrong way to write one part of a rule. Several may share a name, and so their feedback.

    A slip that only an exercise or a test knows how to make has just its name.
    """

    name: str
    part: str = ""
    rule: Callable[..., Any] | None = None

    @property
    def feedback(self) -> str:
        """What to tell a student who made it."""
        return FEEDBACK.get(self.name) or PAPER_FEEDBACK[self.name]


@dataclass
class Sample:
    """One step, with the values that its update reads. For TD, give each state one action, such as None."""

    here: Mapping[Hashable, float]  # Q(s, ·)
    action: Hashable
    reward: float
    ahead: Mapping[Hashable, float]  # Q(s′, ·), for the legal actions
    alpha: float
    gamma: float
    terminated: bool = False
    truncated: bool = False
    next_action: Hashable = None
    illegal: Sequence[float] = ()  # what a table holds for the illegal actions of s′


# Each part as it is in the right rule.
_RIGHT = {
    # An update from one step. `future` is the next value, which `target` discounts before `move` is given it.
    "ends": lambda step: step.terminated,
    "next_values": lambda step: step.ahead,
    "next_action": None,  # SARSA takes a′, and the others take the `best`
    "best": lambda values, illegal: max(values),
    "target": lambda reward, gamma, future: reward + gamma * future,
    "step_size": lambda step: step.alpha,
    "move": lambda old, reward, future, alpha: old + alpha * (reward + future - old),
    # An update of weights: which features they move along, and whether the error changes on the way.
    "direction": lambda features, next_features: features,
    "recomputes": lambda: False,
    # A planner's backup. An outcome has the probability p, and is one of n.
    "outcomes": lambda outcomes: outcomes,
    "weighted": lambda p, n, reward, future: p * (reward + future),
    "successor": lambda state, next_state: next_state,
    "stops": lambda terminated: terminated,
    "order": lambda states: (),  # the states that a sweep updates in place
}

_TARGET = (
    Slip("missing-gamma", "target", lambda r, gamma, future: r + future),
    Slip("wrong-gamma", "target", lambda r, gamma, future: gamma * (r + future)),
    Slip("wrong-gamma", "target", lambda r, gamma, future: gamma * r + future),
    Slip("wrong-gamma", "target", lambda r, gamma, future: r + gamma**2 * future),
    Slip("missing-future", "target", lambda r, gamma, future: r),
    Slip("missing-reward", "target", lambda r, gamma, future: gamma * future),
    Slip("wrong-sign", "target", lambda r, gamma, future: r - gamma * future),
    Slip("wrong-sign", "target", lambda r, gamma, future: gamma * future - r),
)
_BEST = (
    Slip("min-for-max", "best", lambda values, illegal: min(values)),
    Slip("mean-for-max", "best", lambda values, illegal: sum(values) / len(values)),
    Slip("mean-for-max", "best", lambda values, illegal: sum(values)),
    Slip("max-over-illegal", "best", lambda values, illegal: max([*values, *illegal])),
    Slip("max-from-zero", "best", lambda values, illegal: max(0, *values)),
    Slip("max-from-zero", "best", lambda values, illegal: max(-1, *values)),
    Slip("argmax-for-max", "best", lambda values, illegal: values.index(max(values))),
    Slip("max-over-some", "best", lambda values, illegal: max(values[:-1] or values)),
    Slip("max-over-some", "best", lambda values, illegal: max(values[1:] or values)),
    Slip("max-over-some", "best", lambda values, illegal: max(values[:2])),
    Slip("max-over-some", "best", lambda values, illegal: values[0]),
    Slip("max-over-some", "best", lambda values, illegal: values[-1]),
    # The max of the actions that have been tried, whose values are no longer 0.
    Slip("max-over-some", "best", lambda values, illegal: max([v for v in values if v] or [0])),
)
_ONE_STEP = (
    *_TARGET,
    Slip("alpha-misapplied", "step_size", lambda step: 1),
    Slip("alpha-misapplied", "step_size", lambda step: 1 - step.alpha),
    Slip("alpha-misapplied", "step_size", lambda step: step.alpha**2),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: old + alpha * (r + future)),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: alpha * (r + future - old)),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: alpha * (r + future)),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: old + alpha * (r - old) + future),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: alpha * r + future),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: old + alpha * r + future - old),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: (1 - alpha) * old + r + future),
    Slip("alpha-misapplied", "move", lambda old, r, future, alpha: old - alpha * (r + future - old)),
    Slip("wrong-sign", "move", lambda old, r, future, alpha: old + alpha * (r + future + old)),
    Slip("state-for-next-state", "next_values", lambda step: step.here),
    Slip("bootstraps-past-terminal", "ends", lambda step: False),
    Slip("bootstraps-past-terminal", "ends", lambda step: step.terminated and not step.truncated),
    Slip("time-limit-as-terminal", "ends", lambda step: step.terminated or step.truncated),
    Slip("terminal-without-alpha", "step_size", lambda step: 1 if step.terminated else step.alpha),
    Slip("skips-terminal-update", "step_size", lambda step: 0 if step.terminated else step.alpha),
    Slip("skips-terminal-update", "step_size", lambda s: 0 if s.terminated or s.truncated else s.alpha),
)
_SAME_ACTION = Slip("same-action-again", "next_action", lambda step, values: step.action)
_Q_LEARNING = (
    Slip("next-action-for-max", "next_action", lambda step, values: step.next_action),
    _SAME_ACTION,
    *_BEST,
    *_ONE_STEP,
)
_EXPECTATION = (
    *_TARGET,
    Slip("unweighted-outcomes", "weighted", lambda p, n, r, future: (r + future) / n),
    Slip("unweighted-outcomes", "weighted", lambda p, n, r, future: r + future),
    Slip("partly-weighted", "weighted", lambda p, n, r, future: r + p * future),
    Slip("partly-weighted", "weighted", lambda p, n, r, future: p * r + future),
    Slip("one-outcome", "outcomes", lambda outcomes: [(1, *max(outcomes)[1:])]),
    Slip("one-outcome", "outcomes", lambda outcomes: [(1, *outcomes[0][1:])]),
    Slip("one-outcome", "outcomes", lambda outcomes: outcomes[:1]),
    Slip("one-outcome", "outcomes", lambda outcomes: outcomes[-1:]),
    Slip("state-for-next-state", "successor", lambda state, next_state: state),
    Slip("bootstraps-past-terminal", "stops", lambda terminated: False),
)

# The most usual form of each slip comes first.
SLIPS: dict[str, tuple[Slip, ...]] = {
    "td": _ONE_STEP,
    "q-learning": _Q_LEARNING,
    "sarsa": (
        Slip("max-for-next-action", "next_action", lambda step, values: max(values, key=values.get)),
        _SAME_ACTION,
        *_ONE_STEP,
    ),
    "approximate-q": (
        Slip("missing-feature", "direction", lambda features, next_features: [1] * len(features)),
        Slip("next-features", "direction", lambda features, next_features: next_features),
        Slip("error-recomputed", "recomputes", lambda: True),
        *_Q_LEARNING,
    ),
    "value-iteration": (
        Slip("in-place-sweep", "order", lambda states: states),
        Slip("in-place-sweep", "order", lambda states: states[::-1]),
        *_BEST,
        *_EXPECTATION,
    ),
    "policy-iteration": (Slip("max-in-evaluation"), _BEST[0], *_EXPECTATION),
}

_USUAL_FORMS = {"alpha-misapplied": 4, "in-place-sweep": 2}  # how many are usual, where it is more than one


def slip_named(method: str, name: str) -> Slip:
    """The most usual form of the slip `name` in `method`."""
    return next(slip for slip in SLIPS[method] if slip.name == name)


def usual_slips(names: str, method: str = "") -> tuple[Slip, ...]:
    """The usual forms of the slips in `names`, which spaces separate. One that `method` lacks has no rule."""
    found: list[Slip] = []
    for name in names.split():
        forms = [slip for slip in SLIPS.get(method, ()) if slip.name == name]
        found += forms[: _USUAL_FORMS.get(name, 1)] or [Slip(name)]
    return tuple(found)


def slips_in_parts(method: str, *parts: str) -> tuple[Slip, ...]:
    """All the slips of `method` that replace one of these parts."""
    return tuple(slip for slip in SLIPS[method] if slip.part in parts)


@cache
def _rule(slips: tuple[Slip, ...]) -> SimpleNamespace:
    """The parts of the rule that makes these slips."""
    return SimpleNamespace(**_RIGHT | {slip.part: slip.rule for slip in slips})


def updated_value(method: str, step: Sample, *slips: Slip) -> float:
    """Q(s, a), or V(s), after one update of "q-learning", "sarsa" or "td" that makes the `slips`."""
    rule = _rule(slips)
    values = rule.next_values(step)
    if rule.ends(step) or not values:
        next_value = 0.0
    elif rule.next_action:
        next_value = values.get(rule.next_action(step, values), 0.0)
    elif method == "sarsa":
        next_value = values.get(step.next_action, 0.0)
    else:
        next_value = rule.best(list(values.values()), step.illegal)
    # Every form of the target is linear, so its two terms can be had apart, as `move` takes them.
    reward, future = rule.target(step.reward, step.gamma, 0), rule.target(0, step.gamma, next_value)
    return rule.move(step.here[step.action], reward, future, rule.step_size(step))


def updated_weights(
    weights: Sequence[float],
    here: Mapping[Hashable, Sequence[float]],
    ahead: Mapping[Hashable, Sequence[float]],
    step: Sample,
    *slips: Slip,
) -> list[float]:
    """The weights after one update of approximate Q-learning that makes the `slips`.

    `here` and `ahead` hold each action's features in s and s′. The values in `step` are not read.
    """
    rule, new = _rule(slips), list(weights)

    def values(features: Mapping[Hashable, Sequence[float]]) -> dict[Hashable, float]:
        return {a: sum(w * f for w, f in zip(new, row, strict=True)) for a, row in features.items()}

    def change() -> float:
        now = replace(step, here=values(here), ahead=values(ahead))
        return updated_value("q-learning", now, *slips) - now.here[step.action]

    next_values = values(ahead)
    best_next = ahead[max(ahead, key=next_values.__getitem__)] if ahead else [0] * len(new)
    amount = change()
    for i, feature in enumerate(rule.direction(here[step.action], best_next)):
        new[i] += feature * (change() if rule.recomputes() else amount)
    return new


def action_value(
    outcomes: Sequence[Outcome], state: int, values: Sequence[float], gamma: float, *slips: Slip
) -> float:
    """Q of the action that has these `outcomes` in `state`, by looking one step ahead with the `slips`."""
    rule = _rule(slips)
    outcomes, total = rule.outcomes(outcomes), 0.0
    for p, next_state, reward, terminated in outcomes:
        next_value = 0 if rule.stops(terminated) else values[rule.successor(state, next_state)]
        now, later = rule.target(reward, gamma, 0), rule.target(0, gamma, next_value)
        total += rule.weighted(p, len(outcomes), now, later)
    return total


def action_values(
    model: Model, state: int, values: Sequence[float], gamma: float, *slips: Slip
) -> dict[int, float]:
    """The `action_value` of each legal action."""
    return {a: action_value(outcomes, state, values, gamma, *slips) for a, outcomes in model[state].items()}


def backed_up(model: Model, state: int, values: Sequence[float], gamma: float, *slips: Slip) -> float:
    """The value of the best action in `state`, with the `slips`. A state with no actions is worth 0."""
    q = list(action_values(model, state, values, gamma, *slips).values())
    return best_value(q, [0] * (max(map(len, model)) - len(q)), *slips) if q else 0.0


def best_value(legal: list[float], illegal: Sequence[float], *slips: Slip) -> float:
    """The greatest of the `legal` actions' values, with the `slips`."""
    return _rule(slips).best(legal, illegal)


def in_place_order(states: Sequence[int], *slips: Slip) -> Sequence[int]:
    """The order in which a sweep with the `slips` updates the states in place. Empty if it does not."""
    return _rule(slips).order(states)


def swept_values(model: Model, values: Sequence[float], gamma: float, *slips: Slip) -> list[float]:
    """The values after one sweep of value iteration that makes the `slips`."""
    states = range(len(model))
    if not (in_place := in_place_order(states, *slips)):
        return [backed_up(model, state, values, gamma, *slips) for state in states]
    new = list(values)
    for state in in_place:
        new[state] = backed_up(model, state, new, gamma, *slips)
    return new
