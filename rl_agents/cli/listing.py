"""`course-rl list`"""

import gymnasium as gym

from rl_agents.cli.common import AsJson, print_json, print_table

_GYMNASIUMS = (None, "phys2d", "tabular")  # the namespaces of its own envs, which are too many to list


def list_installed(as_json: AsJson = False) -> None:
    """List the installed worlds and agents."""
    from rl_agents.registry import agent_descriptions

    worlds = [
        {"id": spec.id, "time_limit": spec.max_episode_steps}
        for spec in gym.registry.values()
        if spec.namespace not in _GYMNASIUMS or not _is_gymnasiums(spec.entry_point)
    ]
    agents = [{"name": name, "description": text} for name, text in agent_descriptions().items()]
    if as_json:
        return print_json({"worlds": worlds, "agents": agents})
    print_table(["World", "Time limit"], [list(world.values()) for world in worlds])
    print_table(["Agent", "What it is"], [list(agent.values()) for agent in agents])
    print("Any Gymnasium id, any .toml or .csv world file, and file.py:Name also serve as worlds.")


def _is_gymnasiums(entry_point: object) -> bool:
    return str(getattr(entry_point, "__module__", entry_point)).startswith("gymnasium.")
