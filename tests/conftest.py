import gc
import os
from pathlib import Path

import pytest

# Tests run side by side, so each keeps to one thread. Child processes inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Compiling makes millions of objects, and with torch loaded each search for garbage is slow.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True, scope="module")
def earlier_objects_set_aside():
    """`tabulate` looks through every object for random generators, as the collector does for garbage."""
    gc.freeze()
    yield
    gc.unfreeze()


def pytest_sessionfinish():
    """Or pytest's last searches for garbage take so long that its workers are interrupted."""
    gc.freeze()


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Writes text or bytes to a file called table.csv, and gives its path."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
