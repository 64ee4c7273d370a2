"""A worked solution, which is what `explain` gives and what an exercise has for its key."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from rl_agents.teaching.arithmetic import Line
from rl_agents.teaching.documents.document import Document
from rl_envs.support.names import unknown_name

TITLES = {
    "direct-evaluation": "Direct evaluation",
    "td": "TD learning",
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "model-estimation": "Model estimation",
    "approximate-q": "Approximate Q-learning",
    "value-iteration": "Value iteration",
    "policy-iteration": "Policy iteration",
}
_OTHER_NAMES = {
    "model-based": "model-estimation",
    "linear-q": "approximate-q",
    "approximate-q-learning": "approximate-q",
    "bandit": "bandits",
}

NamedValues = dict[str, Any]  # numbers, or tables of them to any depth


@dataclass(repr=False)
class Explanation(Document):
    """A handout that works a method through.

    Attributes:
        method: Such as "q-learning".
        values: The final table by name: V[s], Q[s][a], w[feature], or T[s][a][s′].
        lines: Every equation in order, with those that the handout leaves out because nothing happens in
            them.
    """

    method: str
    values: NamedValues
    lines: list[Line]

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        lines = [
            {"text": str(line), "symbol": line.symbol, "names": list(line.names), "value": line.value}
            for line in self.lines
        ]
        return {**super().to_dict(), "method": self.method, "lines": lines, "values": self.values}


def method_named(name: str, known: Collection[str] = tuple(TITLES), kind: str = "method") -> str:
    """The name in `known` that this one stands for, whatever its case and hyphens."""
    plain = str(name).lower().replace("_", "-").replace(" ", "-")
    if (method := _OTHER_NAMES.get(plain, plain)) not in known:
        raise ValueError(unknown_name(kind, name, known))
    return method
