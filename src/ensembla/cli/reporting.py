"""``--report``, on ``fit`` and ``evaluate``. Only imported when it is asked for."""

from pathlib import Path
from typing import Any

from ensembla.cli import display
from ensembla.cli.saved import Saved
from ensembla.diagnostics.evaluation import Evaluation
from ensembla.diagnostics.evidence import Evidence
from ensembla.diagnostics.scores import Score
from ensembla.files.tables.training import TrainingTable
from ensembla.report.page import write_page
from ensembla.report.subject import Subject, schema_columns


def report_on_fit(
    path: Path,
    data: str,
    model: Any,
    table: TrainingTable,
    score: Score,
    evidence: Evidence,
    warnings: list[str],
) -> None:
    if (outcomes := evidence.outcomes) is None:
        raise ValueError("No report: in every fold, the rows to learn from had just one target.")
    columns = [(column.name, column.kind, column.remark) for column in table.columns]
    about = model, table.target.name, _name_of(data), score
    _write(Subject(*about, outcomes, evidence.trials, columns, table.notes, warnings), path)


def report_on_evaluation(
    path: Path,
    data: str,
    saved: Saved,
    target: str,
    score: Score,
    evaluation: Evaluation,
    notes: list[str],
) -> None:
    assert evaluation.sample is not None
    model, training, trial = saved.model, saved.training, evaluation.sample.trial()
    used = {*saved.schema.names, target, training.recipe.target}
    unused = [(name, "left out", "") for name in training.recipe.columns if name not in used]
    subject = Subject(
        *(model, target, _name_of(data), score, trial.outcomes, [trial]),
        columns=schema_columns(model) + unused,
        notes=notes,
        ruler=training.ruler,
        are_seen=evaluation.includes_training_rows,
        fair_score=training.score,
    )
    _write(subject, path)


def _write(subject: Subject, path: Path) -> None:
    write_page(subject, path)
    display.note([f"Wrote the report to {path}."])


def _name_of(data: str) -> str:
    """Without its folders, since a report is passed around."""
    return "standard input" if data == "-" else Path(data).name
