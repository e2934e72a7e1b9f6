"""Bootstrap samples, given or drawn from a seed."""

import random
from collections.abc import Sequence
from typing import Annotated, TypeVar

from ensembla.worked.problem import limits
from ensembla.worked.problem.fields import PointReference, up_to

_Item = TypeVar("_Item")

# Repeats are included.
Draw = Annotated[list[PointReference], up_to(limits.POINTS)]


class Dice:
    """Built on `random()` alone, the one stream that Python keeps the same in every version.

    A problem file with a seed must have the same solution for good.
    """

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def below(self, limit: int) -> int:
        return int(self._random() * limit)

    def choice(self, items: Sequence[_Item]) -> _Item:
        return items[self.below(len(items))]

    def with_replacement(self, rows: int, count: int) -> list[int]:
        return [self.below(rows) for _ in range(count)]

    def without_replacement(self, items: Sequence[_Item], count: int) -> list[_Item]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(min(count, len(left)))]


def out_of_bag(rows: int, drawn: Sequence[int]) -> list[int]:
    return sorted(set(range(rows)) - set(drawn))
