"""Scoring the combination, and each member, on rows that had no say in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ensembla.ensemble.auto.algebra import steady_algebra
from ensembla.ensemble.auto.blend import Blend, learn_blend
from ensembla.ensemble.auto.metrics import Metric, decide
from ensembla.ensemble.auto.schedule import Schedule
from ensembla.ensemble.auto.trials import Tried
from ensembla.ensemble.training import Training
from ensembla.runtime.threads import run_tasks, thread_count


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for rows that neither the members, nor their weights or thresholds, had seen.

    `rows` are positions in the table given to `fit`, `folds` says which fold held each, and `truth`
    is its quantity or class code. `predictions`, `baseline` and each of `members` hold quantities
    or probabilities; `decisions` are the combination's class codes.
    """

    how: str
    rows: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    weights: np.ndarray | None
    predictions: np.ndarray
    decisions: np.ndarray | None
    baseline: np.ndarray
    members: dict[str, np.ndarray]


class Rule(NamedTuple):
    """All that is learnt from members' outputs: how to combine them, and then how to decide."""

    blend: Blend
    class_factors: np.ndarray | None


class Verdict(NamedTuple):
    """Outputs and decisions for the scored rows."""

    outputs: np.ndarray
    decisions: np.ndarray | None


class Judge:
    """Learns rules from some of a schedule's rows, and applies them to the others."""

    def __init__(self, data: Training, schedule: Schedule, metric: Metric) -> None:
        self._schedule, self._metric, self._turns = schedule, metric, schedule.turns()
        # Without columns, taking rows is cheap.
        self._truth = data.take(None, np.arange(0)).take(schedule.rows)
        self._scored = np.concatenate([turn.test for turn in self._turns])
        self._scored_truth = self._truth.take(self._scored)

    def rule(self, tried: Sequence[Tried], rows: np.ndarray | None = None) -> Rule:
        """Learn from the given positions among the schedule's rows; by default, from all."""
        truth = self._truth.take(rows)
        outputs = [each.output if rows is None else each.output[rows] for each in tried]
        floors = np.array([each.candidate.floor for each in tried])
        with steady_algebra():
            blend = learn_blend(outputs, floors, truth, by_median=self._metric.name == "mae")
        if truth.codes is None:
            return Rule(blend, None)
        probabilities = blend.apply(outputs, len(truth))
        return Rule(blend, self._metric.class_factors(truth, probabilities, blend.base))

    def report(
        self, tried: Sequence[Tried], weights: np.ndarray, positions: np.ndarray
    ) -> tuple[HeldOut, list[dict[str, Any]]]:
        """Return the honest predictions and the leaderboard. `positions` are the rows' in X."""
        teams = [tried, *([each] for each in tried)]
        combined, *members = run_tasks(self._verdict, teams, thread_count(None))
        baseline = _applied(self.rule([], self._scored), [], self._scored)
        shares = weights / (weights.sum() or 1.0)
        lines = [
            self._line(each.candidate.name, verdict, share, each.seconds)
            for each, verdict, share in zip(tried, members, shares, strict=True)
        ]
        lines.sort(key=lambda line: -self._metric.sign * line["score"])
        seconds = sum(each.seconds for each in tried)
        first = self._line("ensemble", combined, float(weights.any()), seconds)
        sizes = [len(fold.test) for fold in self._schedule.folds]
        held_out = HeldOut(
            self._schedule.how,
            positions[self._schedule.rows[self._scored]],
            np.repeat(np.arange(len(sizes)), sizes)[self._scored],
            self._scored_truth.y,
            self._scored_truth.weights,
            *combined,
            baseline.outputs,
            {each.candidate.name: v.outputs for each, v in zip(tried, members, strict=True)},
        )
        return held_out, [first, *lines, self._line("baseline", baseline, 0.0, 0.0)]

    def _verdict(self, team: Sequence[Tried]) -> Verdict:
        parts = [_applied(self.rule(team, turn.train), team, turn.test) for turn in self._turns]
        outputs, decisions = zip(*parts, strict=True)
        decided = None if self._truth.codes is None else np.concatenate(decisions)
        return Verdict(np.concatenate(outputs), decided)

    def _line(self, name: str, verdict: Verdict, share: float, seconds: float) -> dict[str, Any]:
        truth, units = self._scored_truth, self._schedule.units[self._scored]
        return {
            "name": name,
            "score": self._metric.score(truth, *verdict),
            "uncertainty": self._metric.standard_error(truth, *verdict, units),
            "weight": float(share),
            "seconds": seconds,
        }


def _applied(rule: Rule, team: Sequence[Tried], rows: np.ndarray) -> Verdict:
    outputs = rule.blend.apply([each.output[rows] for each in team], len(rows))
    factors = rule.class_factors
    return Verdict(outputs, None if factors is None else decide(outputs, factors))
