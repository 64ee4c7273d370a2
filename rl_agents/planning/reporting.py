"""A solution in words and as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rl_envs.drawing.words import counted
from rl_envs.support.text import printable

if TYPE_CHECKING:
    from rl_agents.planning.solution import Solution

_MOST_PRINTED = 40


def headline(solution: Solution) -> str:
    """The value or the gain from the start."""
    result = solution.start_value if solution.gains is None else solution.gain
    shown = f"= {_number(result)}" if solution.exact else f"≈ {result:.4g}"
    if solution.gains is not None:
        return f"Gain {shown} a step, from the start"
    name = "V" if solution.method == "policy-evaluation" else "V*"
    steps = "" if solution.horizon is None else f", over {solution.horizon} steps"
    return f"{name}(start) {shown} at γ = {solution.gamma:.12g}{steps}"


def summary(solution: Solution) -> str:
    """The headline, and how far it can be trusted."""
    lines = [headline(solution)]
    if solution.gains is not None and solution.gain_varies:
        lines.append(
            f"It differs by state, from {_number(solution.gains.min())} to {_number(solution.gains.max())}."
        )
    method = "" if solution.method == "auto" else f" of {solution.method}"
    accuracy = f"within {solution.error_bound:.1e}, after {counted(solution.sweeps, 'sweep')}{method}."
    if solution.error_bound > 1e6 * solution.policy_error:
        accuracy += (
            f"\nThat allows for policies that last too long to evaluate. "
            f"The policy shown earns these values to within {solution.policy_error:.1e}."
        )
    if solution.exact:
        return "\n".join([*lines, f"Solved to {accuracy}"])
    lines += f"An estimate: the model is {solution.mdp.caveat}.", f"That model is solved to {accuracy}"
    return "\n".join([*lines, _in_the_real_env(solution)])


def _in_the_real_env(solution: Solution) -> str:
    try:
        score = solution.real_env
    except Exception as error:  # whatever the user's env raises, the solution must still print
        return f"There is no interval, as playing the policy in the real env failed: {printable(str(error))}"
    if score is None:
        return "For an interval, print solution.acting_in(env), which plays the policy in the real env."
    return "\n  ".join(["In the real env:", *score.sentences()])


def table(solution: Solution, most: int | None) -> dict[str, list[str] | list[float]]:
    """Columns of the first `most` states that an episode can reach."""
    mdp, states = solution.mdp, np.flatnonzero(solution.mdp.reachable)[:most]
    columns: dict[str, list[str] | list[float]] = {"state": [mdp.state_names[state] for state in states]}
    if solution.grid is not None:
        columns["row, column"] = [f"{row}, {column}" for row, column in solution.grid.coordinates[states]]
    if solution.gains is not None and solution.gain_varies:
        columns["gain"] = solution.gains[states].tolist()
    columns["value" if solution.gains is None else "bias"] = solution.values[states].tolist()
    columns["action"] = ["" if mdp.terminal[s] else mdp.action_name(s, solution.policy[s]) for s in states]
    return columns


def text(solution: Solution) -> str:
    """The summary over the start of the table. Control characters in names are spelt out."""
    columns = []
    for heading, cells in table(solution, _MOST_PRINTED).items():
        texts = [heading, *(printable(cell) if isinstance(cell, str) else _number(cell) for cell in cells)]
        align, width = str.ljust if isinstance(cells[0], str) else str.rjust, max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    lines = [summary(solution), *("  ".join(row).rstrip() for row in zip(*columns, strict=True))]
    if (more := int(solution.mdp.reachable.sum()) - _MOST_PRINTED) > 0:
        lines.append(f"… and {more:,} more states")
    return "\n".join(lines)


def _number(value: float) -> str:
    """Six decimals, or six digits where those would be nearly all zeros."""
    return f"{value:z.6f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.6g}"
