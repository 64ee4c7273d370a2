"""Fill in `q_value` and `update`, then run:  course-rl check approximate_q.py"""

import numpy as np


class MyApproximateQ:
    def __init__(self, features, n_features, gamma, rng, learning_rate=0.1, epsilon=0.1):
        """`features(state, action)` gives an array of `n_features` numbers."""
        self.features, self.weights = features, np.zeros(n_features)
        self.gamma, self.rng, self.learning_rate, self.epsilon = gamma, rng, learning_rate, epsilon

    def q_value(self, state, action):
        raise NotImplementedError("Add up each weight times its feature.")

    def act(self, state, actions):
        """ε-greedy among the legal `actions`, with ties broken at random."""
        if self.rng.random() >= self.epsilon:
            best = max(self.q_value(state, action) for action in actions)
            actions = [action for action in actions if self.q_value(state, action) == best]
        return self.rng.choice(actions)

    def update(self, step):
        """`step` has state, action, reward, next_state, next_actions, terminated and truncated."""
        raise NotImplementedError("Move each weight by the error times its feature.")
