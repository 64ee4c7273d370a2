"""The one Gymnasium environment that samples any finite MDP."""

from __future__ import annotations

import operator
import sys
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NoReturn, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.sampling import TableDynamics, draw_outcome, draw_start
from rl_envs.support.names import unknown_name

_MOST_SPLIT_MASKS = 1000
_CACHED = ("_dynamics", "_table")  # what an MDPEnv works out from its MDP when first asked

Observation = TypeVar("Observation")


def _refuse_edit(*arguments: object, **keywords: object) -> NoReturn:
    raise TypeError("This env's P cannot be edited. Edit copy.deepcopy(P), and give that to rl_envs.make.")


class ReadOnlyTable(dict[int, Any]):
    """A dict that refuses edits. Its copies are ordinary dicts."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_edit  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ReadOnlyRow(list[tuple[float, int, float, bool]]):
    """A list that refuses edits. Its copies are ordinary lists."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_edit  # type: ignore[assignment]
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_edit  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def checked_action(action: Any, n_actions: int) -> int:
    """The action as a plain int, once it is clear that it is in range."""
    try:
        index = operator.index(action)
    except TypeError:
        raise ValueError(f"An action is one whole number, not {action!r}.") from None
    if not 0 <= index < n_actions:
        raise ValueError(f"Action {index} is out of range: it must be from 0 to {n_actions - 1}.")
    return index


def _drawing(name: str) -> Any:
    """A part of `rl_envs.drawing`. That is built on the envs, so they know it only by name, like a plugin."""
    return resolve_name(f"rl_envs.drawing.{name}")


class DrawnEnv(gym.Env[Observation, Any]):
    """An env that `rl_envs.drawing` can draw. pygame is loaded by the first picture."""

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012

    last_move: Any  # a new object after each step

    def __init__(self, render_mode: str | None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(unknown_name("render mode", render_mode, self.metadata["render_modes"]))
        self.render_mode = render_mode
        self._screen: Any = None
        if "IPython" in sys.modules:
            _drawing("notebook:draw_through_wrappers")()

    def render(self) -> Any:
        """Show the world in a window, or return it as an array or as text, as the render mode says."""
        if self.render_mode is None:
            gym.logger.warn(
                "Nothing is drawn without a render mode. Pass render_mode= when you make the env."
            )
            return None
        if self.render_mode == "ansi":
            return _drawing("ansi:as_text")(self)
        if self._screen is None:
            self._screen = _drawing("screen:Screen")(self)
        if self.render_mode == "human":
            return self._screen.show(self.last_move, self.metadata["render_fps"])
        return self._screen.frame()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._screen is not None:
            self._screen.close()
            self._screen = None

    def _repr_png_(self) -> bytes:
        return _drawing("png")(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_screen": None}


class MDPEnv(DrawnEnv[Any]):
    """The env that samples an MDP. Its observations and actions are indices. It has no time limit.

    Args:
        mdp: The world.
        grid: Where its states lie, for drawing.
        render_mode: "human", "rgb_array" or "ansi".

    Example:
        >>> env = MDPEnv(MDP(2, 1, state=0, action=0, next_state=1, reward=5))
        >>> env.reset()[0], env.step(0)[:3]
        (0, (1, 5.0, True))
    """

    def __init__(self, mdp: MDP, grid: Grid | None = None, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.mdp = mdp
        self.grid = grid
        self.observation_space = gym.spaces.Discrete(mdp.n_states)
        self.action_space = gym.spaces.Discrete(mdp.n_actions)
        self.s: int | None = None  # named as in Gymnasium's toy-text envs
        self.last_move: tuple[int, int, int, float] | None = None  # state, action, outcome, reward

    @property
    def mdp(self) -> MDP:
        """The world that is sampled. Another with the same states and actions may take its place."""
        return vars(self)["mdp"]

    @mdp.setter
    def mdp(self, mdp: MDP) -> None:
        if vars(self).get("mdp", mdp).legal.shape != mdp.legal.shape:
            raise ValueError(f"{mdp} does not fit this env's spaces. Make a new env with rl_envs.make.")
        vars(self)["mdp"] = mdp
        for name in _CACHED:
            vars(self).pop(name, None)
        masks = mdp.mask.view(np.int8)
        self._masks = list(masks) if len(masks) <= _MOST_SPLIT_MASKS else masks  # a list is quicker to index

    @property
    def spec(self) -> EnvSpec | None:
        """How to make this env again."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # `gym.make` always gives a plain EnvSpec, which could not write a world as JSON.
        if spec is not None and spec.kwargs.keys() >= {"mdp", "grid"}:
            spec.__class__ = resolve_name("rl_envs.making:WorldSpec")
        vars(self)["spec"] = spec

    @property
    def P(self) -> ReadOnlyTable:
        """Gymnasium's toy-text table, for other people's planners. To change the world, build another MDP."""
        return self._table

    @P.setter
    def P(self, table: object) -> None:
        _refuse_edit()

    @property
    def initial_state_distrib(self) -> NDArray[np.float64]:
        """The probability of starting in each state, under the name that Gymnasium's toy-text envs use."""
        return self.mdp.start

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode, in `options["state"]` if that is given. The info holds the action mask."""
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
        """Take an action. Returns the next state, the reward, terminated, truncated and the info."""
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
        info = {"action_mask": self._masks[next_state].copy()}
        return next_state, reward, dynamics.terminated[outcome], False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions now, under the name that sb3-contrib looks for."""
        if self.s is None:
            raise gym.error.ResetNeeded("Call reset() before action_masks().")
        return self.mdp.mask[self.s].copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in _CACHED}

    @cached_property
    def _table(self) -> ReadOnlyTable:
        mdp, states, actions = self.mdp, range(self.mdp.n_states), range(self.mdp.n_actions)
        rows = (ReadOnlyTable({a: ReadOnlyRow(mdp.outcomes(s, a)) for a in actions}) for s in states)
        return ReadOnlyTable(enumerate(rows))

    @cached_property
    def _dynamics(self) -> TableDynamics:
        # A memoryview gives plain Python numbers, several times faster than an array gives NumPy's.
        n_actions, *arrays = self.mdp.dynamics
        return TableDynamics(n_actions, *[memoryview(array) for array in arrays])
