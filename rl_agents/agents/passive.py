# TEMPORARY
from rl_agents.agents.named import *  # noqa: F403
