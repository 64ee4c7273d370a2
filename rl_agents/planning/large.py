"""Linear systems that are too big for a dense matrix."""

import numpy as np

from rl_agents.planning.model import Floats, Model


def solve_chain(chain: Model, gamma: float, guess: Floats | None) -> Floats:
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    n = chain.n_states
    moves = sparse.csr_array((gamma * chain.weight, chain.next_state, chain.offsets), shape=(n, n))
    return np.asarray(spsolve(sparse.eye_array(n, format="csr") - moves, chain.reward[:, 0]))
