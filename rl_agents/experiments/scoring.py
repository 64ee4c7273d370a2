"""Scoring an agent's policy: exactly where the world has a model, and otherwise by playing it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.evaluation.normalising import normalised_by, running_means
from rl_agents.evaluation.own_env import single_env
from rl_agents.evaluation.playing import Player, ready_to_play
from rl_agents.experiments.exact import Criterion, Objective, return_limits
from rl_agents.experiments.policies import PolicyReader, acts_at_random, follows_a_policy, has_memory
from rl_agents.experiments.rollouts import play
from rl_agents.experiments.score import MASKED_ACTIONS, UNKNOWN, Score
from rl_agents.experiments.statistics import mean_interval
from rl_agents.planning import Solution
from rl_agents.tasks.envs import world_gamma
from rl_agents.training.global_generators import GlobalGenerators
from rl_agents.training.learner import Learner
from rl_envs.building.inspection import NoModelError, finite_world, layers, time_limit
from rl_envs.env import MDPEnv
from rl_envs.mdp import MDP, checked_gamma
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number
from rl_envs.worlds.changing import ChangingEnv

SECONDS_TO_TABULATE = 5.0
CRITERIA = ("discounted", "average")


def score_agent(
    agent: object,
    env: gym.Env,
    gamma: float | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    model: MDP | None = None,
    criterion: Criterion | None = None,
) -> Score:
    """Score one agent in one world: exactly where it has a model, and otherwise with a 95% interval.

    Args:
        agent: A Learner, an Agent, one of SB3's agents or a Solution.
        env: The world. Episodes may be played in it, so no run should be under way there.
        gamma: The discount. By default the agent's own.
        episodes: How many to play where there is no model. By default, enough to mean something.
        seed: Seeds those episodes.
        model: The env's MDP, if you have it. Otherwise a few seconds are spent on reading it from the env.
        criterion: "discounted", or "average" for the reward per step. By default, what the agent seeks.

    Example:
        >>> import rl_envs
        >>> from rl_agents.registry import make_learner
        >>> learner = make_learner("q-learning", "chain", seed=0).learn(1000)
        >>> round(score_agent(learner, rl_envs.make("chain")).value, 2)
        4.58
    """
    gamma = checked_gamma(getattr(agent, "gamma", world_gamma(env)) if gamma is None else gamma)
    episodes = None if episodes is None else whole_number("eval_episodes", episodes, 1)
    if criterion is None and isinstance(agent, Learner) and agent.rule.average_reward:
        criterion = "average"
    agent, scorer = ready_to_play(agent, env), Scorer(env, gamma, criterion, model)
    trained_in = None
    with suppress(ValueError):  # it may have none
        trained_in = single_env(agent)
    steps = getattr(agent, "num_timesteps", 0)
    with GlobalGenerators(seed + 1):  # not the noise that it trained with
        return scorer.score(agent, Evaluation(lambda: nullcontext(env), trained_in, episodes, seed, steps))


class Evaluation(NamedTuple):
    """What scoring needs besides the agent, should it have to play or should the world change."""

    fresh_env: Callable[[], AbstractContextManager[gym.Env]]
    trained_in: gym.Env | None
    episodes: int | None
    seed: int
    training_steps: int
    is_final: bool = True


class Scorer:
    """Scores policies in one world, which it reads and solves once.

    Attributes:
        objective: The world's exact solution, or None if it has no model.
        why_no_model: Then the reason.
    """

    def __init__(
        self,
        env: gym.Env,
        gamma: float,
        criterion: Criterion | None = None,
        model: MDP | None = None,
        seconds: float | None = SECONDS_TO_TABULATE,
    ) -> None:
        if criterion not in (None, *CRITERIA):
            raise ValueError(unknown_name("criterion", str(criterion), CRITERIA))
        self.gamma, self.time_limit, self.why_no_model = gamma, time_limit(env), ""
        self.criterion: Criterion = criterion or "discounted"
        self.changes = isinstance(env.unwrapped, ChangingEnv)
        self.objective: Objective | None = None
        try:
            self.world = finite_world(env, seconds=seconds, model=model)
        except NoModelError as reason:
            if model is not None:
                raise
            self.why_no_model = str(reason)
            return
        mdp, self.time_limit = self.world.mdp, self.world.time_limit
        if criterion is None and gamma == 1 and not self.time_limit and not mdp.terminated.any():
            self.criterion = "average"  # the sum of the rewards has no end, but their mean has
        self.objective = Objective(mdp, gamma, self.time_limit, self.criterion)
        self.reader = PolicyReader(mdp, env)

    @property
    def notes(self) -> list[str]:
        """What a reader of this world's scores has to know."""
        notes = []
        if self.criterion == "average":
            notes.append("A policy's value is its gain: its reward per step in the long run.")
        if self.changes:
            return [
                *notes,
                "The world changes during a run, so it has no single V* and there is no regret. "
                "A policy is scored in the world as it stands at that moment.",
            ]
        if self.objective is None:
            return [*notes, f"{self.why_no_model} With no model there is no V* and no regret."]
        if not (mdp := self.objective.mdp).exact:
            which = "V* and regret" if mdp.samples else "value, V* and regret"
            notes.append(f"The model is {mdp.caveat}, so {which} are estimates.")
            if mdp.samples:
                notes.append("Value is played in the real env, so it can be above the model's V*.")
        if self.objective.horizon:
            steps = f"{self.time_limit:,} step{'' if self.time_limit == 1 else 's'}"
            notes.append(f"γ = 1, so value, V* and regret are over the time limit of {steps}.")
        if self.gamma == 1 and np.isnan(self.objective.optimal_values).any():
            notes.append(
                "With no time limit its values are unbounded, so estimates diverge. Use a γ below 1."
            )
        if self.objective.why_no_regret:
            notes.append(f"There is no regret: {self.objective.why_no_regret}.")
        return notes

    def score(self, agent: Any, evaluation: Evaluation) -> Score:
        """The score of the agent's greedy policy, or of the fixed policy that it follows."""
        if self.changes:
            score = self._in_the_present(agent, evaluation)
        elif self.objective is None:
            score = self._played(agent, evaluation)
        else:
            score = self._solved(agent, self.objective, evaluation)
        return score._replace(notes=(*score.notes, *self.notes)) if evaluation.is_final else score

    def _solved(self, agent: Any, objective: Objective, evaluation: Evaluation) -> Score:
        followed = self.reader.followed(agent)
        policy = self.reader.greedy(agent) if followed is None else followed
        values = self.reader.values(agent)
        known: dict[str, Any] = {
            "optimum": objective.optimum,
            "best_value": objective.optimum,
            "horizon": objective.horizon,
            "value_error": math.nan if values is None else objective.value_error(values, followed),
            "values": values,
            "policy": policy if followed is None else followed.argmax(axis=1),
        }
        if not self.reader.knows_outcomes(policy):
            note = f"The policy takes {MASKED_ACTIONS}."
            return self._played(agent, evaluation, known | {"notes": (note,)})
        if evaluation.is_final and not objective.mdp.samples:
            known["value_limits"] = objective.value_limits
            known["return_limits"] = return_limits(objective.reward_limits, 1.0, self.time_limit)
        is_timed = isinstance(agent, Solution) and agent.horizon and agent.horizon == objective.horizon
        if is_timed and not objective.mdp.samples:
            by_step = [self.reader.greedy(agent, step) for step in range(agent.horizon)]
            return Score(objective.value_by_step(by_step), objective.mdp.exact, **known)
        if (followed is None and follows_a_policy(agent)) or not self._is_in_the_model(agent):
            return self._played(agent, evaluation, known)
        score = Score(
            objective.value_of(policy),
            objective.mdp.exact,
            criterion=self.criterion,
            follows_policy=followed is not None,
            loops=objective.loops(policy) if evaluation.is_final else math.nan,
            **known,
        )
        if objective.mdp.exact or not evaluation.is_final:
            return score
        # The model has only been tested against the env, so the env has its say too.
        played = self._played(agent, evaluation)
        names = ("eval_return", "return_interval", "return_limits", "episodes", "cut_at")
        return score._replace(**{name: getattr(played, name) for name in names})

    def _is_in_the_model(self, agent: Any) -> bool:
        """Whether the agent always takes the same action in a state, and the model can be trusted with it."""
        if self.world.mdp.samples:  # a policy may owe its worth in a sampled model to that model's errors
            return False
        return not has_memory(agent) and not acts_at_random(agent)

    def _played(self, agent: Any, evaluation: Evaluation, known: dict[str, Any] | None = None) -> Score:
        follows = follows_a_policy(agent)
        _, _, episodes, seed, training_steps, is_final = evaluation
        means = running_means(evaluation.trained_in)  # first, as the fresh env may be that one, on loan
        with evaluation.fresh_env() as env, normalised_by(means, env):
            player = Player(agent, env, deterministic=not (follows or acts_at_random(agent)))
            played = play(player, self.gamma, self.criterion, episodes, seed, training_steps, is_final)
        horizon = self.time_limit if self.gamma == 1 and self.criterion == "discounted" else None
        by_step = (played.reward_limits.min(), played.reward_limits.max())
        discounted = return_limits(played.reward_limits, self.gamma, horizon)
        known = {
            "horizon": horizon,
            "value_limits": by_step if self.criterion == "average" else discounted,
            "return_limits": return_limits(played.reward_limits, 1.0, self.time_limit),
        } | (known or {})
        value, *value_interval = map(float, mean_interval(played.values, known["value_limits"]))
        if np.isnan(played.values).any():
            value, value_interval = math.nan, list(UNKNOWN)
        mean_return, *return_interval = map(float, mean_interval(played.returns, known["return_limits"]))
        return Score(
            value,
            value_interval=(value_interval[0], value_interval[1]),
            criterion=self.criterion,
            follows_policy=follows,
            eval_return=mean_return,
            return_interval=(return_interval[0], return_interval[1]),
            episodes=len(played.returns),
            cut_at=played.cut_at,
            **known,
        )

    def _in_the_present(self, agent: Any, evaluation: Evaluation) -> Score:
        """In a fresh env, wrappers and all, whose core is held still as the training env's is now."""
        trained_in: Any = evaluation.trained_in
        present = trained_in and trained_in.unwrapped.present()

        @contextmanager
        def held_still() -> Iterator[gym.Env]:
            with evaluation.fresh_env() as env:
                core: Any = env.unwrapped
                still, wrappers = MDPEnv(present or core.present(), core.grid), list(layers(env))
                if wrappers:
                    wrappers[-1].env = still
                try:
                    yield env if wrappers else still
                finally:
                    if wrappers:
                        wrappers[-1].env = core

        with held_still() as env:
            scorer = Scorer(env, self.gamma, self.criterion)
        return scorer.score(agent, evaluation._replace(fresh_env=held_still))._replace(optimum=math.nan)
