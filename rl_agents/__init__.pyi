from .agents.base import Agent
from .agents.control import (
    DoubleQ,
    ExpectedSarsa,
    LinearQ,
    LinearSarsa,
    MonteCarlo,
    NeuralQ,
    QLearning,
    RandomAgent,
    Sarsa,
)
from .agents.model_based import MCTS, PSRL, DynaQ, ModelBased, PrioritizedSweeping
from .agents.n_step_sarsa import NStepSarsa
from .agents.passive import TD, DirectEvaluation
from .agents.policy_search import ActorCritic, HillClimb, Reinforce
from .custom.adapter import as_algorithm
from .custom.interface import Transition
from .episodes import Episodes, read_episodes
from .evaluation.playing import record_episodes
from .evaluation.queries import greedy_policy, q_values, state_values
from .experiments import Results, compare, load_results, read_experiment
from .exploration import UCB, CountBonus, EpsilonGreedy, Optimistic, Softmax
from .features import GridTiles, MazeFeatures, OneHot, TileCoding
from .planning import (
    Solution,
    UnboundedValuesError,
    extract_policy,
    modified_policy_iteration,
    policy_evaluation,
    policy_iteration,
    policy_values,
    q_value_iteration,
    solve,
    start_value,
    sweeps,
    value_iteration,
)
from .plots import plot_results
from .registry import available_agents, load, make
from .schedules import Constant, EpisodeDecay, LinearDecay, VisitDecay
from .teaching.checker.checking import check
from .teaching.exercises.sheets import exercise, exercises
from .teaching.explain.explanation import explain
from .values.base import DivergenceError
from .workbench import picture, view

__all__ = [
    "MCTS",
    "PSRL",
    "TD",
    "UCB",
    "ActorCritic",
    "Agent",
    "Constant",
    "CountBonus",
    "DirectEvaluation",
    "DivergenceError",
    "DoubleQ",
    "DynaQ",
    "EpisodeDecay",
    "Episodes",
    "EpsilonGreedy",
    "ExpectedSarsa",
    "GridTiles",
    "HillClimb",
    "LinearDecay",
    "LinearQ",
    "LinearSarsa",
    "MazeFeatures",
    "ModelBased",
    "MonteCarlo",
    "NStepSarsa",
    "NeuralQ",
    "OneHot",
    "Optimistic",
    "PrioritizedSweeping",
    "QLearning",
    "RandomAgent",
    "Reinforce",
    "Results",
    "Sarsa",
    "Softmax",
    "Solution",
    "TileCoding",
    "Transition",
    "UnboundedValuesError",
    "VisitDecay",
    "as_algorithm",
    "available_agents",
    "check",
    "compare",
    "exercise",
    "exercises",
    "explain",
    "extract_policy",
    "greedy_policy",
    "load",
    "load_results",
    "make",
    "modified_policy_iteration",
    "picture",
    "plot_results",
    "policy_evaluation",
    "policy_iteration",
    "policy_values",
    "q_value_iteration",
    "q_values",
    "read_episodes",
    "read_experiment",
    "record_episodes",
    "solve",
    "start_value",
    "state_values",
    "sweeps",
    "value_iteration",
    "view",
]
