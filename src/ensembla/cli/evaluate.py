"""``ensembla evaluate``."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from ensembla.cli import display
from ensembla.cli.options import (
    AsJson,
    Data,
    ModelPath,
    Report,
    Trust,
    Weight,
    check_report,
    reads_a_table,
)
from ensembla.files.tables.options import ReadOptions


@reads_a_table
def evaluate(
    model: ModelPath,
    data: Data,
    reading: ReadOptions,
    target: Annotated[
        str | None, Option(metavar="COL", help="The true values; by default, as in training.")
    ] = None,
    weight: Weight = None,
    trust: Trust = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a table that holds the true values."""
    from ensembla.cli.saved import load
    from ensembla.diagnostics.evaluation import Evaluation
    from ensembla.files.tables.labelled import LabelledRows
    from ensembla.files.tables.matching import open_matched

    check_report(report, data, model)
    saved = load(model, trust)
    saved.require_one_output()
    training = saved.training
    target = target or training.recipe.target
    if target is None:
        raise ValueError(f"{model} does not record its target's name. Pass --target COL.")
    with open_matched(data, saved.schema, training.recipe, reading) as table:
        rows = LabelledRows(table, target, weight, saved.classes)
        evaluation = Evaluation(saved.model, training.witnesses, keeps_sample=report is not None)
        for X, truth, weights in rows:
            evaluation.add(X, truth, weights)
    score = evaluation.score()
    display.note(rows.notes())
    if report is not None:
        from ensembla.cli.reporting import report_on_evaluation

        report_on_evaluation(report, data, saved, target, score, evaluation, rows.notes())
    if as_json:
        display.say_json(
            {
                "task": "regression" if saved.classes is None else "classification",
                "target": target,
                "rows_without_target": rows.without_target,
                "includes_training_rows": evaluation.includes_training_rows,
                "score": asdict(score),
                "training_score": training.score and asdict(training.score),
                "notes": rows.notes(),
            }
        )
        return
    display.say(display.score_lines(score))
    if evaluation.includes_training_rows and training.score:
        display.say(["That flatters the model. For new rows, go by its score from training."])
        display.say(display.score_lines(training.score))
    elif evaluation.includes_training_rows:
        display.say(["That flatters the model. Score it on rows that it has not seen."])
