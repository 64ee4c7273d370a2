"""A world of an experiment: something that gives each run a fresh env, in any process."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

import rl_envs
from rl_agents.experiments.choices import Choice, as_data, takes
from rl_agents.tasks.task import world_gamma
from rl_envs.building.inspection import NoModelError, can_be_simulated, finite_world, layers, time_limit
from rl_envs.mdp import checked_gamma

MOST_MAPPED_STATES = 2500


class World:
    """Files are read here, once, so workers need no disk and an edit part-way through changes nothing."""

    def __init__(self, choice: Choice, gamma: float | None) -> None:
        self.name, self.label, self.point = choice.name, choice.label, choice.point
        self.options = as_data(choice.settings)
        self._make, self.is_random, self.id = _maker(choice.source, choice.settings)
        self.id_to_remake = self.id if isinstance(choice.source, str) else None
        if not self.is_random and not self.is_fixed and can_be_simulated(made := self.make(0)):
            self._make = _copies_of(made)  # so a function that draws a map gives every run the same one
        env = self.make(0)
        self.time_limit, self.can_be_simulated = time_limit(env), can_be_simulated(env)
        try:
            mdp, self.why_not_exact = finite_world(env).mdp, None
        except NoModelError as reason:
            mdp, self.why_not_exact = None, str(reason)
        self.gamma_was_given = gamma is not None
        self.gamma = checked_gamma(world_gamma(env) if gamma is None else gamma)
        self.never_ends = bool(mdp and not self.time_limit and not mdp.terminated.any())
        is_mapped = mdp and not self.is_random and mdp.n_states <= MOST_MAPPED_STATES
        self.mapped_states = mdp.n_states if mdp and is_mapped else 0
        # A user's function may draw from the global generators as it makes each run's world.
        is_ours = (self.id or "").startswith("Course/")
        self.is_self_contained = self.can_be_simulated and (self.is_fixed or is_ours)
        env.close()

    @property
    def is_fixed(self) -> bool:
        """Whether every run gets a copy of one env."""
        return getattr(self._make, "func", None) is copy.deepcopy

    def make(self, seed: int) -> gym.Env:
        env = self._make(world_seed=seed) if self.is_random else self._make()
        if isinstance(env, rl_envs.MDP | rl_envs.Grid):
            return rl_envs.make(env)
        if not isinstance(env, gym.Env):
            raise ValueError(f"{self.name} must make one Gymnasium env, not {type(env).__name__}.")
        return env

    def contents(self) -> Any:
        """All that a run can see of the world."""
        env = self.make(0)
        env.close()
        maker = None if self.is_fixed else self._make
        if not self.can_be_simulated:
            return maker, self.gamma, self.gamma_was_given, env
        # What a copied env holds besides is left over from its last episode.
        kinds = [type(layer) for layer in (*layers(env), env.unwrapped)]
        shape = [getattr(env.unwrapped, name, None) for name in ("shape", "nrow", "ncol")]
        return maker, self.gamma, self.gamma_was_given, finite_world(env), kinds, shape, self.id


def _maker(source: Any, options: dict[str, Any]) -> tuple[Callable[..., Any], bool, str | None]:
    """What makes the env, whether it is to be given a `world_seed`, and the env's registered id."""
    if isinstance(source, gym.Env):
        if options:
            raise ValueError(f"An env object takes no options ({', '.join(options)}). Give its id or file.")
        return _copies_of(source), False, _registered_id(source)
    if callable(source):
        is_random = "world_seed" not in options and takes(source, "world_seed", by_name=True)
        return partial(source, **options), is_random, None
    env = rl_envs.make(source, **options)
    if (spec := env.spec) is None or not _registered_id(env):
        return _copies_of(env), False, None
    creator: Any = spec.entry_point if callable(spec.entry_point) else load_env_creator(str(spec.entry_point))
    takes_seed = "world_seed" in spec.kwargs or takes(creator, "world_seed", by_name=True)
    is_random = takes_seed and "world_seed" not in options
    env.close()
    # The spec goes along whole, since a worker may not have this id registered.
    spec = copy.copy(spec)
    spec.entry_point = creator
    return partial(gym.make, spec), is_random, spec.id


def _copies_of(env: gym.Env) -> Callable[[], gym.Env]:
    try:
        template = copy.deepcopy(env)
    except (TypeError, copy.Error) as error:
        raise ValueError(
            f"Each run needs its own env, and this one cannot be copied: {error}. "
            "Give a function that makes it."
        ) from None
    if template.unwrapped.render_mode == "human":
        template.unwrapped.render_mode = None
    return partial(copy.deepcopy, template)


def _registered_id(env: gym.Env) -> str | None:
    spec = env.unwrapped.spec
    return spec.id if spec and spec.id in gym.registry and "mdp" not in spec.kwargs else None
