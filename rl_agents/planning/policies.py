"""The ways of giving a policy, brought to one array."""

from collections.abc import Mapping
from itertools import compress
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.planning.arrays import Floats, PolicyArray, chosen
from rl_agents.planning.asking import Asker
from rl_agents.planning.loops import can_reach
from rl_agents.planning.model import model_of
from rl_envs.building.translation import Translation
from rl_envs.env import MDPEnv
from rl_envs.mdp import MDP, PROBABILITY_TOLERANCE


class Predicts(Protocol):
    """An agent of ours or of SB3's."""

    def predict(self, *args: Any, **keywords: Any) -> Any: ...


Policy = ArrayLike | Mapping[Any, Any] | Predicts


def checked_policy(mdp: MDP, policy: Policy, step: int | None = None) -> PolicyArray:
    """Actions [s] or probabilities [s, a], with each illegal action replaced by the one that it acts as.

    `step` is for a Solution with a horizon.
    """
    if hasattr(policy, "predict"):
        policy = _agents_policy(mdp, Asker(policy, step))
    if isinstance(policy, str) and policy == "uniform":
        policy = mdp.mask / mdp.mask.sum(axis=1, keepdims=True)
    array = _named_policy(mdp, policy) if isinstance(policy, Mapping) else np.asarray(policy)
    checked = _as_legal(mdp, array)
    if mdp.source is not None:  # nobody knows what a masked action does in a user's own env
        is_masked = (
            ~chosen(mdp.legal, array.astype(np.int64))
            if array.ndim == 1
            else (array * ~mdp.legal).any(axis=1)
        )
        is_masked &= ~mdp.terminal
        if (
            is_masked.any()
            and can_reach(model_of(mdp).following(checked), is_masked[:, None])[mdp.start > 0].any()
        ):
            raise ValueError(
                "The policy takes actions that the env masks, which its model does not cover, "
                f"as in state {mdp.state_names[is_masked.argmax()]!r}."
            )
    return checked


def _agents_policy(mdp: MDP, asker: Asker) -> PolicyArray:
    """An agent knows names or observations, which need not be numbered as the model's states are."""
    names = mdp.state_names, mdp.action_names
    if asker.is_a_solution and asker.has_names(*names):
        return asker.table()
    if mdp.source is None and mdp.states != range(mdp.n_states):
        is_named = asker.numbers_otherwise(*names)
    else:  # its names are indices or an env's observations. Those of our own envs are indices too
        env = mdp.source and mdp.source.env
        is_named = asker.reorders(*names) and not (env and isinstance(env.unwrapped, MDPEnv))
    is_named = is_named or asker.has_names(*names) or asker.is_from_a_log
    chances = _by_names(mdp, asker) if is_named else _by_observations(mdp, asker)
    return chances.argmax(axis=1) if (chances.max(axis=1) == 1).all() else chances


def _by_names(mdp: MDP, asker: Asker) -> Floats:
    choices = {
        name: asker.by_name(name, set(compress(mdp.action_names, mask)))
        for name, mask, is_terminal in zip(mdp.state_names, mdp.mask.tolist(), mdp.terminal, strict=True)
        if not is_terminal
    }
    return _named_policy(mdp, choices)


def _by_observations(mdp: MDP, asker: Asker) -> Floats:
    translation, chances = Translation(mdp), np.zeros(mdp.legal.shape)
    for state, observation in enumerate(translation.observations):
        if observation is None or mdp.terminal[state]:
            chances[state, mdp.acts_as[state, 0]] = 1
            continue
        for action, chance in asker.by_observation(observation, mdp.mask[state]).items():
            chances[state, translation.action_of(action)] = chance
    return chances


def _as_legal(mdp: MDP, array: Any) -> PolicyArray:
    if array.shape == (mdp.n_states,) and array.dtype.kind in "iu":
        if array.min() < 0 or array.max() >= mdp.n_actions:
            state = ((array < 0) | (array >= mdp.n_actions)).argmax()
            raise ValueError(
                f"The policy's action {array[state]} in state {mdp.state_names[state]!r} is out of range: "
                f"it must be from 0 to {mdp.n_actions - 1}."
            )
        return chosen(mdp.acts_as, array.astype(np.int64, copy=False))
    if array.shape != mdp.legal.shape or array.dtype.kind not in "biuf":
        raise ValueError(
            f"A policy is {mdp.n_states} whole-number actions, probabilities of shape {mdp.legal.shape}, "
            f"a dict by state, or an agent. This is {array.dtype} of shape {array.shape}."
        )
    totals = array.sum(axis=1, dtype=float)
    valid = (array >= 0).all(axis=1) & (abs(totals - 1) <= PROBABILITY_TOLERANCE)
    if not valid.all():
        state = valid.argmin()
        raise ValueError(
            f"In state {mdp.state_names[state]!r}, the policy's probabilities must be at least 0 and sum "
            f"to 1, but they are {array[state]}."
        )
    pairs = mdp.acts_as + np.arange(0, array.size, mdp.n_actions)[:, None]
    return np.bincount(pairs.ravel(), (array / totals[:, None]).ravel(), array.size).reshape(array.shape)


def _named_policy(mdp: MDP, policy: Mapping[Any, Any]) -> Floats:
    """[s, a]: from {state: action} or {state: {action: probability}}, by values, names or indices."""
    chances = np.zeros(mdp.legal.shape)
    left_out = np.ones(mdp.n_states, bool)
    for name, choice in policy.items():
        state = mdp.state_index(name)
        if not left_out[state]:
            raise ValueError(f"The policy gives state {mdp.state_names[state]!r} twice.")
        left_out[state] = False
        is_listed = isinstance(choice, list | tuple | np.ndarray) and np.shape(choice) == (mdp.n_actions,)
        if is_listed and not (isinstance(choice, tuple) and choice in mdp.actions):
            choice = dict(zip(mdp.action_names, choice, strict=True))
        for action, chance in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
            if not isinstance(chance, Real):
                raise ValueError(f"In state {name!r}, the probability {chance!r} is not a number.")
            chances[state, _action_index(mdp, state, action)] += chance
    undecided = np.flatnonzero(left_out & ~mdp.terminal & (mdp.legal.sum(axis=1) > 1)).tolist()
    if undecided:
        others = f", nor for {len(undecided) - 1:,} more" if len(undecided) > 1 else ""
        raise ValueError(
            f"The policy gives no action for state {mdp.state_names[undecided[0]]!r}{others}. "
            "Only a state with no choice of action may be left out."
        )
    chances[left_out, mdp.acts_as[left_out, 0]] = 1
    return chances


def _action_index(mdp: MDP, state: int, action: Any) -> int:
    if isinstance(action, str) and action == mdp.action_name(state, 0):  # which may be the exit
        return 0
    try:
        return mdp.action_index(action)
    except ValueError as error:
        raise ValueError(
            f"The policy's action in state {mdp.state_names[state]!r} is wrong: {error}"
        ) from None
