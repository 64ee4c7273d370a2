"""From what the user names to a bench, and from there to a window, a file or a picture."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
from PIL import Image

import rl_envs
from rl_agents import registry
from rl_agents.evaluation.own_env import single_env, training_env
from rl_agents.evaluation.playing import ready_to_play
from rl_agents.planning import Solution
from rl_agents.tasks.spaces import is_finite
from rl_agents.training.learner import Learner
from rl_agents.workbench import estimates
from rl_agents.workbench.bench import MODES, Bench
from rl_agents.workbench.world import World
from rl_envs import drawing
from rl_envs.env import DrawnEnv
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

DEFAULT_STEPS = 50_000
_SIDES = 200, 2560
File = str | os.PathLike[str]
AnyWorld = gym.Env | rl_envs.MDP | File


def view(
    world: AnyWorld,
    agent: object = None,
    *,
    load: File | None = None,
    mode: str | None = None,
    show: str = "values",
    exact: bool = False,
    steps: int | None = None,
    save: File | None = None,
    overwrite: bool = False,
    size: tuple[int, int] | None = None,
    seed: int | None = 0,
    **settings: object,
) -> Learner | BaseAlgorithm | Solution:
    """Open the workbench or, with `save`, write a PNG or a GIF.

    Args:
        world: An env, an id, a short name, a file or an MDP.
        agent: A name, a class, an agent that is already made, or a `Solution`. By default one that suits.
        load: The file of a saved agent.
        mode: "learn", "replay", "value-iteration" or "policy-iteration".
        show: "values", "q", "visits", "error" or "world".
        exact: Whether to show the exact solution beside the agent.
        steps: Schedules run their course over this many steps, and a file shows that much training.
            By default it is 50,000 for a new agent, and none for one that is loaded or handed over.
        save: A file whose name ends in .png or .gif. No window is opened.
        overwrite: Whether `save` may replace a file.
        size: The width and height, in pixels.
        seed: Seeds a new agent and its env.
        settings: These go to a new agent.

    Returns:
        The agent as it then is. One of ours that was made here is a `Learner`.

    Example:
        >>> view("chain", "sarsa", steps=100, save="chain.png").num_timesteps
        100
    """
    is_ready_made = hasattr(agent, "predict") and not isinstance(agent, type)
    mode = mode or ("replay" if load or isinstance(agent, Solution) else "learn")
    if mode not in MODES:
        raise ValueError(unknown_name("mode", mode, MODES))
    if is_ready_made and (load or settings):
        raise ValueError("An agent that is already made takes no load= and no settings.")
    horizon = DEFAULT_STEPS if steps is None else whole_number("steps", steps)
    if size is not None:
        width, height = (whole_number("Each side of size", side, *_SIDES) for side in size)
        size = width, height
    _check_output(save, overwrite)

    def build(place: World) -> Any:
        return agent if is_ready_made else _agent(agent, load, place, seed, settings)

    with _borrowed(world, agent if is_ready_made else None) as env:
        bench = Bench(World(env), build, horizon)
        try:
            bench.show(show)
            if exact:
                bench.compare()
            if save:
                from rl_agents.workbench import recording

                trained = 0 if steps is None and (load or is_ready_made) else horizon
                recording.record(bench, mode, trained, Path(save), size, seed)
            else:
                from rl_agents.workbench.window import Window

                if mode == "replay":
                    bench.replay()
                else:
                    bench.switch(mode)
                Window(bench).run(size)
        finally:
            bench.trainer.release()
    return bench.trainer.agent


def picture(
    agent: Learner | BaseAlgorithm | Solution,
    world: AnyWorld | None = None,
    show: str = "values",
    size: tuple[int, int] | None = None,
) -> Image.Image:
    """Draw what any agent has learned of a finite world.

    Args:
        agent: One of ours, one of SB3's, or a `Solution`.
        world: The world to draw. By default the agent's own env.
        show: "values", "q", "visits", "error" or "world".
        size: The width and height, in pixels.

    Returns:
        A Pillow image, which a notebook shows by itself.
    """
    if isinstance(agent, Solution):
        current = estimates.of_solution(agent)
        current.check_shows(show, agent)
        overlay = current.overlay(show, True, agent, "Solution" if agent.exact else "An estimate")
        return Image.fromarray(drawing.picture(agent.world.drawn, overlay, size))
    if world is None:
        world = single_env(agent)
    place = World(world if isinstance(world, gym.Env) else rl_envs.make(world))
    if not place.scene or place.observation_space != agent.observation_space:
        raise ValueError(
            f"{place.name} has no table of this agent's states. Use view(world, agent, save=...)."
        )
    agent = ready_to_play(agent, place.env)
    current, exact = estimates.of_agent(agent, place), place.exact(agent.gamma)  # type: ignore[union-attr]
    current.check_shows(show, exact)
    overlay = current.overlay(show, True, exact, type(agent).__name__)
    if show != "error":  # with no exact solution beside it, the scale is free to fit the agent's own numbers
        overlay = replace(overlay, limit=None)
    return Image.fromarray(drawing.picture(place.scene, overlay, size))


def _check_output(save: File | None, overwrite: bool) -> None:
    if save is None:
        from rl_envs.drawing.screen import has_display

        if not has_display():
            raise ValueError(
                "There is no display to open a window on. "
                "Write a file with --save learning.gif or --save values.png (in Python, save=...)."
            )
    elif Path(save).suffix.lower() not in (".png", ".gif"):
        raise ValueError(f"The file's name must end in .png or .gif, unlike {Path(save).name!r}.")
    elif Path(save).exists() and not overwrite:
        raise ValueError(f"{save} exists already. Choose another name, or add --overwrite (overwrite=True).")


def _agent(source: Any, load: File | None, world: World, seed: int | None, settings: dict[str, Any]) -> Any:
    if load and source is None:
        return registry.load_learner(load, world.env, **settings)
    agent = registry.make_learner(
        source or _default_agent(world), world.env, seed, **({} if load else settings)
    )
    if load:  # SB3's files hold pickles, so they are opened only for an agent that is named
        agent = type(agent).load(load, training_env(agent), **settings)
        if not isinstance(agent, Learner):
            from stable_baselines3.common.logger import Logger

            agent.set_logger(Logger(None, []))  # or else learn() leaves an empty temporary folder
    return agent


def _default_agent(world: World) -> str:
    if not world.n_actions:
        return "ppo"
    if world.is_maze:
        return "linear-q"
    return "q-learning" if is_finite(world.observation_space) else "neural-q"


@contextmanager
def _borrowed(world: Any, agent: Any) -> Iterator[gym.Env]:
    """An env that gives frames only when asked. Afterwards the user's env and agent are wired as before."""
    env = world if isinstance(world, gym.Env) else rl_envs.make(world)
    core, own_mode = env.unwrapped, env.unwrapped.render_mode
    own_env = agent and training_env(agent)
    draws_itself = not isinstance(core, DrawnEnv) and "rgb_array" in core.metadata.get("render_modes", ())
    core.render_mode = "rgb_array" if draws_itself else None
    try:
        yield env
    finally:
        core.render_mode = own_mode
        if own_env is not None:
            agent.set_env(own_env)
        if env is not world:
            env.close()
