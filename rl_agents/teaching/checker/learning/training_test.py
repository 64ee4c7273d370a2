"""The last test of a learner: it is trained on a real world, and scored against the exact answer."""

from __future__ import annotations

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.learning.learners import StudentLearner
from rl_agents.teaching.checker.learning.recording import Recorder
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.worlds import (
    N_ACTIONS,
    N_STATES,
    STEPS_TO_CORNER,
    Values,
    real_world,
    small_grid,
)

NAME = "It learns the small grid"
_GAMMA = 0.9
# Episodes, α and ε. Most need only the first. The others are for a low start, or an α that falls fast.
_ATTEMPTS = ((200, 0.25, 0.2), (500, 0.9, 0.3), (1000, 0.25, 0.6))
_TD_ATTEMPTS = ((100, 0.1, 1), (300, 0.9, 1))
_ENOUGH_STEPS = 2000
_LIVE = slice(1, N_STATES - 1)
_MOST_LOSS, _MOST_ERROR = 0.15, 0.25  # as shares of the true value


def learns_the_small_grid(learner: StudentLearner, own_gamma: float | None, is_right_so_far: bool) -> None:
    """`own_gamma` is the discount that the code keeps to, if it cannot be set."""
    is_td, gamma = learner.method == "td", own_gamma or _GAMMA
    if not is_td and not learner.can_act:
        raise Untestable("It has no method that chooses an action, so it cannot be trained.")
    attempts = _TD_ATTEMPTS if is_td else _ATTEMPTS
    for episodes, alpha, epsilon in attempts if is_right_so_far else attempts[:2]:
        settings = {"gamma": gamma, "alpha": alpha, "epsilon": epsilon}
        run = learner.train(
            small_grid(is_random_walk=is_td), episodes, seed=episodes, is_long=True, **settings
        )
        table = np.nan_to_num(run.table)
        expected, actual, is_close = _prediction(table, gamma) if is_td else _control(table)
        if is_close:
            return
        learner.held = ("alpha", "epsilon")  # its schedules may suit only its own world
    case = f"{len(run.steps):,} steps on small-grid, with γ = {gamma:g}."
    wrong = Wrong(case, expected, actual if is_td else actual + _diagnosis(learner, run, gamma))
    can_be_set = learner.candidate.takes("alpha") and (is_td or learner.candidate.takes("epsilon"))
    # Code with an interface of its own may have schedules that suit only its own world.
    can_be_set = can_be_set and learner.candidate.has_known_interface
    if is_right_so_far and not (can_be_set and len(run.steps) > _ENOUGH_STEPS):
        raise Untestable(f"It fell short, but perhaps only as α, ε or the length cannot be set.\n{wrong}")
    raise wrong


def _values(policy: Values, gamma: float) -> Values:
    """Exact, for a policy of probabilities [state, action]."""
    moves = np.zeros((N_STATES, N_STATES))
    for state, row in real_world("small-grid").P.items():
        for action, ((_, next_state, _, terminated),) in row.items():
            moves[state, next_state] += policy[state, action] * (not terminated)
    return np.linalg.solve(np.eye(N_STATES) - gamma * moves, -np.ones(N_STATES))[_LIVE].astype(float)


def _prediction(table: Values, gamma: float) -> tuple[str, str, bool]:
    true = _values(np.full((N_STATES, N_ACTIONS), 1 / N_ACTIONS), gamma)
    error = np.abs(table[_LIVE, 0] - true).mean()
    expected = f"Values near those of the random policy, which average {numeral(round(true.mean(), 2))}."
    return expected, f"They are {error:.3g} off on average.", error < _MOST_ERROR * -true.mean()


def _control(table: Values) -> tuple[str, str, bool]:
    best = -((1 - _GAMMA**STEPS_TO_CORNER) / (1 - _GAMMA))[_LIVE].mean()
    value = _values(np.eye(N_ACTIONS)[table.argmax(axis=1)], _GAMMA).mean()
    expected = f"A greedy policy that is worth about {numeral(round(best, 2))}, the optimum."
    return expected, f"It is worth {numeral(round(value, 2))}.", value > best * (1 + _MOST_LOSS)


def _diagnosis(learner: StudentLearner, run: Recorder, gamma: float) -> str:
    """What `diagnose` makes of the run. Its advice is left out, as the checker chose the settings."""
    from rl_agents.diagnosis import RunFacts, diagnose

    table, visits = np.nan_to_num(run.table), np.zeros((N_STATES, N_ACTIONS), int)
    for step in run.steps:
        visits[step.state, step.action] += 1
    facts = RunFacts(
        real_world("small-grid").mdp,
        gamma,
        table.argmax(axis=1),
        time_limit=run.world.time_limit,
        q_values=table,
        visits=visits,
        on_policy=learner.method == "sarsa",
    )
    return "".join(f"\nWhy:      {each.evidence}" for each in diagnose(facts).findings)
