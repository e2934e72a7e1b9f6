"""Marking each step against the exact answer and against the student's own earlier answers.

Every step carries two values forward. `stated` is what the student wrote. `unrounded` is what
they would have with the same mistakes but no rounding. A student may go on from either, for
each input separately, so a later answer is accepted anywhere in the range that these give.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Any

import numpy as np

from ensembla.worked.marking.sheet import Answer
from ensembla.worked.marking.steps import Route, Step, spelling
from ensembla.worked.problem.reading import Key

# Stands for a step that the solution lacks, or that earlier answers make impossible.
MISSING: Any = object()
_FLOAT_NOISE = 1e-12


class Verdict(StrEnum):
    RIGHT = "right"
    ROUNDING = "rounding"
    WRONG = "wrong"
    FOLLOWS = "follows"
    BLANK = "blank"


@dataclass(frozen=True)
class Mark:
    """`recomputed` comes from the student's earlier answers; `causes` are their mistakes."""

    step: Step
    verdict: Verdict
    written: str
    exact: Any
    recomputed: Any
    causes: tuple[str, ...] = ()

    @property
    def inputs_were_right(self) -> bool:
        return _same(self.recomputed, _comparable(self.step, self.exact))


@dataclass(frozen=True)
class _Carried:
    stated: Any
    unrounded: Any
    causes: tuple[str, ...] = ()


def mark_steps(
    steps: Sequence[Step], results: Mapping[str, Any], answers: Mapping[Key, Answer]
) -> list[Mark]:
    finest = max((a.decimals for a in answers.values() if a.decimals), default=None)
    marker = _Marker(finest)
    return [marker.mark(step, _look_up(results, step.key), answers.get(step.key)) for step in steps]


class _Marker:
    def __init__(self, finest: int | None) -> None:
        self.finest = finest
        self.carried: dict[Key, _Carried] = {}

    def mark(self, step: Step, exact: Any, answer: Answer | None) -> Mark:
        truth = _comparable(step, exact)
        routes = step.routes or [lambda get: truth]
        stated, _ = self._follow(step, routes[0], lambda key: True)
        unrounded, inputs = self._follow(step, routes[0], lambda key: False)
        causes = self._causes(inputs) if not _same(unrounded, truth) else ()
        if answer is None:
            self.carried[step.key] = _Carried(
                self._unwritten(step, stated, unrounded), unrounded, causes
            )
            return Mark(step, Verdict.BLANK, "", exact, stated)

        if _is_right(answer, truth):
            verdict = Verdict.RIGHT
            if not _is_near(answer, unrounded, unrounded):
                unrounded, causes = truth, ()
        elif route := next((r for r in routes if self._explains(step, r, answer)), None):
            unrounded, inputs = self._follow(step, route, lambda key: False)
            stated, _ = self._follow(step, route, lambda key: True)
            causes = self._causes(inputs) if not _same(unrounded, truth) else ()
            verdict = Verdict.FOLLOWS if causes else Verdict.ROUNDING
        else:
            verdict, unrounded, causes = Verdict.WRONG, answer.value, (step.label,)
        if step.kind != "number" or unrounded is MISSING:
            unrounded = answer.value
        self.carried[step.key] = _Carried(answer.value, unrounded, causes)
        blamed = causes if verdict is Verdict.FOLLOWS else ()
        return Mark(step, verdict, answer.written, exact, stated, blamed)

    def _unwritten(self, step: Step, stated: Any, unrounded: Any) -> Any:
        """A skipped number may have been rounded like the others."""
        if step.kind != "number" or stated is MISSING:
            return unrounded
        return stated if self.finest is None else round(stated, self.finest)

    def _causes(self, inputs: Iterable[Key]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cause for key in inputs for cause in self.carried[key].causes))

    def _follow(self, step: Step, route: Route, as_stated: Any) -> tuple[Any, dict[Key, None]]:
        """A route's result and its inputs; `as_stated(key)` picks the value of each."""
        inputs: dict[Key, None] = {}

        def get(*key: str | int) -> Any:
            carried = self.carried[key]
            inputs[key] = None
            value = carried.stated if as_stated(key) else carried.unrounded
            if value is MISSING:
                raise LookupError(key)
            return value

        try:
            with np.errstate(invalid="raise"):
                return _comparable(step, route(get)), inputs
        except (ArithmeticError, LookupError, ValueError):
            # Such as the logarithm of a negative error, or a classifier that does not exist.
            return MISSING, inputs

    def _explains(self, step: Step, route: Route, answer: Answer) -> bool:
        stated, inputs = self._follow(step, route, lambda key: True)
        unrounded, _ = self._follow(step, route, lambda key: False)
        if _is_near(answer, stated, stated) or _is_near(answer, unrounded, unrounded):
            return True
        if not (_is_finite(stated) and _is_finite(unrounded)):
            return False
        swapped = (self._follow(step, route, key.__ne__)[0] for key in inputs)
        shifts = [value - stated for value in swapped if _is_finite(value)]
        low = stated + sum(shift for shift in shifts if shift < 0)
        high = stated + sum(shift for shift in shifts if shift > 0)
        return _is_near(answer, min(low, unrounded), max(high, unrounded))


def _look_up(results: Any, key: Key) -> Any:
    try:
        for part in key:
            results = results[part]
    except LookupError:
        return MISSING
    return results


def _comparable(step: Step, value: Any) -> Any:
    if value is MISSING:
        return value
    if step.kind == "number":
        return float(value) if isinstance(value, int | float | Fraction) else MISSING
    return spelling(value) if step.kind == "name" else frozenset(map(spelling, value))


def _is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _same(first: Any, second: Any) -> bool:
    if _is_finite(first) and _is_finite(second):
        return math.isclose(first, second, rel_tol=_FLOAT_NOISE * 100, abs_tol=_FLOAT_NOISE / 100)
    return first == second


def _is_right(answer: Answer, truth: Any) -> bool:
    """The exact answer, correctly rounded to the digits written."""
    if answer.decimals is None or not _is_finite(truth):
        return _same(answer.value, truth)
    half_unit = 0.5 * 10.0**-answer.decimals
    return abs(answer.value - truth) <= half_unit * (1 + 1e-6) or _same(answer.value, truth)


def _is_near(answer: Answer, low: Any, high: Any) -> bool:
    """Less than one unit of its last digit from a range: cut off, or rounded either way."""
    if not (_is_finite(low) and _is_finite(answer.value)):
        return answer.value == low
    nearest = min(max(answer.value, low), high)
    unit = 10.0**-answer.decimals if answer.decimals else 0
    return abs(answer.value - nearest) < unit * (1 - 1e-6) or _same(answer.value, nearest)
