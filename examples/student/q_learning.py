"""Fill in `update`, then run:  course-rl check q_learning.py"""


class MyQLearning:
    def __init__(self, n_states, n_actions, gamma, rng, learning_rate=0.1, epsilon=0.3):
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.gamma, self.rng, self.learning_rate, self.epsilon = gamma, rng, learning_rate, epsilon

    def q_value(self, state, action):
        return self.q[state][action]

    def act(self, state, actions):
        """ε-greedy among the legal `actions`, with ties broken at random."""
        if self.rng.random() >= self.epsilon:
            best = max(self.q[state][action] for action in actions)
            actions = [action for action in actions if self.q[state][action] == best]
        return self.rng.choice(actions)

    def update(self, step):
        """`step` has state, action, reward, next_state, next_actions, terminated and truncated."""
        raise NotImplementedError("Move Q(step.state, step.action) towards its target.")
