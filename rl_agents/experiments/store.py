"""Finished runs on disk, by the fingerprint of their cell. SQLite keeps them whole through any crash."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from rl_agents.component import Array

FILE_NAME = "finished-runs.sqlite"


class Store:
    """A fingerprint covers our source, and so the layout of a record too."""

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
        wanted = set(seeds)
        with self._naming_the_file():
            rows = self._database.execute("SELECT seed, record FROM runs_v1 WHERE cell = ?", (cell,))
            whole = [
                record for seed, record in rows if seed in wanted and len(record) == record_type.itemsize
            ]
        return np.frombuffer(b"".join(whole), record_type)

    def add(self, cell: str, records: Array) -> None:
        rows = [(cell, int(record["seed"]), record.tobytes()) for record in records]
        with self._naming_the_file(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO runs_v1 VALUES (?, ?, ?)", rows)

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
