"""Many copies of one finite world, stepped together. This is what `gym.make_vec` gives."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from rl_envs.env import MDPEnv, checked_action
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.outcomes.columns import indices_in_range
from rl_envs.sampling import TableDynamics, draw_outcome, draw_start
from rl_envs.support.jit import Kernel, is_compiled
from rl_envs.support.validation import checked_time_limit, known_keys, one_of, whole_number

MAX_COPIES = 100_000_000
_RESTARTED = -1


class Copies(NamedTuple):
    """Each field has one entry for each copy."""

    state: NDArray[np.int64]
    elapsed: NDArray[np.int64]
    outcome: NDArray[np.int64]  # of the latest step
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


def restart(dynamics: TableDynamics, copies: Copies, rng: np.random.Generator, index: int) -> None:
    """Begin a new episode in one copy."""
    copies.state[index] = draw_start(dynamics, rng)
    copies.elapsed[index] = 0
    copies.outcome[index] = _RESTARTED
    copies.reward[index] = 0.0
    copies.terminated[index] = copies.truncated[index] = False


@Kernel
def restart_copies(dynamics: TableDynamics, copies: Copies, rng: np.random.Generator, chosen: Any) -> None:
    """Begin a new episode in each chosen copy."""
    for index in range(len(chosen)):
        if chosen[index]:
            restart(dynamics, copies, rng, index)


@Kernel
def step_copies(
    dynamics: TableDynamics, copies: Copies, rng: np.random.Generator, limit: int, actions: Any
) -> None:
    """Step each copy, or restart it if its episode has ended."""
    for index in range(len(actions)):
        if copies.terminated[index] | copies.truncated[index]:
            restart(dynamics, copies, rng, index)
            continue
        outcome, reward = draw_outcome(dynamics, copies.state[index], actions[index], rng)
        copies.state[index] = dynamics.next_state[outcome]
        copies.elapsed[index] += 1
        copies.outcome[index] = outcome
        copies.reward[index] = reward
        copies.terminated[index] = dynamics.terminated[outcome]
        copies.truncated[index] = copies.elapsed[index] >= limit


class MDPVectorEnv(gym.vector.VectorEnv):
    """Behaves as a `SyncVectorEnv` of `MDPEnv`s, except that the copies share one random generator."""

    def __init__(
        self,
        num_envs: int,
        mdp: MDP,
        grid: Grid | None = None,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_COPIES)
        self.mdp, self.grid = mdp, grid
        self.max_episode_steps = checked_time_limit(max_episode_steps)
        modes = ["rgb_array", "ansi"]
        self.render_mode = render_mode and one_of("render_mode", render_mode, modes)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = MDPEnv.metadata | {"render_modes": modes, "autoreset_mode": self.autoreset_mode}
        self._single = MDPEnv(mdp, grid, self.render_mode)  # draws each copy in turn
        self.single_observation_space = self._single.observation_space
        self.single_action_space = self._single.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._copies: Copies | None = None
        self._compiled: tuple[np.random.Generator, Any] | None = None

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        """Start every copy, or those in `options["reset_mask"]`, in `options["state"]` if that is given."""
        options = known_keys(options or {}, ("state", "reset_mask"), "reset option")
        state = self.mdp.state_index(options["state"]) if "state" in options else None
        chosen = np.array(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, one for each copy.")
        super().reset(seed=self._one_seed(seed))
        if self._copies is None and chosen.all():
            kinds = (np.int64, np.int64, np.int64, np.float64, bool, bool)
            self._copies = Copies(*(np.zeros(self.num_envs, kind) for kind in kinds))
        copies = self._started()
        restart_copies(self.mdp.dynamics, copies, self.np_random, chosen)
        if state is not None:
            copies.state[chosen] = state
        return copies.state.copy(), self._info(chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Take one action in each copy. Returns arrays of states, rewards and endings, and the info."""
        copies, actions = self._started(), self._checked(actions)
        if self.autoreset_mode is AutoresetMode.DISABLED and (copies.terminated | copies.truncated).any():
            raise gym.error.ResetNeeded(
                "With autoreset off, reset finished copies by options={'reset_mask': ...}."
            )
        self._stepper(actions)(actions)
        results = copies.reward.copy(), copies.terminated.copy(), copies.truncated.copy()
        final = self._restart_finished() if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
        return copies.state.copy(), *results, self._info() | final

    def action_masks(self) -> NDArray[np.bool_]:
        """[copy, action]: which actions are legal now."""
        return self.mdp.mask.take(self._started().state, axis=0)

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """For each copy, the result of an env's method, or else its attribute, as in `SyncVectorEnv`."""
        if name in ("step", "reset", "close"):
            raise ValueError(f"The copies share their state, so call {name} on the vector env itself.")
        found = (env.get_wrapper_attr(name) for env in self._each_copy())
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each copy, such as "s" or "mdp"."""
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set the state, "s", of every copy, to one value or to a list. The copies share all the rest."""
        if name != "s":
            raise ValueError(
                f'Only "s" can be set for each copy. For {name!r}, pass vectorization_mode="sync".'
            )
        states = indices_in_range("s", values, self.mdp.n_states)  # type: ignore[arg-type]
        self._started().state[:] = states

    def render(self) -> tuple[Any, ...]:
        """A picture of each copy."""
        self._started()
        return self.call("render")

    def close_extras(self, **options: Any) -> None:
        """Close what draws the copies."""
        self._single.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_compiled": None}

    def _each_copy(self) -> Iterator[MDPEnv]:
        """The one single env, made to stand where each copy stands in turn."""
        env, copies = self._single, self._copies
        env.spec, env.np_random = self.spec, self.np_random
        for index in range(self.num_envs):
            if copies is not None:
                outcome, reward = int(copies.outcome[index]), float(copies.reward[index])
                pair = int(self.mdp.offsets.searchsorted(outcome, "right")) - 1
                move = *divmod(pair, self.mdp.n_actions), outcome, reward
                env.s, env.last_move = int(copies.state[index]), None if outcome == _RESTARTED else move
            yield env

    def _started(self) -> Copies:
        if self._copies is None:
            raise gym.error.ResetNeeded("Call reset() for all the copies first.")
        return self._copies

    def _one_seed(self, seed: Any) -> int | None:
        if np.ndim(seed) == 0:
            return seed
        if len(seed) != self.num_envs:
            raise ValueError(f"There are {self.num_envs} copies but {len(seed)} seeds.")
        seeds = [each for each in seed if each is not None]
        return int(np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0]) if seeds else None

    def _checked(self, actions: Any) -> NDArray[np.int64]:
        """Compiled code would read out of bounds without a word, so nothing unchecked may reach it."""
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"Expected {self.num_envs} whole numbers, not {actions.dtype} of shape {actions.shape}."
            )
        unsigned = actions.astype(np.uint64)  # a negative action becomes a huge one
        if unsigned.max() >= self.mdp.n_actions:
            checked_action(actions[unsigned.argmax()], self.mdp.n_actions)
        return unsigned.view(np.int64)

    def _stepper(self, actions: NDArray[np.int64]) -> Any:
        rng = self.np_random
        if self._compiled is not None and self._compiled[0] is rng:
            return self._compiled[1]
        limit = self.max_episode_steps or sys.maxsize
        bound = step_copies.bind(self.mdp.dynamics, self._copies, rng, limit, then=(actions,))
        self._compiled = (rng, bound) if is_compiled(bound) else None
        return bound

    def _restart_finished(self) -> dict[str, Any]:
        copies = self._started()
        finished = copies.terminated | copies.truncated
        if not finished.any():
            return {}
        final = {
            "final_obs": np.where(finished, copies.state, np.array(None)),
            "final_info": self._info(finished),
        }
        restart_copies(self.mdp.dynamics, copies, self.np_random, finished)
        return final | {f"_{key}": finished.copy() for key in final}

    def _info(self, chosen: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        masks = self.action_masks().view(np.int8)
        if chosen is None:
            return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}
        return {"action_mask": masks * chosen[:, None], "_action_mask": chosen.copy()}
