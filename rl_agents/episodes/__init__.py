"""Logged episodes, in memory and as CSV files."""

from rl_agents.episodes.log import Episodes
from rl_agents.episodes.reading import LogSource, as_episodes, read_episodes

__all__ = ["Episodes", "LogSource", "as_episodes", "read_episodes"]
