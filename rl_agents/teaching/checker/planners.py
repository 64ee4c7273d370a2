"""Running a student's value iteration or policy iteration on a model, in whichever form it is written."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

from rl_agents.custom.planner import PlainMDP, swept
from rl_agents.teaching.checker import berkeley
from rl_agents.teaching.checker.finding import BERKELEY, PLAIN, Candidate
from rl_agents.teaching.checker.learners import GAMMA, seed_everything
from rl_agents.teaching.checker.recording import Stop
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.roles import guessed, role_of
from rl_agents.teaching.checker.tables import TABLE_NAME, as_table, is_students, with_attributes
from rl_agents.teaching.checker.worlds import ACTIONS, N_ACTIONS, N_STATES, TERMINALS, GridLike
from rl_agents.teaching.slips import Model

LIVE = [state for state in range(N_STATES) if state not in TERMINALS]
_ENOUGH_SWEEPS, _ENOUGH_ROUNDS = 60, 20
# How P lists its outcomes or orders its axes, and the axes of R: s, a and the next state n.
LAYOUTS = (
    ("p n r done", "sa"),
    ("p n r done", "san"),
    *(("san", axes) for axes in ("sa", "san", "s", "n")),
    *(("asn", axes) for axes in ("sa", "asn", "as", "san", "s", "n")),
    *(("sna", axes) for axes in ("sa", "sna", "s", "n")),
    *((listing, axes) for listing in ("p n", "n p", "p by n") for axes in ("sa", "san", "s", "n")),
    *((" ".join(order), "sa") for order in permutations("pnr")),
    *((" ".join([*order, "done"]), "sa") for order in list(permutations("pnr"))[1:]),
    ("r p by n", "sa"),  # an array with a row for each next state
)


@dataclass
class Plan:
    """What the code made of a model. Either part may be missing."""

    values: list[float] | None
    policy: dict[int, Any] | None


class _Outcomes(dict[int, Any]):
    """P[state][action], which is P(state, action) too. P(state, action, next_state) is a probability."""

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            raise KeyError(key)
        return self(*key)

    def __call__(self, state: int, action: int, next_state: int | None = None) -> Any:
        outcomes = self[state][action]
        return outcomes if next_state is None else sum(p for p, there, *_ in outcomes if there == next_state)


class _Rewards(np.ndarray):
    """R[…], which is R(…) too."""

    def __call__(self, *index: int) -> Any:
        return np.asarray(self)[index]


class ModelEnv(GridLike):
    """A model, with the attributes of a toy-text env and the methods of the usual MDP classes."""

    def __init__(self, model: Model, layout: tuple[str, str]) -> None:
        super().__init__()
        self.outcomes, (listing, reward_axes) = model, layout
        chances, rewards = np.zeros((2, N_STATES, N_ACTIONS, N_STATES))
        for state, row in enumerate(model):
            for action, outcomes in row.items():
                for p, next_state, reward, _ in outcomes:
                    chances[state, action, next_state] += p
                    rewards[state, action, next_state] = reward
        if reward_axes == "n":  # or a terminal state would pay for staying there
            chances[list(TERMINALS)] = 0
            model = [{a: [] for a in row} if s in TERMINALS else row for s, row in enumerate(model)]
            self.outcomes = model
        if listing == "r p by n":
            P: Any = _Outcomes(enumerate(np.stack([rewards, chances], axis=-1)))
        elif listing == "p by n":
            P = _Outcomes({s: {a: self.get_next_states(s, a) for a in row} for s, row in enumerate(model)})
        elif " " in listing:
            places = [["p", "n", "r", "done"].index(part) for part in listing.split()]
            P = _Outcomes()
            for state, row in enumerate(model):
                P[state] = {a: [tuple(outcome[i] for i in places) for outcome in row[a]] for a in row}
        else:
            P = np.einsum(f"san->{listing}", chances).copy()
        if reward_axes == "s":
            R = np.array([next(iter(row.values()))[0][2] for row in model])
        elif reward_axes == "n":
            R = (chances * rewards).sum(axis=(0, 1)) / np.maximum(chances.sum(axis=(0, 1)), 1e-9)
        else:
            R = np.einsum(f"san->{reward_axes}", rewards if "n" in reward_axes else chances * rewards).copy()
        self.parts |= {"P": P, "R": R.view(_Rewards), "gamma": GAMMA}
        self.parts |= {"next_states": self.get_next_states, "probability": self.get_transition_prob}
        self.parts |= {"reward": self.get_reward}

    def reset(self, *arguments: object, **keywords: object) -> Any:
        return 0, {}

    def step(self, action: Any) -> Any:
        raise Stop  # it has finished planning, and is trying its policy out

    # A parameter that is called `mdp` may be P itself.
    def __getitem__(self, state: int) -> Any:
        return self.P[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.P)

    def __len__(self) -> int:
        return N_STATES

    def keys(self) -> Any:
        return self.P.keys()

    def items(self) -> Any:
        return self.P.items()

    def get_possible_actions(self, state: int) -> list[int]:
        return [] if state in TERMINALS else list(self.outcomes[state])

    def get_next_states(self, state: int, action: int) -> dict[int, float]:
        chances: dict[int, float] = {}
        for p, next_state, _, _ in self.outcomes[state][action]:
            chances[next_state] = chances.get(next_state, 0) + p
        return chances

    def get_transition_prob(self, state: int, action: int, next_state: int) -> float:
        return self.get_next_states(state, action).get(next_state, 0.0)

    def get_reward(self, state: int, action: int, next_state: int) -> float:
        return next(
            (reward for _, there, reward, _ in self.outcomes[state].get(action, ()) if there == next_state),
            0.0,
        )


def _berkeley_mdp(env: ModelEnv) -> SimpleNamespace:
    states, actions = berkeley.STATES, berkeley.ACTIONS
    number = {name: index for names in (states, actions) for index, name in enumerate(names)}

    def reward(state: Any, action: Any = None, next_state: Any = None) -> float:
        if action is None:  # in some years the reward is the state's alone
            return float(env.R[number[state]].item())
        return env.get_reward(number[state], number[action], number[next_state])

    return SimpleNamespace(
        getStates=lambda: list(states),
        getStartState=lambda: states[0],
        isTerminal=lambda state: number[state] in TERMINALS,
        getPossibleActions=lambda state: tuple(actions[a] for a in env.get_possible_actions(number[state])),
        getTransitionStatesAndProbs=lambda state, action: [
            (states[there], p) for there, p in env.get_next_states(number[state], number[action]).items()
        ],
        getReward=reward,
    )


class StudentPlanner:
    """A candidate, taken as value iteration or policy iteration."""

    def __init__(self, candidate: Candidate, method: str) -> None:
        self.candidate, self.method, self.form = candidate, method, candidate.form
        self.layout = LAYOUTS[0]
        self.env: ModelEnv | None = None  # the last that it was given

    @property
    def layouts(self) -> Sequence[tuple[str, str]]:
        """Those that it may have been written for, the likeliest first."""
        if self.form in (PLAIN, BERKELEY):
            return [LAYOUTS[0], (LAYOUTS[0][0], "s")][: 1 + (self.form == BERKELEY)]
        return (*LAYOUTS[2:], *LAYOUTS[:2]) if "R" in map(role_of, self.candidate.parameters) else LAYOUTS

    @property
    def ignores_the_layout(self) -> bool:
        """Whether it was run on a guess and never reached P or R, so that no other layout would help."""
        names = [*vars(self.env), *self.candidate.parameters]
        return bool(guessed) and {"P", "R"}.isdisjoint(map(role_of, names))

    def solve(self, model: Model, **settings: float) -> Plan:
        """Run it until it is done. `settings` may replace `iterations` and `theta`."""
        seed_everything(0)
        env = self.env = ModelEnv(model, self.layout)
        is_rounds = self.method == "policy-iteration" and self.form == BERKELEY
        offers = _offers(env) | {"iterations": _ENOUGH_ROUNDS if is_rounds else _ENOUGH_SWEEPS} | settings
        if self.form == PLAIN:
            return self._plain(PlainMDP(model, N_ACTIONS, GAMMA), offers)
        if self.form == BERKELEY:
            agent = self.candidate.call(offers | {"env": _berkeley_mdp(env)})
            policy = {state: agent.getPolicy(berkeley.STATES[state]) for state in LIVE}
            return Plan(
                [float(agent.getValue(state)) for state in berkeley.STATES],
                {s: berkeley.ACTIONS.index(a) if a in berkeley.ACTIONS else a for s, a in policy.items()},
            )
        return self._function(offers)

    def sweep(self, model: Model, values: list[float]) -> list[float]:
        """One sweep from `values`, by a class in this package's own form."""
        mdp = PlainMDP(model, N_ACTIONS, GAMMA)
        return swept(self.candidate.call(_offers(ModelEnv(model, self.layout))), mdp, values)

    def _plain(self, mdp: PlainMDP, offers: dict[str, Any]) -> Plan:
        planner, values = self.candidate.call(offers), [0.0] * N_STATES
        if self.method == "value-iteration":
            for _ in range(_ENOUGH_SWEEPS):
                values = swept(planner, mdp, values)
            return Plan(values, None)
        policy = [mdp.actions(state)[0] for state in mdp.states]
        for _ in range(_ENOUGH_ROUNDS):
            evaluated = planner.evaluate(mdp, list(policy))
            values = [float(evaluated[state]) for state in mdp.states]
            improved = planner.improve(mdp, list(values))
            old, policy = policy, [improved[state] for state in mdp.states]
            if policy == old:
                break
        return Plan(values, {state: policy[state] for state in LIVE})

    def _function(self, offers: dict[str, Any]) -> Plan:
        """The answer is what it returns or, failing that, what its variables hold at the end."""
        frames: list[FrameType] = []
        name, result = self.candidate.attribute or self.candidate.code.__name__, None

        def keep_frame(frame: FrameType, event: str, argument: object) -> None:
            if event == "call" and frame.f_code.co_name == name and is_students(frame):
                frames.append(frame)
                sys.setprofile(None)

        sys.setprofile(keep_frame)
        try:
            with suppress(Stop):
                result = self.candidate.call(offers)
        finally:
            sys.setprofile(None)
        returned = list(_parts(result))
        scopes = [frame.f_locals for frame in frames] + [frame.f_globals for frame in frames if not returned]
        variables = [each for scope in scopes[::-1] for each in with_attributes(scope.items(), "", depth=1)]
        policies = [value for name, value in variables if role_of(name.split(".")[-1]) == "policy"]
        # Values that are all 0 look like a policy too, so any other is preferred.
        policy = max(
            filter(None, map(_as_policy, returned or policies)),
            key=lambda each: any(each.values()),
            default=None,
        )
        kept = [value for name, value in reversed(variables) if TABLE_NAME.search(name.split(".")[-1])]
        values = next(filter(None, map(_as_values, returned)), None)
        if values is None:
            found = [each for each in map(_as_values, kept) if each and (any(each) or policy is None)]
            values = max(found, key=lambda each: sum(map(abs, each)), default=None)
        if values is None and policy is None:
            raise Untestable("It returns neither 16 values nor a policy, so what it found cannot be read.")
        return Plan(values, policy)


def _offers(env: ModelEnv) -> dict[str, Any]:
    """What a planner may ask for, by role. For a planner, ε is a tolerance."""
    return {
        **dict.fromkeys(("theta", "epsilon", "delta"), 1e-6),
        **env.parts,
        "V": np.zeros(N_STATES),
        "Q": np.zeros((N_STATES, N_ACTIONS)),
        "policy": np.zeros(N_STATES, int),
        "policy_table": np.full((N_STATES, N_ACTIONS), 1 / N_ACTIONS),
        "rng": np.random.default_rng(0),
        "seed": 0,
        "show": False,
    }


def _parts(result: Any) -> Iterator[Any]:
    """The things in a tuple, a dict of results or an object."""
    if isinstance(result, tuple | list) and len(result) < len(LIVE):
        yield from result
    elif isinstance(result, Mapping) and all(isinstance(key, str) for key in result):
        yield from result.values()
    elif result is not None:
        yield result
        yield from getattr(result, "__dict__", {}).values()


def _as_policy(value: Any) -> dict[int, Any] | None:
    """From actions by state, from rows of probabilities, or from a function of the state."""
    with suppress(Exception):
        if getattr(value, "shape", None) == (4, 4):
            value = value.reshape(-1)
        if callable(value) or len(LIVE) <= len(value) <= N_STATES:
            entries = [value(state) if callable(value) else value[state] for state in LIVE]
            rows = np.array(
                [[row.get(a, 0) for a in ACTIONS] if isinstance(row, Mapping) else row for row in entries],
                float,
            )
            is_table = rows.shape == (len(LIVE), N_ACTIONS) and rows.min() >= 0
            if is_table and (np.allclose(rows.sum(axis=1), 1) or set(rows.flat) == {0, 1}):
                return dict(zip(LIVE, rows.argmax(axis=1).tolist(), strict=True))
            if rows.size == len(LIVE) and set(rows.flat) <= set(ACTIONS):
                return dict(zip(LIVE, map(int, rows.flat), strict=True))
    return None


def _as_values(value: Any) -> list[float] | None:
    """From state values, or from Q-values."""
    if any((_as_policy(value) or {}).values()) or (
        isinstance(value, list | np.ndarray) and len(value) not in (4, N_STATES)
    ):
        return None
    table = as_table(value, 1)
    if table is None and (table := as_table(value, N_ACTIONS)) is None:
        return None
    values = table.max(axis=1)
    values[list(TERMINALS)] = np.nan_to_num(values[list(TERMINALS)])
    return values.tolist()
