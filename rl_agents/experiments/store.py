"""Finished runs on disk, by a key for their cell. SQLite keeps them whole through any crash."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path

import numpy as np

from rl_agents.component import Array
from rl_agents.experiments.choices import as_data, shown
from rl_agents.experiments.packing import versions
from rl_agents.experiments.runs import Cell
from rl_agents.experiments.worlds import World

FILE_NAME = "finished-runs.sqlite"
_MDP_ARRAYS = (
    "start",
    "offsets",
    "probability",
    "next_state",
    "reward",
    "noise",
    "terminated",
    "mask",
    "exits",
)


def cell_keys(cells: list[Cell]) -> dict[Cell, str]:
    """A digest of each cell's settings, its world's model, and the versions of the software.

    For a built-in cell that is all that decides a run, unless a library is patched.
    A user's code is known only by its name and label.
    """
    worlds = {world: _world_digest(world) for world in {cell.world for cell in cells}}
    keys = {}
    for cell in cells:
        agent, world = cell.agent, cell.world
        settings = _exactly(agent.settings) if agent.is_built_in else as_data(agent.settings)
        labels = None if cell.is_reusable else cell.label
        keys[cell] = digest(
            [versions(), asdict(cell.budget), worlds[world], shown(agent.source), settings, labels]
        )
    return keys


def digest(data: object) -> str:
    """Of anything that JSON can hold, with bytes and arrays."""

    def as_text(value: bytes | Array) -> str:
        return hashlib.sha256(value if isinstance(value, bytes) else value.tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(data, sort_keys=True, default=as_text).encode()).hexdigest()


def _exactly(value: object) -> object:
    """Plain data in full. `shown` would shorten a long array."""
    if is_dataclass(value):
        return [type(value).__name__, _exactly(vars(value))]
    if isinstance(value, Mapping):
        return sorted([repr(key), _exactly(item)] for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_exactly(item) for item in value]
    return [value.shape, str(value.dtype), value] if isinstance(value, np.ndarray) else repr(value)


def _world_digest(world: World) -> str:
    scorer = world.scorer
    parts: list[object] = [world.id, world.gamma, world.gamma_was_given, scorer.time_limit, scorer.criterion]
    parts += [
        world.mapped_states,
        None if world.is_fixed else _exactly(world.settings if world.is_built_in else world.options),
    ]
    if scorer.objective:
        mdp = scorer.objective.mdp
        parts += [getattr(mdp, name) for name in (*_MDP_ARRAYS, "gamma", "exact", "action_names")]
        parts += [mdp.state_names, repr(scorer.world.grid), world.layout]
    return digest(parts)


class Store:
    """The file of finished runs in an output folder. A key covers our source, and so a record's layout."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / FILE_NAME
        with self._naming_the_file():
            self._database = sqlite3.connect(self.path, timeout=60)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS runs_v1 "
                "(cell TEXT, seed INTEGER, record BLOB, PRIMARY KEY (cell, seed))"
            )

    def read(self, cell: str, seeds: list[int], record_type: np.dtype) -> Array:
        """The records of those seeds that are stored."""
        wanted = set(seeds)
        with self._naming_the_file():
            rows = self._database.execute("SELECT seed, record FROM runs_v1 WHERE cell = ?", (cell,))
            whole = [
                record for seed, record in rows if seed in wanted and len(record) == record_type.itemsize
            ]
        return np.frombuffer(b"".join(whole), record_type)

    def first(self, cell: str, record_type: np.dtype) -> Array:
        """The record of the lowest stored seed, in an array that is empty if there is none."""
        with self._naming_the_file():
            [seed] = self._database.execute(
                "SELECT MIN(seed) FROM runs_v1 WHERE cell = ?", (cell,)
            ).fetchone()
        return self.read(cell, [seed], record_type)

    def add(self, cell: str, records: Array) -> None:
        """Keep finished runs."""
        rows = [(cell, int(record["seed"]), record.tobytes()) for record in records]
        with self._naming_the_file(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO runs_v1 VALUES (?, ?, ?)", rows)

    def forget(self, cell: str) -> None:
        """Drop a cell's runs, so that resuming never mixes those of old code with those of new."""
        with self._naming_the_file(), self._database:
            self._database.execute("DELETE FROM runs_v1 WHERE cell = ?", (cell,))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}. The runs stored so far are kept.") from None
        except sqlite3.DatabaseError as error:
            raise OSError(f"{self.path}: {error}. Move it away, or choose another output folder.") from None
