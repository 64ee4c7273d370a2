"""Agents × worlds × parameter grids × seeds, measured against the exact solution."""

from rl_agents.experiments.comparison import compare
from rl_agents.experiments.experiment_file import read_experiment
from rl_agents.experiments.results import Results, load_results

__all__ = ["Results", "compare", "load_results", "read_experiment"]
