"""The settings that give SB3's algorithms a fair chance, for runs of about 50,000 steps."""

from typing import Any

from stable_baselines3.common.utils import LinearSchedule

Settings = dict[str, Any]

FINITE = "finite"  # any world whose observation is a state's number, or a few such numbers
MAZE = "Course/GhostMaze"
CARTPOLE = "CartPole"


def _falling(first: float, last: float = 0.0) -> LinearSchedule:
    return LinearSchedule(first, last, end_fraction=1.0)


# Large, rare updates: a step of SB3's training costs much the same at any batch size.
_DQN_FINITE: Settings = {
    "policy_kwargs": {"net_arch": [64, 64]},
    "learning_rate": _falling(3e-3),
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "batch_size": 256,
    "train_freq": 32,
    "target_update_interval": 250,
    "exploration_fraction": 0.8,
    "exploration_final_eps": 0.1,
}

# By algorithm and world. A world that is not listed gets SB3's own defaults.
SETTINGS: dict[str, dict[str, Settings]] = {
    "DQN": {
        FINITE: _DQN_FINITE,
        MAZE: _DQN_FINITE,
        # From RL Baselines3 Zoo.
        CARTPOLE: {
            "policy_kwargs": {"net_arch": [256, 256]},
            "learning_rate": 2.3e-3,
            "buffer_size": 100_000,
            "learning_starts": 1000,
            "batch_size": 64,
            "train_freq": 256,
            "gradient_steps": 128,
            "target_update_interval": 10,
            "exploration_fraction": 0.16,
            "exploration_final_eps": 0.04,
        },
    },
    "PPO": {},
    "A2C": {},
}
