from rl_agents.agents.base import Agent
from rl_agents.rules.n_step_sarsa import NStepSarsaRule


class NStepSarsa(Agent):
    """n-step SARSA: between SARSA and Monte Carlo."""

    rule = NStepSarsaRule
