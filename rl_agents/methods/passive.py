"""Passive learning: agents that estimate the value of a given policy."""

from rl_agents.methods.following import Following
from rl_agents.rules.base import Rule
from rl_agents.rules.passive import DirectEvaluationRule, NStepTDRule, TDRule
from rl_agents.schedules import VisitDecay
from rl_agents.tasks.task import Task
from rl_agents.training.settings import fixed_option
from rl_envs.support.validation import whole_number


class DirectEvaluation(Following):
    """Direct evaluation: V(s) is the mean return after visits to s.

    Args:
        target_policy: The policy to value. With none, it values uniform play, or whatever made a log.
        behaviour_policy: Another policy to act by, or the one that made a log. It may be "uniform".
        weighted: Weighted importance sampling, or if False ordinary, which is unbiased but noisier.
        first_visit: Count only the first visit to a state in each episode.

    Example:
        >>> from rl_agents import make, state_values
        >>> log = [[("A", "go", "B", 1), ("B", "go", None, 2)], [("B", "go", None, 4)]]
        >>> state_values(make("direct-evaluation", gamma=1).learn_from(log)).tolist()
        [3.0, 3.0]
    """

    name = "direct-evaluation"
    rule_class = DirectEvaluationRule
    takes_exploration = False
    default_learning_rate = VisitDecay(1.0)


class TD(Following):
    """TD(0), TD(λ) and n-step TD: the value of a given policy, towards r + γ V(s′).

    Args:
        target_policy: The policy to value. With none, it values uniform play, or whatever made a log.
        behaviour_policy: Another policy to act by, or the one that made a log. It may be "uniform".
        weighted: The importance ratio ρ multiplies the step size, or if False the target, which is noisier.
        trace_decay: λ. With 0 there are no eligibility traces.
        replacing_traces: A second visit sets a trace to 1, where it would otherwise add 1.
        n_steps: How many rewards a target holds before it turns to V. Use this or `trace_decay`.

    Example:
        >>> from rl_agents import make, state_values
        >>> agent = make("td", "grid-ae", learning_rate=0.5).observe("B", "east", -2, "C")
        >>> state_values(agent).tolist()
        [0.0, -1.0, 0.0, 0.0, 0.0]
    """

    name = "td"
    rule_class = TDRule
    takes_exploration = False
    default_learning_rate = VisitDecay(0.8, slowdown=20, shrink_to=0.1)
    trace_decay: float
    n_steps: int = fixed_option(1)

    def _choose_rule(self) -> type[Rule]:
        return self.rule_class if whole_number("n_steps", self.n_steps, 1, 10_000) == 1 else NStepTDRule

    def _build(self, task: Task) -> None:
        if isinstance(self.rule, NStepTDRule):
            if self.trace_decay:
                raise ValueError("Give either n_steps or trace_decay, and not both.")
            self.rule.n_steps = int(self.n_steps)
        super()._build(task)
