"""Running a student's value iteration or policy iteration on a model, in whichever form it is written."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from rl_agents.custom.planner import PlainMDP, swept
from rl_agents.teaching.checker.planning.models import LAYOUTS, ModelEnv, ModelLayout, berkeley_mdp
from rl_agents.teaching.checker.planning.plans import Plan, as_policy, as_values, plan_among
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission import berkeley
from rl_agents.teaching.checker.submission.arguments import arguments_for
from rl_agents.teaching.checker.submission.candidate import BERKELEY, PLAIN, Candidate
from rl_agents.teaching.checker.submission.roles import parameters_of
from rl_agents.teaching.checker.tables import is_students, with_attributes
from rl_agents.teaching.checker.worlds import GAMMA, LIVE, N_ACTIONS, N_STATES, Stop, seed_everything
from rl_agents.teaching.slips import Model

_ENOUGH_SWEEPS, _ENOUGH_ROUNDS = 60, 20


class StudentPlanner:
    """A candidate, taken as value iteration or policy iteration."""

    def __init__(self, candidate: Candidate, method: str) -> None:
        self.candidate, self.method, self.form = candidate, method, candidate.form
        self.layout = LAYOUTS[0]
        self.env: ModelEnv | None = None  # the last that it was given

    @property
    def layouts(self) -> Sequence[ModelLayout]:
        """Those that it may have been written for, the likeliest first."""
        if self.form == PLAIN:
            return LAYOUTS[:1]
        if self.form == BERKELEY:  # in some years the reward is the state's alone
            return LAYOUTS[0], LAYOUTS[0]._replace(reward_axes="s")
        takes_r = self.candidate.takes("R")
        return (*LAYOUTS[2:], *LAYOUTS[:2]) if takes_r else LAYOUTS

    @property
    def has_read_the_model(self) -> bool:
        """Whether its last run reached P or R, or may have."""
        env, candidate = self.env, self.candidate
        roles = {*map(candidate.role_of, [*vars(env), *candidate.parameters, *candidate.habits.bound_names])}
        return not roles.isdisjoint({"P", "R"}) or bool(env and env.was_asked)

    def _env_for(self, model: Model) -> ModelEnv:
        self.env = ModelEnv(model, self.layout, self.candidate.meanings)
        return self.env

    def solve(self, model: Model, **settings: float) -> Plan:
        """Run it until it is done. `settings` may replace `iterations` and `theta`."""
        seed_everything(0)
        env = self._env_for(model)
        is_rounds = self.method == "policy-iteration" and self.form == BERKELEY
        offers = _offers(env) | {"iterations": _ENOUGH_ROUNDS if is_rounds else _ENOUGH_SWEEPS} | settings
        if self.form == PLAIN:
            return self._plain(PlainMDP(model, N_ACTIONS, GAMMA), offers)
        if self.form == BERKELEY:
            agent = self.candidate.call(offers | {"env": berkeley_mdp(env)})
            policy = {state: agent.getPolicy(berkeley.STATES[state]) for state in LIVE}
            return Plan(
                [float(agent.getValue(state)) for state in berkeley.STATES],
                {s: berkeley.ACTIONS.index(a) if a in berkeley.ACTIONS else a for s, a in policy.items()},
            )
        return self._function(offers)

    def sweep(self, model: Model, values: list[float]) -> list[float]:
        """One sweep from `values`, by a class in this package's own form."""
        mdp = PlainMDP(model, N_ACTIONS, GAMMA)
        return swept(self.candidate.call(_offers(self._env_for(model))), mdp, values)

    def values_on_the_way(self, model: Model) -> list[list[float]]:
        """Each table of values that one of its variables held, now and then, as it solved the model."""
        seen: list[list[float]] = []
        visits = Counter[tuple[object, int]]()

        def look(frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
            visits[line := (frame.f_code, frame.f_lineno)] += 1
            if visits[line] < 6 or visits[line].bit_count() == 1:  # so the outer loops are seen closely
                variables = with_attributes([*frame.f_locals.items(), *frame.f_globals.items()], "")
                seen.extend(filter(None, (as_values(value) for _, value in variables)))
            return look

        def enter(frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
            return look if is_students(frame.f_code.co_filename) else None

        before = sys.gettrace()
        sys.settrace(enter)
        try:
            with suppress(LookupError, TypeError, UnboundLocalError):  # another test has seen this crash
                self.solve(model)
        finally:
            sys.settrace(before)
        return seen

    def _extracted(self, owner: object, offers: dict[str, Any]) -> dict[int, Any] | None:
        """The policy from a function such as `extract_policy(env, V)`, or from such a method of `owner`."""
        for helper in self.candidate.helpers:
            with suppress(Exception, Stop):
                code = getattr(owner, helper.attribute) if helper.attribute else helper.loaded(offers)
                known = {name: offers["V"] for name in parameters_of(code) if helper.role_of(name) == "V"}
                states = [name for name in parameters_of(code) if name.strip("_") in ("s", "state")]
                results = [
                    code(**arguments_for(helper, code, offers, known | dict.fromkeys(states, state)))
                    for state in (range(N_STATES) if states else [0])
                ]
                variables = list(with_attributes([("self", owner)], "", depth=1))
                policy = plan_among(results if states else results[0], variables).policy
                if policy and not helper.meanings.unresolved:
                    return policy
        return None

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
            if event == "call" and frame.f_code.co_name == name and is_students(frame.f_code.co_filename):
                frames.append(frame)
                sys.setprofile(None)

        sys.setprofile(keep_frame)
        try:
            result = self.candidate.call(offers)
        except Stop:
            if not self.has_read_the_model:
                raise Untestable("It steps the env, and does not read a model such as `env.P`.") from None
        finally:
            sys.setprofile(None)
        scopes = [frame.f_locals for frame in frames]
        scopes += [frame.f_globals for frame in frames if result is None]
        variables = [each for scope in scopes[::-1] for each in with_attributes(scope.items(), "", depth=1)]
        plan = plan_among(result, variables)
        if plan.values and self.method == "value-iteration" and not (plan.policy and result is not None):
            owner = frames[0].f_locals.get("self") if frames else None
            later = self._extracted(owner, offers | {"V": np.array(plan.values)})
            plan.policy = later or as_policy(self.candidate.policy_from_later_loop()) or plan.policy
        return plan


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
