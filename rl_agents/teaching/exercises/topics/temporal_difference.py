"""TD learning, Q-learning and SARSA. For TD, each state has the one action None.

On a graph the agent learns online. On a grid it replays each episode backwards. From a table, α is 1/n.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from rl_agents.teaching.arithmetic import Term, arguments, greatest, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.documents.tables import q_table
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import grid_picture, side_by_side, world_blocks
from rl_agents.teaching.exercises.topics.logs import Log, by_name, listing, states_in
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld, Step
from rl_agents.teaching.slips import SLIPS, Sample, updated_value, usual_slips

Values = Mapping[int, Mapping[Hashable, float]]
_TITLES = {"td": "TD(0)", "q-learning": "Q-learning", "sarsa": "SARSA"}
_STARTING_VALUES = (-10, -8, -6, -4, -2, 2, 4, 6, 8, 10, 12)
_LENGTHS = {1: (5,), 2: (3, 3), 3: (4, 3)}  # of the episodes, by level
_REPLAYED = {1: (3, 2), 2: (3, 3), 3: (3, 3)}  # shorter, since each update adds decimals to the next
_SHARED = (
    "missing-gamma wrong-gamma alpha-misapplied state-for-next-state stale-values bootstraps-past-terminal "
    "terminal-without-alpha skips-terminal-update"
)
_USUAL = {
    "td": usual_slips(f"{_SHARED} missing-future", "td"),
    "q-learning": usual_slips(f"next-action-for-max same-action-again {_SHARED}", "q-learning"),
    "sarsa": usual_slips(f"max-for-next-action same-action-again {_SHARED}", "sarsa"),
}


def draw(method: str, dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """Apply each step's update. Level 2 adds an inverse part, and level 3 an episode that is cut short."""
    cuts_short = level == 3 and method != "sarsa"
    episodes = [
        world.episode(dice, length, ends=number == 0 or not cuts_short)
        for number, length in enumerate((_REPLAYED if world.form == "grid" else _LENGTHS)[level])
    ]
    initial = {}
    for state in states_in(episodes):
        actions: list[Hashable] = [None] if method == "td" else list(world.model[state])
        distinct = dice.distinct(
            _STARTING_VALUES if len(actions) < 8 else range(-len(actions), len(actions)), len(actions)
        )
        initial[state] = dict(zip(actions, distinct, strict=True))
    require(len(initial) >= min(3, len(world.states)))
    gamma, decays = world.gamma(dice), world.form == "table"
    # Never 0.5, which would hide a mix-up of α and 1 − α.
    alpha = 1 / 4 if decays else dice.pick((0.1, 0.2, 0.25, 0.4))
    solution = dice.pick((0.2, 0.3, 0.4, 0.6, 0.7))
    drawn = _Updates(method, world, level, episodes, initial, alpha, gamma, solution)
    usual = _USUAL[method] + (usual_slips("time-limit-as-terminal", method) if cuts_short else ())
    usual += usual_slips({"grid": "replayed-forwards", "table": "constant-step-size"}.get(world.form, ""))
    given = {"episodes": by_name(world, episodes), "gamma": gamma, "learning_rate": alpha}
    given["initial"] = drawn.named(initial)
    if method != "td":
        given["actions"] = {world.names[state]: list(row) for state, row in initial.items()}
    return Problem(
        drawn.statement, drawn.solve, usual, SLIPS[method], given, world.tolerance, slips_change_result=True
    )


@dataclass
class _Updates:
    """One draw, with its statement and its working."""

    method: str
    world: ProblemWorld
    level: int
    episodes: Log
    initial: Values
    alpha: float
    gamma: float
    solution: float  # the answer to an inverse part that asks for α or γ

    def named(self, values: Values) -> dict[str, object]:
        """V[s] or Q[s][a] by name, as `explain` takes and gives them."""
        return {self.world.names[state]: row.get(None, dict(row)) for state, row in values.items()}

    def statement(self) -> list[Block]:
        world = self.world
        lead, steps = listing(world, self.episodes)
        step_size = f"α = {numeral(self.alpha)}"
        if world.form == "table":
            step_size = "α = 1/n on the n-th update of a value. Each value has had 3 updates already"
        intro = (
            f"An agent learns by {_TITLES[self.method]} from the starting values shown, with "
            f"γ = {numeral(self.gamma)} and {step_size}. {lead}"
        )
        if world.form == "grid":
            intro += (
                " The agent learns only when an episode stops, by replaying its steps from the last to the "
                "first."
            )
        if world.form == "grid" or (self.method == "td" and world.grid):
            intro += " The numbers in the grid are values, and not rewards."
        if self.method == "td":
            values = {state: row[None] for state, row in self.initial.items()}
            return [intro, *side_by_side([*world_blocks(world, values), steps])]
        q = {s: {str(action): value for action, value in row.items()} for s, row in self.initial.items()}
        if world.form == "grid":
            exits = {state: row["exit"] for state, row in q.items() if "exit" in row}
            picture = grid_picture(world, exits, {}, with_rewards=False)
            for state, cell in enumerate(picture.cells.values()):
                cell.q_values = {} if cell.ends else q.get(state, {})
            return [intro, *side_by_side([picture, steps])]
        table = q_table({world.names[state]: row for state, row in q.items()})
        return [intro, *world_blocks(world), *side_by_side([steps, table])]

    def solve(self, work: Work) -> dict[str, object]:
        values, earlier_steps = {state: dict(row) for state, row in self.initial.items()}, 0
        updates: Counter[object] = Counter()
        for number, episode in enumerate(self.episodes, 1):
            work.part(
                f"Give the new value after each update from episode {number}."
                + " Go on from the values that you have." * (number > 1)
            )
            numbered, forwards, boxes = list(enumerate(episode, 1)), work.slipped("replayed-forwards"), []
            for place, step in numbered[::-1] if self.world.form == "grid" and not forwards else numbered:
                next_action = episode[place].action if place < len(episode) else None
                if self.method == "sarsa" and next_action is None and step.next_state is not None:
                    continue  # there is no a′ to update from
                read = self.initial if work.slipped("stale-values") else values
                sample = self._sample(work, read, step, next_action)
                label = self._label(step.state, sample.action)
                if self.world.form == "table" and not work.slipped("constant-step-size"):
                    updates[label] += 1
                    n = 3 + updates[label]
                    sample.alpha = Term(1 / n, f"(1/{n})") if work.written else 1 / n
                updated = updated_value(self.method, sample, *work.slips)
                boxes.append((*label, updated, "←", f"from step {earlier_steps + place}"))
                values[step.state][sample.action] = updated if forwards else work.number(*boxes[-1])
            if forwards:  # the sheet still asks for the updates from the last to the first
                for box in reversed(boxes):
                    work.number(*box)
            earlier_steps += len(episode)
        if self.method != "td":
            work.part("After all the steps, which action is greedy?")
            for state in [state for state, row in values.items() if len(row) > 1][:2]:
                work.best(f"In {self.world.names[state]}", {str(a): q for a, q in values[state].items()})
        if self.level > 1:
            self._inverse(work, values)
        return self.named(values)

    def _label(self, state: int, action: Hashable) -> tuple[str, tuple[str, ...]]:
        name = self.world.names[state]
        return ("V", (name,)) if action is None else ("Q", (name, str(action)))

    def _sample(self, work: Work, values: Values, step: Step, next_action: str | None) -> Sample:
        ends = step.next_state is None
        # A student who looks past the end has only the last state and action to look at.
        ahead = values[step.state if step.next_state is None else step.next_state]
        here = values[step.state]
        if work.written:
            here, ahead = ({action: work.term(q) for action, q in row.items()} for row in (here, ahead))
            if self.method == "q-learning":
                ahead = {None: greatest(list(ahead.values()))}  # so that the key shows the max
        cut_short = not ends and next_action is None
        action = None if self.method == "td" else step.action
        reward, alpha, gamma = map(work.term, (step.reward, self.alpha, self.gamma))
        return Sample(
            here, action, reward, ahead, alpha, gamma, ends, cut_short, step.action if ends else next_action
        )

    def _inverse(self, work: Work, values: Values) -> None:
        """Each form asks for a different unknown: the reward, α or γ."""
        require(len(self.episodes[0]) > 1)
        step, following = self.episodes[0][:2]
        unknown = {"grid": "alpha", "table": "gamma"}.get(self.world.form, "reward")
        sample = self._sample(work, values if unknown == "reward" else self.initial, step, following.action)
        symbol, names = self._label(step.state, sample.action)
        entry = symbol + arguments(names)

        def updated(value: float) -> float:
            return updated_value(self.method, replace(sample, **{unknown: value}), *work.slips)  # type: ignore[arg-type]

        if unknown == "reward":
            rivals = [q for action, q in values[step.state].items() if action != sample.action]
            aim = f"equal to the best of the other Q-values in {names[0]}" if rivals else "0"
            then = f", and is again followed by {following.action}" * (self.method == "sarsa")
            work.part(
                f"After all the steps, step 1 happens once more with a reward of r{then}. For which r does "
                f"{entry} become {aim}?"
            )
            work.unknown("r", updated, lambda _: work.term(max(rivals, default=0)))
            return
        plain = self._sample(Work((), None, False, work.tolerance), self.initial, step, following.action)
        aimed_at = updated_value(self.method, replace(plain, **{unknown: self.solution}))  # type: ignore[arg-type]
        letter = {"alpha": "α", "gamma": "γ"}[unknown]
        work.part(
            f"Go back to the start. For which {letter} would an update from step 1 alone change {entry} to "
            f"{numeral(aimed_at)}?"
        )
        work.unknown(letter, updated, lambda _: work.term(aimed_at))
