"""TD learning, Q-learning and SARSA. For TD, each state has the one action None."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from rl_agents.teaching.arithmetic import arguments, greatest, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.documents.tables import q_table
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.paper_slips import usual_slips
from rl_agents.teaching.exercises.settings import Setting, Step, side_by_side
from rl_agents.teaching.exercises.topics.logs import STARTING_VALUES, Log, by_name, listing, states_in
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.slips import SLIPS, Sample, updated_value

Values = Mapping[int, Mapping[Hashable, float]]
_TITLES = {"td": "TD(0)", "q-learning": "Q-learning", "sarsa": "SARSA"}
_LENGTHS = {1: (5,), 2: (3, 3), 3: (4, 3)}  # of the episodes, by level
_SHARED = (
    "missing-gamma wrong-gamma alpha-misapplied state-for-next-state stale-values bootstraps-past-terminal "
    "terminal-without-alpha skips-terminal-update"
)
_USUAL = {
    "td": usual_slips(f"{_SHARED} missing-future", "td"),
    "q-learning": usual_slips(f"next-action-for-max same-action-again {_SHARED}", "q-learning"),
    "sarsa": usual_slips(f"max-for-next-action same-action-again {_SHARED}", "sarsa"),
}


def draw(method: str, dice: Dice, setting: Setting, level: int) -> Problem:
    """Apply each step's update. Level 2 adds an inverse part, and level 3 an episode that is cut short."""
    cuts_short = level == 3 and method != "sarsa"
    episodes = [
        setting.episode(dice, length, ends=not (cuts_short and number))
        for number, length in enumerate(_LENGTHS[level])
    ]
    initial = {}
    for state in states_in(episodes):
        actions: list[Hashable] = [None] if method == "td" else list(setting.model[state])
        distinct = dice.distinct(
            STARTING_VALUES if len(actions) < 8 else range(-len(actions), len(actions)), len(actions)
        )
        initial[state] = dict(zip(actions, distinct, strict=True))
    require(len(initial) >= min(3, len(setting.states)))
    gamma = setting.mdp.gamma if setting.form == "own" else dice.pick((0.5, 0.5, 0.8, 0.9))
    alpha = dice.pick((0.1, 0.2, 0.25, 0.4))  # never 0.5, which would hide a mix-up of α and 1 − α
    drawn = _Updates(
        method, setting, level, episodes, initial, alpha, gamma, dice.pick((0.2, 0.3, 0.4, 0.6, 0.7))
    )
    usual = _USUAL[method] + (usual_slips("time-limit-as-terminal", method) if cuts_short else ())
    given = {"episodes": by_name(setting, episodes), "gamma": gamma, "learning_rate": alpha}
    given["initial"] = drawn.named(initial)
    if method != "td":
        given["actions"] = {setting.names[state]: list(row) for state, row in initial.items()}
    return Problem(
        drawn.statement, drawn.solve, usual, SLIPS[method], given, setting.tolerance, ends_apart=True
    )


@dataclass
class _Updates:
    method: str
    setting: Setting
    level: int
    episodes: Log
    initial: Values
    alpha: float
    gamma: float
    hidden: float  # the answer to an inverse part that asks for α or γ

    def named(self, values: Values) -> dict[str, object]:
        return {self.setting.names[state]: row.get(None, dict(row)) for state, row in values.items()}

    def statement(self) -> list[Block]:
        setting, (lead, steps) = self.setting, listing(self.setting, self.episodes)
        intro = (
            f"An agent learns by {_TITLES[self.method]}, with α = {numeral(self.alpha)} and "
            f"γ = {numeral(self.gamma)}, from the starting values shown. {lead}"
        )
        if self.method == "td":
            return [intro, *setting.shown({state: row[None] for state, row in self.initial.items()}), steps]
        table = q_table(
            {setting.names[s]: {str(a): q for a, q in row.items()} for s, row in self.initial.items()}
        )
        return [intro, *setting.shown(), *side_by_side([steps, table])]

    def solve(self, work: Work) -> dict[str, object]:
        values, count = {state: dict(row) for state, row in self.initial.items()}, 0
        for number, episode in enumerate(self.episodes, 1):
            work.part(
                f"Give the value that each step of episode {number} "
                f"updates{', going on from there' * (number > 1)}."
            )
            for place, step in enumerate(episode, 1):
                count += 1
                next_action = episode[place].action if place < len(episode) else None
                if self.method == "sarsa" and next_action is None and step.next_state is not None:
                    continue  # there is no a′ to update from
                sample = self._sample(
                    work, self.initial if work.slipped("stale-values") else values, step, next_action
                )
                updated = updated_value(self.method, sample, *work.slips)
                label = self._label(step.state, sample.action)
                values[step.state][sample.action] = work.number(*label, updated, "←", f"after step {count}")
        if self.method != "td":
            work.part("After all the steps, which action is greedy?")
            for state in [state for state, row in values.items() if len(row) > 1][:2]:
                work.best(f"In {self.setting.names[state]}", {str(a): q for a, q in values[state].items()})
        if self.level > 1:
            self._inverse(work, values)
        return self.named(values)

    def _label(self, state: int, action: Hashable) -> tuple[str, tuple[str, ...]]:
        name = self.setting.names[state]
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
        unknown = {"grid": "alpha", "table": "gamma"}.get(self.setting.form, "reward")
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
        aimed_at = updated_value(self.method, replace(plain, **{unknown: self.hidden}))  # type: ignore[arg-type]
        letter = {"alpha": "α", "gamma": "γ"}[unknown]
        work.part(
            f"Go back to the starting values. For which {letter} would step 1 change {entry} to "
            f"{numeral(aimed_at)}?"
        )
        work.unknown(letter, updated, lambda _: work.term(aimed_at))
