"""Saving a Learner to a file, loading it, and copying what it has learned."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from rl_agents.archive import ArchiveError, File
from rl_agents.component import Array
from rl_agents.features import unnamed_features
from rl_agents.tasks.matching import check_bins, check_numbering
from rl_agents.training import storage
from rl_agents.training.engine import Engine
from rl_agents.values.choice import LINEAR
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_agents.training.learner import Learner

Loaded = TypeVar("Loaded", bound="Learner")
Parameters = dict[str, dict[str, Array]]
_CLOCK = "clock."


def save(learner: Learner, path: File) -> None:
    manifest = {
        "agent": learner.saved_name(),
        "algorithm": learner.saved_algorithm(),
        "settings": {name: storage.setting_to_data(value) for name, value in learner.settings().items()},
        "task": storage.task_to_data(learner.task),
        "generators": [rng.bit_generator.state for rng in (learner.rule.rng, learner.policy.rng)],
    }
    storage.write(path, manifest, learner.engine.snapshot())


def load(
    kind: type[Loaded], path: File, replacements: Mapping[str, Any], settings: Mapping[str, Any]
) -> Loaded:
    """A learner with no env. Each of `replacements` is used only if the file has something of that name."""
    manifest, arrays = storage.read(path)
    with storage.AGENT.blaming(path):
        if manifest["algorithm"] != kind.saved_algorithm():
            raise ArchiveError(
                f"{path} holds a {manifest['agent']} agent, which {kind.__name__} cannot load."
            )
        saved = manifest["settings"]
        given = {**{name: value for name, value in replacements.items() if name in saved}, **settings}
        kept = {
            name: storage.setting_from_data(name, data) for name, data in saved.items() if name not in given
        }
        task = storage.task_from_data(manifest["task"])
        if saved.get("policy") == LINEAR and kept.get("policy_kwargs") in ({}, {"features": None}):
            kept["policy_kwargs"] = {"features": unnamed_features(task)}
    # With no settings from the caller, one that is refused can only be the file's.
    with nullcontext() if given.keys() - {"device"} else storage.AGENT.blaming(path):
        learner = kind(env=None, **kept, **given)
        learner.set_task(task)
    with storage.AGENT.blaming(path):
        learner.engine.restore(_migrated(arrays, manifest["version"], learner.engine))
        if "seed" not in given:
            states = manifest["generators"]
            learner.rule.rng.bit_generator.state, learner.policy.rng.bit_generator.state = states
    for counter in replacements.keys() & {"num_timesteps", "_episode_num"}:
        setattr(learner, counter, replacements[counter])
    return learner


def _migrated(arrays: dict[str, Array], version: int, engine: Engine) -> dict[str, Array]:
    """Before version 3, the states of an integer Box had no rows. They get those of a new agent."""
    if version >= 3 or "visits" not in arrays or len(arrays["visits"]) or engine.lends_rows:
        return arrays
    new = engine.snapshot()
    return arrays | {name: new[name] for name, old in arrays.items() if old.ndim > 1 and not len(old)}


def get_parameters(engine: Engine) -> Parameters:
    return {"policy": {name: a for name, a in engine.snapshot().items() if not name.startswith(_CLOCK)}}


def set_parameters(engine: Engine, source: Parameters | File, exact_match: bool) -> None:
    if isinstance(source, Mapping):
        for name in source.keys() - {"policy"}:
            raise ValueError(unknown_name("group of parameters", name, ["policy"]))
        given = dict(source.get("policy", {}))
    else:
        manifest, arrays = storage.read(source)
        with storage.AGENT.blaming(source):
            saved = storage.task_from_data(manifest["task"])
        if not saved.is_another_layout_of(engine.task):
            check_bins(saved, engine.task)
            check_numbering(saved, engine.task)
        given = _migrated(arrays, manifest["version"], engine)
    before = engine.snapshot()
    given |= {name: a for name, a in before.items() if name.startswith(_CLOCK)}
    # An older file may lack arrays that were added since. `restore` refuses it if one of them is needed.
    missing = sorted(before.keys() - given.keys()) if isinstance(source, Mapping) else []
    extra = sorted(given.keys() - before.keys())
    if exact_match and (missing or extra):
        raise ValueError(f"The parameters are not this agent's. Missing: {missing}. Unknown: {extra}.")
    try:
        engine.restore(given if exact_match else before | given)
    except Exception:
        engine.restore(before)
        raise
