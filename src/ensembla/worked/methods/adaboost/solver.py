"""The rounds of AdaBoost, in fractions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ensembla.rules import adaboost
from ensembla.rules.adaboost import StopReason
from ensembla.rules.numbers import Array, Number, exact, tied_for_least, tied_for_most
from ensembla.rules.vote import ABSTAIN
from ensembla.worked.document.numbers import root
from ensembla.worked.models.algebra import Overlap, separate
from ensembla.worked.problem import limits
from ensembla.worked.problem.data import Data, PoolProblem, read_data
from ensembla.worked.problem.fields import (
    Exact,
    common_denominator,
    expect_length,
    whole,
)
from ensembla.worked.problem.pool import Listed, Pool, pool_entries, read_pool
from ensembla.worked.problem.reading import fault, shown, suggestion
from ensembla.worked.problem.rule_text import Rule

HALF = Fraction(1, 2)


class AdaBoostProblem(PoolProblem):
    rounds: Annotated[int, whole(1, limits.ROUNDS)] = 10
    weights: Annotated[list[Exact], Field(max_length=limits.POINTS)] = []
    choose: Literal["lowest_error", "furthest_from_half"] = "lowest_error"
    ties: Literal["first", "last"] = "first"
    forced: Annotated[list[str], Field(max_length=limits.ROUNDS)] = []
    stop: Literal["zero_training_error", "rounds"] = "zero_training_error"


@dataclass(frozen=True)
class Choice:
    """`best` lists the classifiers that tie under the problem's rule for choosing."""

    errors: list[Fraction]
    best: list[int]
    member: int
    forced: bool

    @property
    def error(self) -> Fraction:
        return self.errors[self.member]

    @property
    def alpha(self) -> float:
        return adaboost.alpha(self.error)

    @property
    def decisive(self) -> bool:
        """Never or always wrong, so that α is infinite."""
        return self.error in (0, 1)


@dataclass(frozen=True)
class Verdict:
    """The ensemble's score for a point, and the class code its exact sign gives."""

    score: float
    code: int


@dataclass(frozen=True)
class Round:
    choice: Choice
    weights: list[Fraction]
    unnormalised: list[Number]
    z: Number
    next_weights: list[Fraction]
    verdicts: list[Verdict]
    wrong: list[int]
    training_error: Fraction
    bound: Number


@dataclass
class Run:
    problem: AdaBoostProblem
    data: Data
    pool: Pool
    first_weights: Array
    separation: Rule | Overlap | None
    rounds: list[Round] = field(default_factory=list)
    # The choice that was no better than chance, if that ended the run.
    rejected: Choice | None = None
    stop_reason: StopReason = StopReason.ROUNDS_USED

    @property
    def choices(self) -> list[Choice]:
        return [done.choice for done in self.rounds]

    def query_verdicts(self) -> list[Verdict]:
        return [verdict(self.choices, codes) for codes in self.pool.query_outputs.T]


def verdict(choices: Sequence[Choice], codes: Mapping[int, int] | Array) -> Verdict:
    """The ensemble's answer for a point on which the pool's members give these codes."""
    signs = [2 * int(codes[choice.member]) - 1 for choice in choices]
    score = math.fsum(sign * choice.alpha for sign, choice in zip(signs, choices, strict=True))
    if abs(score) > 1e-6:
        return Verdict(score, int(score > 0))
    # exp(2·score) is rational, so a near tie is settled exactly.
    odds = math.prod(adaboost.odds(c.error) ** sign for sign, c in zip(signs, choices, strict=True))
    return Verdict(math.log1p(odds - 1) / 2, ABSTAIN if odds == 1 else int(odds > 1))


def best_members(problem: AdaBoostProblem, errors: Array) -> list[int]:
    if problem.choose == "lowest_error":
        return np.flatnonzero(tied_for_least(errors)).tolist()
    return np.flatnonzero(tied_for_most(abs(2 * errors - 1))).tolist()


def forced_name(problem: AdaBoostProblem, index: int) -> str:
    return problem.forced[index] if index < len(problem.forced) else ""


def boost(problem: AdaBoostProblem) -> Run:
    run = _start(problem)
    weights, mistakes = run.first_weights, run.pool.mistakes(run.data)
    for index in range(problem.rounds):
        choice = _choose(run, index, weights, mistakes)
        may_negate = problem.choose == "furthest_from_half" and choice.error != HALF
        if not (choice.forced or may_negate or adaboost.beats_chance(choice.error)):
            run.rejected, run.stop_reason = choice, StopReason.NO_BETTER_THAN_CHANCE
            break
        run.rounds.append(_play(run, choice, weights, mistakes[choice.member]))
        weights = exact(run.rounds[-1].next_weights)
        if choice.decisive:
            run.stop_reason = StopReason.PERFECT_MEMBER
            break
        if problem.stop == "zero_training_error" and not run.rounds[-1].wrong:
            run.stop_reason = StopReason.ZERO_TRAINING_ERROR
            break
    return run


def _start(problem: AdaBoostProblem) -> Run:
    data = read_data(problem if problem.labels else _with_one_class(problem))
    if len(data.classes) != 2:
        raise fault("labels", f"expected two classes, such as 1 and -1; got {len(data.classes)}")
    pool = read_pool(problem, data)
    weights = exact(problem.weights or [1] * len(data.y))
    expect_length("weights", weights, len(data.y), "point")
    if weights.min() <= 0:
        raise fault(("weights", int(weights.argmin())), "expected a number above 0")
    for index, name in enumerate(problem.forced):
        if name and name not in pool.names:
            hint = suggestion(name, pool.names)
            raise fault(("forced", index), f"unknown classifier {shown(name)}; {hint}")
    if len(problem.forced) > problem.rounds:
        raise fault("forced", f"expected at most {problem.rounds} names, one per round")
    separation = separate(data.points, data.y) if data.points and len(set(data.y)) == 2 else None
    return Run(problem, data, pool, weights / weights.sum(), separation)


def _with_one_class(problem: AdaBoostProblem) -> AdaBoostProblem:
    """A pool given by its mistakes needs no classes: calling every point +1 changes nothing."""
    entries = pool_entries(problem).values()
    by_mistakes = entries and all(isinstance(e, Listed) and e.outputs is None for e in entries)
    if problem.points or not by_mistakes:
        raise fault("labels", "this key is required")
    if not problem.names:
        raise fault("names", "expected the points' names, or their labels")
    return problem.model_copy(update={"labels": [1] * len(problem.names)})


def _choose(run: Run, index: int, weights: Array, mistakes: Array) -> Choice:
    denominator = common_denominator(weights)
    if denominator >= 10**limits.WEIGHT_DIGITS:
        reason = f"after that the exact weights need over {limits.WEIGHT_DIGITS:,} digits"
        raise fault("rounds", f"expected at most {index} for this problem: {reason}")
    # Sums of whole numbers: adding long fractions one by one would take a hundred times longer.
    units = np.array([int(weight * denominator) for weight in weights], dtype=object)
    errors = [Fraction(int(units[wrong].sum()), denominator) for wrong in mistakes]
    best = best_members(run.problem, np.array(errors))
    if name := forced_name(run.problem, index):
        return Choice(errors, best, run.pool.names.index(name), True)
    return Choice(errors, best, best[0 if run.problem.ties == "first" else -1], False)


def _play(run: Run, choice: Choice, weights: Array, wrong: Array) -> Round:
    following = adaboost.next_weights(weights, wrong, choice.error).tolist()
    choices = [*run.choices, choice]
    z = root(Fraction(adaboost.squared_normaliser(choice.error)))
    bound = root(Fraction(math.prod(adaboost.squared_normaliser(c.error) for c in choices)))
    verdicts = [verdict(choices, codes) for codes in run.pool.outputs.T]
    missed = np.array([answer.code for answer in verdicts]) != np.array(run.data.y)
    return Round(
        choice=choice,
        weights=weights.tolist(),
        unnormalised=[weight * z for weight in following],
        z=z,
        next_weights=following,
        verdicts=verdicts,
        wrong=np.flatnonzero(missed).tolist(),
        training_error=Fraction(adaboost.weighted_error(run.first_weights, missed)),
        bound=bound,
    )
