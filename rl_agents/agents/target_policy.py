# TEMPORARY
from rl_agents.methods.target_policy import probabilities_of  # noqa: F401
