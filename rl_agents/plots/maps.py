"""Learned values and greedy policies on the world itself, beside the exact solution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

import rl_envs
from rl_agents.experiments.group import Group
from rl_agents.planning import solve
from rl_agents.plots.curves import by_world
from rl_agents.plots.style import Picture, as_text, image_panels
from rl_envs.drawing import Overlay, picture

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_COLUMNS = 3
_INCHES_WIDE = 4.2


def maps(results: Results, env: str | None = None, world: Any = None) -> Picture:
    """Each agent's median seed. `world` is for loaded results of a world that has no registered id."""
    worlds = by_world(results, env)
    if len(worlds) > 1:
        raise ValueError(f"Maps show one world. Choose it with env=: {', '.join(map(repr, worlds))}.")
    [groups] = worlds.values()
    setup = groups[0].setup
    if not setup.mapped_states:
        raise ValueError(
            "Maps need a world with a model, of up to 2,500 states, that is the same in every run."
        )
    shown = _world(results, groups[0], world)
    is_timed = setup.gamma == 1 and setup.time_limit and np.isnan(groups[0].finals()["regret"]).all()
    best = solve(shown, setup.gamma, horizon=setup.time_limit if is_timed else None)
    limit = float(abs(best.values).max()) or 1.0
    start = f"Start value {best.start_value:.4g}"
    overlays = {"Optimum": Overlay(best.values, policy=best.policy, limit=limit, title=start)}
    for group in groups:
        values = group.finals()["value"]
        median = np.argsort(np.nan_to_num(values, nan=-np.inf), kind="stable")[(len(values) - 1) // 2]
        record = group.records[median]
        worth = "loops for ever" if np.isnan(values[median]) else f"exact value {values[median]:.4g}"
        learned = record["values"] if np.isfinite(record["values"]).any() else None
        title = f"{group.setup.agent}, seed\N{NO-BREAK SPACE}{record['seed']}"
        overlays[title] = Overlay(
            learned, policy=record["policy"], limit=limit, title=f"Median seed: {worth}"
        )
    images = [picture(shown, overlay) for overlay in overlays.values()]
    height, width, _ = images[0].shape
    columns = 2 if len(overlays) in (2, 4) else _COLUMNS
    titles = [as_text(title, 44) for title in overlays]
    size = (
        _INCHES_WIDE,
        _INCHES_WIDE * height / width + 0.5 + 0.18 * max(title.count("\n") for title in titles),
    )
    figure, panels = image_panels(images, columns, size)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title)
    return figure


def _world(results: Results, group: Group, given: Any) -> Any:
    setup = group.setup
    if given is not None:
        return given if isinstance(given, gym.Env) else rl_envs.make(given)
    if setup.env in results.worlds:
        return results.worlds[setup.env].make(0)
    # Only a registered id: a name in a file must not be able to import a module or open a path.
    if setup.env_id in gym.registry:
        return rl_envs.make(setup.env_id, **setup.env_options)
    raise ValueError(f"Results do not hold the world itself. Pass {setup.env} again, as world=.")
