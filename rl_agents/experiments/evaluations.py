"""The scores of one run's policy, each taken in the run's own world."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial

import gymnasium as gym

from rl_agents.experiments.borrowing import CannotBorrowError, borrowed, off_the_record
from rl_agents.experiments.budget import Budget
from rl_agents.experiments.score import NOT_PLAYED, Score
from rl_agents.experiments.scoring import Evaluation
from rl_agents.experiments.scoring_envs import Loan, ScoringEnv
from rl_agents.experiments.seeding import TRAINING, reseed, seeded_globals
from rl_agents.experiments.worlds import World


class Evaluations:
    """Makes a run's envs, which `stack` will close, and scores its agent when asked.

    Args:
        is_self_contained: The run is all our compiled code, which draws from no global generator.

    Attributes:
        env: The one to train in.
        scores: Those so far.
    """

    def __init__(
        self, world: World, budget: Budget, seed: int, is_self_contained: bool, stack: ExitStack
    ) -> None:
        self._world, self._budget, self._seed = world, budget, seed
        self._is_self_contained = is_self_contained
        if world.scoring_env is ScoringEnv.STAND_IN:
            with seeded_globals(seed):  # it comes first, as making it may empty a log file
                self._stand_in = stack.enter_context(world.fresh(seed))
        self.env = stack.enter_context(world.fresh(seed, is_self_contained))
        self._is_like_the_first = world.is_like_the_first(self.env)
        self.scorer = world.scorer_for(self.env, self._is_like_the_first)
        self._give_own_noise(self.env)
        self.scores: list[Score] = []

    def add(self, agent: object) -> None:
        """Score the agent as it is now."""
        is_final = len(self.scores) + 1 == self._budget.evaluations
        try:
            score = self._final(agent) if is_final else self._score(agent, self._during_training, is_final)
        except CannotBorrowError:
            score = NOT_PLAYED
        except Exception:  # the env may have come to the end of its data, which a new one has not
            with seeded_globals(self._seed), self._world.fresh(self._seed) as new:
                if not (self._is_like_the_first and self._world.is_like_the_first(new)):
                    raise
                score = self._score(agent, partial(off_the_record, new), is_final)
        self.scores.append(score)

    def _final(self, agent: object) -> Score:
        """In the run's own world. Scores from a stand-in are dropped unless it gives the same."""
        way, score_in = self._world.scoring_env, partial(self._score, agent, is_final=True)
        if way in (ScoringEnv.COPY, ScoringEnv.BORROWED):
            with suppress(CannotBorrowError):  # by now it may hold what cannot be put back
                return score_in(self._during_training)
        final = score_in(partial(off_the_record, self.env))
        was_stood_in_for = way is ScoringEnv.STAND_IN and any(score.episodes for score in self.scores)
        if was_stood_in_for and not final.agrees_with(score_in(self._during_training)):
            self.scores = [NOT_PLAYED if score.episodes else score for score in self.scores]
        return final

    def _during_training(self) -> AbstractContextManager[gym.Env]:
        match self._world.scoring_env:
            case ScoringEnv.COPY:
                return self._world.fresh(self._seed)
            case ScoringEnv.BORROWED:
                return borrowed(self.env)
            case ScoringEnv.STAND_IN:
                return off_the_record(self._stand_in)
        raise CannotBorrowError

    def _score(self, agent: object, loan: Loan, is_final: bool) -> Score:
        @contextmanager
        def to_play_in() -> Iterator[gym.Env]:
            with loan() as env:
                self._give_own_noise(env)
                yield env

        episodes, steps = self._budget.eval_episodes, self._budget.typical_steps
        with nullcontext() if self._is_self_contained else seeded_globals(self._seed):
            return self.scorer.score(
                agent, Evaluation(to_play_in, self.env, episodes, self._seed, steps, is_final)
            )

    def _give_own_noise(self, env: gym.Env) -> None:
        if not self._world.is_built_in:
            reseed(env, self._seed, TRAINING)
