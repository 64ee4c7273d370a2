"""What the agents that are given a policy share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rl_agents.methods.logged_policy import LoggedPolicy
from rl_agents.methods.target_policy import probabilities_of
from rl_agents.rules.fixed_policy import BehaviourPolicy, FixedPolicy, OffPolicy
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.logged import Replay
from rl_agents.training.settings import fixed_option
from rl_envs.building.toy_text import ACTION_NAMES

_UNIFORM = "uniform"
_STORED = "stored"  # stands for a policy that is among the saved arrays


def mask_is_advice(task: Task) -> bool:
    """Whether masked actions can be taken all the same. In Taxi they can, and each has its own effect."""
    return tuple(task.action_names) == ACTION_NAMES["TaxiEnv"]


class Following(Learner):
    """An agent that can learn about `target_policy`, while it acts by that or by `behaviour_policy`.

    The target may also be given in place of SB3's policy name.
    """

    target_policy: Any = fixed_option(None)
    behaviour_policy: Any = fixed_option(None)
    _target: FixedPolicy | None = None
    _behaviour: FixedPolicy | None = None

    def __init__(self, policy: Any = None, *args: Any, **settings: Any) -> None:
        if not (policy is None or isinstance(policy, str)):
            policy, settings["target_policy"] = None, policy
        super().__init__(policy, *args, **settings)

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        for keyword in ("target_policy", "behaviour_policy"):
            if not isinstance(settings[keyword], str | None):
                # Past the states that can be listed, it has to be passed again, like any code.
                settings[keyword] = _STORED if isinstance(self.states, Enumerated) else probabilities_of
        return settings

    def _evaluates(self) -> bool:
        """Whether it learns the value of a policy, rather than seeking the best one."""
        return True

    @property
    def has_own_policy(self) -> bool:
        return self._evaluates() or self.behaviour_policy is not None

    def _build(self, task: Task) -> None:
        tables: list[tuple[FixedPolicy, Any]] = []
        if self.behaviour_policy is not None:
            self.rule.exploration = self._behaviour = self._fixed(
                BehaviourPolicy, "behaviour_policy", task, tables
            )
        if self._evaluates():
            if self._behaviour and self.target_policy is None:
                raise ValueError(
                    'behaviour_policy needs a target_policy to learn about. It may be "uniform".'
                )
            kind = OffPolicy if self._behaviour else FixedPolicy
            self.rule.exploration = self._target = self._fixed(kind, "target_policy", task, tables)
            if self._behaviour:
                vars(self._target)["behaviour"] = self._behaviour
        super()._build(task)
        for policy, table in tables:
            policy.table[:], policy.is_the_users = table, True

    def _fixed(
        self, kind: type[FixedPolicy], keyword: str, task: Task, tables: list[tuple[FixedPolicy, Any]]
    ) -> FixedPolicy:
        """The policy that a keyword gives. Where the states can be listed, its table is added to `tables`."""
        given = getattr(self, keyword)
        word = given if isinstance(given, str) else None
        # In a world known only from a log, the mask is just the actions seen so far.
        policy = kind(given is not None and word != _UNIFORM, task.from_log or mask_is_advice(task))
        policy.is_uniform = word == _UNIFORM
        if given is not None and word not in (_UNIFORM, _STORED):
            look_up = probabilities_of(given, task, keyword)
            if can_enumerate(task.observation_space, task.n_actions) and "key" not in self.policy_kwargs:
                states = Enumerated(task.observation_space)
                tables.append((policy, look_up(range(states.count), _Observations(states))))
            else:
                policy.look_up = look_up
        return policy

    def _check_log(self, replay: Replay) -> None:
        """Refuse a log that leaves out what the target would do, and work out b(a | s) for each step."""
        logged = LoggedPolicy(replay, self._target, self._behaviour)
        if self.target_policy is not None:
            logged.check_coverage(logged.impossible(), self.gamma)
            if self.rule.waits_for_the_end:
                logged.check_weights()
        replay.probability = logged.by_step() * logged.is_given[replay.episodes.state]


class _Observations(Sequence[Any]):
    """Every state's observation, made only if it is asked for."""

    def __init__(self, states: Enumerated) -> None:
        self.states = states

    def __len__(self) -> int:
        return self.states.count

    def __getitem__(self, row: Any) -> Any:
        return self.states.observation(range(len(self))[row])
