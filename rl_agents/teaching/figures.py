"""`figure`: a world's values, Q-values or policy as a clean picture, for a slide or a handout."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from rl_agents import planning
from rl_agents.planning.arrays import Floats
from rl_agents.planning.inputs import World, checked_values
from rl_agents.planning.methods import TEXTBOOK_METHODS, checked_method
from rl_agents.planning.policies import Policy
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.layout import as_probabilities, laid_out
from rl_agents.teaching.state_names import cell_finder, with_cells_found
from rl_agents.teaching.world_picture import MOST_CELLS, world_picture
from rl_envs import MDP
from rl_envs.support.validation import one_of, whole_number

LAYERS = ("values", "q-values", "policy", "world")
MOST_NODES, MOST_SWEEPS = 25, 100_000


def figure(
    world: World,
    show: str | Sequence[str] | None = None,
    *,
    sweep: int | None = None,
    method: str = "value-iteration",
    gamma: float | None = None,
    values: ArrayLike | None = None,
    q_values: ArrayLike | None = None,
    policy: Policy | None = None,
) -> Picture:
    """A picture with no agent and no caption on it, to `save` as SVG, PDF or PNG.

    Args:
        world: A grid of up to 2,500 cells, or any other world of up to 25 states.
        show: "values", "q-values" or "policy", a list of them, or "world" for the problem itself. By
            default it is what you give below, or else the values and the policy.
        sweep: Show the state of `method` after so many sweeps. By default, the optimum.
        method: Any method of `sweeps`. "policy-evaluation" evaluates `policy`, or else uniform play.
        gamma: The discount, if it is not the world's own.
        values: Your own values by state, such as an agent's.
        q_values: Your own Q-values, by state and action.
        policy: Your own policy: actions by state, probabilities, or a dict of names.

    Example:
        >>> figure("book", "values", sweep=2).tables()[0].cells()[1]
        ['row 0', '0', '0', '0.72', '1']
    """
    layout = laid_out(world)
    mdp = layout.mdp
    if not layout.is_a_grid_within(MOST_CELLS) and mdp.n_states > MOST_NODES:
        raise ValueError(
            f"A figure shows a grid of up to {MOST_CELLS:,} cells, or another world of up to {MOST_NODES} "
            f"states. This one has {mdp.n_states:,} states. `solve` can plot larger ones."
        )
    method = checked_method(method, (*TEXTBOOK_METHODS, "policy-evaluation"))
    own = {"values": values, "q-values": q_values, "policy": policy}
    evaluates = method == "policy-evaluation"
    chosen = [layer for layer, data in own.items() if data is not None and not evaluates]
    layers = [show] if isinstance(show, str) else list(show or chosen or ("values", "policy"))
    layers = [one_of("show", layer, LAYERS) for layer in layers]
    if layers == ["world"]:
        return world_picture(layout)

    v = None if values is None else checked_values(mdp, values)
    q = None if q_values is None else checked_values(mdp, q_values, by_action=True)
    policy = with_cells_found(policy, cell_finder(mdp.state_names, layout.coordinates))
    probabilities = None if policy is None else as_probabilities(mdp, policy)
    if (v is not None or q is not None) and sweep is not None:
        raise ValueError("Give your own values or a sweep, not both.")
    if q is not None:
        v = np.where(mdp.legal, q, -np.inf).max(axis=1) if v is None else v
    elif v is not None:
        q = _q_from(mdp, gamma, v)
    elif layers != ["policy"] or probabilities is None or sweep is not None:
        v, q = _planned(mdp, method, gamma, sweep, probabilities)
    preferences = probabilities if probabilities is not None and not evaluates and sweep is None else q
    return world_picture(
        layout,
        v if "values" in layers else None,
        q if "q-values" in layers else None,
        preferences if "policy" in layers else None,
        numbered=False,
    )


def _planned(
    mdp: MDP, method: str, gamma: float | None, sweep: int | None, policy: Floats | None
) -> tuple[Floats, Floats]:
    """V and Q after a sweep, or in the limit. With no sweep, a policy stands for its own values."""
    if method == "policy-evaluation" and policy is None:
        policy = mdp.legal / mdp.legal.sum(axis=1, keepdims=True)
    if sweep is None and policy is None:
        solution = planning.solve(mdp, gamma)
        return solution.values, solution.q_values
    if sweep is None and policy is not None:
        values = planning.policy_values(mdp, policy, gamma)
        return values, _q_from(mdp, gamma, values)
    iterates = planning.sweeps(mdp, method, gamma, policy=policy)
    last = deque(islice(iterates, whole_number("sweep", sweep, 0, MOST_SWEEPS)), maxlen=1)
    if not last:
        return np.zeros(mdp.n_states), np.zeros(mdp.legal.shape)
    if method == "policy-evaluation":  # as in the textbook: the policy that is greedy for these very values
        return last[0].values, _q_from(mdp, gamma, last[0].values)
    return last[0].values, last[0].q_values


def _q_from(mdp: MDP, gamma: float | None, values: Floats) -> Floats:
    """Q, by looking one step ahead to the `values`."""
    return next(planning.sweeps(mdp, "value-iteration", gamma, values)).q_values
