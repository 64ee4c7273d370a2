"""The exact model of Gymnasium's Blackjack, whose cards are drawn from an endless deck.

The dealer's hidden card plays no part until the player sticks, so it may as well be drawn then. A natural (an
ace and a ten-card) looks like any other soft 21, but two of the options pay more for it. With those, it is a
state of its own, called ("natural", the dealer's card).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import gymnasium as gym

from rl_envs.mdp import MDP, Source

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # an ace is 1
NATURAL, BUST = "natural", 0


class Hand(NamedTuple):
    """An observation."""

    player_sum: int
    dealer_card: int
    usable_ace: int


def blackjack_mdp(core: Any) -> MDP:
    """The model of an unwrapped BlackjackEnv, with its options."""
    mdp = _model(bool(core.sab), bool(core.natural))
    observations = [(21, state[1], 1) if state[0] == NATURAL else tuple(state) for state in mdp.states]
    state = partial(_state_in, core.sab or core.natural)
    return mdp.marked(
        None, None, Source(core.observation_space, core.action_space, observations, state, True)
    )


@cache
def _model(sab: bool, natural: bool) -> MDP:
    def play(state: Any, action: str) -> Iterator[tuple[float, Hand | None, float]]:
        is_natural = state[0] == NATURAL
        player, dealer, usable_ace = (21, state[1], 1) if is_natural else state
        if action == "hit":
            for card, chance in CARDS.items():
                total, usable = _with_card(player, usable_ace, card)
                yield (chance, None, -1.0) if total > 21 else (chance, Hand(total, dealer, usable), 0.0)
            return
        for hidden, chance in CARDS.items():
            for score, then in _dealers_scores(*_hand(dealer, hidden)).items():
                reward = float((player > score) - (player < score))
                if is_natural and sab and {dealer, hidden} != {1, 10}:
                    reward = 1.0
                elif is_natural and not sab and reward == 1:
                    reward = 1.5
                yield chance * then, None, reward

    def outcomes(state: Any, action: str) -> list[tuple[float, Hand | None, float]]:
        together: Counter[Any] = Counter()
        for chance, there, reward in play(state, action):
            together[there, reward] += chance  # type: ignore[assignment]
        return [(chance, there, reward) for (there, reward), chance in together.items()]

    starts: Counter[Any] = Counter()
    for first, second, dealer in product(CARDS, repeat=3):
        state = _state([first, second], dealer, sab or natural)
        starts[state] += CARDS[first] * CARDS[second] * CARDS[dealer]  # type: ignore[assignment]
    # The states cannot be sorted with the naturals among them, so they keep this order: the naturals last.
    in_order = sorted(starts, key=lambda state: (state[0] == NATURAL, state))
    return MDP.from_function(outcomes, {state: starts[state] for state in in_order}, ["stick", "hit"])


def _with_card(total: int, usable_ace: int, card: int) -> tuple[int, int]:
    hard = total - 10 * usable_ace + card
    return (hard + 10, 1) if (usable_ace or card == 1) and hard <= 11 else (hard, 0)


def _hand(*cards: int) -> tuple[int, int]:
    """Its total, and whether an ace counts as 11 in that."""
    hand = 0, 0
    for card in cards:
        hand = _with_card(*hand, card)
    return hand


@cache
def _dealers_scores(total: int, usable_ace: int) -> dict[int, float]:
    """The probability of each final score. The dealer hits below 17."""
    if total >= 17:
        return {total if total <= 21 else BUST: 1.0}
    scores: dict[int, float] = {}
    for card, chance in CARDS.items():
        for score, then in _dealers_scores(*_with_card(total, usable_ace, card)).items():
            scores[score] = scores.get(score, 0) + chance * then
    return scores


def _state(cards: list[int], dealer: int, naturals_differ: bool) -> Any:
    if naturals_differ and sorted(cards) == [1, 10]:
        return NATURAL, dealer
    total, usable_ace = _hand(*cards)
    return Hand(total, dealer, usable_ace)


def _state_in(naturals_differ: bool, env: gym.Env, observation: object) -> Any:
    core: Any = env.unwrapped
    return _state(core.player, core.dealer[0], naturals_differ)
