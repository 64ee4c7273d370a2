"""Worlds with no table, in a form that training can compile: classic control, and the ghost maze.

Each does its arithmetic in the order of Gymnasium's env, so that the two round alike.
The equations are those of Barto, Sutton and Anderson (1983), Moore (1990), and Sutton (1996).
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.building.stock_code import has_own_dynamics
from rl_envs.maze import rules
from rl_envs.maze.paths import NONE, Paths
from rl_envs.support.jit import Part

Array = NDArray[Any]
Four = tuple[float, float, float, float]


@dataclass(init=False)
class Dynamics(Part):
    """An env's `reset` and `step`. They change `state` and `observation` in place."""

    constants: ClassVar[Mapping[str, object]] = {}  # the env's attributes that the equations take as given
    sizes: ClassVar[tuple[int, int]]  # of the state, and of an observation

    state: Array
    observation: Array
    rng: np.random.Generator

    def __init__(self, env: Any) -> None:
        """Start from where the unwrapped `env` is now, and draw from its generator."""
        self.state, self.rng = np.array(env.state, float).reshape(self.sizes[0]), env.np_random
        self.observation = np.zeros(self.sizes[1], np.float32)

    @classmethod
    def describes(cls, env: gym.Env) -> bool:
        """Whether the env is still the stock one, in whatever `constants` and its methods do not show."""
        return True

    def reset(self) -> None:
        """Begin an episode."""
        raise NotImplementedError

    def step(self, action: int) -> tuple[float, bool]:
        """The reward, and whether the episode has terminated."""
        raise NotImplementedError

    def observe(self) -> None:
        """Work out `observation` from `state`."""
        for index in range(len(self.state)):
            self.observation[index] = self.state[index]

    def is_legal(self, action: int) -> bool:
        """Whether the env's action mask allows this action now."""
        return True

    def update(self, env: Any) -> None:
        """Put the env where these steps have led."""
        env.state = self.state.copy()

    def outcome(self) -> int:
        """`info["is_success"]` as 1 or 0, or -1 if the env does not report it."""
        return -1


_POLE_LIMIT = 12 * 2 * math.pi / 360


class CartPole(Dynamics):
    """The state is the cart's position and speed, and the pole's angle and angular speed."""

    sizes = 4, 4
    constants: ClassVar = {
        **{"gravity": 9.8, "masspole": 0.1, "total_mass": 1.1, "length": 0.5, "polemass_length": 0.05},
        **{"force_mag": 10.0, "tau": 0.02, "x_threshold": 2.4, "theta_threshold_radians": _POLE_LIMIT},
        **{"kinematics_integrator": "euler", "_sutton_barto_reward": False, "steps_beyond_terminated": None},
    }

    def reset(self) -> None:
        for index in range(4):
            self.state[index] = self.rng.uniform(-0.05, 0.05)
        self.observe()

    def step(self, action: int) -> tuple[float, bool]:
        state = self.state
        speed, angle, spin = state[1], state[2], state[3]
        cos, sin = math.cos(angle), math.sin(angle)
        push = ((10.0 if action == 1 else -10.0) + 0.05 * (spin * spin) * sin) / 1.1
        spin_rate = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * (cos * cos) / 1.1))
        state[0] += 0.02 * speed
        state[1] += 0.02 * (push - 0.05 * spin_rate * cos / 1.1)
        state[2] += 0.02 * spin
        state[3] += 0.02 * spin_rate
        self.observe()
        return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > _POLE_LIMIT


class MountainCar(Dynamics):
    """The state is the car's position and speed."""

    sizes = 2, 2
    constants: ClassVar = {
        **{"min_position": -1.2, "max_position": 0.6, "max_speed": 0.07, "force": 0.001, "gravity": 0.0025},
        **{"goal_position": 0.5, "goal_velocity": 0},
    }

    def reset(self) -> None:
        self.state[0], self.state[1] = self.rng.uniform(-0.6, -0.4), 0.0
        self.observe()

    def step(self, action: int) -> tuple[float, bool]:
        position, speed = self.state[0], self.state[1]
        speed = _clipped(speed + ((action - 1.0) * 0.001 - 0.0025 * math.cos(3 * position)), -0.07, 0.07)
        position = _clipped(position + speed, -1.2, 0.6)
        if position == -1.2 and speed < 0:  # it hits the wall
            speed = 0.0
        self.state[0], self.state[1] = position, speed
        self.observe()
        return -1.0, position >= 0.5 and speed >= 0


@dataclass(init=False)
class Acrobot(Dynamics):
    """The state is the two joints' angles, and then their speeds."""

    sizes = 4, 6
    constants: ClassVar = {
        **{"LINK_LENGTH_1": 1.0, "LINK_MASS_1": 1.0, "LINK_MASS_2": 1.0, "LINK_MOI": 1.0, "dt": 0.2},
        **{"LINK_COM_POS_1": 0.5, "LINK_COM_POS_2": 0.5, "MAX_VEL_1": 4 * math.pi, "MAX_VEL_2": 9 * math.pi},
        **{"AVAIL_TORQUE": [-1, 0, 1], "torque_noise_max": 0, "book_or_nips": "book"},
    }
    # A compiler would turn x ** 2 into x * x, which now and then rounds differently, and Acrobot is chaotic.
    two: float = 2.0

    def reset(self) -> None:
        for index in range(4):
            self.state[index] = np.float32(self.rng.uniform(-0.1, 0.1))
        self.observe()

    def step(self, action: int) -> tuple[float, bool]:
        """One step of the classical Runge-Kutta method."""
        state, torque = self.state, action - 1.0
        k1 = self.rates(torque, (0.0, 0.0, 0.0, 0.0), 0.0)
        k2 = self.rates(torque, k1, 0.1)
        k3 = self.rates(torque, k2, 0.1)
        k4 = self.rates(torque, k3, 0.2)
        for index in range(4):
            state[index] += 0.2 / 6 * (k1[index] + 2 * k2[index] + 2 * k3[index] + k4[index])
        state[0], state[1] = _wrapped(state[0]), _wrapped(state[1])
        state[2] = _clipped(state[2], -4 * math.pi, 4 * math.pi)
        state[3] = _clipped(state[3], -9 * math.pi, 9 * math.pi)
        is_up = -math.cos(state[0]) - math.cos(state[1] + state[0]) > 1
        self.observe()
        return (0.0 if is_up else -1.0), is_up

    def rates(self, torque: float, slope: Four, seconds: float) -> Four:
        """How fast the state changes, after it has followed `slope` for that long."""
        angle1, angle2 = self.state[0] + seconds * slope[0], self.state[1] + seconds * slope[1]
        speed1, speed2 = self.state[2] + seconds * slope[2], self.state[3] + seconds * slope[3]
        cos, sin = math.cos(angle2), math.sin(angle2)
        d1, d2 = 0.25 + (1.25 + cos) + 1 + 1, 0.25 + 0.5 * cos + 1
        phi2 = 0.5 * 9.8 * math.cos(angle1 + angle2 - math.pi / 2)
        phi1 = -0.5 * speed2**self.two * sin - speed2 * speed1 * sin
        phi1 = phi1 + 1.5 * 9.8 * math.cos(angle1 - math.pi / 2) + phi2
        rate2 = (torque + d2 / d1 * phi1 - 0.5 * speed1**self.two * sin - phi2) / (1.25 - d2**self.two / d1)
        return speed1, speed2, -(d2 * rate2 + phi1) / d1, rate2

    def observe(self) -> None:
        state, seen = self.state, self.observation
        seen[0], seen[1] = math.cos(state[0]), math.sin(state[0])
        seen[2], seen[3] = math.cos(state[1]), math.sin(state[1])
        seen[4], seen[5] = state[2], state[3]


_SCORE, _LAST_ACTION, _LAST_REWARD = range(3)


@dataclass(init=False)
class GhostMaze(Dynamics):
    """The observation is the state itself."""

    paths: Paths
    start: Array
    record: Array  # by the three names above

    @classmethod
    def describes(cls, env: Any) -> bool:
        return np.array_equal(env.maze.sizes, env.observation_space.nvec)

    def __init__(self, env: Any) -> None:
        self.state = self.observation = env.maze.checked(env.state)
        self.rng, self.paths, self.start = env.np_random, env.maze.paths, np.array(env.maze.start)
        self.record = np.array([env.score, *(env.last_move or (NONE, 0))], float)

    def reset(self) -> None:
        self.record[_SCORE], self.record[_LAST_ACTION] = 0.0, NONE
        for index in range(len(self.state)):
            self.state[index] = self.start[index]

    def step(self, action: int) -> tuple[float, bool]:
        taken = self.paths.acts_as[self.state[0], action]
        reward, is_over = rules.play(self.paths, self.state, taken, self.rng)
        self.record[_SCORE] += reward
        self.record[_LAST_ACTION], self.record[_LAST_REWARD] = taken, reward
        return reward, is_over

    def is_legal(self, action: int) -> bool:
        return self.paths.leads_to[self.state[0], action] != NONE

    def update(self, env: Any) -> None:
        super().update(env)
        env.score, action, reward = self.record.tolist()
        env.last_move = None if action == NONE else (int(action), reward)

    def outcome(self) -> int:
        return int(rules.is_won(self.paths, self.state))


_CONTROL = "gymnasium.envs.classic_control"

_DYNAMICS: dict[str, type[Dynamics] | str] = {
    "gymnasium.envs.toy_text.blackjack.BlackjackEnv": "rl_envs.worlds.blackjack_dynamics:Blackjack",
    f"{_CONTROL}.cartpole.CartPoleEnv": CartPole,
    f"{_CONTROL}.mountain_car.MountainCarEnv": MountainCar,
    f"{_CONTROL}.acrobot.AcrobotEnv": Acrobot,
    "rl_envs.maze.env.GhostMaze": GhostMaze,
}


def dynamics_of(env: gym.Env) -> type[Dynamics] | None:
    """The dynamics that do just what this unwrapped env does. None unless it is the stock one."""
    kind = _DYNAMICS.get(f"{type(env).__module__}.{type(env).__qualname__}")
    if isinstance(kind, str):
        kind = cast(type[Dynamics], resolve_name(kind))
    if (
        kind is None
        or env.render_mode == "human"
        or has_own_dynamics(env, type(env))
        or not kind.describes(env)
    ):
        return None
    found = [getattr(env, name, ...) for name in kind.constants]
    is_plain = all(type(value) in (bool, int, float, str, list, type(None)) for value in found)
    is_stock = is_plain and found == list(kind.constants.values())
    return kind if is_stock and type(env.np_random) is np.random.Generator else None


def _clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _wrapped(angle: float) -> float:
    while angle > math.pi:
        angle -= 2 * math.pi
    while angle < -math.pi:
        angle += 2 * math.pi
    return angle
