"""Registering the worlds of every installed package, through their entry points."""

import warnings
from importlib.metadata import EntryPoint, entry_points

GROUP = "rl_envs.environments"
BUILT_IN = EntryPoint("course", "rl_envs.catalogue:register", GROUP)


def register_worlds() -> None:
    # Ours comes first, and is there even in a checkout that was never installed.
    entries = {entry.value: entry for entry in (BUILT_IN, *entry_points(group=GROUP))}
    for entry in entries.values():
        try:
            entry.load()()
        except Exception as error:
            warnings.warn(f"Skipped the world plugin {entry.name!r} ({entry.value}): {error!r}", stacklevel=2)
