"""An env from whatever names a world: an id, a short name, a file, Python code, a grid or an MDP."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.building.inspection import FiniteWorld, time_limit
from rl_envs.building.interface import OLD_GYM
from rl_envs.building.toy_text import ToyText, read_bare_table
from rl_envs.env import MDPEnv
from rl_envs.files.python_code import is_code_reference, load_code_reference
from rl_envs.files.world_file import default_time_limit, is_world_file, parse_world, read_world, world_text
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import checked_time_limit, known_keys
from rl_envs.worlds.changing import env_for

World = str | os.PathLike[str] | gym.Env | MDP | Grid | ToyText | Callable[..., gym.Env | MDP | Grid]

_FLAGS = dict.fromkeys(["true", "yes", "y", "on"], True) | dict.fromkeys(["false", "no", "n", "off"], False)


def make(world: World, /, **options: object) -> gym.Env:
    """The env for a world, however it is named.

    Args:
        world: A Gymnasium id, a short name such as "icy-spider", a TOML or CSV file, an MDP, a grid, a
            toy-text table, an env, or a class or function that gives one of these. "file.py:Name" and
            "module:Name" stand for the Python object of that name.
        **options: `max_episode_steps` (−1 for none), `render_mode`, and the world's own options.

    Returns:
        A Gymnasium env. An MDP or a grid gets a time limit of at least 1,000 steps.

    Example:
        >>> make("chain", length=3).observation_space
        Discrete(3)
    """
    if isinstance(world, str) and is_code_reference(world) and world not in gym.registry:
        found = load_code_reference(world)
        if isinstance(found, str):
            raise ValueError(f"{world} is the text {found!r:.60}, and not a world.")
        return make(found, **options)
    if isinstance(world, os.PathLike) or (isinstance(world, str) and is_world_file(world)):
        return load(world, **options)  # type: ignore[arg-type]
    if isinstance(world, str):
        return _from_id(world, options)
    if isinstance(world, Mapping | list | tuple):
        world = read_bare_table(world)
    if isinstance(world, MDP | Grid):
        return _from_model(world, options)
    if isinstance(world, gym.Env):
        return _limited(world, known_keys(options, ["max_episode_steps"], "option").get("max_episode_steps"))
    if callable(world):
        return _from_callable(world, options)
    if hasattr(world, "step") and not hasattr(world, "num_envs"):
        raise ValueError(f"{type(world).__name__} is not a gymnasium.Env. {OLD_GYM}")
    raise ValueError(f"A world is an id, a path, one env, an MDP or a Grid, not {type(world).__name__}.")


def load(path: str | os.PathLike[str], /, render_mode: str | None = None, **overrides: object) -> gym.Env:
    """The env for a world file.

    Args:
        path: A TOML grid, or a TOML or CSV table of transitions.
        render_mode: "human", "rgb_array" or "ansi".
        **overrides: Values that take the place of the file's, such as `gamma=0.5`.

    Returns:
        A Gymnasium env, with the file's time limit.
    """
    return _with_spec(Path(path).stem, read_world(path, **overrides), render_mode)


def grid_env(grid: Grid, render_mode: str | None = None) -> MDPEnv:
    """The env of a grid.

    Args:
        grid: The map and its tiles.
        render_mode: "human", "rgb_array" or "ansi".

    Returns:
        The bare env, with no time limit.
    """
    return env_for(grid_mdp(grid), grid, render_mode)


def env_from_text(toml: str, render_mode: str | None = None) -> MDPEnv:
    """The entry point of a spec that has been through JSON."""
    mdp, _, grid = parse_world(toml)
    return env_for(mdp, grid, render_mode)


env_from_text.metadata = MDPEnv.metadata  # type: ignore[attr-defined]  # gym.make looks here for the render modes


def _from_id(name: str, options: dict[str, Any]) -> gym.Env:
    if name.endswith(".py"):
        raise ValueError(f"Say which class or function in {name} is the world, as in {name}:MyEnv.")
    if options.get("max_episode_steps") is not None:
        options["max_episode_steps"] = checked_time_limit(options["max_episode_steps"]) or -1
    try:
        if (spec := gym.registry.get(known := resolve_id(name))) and options and spec.entry_point:
            options = _with_flags_read(creator_of(spec), options)
        return gym.make(known, **options)
    except (gym.error.Error, ImportError) as error:
        raise ValueError(f"Cannot make {name}: {error}") from error
    except TypeError as error:
        if unexpected := re.search(r"unexpected keyword argument ('\w+')", str(error)):
            raise ValueError(f"Unknown option {unexpected[1]} for {name}.") from None
        raise


def _limited(env: gym.Env, max_episode_steps: object) -> gym.Env:
    """A wrapper can shorten an env's time limit, but cannot lift it."""
    if max_episode_steps is None:
        return env
    wanted, own = checked_time_limit(max_episode_steps), time_limit(env)
    if own and (wanted is None or wanted > own):
        raise ValueError(
            f"This env already stops after {own:,} steps, so max_episode_steps={max_episode_steps} would "
            "have no effect. Set it where the env is made."
        )
    return gym.wrappers.TimeLimit(env, wanted) if wanted else env


def _from_model(world: MDP | Grid, options: dict[str, Any]) -> gym.Env:
    options = known_keys(options, ("render_mode", "max_episode_steps"), "option")
    mdp, grid = (world, None) if isinstance(world, MDP) else (grid_mdp(world), world)
    limit = checked_time_limit(options.get("max_episode_steps", default_time_limit(mdp)))
    return _with_spec("World", FiniteWorld(mdp, limit, grid), options.get("render_mode"))


def _from_callable(maker: Callable[..., Any], options: dict[str, Any]) -> gym.Env:
    """The maker gets all the options but the time limit, and a render mode that it does not ask for."""
    name, signature = getattr(maker, "__name__", repr(maker)), inspect.signature(maker)
    ours = {
        key: options.pop(key)
        for key in {"max_episode_steps", "render_mode"} & options.keys() - signature.parameters.keys()
    }
    try:
        signature.bind(**options)
    except TypeError as error:
        raise ValueError(f"Cannot make {name}: {error}.") from None
    made = maker(**_with_flags_read(maker, options))
    if isinstance(made, gym.Env) and (mode := ours.pop("render_mode", None)):
        made.unwrapped.render_mode = mode
    if callable(made) and not isinstance(made, gym.Env):
        raise ValueError(f"{name} must give an env or an MDP, not {type(made).__name__}.")
    return make(made, **ours)


def creator_of(spec: EnvSpec) -> Any:
    """The class or function that makes a registered env."""
    return spec.entry_point if callable(spec.entry_point) else load_env_creator(str(spec.entry_point))


def _with_flags_read(maker: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """An option that is true or false by default may have been typed as "no", which Python takes for true."""
    parameters = inspect.signature(maker).parameters
    flags = {
        key: _FLAGS[value.casefold()]
        for key, value in options.items()
        if key in parameters
        and type(parameters[key].default) is bool
        and isinstance(value, str)
        and value.casefold() in _FLAGS
    }
    return options | flags


def resolve_id(name: str) -> str:
    """The registered id that `name` stands for. Case, dashes, "Course/" and the version may be left out."""
    if name in gym.registry or ":" in name:
        return name
    ids: dict[str, str] = {}
    for spec in sorted(gym.registry.values(), key=_precedence):
        for spelling in (spec.name, f"{spec.namespace or ''}{spec.name}"):
            ids[_folded(spelling)] = ids[_folded(f"{spelling}v{spec.version}")] = spec.id
    if _folded(name) in ids:
        return ids[_folded(name)]
    # Short spellings are compared too, or the "Course/" of every id would hide which one is near.
    nearest = dict.fromkeys(ids[match] for match in get_close_matches(_folded(name), ids, n=5, cutoff=0.7))
    if nearest:
        raise ValueError(f"Unknown world {name!r}. Did you mean {' or '.join(map(repr, [*nearest][:3]))}?")
    ours = [known for known in gym.registry if known.startswith("Course/")]
    raise ValueError(f"{unknown_name('world', name, ours)} A world file's name ends in .toml or .csv.")


def _precedence(spec: EnvSpec) -> tuple[bool, bool, int]:
    """Our own worlds win over others of the same name, and then the newest version."""
    return spec.namespace == "Course", not spec.namespace, spec.version or 0


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


class WorldSpec(EnvSpec):
    """A spec that holds the world itself. In JSON, the world is the text of its file."""

    def to_json(self) -> str:
        own = dict(self.kwargs)
        own["toml"] = world_text(FiniteWorld(own.pop("mdp"), self.max_episode_steps, own.pop("grid")))
        in_text = replace(
            self, entry_point="rl_envs.making:env_from_text", vector_entry_point=None, kwargs=own
        )
        return EnvSpec.to_json(in_text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and vars(self) == vars(other)


def _with_spec(name: str, world: FiniteWorld, render_mode: str | None) -> gym.Env:
    """The spec holds the world itself, so it makes the same env after the file has changed or gone."""
    changes = world.grid is not None and world.grid.changes
    spec = EnvSpec(
        re.sub(r"[^\w.-]", "_", name) or "World",
        entry_point="rl_envs.worlds.changing:env_for",
        vector_entry_point=None if changes else "rl_envs.vector:MDPVectorEnv",
        kwargs={"mdp": world.mdp, "grid": world.grid},
        max_episode_steps=world.time_limit,
        disable_env_checker=True,
        order_enforce=False,
    )
    return gym.make(spec, render_mode=render_mode)
