"""Pictures of an AdaBoost run."""

from collections.abc import Iterator

import numpy as np

from ensembla.rules.numbers import Number
from ensembla.worked.document.model import Figure
from ensembla.worked.methods.adaboost.solver import Run, verdict
from ensembla.worked.pictures.axes import Axis
from ensembla.worked.pictures.curves import Curve, chart
from ensembla.worked.pictures.plane import can_map, point_map
from ensembla.worked.problem.fields import Point


def round_figure(run: Run, t: int) -> Iterator[Figure]:
    data, done, choices = run.data, run.rounds[t - 1], run.choices[:t]
    if not can_map(data):
        return
    member, name = done.choice.member, run.pool.names[done.choice.member]
    rules = {c.member: rule for c in choices if (rule := run.pool.rules[c.member])}
    rule = rules.get(member)

    def ensemble(point: Point) -> int:
        return verdict(choices, {index: each.holds(point) for index, each in rules.items()}).code

    chosen = point_map(
        data,
        f"Round {t}: {name}" + (f", {rule.text(data.features)}" if rule else ""),
        rules=[rule] if rule else [],
        classify=rule.holds if rule else None,
        weights=done.weights,
        ringed=np.flatnonzero(run.pool.mistakes(data)[member]).tolist(),
    )
    title = f"The ensemble after round {t}"
    so_far = point_map(
        data,
        title,
        rules=list(rules.values()),
        classify=ensemble if all(choice.member in rules for choice in choices) else None,
        ringed=done.wrong,
    )
    caption = "In the first picture a point's area is its weight. Rings mark mistakes."
    unsolved = [point_map(data, f"Round {t}: the boundary"), point_map(data, title)]
    yield Figure([chosen, so_far], caption, unsolved, "Draw the boundaries and shade the regions.")


def error_figure(run: Run) -> Iterator[Figure]:
    if len(run.rounds) < 2:
        return
    series: dict[str, list[Number]] = {
        "training error": [done.training_error for done in run.rounds],
        "bound": [done.bound for done in run.rounds],
        "ε": [choice.error for choice in run.choices],
    }
    curves = []
    for name, values in series.items():
        places = [(float(t), float(value)) for t, value in enumerate(values, 1)]
        curves.append(Curve(name, places, dashed=name == "bound", dots=places))
    x = Axis("round", 0.8, len(run.rounds) + 0.2, whole_ticks=True)
    drawing = chart("Errors by round", x, Axis("error", 0, 1), curves)
    yield Figure([drawing], "The training error never exceeds its bound.")
