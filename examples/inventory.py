"""An ordinary Gymnasium env, with only reset and step.

Try `course-rl solve examples/inventory.py:Inventory`.
"""

import gymnasium as gym


class Inventory(gym.Env):
    """Each day: order stock, meet a random demand, and pay to hold what is left. No episode ends."""

    def __init__(self, capacity=20, mean_demand=5):
        self.capacity, self.mean_demand = capacity, mean_demand
        self.observation_space = gym.spaces.Discrete(capacity + 1)  # the stock
        self.action_space = gym.spaces.Discrete(capacity + 1)  # the order

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = 0
        return self.stock, {}

    def step(self, action):
        order = min(action, self.capacity - self.stock)
        cost = 2 * order + 5 if order > 0 else 0
        demand = self.np_random.poisson(self.mean_demand)
        sold = min(self.stock + order, demand)  # demand that is not met is lost
        self.stock += order - sold
        return self.stock, 4 * sold - cost - 0.2 * self.stock, False, False, {}
