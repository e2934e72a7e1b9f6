"""``ensembla fit``."""

import ast
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import BadParameter, Option

from ensembla.cli import display
from ensembla.cli.cluster import SampleRows, Scheduler, connect, folder_fit
from ensembla.cli.leaderboard import leaderboard_facts, leaderboard_lines
from ensembla.cli.methods import DEFAULT_METHOD, METHODS, build
from ensembla.cli.options import (
    AsJson,
    Data,
    Report,
    Weight,
    check_report,
    columns_option,
    reads_a_table,
    refuse_overwriting,
)
from ensembla.files.tables.options import ReadOptions
from ensembla.runtime.atomic import check_writable

if TYPE_CHECKING:
    from ensembla.files.tables.training import TrainingTable

# Written out, since --help must not load the estimators.
_ClassMetric = Literal["log_loss", "accuracy", "balanced_accuracy", "f1", "roc_auc"]
_QuantityMetric = Literal["rmse", "mae", "r2"]
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@reads_a_table
def fit(
    data: Data,
    target: Annotated[
        str, Option(metavar="COL", help="The column to predict: a name, a position or last.")
    ],
    reading: ReadOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = DEFAULT_METHOD,
    metric: Annotated[
        Literal[_ClassMetric, _QuantityMetric] | None,
        Option(metavar="NAME", help="What auto aims at: log_loss or rmse by default; f1, mae, ..."),
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="How long auto may take to fit.")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="By default this follows from the target."),
    ] = None,
    drop: Annotated[list[str] | None, columns_option("Do not learn from this column.")] = None,
    text: Annotated[list[str] | None, columns_option("Read as categories, as written.")] = None,
    number: Annotated[list[str] | None, columns_option("Read as numbers.")] = None,
    weight: Weight = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Score on whole groups that were not learnt from.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Score later rows from earlier ones.")
    ] = None,
    group_copies: Annotated[
        bool, Option(help="Hold rows that are copies of each other back together.")
    ] = True,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter of the estimator. Repeatable."),
    ] = None,
    report: Report = None,
    scheduler: Scheduler = None,
    sample_rows: SampleRows = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a table, score it on rows it did not see, and save it."""
    if method not in METHODS:
        raise BadParameter(f"{method!r} is not one of {', '.join(METHODS)}", param_hint="--method")
    parameters = _auto_settings(method, metric, time_limit, group_copies)
    parameters |= dict(map(_parse_setting, settings or ()))
    refuse_overwriting(output, data)
    check_report(report, data, output)
    if output is not None:
        check_writable(output)

    from ensembla.cli import cautions, saved
    from ensembla.diagnostics.evidence import Evidence
    from ensembla.diagnostics.overlap import witnesses
    from ensembla.diagnostics.pitfalls import find_pitfalls
    from ensembla.diagnostics.scoring import Rows, fit_and_score
    from ensembla.files.tables.training import Roles, read_training_table

    roles = Roles(target, task, weight, group, time, drop or [], text or [], number or [])
    group_copies = parameters.get("group_copies", group_copies)
    out_of_bag, verbose = (
        bool(parameters.get("oob_score", True)),
        bool(parameters.get("verbose", 1)),
    )
    with connect(scheduler, sample_rows) as cluster:
        remote = folder_fit(cluster, data, roles, reading, wants_report=report is not None)
        table = remote.table if remote else read_training_table(data, roles, reading)
        _check_metric(metric, table.target.task)
        model = build(method, table.target.task, seed, parameters)
        if remote:
            pitfalls, table = remote.survey(model, seed, group_copies), remote.table
        else:
            pitfalls = find_pitfalls(table.X, table.y, table.target.task == "classification")
            table = replace(table, notes=table.notes + cautions.notes(pitfalls, group_copies))
        display.note(table.notes)
        (display.note if as_json else display.say)(_table_lines(table))
        evidence = Evidence(table.y, table.target.task == "classification", report is not None)
        if remote:
            training: Any = remote.train(model, method, out_of_bag, verbose)
        else:
            originals = pitfalls.repeats.originals if group_copies else None
            rows = Rows(table.X, table.y, table.weights, table.groups, table.times)
            score = fit_and_score(model, rows, seed, out_of_bag, verbose, evidence, originals)
            seen, n_rows = witnesses(model.schema_, table.X, len(table.y)), len(table.y)
            training = saved.Training(method, n_rows, table.recipe, score, seen, evidence.ruler)
    if output is not None:
        saved.save(model, training, output)
    warnings = cautions.warnings(pitfalls)
    if as_json:
        display.note(warnings)
        display.say_json(_result(model, table, training, output) | cautions.facts(pitfalls))
    else:
        ending = f"Saved to {output}." if output else "Not saved; name a file with -o."
        extent = "samples drawn from" if remote and hasattr(model, "seeds_") else "all"
        learnt = f"{type(model).__name__} learnt from {extent} {training.rows:,} rows. {ending}"
        members = leaderboard_lines(model) if method == "auto" else []
        display.say([*members, *display.score_lines(training.score), *warnings, learnt])
    if report is not None:
        from ensembla.cli.reporting import report_on_fit

        report_on_fit(report, data, model, table, training.score, evidence, warnings)


def _auto_settings(
    method: str, metric: str | None, time_limit: float | None, group_copies: bool
) -> dict[str, Any]:
    if time_limit is not None and not 0 < time_limit < float("inf"):
        raise BadParameter("give a number of seconds above 0", param_hint="--time-limit")
    if method == "auto":
        return {"metric": metric, "time_limit": time_limit, "group_copies": group_copies}
    if metric is not None or time_limit is not None:
        option = "--time-limit" if metric is None else "--metric"
        raise BadParameter("it applies only to --method auto", param_hint=option)
    return {}


def _check_metric(metric: str | None, task: str) -> None:
    wanted = "regression" if metric in get_args(_QuantityMetric) else "classification"
    if metric is not None and wanted != task:
        others = get_args(_QuantityMetric if task == "regression" else _ClassMetric)
        raise ValueError(
            f"--metric {metric} is for {wanted}, but this is a {task}. "
            f"Choose one of {', '.join(others)}, or pass --task {wanted}."
        )


def _parse_setting(setting: str) -> tuple[str, Any]:
    """The value is a Python literal, or failing that a word."""
    name, equals, value = (part.strip() for part in setting.partition("="))
    if not equals:
        raise BadParameter(f"write {setting!r} as NAME=VALUE", param_hint="--set")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return name, _WORDS.get(value.lower(), value)


def _table_lines(table: "TrainingTable") -> list[str]:
    target = table.target
    columns = [(column.name, column.kind, column.remark) for column in table.columns]
    return [
        f"Task: {target.task} of {target.name} ({target.reason}).",
        "Columns:",
        *display.column_lines(columns),
    ]


def _result(model: Any, table: "TrainingTable", training: Any, output: Path | None) -> dict:
    return {
        "model": output and str(output),
        "method": training.method,
        "task": table.target.task,
        "target": table.target.name,
        "classes": model.classes_.tolist() if hasattr(model, "classes_") else None,
        "rows": training.rows,
        "rows_without_target": table.rows_without_target,
        "columns": [
            {"name": column.name, "kind": column.kind, "remark": column.remark}
            for column in table.columns
        ],
        "score": asdict(training.score),
        **leaderboard_facts(model),
        "notes": table.notes,
    }
