"""Gymnasium's Blackjack in a form that training can compile. It draws the very cards that the env would."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.inspection import has_usual_cards
from rl_envs.worlds.dynamics import Array, Dynamics

_PLAYER, _DEALER = 0, 1
_MOST_CARDS = 32  # even a hand of aces is bust before that


@dataclass(init=False)
class Blackjack(Dynamics):
    """`state[hand]` is the player's or the dealer's cards, and `held[hand]` says how many there are."""

    held: Array
    look: Array  # how the dealer's card is drawn: its suit, and which picture it is if it is worth 10
    sab: bool
    natural: bool

    @classmethod
    def describes(cls, env: gym.Env) -> bool:
        """People change this game by editing its module's deck or functions."""
        return has_usual_cards(env)

    def __init__(self, env: Any) -> None:
        self.state, self.held = np.zeros((2, _MOST_CARDS), np.int64), np.zeros(2, np.int64)
        for hand, cards in ((_PLAYER, env.player), (_DEALER, env.dealer)):
            self.state[hand, : len(cards)], self.held[hand] = cards, len(cards)
        suit, picture = "CDHS".index(env.dealer_top_card_suit), "JQK".find(env.dealer_top_card_value_str)
        self.look = np.array([suit, picture])
        self.rng, self.sab, self.natural = env.np_random, bool(env.sab), bool(env.natural)
        self.observation = np.zeros(3, np.int64)
        self.observe()

    def reset(self) -> None:
        self.held[_PLAYER] = self.held[_DEALER] = 0
        for hand in (_DEALER, _DEALER, _PLAYER, _PLAYER):
            self.deal(hand)
        self.look[0] = self.rng.integers(4)
        if self.state[_DEALER, 0] == 10:
            self.look[1] = self.rng.integers(3)
        self.observe()

    def step(self, action: int) -> tuple[float, bool]:
        if action == 1:  # hit
            self.deal(_PLAYER)
            self.observe()
            is_bust = self.observation[0] > 21
            return (-1.0 if is_bust else 0.0), is_bust
        while self.total(_DEALER)[0] < 17:
            self.deal(_DEALER)
        mine, theirs = self.observation[0], self.total(_DEALER)[0]
        reward = 1.0 if mine > theirs or theirs > 21 else 0.0 if mine == theirs else -1.0
        if mine == 21 and self.held[_PLAYER] == 2:  # a natural
            if self.sab and not (theirs == 21 and self.held[_DEALER] == 2):
                reward = 1.0
            elif not self.sab and self.natural and reward == 1:
                reward = 1.5
        return reward, True

    def deal(self, hand: int) -> None:
        """Draw from an infinite deck, in which the three pictures count as 10."""
        self.state[hand, self.held[hand]] = min(self.rng.integers(13) + 1, 10)
        self.held[hand] += 1

    def total(self, hand: int) -> tuple[int, bool]:
        """The hand's best total, and whether an ace counts as 11 in it."""
        total, has_ace = 0, False
        for index in range(self.held[hand]):
            total += self.state[hand, index]
            has_ace |= self.state[hand, index] == 1
        is_usable = has_ace and total <= 11
        return total + 10 * is_usable, is_usable

    def observe(self) -> None:
        self.observation[0], self.observation[2] = self.total(_PLAYER)
        self.observation[1] = self.state[_DEALER, 0]

    def update(self, env: Any) -> None:
        env.player, env.dealer = (self.state[hand, : self.held[hand]].tolist() for hand in (_PLAYER, _DEALER))
        env.dealer_top_card_suit = "CDHS"[self.look[0]]
        shown = env.dealer[0]
        env.dealer_top_card_value_str = {1: "A", 10: "JQK"[self.look[1]]}.get(shown, str(shown))
