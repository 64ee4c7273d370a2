"""The report's former home, for the command in cli/teaching.py."""

from rl_agents.teaching.checker.report import FAILED, Report, Result

__all__ = ["FAILED", "Report", "Result"]
