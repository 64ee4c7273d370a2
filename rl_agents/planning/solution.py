"""What the planner hands back."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Hashable, Mapping
from copy import copy
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_agents.planning import reporting
from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.average import keeps_gain
from rl_agents.planning.converging import Plan
from rl_agents.planning.history import History, Recorder
from rl_agents.planning.inputs import Opened
from rl_agents.planning.methods import value_iteration_sweeps
from rl_agents.planning.model import model_of
from rl_agents.planning.sweeper import Stages
from rl_agents.tasks.spaces import is_batch, unbatch
from rl_envs.building.discretizing import discretizer_of
from rl_envs.building.translation import Translation
from rl_envs.drawing import Overlay, png
from rl_envs.env import MDPEnv
from rl_envs.support.labels import as_key

if TYPE_CHECKING:
    from rl_agents.experiments.real_env import Score
    from rl_agents.plots.solutions import Picture

_MOST_VALUES_BY_STEP = 100_000_000


class Solution:
    """Values and a policy, from `solve`. With a horizon, they are those of the first step.

    Attributes:
        values: V by state. Under average reward, the bias.
        policy: The index of a legal action for each state. `mdp.actions[index]` is your own action.
        probabilities: [state, action], if a random policy was evaluated. Otherwise None.
        error_bound: No value or Q-value is further than this from the model's exact one.
            Under average reward, it bounds the error of the gain.
        policy_error: The same kind of bound, for `values` as those of `policy`.
        gains: Under average reward, the long-run reward per step from each state. Otherwise None.
        method: The method that was used.
        mdp: The model that was solved, at the discount `gamma` and over `horizon` steps.

    Example:
        >>> from rl_agents.planning import solve
        >>> solution = solve("chain")
        >>> round(solution.start_value, 2), solution.policy.tolist()
        (4.58, [1, 1, 1, 0])
    """

    probabilities: Floats | None = None

    def __init__(
        self,
        plan: Plan,
        world: Opened,
        gamma: float,
        method: str,
        recorder: Recorder,
        horizon: int | None = None,
        stages: Stages | None = None,
        gains: Floats | None = None,
    ) -> None:
        self.values, self.policy, self.error_bound = plan.values, plan.policy, float(plan.error_bound)
        self.world, self.mdp, self.grid = world, world.mdp, world.grid
        self.gamma, self.horizon = gamma, horizon
        self.method, self._recorder, self.gains = method, recorder, gains
        self.policy_error, self._backed_up, self._stages = float(plan.error), plan.backed_up, stages or []

    @property
    def start_value(self) -> float:
        """The mean of `values` over the start distribution."""
        return float(self.mdp.start @ self.values)

    @property
    def gain(self) -> float:
        """The long-run reward per step from the start, for `criterion="average"`."""
        if self.gains is None:
            raise AttributeError('Only a solution with criterion="average" has a gain.')
        return float(self.mdp.start @ self.gains)

    @property
    def gain_varies(self) -> bool:
        """Whether, under average reward, some states have a higher gain than others."""
        return self.gains is not None and bool(np.ptp(self.gains) > 2 * self.policy_error)

    @property
    def sweeps(self) -> int:
        """How many times the method improved all states."""
        return self._recorder.sweeps

    @cached_property
    def history(self) -> History:
        """The change, time and switched actions of each sweep."""
        return self._recorder.history()

    @property
    def exact(self) -> bool:
        """False if the model is only an estimate of its env. The values are then estimates too."""
        return self.mdp.exact

    @cached_property
    def real_env(self) -> Score | None:
        """For an estimated model: the policy's `value` in the real env, with a 95% `value_interval`.

        It is played when first asked for. None if the model is exact, or its env is not at hand.
        """
        env = self.world.env or (self.mdp.source and self.mdp.source.env)
        if self.exact or not env:
            return None
        from rl_agents.experiments.real_env import score_in_real_env

        return score_in_real_env(self, env)

    @cached_property
    def q_values(self) -> Floats:
        """Q by state and action. It is −∞ for an illegal action, and for one that lowers the gain."""
        model = model_of(self.mdp)
        q = model.q_values(self._backed_up, self.gamma)
        if self.gains is None:
            return q
        return np.where(keeps_gain(model, self.gains), q - self.gains[:, None], -np.inf)

    @property
    def gaps(self) -> Floats:
        """V − Q by state and action: the regret of taking it. A tie costs exactly 0.

        An illegal action costs as much as the first legal one, which it acts as.
        """
        return self._gaps(self.values, self.q_values)

    def value(self, state: Hashable) -> float:
        """The value of one state, given as your own value or by name."""
        return float(self.values[self.mdp.state_index(state)])

    def action(self, state: Hashable, step: int = 0) -> Hashable:
        """Your own action for one state, given as your own value or by name, after `step` steps."""
        return self.mdp.actions[self.policy_at(step)[self.mdp.state_index(state)]]

    def predict(
        self,
        observation: ArrayLike | Mapping[str, ArrayLike],
        state: tuple[Indices] | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray | Hashable, tuple[Indices] | None]:
        """Act in the env that was solved, as an agent of Stable-Baselines3 does.

        Args:
            observation: One observation of the env, or a VecEnv's batch of them.
            state: With a horizon, what the last call gave back. It counts the steps taken.
            episode_start: For each env, whether it has just been reset.
            deterministic: With False, a random policy draws its action, from `np.random`.

        Returns:
            What `env.step` takes, and the next `state`.
        """
        translation, space = self._translation, self.observation_space
        if isinstance(observation, str | tuple) and isinstance(space, gym.spaces.Discrete):
            return self.action(observation), None  # no env shows this, so it is one of the model's own states
        batched = is_batch(space, observation)
        observations = unbatch(space, observation) if batched else [observation]
        steps = np.zeros(len(observations), np.int64)
        if self.horizon and state is not None:
            steps = np.where(False if episode_start is None else episode_start, 0, state[0]).clip(
                max=self.horizon - 1
            )
        states = list(map(translation.state_of, observations))
        if deterministic or self.probabilities is None:
            chosen = [self._stage_at(step)[here] for here, step in zip(states, steps.tolist(), strict=True)]
        else:
            chosen = [np.random.choice(len(row), p=row) for row in self.probabilities[states]]  # noqa: NPY002
        actions = [translation.actions[index] for index in chosen]
        if any(action is None for action in actions):
            raise ValueError("The solution takes an action that this world does not have.")
        return np.array(actions) if batched else actions[0], (steps + 1,) if self.horizon else None

    def acting_in(self, env: gym.Env) -> Solution:
        """A copy that acts in an env of your own, whose observations and actions are the model's."""
        solution = copy(self)
        solution.world, solution._translation = self.world._replace(env=env), Translation(self.mdp, env)
        vars(solution).pop("real_env", None)
        return solution

    def ready_for(self, env: gym.Env) -> Solution:
        """`acting_in`, unless the model was read from an env of this kind and so knows its observations."""
        source, core = self.mdp.source, env.unwrapped
        cut = discretizer_of(env) if source and not source.state else None
        if cut and isinstance(self.mdp.states, tuple) and list(self.mdp.states) != cut.centres():
            raise ValueError("This Solution was found with other bins than the env has.")
        is_its_own = isinstance(core, MDPEnv) and core.mdp.source is source
        return self.acting_in(env) if source is None or is_its_own else self

    def chances_in(self, state: int, step: int = 0) -> dict[int, float]:
        """By index: the actions that it may take in a state after `step` steps, with their probabilities."""
        if self.probabilities is None:
            return {int(self._stage_at(min(step, (self.horizon or 1) - 1))[state]): 1.0}
        return {action: chance for action, chance in enumerate(self.probabilities[state].tolist()) if chance}

    def chances(self, observation: object, step: int = 0) -> dict[Hashable, float]:
        """As `chances_in`, but by the env's observations and actions."""
        by_index = self.chances_in(self._translation.state_of(observation), step)
        return {as_key(self._translation.actions[action]): chance for action, chance in by_index.items()}

    @property
    def observation_space(self) -> gym.Space:
        """What `predict` takes."""
        return self._translation.observation_space

    @property
    def action_space(self) -> gym.Space:
        """What `predict` gives."""
        return self._translation.action_space

    @cached_property
    def _translation(self) -> Translation:
        return Translation(self.mdp)

    def policy_at(self, step: int) -> Indices:
        """The actions to take once `step` steps have been taken. Only a horizon makes them change."""
        if self.horizon is not None and not 0 <= step < self.horizon:
            raise ValueError(f"step must be from 0 to {self.horizon - 1}, not {step}.")
        return self._stage_at(step).astype(self.policy.dtype, copy=False)

    def _stage_at(self, step: int) -> Indices:
        if self.horizon is None:
            return self.policy
        return self._stages[bisect_right(self._stages, self.horizon - step, key=lambda stage: stage[0]) - 1][
            1
        ]

    def q_values_by_step(self) -> Floats:
        """With a horizon, Q* by the steps already taken, the state and the action."""
        if self.horizon is None:
            raise ValueError("Without a horizon, Q is the same at every step: see q_values.")
        if (size := self.horizon * self.mdp.legal.size) > _MOST_VALUES_BY_STEP:
            raise ValueError(f"{size:,} Q-values is past the limit of {_MOST_VALUES_BY_STEP:,}.")
        by_step = np.empty((self.horizon, *self.mdp.legal.shape))
        sweeps = value_iteration_sweeps(model_of(self.mdp), self.gamma, np.zeros(self.mdp.n_states))
        for steps_left, sweep in enumerate(islice(sweeps, self.horizon), 1):
            by_step[-steps_left] = sweep.q_values
        return by_step

    def gaps_by_step(self) -> Floats:
        """With a horizon, `gaps` by the steps already taken, the state and the action."""
        by_step = self.q_values_by_step()
        return self._gaps(by_step.max(axis=2), by_step)

    def _gaps(self, values: Floats, q: Floats) -> Floats:
        gaps = values[..., None] - q
        if not self.mdp.legal.all():
            gaps = gaps[..., np.arange(self.mdp.n_states)[:, None], self.mdp.acts_as]
        gaps[gaps <= 2 * self.policy_error] = 0
        return gaps

    def summary(self) -> str:
        """The value from the start, how it was found, and how far it can be trusted, in a few lines."""
        return reporting.summary(self)

    def table(self, most: int | None = None) -> dict[str, list[str] | list[float]]:
        """Columns of the first `most` states that an episode can reach, by name, for `pandas.DataFrame`."""
        return reporting.table(self, most)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Picture:
        """Draw the values and the policy, and save them if given a `path`. See `rl_agents.plot_policy`."""
        from rl_agents.plots.solutions import plot_policy

        label, title = "value" if self.gains is None else "bias", reporting.headline(self)
        return plot_policy(self.world, self.values, self.policy, path, title=title, value_label=label)

    @property
    def overlay(self) -> Overlay:
        """The values and the policy, for `rl_envs.picture`."""
        return Overlay(values=self.values, policy=self.policy, title=None if self.exact else "An estimate")

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"world": self.world._replace(env=None)}  # an env may not pickle

    def __repr__(self) -> str:
        return reporting.text(self)

    def _repr_png_(self) -> bytes:
        has_coordinates = self.mdp.states != range(self.mdp.n_states) and not isinstance(
            self.mdp.states[0], str
        )
        return self.plot()._repr_png_() if has_coordinates else png(self.world.drawn, self.overlay)
