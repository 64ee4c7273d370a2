"""The causes of a poor result. Each is a function that gives a finding if the run has evidence for it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.diagnosis import advice
from rl_agents.diagnosis.analysis import Analysis
from rl_envs.drawing.words import counted

_FEW_TRIES, _MANY_TRIES = 5, 200
_MUCH_EXPLORATION = 0.2  # an ε


class Finding(NamedTuple):
    """One cause of a poor result.

    Args:
        name: Which cause it is, such as "no-reward-seen".
        evidence: What shows it in this run.
        advice: What to try next.
    """

    name: str
    evidence: str
    advice: str


def features_too_coarse(run: Analysis) -> Finding | None:
    """Even the closest fit to Q* has a poor greedy policy."""
    if (features := run.facts.features) is None:
        return None
    legal = run.mdp.legal & (run.mdp.reachable & ~run.mdp.terminal)[:, None]
    weights = np.linalg.lstsq(features[legal], run.solution.q_values[legal])[0]
    fitted = features @ weights
    value = run.value_of(run.one_hot(np.where(run.mdp.mask, fitted, -np.inf).argmax(axis=1)))
    error = np.sqrt(np.mean((fitted[legal] - run.solution.q_values[legal]) ** 2))
    if not run.falls_short(value) or error < 1e-6 * abs(run.optimum):
        return None
    evidence = (
        f"The weights that fit Q* best still miss it by {error:.3g} (root mean square), "
        f"and their greedy policy is worth only {round(value, 9):z.4g}."
    )
    return Finding("features-too-coarse", evidence, advice.FINER_FEATURES)


def time_limit_hides_goal(run: Analysis) -> Finding | None:
    """Within the limit the goal is out of reach, of the optimal policy or of the search for it."""
    limit = run.facts.time_limit
    if not limit or not (run.goal * run.optimal_path).any():
        return None
    longer = max(20 * limit, run.mdp.n_states)

    def goals(policy: Array, steps: int) -> float:
        return float((run.occupancy(policy, steps, gamma=1) * run.goal).sum())

    if (in_time := goals(run.optimal, limit)) < 0.5 * min(goals(run.optimal, longer), 1):
        evidence = (
            f"Within {limit:,} steps, even the optimal policy reaches the goal in {in_time:.0%} of episodes."
        )
    elif not _goal_was_missed(run):
        return None
    else:
        steps = run.visits.sum()
        now, then = (goals(run.uniform, length) * steps / length for length in (limit, longer))
        if not (now < 1 and then > 5):
            return None
        evidence = (
            f"In {steps:,.0f} steps, random play would reach the goal {now:.1g} times with episodes of "
            f"{limit:,} steps, and about {then:,.0f} times with episodes of {longer:,}."
        )
    return Finding("time-limit-hides-goal", evidence, advice.longer_episodes(longer))


def ties_go_one_way(run: Analysis) -> Finding | None:
    """Where all actions look alike, one of them is taken far more than its share."""
    q, mask = run.facts.q_values, run.mdp.mask
    if q is None and (run.visits * run.expected(run.mdp.reward != 0)).any():
        return None
    q = np.zeros(mask.shape) if q is None else q  # with no reward yet, nothing can tell actions apart
    is_tied = (mask.sum(axis=1) > 1) & np.where(mask, q == q.max(axis=1, keepdims=True), True).all(axis=1)
    taken = run.visits[is_tied].sum(axis=0)
    fair = run.visits[is_tied].sum(axis=1) @ run.uniform[is_tied]
    action = int((taken - fair).argmax())
    if taken[action] - fair[action] < max(0.2 * taken.sum(), 5 * np.sqrt(taken.sum()), 1):
        return None
    name = run.action_name(int(is_tied.argmax()), action)
    evidence = (
        f"In states where all actions look equally good, it took {name} {taken[action] / taken.sum():.0%} "
        f"of the time, where {fair[action] / taken.sum():.0%} would be fair."
    )
    return Finding("ties-go-one-way", evidence, advice.BREAK_TIES)


def no_reward_seen(run: Analysis) -> Finding | None:
    """The run never found what the optimal policy is after."""
    if not _goal_was_missed(run):
        return None
    what = "a positive reward" if (run.mdp.reward > 0).any() else "the end of an episode"
    tries = run.visits[run.goal > 0].sum()
    evidence = f"Of its {run.visits.sum():,.0f} steps, {tries:,.0f} had any chance of bringing {what}."
    return Finding("no-reward-seen", evidence, advice.explore_more(run))


def too_little_exploration(run: Analysis) -> Finding | None:
    """The optimal path went untried, and ε was low for most of the run."""
    epsilon = np.array(run.facts.epsilon)
    if not len(epsilon) or np.median(epsilon) > _MUCH_EXPLORATION or not _neglected(run).any():
        return None
    name, evidence = "too-little-exploration", f"ε was {epsilon[0]:.2g} from the start"
    if epsilon[0] > _MUCH_EXPLORATION:
        name = "exploration-stopped-early"
        share = (epsilon <= _MUCH_EXPLORATION).argmax() / (len(epsilon) - 1)
        evidence = f"ε had fallen from {epsilon[0]:.2g} to {_MUCH_EXPLORATION} within {share:.0%} of the run"
    evidence += ", and part of the optimal path is still nearly untried."
    return Finding(name, evidence, advice.explore_for_longer(run))


def exploration_never_fell(run: Analysis) -> Finding | None:
    """It still acts at random so often that it learns of that, or never gets far."""
    if not run.facts.epsilon or (epsilon := run.facts.epsilon[-1]) <= _MUCH_EXPLORATION:
        return None
    if run.facts.on_policy:
        effect = "This method learns the values of that noisy play, and not of the greedy policy."
    elif epsilon >= 0.5 and _neglected(run).any() and not _goal_was_missed(run):
        effect = "So it seldom follows what it has learned as far as the states that it knows least."
    else:
        return None
    evidence = f"At the end, {epsilon:.0%} of its actions were still random. {effect}"
    return Finding("exploration-never-fell", evidence, advice.let_exploration_fall(run))


def right_for_an_explorer(run: Analysis) -> Finding | None:
    """An on-policy method has found a policy that beats the optimal one while it explores."""
    facts = run.facts
    if not (facts.on_policy and facts.epsilon):
        return None
    for epsilon in (facts.epsilon[-1], min(float(np.mean(facts.epsilon)), _MUCH_EXPLORATION)):
        own, other = (
            run.value_of(run.epsilon_greedy(policy, epsilon)) for policy in (run.greedy, run.optimal)
        )
        if own > other:
            evidence = (
                f"With ε = {epsilon:.2g} its policy is worth {own:.4g}, "
                f"and the optimal one only {other:.4g}. An on-policy method allows for its own random moves."
            )
            return Finding("right-for-an-explorer", evidence, advice.LEARN_OFF_POLICY)
    return None


def optimal_path_neglected(run: Analysis) -> Finding | None:
    """It cannot know the worth of actions that it has hardly taken."""
    if not (neglected := _neglected(run)).any():
        return None
    worst = np.argsort(-(run.optimal_path * neglected / (1 + run.visits)), axis=None)[: neglected.sum()][:3]
    examples = ", ".join(
        f"{run.pair_name(s, a)} ({counted(run.visits[s, a], 'visit')})"
        for s, a in zip(*np.unravel_index(worst, neglected.shape), strict=True)
    )
    share = run.optimal_path[neglected].sum()
    evidence = (
        f"The optimal policy spends {share:.0%} of its steps on actions that were hardly tried: {examples}."
    )
    return Finding("optimal-path-neglected", evidence, advice.explore_more(run))


def step_size_too_large(run: Analysis) -> Finding | None:
    """The noise that α leaves in Q is as large as the differences that decide the policy."""
    if run.facts.step_size is None:
        return None
    alpha, variance = run.step_size, run.variance(run.solution.values)
    # A running average with step α has α / (2 − α) of the variance of its samples.
    noise = np.sqrt(alpha / (2 - alpha) * variance) * (alpha * run.visits > 20)
    between = np.hypot(run.at_greedy(noise), run.at_best(noise))
    gaps, alpha = run.at_greedy(run.solution.gaps), run.at_greedy(alpha)
    losses = run.losses * (gaps < 3 * between) * (alpha > 0.02)
    if losses.sum() <= 0.3 * run.losses.sum():
        return None
    state = int(losses.argmax())
    evidence = (
        f"In {run.state_name(state)}, the best action is only {gaps[state]:.2g} better than the one taken, "
        f"and at α = {alpha[state]:.2g} chance moves their difference by about {between[state]:.2g}."
    )
    return Finding("step-size-too-large", evidence, advice.shrinking_steps(run))


def values_still_moving(run: Analysis) -> Finding | None:
    """Much of the loss comes from Q-values that are further from their targets than noise would put them."""
    facts = run.facts
    if facts.q_values is None or facts.visits is None:
        return None
    known = np.isfinite(facts.q_values)
    q = np.where(known, facts.q_values, 0)
    epsilon = facts.epsilon[-1] if facts.on_policy and facts.epsilon else 0
    values = (run.epsilon_greedy(run.greedy, epsilon) * q).sum(axis=1)
    errors = run.expected(run.targets(values)) - q  # the mean TD error
    alpha = run.step_size
    noise = np.sqrt(run.variance(values) * np.maximum(alpha / (2 - alpha), 1 / np.maximum(run.visits, 1)))
    # A greedy policy loses at most what Q overrates its own path by, plus what it underrates the best by.
    own_path, best_path = run.occupancy(run.greedy), run.occupancy(run.optimal)
    lag = (best_path * ~_neglected(run) - own_path) * errors * (known & (abs(errors) > 2 * noise))
    if lag.sum() <= 0.3 * (run.optimum - run.value):
        return None
    state, action = map(int, np.unravel_index(lag.argmax(), lag.shape))
    evidence = (
        f"Q-values have not reached their targets. That of {run.pair_name(state, action)} is "
        f"{q[state, action]:.3g}, and its mean target is {q[state, action] + errors[state, action]:.3g}."
    )
    if 0 < (typical := np.average(alpha, weights=lag.clip(0))) < 0.03:
        evidence += f" A visit makes up only {100 * typical:.2g}% of such an error."
        return Finding("step-size-too-small", evidence, advice.larger_steps(run))
    return Finding("values-still-moving", evidence, advice.train_for_longer(run))


def too_few_samples(run: Analysis) -> Finding | None:
    """Where it goes wrong, no method could have told the actions apart from so few tries."""
    if run.facts.visits is None:
        return None
    standard_errors = np.sqrt(run.variance(run.solution.values) / np.maximum(run.visits, 1))
    error = np.hypot(run.at_greedy(standard_errors), run.at_best(standard_errors))  # of their difference
    gaps, tries = run.at_greedy(run.solution.gaps), run.at_best(run.visits)
    losses = run.losses * ((gaps < 3 * error) | (tries < _FEW_TRIES))
    if losses.sum() <= 0.5 * run.losses.sum():
        return None
    state = int(losses.argmax())
    evidence = (
        f"In {run.state_name(state)}, the best action is {gaps[state]:.2g} better than the one taken. "
        f"It was tried {tries[state]:,.0f} times, which is too few to show that."
    )
    return Finding("too-few-samples", evidence, advice.train_for_longer(run))


def discount_too_low(run: Analysis) -> Finding:
    """For a run that is good by its own γ, and falls short only by the world's."""
    evidence = (
        f"It learned with γ = {run.gamma:g}, by which its policy is worth {run.value:z.4g} of "
        f"{run.optimum:z.4g}. The world's own γ is {run.facts.world_gamma:g}, which looks further ahead."
    )
    return Finding("discount-too-low", evidence, advice.worlds_discount(run))


def _goal_was_missed(run: Analysis) -> bool:
    """Visits say only which actions were taken. Q-values of 0 confirm that a few tries all failed."""
    if run.facts.visits is None or not (run.goal * run.optimal_path).any():
        return False
    expected, q = (run.visits * run.goal).sum(), run.facts.q_values
    return expected < 0.5 or (expected < 10 and q is not None and not q[np.isfinite(q)].any())


def _neglected(run: Analysis) -> Array:
    """[state, action]: pairs of the optimal path with few tries, if they make up a real part of it."""
    due = run.optimal_path * run.visits.sum()
    neglected = (run.optimal_path > 0) & (run.visits < (0.02 * due).clip(_FEW_TRIES, _MANY_TRIES))
    return neglected & (run.facts.visits is not None and run.optimal_path[neglected].sum() > 0.1)


# Causes come before their effects, so that the first finding is the one to act on.
_CAUSES = (
    features_too_coarse,
    time_limit_hides_goal,
    ties_go_one_way,
    exploration_never_fell,
    right_for_an_explorer,
    step_size_too_large,
    too_little_exploration,
    no_reward_seen,
    values_still_moving,
    optimal_path_neglected,
)
# A run that shuns the optimal path for one of these reasons would do so however much it explored.
_DECISIVE = (features_too_coarse, right_for_an_explorer, step_size_too_large)


def findings_of(run: Analysis) -> tuple[Finding, ...]:
    """The causes that a poor run has evidence for."""
    findings = []
    for cause in _CAUSES:
        if finding := cause(run):
            findings.append(finding)
            if cause in _DECISIVE:
                break
    if not findings and (finding := too_few_samples(run)):
        findings.append(finding)
    return tuple(findings)
