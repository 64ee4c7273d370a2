"""The one Gymnasium environment that samples any finite MDP."""

from __future__ import annotations

import operator
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.sampling import Dynamics, draw_outcome, draw_start
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_envs.drawing.screen import Screen

_MOST_SPLIT_MASKS = 1000

Observation = TypeVar("Observation")
ToyText = dict[int, dict[int, list[tuple[float, int, float, bool]]]]


def checked_action(action: Any, n_actions: int) -> int:
    try:
        index = operator.index(action)
    except TypeError:
        raise ValueError(f"An action is one whole number, not {action!r}.") from None
    if not 0 <= index < n_actions:
        raise ValueError(f"Action {index} is out of range: it must be from 0 to {n_actions - 1}.")
    return index


class DrawnEnv(gym.Env[Observation, Any]):
    """An env that `rl_envs.drawing` can draw. pygame is loaded by the first picture."""

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012

    last_move: Any  # a new object after each step

    def __init__(self, render_mode: str | None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(unknown_name("render mode", render_mode, self.metadata["render_modes"]))
        self.render_mode = render_mode
        self._screen: Screen | None = None
        if "IPython" in sys.modules:
            from rl_envs.drawing.notebook import draw_through_wrappers

            draw_through_wrappers()

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn(
                "Nothing is drawn without a render mode. Pass render_mode= when you make the env."
            )
            return None
        if self.render_mode == "ansi":
            from rl_envs.drawing.ansi import as_text

            return as_text(self)
        if self._screen is None:
            from rl_envs.drawing.screen import Screen

            self._screen = Screen(self)
        if self.render_mode == "human":
            return self._screen.show(self.last_move, self.metadata["render_fps"])
        return self._screen.frame()

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None

    def _repr_png_(self) -> bytes:
        from rl_envs.drawing import png

        return png(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_screen": None}


class MDPEnv(DrawnEnv[Any]):
    """Samples `mdp`. `grid`, where there is one, says where its states lie."""

    def __init__(self, mdp: MDP, grid: Grid | None = None, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.mdp = mdp
        self.grid = grid
        self.observation_space = gym.spaces.Discrete(mdp.n_states)
        self.action_space = gym.spaces.Discrete(mdp.n_actions)
        self.s: int | None = None  # named as in Gymnasium's toy-text envs
        self.last_move: tuple[int, int, int, float] | None = None  # state, action, outcome, reward
        masks = mdp.mask.view(np.int8)
        self._masks = list(masks) if len(masks) <= _MOST_SPLIT_MASKS else masks  # a list is quicker to index

    @cached_property
    def P(self) -> ToyText:
        """Gymnasium's toy-text table, for other people's planners. Editing it changes nothing."""
        actions = range(self.mdp.n_actions)
        return {s: {a: self.mdp.outcomes(s, a) for a in actions} for s in range(self.mdp.n_states)}

    @property
    def initial_state_distrib(self) -> NDArray[np.float64]:
        return self.mdp.start

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
        for key in options or ():
            if key != "state":
                raise ValueError(unknown_name("reset option", key, ["state"]))
        state = (
            self.mdp.state_index(options["state"]) if options else draw_start(self._dynamics, self.np_random)
        )
        self.s, self.last_move = state, None
        if self.render_mode == "human":
            self.render()
        return state, {"action_mask": self._masks[state].copy()}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        dynamics, state = self._dynamics, self.s
        if state is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        if type(action) is not int or not 0 <= action < dynamics.n_actions:
            action = checked_action(action, dynamics.n_actions)
        outcome, reward = draw_outcome(dynamics, state, action, self._np_random or self.np_random)
        self.s = next_state = dynamics.next_state[outcome]
        self.last_move = (state, action, outcome, reward)
        if self.render_mode == "human":
            self.render()
        return (
            next_state,
            reward,
            dynamics.terminated[outcome],
            False,
            {"action_mask": self._masks[next_state].copy()},
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions now, under the name that sb3-contrib looks for."""
        if self.s is None:
            raise gym.error.ResetNeeded("Call reset() before action_masks().")
        return self.mdp.mask[self.s].copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_dynamics"}

    @cached_property
    def _dynamics(self) -> Dynamics:
        # A memoryview gives plain Python numbers, several times faster than an array gives NumPy's.
        n_actions, *arrays = self.mdp.dynamics
        return Dynamics(n_actions, *[memoryview(array) for array in arrays])
