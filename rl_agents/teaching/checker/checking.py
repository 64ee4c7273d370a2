"""`check`: test a student's code in a child process, and name the likely misconception. It is no sandbox."""

from __future__ import annotations

import inspect
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from rl_agents.custom.loading import split_file_name
from rl_agents.planning.methods import checked_method
from rl_agents.registry import agent_entries
from rl_agents.teaching.checker.verdicts import FAILED, Report, Result
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number

METHODS = ("q-learning", "sarsa", "td", "value-iteration")
JOB, OBJECTS, EVENTS = "job.json", "objects.pickle", "events.jsonl"
LOADING = "The code loads"
# The child keeps the time limit itself. This is for its start, and for code that it cannot interrupt.
_GRACE_SECONDS = 20.0


def check(agent: Any, method: str | None = None, *, time_limit: float = 10.0, **options: Any) -> Report:
    """Test a file ("my_agent.py" or "my_agent.py:ClassName"), a plugin's name or a class.

    `method` is one of `METHODS`, and is inferred if left out. `options` go to the constructor.
    The code is run with your permissions, for at most `time_limit` seconds.
    """
    method = None if method is None else checked_method(method, METHODS)
    time_limit = number("time_limit", time_limit, 0.01, 86_400)
    kind = agent if inspect.isclass(agent) else None
    if not kind and not isinstance(agent, str | os.PathLike):
        raise ValueError(f"check takes a file, a plugin's name or a class, not {agent!r}.")
    subject = kind.__name__ if kind else os.fspath(agent)
    if not kind and (in_file := split_file_name(subject)):
        in_file[0].stat()
    elif not kind and subject not in agent_entries():
        raise ValueError(f"{unknown_name('agent', subject, agent_entries())} A file's name ends in .py.")

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        job = {
            "subject": subject,
            "method": method,
            "time_limit": time_limit,
            "path": list(map(str, sys.path)),
        }
        (folder / JOB).write_text(json.dumps(job), "utf-8")
        (folder / OBJECTS).write_bytes(_pickled(kind, options))
        (folder / EVENTS).touch()
        command = [sys.executable, "-P", "-X", "utf8", "-m", "rl_agents.teaching.checker.examiner", name]
        quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        status = None
        with suppress(subprocess.TimeoutExpired):
            status = subprocess.run(command, timeout=time_limit + _GRACE_SECONDS, **quiet).returncode
        events = list(map(json.loads, (folder / EVENTS).read_text("utf-8").splitlines()))
    return _report(subject, method, events, status, time_limit)


def _pickled(kind: type | None, options: dict[str, Any]) -> bytes:
    """With the class's code, since the child may not be able to import it."""
    module = sys.modules.get(kind.__module__) if kind and not hasattr(kind, "predict") else None
    if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
        return cloudpickle.dumps((kind, options))
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((kind, options))
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _report(
    subject: str, method: str | None, events: list[Any], status: int | None, time_limit: float
) -> Report:
    facts = {key: value for event in events for key, value in event.items()}
    results = [Result(**event["result"]) for event in events if "result" in event]
    if "done" not in facts and (left := facts.get("tests", [LOADING])[len(results) :]):
        if "stuck" in facts or status is None:
            detail = f"It had not finished after {time_limit:g} s. Look for a loop that never ends"
            detail += f":\n{facts['stuck'].rstrip()}" if facts.get("stuck") else "."
            if left == [LOADING]:
                detail += '\nCode that trains belongs under `if __name__ == "__main__":`.'
            results.append(Result(left[0], FAILED, detail, "too-slow"))
        else:
            results.append(Result(left[0], FAILED, f"Python itself stopped, with status {status}.", "crash"))
        results += [Result(name, FAILED, "Not run.") for name in left[1:]]
    return Report(subject, facts.get("method", method), results)
