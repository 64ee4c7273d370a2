"""A world of an experiment: something that gives each run a fresh env, in any process."""

from __future__ import annotations

import copy
import io
import os
from contextlib import AbstractContextManager, closing
from functools import partial
from types import SimpleNamespace
from typing import Any

import cloudpickle
import gymnasium as gym

import rl_envs
from rl_agents.experiments.choices import Choice, as_data, is_plain_data, takes
from rl_agents.experiments.exact import Criterion
from rl_agents.experiments.lending import Copier, Lender, supplier_of
from rl_agents.experiments.records import MOST_MAPPED_STATES
from rl_agents.experiments.scoring import Scorer
from rl_agents.experiments.scoring_envs import ScoringEnv, choose_scoring_env
from rl_agents.tasks.envs import world_gamma
from rl_agents.training.simulating import sample_alike
from rl_envs.building.branching.originals import Originals
from rl_envs.building.inspection import can_be_simulated
from rl_envs.building.wrappers import layers, only_records
from rl_envs.making import creator_of, is_code_reference, load_code_reference
from rl_envs.mdp import MDP, checked_gamma

_BUILT_IN_PACKAGES = ("rl_envs.", "gymnasium.envs.")


class World:
    """Files are read here, once, so workers need no disk and an edit part-way through changes nothing.

    Attributes:
        is_random: Each run gets its own world, drawn with the run's seed as `world_seed`.
        is_simulated: Training samples its MDP, and runs none of its code.
        is_built_in: Its runs use none of a user's code.
        is_made_by_code: It was given as a class or a function.
        kinds: The classes of the env and its wrappers, where a user's code makes one for each run.
        scorer: That of the first env made. See `scorer_for`.
        scoring_env: Where a policy is played while its run is under way.
    """

    def __init__(
        self, choice: Choice, gamma: float | None, criterion: Criterion | None, model: MDP | None
    ) -> None:
        self.name, self.label, self.point = choice.name, choice.label, choice.point
        self.settings, self.options, self._model = choice.settings, as_data(choice.settings), model
        source = choice.source
        if isinstance(source, str | os.PathLike) and is_code_reference(str(source)):
            source = load_code_reference(str(source))
        self.is_made_by_code = callable(source)
        self.maker, self.is_random, self.id = _maker(source, choice.settings)
        self.kinds: list[type] = []
        self._sets_variables = False  # making an env changes a global or a class, which may hold its layout
        is_stock = isinstance(source, str) and _is_stock(self.id) and is_plain_data(self.settings)
        if not self.is_fixed:
            env = self._made(0)
            self.kinds = [] if is_stock else [*map(type, layers(env)), type(env.unwrapped)]
            # So a function that draws a map gives all runs the same one, and no two runs share an env.
            if (can_be_simulated(env) and not self.is_random) or self._repeats(env):
                self.maker, self.is_random = supplier_of(env), False
        self.id_to_remake = self.id if isinstance(source, str) else None
        with self.fresh(0) if self.is_fixed else closing(env) as first:
            self._read(first, is_stock, gamma, criterion)

    @property
    def is_fixed(self) -> bool:
        """Whether all runs come from one env object."""
        return isinstance(self.maker, Lender | Copier)

    def _read(self, env: gym.Env, is_stock: bool, gamma: float | None, criterion: Criterion | None) -> None:
        model, self.is_simulated = self._model, can_be_simulated(env)
        self.is_built_in = model is None and (is_stock or (self.is_simulated and self.is_fixed))
        # Features read a toy-text world's layout, which its table does not show.
        self.layout = repr([getattr(env.unwrapped, name, None) for name in ("shape", "nrow", "ncol")])
        self.gamma_was_given = gamma is not None or model is not None
        self.gamma = checked_gamma((model.gamma if model else world_gamma(env)) if gamma is None else gamma)
        self._fingerprint = None if self.is_fixed or self.is_built_in else _fingerprint(env)
        self.scorer = Scorer(env, self.gamma, criterion, model)
        mdp = self.scorer.objective and self.scorer.objective.mdp
        self.never_ends = bool(mdp and not self.scorer.time_limit and not mdp.terminated.any())
        is_mapped = mdp and not self.is_random and mdp.n_states <= MOST_MAPPED_STATES
        self.mapped_states = mdp.n_states if mdp and is_mapped else 0
        if self.is_built_in or (self.is_simulated and self.is_fixed):
            self.scoring_env = ScoringEnv.COPY
        else:
            is_the_only_one = isinstance(self.maker, Lender)
            self.scoring_env = choose_scoring_env(env, None if is_the_only_one else partial(self.fresh, 0))

    def fresh(self, seed: int, shares_table: bool = False) -> AbstractContextManager[gym.Env]:
        """A fresh env for a block. It may share a toy-text table `P` that nobody will edit."""
        return self.maker.fresh(shares_table) if self.is_fixed else closing(self._made(seed))

    def _made(self, seed: int) -> gym.Env:
        code = [SimpleNamespace(maker=self.maker, kinds=self.kinds)] if self.kinds else []
        before = Originals(code, (), follows_logs=False)
        env = self.maker(world_seed=seed) if self.is_random else self.maker()
        self._sets_variables |= not all(group.contents.are_unchanged() for group in before.groups.values())
        if isinstance(env, rl_envs.MDP | rl_envs.Grid):
            return rl_envs.make(env)
        if not isinstance(env, gym.Env):
            raise ValueError(f"{self.name} must make one Gymnasium env, not {type(env).__name__}.")
        return env

    def is_like_the_first(self, env: gym.Env) -> bool:
        """Whether nothing that can be read tells a fresh env from the first."""
        if self.is_fixed or self.is_built_in:
            return True
        return not self._sets_variables and self._fingerprint == _fingerprint(env)

    def scorer_for(self, env: gym.Env, is_like_the_first: bool) -> Scorer:
        """The scorer of a fresh env. The model is read again unless this is the same world as the first."""
        first, is_readable = self.scorer, self.is_fixed or self.is_built_in or self._fingerprint
        if first.objective is None or (is_like_the_first and is_readable and not self.is_random):
            return first
        return Scorer(env, self.gamma, first.criterion, self._model, seconds=None)

    def is_first(self, scorer: Scorer) -> bool:
        """Whether a run's world has the model of the first, on which maps are drawn."""
        first, own = self.scorer.objective, scorer.objective
        return first is own or bool(first and own and sample_alike(first.mdp, own.mdp))

    def _repeats(self, env: gym.Env) -> bool:
        """Whether the user's function hands out the same env each time."""
        if (other := self._made(0)).unwrapped is env.unwrapped:
            return True
        other.close()
        return False


def _maker(source: Any, options: dict[str, Any]) -> tuple[Any, bool, str | None]:
    """What makes the env, whether it is to be given a `world_seed`, and the env's registered id."""
    if isinstance(source, gym.Env):
        if options:
            raise ValueError(f"An env object takes no options ({', '.join(options)}). Give its id or file.")
        return supplier_of(source), False, _registered_id(source)
    if callable(source):
        is_random = "world_seed" not in options and takes(source, "world_seed", by_name=True)
        return partial(rl_envs.make, source, **options), is_random, None
    env = rl_envs.make(source, **options)
    if (spec := env.spec) is None or not _registered_id(env):
        return supplier_of(env), False, None
    creator = creator_of(spec)
    takes_seed = "world_seed" in spec.kwargs or takes(creator, "world_seed", by_name=True)
    is_random = takes_seed and "world_seed" not in options
    env.close()
    # The spec goes along whole, since a worker may not have this id registered.
    spec = copy.copy(spec)
    spec.entry_point = creator
    return partial(gym.make, spec), is_random, spec.id


def _registered_id(env: gym.Env) -> str | None:
    spec = env.unwrapped.spec
    return spec.id if spec and spec.id in gym.registry and "mdp" not in spec.kwargs else None


def _is_stock(env_id: str | None) -> bool:
    """Whether the id is registered with our code or Gymnasium's, and with nothing else."""
    spec = gym.registry.get(env_id or "")
    is_named = spec is not None and str(spec.entry_point).startswith(_BUILT_IN_PACKAGES)
    return bool(spec and is_named and not spec.additional_wrappers and is_plain_data(spec.kwargs))


class _StatePickler(cloudpickle.Pickler):
    """Writes a module's class as its name, since its code would be pickled differently in each process."""

    def persistent_id(self, value: object) -> str | None:
        is_named = isinstance(value, type) and "<locals>" not in value.__qualname__
        return repr(value) if is_named else None

    def reducer_override(self, value: object) -> object:
        if isinstance(value, gym.Wrapper) and only_records(value):
            return id, (value.env,)
        if isinstance(value, gym.Env):  # its own pickle may leave things out, as EzPickle's does
            return id, (type(value),), vars(value)
        return super().reducer_override(value)


def _fingerprint(env: gym.Env) -> bytes | None:
    """Equal for two envs only if they are in the same state. None if that cannot be told."""
    try:
        _StatePickler(file := io.BytesIO()).dump(env)
    except Exception:
        return None
    return file.getvalue()
