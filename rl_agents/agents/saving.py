"""Saving, loading and copying what an agent has learned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from rl_agents.agents import storage
from rl_agents.agents.attached import Attached
from rl_agents.component import Array
from rl_agents.tasks.task import Task
from rl_envs.support.names import unknown_name

_CLOCK = "clock."


class Saving(Attached):
    def get_parameters(self) -> dict[str, dict[str, Array]]:
        """Copies of all that has been learned: values, counts, masks and models."""
        return {
            "policy": {name: a for name, a in self.learner.snapshot().items() if not name.startswith(_CLOCK)}
        }

    def set_parameters(self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto") -> None:
        """From `get_parameters` or a saved agent. If they do not fit, the agent stays as it was."""
        if isinstance(load_path_or_dict, Mapping):
            for name in load_path_or_dict.keys() - {"policy"}:
                raise ValueError(unknown_name("group of parameters", name, ["policy"]))
            given = dict(load_path_or_dict.get("policy", {}))
        else:
            given = storage.read(load_path_or_dict)[1]
        before = self.learner.snapshot()
        given |= {name: a for name, a in before.items() if name.startswith(_CLOCK)}
        if exact_match and given.keys() != before.keys():
            missing, extra = sorted(before.keys() - given.keys()), sorted(given.keys() - before.keys())
            raise ValueError(f"The parameters are not this agent's. Missing: {missing}. Unknown: {extra}.")
        try:
            self.learner.restore(before | given)
        except Exception:
            self.learner.restore(before)
            raise

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write everything but the env and the episodes under way. A path with no suffix gets ".zip"."""
        if exclude or include:
            raise ValueError("These agents are saved whole, so save() takes no exclude or include.")
        manifest = {
            "agent": self._saved_name(),
            "algorithm": self._algorithm(),
            "settings": {name: storage.setting_to_data(value) for name, value in self._settings().items()},
            "task": self.task.to_data(),
            "generators": [rng.bit_generator.state for rng in (self._rng, self.policy.rng)],
        }
        storage.write(path, manifest, self.learner.snapshot())

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **settings: Any,
    ) -> Self:
        """Keywords replace saved settings, and supply those that were your own functions."""
        manifest, arrays = storage.read(path)
        with storage.blaming(path):
            if manifest["algorithm"] != cls._algorithm():
                raise storage.AgentFileError(
                    f"{path} holds a {manifest['agent']} agent, which {cls.__name__} cannot load."
                )
            saved = manifest["settings"]
            settings = {
                name: value for name, value in (custom_objects or {}).items() if name in saved
            } | settings
            kept = {
                name: storage.setting_from_data(name, data)
                for name, data in saved.items()
                if name not in settings
            }
            task = Task.from_data(manifest["task"])
        # With no keywords from the caller, a setting that is refused can only be the file's.
        with storage.blaming(path, unless=bool(settings)):
            agent = cls(env=None, device=device, **kept, **settings)
            agent._build(task)
        with storage.blaming(path):
            agent.learner.restore(arrays)
            if "seed" not in settings:
                agent._rng.bit_generator.state, agent.policy.rng.bit_generator.state = manifest["generators"]
        if env is not None:
            agent.set_env(env)
        return agent

    def _settings(self) -> dict[str, Any]:
        names = ["learning_rate", "gamma", "policy_kwargs", "seed", "verbose", *self._option_defaults()]
        return {name: getattr(self, name) for name in names} | {
            "policy": self.policy_name,
            "exploration": self.exploration if not self._has_own_policy() else None,
            "stats_window_size": self._stats_window_size,
            "tensorboard_log": self.tensorboard_log and str(self.tensorboard_log),
        }

    @classmethod
    def _saved_name(cls) -> str:
        return cls.__name__

    @classmethod
    def _algorithm(cls) -> str:
        """The class that chose the rule. Classes that differ only in defaults load each other's files."""
        return next(base.__name__ for base in cls.__mro__ if "rule" in vars(base))
