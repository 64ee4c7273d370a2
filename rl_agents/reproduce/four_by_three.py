"""Russell and Norvig: the 4×3 world, in the 3rd and 4th editions."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly, same
from rl_agents.reproduce.figures import side_by_side


def reproduce() -> Reproduction:
    old, new = (rl_envs.make("Course/FourByThree-v0", rewards=when) for when in ("exit", "entry"))
    third, fourth = rl_agents.solve(old), rl_agents.solve(new)
    free = np.flatnonzero(~third.mdp.exits)
    moves = " ".join("NESW"[action] for action in third.policy[free])
    checks = [
        exactly("3rd edition: V*", third.values[free], ".812 .868 .918 .762 .660 .705 .655 .611 .388"),
        same("the policy", moves, "E E E N N N W W W"),
        exactly("4th edition: V*", fourth.values[free], ".852 .908 .958 .802 .700 .745 .695 .651 .428"),
    ]
    maps = {
        "3rd edition": (old, third.values, third.policy),
        "4th edition": (new, fourth.values, fourth.policy),
    }
    return checks, side_by_side(maps)
