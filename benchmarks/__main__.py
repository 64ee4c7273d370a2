"""`python -m benchmarks [TOPIC ...]` times every topic, or those named, and prints Markdown tables.

A topic is a module of this folder with a `measure()` that yields `Comparison`s.
"""

import compileall
import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Comparison


def duration(seconds: float) -> str:
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)) if seconds >= s or u == "ns"
    )
    return f"{seconds / size:.3g} {unit}".replace("1e+03", "1000")


def table_row(row: Comparison) -> str:
    if row.peer is None:
        return f"| {row.job} | {duration(row.ours)} | | | |"
    ratio = row.peer / row.ours
    aim = "" if row.target is None else f"{row.target:.3g}×" + ("" if ratio >= row.target else ", **missed**")
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}"
    if row.target and ratio < row.target <= round(ratio, 1):
        shown = f"just under {row.target:g}"
    return f"| {row.job} | {duration(row.ours)} | {row.peer_name}: {duration(row.peer)} | {shown}× | {aim} |"


def main(topics: list[str]) -> None:
    if len(topics) == 1:
        for package in ("rl_envs", "rl_agents"):  # as pip did for the peers, but not for a checkout
            compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
        print(f"\n### {topics[0].replace('_', ' ').capitalize()}\n")
        print("| Job | Ours | Peer | Ratio | Aim |\n|---|---|---|---|---|")
        for row in importlib.import_module(f"benchmarks.{topics[0]}").measure():
            print(table_row(row), flush=True)
        return
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    # A process each, so that one peer's thread pools do not slow the next topic.
    for topic in topics or [path.stem for path in modules if "\ndef measure(" in path.read_text("utf-8")]:
        subprocess.run([sys.executable, "-m", "benchmarks", topic], check=False)


if __name__ == "__main__":
    main(sys.argv[1:])
