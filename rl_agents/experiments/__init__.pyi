from .comparison import compare
from .experiment_file import read_experiment
from .results import Results, load_results

__all__ = ["Results", "compare", "load_results", "read_experiment"]
