"""Saying why a run fell short, by setting what it saw and learned beside the exact solution."""

from rl_agents.diagnosis.causes import Finding
from rl_agents.diagnosis.facts import RunFacts
from rl_agents.diagnosis.report import Diagnosis, Loss, diagnose

__all__ = ["Diagnosis", "Finding", "Loss", "RunFacts", "diagnose"]
