from .agents.base import Agent
from .agents.named import (
    MCTS,
    PSRL,
    TD,
    ActorCritic,
    DifferentialSarsa,
    DirectEvaluation,
    DoubleQ,
    DynaQ,
    DynaQPlus,
    ExpectedSarsa,
    GradientBandit,
    HillClimb,
    LinearQ,
    LinearSarsa,
    ModelBased,
    MonteCarlo,
    NeuralQ,
    NStepSarsa,
    OffPolicyMonteCarlo,
    PrioritizedSweeping,
    QLearning,
    RandomAgent,
    Reinforce,
    Sarsa,
    as_algorithm,
)
from .custom.interface import Transition
from .diagnosis import Diagnosis, diagnose
from .episodes import Episodes, read_episodes
from .evaluation.playing import record_episodes
from .evaluation.queries import greedy_policy, q_values, state_values
from .experiments import Results, compare, load_results, read_experiment
from .exploration import UCB, CountBonus, EpsilonGreedy, Optimistic, Softmax
from .features import FeatureTable, Fourier, GridTiles, MazeFeatures, OneHot, StateAggregation, TileCoding
from .methods.off_policy_value import ValueEstimate, off_policy_value
from .planning import (
    Solution,
    UnboundedValuesError,
    extract_policy,
    modified_policy_iteration,
    policy_evaluation,
    policy_gain,
    policy_iteration,
    policy_values,
    q_value_iteration,
    solve,
    start_value,
    sweeps,
    value_iteration,
)
from .plots import plot_results
from .plots.convergence import plot_convergence
from .plots.solutions import plot_policy
from .registry import available_agents, load, load_learner, make, make_learner
from .schedules import Constant, EpisodeDecay, LinearDecay, QuadraticDecay, VisitDecay
from .teaching.checker.checking import check
from .teaching.checker.grading import Grades, grade
from .teaching.checker.report import Report
from .teaching.exercises.classes import mark_class
from .teaching.exercises.files import write_exercises
from .teaching.exercises.marking import mark
from .teaching.exercises.sheets import exercise, exercises
from .teaching.explain.explanation import explain
from .teaching.figures import figure
from .training.learner import Learner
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
    "Diagnosis",
    "DifferentialSarsa",
    "DirectEvaluation",
    "DivergenceError",
    "DoubleQ",
    "DynaQ",
    "DynaQPlus",
    "EpisodeDecay",
    "Episodes",
    "EpsilonGreedy",
    "ExpectedSarsa",
    "FeatureTable",
    "Fourier",
    "Grades",
    "GradientBandit",
    "GridTiles",
    "HillClimb",
    "Learner",
    "LinearDecay",
    "LinearQ",
    "LinearSarsa",
    "MazeFeatures",
    "ModelBased",
    "MonteCarlo",
    "NStepSarsa",
    "NeuralQ",
    "OffPolicyMonteCarlo",
    "OneHot",
    "Optimistic",
    "PrioritizedSweeping",
    "QLearning",
    "QuadraticDecay",
    "RandomAgent",
    "Reinforce",
    "Report",
    "Results",
    "Sarsa",
    "Softmax",
    "Solution",
    "StateAggregation",
    "TileCoding",
    "Transition",
    "UnboundedValuesError",
    "ValueEstimate",
    "VisitDecay",
    "as_algorithm",
    "available_agents",
    "check",
    "compare",
    "diagnose",
    "exercise",
    "exercises",
    "explain",
    "extract_policy",
    "figure",
    "grade",
    "greedy_policy",
    "load",
    "load_learner",
    "load_results",
    "make",
    "make_learner",
    "mark",
    "mark_class",
    "modified_policy_iteration",
    "off_policy_value",
    "picture",
    "plot_convergence",
    "plot_policy",
    "plot_results",
    "policy_evaluation",
    "policy_gain",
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
    "write_exercises",
]
