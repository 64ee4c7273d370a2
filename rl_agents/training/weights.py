"""Reading and setting a linear agent's weights."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from rl_agents.training.engine import Engine
from rl_agents.values.linear import Linear


def named_weights(engine: Engine) -> dict[str, float]:
    """The weights by feature name. Where a rule keeps two estimates, their mean."""
    tables = [function.by_name(engine.task.all_action_names) for function in _linear_functions(engine)]
    return {name: sum(table[name] for table in tables) / len(tables) for name in tables[0]}


def assign_weights(engine: Engine, weights: Mapping[str, float] | ArrayLike) -> None:
    """Set the weights that are named, in each of the rule's estimates."""
    kind = type(_linear_functions(engine)[0])
    for _, function in engine.rule.children():
        if type(function) is kind:  # working copies too, but not a critic
            function.assign(weights, engine.task.all_action_names)
    engine.refresh()


def _linear_functions(engine: Engine) -> list[Linear]:
    functions = [function for function in engine.rule.learned() if isinstance(function, Linear)]
    if not functions:
        raise AttributeError('Only an agent with "LinearPolicy" has weights. Use rl_agents.q_values(agent).')
    return functions
