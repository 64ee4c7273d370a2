"""The model of somebody's env: read by branching, estimated from samples, or given and then tested."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.randomness import global_generators_kept
from rl_envs.building.branching.search import REDRAWN, exact_model
from rl_envs.building.checking import END, next_states
from rl_envs.building.discretizing import discretizer_of
from rl_envs.building.errors import HiddenStateError, NoModelError, UnreadableError
from rl_envs.building.estimating import estimated_model
from rl_envs.building.limits import Limits
from rl_envs.building.playing import check_by_playing, count_starts
from rl_envs.building.records import StateFunction
from rl_envs.building.toy_text import declared_start, gymnasium_world, read_toy_text
from rl_envs.building.translation import Translation
from rl_envs.building.wrappers import layers, only_watches, time_limit
from rl_envs.mdp import MDP

STEPS_AFTER_BRANCHING = 3000
STEPS_IN_PLACE_OF_BRANCHING = 40_000
_SAMPLES = "rl_envs.tabulate(env, samples=100), or solve --samples 100, gives an estimated model"
_UNTRUNCATED = "read as going on where the env truncates other than at a fixed step, or very late"

Model = tuple[MDP, int | None]  # with the env's time limit


def read_exactly(env: gym.Env, state: StateFunction | None, gamma: float | None, limits: Limits) -> Model:
    """The exact model by branching, once real episodes have borne it out."""
    with _explained(env, "exact model", state):
        mdp, truncation = exact_model(env, state, gamma, limits)
    try:
        played = check_by_playing(mdp, env, STEPS_AFTER_BRANCHING, min(1, limits.seconds / 4))
    except NoModelError as error:
        raise HiddenStateError(
            f"{_name(env)} has no exact model, because real episodes differ from what its steps did before. "
            f"{error} It may keep state out of reach, such as in a file or a library. {_SAMPLES}."
        ) from None
    limit = min(filter(None, (time_limit(env), truncation.limit)), default=None)
    if truncation.is_regular and played.fits(limit):
        return mdp, limit
    return mdp.marked(_UNTRUNCATED), time_limit(env)


def estimate(
    env: gym.Env, state: StateFunction | None, gamma: float | None, limits: Limits, samples: int, seed: int
) -> MDP:
    """A model from `samples` steps with each action in each state."""
    with _explained(env, "estimated model"):
        return estimated_model(env, state, gamma, limits, samples, seed)


def read_foreign(env: gym.Env, limits: Limits) -> Model:
    """The model of an env that may have a table `P`, which is believed only as far as it can be shown."""
    claimed, fault = None, ""
    holders = list(takewhile(lambda layer: not hasattr(layer, "P"), layers(env)))
    if env.has_wrapper_attr("P") and all(map(only_watches, holders)):
        try:
            claimed = read_toy_text(env)
        except ValueError as error:
            fault = f" Nor can its table be read. {error}"
    try:
        mdp, limit = read_exactly(env, None, None, limits.first_part() if claimed else limits)
    except NoModelError as error:
        # Gymnasium's tables are right for their own classes, so hidden state there is what P leaves out.
        if claimed is None or (isinstance(error, HiddenStateError) and gymnasium_world(env.unwrapped)):
            raise type(error)(f"{error}{fault}") from error.__cause__
        return _tested(claimed, env, limits, "P", has_start=declared_start(env) is not None)
    if claimed is None:
        return mdp, limit
    if difference := _difference(claimed, mdp, env):
        if not gymnasium_world(env.unwrapped):  # a subclass is entitled to depart from its parent's table
            warnings.warn(f"{_name(env)}'s P is ignored, as step does otherwise: {difference}.", stacklevel=2)
        return mdp, limit
    # P also covers the states that no episode reaches, but branching has not tried the masked actions.
    is_all_shown = np.array_equal(mdp.legal[~mdp.terminal], claimed.legal[~mdp.terminal])
    return (claimed.replace(start=mdp.start).marked(mdp.caveat) if is_all_shown else mdp), limit


def checked_model(model: MDP, env: gym.Env, limits: Limits, known: MDP | None) -> Model:
    """A model that the user brought, marked as an estimate unless branching shows it to be the env's."""
    if model.samples:
        _check_samples(model, env, limits)
        return model, time_limit(env)
    try:
        state = model.source.state if model.source else None
        mdp, limit = (
            (known, time_limit(env)) if known else read_exactly(env, state, None, limits.first_part())
        )
    except NoModelError:
        return _tested(model, env, limits, "The model", has_start=True)
    difference = _difference(model, mdp, env, with_start=True)
    if difference:
        raise NoModelError(f"The model does not describe {_name(env)}: {difference}.")
    return (model if mdp.exact else model.marked(mdp.caveat)), limit


def _check_samples(model: MDP, env: gym.Env, limits: Limits) -> None:
    """Refuse a model whose samples came from another env."""
    source, discretizer = model.source, discretizer_of(env)
    try:
        if source and (source.observation_space, source.action_space) != (
            env.observation_space,
            env.action_space,
        ):
            raise NoModelError(f"It was sampled with {source.observation_space} and {source.action_space}.")
        if not discretizer:  # within a bin, real steps rightly start elsewhere than the samples did
            check_by_playing(model, env, STEPS_IN_PLACE_OF_BRANCHING // 4, limits.seconds / 4)
        elif source and not source.state and list(model.states) != list(discretizer.centres()):
            raise NoModelError("It was sampled with other bins.")
    except NoModelError as error:
        raise NoModelError(f"The model does not describe {_name(env)}. {error}") from None


def _tested(mdp: MDP, env: gym.Env, limits: Limits, what: str, has_start: bool) -> Model:
    seconds = max(limits.seconds_left, limits.seconds / 4) / 2
    try:
        if not has_start:
            translation, start = Translation(mdp, env), np.zeros(mdp.n_states)
            for observation, count in count_starts(env, STEPS_IN_PLACE_OF_BRANCHING // 2, seconds).items():
                start[translation.state_of(observation)] = count
            mdp = mdp.replace(start=start / start.sum()).marked("its start is estimated")
        # The masks that Gymnasium's own envs give, as Taxi does, are only advice.
        is_advice = gymnasium_world(env.unwrapped) and not env.has_wrapper_attr("action_masks")
        with_masks = what == "P" and not is_advice
        played = check_by_playing(mdp, env, STEPS_IN_PLACE_OF_BRANCHING, seconds, with_masks)
    except NoModelError as error:
        raise NoModelError(f"{what} does not describe {_name(env)}. {error}") from None
    start_too = "" if has_start else ", and the start was estimated"
    limit = played.longest if played.truncated_at == {played.longest} else time_limit(env)
    return mdp.marked(f"unproved: it was only tested against {played.steps:,} real steps{start_too}"), limit


def _difference(claimed: MDP, true: MDP, env: gym.Env, with_start: bool = False) -> str | None:
    """The first thing in which a model differs from the one read by branching, in words."""
    mine, theirs = Translation(true, env), Translation(claimed, env)
    live = np.flatnonzero(~true.terminal).tolist()
    try:
        if claimed.source and claimed.source.state:
            place = {state: claimed.state_index(true.states[state]) for state in live}
        else:
            place = {state: theirs.state_of(mine.observations[state]) for state in live}
    except ValueError as error:
        return str(error).rstrip(".")
    place[END] = END
    actions = {
        mine.action_of(action): index
        for index, action in enumerate(theirs.actions)
        if env.action_space.contains(action)
    }
    scale = np.abs(true.reward).max()
    for state in live:
        name = true.state_names[state]
        if with_start and not math.isclose(claimed.start[place[state]], true.start[state], abs_tol=1e-9):
            chance, its = true.start[state], claimed.start[place[state]]
            return f"episodes start in {name} with probability {chance:.6g}, not {its:.6g}"
        if claimed.terminal[place[state]]:
            return f"state {name} is not terminal"
        for action in np.flatnonzero(true.legal[state]).tolist():
            where = f"action {true.action_names[action]} in state {name}"
            if action not in actions or not claimed.legal[place[state], actions[action]]:
                continue
            chances, rewards = next_states(true, state, action)
            listed, pays = next_states(claimed, place[state], actions[action])
            for there, chance in chances.items():
                if not math.isclose(chance, its := listed.get(place[there], 0), abs_tol=1e-9):
                    result = "ends the episode" if there == END else f"leads to {true.state_names[there]}"
                    return f"{where} {result} with probability {chance:.6g}, not {its:.6g}"
            mean = sum(chances[there] * rewards[there] for there in chances)
            its = sum(listed[there] * pays[there] for there in listed)
            if not math.isclose(mean, its, abs_tol=1e-9 * scale):
                return f"{where} pays {mean:.10g} on average, not {its:.10g}"
    return None


@contextmanager
def _explained(env: gym.Env, what: str, state: StateFunction | None = None) -> Iterator[None]:
    """Complete the cause of a `NoModelError` to a message, with what can be done about it."""
    try:
        with global_generators_kept():
            yield
    except RecursionError:
        cause = "the objects that it makes or changes are linked too deeply to be copied"
        raise NoModelError(f"{_name(env)} has no {what}, because {cause}.") from None
    except NoModelError as error:
        space = env.observation_space
        samples_may_do = (
            what == "exact model" and type(error) is not UnreadableError and str(error) != REDRAWN
        )
        advice = f" {_SAMPLES}." if samples_may_do else ""
        if isinstance(error, HiddenStateError):
            if error.attributes:
                names = (*getattr(state, "names", ["observation"]), *error.attributes)
                options = " ".join(f"--state {name}" for name in names)
                advice = (
                    f" Name the whole state: rl_envs.tabulate(env, state={names!r}), or solve {options}. "
                    f"If it only counts steps to end the episode, return that as truncated, not terminated. "
                    f"Or else{advice}"
                )
        elif isinstance(space, gym.spaces.Box) and np.issubdtype(space.dtype, np.floating):
            made_finite = "rl_envs.tabulate(rl_envs.discretize(env), samples=100)"
            advice += f" If its observations are continuous, use {made_finite}."
        kind = HiddenStateError if isinstance(error, HiddenStateError) else NoModelError
        raise kind(f"{_name(env)} has no {what}, because {error}.{advice}") from error.__cause__


def _name(env: gym.Env) -> str:
    return type(env.unwrapped).__name__
