"""`check`: test a student's code in a child process, and name the likely misconception. It is no sandbox."""

from __future__ import annotations

import inspect
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rl_agents.teaching.checker.jobs import CONVENTIONS, METHODS, SUFFIXES, Job, split_name
from rl_agents.teaching.checker.report import MISCONCEPTIONS, Report, Result
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number

# One thread each, as the jobs themselves are what runs side by side. A fixed hash seed makes reports repeat.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "agg",
}


def check(
    agent: str | os.PathLike[str] | Callable[..., object],
    method: str | Sequence[str] | None = None,
    *,
    time_limit: float = 10.0,
    memory_limit: float = 2.0,
    forbid: Sequence[str] = (),
    allow: Sequence[str] = (),
    **options: object,
) -> Report:
    """Test a student's code, and name the likely misconception. The code runs with your permissions.

    Args:
        agent: A .py file or a notebook, "file.py:name", one student's folder, a plugin's name, a function or
            a class.
        method: One or more of "q-learning", "sarsa", "td", "approximate-q", "value-iteration" and
            "policy-iteration". By default, each one that the code is found to hold.
        time_limit: Seconds of processor time for each run of the code, after which it has hung.
        memory_limit: Gigabytes that the code may use. It holds on Linux only.
        forbid: Conventions that fail, of "zero-terminal-row", "in-place-sweep" and "max-from-zero".
        allow: Conventions or misconceptions that pass, such as "time-limit-as-terminal".
        **options: Arguments for the student's function or constructor.

    Returns:
        The report, which is true if something passed and nothing failed.

    Example:
        >>> def value_iteration(P, gamma):
        ...     V = [0.0] * len(P)
        ...     for _ in range(100):
        ...         V = [max(sum(p * (r + V[n]) for p, n, r, _ in P[s][a]) for a in P[s]) for s in P]
        ...     return V
        >>> check(value_iteration).misconceptions
        ['missing-gamma']
    """
    job = job_for(method, time_limit, memory_limit, forbid, allow, options)
    name = os.fspath(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "__name__", "")
    ((_, results),) = run([replace(job, subject=_subject(agent))], workers=1)
    return Report(name, results)


def job_for(
    method: str | Sequence[str] | None,
    time_limit: float,
    memory_limit: float,
    forbid: Sequence[str],
    allow: Sequence[str],
    options: Mapping[str, object],
) -> Job:
    """A job with these settings, which are checked here, and as yet no subject."""
    return Job(
        "",
        _chosen("method", method or (), METHODS),
        options,
        _chosen("convention", forbid, CONVENTIONS),
        _chosen("convention or misconception", allow, list(dict.fromkeys([*CONVENTIONS, *MISCONCEPTIONS]))),
        number("time_limit", time_limit, 0.01, 86_400),
        number("memory_limit", memory_limit, 0.25, 10_000),
    )


def _chosen(kind: str, names: str | Sequence[str], known: Sequence[str]) -> list[str]:
    listed = (names if isinstance(names, str) else ",".join(names)).split(",")
    chosen = [re.sub(r"[\s_]+", "-", name.strip().casefold()) for name in listed if name.strip()]
    for name in chosen:
        if name not in known:
            raise ValueError(unknown_name(kind, name, known))
    return list(dict.fromkeys(chosen))


def _subject(agent: object) -> str | Callable[..., object]:
    if inspect.isclass(agent) or inspect.isfunction(agent):
        return agent
    if not isinstance(agent, str | os.PathLike):
        raise ValueError(f"check takes a file, a plugin's name, a function or a class, not {agent!r}.")
    path, name = split_name(os.fspath(agent))
    if path.suffix.casefold() in SUFFIXES or path.is_dir():
        path.stat()  # raises an error if it is missing
        return f"{path.absolute()}:{name}" if name else str(path.absolute())
    from rl_agents.registry import agent_entries, agent_named

    if agent not in agent_entries():
        raise ValueError(
            f"{unknown_name('agent', agent, agent_entries())} A file's name ends in .py or .ipynb."
        )
    return agent_named(str(agent))


def run(jobs: Sequence[Job], workers: int) -> Iterator[tuple[int, list[Result]]]:
    """The place of each job and its results, as they finish. The jobs share a time limit."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for place, job in enumerate(jobs):
            Path(folder, str(place)).write_bytes(_pickled(job))
        if len(jobs) == 1 and _is_a_fresh_command():
            from rl_agents.teaching.checker.processes import run_jobs

            yield from run_jobs(Path(folder), 1, 1, jobs[0].time_limit)
            return
        setup = {"folder": folder, "count": len(jobs), "workers": workers, "time_limit": jobs[0].time_limit}
        command = [sys.executable, "-P", "-X", "utf8", "-m", "rl_agents.teaching.checker.processes"]
        command.append(json.dumps(setup | {"path": [os.path.abspath(each) for each in sys.path]}))  # noqa: PTH100
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=os.environ | _ENVIRONMENT
        ) as process:
            try:
                for _ in jobs:
                    if not (line := process.stdout.readline() if process.stdout else b""):
                        raise OSError(f"The checker's own process stopped, with status {process.wait()}.")
                    place, results = json.loads(line)
                    yield place, [Result(**result) for result in results]
            finally:
                process.terminate()


def _is_a_fresh_command() -> bool:
    """Then this process has no threads or data to pass on, and can fork without starting Python again."""
    return sys.platform == "linux" and Path(sys.argv[0]).name == "course-rl"


def _pickled(job: Job) -> bytes:
    """With the code of a function or class, since the child may not be able to import it."""
    if isinstance(job.subject, str) and not job.options:
        return pickle.dumps(job)
    import cloudpickle

    is_code = not isinstance(job.subject, str) and not hasattr(job.subject, "predict")
    module = sys.modules.get(job.subject.__module__) if is_code else None
    if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
        return cloudpickle.dumps(job)
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    finally:
        cloudpickle.unregister_pickle_by_value(module)
