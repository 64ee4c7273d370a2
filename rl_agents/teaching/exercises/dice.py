"""Random choices that are the same on every platform and version of Python."""

import random
from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Dice:
    """Uses only `random()`, the one method whose results Python promises never to change."""

    def __init__(self, seed: str) -> None:
        self.uniform = random.Random(seed).random

    def pick(self, options: Sequence[Item]) -> Item:
        """One of the options, each as likely as the others."""
        return options[int(self.uniform() * len(options))]

    def distinct(self, options: Sequence[Item], count: int) -> list[Item]:
        """`count` of the options, in random order."""
        left = list(options)
        return [left.pop(self.pick(range(len(left)))) for _ in range(count)]
