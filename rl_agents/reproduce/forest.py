"""The forest of the MDP toolboxes: it is best never to cut."""

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/Forest-v0")
    solution = rl_agents.solve(env)
    checks = [exactly("V* by age", solution.values, "26.244 29.484 33.484")]
    return checks, side_by_side({"V* by the age of the forest": (env, solution.values, solution.policy)})
