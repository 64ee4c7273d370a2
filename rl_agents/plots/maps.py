"""Each agent's learned values and greedy policy, beside the exact solution."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import gymnasium as gym
import numpy as np

import rl_envs
from rl_agents.component import Array
from rl_agents.experiments.group import Group
from rl_agents.planning import UnboundedValuesError, solve
from rl_agents.planning.inputs import Opened, World, opened
from rl_agents.plots.coordinates import Layout, layout_of
from rl_agents.plots.curves import by_world
from rl_agents.plots.solutions import draw_policy, draw_values
from rl_agents.plots.style import Picture, as_text, image_panels
from rl_envs.drawing import Overlay, colour_range, picture
from rl_envs.mdp import MDP

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_COLUMNS = 3
_INCHES_WIDE = 4.2


class _Map(NamedTuple):
    title: str
    caption: str
    values: Array | None
    policy: Array


def maps(results: Results, env: str | None = None, world: World | None = None) -> Picture:
    """Each agent's median seed. `world` is for loaded results of a world that has no registered id."""
    worlds = by_world(results, env)
    if len(worlds) > 1:
        raise ValueError(f"Maps show one world. Choose it with env=: {', '.join(map(repr, worlds))}.")
    [groups] = worlds.values()
    if not all(group.can_be_mapped for group in groups):
        raise ValueError(
            "Maps need a world with a model, of up to 2,500 states, that is the same in every run."
        )
    found = _world(results, groups[0], world)
    every = [_optimum(found.mdp, groups[0]), *map(_median_seed, groups)]
    layout = None if found.has_map else layout_of(found.mdp)
    return _on_axes(found.mdp, layout, every) if layout else _on_the_world(found, every)


def _optimum(mdp: MDP, group: Group) -> _Map:
    """With no time limit if that can be, since the agents' values have none."""
    setup, title = group.setup, "Optimum" if mdp.exact else "Optimum of the estimated model"
    if setup.criterion == "average":
        best = solve(mdp, criterion="average")
        return _Map(title, f"Gain {best.gain:.4g}", best.values, best.policy)
    try:
        best = solve(mdp, setup.gamma)
    except UnboundedValuesError:
        best = solve(mdp, setup.gamma, horizon=setup.time_limit or None)
    return _Map(title, f"Start value {group.records['optimum'][0]:.4g}", best.values, best.policy)


def _median_seed(group: Group) -> _Map:
    values = group.finals["value"]
    median = np.argsort(np.nan_to_num(values, nan=-np.inf), kind="stable")[(len(values) - 1) // 2]
    record = group.records[median]
    kind = "exact" if record["exact"] else "estimated"
    name = "gain" if group.setup.criterion == "average" else "value"
    worth = "no finite value" if np.isnan(values[median]) else f"{kind} {name} {values[median]:.4g}"
    learned = record["values"] if np.isfinite(record["values"]).any() else None
    title = f"{group.setup.agent}, seed\N{NO-BREAK SPACE}{record['seed']}"
    return _Map(title, f"Median seed: {worth}", learned, record["policy"])


def _on_the_world(world: Opened, every: list[_Map]) -> Picture:
    """As the workbench draws a grid or a graph."""
    assert every[0].values is not None
    limit = colour_range(every[0].values)
    overlays = [Overlay(each.values, policy=each.policy, limit=limit, title=each.caption) for each in every]
    images = [picture(world.drawn, overlay) for overlay in overlays]
    height, width, _ = images[0].shape
    titles = [as_text(each.title, 44) for each in every]
    room_for_titles = 0.5 + 0.18 * max(title.count("\n") for title in titles)
    size = _INCHES_WIDE, _INCHES_WIDE * height / width + room_for_titles
    figure, panels = image_panels(images, 2 if len(every) in (2, 4) else _COLUMNS, size)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title)
    return figure


def _on_axes(mdp: MDP, layout: Layout, every: list[_Map]) -> Picture:
    """For states that are numbers, or tuples of them: a row for each agent, of its values and its policy."""
    figure = Picture(figsize=(2 * (2.8 * len(layout.panels) + 1.6), 3.1 * len(every)), layout="constrained")
    for row, each in zip(figure.subfigures(len(every), 1, squeeze=False)[:, 0], every, strict=True):
        row.suptitle(as_text(f"{each.title}. {each.caption}", 90), fontsize=11)
        left, right = row.subfigures(1, 2)
        if each.values is not None:
            label = "value" if each is every[0] else "its estimate of the value"
            draw_values(left, layout, each.values, label)
        draw_policy(right, layout, mdp, each.policy)
    return figure


def _world(results: Results, group: Group, chosen: World | None) -> Opened:
    setup = group.setup
    if chosen is not None:
        return opened(chosen)
    if (world := results.worlds.get(setup.env)) is not None:
        mdp, _, grid = world.scorer.world
        if not world.scorer.reader.is_numbered_alike:
            return Opened(mdp, grid)
        with world.fresh(0) as env:
            return opened(env)
    # Only a registered id: a name in a file must not be able to import a module or open a path.
    if setup.env_id in gym.registry:
        return opened(rl_envs.make(setup.env_id, **setup.env_options))
    raise ValueError(f"Results do not hold the world itself. Pass {setup.env} again, as world=.")
