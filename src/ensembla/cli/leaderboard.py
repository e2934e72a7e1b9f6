"""Printing what the automatic ensemble tried."""

from math import isnan
from typing import Any

from ensembla.cli import display


def leaderboard_lines(model: Any) -> list[str]:
    """The ensemble, its members and the baseline; then the threshold, if one was tuned."""
    metric = model.metric_
    rows = [
        (
            line["name"],
            _or_dash(metric, line["score"]),
            _or_dash(metric, line["uncertainty"]),
            f"{line['weight']:.0%}" if line["weight"] else "",
            f"{line['seconds']:.1f}" if line["name"] != "baseline" else "",
        )
        for line in model.leaderboard_
    ]
    heading = ("", display.measure_name(metric), "standard error", "weight", "seconds")
    lines = ["Members, on rows that chose neither their weights nor when they stopped:"]
    lines += display.aligned([heading, *rows])
    if not model.estimators_:
        lines.append("No member beats the baseline, so the model ignores every column.")
    if metric in ("f1", "balanced_accuracy") and model.positive_class_ is not None:
        chance = f"its probability is above {model.threshold_:.3g}"
        lines.append(f"{model.positive_class_!r} is predicted where {chance}.")
    return lines


def leaderboard_facts(model: Any) -> dict[str, Any]:
    """The same for JSON, which has no NaN; all None for another kind of model."""
    lines = [
        {
            key: None if isinstance(item, float) and isnan(item) else item
            for key, item in line.items()
        }
        for line in getattr(model, "leaderboard_", ())
    ]
    return {
        "metric": getattr(model, "metric_", None),
        "leaderboard": lines or None,
        "positive_class": getattr(model, "positive_class_", None),
        "threshold": getattr(model, "threshold_", None),
    }


def _or_dash(metric: str, value: float) -> str:
    return "-" if isnan(value) else display.written(metric, value)
