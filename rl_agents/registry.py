"""Making and loading agents by name: ours, those of plugins, and those in a user's file."""

from __future__ import annotations

import inspect
import pkgutil
import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from rl_agents import methods
from rl_agents.custom import loading
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

    from rl_agents.agents.base import Agent
    from rl_agents.archive import File
    from rl_agents.tasks.envs import World
    from rl_agents.training.learner import Learner

GROUP = "rl_agents.agents"
BASELINES = ("dqn", "ppo", "a2c")  # functions of `agents.baselines`, which needs torch

Baseline: TypeAlias = Literal["dqn", "ppo", "a2c"]
Source: TypeAlias = Callable[..., Any]  # an agent's class, or a function that makes one


@overload
def make(  # type: ignore[overload-overlap]
    agent: Baseline, env: World | None = None, seed: int | None = None, **params: object
) -> BaseAlgorithm: ...
@overload
def make(agent: str | type, env: World | None = None, seed: int | None = None, **params: object) -> Agent: ...
@overload
def make(
    agent: Source, env: World | None = None, seed: int | None = None, **params: object
) -> BaseAlgorithm: ...
def make(agent: str | Source, env: World | None = None, seed: int | None = None, **params: object) -> Any:
    """Make an agent with SB3's interface.

    Args:
        agent: A name such as "q-learning", a file such as "mine.py:MyAgent", a class, or a function.
        env: An env, an SB3 VecEnv, an MDP, or a world's id or file.
        seed: Seeds the agent and its env.
        params: The agent's settings and options.

    Returns:
        An `Agent`, or for "dqn", "ppo", "a2c" and other SB3 algorithms, one of SB3's own.

    Example:
        >>> make("dyna-q", "chain", seed=0, planning_steps=5).learn(100).num_timesteps
        100
    """
    return _construct(_with_sb3(_source(agent)), env, seed, params)


@overload
def make_learner(  # type: ignore[overload-overlap]
    agent: Baseline, env: World | None = None, seed: int | None = None, **params: object
) -> BaseAlgorithm: ...
@overload
def make_learner(
    agent: str | Source, env: World | None = None, seed: int | None = None, **params: object
) -> Learner: ...
def make_learner(
    agent: str | Source, env: World | None = None, seed: int | None = None, **params: object
) -> Any:
    """Like `make`, but without SB3's interface, so that torch is not imported.

    Returns:
        A `Learner` for our agents and plain-Python ones. For any other, and wherever SB3's VecEnv or
        logger is asked for, what `make` gives.
    """
    return _construct(_without_sb3_if_possible(_source(agent), env, params), env, seed, params)


def load(
    path: File, env: World | None = None, *, agent: str | type | None = None, **settings: object
) -> Agent:
    """Load a saved agent of any installed kind but SB3's own, whose files hold pickles.

    Args:
        path: The file. Its ".zip" may be left off.
        env: The env to go on learning in, if any.
        agent: The file or class of an agent that is not installed. A saved file never names code to run.
        settings: These replace saved settings, and supply those that were your own functions.
    """
    return _with_sb3(_saved_class(path, agent)).load(path, env, **settings)


def load_learner(
    path: File, env: World | None = None, *, agent: str | type | None = None, **settings: object
) -> Learner:
    """Like `load`, but without SB3's interface, so that torch is not imported."""
    return _without_sb3_if_possible(_saved_class(path, agent), env, settings).load(path, env, **settings)


@cache
def built_in_learners() -> dict[str, type[Learner]]:
    """Our own agents by name: each class in `rl_agents.methods` that declares a `name`."""
    found: dict[str | None, Any] = {}
    for module in pkgutil.iter_modules(methods.__path__, f"{methods.__name__}."):
        for kind in vars(import_module(module.name)).values():
            if inspect.isclass(kind) and kind.__module__ == module.name and hasattr(kind, "rule_class"):
                found[vars(kind).get("name")] = kind
    return {name: kind for name, kind in found.items() if name}


@cache
def agent_entries() -> dict[str, EntryPoint]:
    """Every installed agent by name, with where it is. A plugin cannot take a built-in agent's name."""
    places = {name: f"{kind.__module__}:{kind.__name__}" for name, kind in built_in_learners().items()}
    places |= {name: f"rl_agents.agents.baselines:{name}" for name in BASELINES}
    entries = {name: EntryPoint(name, place, GROUP) for name, place in places.items()}
    for entry in entry_points(group=GROUP):
        is_ours = entry.module.partition(".")[0] == "rl_agents"
        if not is_ours and entries.setdefault(entry.name, entry).value != entry.value:
            warnings.warn(
                f"The agent plugin {entry.value} is ignored: the name {entry.name!r} is taken.", stacklevel=2
            )
    return entries


@cache
def available_agents() -> dict[str, type[BaseAlgorithm] | Source]:
    """Every agent that imports, by name: its class or function. Each one that does not gets one warning."""
    ours = built_in_learners()
    sources = {name: _if_it_imports(name) for name in agent_entries()}
    return {name: _with_sb3(source) if name in ours else source for name, source in sources.items() if source}


def agent_descriptions() -> dict[str, str]:
    """The first line of each installed agent's docstring, by name."""
    descriptions = {}
    for name in agent_entries():
        if name in BASELINES:
            descriptions[name] = f"SB3's {name.upper()}, with settings for each world."
        elif source := _if_it_imports(name):
            descriptions[name] = (inspect.getdoc(source) or "").partition("\n")[0]
    return descriptions


def agent_named(name: str) -> Any:
    """The class or function behind a name. For one of our agents, that is its Learner class.

    A name such as "my_agent.py" or "my_agent.py:ClassName" runs that file, and gives its class.
    """
    if in_file := loading.split_file_name(name):
        in_file[0].stat()  # a missing file is not a broken one
        try:
            module = loading.run_file(in_file[0])
        except (Exception, SystemExit) as error:
            raise ValueError(f"{in_file[0]} is broken: {type(error).__name__}: {error}") from error
        return loading.agent_in(module, *in_file)
    if name in built_in_learners():
        return built_in_learners()[name]
    if name not in agent_entries():
        raise ValueError(unknown_name("agent", name, agent_entries()))
    return _loaded(agent_entries()[name])


def is_learner_class(source: object) -> bool:
    """Whether this is a class that gives a Learner: one of ours or a plain-Python one, and not SB3's own."""
    from rl_agents.training.learner import Learner

    sb3 = sys.modules.get("stable_baselines3.common.base_class")  # unless it is loaded, it has no subclasses
    return inspect.isclass(source) and (
        issubclass(source, Learner) or not (sb3 and issubclass(source, sb3.BaseAlgorithm))
    )


def _source(agent: object) -> Any:
    source = agent_named(agent) if isinstance(agent, str) else agent
    if not callable(source):
        raise ValueError(f"An agent is a name, a class or a function, not {source!r}.")
    return source


def _with_sb3(source: Any) -> Any:
    """The class with SB3's interface, which imports torch."""
    from rl_agents.agents.named import as_algorithm

    return as_algorithm(source) if is_learner_class(source) else source


def _without_sb3_if_possible(source: Any, env: object, settings: dict[str, Any]) -> Any:
    from rl_agents.custom.adapter import as_learner
    from rl_agents.tasks.envs import is_vec_env

    if is_vec_env(env) or settings.get("verbose") or settings.get("tensorboard_log"):
        return _with_sb3(source)
    return as_learner(source) if is_learner_class(source) else source


def _construct(source: Any, world: World | None, seed: int | None, params: dict[str, Any]) -> Any:
    from rl_agents.tasks.envs import usable_env

    env = None if world is None else usable_env(world)
    if not isinstance(source, type):
        return source(env, seed=seed, **params)
    policy = params.pop("policy", None if is_learner_class(source) else "MlpPolicy")
    return source(policy, env, seed=seed, **params)


def _saved_class(path: File, agent: str | type | None) -> Any:
    from rl_agents.custom.adapter import as_learner
    from rl_agents.training import storage

    saved_name = str(storage.read(path)[0].get("agent"))
    if agent is not None:
        return _source(agent)
    installed = (_if_it_imports(name) for name in agent_entries() if name not in BASELINES)
    for source in chain(loading.agents_in_files(), installed):
        is_likely = is_learner_class(source) and saved_name.endswith(source.__name__)
        if is_likely and as_learner(source).saved_name() == saved_name:
            return source
    raise ValueError(
        f"{path} holds a {saved_name} agent, and no installed plugin provides that. "
        'If it is in a file of your own, name that as the agent too: agent="my_agent.py".'
    )


@cache
def _loaded(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"The agent plugin {entry.name!r} ({entry.value}) is broken: {type(error).__name__}: {error}"
        ) from error


@cache
def _if_it_imports(name: str) -> Any:
    try:
        return agent_named(name)
    except ValueError as error:
        warnings.warn(str(error), stacklevel=3)
        return None
