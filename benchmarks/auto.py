"""The automatic ensemble against AutoGluon and CatBoost, by held-out log loss or RMSE."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

import ensembla
from benchmarks.measure import print_header, print_row
from benchmarks.tables import Table, load_tables
from ensembla.rules.measures import error_sizes, log_loss

# The members' settings were chosen on these, so they are left out unless asked for by name.
TUNED_ON = (
    *("khan_genes", "glass", "ionosphere", "breast_cancer", "vehicle", "german_credit", "mnist_5k"),
    *("mammography", "letter", "bank_marketing", "shuttle", "ames_housing", "california_housing"),
    "insteval",
)


class Outcome(NamedTuple):
    loss: float = np.nan
    seconds: float = np.nan


def run(options: Any) -> None:
    print_header(
        "Automatic ensemble: held-out loss, and seconds to fit",
        *("table", "rows", "own estimate", "loss", "gap", "s"),
        *("loss / AutoGluon", "AutoGluon s", "loss / CatBoost"),
    )
    outcomes = []
    for table in load_tables(options, generated=False):
        if table.name in TUNED_ON and not options.tables:
            continue
        train, test = table.split()
        ours, estimate, gap = _ours(train, test, options.threads)
        gluon = _peer(_autogluon, bool(options.autogluon), train, test, options)
        cat = _peer(_catboost, not options.no_catboost, train, test, options)
        print_row(
            *(table.name, f"{len(table.y):,}", estimate, f"{ours.loss:.4g}", gap, ours.seconds),
            *(f"{ours.loss / gluon.loss:.3f}", gluon.seconds, f"{ours.loss / cat.loss:.3f}"),
        )
        outcomes.append([ours, gluon, cat])
    _print_targets(*np.array(outcomes).transpose(1, 2, 0))


def _peer(
    fit: Callable[[Table, Table, Any], Outcome],
    wanted: bool,
    train: Table,
    test: Table,
    options: Any,
) -> Outcome:
    """The peers take most of the time, so `--peers` keeps their outcomes for reuse."""
    key = f"{fit.__name__.strip('_')}, {train.name}, {len(train.y)} rows, {options.threads} threads"
    kept = json.loads(options.peers.read_text()) if options.peers and options.peers.exists() else {}
    if wanted and key not in kept:
        kept[key] = fit(train, test, options)
        if options.peers:
            options.peers.write_text(json.dumps(kept, indent=1))
    return Outcome(*kept.get(key, ()))


def _print_targets(ours: np.ndarray, gluon: np.ndarray, cat: np.ndarray) -> None:
    """Each argument is a row of losses and a row of seconds."""
    print_header("Targets", "figure", "measured", "target")
    if not np.isnan(gluon).any():
        print_row("median loss / AutoGluon's", float(np.median(ours[0] / gluon[0])), "at most 1")
        print_row("worst loss / AutoGluon's", float((ours[0] / gluon[0]).max()), "at most 1.1")
        print_row("total time / AutoGluon's", float(ours[1].sum() / gluon[1].sum()), "at most 0.2")
    if not np.isnan(cat).any():
        wins = f"{(ours[0] < cat[0]).sum()} of {len(cat[0])}"
        print_row("tables with lower loss than CatBoost", wins, "three quarters")


def _loss(train: Table, test: Table, outputs: np.ndarray) -> float:
    if not test.is_classification:
        return error_sizes(test.y, outputs, None)["rmse"]
    # A class that the training rows lack costs every library the same; such rows are left out.
    known = np.isin(test.y, train.y)
    return log_loss(np.searchsorted(np.unique(train.y), test.y[known]), outputs[known], None)


def measure(model: Any, train: Table, test: Table) -> Outcome:
    start = perf_counter()
    model.fit(train.X, train.y)
    seconds = perf_counter() - start
    outputs = model.predict_proba(test.X) if test.is_classification else model.predict(test.X)
    return Outcome(_loss(train, test, outputs), seconds)


def make_ours(train: Table, n_threads: int, **settings: Any) -> Any:
    role = "Classifier" if train.is_classification else "Regressor"
    return getattr(ensembla, f"AutoEnsemble{role}")(random_state=0, n_jobs=n_threads, **settings)


def own_estimate(model: Any) -> str:
    line = model.leaderboard_[0]
    return f"{line['score']:.4g} ± {line['uncertainty']:.2g}"


def _ours(train: Table, test: Table, n_threads: int) -> tuple[Outcome, str, str]:
    """Return the outcome, the model's own estimate, and their gap in standard errors."""
    model = make_ours(train, n_threads)
    # Imports and loading of kernels are left out of the time, as AutoGluon's imports are.
    few = train.take(np.arange(min(60, len(train.y))))
    model.fit(few.X, few.y)
    outcome, line = measure(model, train, test), model.leaderboard_[0]
    # Both figures are uncertain, each by the root of its number of rows.
    error = line["uncertainty"] * np.sqrt(1 + len(model.held_out_.rows) / len(test.y))
    return outcome, own_estimate(model), f"{(outcome.loss - line['score']) / error:+.1f}"


def _catboost(train: Table, test: Table, options: Any) -> Outcome:
    import catboost

    def without_gaps(table: Table) -> Table:
        return Table(table.name, table.X.fillna(dict.fromkeys(train.text_columns, "")), table.y)

    family = catboost.CatBoostClassifier if train.is_classification else catboost.CatBoostRegressor
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = family(cat_features=train.text_columns, thread_count=options.threads, **quiet)
    return measure(model, without_gaps(train), without_gaps(test))


def _autogluon(train: Table, test: Table, options: Any) -> Outcome:
    problem = "binary" if len(np.unique(train.y)) == 2 else "multiclass"
    problem = problem if train.is_classification else "regression"
    with tempfile.TemporaryDirectory() as folder:
        train.X.assign(target=train.y).to_parquet(Path(folder, "train.parquet"))
        test.X.to_parquet(Path(folder, "test.parquet"))
        script = Path(__file__).with_name("auto_gluon.py")
        command = [options.autogluon, "-I", script, folder, problem, str(options.threads)]
        subprocess.run(command, check=True)
        with np.load(Path(folder, "result.npz")) as result:
            print(f"AutoGluon {result['version']} fitted", *result["members"], file=sys.stderr)
            return Outcome(_loss(train, test, result["outputs"]), float(result["seconds"]))
