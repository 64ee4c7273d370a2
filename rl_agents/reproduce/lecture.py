"""The lecture's worked examples: the chain, the A–E grid and the icy spider."""

from typing import Any

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side

FROM_B = [("B", "east", "C", -1), ("C", "east", "D", -1), ("D", "exit", None, 10)]
FROM_E = [("E", "north", "C", -1), ("C", "east", "D", -1), ("D", "exit", None, 10)]
SLIPPED = [("E", "north", "C", -1), ("C", "east", "A", -1), ("A", "exit", None, -10)]
EPISODES = [FROM_B, FROM_B, FROM_E, SLIPPED]


def reproduce() -> Reproduction:
    chain, grid = rl_envs.make("Course/Chain-v0"), rl_envs.make("Course/GridAE-v0")
    spider, icier = (rl_envs.make("Course/IcySpider-v0", slip=slip) for slip in (0.2, 0.3))
    worlds = {"Chain": chain, "A–E grid": grid, "Icy spider, slip 0.2": spider, "Icy spider, slip 0.3": icier}
    solutions = {title: rl_agents.solve(env) for title, env in worlds.items()}
    on_chain, on_grid, across, round_about = solutions.values()

    q_learning = rl_agents.make_learner("q-learning", chain, learning_rate=0.5)
    q_learning.observe("S3", "right", -1, "S4").observe("S2", "right", -1, "S3")
    td = rl_agents.make_learner("td", grid, learning_rate=0.5)
    td.observe("B", "east", -2, "C").observe("C", "east", -2, "D")
    direct = rl_agents.make_learner("direct-evaluation", grid).learn_from(EPISODES)
    model_based: Any = rl_agents.make_learner("model-based", grid).learn_from(EPISODES)
    T = model_based.model.probability

    checks = [
        exactly("chain: V*", on_chain.values, "4.58 6.2 8 10"),
        exactly("chain: Q(S3, right), Q(S2, right)", rl_agents.q_values(q_learning)[[2, 1], 1], "-0.5 -0.5"),
        exactly("grid: T(B, east, C)", T("B", "east", "C"), "1"),
        exactly("grid: T(C, east, D), T(C, east, A)", [T("C", "east", s) for s in "DA"], "0.75 0.25"),
        exactly("grid: direct evaluation", rl_agents.state_values(direct), "-10 8 4 10 -2"),
        exactly("grid: the learned model, solved", rl_agents.state_values(model_based), "-10 3 4 10 3"),
        exactly("grid: V*", on_grid.values, "-10 3 4 10 3"),
        exactly("grid: TD's V(B), V(C)", rl_agents.state_values(td)[[1, 2]], "-1 -1"),
        exactly("spider: V*(start), across the ice", across.start_value, "5.178102"),
        exactly("spider at slip 0.3: round by firm ground", round_about.start_value, "4.825601"),
    ]
    return checks, side_by_side({t: (worlds[t], s.values, s.policy) for t, s in solutions.items()}, columns=2)
