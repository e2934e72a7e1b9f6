"""Coverage of intervals and sets, the cost of a report, and diagnostics against their peers.

Set PARTS to some of coverage, report, importance, contributions, quantiles and explain, with commas
between them, to run only those; and METHODS to choose what the first two fit.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, inspection, metrics

import ensembla
from benchmarks.measure import best_time, print_header, print_row
from benchmarks.tables import Table, load_tables
from ensembla import diagnostics
from ensembla.cli import main

_COVERAGE, _FEWEST_ROWS = 0.9, 5_000
_ROWS_SHUFFLED, _ROWS_EXPLAINED, _ROWS_FOR_SHAP = 2_000, 256, 4
_LEVELS = [0.05, 0.5, 0.95]


def run(options: Any) -> None:
    parts = {
        "coverage": _coverage,
        "report": _report,
        "importance": _importance,
        "contributions": _contributions,
        "quantiles": _quantiles,
        "explain": _explain,
    }
    for name in os.environ.get("PARTS", ",".join(parts)).split(","):
        parts[name](options)


def _methods() -> list[str]:
    return os.environ.get("METHODS", "auto,forest").split(",")


def _fit_command(table: Table, method: str, folder: str) -> list[str]:
    path = Path(folder, "train.parquet")
    table.X.copy().assign(target=table.y).to_parquet(path)
    task = "classification" if table.is_classification else "regression"
    choices = "--target", "target", "--task", task, "--method", method
    return ["fit", str(path), *choices, "-o", str(Path(folder, "model"))]


def _coverage(options: Any) -> None:
    """Go through the commands and a model file, as a user does."""
    columns = "table", "method", "rows tested", "covered, %", "mean width / sd", "mean set", "empty"
    print_header(f"{_COVERAGE:.0%} intervals and class sets on a held-out quarter", *columns)
    for table in load_tables(options):
        train, test = table.split()
        for method in _methods() if len(table.y) >= _FEWEST_ROWS else ():
            with tempfile.TemporaryDirectory() as folder:
                model, new, out = (f"{folder}/{n}" for n in ("model", "new.parquet", "out.parquet"))
                test.X.to_parquet(new)
                predict = ["predict", model, new, "--interval", str(_COVERAGE), "-o", out]
                for command in (_fit_command(train, method, folder), predict):
                    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
                        assert main.run(command) == 0, said.getvalue()
                found = pd.read_parquet(out)
            print_row(table.name, method, len(test.y), *_coverage_figures(found, test))


def _coverage_figures(found: pd.DataFrame, test: Table) -> tuple[Any, ...]:
    if test.is_classification:
        held = list(map(list.__contains__, found["set"].str.split("|"), map(str, test.y)))
        sizes = found["set_size"]
        return 100 * float(np.mean(held)), "", float(sizes.mean()), int((sizes == 0).sum())
    held = (found["lower"] <= test.y) & (test.y <= found["upper"])
    width = (found["upper"] - found["lower"]).mean() / test.y.std()
    return 100 * float(held.mean()), float(width), "", ""


def _report(options: Any) -> None:
    columns = "table", "shape", "method", "fit, s", "with --report, s", "beyond a quarter, s", "kB"
    print_header("`ensembla fit`, from start to exit", *columns)
    for table in load_tables(options):
        for method in _methods():
            with tempfile.TemporaryDirectory() as folder:
                page = Path(folder, "report.html")
                fit = [sys.executable, "-m", "ensembla", *_fit_command(table, method, folder)]
                plain, full = (
                    best_time(partial(subprocess.run, command, check=True, capture_output=True))[0]
                    for command in (fit, [*fit, "--report", str(page)])
                )
                size = page.stat().st_size / 1000
            print_row(table.name, _shape(table), method, plain, full, full - 1.25 * plain, size)


def _forests(
    options: Any, regression_only: bool = False
) -> Iterator[tuple[Table, Table, Any, Any]]:
    """Yield the two parts of each table, with our forest and scikit-learn's fitted on the first."""
    for table in load_tables(options):
        if not (regression_only and table.is_classification):
            coded = table.coded()
            # quantile-forest takes no missing values.
            train, test = replace(coded, X=coded.X.fillna(-1)).split()
            name = "RandomForest" + ("Classifier" if table.is_classification else "Regressor")
            makers = (getattr(library, name) for library in (ensembla, ensemble))
            pair = (make(random_state=0, n_jobs=options.threads) for make in makers)
            yield train, test, *(model.fit(train.natural_input(), train.y) for model in pair)


def _importance(options: Any) -> None:
    columns = "table", "rows × columns", "ours, s", "scikit-learn, s", "times faster", "correlation"
    print_header("Permutation importance of a forest, 5 repeats", *columns)
    for _, test, ours, theirs in _forests(options):
        test = test.take(np.arange(min(len(test.y), _ROWS_SHUFFLED)))
        data = test.natural_input(), test.y
        loss, scoring = "rmse", "neg_root_mean_squared_error"
        if test.is_classification:
            loss, scoring = "error", "accuracy"
        measure = partial(diagnostics.permutation_importance, ours, *data, loss=loss)
        measure(max_rows=2)  # compiles
        our_time, found = best_time(measure)
        # Its threads cost more than they gain on calls this short, so the better of both counts.
        shuffle = partial(inspection.permutation_importance, theirs, *data, scoring=scoring)
        calls = {
            n: best_time(partial(theirs.set_params(n_jobs=n).predict, data[0]), 0.05)[0]
            for n in (1, options.threads)
        }
        theirs.set_params(n_jobs=min(calls, key=calls.get))
        their_time, expected = best_time(shuffle)
        alike = float(np.corrcoef(found.importances_mean, expected.importances_mean)[0, 1])
        print_row(test.name, _shape(test), our_time, their_time, their_time / our_time, alike)


def _contributions(options: Any) -> None:
    import lightgbm
    import shap

    columns = (
        "table",
        "forest, ms",
        "shap",
        "times faster",
        "boosting, ms",
        "LightGBM",
        "times faster",
    )
    print_header("TreeSHAP, time per row", *columns)
    for train, test, ours, theirs in _forests(options):
        X = test.natural_input()[:_ROWS_EXPLAINED]
        role = "Classifier" if test.is_classification else "Regressor"
        boosted = getattr(ensembla, "GradientBoosting" + role)(n_estimators=100, random_state=0)
        light = getattr(lightgbm, "LGBM" + role)(
            learning_rate=0.05, colsample_bytree=0.5, verbose=-1
        )
        for model in (boosted, light):
            model.fit(train.natural_input(), train.y)
        works = [
            (partial(diagnostics.feature_contributions, ours), X),
            (
                partial(shap.TreeExplainer(theirs).shap_values, check_additivity=False),
                X[:_ROWS_FOR_SHAP],
            ),
            (partial(diagnostics.feature_contributions, boosted), X),
            (partial(light.booster_.predict, pred_contrib=True, num_threads=options.threads), X),
        ]
        diagnostics.feature_contributions(ours, X[:1])  # compiles
        a, b, c, d = (1000 * best_time(partial(work, rows))[0] / len(rows) for work, rows in works)
        print_row(test.name, a, b, b / a, c, d, d / c)


def _quantiles(options: Any) -> None:
    from quantile_forest import RandomForestQuantileRegressor

    columns = "table", "ours, s", "scikit-learn's trees, s", "quantile-forest, s", "times faster"
    print_header("5%, 50% and 95% quantiles", *columns, "pinball loss against quantile-forest")
    for train, test, ours, theirs in _forests(options, regression_only=True):
        X, peer = test.natural_input(), RandomForestQuantileRegressor(n_jobs=options.threads)
        peer.set_params(random_state=0).fit(train.natural_input(), train.y)
        our_time, found = best_time(partial(ours.predict_quantiles, X, _LEVELS))
        by_trees = best_time(partial(_quantiles_of_trees, theirs, X))[0]
        by_peer, expected = best_time(partial(peer.predict, X, _LEVELS))
        lead, losses = min(by_trees, by_peer) / our_time, _pinball(test, found)
        print_row(test.name, our_time, by_trees, by_peer, lead, losses / _pinball(test, expected))


def _quantiles_of_trees(forest: Any, X: np.ndarray) -> np.ndarray:
    return np.quantile([tree.predict(X, check_input=False) for tree in forest], _LEVELS, axis=0)


def _pinball(test: Table, quantiles: np.ndarray) -> float:
    pairs = zip(quantiles.T, _LEVELS, strict=True)
    return sum(metrics.mean_pinball_loss(test.y, each, alpha=level) for each, level in pairs)


def _explain(options: Any) -> None:
    columns = "table", "votes and a path, ms", "scikit-learn", "times faster", "whole text, ms"
    print_header("Explaining one row of a forest", *columns)
    for _, test, ours, theirs in _forests(options):
        row = test.natural_input()[:1]
        our_time = best_time(lambda m=ours, x=row: ensembla.explain(m, x).path(0))[0]
        their_time = best_time(partial(_votes_and_path, theirs, row))[0]
        whole = best_time(lambda m=ours, x=row: ensembla.explain(m, x).text())[0]
        print_row(
            test.name, 1000 * our_time, 1000 * their_time, their_time / our_time, 1000 * whole
        )


def _votes_and_path(forest: Any, row: np.ndarray) -> Any:
    votes = [tree.predict(row, check_input=False) for tree in forest.estimators_]
    return votes, forest.set_params(n_jobs=1).predict(row), forest[0].decision_path(row)


def _shape(table: Table) -> str:
    return f"{len(table.y):,} × {table.X.shape[1]:,}"
