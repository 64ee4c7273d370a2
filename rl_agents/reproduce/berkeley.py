"""UC Berkeley CS188 (Klein, Abbeel, DeNero): the grids and the racing car, solved."""

from itertools import islice

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side

START_VALUES = {"Book": "0.4907", "Bridge": "-17.28", "Discount": "2.9289"}


def reproduce() -> Reproduction:
    worlds = {name: rl_envs.make(f"Course/{name}-v0") for name in (*START_VALUES, "RacingCar")}
    solved = {name: rl_agents.solve(env) for name, env in worlds.items()}
    *_, fifth = islice(rl_agents.sweeps(worlds["Book"], "value-iteration"), 5)
    first, second = islice(rl_agents.sweeps(worlds["RacingCar"], "value-iteration"), 2)
    checks = [exactly(f"{name}: V*(start)", solved[name].start_value, v) for name, v in START_VALUES.items()]
    checks += [
        exactly("Book: top row after 5 sweeps", fifth.values[:4], "0.5076 0.7155 0.8409 1"),
        exactly("racing car: V₁", first.values[:2], "2 1"),
        exactly("racing car: V₂", second.values[:2], "2.75 1.75"),
        exactly("racing car: V*", solved["RacingCar"].values[:2], "3.5 2.5"),
    ]
    return checks, side_by_side({n: (worlds[n], s.values, s.policy) for n, s in solved.items()}, columns=2)
