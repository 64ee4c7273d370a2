"""Logged episodes, in memory and as CSV files."""

from rl_agents.episodes.log import Episodes
from rl_agents.episodes.reading import as_episodes, read_episodes

__all__ = ["Episodes", "as_episodes", "read_episodes"]
