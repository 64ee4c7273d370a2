"""Training a student's learner in a world, in whichever form it is written."""

from __future__ import annotations

import inspect
import itertools
import math
import random
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rl_agents.teaching.checker.learning import class_loops
from rl_agents.teaching.checker.learning.recording import (
    EACH_STEP,
    GYMNASIUM,
    OLD_GYM,
    Api,
    Recorder,
    apis_for,
)
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.submission.candidate import BERKELEY, GLUE, LOOP, PLAIN, STEPWISE, Candidate
from rl_agents.teaching.checker.submission.roles import part_of_a_step, role_of
from rl_agents.teaching.checker.submission.step_methods import acting_method, step_parts, updating_method
from rl_agents.teaching.checker.submission.syntax import leaves_out_the_reward
from rl_agents.teaching.checker.tables import (
    as_table,
    from_weights,
    has_a_table_name,
    variables_inside,
    with_attributes,
)
from rl_agents.teaching.checker.worlds import (
    ACTIONS,
    ALPHA,
    EPSILON,
    GAMMA,
    N_ACTIONS,
    N_FEATURES,
    N_STATES,
    Stop,
    Values,
    World,
    is_an_unknown_name,
    scripted_world,
    seed_everything,
)


class _Run(NamedTuple):
    """A short run with one interface, and the variable that looked most like its table."""

    env: Recorder
    variable: str | None
    follows_steps: bool


class StudentLearner:
    """A candidate, taken as Q-learning, SARSA, TD or approximate Q-learning."""

    def __init__(self, candidate: Candidate, method: str, ends_anywhere: bool) -> None:
        self.candidate, self.method, self.form = candidate, method, candidate.form
        self.width = 1 if method == "td" else N_ACTIONS
        self.ends_anywhere = ends_anywhere and self.form != BERKELEY  # whose `update` is not told of the end
        self.api = OLD_GYM if self.form == BERKELEY else GYMNASIUM
        self.variable: str | None = None  # where it keeps its table, if it has no method that reads it
        self.held: tuple[str, ...] = ()  # the rates that are kept as given, whatever its schedules say
        self.epsilon_is_greed = False  # some courses mean by ε the chance of the greedy action

    @property
    def scripted(self) -> World:
        """The scripted world, with all that this form of code can be told."""
        limits_actions = self.candidate.has_known_interface
        return scripted_world(limits_actions=limits_actions, ends_anywhere=self.ends_anywhere)

    @property
    def can_act(self) -> bool:
        """Whether it chooses its own actions."""
        code = self.candidate.code
        if self.form == PLAIN:
            return hasattr(code, "act")
        return self.form in (LOOP, GLUE) or acting_method(code) is not None

    def with_epsilon_held(self) -> StudentLearner:
        """The same learner, without its own schedule for ε."""
        learner = copy(self)
        learner.held = ("epsilon",)
        return learner

    def train(
        self, world: World, episodes: int, /, seed: int = 0, is_long: bool = False, **settings: float
    ) -> Recorder:
        """A record of a fresh learner's first `episodes`. `settings` replace the usual α, γ and ε.

        In a long run its table is read only now and then.
        """
        env = self._recorder(world, episodes, seed, is_long)
        self._run(env, settings)
        return env

    def find_its_table(self) -> None:
        """Learn which version of Gym the code is written for, and which of its variables it learns in."""
        if self.candidate.has_known_interface or self.variable:
            return
        crashes: list[tuple[BaseException, Recorder]] = []
        runs: list[_Run] = []
        for api in self._apis():
            self.api = api
            env = self._recorder(self.scripted, 8, seed=0)
            try:
                self._run(env, {})
            except (Exception, SystemExit) as error:
                if is_an_unknown_name(error):
                    raise
                crashes.append((error, env))
                continue
            variable, follows = _likeliest_table(env)
            follows |= variable is not None and not api.has_cells  # cells may be the other way round
            runs.append(_Run(env, variable, follows))
            if follows or not env.n_steps:
                break
        if not runs:
            furthest = max(crashes, key=lambda crash: (crash[1].n_steps, "unpack" not in str(crash[0])))
            self._report_crash(*furthest)
        env, self.variable, _ = max(runs, key=lambda run: (run.follows_steps, run.variable is not None))
        self.api = env.api
        if env.illegal and not isinstance(env.illegal[1], int | np.integer):
            raise Untestable("Its actions are not the checker's, which are the numbers 0 to 3.")
        if self.variable is None:
            self._report_no_table(env)

    def _apis(self) -> list[Api]:
        """Those to try, the likeliest first."""
        if self.form == LOOP:
            return apis_for(self.candidate.habits)
        update = updating_method(self.candidate.code)
        api = GYMNASIUM if self.form == STEPWISE and "truncated" in step_parts(update).values() else OLD_GYM
        return [api, api._replace(has_cells=True)]

    def _report_crash(self, error: BaseException, env: Recorder) -> NoReturn:
        """Raise the error, after deciding whether it is the code's own fault."""
        candidate, has_a_table = self.candidate, any(map(has_a_table_name, env.table or ()))
        # Between a reset and the first step, it may be the state that is not what the code expects.
        may_be_the_state = env.n_resets and not env.n_steps and not isinstance(error, AttributeError)
        if has_a_table and isinstance(error, IndexError) and not candidate.missing:
            candidate.crashes_count = True
            if env.illegal:
                raise illegal_action(env)
        elif not (may_be_the_state or env.api.has_cells):
            candidate.crashes_count = candidate.is_to_blame_for(error)
        raise error

    def _report_no_table(self, env: Recorder) -> NoReturn:
        tables = [table for name, table in (env.table or {}).items() if has_a_table_name(name)]
        if not all(map(np.nansum, tables)) and leaves_out_the_reward(self.candidate.nodes):
            case = f"{env.n_steps} steps with rewards."
            raise Wrong(case, "The values change.", "They stay at 0.", "missing-reward")
        shape = {"td": "16 values", "approximate-q": "5 weights"}.get(self.method, "16 states by 4 actions")
        raise Untestable(f"No table of {shape} changed as it ran, so what it learns cannot be read.")

    def _recorder(self, world: World, episodes: int, seed: int, is_long: bool = False) -> Recorder:
        seed_everything(seed)
        read_every = 25 if is_long else EACH_STEP if self.method == "approximate-q" else 1
        env = Recorder(world, self.api, episodes, read_every, self.candidate.meanings)
        vars(env).update(dict.fromkeys(self.candidate.habits.step_names, env.step))
        return env

    def _run(self, env: Recorder, settings: dict[str, float]) -> None:
        offers: dict[str, Any] = {**_offers(env), **settings, "held": self.held}
        if self.epsilon_is_greed:
            offers["epsilon"] = 1 - offers["epsilon"]
        offers["min_epsilon"] = offers["epsilon"]
        if self.method == "td":
            offers["policy"] = _AnyPolicy()
        with suppress(Stop):
            if self.form == PLAIN:
                class_loops.train_plain(self.candidate, env, offers, is_td=self.method == "td")
            elif self.form == BERKELEY:
                class_loops.train_berkeleys(self.candidate, env, offers)
            elif self.form == LOOP:
                self._own_loop(env, offers)
            else:
                agent = self.candidate.call(offers)
                env.read = lambda: self._table_among(env, with_attributes(vars(agent).items(), ""))
                if self.form == GLUE:
                    class_loops.train_glue(self.candidate, agent, env, offers)
                else:
                    class_loops.train_stepwise(self.candidate, agent, env, offers, self.method == "sarsa")

    def _own_loop(self, env: Recorder, offers: dict[str, Any]) -> None:
        here = inspect.currentframe()
        env.read = lambda: self._table_among(env, variables_inside(here))
        calls, names = itertools.count(1), self.candidate.parameters
        counts = [name for name in names if role_of(name) == "episodes" and not part_of_a_step(name)]
        try:
            # Code that runs one episode is called for each.
            env.result = self.candidate.call(
                offers,
                lambda: not counts and env.n_resets == env.n_starts == next(calls) < offers["episodes"],
            )
            env.has_returned = True
        except Exception as error:
            # A crash after training is left to the test of what it returns.
            if env.n_starts < 30 or not env.has_ended:
                raise
            env.result = error
        if counts and env.n_starts == 1 and not self.candidate.options and not self.candidate.missing:
            raise Wrong(
                f"{counts[0]} = {offers['episodes']}.", "That many episodes.", "One.", "returns-early"
            )

    def table_in(self, value: Any, world: World) -> Values | None:
        """The values that this holds, if it is a table or a vector of weights."""
        if self.method == "approximate-q":
            return from_weights(value, world.features)
        return as_table(value, self.width, self.api.has_cells)

    def _table_among(self, env: Recorder, variables: Iterable[tuple[str, Any]]) -> Any:
        """Its table or, until that has been found, every variable that could be it."""
        read = partial(self.table_in, world=env.world)
        if self.variable is None:
            return {name: table for name, value in variables if (table := read(value)) is not None}
        table = next((read(value) for name, value in variables if name == self.variable), None)
        return np.full((N_STATES, self.width), math.nan) if table is None else table


def illegal_action(env: Recorder) -> Wrong:
    """The failure for the first illegal action of a run."""
    state, action = env.illegal or (0, None)
    legal = ", ".join(map(str, env.world.legal(state)))
    case = f"The legal actions of state {state} are {legal}."
    return Wrong(case, "One of them.", repr(action)[:100], "illegal-action")


def _offers(env: Recorder) -> dict[str, Any]:
    """What a learner may ask for, by role."""
    episodes = max(env.episodes + 2, 101)  # code often reports every `episodes // 100`
    return {
        **env.parts,
        "alpha": ALPHA,
        "gamma": GAMMA,
        "epsilon": EPSILON,
        "episodes": episodes,
        "iterations": 100 * episodes,
        "decay": 0.999,
        "start_value": 0.0,
        "n_features": N_FEATURES,
        "Q": np.zeros((N_STATES, N_ACTIONS)),
        "V": np.zeros(N_STATES),
        "weights": np.zeros(N_FEATURES),
        "features": lambda state, action: env.world.features[state, action].copy(),
        "rng": np.random.default_rng(random.getrandbits(32)),
        "seed": random.getrandbits(16),
        "explore": True,
        "show": False,
    }


class _AnyAction(np.ndarray):
    """The probabilities of a certain action, which will also do as that action."""

    def __index__(self) -> int:
        return int(np.asarray(self).argmax())

    __int__ = __index__

    def __getattr__(self, name: str) -> Any:
        """It is also a dict of them, with `keys`, `values` and `items`."""
        if name not in ("keys", "values", "items"):
            raise AttributeError(name)
        return getattr(dict(enumerate(self.tolist())), name)


class _AnyPolicy:
    """A random policy for TD to evaluate, which can be called or indexed."""

    def __call__(self, *state: object) -> _AnyAction:
        return np.eye(N_ACTIONS)[random.choice(ACTIONS)].view(_AnyAction)

    __getitem__ = __call__


def _likeliest_table(env: Recorder) -> tuple[str | None, bool]:
    """The variable that is named like a table or holds fractions, and whether it follows the steps."""

    def likelihood(name: str) -> tuple[bool, bool, int]:
        steps = [step for step in env.steps if name in step.before and name in step.after]
        changed = sum(np.nansum(s.after[name][s.state]) != np.nansum(s.before[name][s.state]) for s in steps)
        is_named = has_a_table_name(name)
        has_fractions = bool(np.nansum(env.table[name] % 1))
        return is_named and changed > 0, has_fractions and changed > len(steps) / 2, changed

    name = max(env.table or (), key=likelihood, default=None)
    if not (name and any(likelihood(name)[:2])):
        return None, False
    return name, likelihood(name)[2] > len(env.steps) / 2
