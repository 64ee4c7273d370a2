"""`diagnose`, and the report that it gives."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rl_agents.diagnosis.analysis import Analysis
from rl_agents.diagnosis.causes import Finding, discount_too_low, findings_of
from rl_agents.diagnosis.facts import RunFacts
from rl_agents.diagnosis.gathering import facts_of
from rl_agents.tasks.envs import World
from rl_envs.support.text import printable

_MOST_LOSSES = 5
_WIDTH = 100


class Loss(NamedTuple):
    """A state in which the greedy policy takes a wrong action.

    Args:
        state: Its name.
        action: The action that the policy takes.
        best_action: An optimal one.
        gap: V* − Q*: what the wrong action costs each time.
        loss: That cost, times the discounted number of times that an episode comes here.
    """

    state: str
    action: str
    best_action: str
    gap: float
    loss: float


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found. Print it for the report.

    Args:
        value: The exact value of the greedy policy, from the start.
        optimum: V* from the start.
        falls_short: Whether the value is over 10% below V*, or is nearer to random play's than to V*.
        findings: The causes that there is evidence for, with the one to act on first. None for a good run.
        losses: The few states whose wrong action costs most.
        caveat: How the model was estimated if it is not exact, and at γ = 1 how many steps count.
    """

    value: float
    optimum: float
    falls_short: bool
    findings: tuple[Finding, ...] = ()
    losses: tuple[Loss, ...] = ()
    caveat: str | None = None

    def __str__(self) -> str:
        numbers = f"The greedy policy is worth {self.value:z.4g}, and the optimum is {self.optimum:z.4g}"
        numbers += f" ({self.caveat})." if self.caveat else "."
        return f"{numbers}\n\n{self.explanation()}" if self.falls_short else f"{numbers} Nothing is amiss."

    __repr__ = __str__

    def explanation(self) -> str:
        """The findings, and where the value is lost."""
        lines = ["Why it fell short:" if self.findings else "No single cause stands out."]
        for finding in self.findings:
            lines.append(f"- {finding.name}")
            for text in (finding.evidence, f"Next: {finding.advice}"):
                lines += textwrap.wrap(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")
        lines += ["", "Where the value is lost:"] if self.losses else []
        for state, action, best_action, _, loss in self.losses:
            lines.append(f"- {loss:.3g} in {state}, by {action} in place of {best_action}")
        return "\n".join(map(printable, lines))


def diagnose(agent: object, world: World | None = None) -> Diagnosis:
    """Say why an agent's greedy policy is well short of the optimum, and what to try next.

    Args:
        agent: A trained agent: one of ours, a plain-Python one or SB3's. `RunFacts` will do as well.
        world: The world that it learned in, if it does not have that as its env. It needs a model.

    Returns:
        The findings, each with a name, evidence and advice. A good run has none.

    Example:
        >>> from rl_agents import EpsilonGreedy, make_learner
        >>> agent = make_learner("q-learning", "icy-spider", seed=0, exploration=EpsilonGreedy(0.05))
        >>> diagnose(agent.learn(5000)).findings[0].name
        'too-little-exploration'
    """
    facts = agent if isinstance(agent, RunFacts) else facts_of(agent, world)
    run = Analysis(facts)
    if run.falls_short(run.value):
        return _diagnosis(run, True, findings_of(run))
    if facts.world_gamma is not None and facts.world_gamma > facts.gamma:
        as_meant = Analysis(replace(facts, gamma=facts.world_gamma))
        if as_meant.falls_short(as_meant.value):
            return _diagnosis(as_meant, True, (discount_too_low(run),))
    return _diagnosis(run, False, ())


def _diagnosis(run: Analysis, falls_short: bool, findings: tuple[Finding, ...]) -> Diagnosis:
    caveat = "; ".join(filter(None, [run.mdp.caveat, run.horizon_in_words()])) or None
    losses = _largest_losses(run) if falls_short else ()
    return Diagnosis(run.value, run.optimum, falls_short, findings, losses, caveat)


def _largest_losses(run: Analysis) -> tuple[Loss, ...]:
    losses = []
    for state in np.argsort(-run.losses)[:_MOST_LOSSES].tolist():
        if run.losses[state] > 0.01 * run.losses.sum():
            action, best = int(run.greedy[state].argmax()), int(run.best_actions[state])
            names = run.state_name(state), run.action_name(state, action), run.action_name(state, best)
            losses.append(Loss(*names, float(run.solution.gaps[state, action]), float(run.losses[state])))
    return tuple(losses)
