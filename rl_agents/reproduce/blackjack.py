"""Sutton and Barto, figure 5.2: Monte Carlo with exploring starts finds the best way to play Blackjack."""

from collections.abc import Iterator, Mapping
from itertools import product

import gymnasium as gym

import rl_agents
from rl_agents import EpsilonGreedy, VisitDecay
from rl_agents.plots.solutions import plot_policy
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_envs import MDP
from rl_envs.building.blackjack import Hand

STICK, HIT = 0, 1


def blackjack_from(start: Mapping[Hand, float]) -> MDP:
    """Gymnasium's game, with other first hands."""
    game = MDP.from_env(gym.make("Blackjack-v1"))

    def transitions(hand: Hand, action: str) -> Iterator[tuple[float, object, float]]:
        for probability, there, reward, ends in game.outcomes(game.state_index(hand), moves.index(action)):
            yield probability, None if ends else game.states[there], reward

    moves = ["stick", "hit"]
    return MDP.from_function(transitions, start=start, actions=moves, gamma=1)


def reproduce() -> Reproduction:
    optima = [rl_agents.solve(gym.make("Blackjack-v1", sab=sab), 1).start_value for sab in (True, False)]
    hands = [Hand(*hand) for hand in product(range(12, 22), range(1, 11), (0, 1))]
    mdp = blackjack_from(dict.fromkeys(hands, 1 / len(hands)))
    settings = {"exploring_starts": True, "exploration": EpsilonGreedy(0), "learning_rate": VisitDecay(1.0)}
    agent = rl_agents.make_learner("monte-carlo", mdp, 0, **settings).learn(30_000_000)
    policy = rl_agents.greedy_policy(agent)
    costs = rl_agents.solve(mdp).gaps[range(mdp.n_states), policy]
    checks = [
        exactly("V* with the book's rules, and without its rule for naturals", optima, "-0.043113 -0.046556"),
        # In a few hands the two actions differ by less than any number of games in reach could show.
        exactly("hands where its action costs over 0.02", (costs > 0.02).sum(), "0"),
    ]
    return checks, plot_policy(mdp, rl_agents.state_values(agent), policy, title="What Monte Carlo learned")
