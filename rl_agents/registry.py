"""Finding agents by name, through the entry-point group `rl_agents.agents`."""

from __future__ import annotations

import ast
import inspect
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rl_agents.custom import loading
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

GROUP = "rl_agents.agents"


@cache
def agent_entries() -> dict[str, EntryPoint]:
    """Every installed agent, not yet imported. A plugin cannot take a built-in agent's name."""
    entries: dict[str, EntryPoint] = {}
    for entry in sorted(
        entry_points(group=GROUP), key=lambda entry: not entry.module.startswith("rl_agents.")
    ):
        if entries.setdefault(entry.name, entry).value != entry.value:
            warnings.warn(
                f"The agent plugin {entry.value} is ignored: the name {entry.name!r} is taken.", stacklevel=2
            )
    return entries


@cache
def available_agents() -> dict[str, Any]:
    """Every agent that imports, by name. Each one that does not gets one warning."""
    return {name: source for name in agent_entries() if (source := _if_it_imports(name))}


def agent_descriptions() -> dict[str, str]:
    """The first line of each one's docstring. Ours are read and not imported, which would wait for torch."""
    texts = {}
    for name, entry in agent_entries().items():
        if entry.module.startswith("rl_agents."):
            texts[name] = _docstrings_in(entry.module)[entry.attr]
        elif source := _if_it_imports(name):
            texts[name] = inspect.getdoc(source)
    return {name: (text or "").partition("\n")[0] for name, text in texts.items()}


def agent_named(name: str) -> Any:
    """What the plugin registered: an SB3 algorithm, a plain-Python agent class, or a factory function.

    A name such as "my_agent.py" or "my_agent.py:ClassName" runs that file, and gives its class.
    """
    if in_file := loading.split_file_name(name):
        in_file[0].stat()  # a missing file is not a broken one
        try:
            module = loading.run_file(in_file[0])
        except (Exception, SystemExit) as error:
            raise ValueError(f"{in_file[0]} is broken: {type(error).__name__}: {error}") from error
        return loading.agent_in(module, *in_file)
    if name not in agent_entries():
        raise ValueError(unknown_name("agent", name, agent_entries()))
    entry = agent_entries()[name]
    try:
        return _loaded(entry.name)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"The agent plugin {name!r} ({entry.value}) is broken: {type(error).__name__}: {error}"
        ) from error


def make(agent: str | Callable[..., Any], env: Any = None, seed: int | None = None, **params: Any) -> Any:
    """An agent by its plugin name, or from what a plugin would register. `env` may be an id or a file."""
    from rl_agents.agents.attached import usable_env
    from rl_agents.agents.base import Agent

    source = _algorithm(agent_named(agent) if isinstance(agent, str) else agent)
    env = None if env is None else usable_env(env)
    if not callable(source):
        raise ValueError(f"An agent is a name, a class or a function, not {source!r}.")
    build: Any = source
    if not inspect.isclass(source):
        return build(env, seed=seed, **params)
    return build(
        params.pop("policy", None if issubclass(source, Agent) else "MlpPolicy"), env, seed=seed, **params
    )


def load(path: Any, env: Any = None, *, agent: Any = None, **settings: Any) -> BaseAlgorithm:
    """A saved agent of any installed kind but SB3's own, whose files hold pickles.

    A saved file never names code to run, so `agent` gives the file or class of one that is not installed.
    """
    from rl_agents.agents import storage
    from rl_agents.agents.base import Agent

    manifest, _ = storage.read(path)
    if agent is not None:
        return _algorithm(agent_named(agent) if isinstance(agent, str) else agent).load(path, env, **settings)
    for source in filter(inspect.isclass, [*loading.agents_in_files(), *available_agents().values()]):
        if str(manifest.get("agent")).endswith(source.__name__):
            algorithm = _algorithm(source)
            if issubclass(algorithm, Agent) and algorithm._saved_name() == manifest["agent"]:
                return algorithm.load(path, env, **settings)
    raise storage.AgentFileError(
        f"{path} holds a {manifest.get('agent')} agent, and no installed plugin provides that. "
        'If it is in a file of your own, name that as the agent too: agent="my_agent.py".'
    )


@cache
def _docstrings_in(module: str) -> dict[str, str | None]:
    tree = ast.parse(Path(cast(Any, find_spec(module)).origin).read_text("utf-8"))
    definitions = (node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef))
    return {node.name: ast.get_docstring(node) for node in definitions}


@cache
def _if_it_imports(name: str) -> Any:
    try:
        return agent_named(name)
    except ValueError as error:
        warnings.warn(str(error), stacklevel=3)
        return None


@cache
def _loaded(name: str) -> Any:
    return agent_entries()[name].load()


def _algorithm(source: Any) -> Any:
    from stable_baselines3.common.base_class import BaseAlgorithm

    from rl_agents.custom.adapter import as_algorithm
    from rl_agents.custom.planner import as_plain_agent, is_planner

    source = as_plain_agent(source) if is_planner(source) else source
    return (
        as_algorithm(cast(Any, source))
        if inspect.isclass(source) and not issubclass(source, BaseAlgorithm)
        else source
    )
