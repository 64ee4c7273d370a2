"""What planning needs of an MDP: expected rewards, and where each action can lead."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Floats
from rl_agents.planning.model.dense import DenseModel
from rl_agents.planning.model.sparse import UNIT_ROUNDOFF, Model
from rl_envs.mdp import MDP

__all__ = ["UNIT_ROUNDOFF", "DenseModel", "Model", "model_of"]

MAX_REWARD = 1e100
# Up to here NumPy alone is quick, so a first answer need not load Numba.
_MOST_SMALL_STATES, _MOST_SMALL_OUTCOMES = 600, 100_000

_small_models: WeakKeyDictionary[MDP, Model] = WeakKeyDictionary()


def model_of(mdp: MDP) -> Model:
    """The planner's form of an MDP."""
    if (model := _small_models.get(mdp)) is not None:
        return model
    labels = mdp.state_labels  # not the MDP itself, which the cache must not keep alive
    reward = np.empty(mdp.legal.shape) if mdp.pair_reward is None else mdp.pair_reward.copy()
    model = (_listed if mdp.matrix is None else _dense)(mdp, reward, lambda state: labels.names[state])
    size = mdp.reward_size
    if mdp.pair_reward is None:
        size = max(model.runner(kernels.average).over(reward.size, mdp.probability, mdp.reward))
    if size > MAX_REWARD:
        raise ValueError(f"Rewards beyond ±{MAX_REWARD:g} are too large to plan with.")
    if model.is_small:
        _small_models[mdp] = model
    return model


def _listed(mdp: MDP, reward: Floats, name_of: Callable[[int], str]) -> Model:
    ends, weight = np.zeros(reward.shape, bool), mdp.probability
    if np.count_nonzero(mdp.terminated):
        ending = mdp.terminated.nonzero()[0]
        ends.put(mdp.offsets.searchsorted(ending, "right") - 1, True)
        weight = weight.copy()
        weight[ending] = 0
    is_small = mdp.n_states <= _MOST_SMALL_STATES and weight.size <= _MOST_SMALL_OUTCOMES
    return Model(reward, ends, (mdp.offsets.astype(np.uint32), mdp.next_state, weight), name_of, is_small)


def _dense(mdp: MDP, reward: Floats, name_of: Callable[[int], str]) -> Model:
    assert mdp.matrix is not None
    matrix, ends = mdp.matrix, np.zeros(reward.shape, bool)
    row = np.full(reward.size, len(matrix), np.uint32)
    row[mdp.legal.ravel()] = mdp.matrix_row
    if np.count_nonzero(mdp.terminal):
        ends[mdp.legal] = (matrix[:, mdp.terminal].sum(axis=1) > 0)[mdp.matrix_row]
        matrix = matrix * ~mdp.terminal
    is_small = len(mdp.matrix_row) * mdp.n_states <= _MOST_SMALL_OUTCOMES
    return DenseModel(reward, ends, (matrix, row), name_of, is_small)
