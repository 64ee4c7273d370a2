"""The value of a policy from somebody else's log, with a confidence interval."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rl_agents.component import Array
from rl_agents.episodes import LogSource, as_episodes
from rl_agents.methods.following import Following
from rl_agents.methods.logged_policy import MOST_UNCOVERED, LoggedPolicy
from rl_agents.planning import policy_values
from rl_agents.rules.passive import TDRule
from rl_agents.tasks.envs import World, known_mdp
from rl_agents.training.logged import Replay, task_of_log
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number

METHODS = ("model", "weighted", "ordinary")


@dataclass(frozen=True)
class ValueEstimate:
    """An estimate of a policy's expected return, which lies from `low` to `high` with this `confidence`."""

    value: float
    low: float
    high: float
    confidence: float
    method: str

    def __str__(self) -> str:
        return f"{self.value:.4g} ({self.confidence:.0%} interval: {self.low:.4g} to {self.high:.4g})"


def off_policy_value(
    episodes: LogSource,
    target_policy: object,
    env: World | None = None,
    gamma: float | None = None,
    *,
    method: str = "model",
    behaviour_policy: object = None,
    start: object = None,
    confidence: float = 0.95,
) -> ValueEstimate:
    """Estimate the expected return of a policy from a log that another policy made.

    Args:
        episodes: `Episodes`, a CSV file, or lists of (state, action, next state, reward).
        target_policy: The policy to value, in any form that the passive agents take.
        env: Gives the names, masks and γ. Its probabilities and rewards are not used.
        gamma: By default the env's own, or 0.99.
        method: "model" solves the model that the log's counts give. It is the most precise, and needs
            states that recur and that tell the whole story. "weighted" and "ordinary" are importance
            sampling, which needs whole episodes instead.
        behaviour_policy: The policy that made the log, for importance sampling. The log's probability
            column comes first. With neither, it is estimated from the log's counts.
        start: The state to give the value of, for "model". By default, the mean over the log's starts.
        confidence: The share of logs whose interval is to hold the true value.

    Raises:
        ValueError: If the target policy has over a 1% chance of doing something that the log never does.

    Example:
        >>> log = [[("A", "left", None, 0)], [("A", "right", None, 1)], [("A", "right", None, 3)]] * 100
        >>> print(off_policy_value(log, {"A": "right"}))
        2 (95% interval: 1.861 to 2.139)
    """
    if method not in METHODS:
        raise ValueError(unknown_name("method", method, METHODS))
    z = NormalDist().inv_cdf(0.5 + number("confidence", confidence, 0.5, 1 - 1e-9) / 2)
    log = as_episodes(episodes)
    if not log.n_steps or target_policy is None:
        raise ValueError("off_policy_value needs a log with some steps in it, and a target_policy.")
    if log.separate and (method != "model" or start is None):
        raise ValueError(
            'The rows of this log are separate transitions, so it needs method="model" and a start= state.'
        )
    if start is not None and method != "model":
        raise ValueError('Importance sampling values the log\'s own starts. For start=, use method="model".')
    reader = _Reader(None, env, 0.0, gamma, target_policy=target_policy, behaviour_policy=behaviour_policy)
    if env is None:
        reader.set_task(task_of_log(log))
    replay = Replay(reader.engine, log, reader.given_env, known_mdp(reader.given_env))
    logged = LoggedPolicy(replay, reader._target, reader._behaviour)
    if start is not None:
        name = reader.task.state_name(reader.task.observation_of(start))
        logged.start = np.array([reader.task.state_name(each) == name for each in replay.observations], float)
        if not logged.start.any():
            raise ValueError(f"The log never comes to the state {name!r}.")
    if method == "model":
        value, margin, seen = _by_model(logged, reader.gamma, z, 0 if start is not None else len(log))
    else:
        value, margin, seen = _by_importance_sampling(logged, reader.gamma, z, method == "weighted")
    # A mean lies within the range of what it averages.
    low, high = max(value - margin, min(seen.min(), value)), min(value + margin, max(seen.max(), value))
    return ValueEstimate(float(value), float(low), float(high), confidence, method)


class _Reader(Following):
    """Looks up a log's names and the policies, as an agent would. It learns nothing."""

    rule_class = TDRule

    def _why_finite(self) -> None:
        return None


def _by_model(logged: LoggedPolicy, gamma: float, z: float, starts_seen: int) -> tuple[float, float, Array]:
    """The value in the estimated model, a margin from the delta method, and the targets that it averages.

    An error in a pair's mean target r + γ V(s′) counts once for each expected visit to the pair.
    """
    replay, counts = logged.replay, logged.counts
    # A state that the log never leaves has no row of its own, yet the policy must do something there.
    logged.target = np.where(logged.target.any(axis=1, keepdims=True), logged.target, 1 / counts.shape[1])
    try:
        uncovered = logged.check_coverage(counts == 0, gamma)
    except ValueError as error:
        raise ValueError(f'{error} Where states seldom recur, try method="weighted".') from None
    policy = logged.target * (counts > 0)
    known = policy.any(axis=1)
    policy[known] /= policy[known].sum(axis=1, keepdims=True)
    visits = logged.expected_visits(policy, gamma)

    used = (policy[logged.steps] > 0) & (visits[logged.episodes.state] > 0)
    mdp = MDP(
        *counts.shape,
        state=logged.episodes.state[used],
        action=replay.action[used],
        next_state=replay.next_state[used],
        probability=1 / counts[logged.steps][used],
        reward=logged.episodes.reward[used],
        terminated=replay.terminated[used],
        gamma=gamma,
        state_names=logged.episodes.state_names,
    )
    values = policy_values(mdp, np.where(mdp.terminal[:, None], 1 / counts.shape[1], policy))
    value = float(logged.start @ values)

    targets = logged.episodes.reward + gamma * ~replay.terminated * values[replay.next_state]
    n, spread = np.maximum(counts, 1), np.ptp(targets)
    means = logged.sum_by_pair(targets) / n
    # One imaginary outlier for each pair keeps a few samples that happen to agree from looking certain.
    squares = logged.sum_by_pair((targets - means[logged.steps]) ** 2) + (spread / 2) ** 2
    variance = ((visits[:, None] * policy / n) ** 2 * squares).sum()
    if starts_seen:
        variance += logged.start @ (values - value) ** 2 / starts_seen
    return value, z * math.sqrt(variance) + uncovered * spread, targets


def _by_importance_sampling(
    logged: LoggedPolicy, gamma: float, z: float, weighted: bool
) -> tuple[float, float, Array]:
    """The mean of the returns, each weighted by W = Π π(a | s) / b(a | s), its margin, and the returns."""
    episodes = logged.episodes
    uncovered = logged.check_coverage(logged.impossible(), gamma)
    firsts = np.flatnonzero(np.roll(episodes.last, 1))
    weights, returns = logged.episode_weights(), episodes.returns(gamma)
    if not 0 < weights.sum() < math.inf:
        raise ValueError(
            'The log does not cover target_policy, which could make none of its episodes. Try method="model".'
        )
    unfinished = ~logged.replay.terminated[episodes.last] * gamma ** np.diff(firsts, append=episodes.n_steps)
    if weights @ unfinished > MOST_UNCOVERED * weights.sum():
        raise ValueError(
            'Importance sampling needs whole returns, and these episodes were cut short. Use method="model".'
        )
    spread, total = np.ptp(returns), weights.sum() if weighted else len(weights)
    value = float(weights @ returns / total)
    errors = weights * (returns - value) if weighted else weights * returns - value
    # The weights average 1. What they lack belongs to rare, heavy episodes that could have any return.
    lacking = max(uncovered, 1 - weights.mean())
    reach = spread if weighted else max(spread, np.abs(returns).max())
    outlier = weights.max() * reach / 2
    return value, z * math.sqrt(errors @ errors + outlier**2) / total + lacking * reach, returns
