"""This module runs inside every `import gymnasium`, so it registers by string and imports nothing heavy."""

import gymnasium as gym


def register():
    gym.register("Lily/Pond-v0", entry_point="lily_pond.pond:make", max_episode_steps=50)
