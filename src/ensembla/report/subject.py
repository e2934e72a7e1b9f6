"""What a report is about."""

from dataclasses import dataclass, field
from typing import Any

from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.ruler import Ruler
from ensembla.diagnostics.scores import Score
from ensembla.diagnostics.trial import Trial
from ensembla.runtime.text import counted


@dataclass(frozen=True, eq=False)
class Subject:
    """`outcomes` are of the rows behind `score`, or a sample of them; `trials` can be asked more.

    `columns` are (name, kind, remark). `ruler` is one that was measured on other rows. If the rows
    `are_seen` by the model in training, `fair_score` is the one to go by.
    """

    model: Any
    target: str
    source: str
    score: Score
    outcomes: Outcomes
    trials: list[Trial]
    columns: list[tuple[str, str, str]]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ruler: Ruler | None = None
    are_seen: bool = False
    fair_score: Score | None = None


def schema_columns(model: Any) -> list[tuple[str, str, str]]:
    """Describe the columns from what a model knows of them."""
    schema = getattr(model, "schema_", None)
    return [
        (column.name, column.kind, counted(len(column.levels), "level") * bool(column.levels))
        for column in (schema.columns if schema else ())
    ]
