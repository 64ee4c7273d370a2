"""Sutton and Barto, example 4.2: policy iteration on Jack's car rental."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.plots.style import panels
from rl_agents.reproduce.checks import Reproduction, exactly


def reproduce() -> Reproduction:
    mdp = rl_envs.MDP.from_env(rl_envs.make("Course/CarRental-v0"))
    move_none = np.full(mdp.n_states, mdp.action_index(0))
    sweeps = list(rl_agents.sweeps(mdp, "policy-iteration", policy=move_none))
    policies = [move_none, *(sweep.policy for sweep in sweeps[:-1])]  # the last sweep changes nothing
    checks = [
        exactly("V*(0, 0), V*(20, 20)", sweeps[-1].values[[0, -1]], "421.414 636.990"),
        exactly("policies, from moving none", len(policies), "5"),
    ]
    figure, grid = panels(2, 3)
    for index, (axes, policy) in enumerate(zip(grid.flat, policies, strict=False)):
        moved = np.array(mdp.actions)[policy].reshape(21, 21)
        image = axes.imshow(moved, origin="lower", cmap="RdBu", vmin=-5, vmax=5)
        axes.set_title(f"π{index}")
    figure.colorbar(image, ax=grid[0, 2], label="cars moved to the second lot")
    figure.colorbar(grid[1, 2].imshow(sweeps[-1].values.reshape(21, 21), origin="lower"))
    grid[1, 2].set_title("V*")
    for axes in grid.flat:
        ticks = range(0, 21, 5)
        axes.set(xlabel="cars in the second lot", ylabel="cars in the first lot", xticks=ticks, yticks=ticks)
        axes.grid(False)
    return checks, figure
