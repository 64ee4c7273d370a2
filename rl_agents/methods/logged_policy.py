"""The policy that made a log, beside a target policy: how likely each step was, and what is left out."""

from __future__ import annotations

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.training.logged import Replay

MOST_UNCOVERED = 0.01  # the largest probability allowed that the target policy leaves what a log shows
_NEARLY_ONE = 1 - 1e-9


class LoggedPolicy:
    """Tables by [state, action], with states numbered as in the log.

    With no `target`, only the behaviour is worked out. With no `behaviour`, that comes from the log alone.
    """

    def __init__(self, replay: Replay, target: FixedPolicy | None, behaviour: FixedPolicy | None) -> None:
        self.replay, self.episodes = replay, replay.episodes
        self.steps = self.episodes.state, replay.action  # picks each step's entry out of a table
        self.legal = replay.legal()
        self.counts = self.sum_by_pair(np.ones(self.episodes.n_steps))
        self.frequency = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        self.behaviour = self._table(behaviour)[0] if behaviour else None
        self.target, self.is_given = self.frequency, np.full(len(self.legal), target is None)
        if target and (target.complete or target.is_uniform):
            table, self.is_given = self._table(target)
            self.target = np.where(self.is_given[:, None], table, self.frequency)
        firsts = self.episodes.state[np.roll(self.episodes.last, 1)]
        self.start = np.bincount(firsts, minlength=len(self.legal)) / max(len(firsts), 1)

    def sum_by_pair(self, amounts: Array) -> Array:
        """[state, action]: the sum of a number given for each step."""
        pair = np.ravel_multi_index(self.steps, self.legal.shape)
        return np.bincount(pair, amounts, self.legal.size).reshape(self.legal.shape)

    def by_step(self) -> Array:
        """b(a | s) for each step: the log's own column, or else the given policy, or else the counts."""
        if self.episodes.probability is not None:
            return self.episodes.probability
        taken = (self.frequency if self.behaviour is None else self.behaviour)[self.steps]
        if not taken.all():
            where = self.episodes.where(taken.argmin())
            raise ValueError(f"In {where}, the log takes an action that behaviour_policy never would.")
        return taken

    def episode_weights(self) -> Array:
        """W = Π π(a | s) / b(a | s), for each episode."""
        firsts = np.flatnonzero(np.roll(self.episodes.last, 1))
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(np.multiply.reduceat(self.target[self.steps] / self.by_step(), firsts))

    def check_weights(self) -> None:
        """Refuse to average whole returns if nearly all the weight lies on a few episodes of many."""
        weights = self.episode_weights()
        shares = weights / weights.max() if weights.any() else weights
        effective = shares.sum() ** 2 / max(shares @ shares, 1)  # Kish's effective sample size
        effective *= min(1, weights.sum() / max(len(weights), 1))  # W averages 1 if no heavy one is missing
        if effective < min(100, len(weights) // 50):
            raise ValueError(
                f"target_policy is so unlike the log's that its {len(weights):,} episodes count as only "
                f"{effective:.0f} for importance sampling of whole returns. Use td, model-based or "
                "rl_agents.off_policy_value, which learn from single steps."
            )

    def impossible(self) -> Array:
        """[state, action]: what the behaviour never does, in the states where the log shows it acting."""
        unseen = (self.counts == 0) & self.counts.any(axis=1, keepdims=True)
        if self.behaviour is not None:
            return unseen & (self.behaviour == 0)
        # An action may be missing by mere chance only if the others leave some probability over for it.
        seen = (self.sum_by_pair(self.by_step()) / np.maximum(self.counts, 1)).sum(axis=1, keepdims=True)
        return unseen & (seen > 1 - 1e-3)

    def expected_visits(self, policy: Array, gamma: float) -> Array:
        """[state]: the discounted number of visits under `policy`, in the model from the log's counts."""
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        size, replay = len(self.start), self.replay
        moves = min(gamma, _NEARLY_ONE) * ~replay.terminated * policy[self.steps] / self.counts[self.steps]
        inflow = sparse.csc_array((moves, (replay.next_state, self.episodes.state)), (size, size))
        return np.atleast_1d(spsolve(sparse.eye_array(size, format="csc") - inflow, self.start))

    def check_coverage(self, missing: Array, gamma: float) -> float:
        """The probability that the target takes a `missing` [state, action]. Raises if it is large."""
        wanted = self.target * missing
        if not wanted.any():
            return 0.0
        reached = self.expected_visits(self.target, gamma)[:, None] * wanted
        if reached.sum() > MOST_UNCOVERED:
            state, action = np.unravel_index(reached.argmax(), reached.shape)
            name = self.replay.engine.task.action_name(self.replay.observations[state], int(action))
            raise ValueError(
                f"The log does not cover target_policy, which has a {min(reached.sum(), 1):.0%} chance of "
                f"doing something that the log never does, such as {name!r} in state "
                f"{self.episodes.state_names[state]!r}. Log more episodes, by a policy that tries "
                "those actions."
            )
        return float(reached.sum())

    def _table(self, policy: FixedPolicy) -> tuple[Array, Array]:
        """A policy's probabilities in the log's states, and whether it mentions each state."""
        observations = self.replay.observations
        if policy.look_up is None:
            rows = self.replay.rows()
            # That the log never takes an action does not show it to be illegal.
            legal = self.legal | (self.replay.goes_by_the_log & (policy.table[rows] > 0))
            return policy.of_rows(rows, legal), policy.is_given(rows)
        table = policy.look_up(range(len(observations)), observations)
        return table, table.sum(axis=1) > 0
