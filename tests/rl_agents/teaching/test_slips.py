import pytest

from rl_agents.teaching import slips
from rl_agents.teaching.slips import FEEDBACK, SLIPS, Sample, slip_named

STEP = Sample(
    {"a": 2, "b": 6}, "a", reward=3, ahead={"a": -4, "b": 10, "c": 0}, alpha=0.25, gamma=0.5, next_action="c"
)
# From state 0, action 0 pays 4 and ends or pays 0 and moves to 1. State 1 pays 1 and returns to 0.
MODEL = [{0: [(0.25, 0, 4, True), (0.75, 1, 0, False)], 1: [(1, 0, -1, False)]}, {0: [(1, 0, 1, False)]}]


@pytest.mark.parametrize(
    ("method", "name", "expected"),
    [
        ("q-learning", None, 2 + 0.25 * (3 + 5 - 2)),
        ("sarsa", None, 2 + 0.25 * (3 + 0 - 2)),
        ("q-learning", "next-action-for-max", 2 + 0.25 * (3 + 0 - 2)),
        ("sarsa", "max-for-next-action", 2 + 0.25 * (3 + 5 - 2)),
        ("q-learning", "same-action-again", 2 + 0.25 * (3 - 2 - 2)),
        ("q-learning", "mean-for-max", 2 + 0.25 * (3 + 1 - 2)),
        ("q-learning", "wrong-gamma", 2 + 0.25 * (0.5 * 13 - 2)),
        ("q-learning", "state-for-next-state", 2 + 0.25 * (3 + 3 - 2)),
        ("q-learning", "alpha-misapplied", 3 + 5),
    ],
)
def test_one_update(method, name, expected):
    assert slips.updated_value(method, STEP, *[slip_named(method, name)] if name else []) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [(None, [1.25, 2.5]), ("missing-feature", [1.25, 2.25]), ("error-recomputed", [1.25, 2.4375])],
)
def test_one_update_of_weights(name, expected):
    # Q = 5, and the target is 3 + 0.5·6 = 6. After the first weight moves they are 5.25 and 6.125.
    here, ahead = {"a": [1, 2]}, {"a": [1, 2.5], "b": [0, 0]}
    made = [slip_named("approximate-q", name)] if name else []
    assert slips.updated_weights([1, 2], here, ahead, STEP, *made) == expected


def test_sweeps():
    assert slips.swept_values(MODEL, [0, 8], 0.5) == [1 + 3, 1]
    assert slips.swept_values(MODEL, [0, 8], 0.5, slip_named("value-iteration", "in-place-sweep")) == [4, 3]


def test_every_slip_has_feedback_and_the_reverse():
    assert {slip.name for listed in SLIPS.values() for slip in listed} == FEEDBACK.keys()
