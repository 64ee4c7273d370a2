from rl_agents.rules.n_step_sarsa import NStepSarsaRule
from rl_agents.training.learner import Learner


class NStepSarsa(Learner):
    """n-step SARSA: between SARSA and Monte Carlo."""

    name = "n-step-sarsa"
    rule_class = NStepSarsaRule
