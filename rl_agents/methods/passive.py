"""Passive learning: agents that follow a given policy and estimate its value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rl_agents.component import Array
from rl_agents.methods.target_policy import probabilities_of
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.passive import DirectEvaluationRule, TDRule
from rl_agents.schedules import VisitDecay
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.logged import Replay
from rl_agents.training.settings import fixed_option

_STORED = "stored"  # stands for a target policy that is among the saved arrays


class Following(Learner):
    """An agent that can follow `target_policy`. It may also be given in place of SB3's policy name."""

    target_policy: Any = fixed_option(None)

    def __init__(self, policy: Any = None, *args: Any, **settings: Any) -> None:
        if not (policy is None or isinstance(policy, str)):
            policy, settings["target_policy"] = None, policy
        super().__init__(policy, *args, **settings)

    def _follows(self) -> bool:
        return True

    def _has_own_policy(self) -> bool:
        return self._follows()

    def _build(self, task: Task) -> None:
        if not self._follows():
            return super()._build(task)
        target = self.target_policy
        is_pending = target is not None and not (isinstance(target, str) and target == _STORED)
        look_up = probabilities_of(target, task) if is_pending else None
        if can_enumerate(task.observation_space, task.n_actions):
            self.rule.exploration = given = FixedPolicy(target is not None)
            states = Enumerated(task.observation_space)
            chances = look_up(range(states.count), _Observations(states)) if look_up else 0
            super()._build(task)
            given.chances[:], given.is_the_users = chances, is_pending
        else:
            self.rule.exploration = FixedPolicy(target is not None, look_up)
            super()._build(task)

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if self.target_policy is not None:  # past what can be listed, it has to be passed again like code
            settings["target_policy"] = _STORED if isinstance(self.states, Enumerated) else probabilities_of
        return settings


class _Observations(Sequence[Any]):
    """Every state's observation, made only if it is asked for."""

    def __init__(self, states: Enumerated) -> None:
        self.states = states

    def __len__(self) -> int:
        return self.states.count

    def __getitem__(self, row: Any) -> Any:
        return self.states.observation(range(len(self))[row])


class _Passive(Following):
    takes_exploration = False

    def _check_log(self, replay: Replay) -> None:
        given: Any = self.exploration
        for step in replay.first_steps if given.complete else ():
            observation, action = replay.observations[replay.episodes.state[step]], replay.action[step]
            row = self.engine.find(observation)
            chances: Array = given.chances[row]
            if (
                chances.any()
                and self.policy.probabilities(observation, replay.mask(observation))[action] == 0
            ):
                raise ValueError(
                    f"In {replay.episodes.where(step)}, the log takes an action that target_policy never "
                    "would. This method values the policy that made the log: leave target_policy out, "
                    "or use model-based."
                )


class DirectEvaluation(_Passive):
    """Direct evaluation: V(s) is the mean return after visits to s."""

    name = "direct-evaluation"
    rule_class = DirectEvaluationRule
    default_learning_rate = VisitDecay(1.0)


class TD(_Passive):
    """TD(0) and TD(λ): the value of a given policy, towards r + γ V(s′)."""

    name = "td"
    rule_class = TDRule
