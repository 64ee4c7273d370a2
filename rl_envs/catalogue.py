"""The ids of the built-in worlds. Everything is registered by string, so this imports none of them."""

from functools import partial

import gymnasium as gym

# The published worlds have no time limit of their own. These are there so that an untrained agent's
# evaluation ends, and are long enough to leave the textbooks' experiments as they are.
TIME_LIMITS = {
    "Chain": 100,
    "GridAE": 100,
    "IcySpider": 100,
    "Book": 200,
    "Bridge": 200,
    "Discount": 200,
    "FourByThree": 200,
    "RacingCar": 100,
    "SmallGrid": 1000,
    "RandomWalk": 1000,
    "Windy": 5000,
    "Cliff": 1000,
    "DynaMaze": 5000,
    "MaximizationBias": 100,
    "ShortCorridor": 1000,
    "RiverSwim": 5000,
    "TenArmedBandit": 100,
    "AdBandit": 100,
    "Teleports": 100,
    "Gambler": 1000,
    "CarRental": 100,
    "Racetrack": 5000,
    "AccessControl": 5000,
    "Baird": 1000,
    "Forest": 100,
    "Inventory": 200,
    "DeepSea": 1000,
}
RANDOM_WORLDS = ("TenArmedBandit", "DeepSea")
# Our envs check their actions and the order of calls for themselves, faster than Gymnasium's wrappers.
_register = partial(gym.register, disable_env_checker=True, order_enforce=False)


def register() -> None:
    """Tell Gymnasium of every built-in world."""
    for name, time_limit in TIME_LIMITS.items():
        _register(
            f"Course/{name}-v0",
            entry_point="rl_envs.worlds:make_env",
            vector_entry_point="rl_envs.worlds:make_vector_env",
            kwargs={"source": name} | ({"world_seed": 0} if name in RANDOM_WORLDS else {}),
            max_episode_steps=time_limit,
        )
    _register("Course/GhostMaze-v0", entry_point="rl_envs.maze.env:GhostMaze", max_episode_steps=500)
