"""Classical reinforcement learning agents behind Stable-Baselines3's interface."""
