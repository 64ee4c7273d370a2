"""Classical reinforcement learning behind Stable-Baselines3's interface.

Each name is imported when it is first used, so that torch, Numba and the plotting libraries
come in only with the features that need them.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "agents.base": "Agent",
    "agents.control": "DoubleQ ExpectedSarsa LinearQ LinearSarsa MonteCarlo "
    "NeuralQ QLearning RandomAgent Sarsa",
    "agents.model_based": "DynaQ MCTS ModelBased PSRL PrioritizedSweeping",
    "agents.n_step_sarsa": "NStepSarsa",
    "agents.passive": "DirectEvaluation TD",
    "agents.plain": "as_algorithm",
    "agents.policy_search": "ActorCritic HillClimb Reinforce",
    "episodes": "Episodes read_episodes",
    "experiments": "Results compare load_results read_experiment",
    "exploration": "CountBonus EpsilonGreedy Optimistic Softmax UCB",
    "features": "GridTiles MazeFeatures OneHot TileCoding",
    "plain": "Transition",
    "planning": "Solution UnboundedValuesError extract_policy modified_policy_iteration policy_evaluation "
    "policy_iteration policy_values q_value_iteration solve start_value sweeps value_iteration",
    "playing": "record_episodes",
    "plots": "plot_results",
    "queries": "greedy_policy q_values state_values",
    "registry": "available_agents load make",
    "schedules": "Constant EpisodeDecay LinearDecay VisitDecay",
    "teaching.checking": "check",
    "teaching.exercises": "exercise exercises",
    "teaching.explanation": "explain",
    "values.base": "DivergenceError",
    "workbench": "picture view",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rl_agents' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"rl_agents.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
