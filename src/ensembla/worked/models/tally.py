"""Combining members' outputs on one case, with a tie kept visible."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ensembla.rules.numbers import Array, exact, tied_for_most
from ensembla.rules.vote import hard_vote, soft_vote, vote_totals
from ensembla.worked.problem.data import Data


@dataclass(frozen=True)
class Tally:
    """`totals` is per class, and empty for a mean. `tied` is empty unless several classes lead."""

    totals: list[Fraction]
    tied: list[int]
    answer: Any

    @classmethod
    def of(cls, totals: Array, answer: int) -> "Tally":
        leading = np.flatnonzero(tied_for_most(totals)).tolist()
        return cls(totals.tolist(), leading if len(leading) > 1 else [], int(answer))

    def verdict(self, data: Data) -> Any:
        return f"tie → {data.show(self.answer)}" if self.tied else data.show(self.answer)

    def results(self, data: Data) -> dict[str, Any]:
        tied = [data.value(code) for code in self.tied]
        counted = {"totals": self.totals, "tied": tied} if data.classes else {}
        return {**counted, "answer": data.value(self.answer)}


def hard_tallies(
    codes: Array, n_classes: int, weights: Array, tie_break: str | int = "first_member"
) -> list[Tally]:
    totals = vote_totals(codes, n_classes, weights)
    winners = hard_vote(codes, n_classes, weights, tie_break)
    return [Tally.of(*pair) for pair in zip(totals, winners, strict=True)]


def combine(data: Data, outputs: Sequence[Any]) -> Tally:
    """An equal vote of class codes, or the mean of numbers. With no outputs, no answer."""
    if not outputs:
        return Tally([Fraction(0)] * len(data.classes), [], None)
    if not data.classes:
        return Tally([], [], soft_vote(exact(outputs)[:, None])[0])
    return hard_tallies(np.array(outputs)[:, None], len(data.classes), exact([1] * len(outputs)))[0]
