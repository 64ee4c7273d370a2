"""The small worlds that code is tried on, behind every interface that code is likely to expect.

They have the shape of FrozenLake, 16 states and 4 actions with the same five terminal states, as much code
has those numbers written into it.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from rl_agents.teaching.checker.report import UnknownParameter
from rl_agents.teaching.checker.submission.guessing import Meanings
from rl_agents.teaching.checker.submission.placeholder import Placeholder
from rl_agents.teaching.slips import Outcome

N_STATES, N_ACTIONS, N_FEATURES = 16, 4, 5
ACTIONS = list(range(N_ACTIONS))
TERMINALS = (5, 7, 11, 12, 15)
LIVE = [state for state in range(N_STATES) if state not in TERMINALS]
Values = NDArray[np.float64]  # [state, action], with one column for state values and NaN where unknown
ALPHA, GAMMA, EPSILON = 0.25, 0.8, 0.5  # what code is given, unless a test says otherwise

# FEATURES[state, action] is a vector. It is short, so that approximate Q-learning is stable.
FEATURES = np.reshape(
    random.Random(0).choices([-0.5, -0.25, 0, 0.25, 0.5, 0.75], k=N_STATES * N_ACTIONS * N_FEATURES),
    (N_STATES, N_ACTIONS, N_FEATURES),
)


class Stop(BaseException):
    """Ends a student's loop from inside `step`. It is no Exception, so that their code does not catch it."""


def seed_everything(seed: int) -> None:
    """The process is the checker's own, and a report should be the same each time."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def is_an_unknown_name(error: BaseException) -> bool:
    """Whether the code asked for a parameter or an attribute that we lack. No other interface would help."""
    is_of_the_env = isinstance(error, AttributeError) and isinstance(error.obj, GridLike)
    return is_of_the_env or isinstance(error, UnknownParameter)


def number_of(state: Any) -> Any:
    """A state that is (row, column) as its number."""
    return state[0] * GridLike.ncol + state[1] if isinstance(state, tuple) else state


class _Space(gymnasium.spaces.Discrete):
    """Also a list, as it is in many courses' envs, and a pair of spaces for states that are (row, column)."""

    nvec = np.array([4, 4])
    spaces = (gymnasium.spaces.Discrete(4),) * 2

    def __len__(self) -> int:
        return int(self.n)

    __index__ = __len__  # some code means by `state_space` how many states there are

    def __getitem__(self, place: int) -> int:
        return range(self.n)[place]


class _Count(int):
    """Can be an attribute, as in `env.n_states`, or a method, as in `env.n_states()`."""

    def __call__(self) -> int:
        return int(self)


class _Listing(list[int]):
    """Can be an attribute, as in `env.actions`, or a method, as in `env.actions(state)`."""

    def __call__(self, *state: object) -> list[int]:
        return list(self)


class GridLike(gymnasium.Env[int, int]):
    """An env that answers to any usual name for its parts: `nS`, `num_states` and `get_n_states()` alike."""

    nrow = ncol = size = 4
    shape = (4, 4)
    spec: Any = SimpleNamespace(id="FrozenLake-v1", max_episode_steps=100, reward_threshold=None)
    desc = np.asarray(["SFFF", "FHFH", "FFFH", "HFFG"], dtype="c")

    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self.observation_space: Any = _Space(N_STATES)
        self.action_space: Any = _Space(N_ACTIONS, seed=random.getrandbits(32))
        self.parts: dict[str, Any] = {  # by role
            "env": self,
            "n_states": _Count(N_STATES),
            "n_actions": _Count(N_ACTIONS),
            "states": _Listing(range(N_STATES)),
            "actions": _Listing(ACTIONS),
            "terminals": _Listing(TERMINALS),
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "random_action": lambda *state: self.action_space.sample(),
            "is_terminal": lambda state: number_of(state) in TERMINALS,
            "max_steps": _Count(20_000),
            "side": _Count(self.size),
            "start": 0,
            "goal": TERMINALS[-1],
            "grid": np.zeros(self.shape),
            "shape": self.shape,
            **dict.fromkeys(("nothing", "show", "seed"), Placeholder()),
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        parts, role = self.parts, self.meanings.role_of(name)
        if role not in parts:
            self.meanings.note_unresolved(
                name, [each for each in parts if each not in ("env", "show", "seed")]
            )
            raise AttributeError(f"The checker's env has no attribute {name!r}.")
        part = parts[role]
        if name.startswith("get") and not callable(part):
            return lambda *state: part
        return vars(self).setdefault(name, part)

    def render(self, *arguments: object, **keywords: object) -> None:
        pass

    def __deepcopy__(self, memo: object) -> GridLike:
        return self


@dataclass
class World:
    """What happens in an episode. `move(state, action, rng)` gives s′, r, terminated and truncated."""

    starts: list[int]
    move: Callable[[int, int, random.Random], tuple[int, float, bool, bool]]
    legal: Callable[[int], list[int]] = lambda state: list(ACTIONS)
    features: Values = field(default_factory=lambda: FEATURES)
    time_limit: int = 50
    reward_scale: float = 1


# A scripted episode only goes forward along this path. So each value is updated at most once in
# an episode, from values that the episode has not yet changed, however late the learner makes its updates.
PATH = (0, 1, 2, 3, 4, 6, 8, 9)
_SOME_ACTIONS = {3: [0, 2, 3], 6: [1, 2, 3], 8: [0, 1, 3]}


def scripted_world(*, limits_actions: bool, ends_anywhere: bool) -> World:
    """Random steps and rewards, whatever the action, so that no slip gives the right values by luck.

    With `ends_anywhere`, episodes also end in states that have values, which a row of zeros cannot stand for.
    """
    path = (PATH[1], PATH[0], *PATH[2:]) if ends_anywhere else PATH

    def move(state: int, action: int, rng: random.Random) -> tuple[int, float, bool, bool]:
        place = path.index(state)
        ahead = place + rng.choice((1, 1, 2, 3))
        terminated = ahead >= len(path) or rng.random() < 0.12
        truncated = rng.random() < 0.12
        is_beyond = ahead >= len(path) or (terminated and not ends_anywhere)
        # Some states are good and most are bad, so that the best value is sometimes below zero.
        reward = rng.randint(-12, 12) / 2 + (9 if place in (1, 4) else -9)
        if terminated:
            return TERMINALS[-1] if is_beyond else path[ahead], reward or 1.5, True, truncated
        return path[ahead], 0.0 if rng.random() < 0.1 else reward, False, truncated

    def legal(state: int) -> list[int]:
        return list(_SOME_ACTIONS.get(state, ACTIONS) if limits_actions else ACTIONS)

    return World([path[0]], move, legal)


@cache
def real_world(name: str) -> Any:
    """The env of a built-in or Gymnasium world with 16 states and 4 actions, which has a table `P`."""
    import rl_envs

    return rl_envs.make(name).unwrapped


STEPS_TO_CORNER = np.array([min(row + column, 6 - row - column) for row in range(4) for column in range(4)])


def small_grid(*, is_random_walk: bool) -> World:
    """Sutton and Barto's figure 4.1. For TD the moves are random, so any policy has the same values."""
    table = real_world("small-grid").P

    def move(state: int, action: int, rng: random.Random) -> tuple[int, float, bool, bool]:
        ((_, next_state, reward, terminated),) = table[state][
            rng.choice(ACTIONS) if is_random_walk else action
        ]
        return TERMINALS[-1] if terminated else next_state, reward, terminated, False

    # One feature for each distance from a corner that a move can end at, which is all that Q* depends on.
    reached = [[table[state][action][0][1] for action in ACTIONS] for state in range(N_STATES)]
    return World(list(range(1, N_STATES - 1)), move, features=np.eye(N_FEATURES)[STEPS_TO_CORNER[reached]])


@cache
def random_model(
    seed: int,
    *,
    outcomes: int = 3,
    depth: int = 6,
    mean_reward: float = 0,
    reward_axes: str = "san",
    repeats_outcomes: bool = False,
    limits_actions: bool = False,
    ends_anywhere: bool = False,
) -> list[dict[int, list[Outcome]]]:
    """A world to plan in, in which no state comes twice, so that even a wrong sweep settles.

    An episode has at most `depth` steps. With `reward_axes` "s" or "n", a reward depends on just the state
    that is left, or on just the next one.
    """
    rng = random.Random(seed)
    live = list(LIVE)
    rng.shuffle(live)
    layers = [live[layer::depth] for layer in range(depth)] + [list(TERMINALS)]
    model: list[dict[int, list[Outcome]]] = [
        {a: [(1.0, s, 0.0, True)] for a in ACTIONS} for s in range(N_STATES)
    ]
    for layer, states in enumerate(layers[:-1]):
        later = [state for each in layers[layer + 1 : layer + 3] for state in each]
        for state in states:
            actions = _SOME_ACTIONS.get(state, ACTIONS) if limits_actions else ACTIONS
            rewards = [mean_reward + each / 2 + 0.25 for each in rng.sample(range(-18, 18), 12)]
            model[state] = {}
            for action in actions:
                probabilities = rng.sample([[1.0], [0.25, 0.75], [0.1, 0.3, 0.6]][outcomes - 1], outcomes)
                model[state][action] = []
                for i, (p, next_state) in enumerate(
                    zip(probabilities, rng.sample(later, outcomes), strict=True)
                ):
                    on_arrival = mean_reward + (7 * next_state % N_STATES) - 7.25
                    reward = {"s": rewards[0], "n": on_arrival}.get(reward_axes, rewards[3 * action + i])
                    ends = next_state in TERMINALS or (ends_anywhere and rng.random() < 0.3)
                    copies = 2 if repeats_outcomes and i == 0 else 1  # as FrozenLake lists them by a wall
                    model[state][action] += [(p / copies, next_state, reward, ends)] * copies
    return model
