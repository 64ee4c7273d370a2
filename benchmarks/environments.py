"""Stepping, importing, building and loading worlds."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np

import rl_envs
from benchmarks.harness import Comparison, best_seconds

STEPS = 50_000
COPIES = 4096
BATCHES = 500


def measure() -> Iterator[Comparison]:
    yield import_overhead()
    yield single_step()
    yield from building()
    yield from vector_step()


def import_overhead() -> Comparison:
    def once() -> float:
        command = [sys.executable, "-X", "importtime", "-c", "import gymnasium"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        [line] = [line for line in report.splitlines() if line.endswith(" rl_envs")]
        return int(line.split("|")[1]) / 1e6

    return Comparison("Added to `import gymnasium`", min(once() for _ in range(7)), "budget", 0.030, 1)


def single_step() -> Comparison:
    actions = np.random.default_rng(0).integers(4, size=STEPS).tolist()

    def walk(world: str) -> Callable[[], None]:
        env = gym.make(world)

        def run() -> None:
            env.reset(seed=0)
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset()

        return run

    ours, peer = best_seconds(walk("Course/IcySpider-v0"), walk("FrozenLake8x8-v1"), rounds=5)
    return Comparison(
        "`step` through `gym.make`, with resets", ours / STEPS, "FrozenLake 8×8", peer / STEPS, 3
    )


def building() -> Iterator[Comparison]:
    spider, bandit, lake = best_seconds(
        lambda: [gym.make("Course/IcySpider-v0") for _ in range(200)],
        lambda: [gym.make("Course/TenArmedBandit-v0", world_seed=seed) for seed in range(200)],
        lambda: [gym.make("FrozenLake-v1") for _ in range(200)],
    )
    yield Comparison("`gym.make` of the icy spider, again", spider / 200, "FrozenLake", lake / 200)
    yield Comparison("`gym.make` of a new ten-armed bandit", bandit / 200)
    with tempfile.TemporaryDirectory() as folder:
        for size in (5, 300, 1000):
            path = Path(folder, f"{size}.toml")
            rows = ["S" + " ." * (size - 1), *[". " * size] * (size - 2), ". " * (size - 1) + "+1"]
            path.write_text('slip = 0.2\nmap = """\n' + "\n".join(rows) + '\n"""\n')
            [seconds] = best_seconds(lambda path=path: rl_envs.load(path), rounds=1 if size > 5 else 20)
            yield Comparison(f"`load` of a slippery {size:,}×{size:,} grid", seconds)
        table = Path(folder, "table.toml")
        mdp = rl_envs.MDP.from_env(gym.make("FrozenLake-v1", desc=["S" + "F" * 99, *["F" * 100] * 99]))
        saved, loaded = best_seconds(lambda: rl_envs.save(mdp, table), lambda: rl_envs.load(table), rounds=1)
        yield Comparison(f"`save` of a table of {mdp.reward.size:,} transitions", saved)
        yield Comparison("`load` of that table", loaded)


def vector_step() -> Iterator[Comparison]:
    import gymnax
    import jax

    actions = np.random.default_rng(0).integers(4, size=(BATCHES, COPIES))
    env = gym.make_vec("Course/IcySpider-v0", COPIES)
    env.reset(seed=0)
    began = time.perf_counter()
    while time.perf_counter() - began < 1:  # long enough to be compiled
        env.step(actions[0])

    rooms, parameters = gymnax.make("FourRooms-misc")
    keys = jax.random.split(jax.random.key(0), COPIES)
    start = jax.random.key(1), jax.vmap(rooms.reset, (0, None))(keys, parameters)[1]
    on_device = jax.numpy.asarray(actions)
    batches = list(on_device)

    def rooms_step(carry: tuple, batch: jax.Array) -> tuple:
        key, spent = jax.random.split(carry[0])
        step = jax.vmap(rooms.step, (0, 0, 0, None))
        observation, state, *rest = step(jax.random.split(spent, COPIES), carry[1], batch, parameters)
        return (key, state), (observation, *rest[:-1])

    def rooms_total(carry: tuple, batch: jax.Array) -> tuple:
        carry, (_, reward, *_) = rooms_step(carry, batch)
        return carry, reward.sum()  # all that the scan keeps, which is its fastest form

    one_step = jax.jit(rooms_step)
    scanned = jax.jit(lambda: jax.lax.scan(rooms_total, start, on_device))

    def run_ours() -> None:
        for batch in actions:
            env.step(batch)

    def run_peer() -> None:
        carry = start
        for batch in batches:
            carry, _ = one_step(carry, batch)
        jax.block_until_ready(carry)

    seconds = best_seconds(run_ours, run_peer, lambda: jax.block_until_ready(scanned()))
    ours, stepped, in_scan = (each / BATCHES for each in seconds)
    job = f"One step of {COPIES:,} copies"
    yield Comparison(job, ours, "gymnax FourRooms, vmapped and jitted", stepped, 4)
    yield Comparison(job, ours, "the same inside `lax.scan`", in_scan, 4)
