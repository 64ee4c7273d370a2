"""What is known of a finished run, by state and action of the world's model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rl_agents.component import Array
from rl_envs.mdp import MDP


@dataclass(frozen=True, eq=False)
class RunFacts:
    """`diagnose` takes these in place of an agent. It skips the checks that need a fact that is left out.

    Args:
        mdp: The world's model.
        gamma: The discount that the run learned with.
        policy: [state]: the greedy action at the end.
        time_limit: The most steps in an episode.
        q_values: [state, action] at the end.
        visits: [state, action]: how often each was taken.
        epsilon: ε at even intervals, from the start of the run to its end. One number if it was constant.
        step_size: α at the end: one number, or [state, action].
        on_policy: Whether it learns the value of its exploring policy, as SARSA does.
        features: [state, action, feature], for a linear function: Q is this array times the weights.
        cells: [state]: its row and column, where the world is a grid.
        kind: Whose settings the advice is to name: ours, those of SB3's DQN, or nobody's.
        world_gamma: The world's own discount, if it has one.
    """

    mdp: MDP
    gamma: float
    policy: Array
    time_limit: int | None = None
    q_values: Array | None = None
    visits: Array | None = None
    epsilon: Sequence[float] = ()
    step_size: float | Array | None = None
    on_policy: bool = False
    features: Array | None = None
    cells: Array | None = None
    kind: Literal["table", "linear", "policy search", "dqn", "other"] = "other"
    world_gamma: float | None = None
