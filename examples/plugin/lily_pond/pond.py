from pathlib import Path

import rl_envs


def make(render_mode=None, **options):
    return rl_envs.load(Path(__file__).with_name("pond.toml"), render_mode, **options).unwrapped
