"""What the problems on learning from episodes share."""

from collections.abc import Sequence

from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.showing import END_LEGEND
from rl_agents.teaching.exercises.worlds import ProblemWorld, Step

Log = Sequence[Sequence[Step]]  # episodes


def listing(world: ProblemWorld, episodes: Log) -> tuple[str, DataTable]:
    """A sentence about the episodes, and a table with their steps numbered straight through."""
    lead = f"It took the steps below, in order. {END_LEGEND}"
    if world.grid and world.grid.slip:
        lead += " A move does not always go as intended."
    for number, episode in enumerate(episodes, 1):
        if episode[-1].next_state is not None:
            lead += f" Episode {number} was cut short by a time limit, and did not end."
    steps = [(number, step) for number, episode in enumerate(episodes, 1) for step in episode]
    rows = [
        (number, count, world.name(state), action, world.name(next_state), reward)
        for count, (number, (state, action, next_state, reward)) in enumerate(steps, 1)
    ]
    return lead, DataTable(("episode", "step", "s", "a", "s′", "r"), rows)


def by_name(world: ProblemWorld, episodes: Log) -> list[list[tuple[str, str, str | None, float]]]:
    """The episodes as `explain` takes them."""
    names = world.names
    return [
        [(names[s], a, None if to is None else names[to], r) for s, a, to, r in each] for each in episodes
    ]


def states_in(episodes: Log) -> list[int]:
    """Those that the episodes leave or reach."""
    steps = [step for episode in episodes for step in episode]
    return sorted({state for step in steps for state in (step.state, step.next_state) if state is not None})
