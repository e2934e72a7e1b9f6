"""``--report``, on ``fit`` and ``evaluate``. Only imported when it is asked for."""

from pathlib import Path
from typing import Any

from ensembla.cli import display
from ensembla.cli.saved import Saved
from ensembla.diagnostics.evidence import Evidence
from ensembla.diagnostics.reservoir import Reservoir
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


class EvaluationReport:
    """Add the rows to ``sample`` as they are scored."""

    def __init__(self, path: Path, data: str, saved: Saved, target: str) -> None:
        self._path, self._data, self._saved, self._target = path, data, saved, target
        self.sample = Reservoir(saved.model, len(saved.schema.columns))

    def write(self, score: Score, are_seen: bool, notes: list[str]) -> None:
        model, training, trial = self._saved.model, self._saved.training, self.sample.trial()
        used = {*self._saved.schema.names, self._target, training.recipe.target}
        unused = [(name, "left out", "") for name in training.recipe.columns if name not in used]
        subject = Subject(
            *(model, self._target, _name_of(self._data), score, trial.outcomes, [trial]),
            columns=schema_columns(model) + unused,
            notes=notes,
            ruler=training.ruler,
            are_seen=are_seen,
            fair_score=training.score,
        )
        _write(subject, self._path)


def _write(subject: Subject, path: Path) -> None:
    write_page(subject, path)
    display.note([f"Wrote the report to {path}."])


def _name_of(data: str) -> str:
    """Without its folders, since a report is passed around."""
    return "standard input" if data == "-" else Path(data).name
