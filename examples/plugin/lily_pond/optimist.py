"""A plain-Python agent: no Numba, no SB3, and no import of course-rl."""


class Optimist:
    """Greedy Q-learning that explores only because every value starts out high."""

    def __init__(self, n_states, n_actions, gamma, rng, learning_rate=0.5, hope=20.0):
        self.q = [[hope] * n_actions for _ in range(n_states)]
        self.gamma, self.rng, self.learning_rate = gamma, rng, learning_rate

    def act(self, state, actions):
        best = max(self.q[state][action] for action in actions)
        return self.rng.choice([action for action in actions if self.q[state][action] == best])

    def update(self, step):
        future = (
            0 if step.terminated else max(self.q[step.next_state][action] for action in step.next_actions)
        )
        error = step.reward + self.gamma * future - self.q[step.state][step.action]
        self.q[step.state][step.action] += self.learning_rate * error

    def q_value(self, state, action):
        return self.q[state][action]
