"""The settings that give SB3's algorithms a fair chance, for runs of about 50,000 steps."""

from typing import Any

import numpy as np
from stable_baselines3.common.utils import LinearSchedule

from rl_envs.mdp import MDP

Settings = dict[str, Any]

FINITE = "finite"  # any world whose observation is a state's number, or a few such numbers
SPIDER = "Course/IcySpider"
MAZE = "Course/GhostMaze"
CARTPOLE = "CartPole"


def _falling(first: float) -> LinearSchedule:
    return LinearSchedule(first, 0.0, end_fraction=1.0)


_DQN_FINITE: Settings = {
    "learning_rate": _falling(2e-3),
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "batch_size": 128,
    "train_freq": 16,
    "target_update_interval": 100,
    "exploration_fraction": 0.4,
    "exploration_final_eps": 0.05,
}
# Long exploration, or the spider settles for the crumb. Large, rare updates, since one costs much the same
# at any batch size.
_DQN_COURSE: Settings = _DQN_FINITE | {
    "learning_rate": _falling(3e-3),
    "batch_size": 256,
    "train_freq": 32,
    "target_update_interval": 500,
    "exploration_fraction": 1.0,
    "exploration_final_eps": 0.1,
}
_DQN_MAZE: Settings = _DQN_FINITE | {
    "policy_kwargs": {"net_arch": [128]},
    "learning_rate": _falling(3e-3),
    "batch_size": 256,
    "n_steps": 3,
    "target_update_interval": 500,
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.02,
    "reward_scale": 0.3,
}
_PPO_FINITE: Settings = {
    "learning_rate": _falling(3e-3),
    "n_steps": 1024,
    "batch_size": 256,
    "n_epochs": 4,
    "ent_coef": 0.1,
}
_A2C_FINITE: Settings = {
    "learning_rate": _falling(3e-3),
    "n_steps": 128,
    "gae_lambda": 0.9,
    "normalize_advantage": True,
    "ent_coef": 0.1,
}

# By algorithm and world. A world that is neither listed nor finite gets SB3's own defaults.
SETTINGS: dict[str, dict[str, Settings]] = {
    "DQN": {
        FINITE: _DQN_FINITE,
        **dict.fromkeys(("Course/Chain", "Course/GridAE", SPIDER), _DQN_COURSE),
        MAZE: _DQN_MAZE,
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
    "PPO": {
        FINITE: _PPO_FINITE,
        SPIDER: _PPO_FINITE | {"ent_coef": 0.3},
        MAZE: _PPO_FINITE | {"ent_coef": 0.01},
    },
    "A2C": {
        FINITE: _A2C_FINITE,
        SPIDER: _A2C_FINITE | {"ent_coef": 0.5},
        MAZE: _A2C_FINITE | {"ent_coef": 0.01},
    },
}


def default_reward_scale(mdp: MDP | None) -> float:
    """The factor that brings values to about 1: those of the largest reward, or of ten typical ones."""
    if mdp is None or not (sizes := abs(mdp.reward) + 2 * mdp.noise).any():
        return 1.0
    return float(1 / max(sizes.max(), 10 * np.median(sizes)))
