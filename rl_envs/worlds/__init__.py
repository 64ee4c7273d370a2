import tomllib
from pathlib import Path
from rl_envs.env import MDPEnv
from rl_envs.grid import Grid, Tile
from rl_envs.grid_dynamics import grid_mdp
from rl_envs.grid_format import read_grid


def make_env(source, render_mode=None, **options):
    if source == "Chain":
        n = options.pop("length", 4)
        names = [f"S{i + 1}" for i in range(n)]
        tiles = {s: Tile(name=s, start=s == "S1", exit=10 if s == names[-1] else None) for s in names}
        grid = Grid((names,), tiles, ("left", "right"), **{"step_reward": -1, "gamma": 0.9, **options})
    else:
        grid = read_grid(
            tomllib.loads((Path(__file__).parent / f"{source}.toml").read_text("utf-8")) | options
        )
    return MDPEnv(grid_mdp(grid), grid, render_mode)
