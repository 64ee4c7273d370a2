"""The built-in agents as SB3 algorithms. Each is declared in `rl_agents.methods`, and only named here."""

# mypy: disable-error-code="misc"
# (Ours is not the torch `policy` that SB3 declares.)

from functools import cache

from rl_agents.agents.base import Agent
from rl_agents.custom.adapter import as_learner
from rl_agents.methods import control, model_based, monte_carlo, passive, policy_search


class QLearning(control.QLearning, Agent): ...


class Sarsa(control.Sarsa, Agent): ...


class ExpectedSarsa(control.ExpectedSarsa, Agent): ...


class DoubleQ(control.DoubleQ, Agent): ...


class MonteCarlo(monte_carlo.MonteCarlo, Agent): ...


class OffPolicyMonteCarlo(monte_carlo.OffPolicyMonteCarlo, Agent): ...


class DifferentialSarsa(control.DifferentialSarsa, Agent): ...


class NStepSarsa(control.NStepSarsa, Agent): ...


class DirectEvaluation(passive.DirectEvaluation, Agent): ...


class TD(passive.TD, Agent): ...


class ModelBased(model_based.ModelBased, Agent): ...


class DynaQ(model_based.DynaQ, Agent): ...


class DynaQPlus(model_based.DynaQPlus, Agent): ...


class PrioritizedSweeping(model_based.PrioritizedSweeping, Agent): ...


class PSRL(model_based.PSRL, Agent): ...


class MCTS(model_based.MCTS, Agent): ...


class LinearQ(control.LinearQ, QLearning): ...


class LinearSarsa(control.LinearSarsa, Sarsa): ...


class NeuralQ(control.NeuralQ, QLearning): ...


class Reinforce(policy_search.Reinforce, Agent): ...


class ActorCritic(policy_search.ActorCritic, Agent): ...


class GradientBandit(policy_search.GradientBandit, Agent): ...


class HillClimb(policy_search.HillClimb, Agent): ...


class RandomAgent(control.RandomAgent, Agent): ...


@cache
def as_algorithm(agent_class: type) -> type[Agent]:
    """The SB3 algorithm for `agent_class`, which is a Learner class or a plain-Python agent class."""
    kind = as_learner(agent_class)
    if issubclass(kind, Agent):
        return kind
    named = globals().get(kind.__name__)
    if named and named.__bases__[0] is kind:
        return named
    return type(kind.__name__, (kind, Agent), {"__module__": kind.__module__})
