"""Gradient boosting against LightGBM, XGBoost and scikit-learn, and AdaBoost against the last."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, tree
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, mean_squared_error

import ensembla
from benchmarks.measure import best_time, geometric_mean, print_header, print_row, with_peak_memory
from benchmarks.tables import Table, load_tables, make_table

# Name -> training rows. With `--tables` they can be run alone.
_GENERATED = {"made_1k": 1_000, "made_100k": 100_000, "made_1m": 1_000_000}
_FEWEST_ROWS = 1_000
_MOST_TREES = 500
# Seconds. A shorter fit is timed at least three times, since one pause would spoil it.
_LONG_FIT = 1.5
_ADABOOST_ROUNDS = 200
# scikit-learn's rounds take equally long. Past this many cells × rounds, fewer are timed.
_MOST_PEER_WORK = 40_000_000
_MOST_PREDICTED_ROWS = 20_000
# HistGradientBoosting takes no more levels than this; it gets larger categories as codes.
_MOST_PEER_LEVELS = 255


def run(options: Any) -> None:
    for part in (matched_settings, default_settings, adaboost):
        part(options)


def matched_settings(options: Any) -> None:
    columns = "table", "shape", "rounds", "our fit, s", "fit", "batch predict", "memory", "loss"
    title = "Gradient boosting: times better than the fastest peer; memory and loss than LightGBM"
    print_header(title, *columns)
    for role in ("Classifier", "Regressor"):
        for model in _matched_models(role, 2, options.threads).values():
            model.fit(np.arange(100.0)[:, None], np.arange(100) % 2).predict(np.ones((99, 1)))
    rows = [_compare_matched(table, options.threads) for table in _sized_tables(options)]
    print_row("**geometric mean**", "", "", "", *map(geometric_mean, zip(*rows, strict=True)))
    print_row("**least**", "", "", "", *np.nanmin(rows, axis=0))


def default_settings(options: Any) -> None:
    print_header(
        "Gradient boosting at default settings: test loss", "table", "ours", "LightGBM", ""
    )
    wins = []
    for table in load_tables(options, generated=False):
        train, test = _with_categories(table).split()
        role = _role(table)
        ours = getattr(ensembla, f"GradientBoosting{role}")(random_state=0, n_jobs=options.threads)
        theirs = getattr(lightgbm, f"LGBM{role}")(verbose=-1, n_jobs=options.threads)
        losses = [_loss(model.fit(train.X, train.y), test) for model in (ours, theirs)]
        wins.append(losses[0] < losses[1])
        print_row(table.name, *losses, f"{losses[0] / losses[1] - 1:+.1%}")
    print_row("**lower on**", f"{sum(wins)} of {len(wins)}", "", "")


def adaboost(options: Any) -> None:
    columns = "table", "shape", "depth", "our fit, s", "fit", "predict", "score", "against theirs"
    print_header("AdaBoost: times faster than scikit-learn", *columns, "rounds compared")
    large: dict[int, list[list[float]]] = {}
    for table in _sized_tables(options):
        numeric = table.coded()
        train, test = replace(numeric, X=numeric.X.fillna(-1)).split()
        for depth in (1, 3):
            ratios = _compare_adaboost(train, test, depth, options.threads)
            if len(table.y) >= 5_000:
                large.setdefault(depth, []).append(ratios)
    for depth, rows in large.items():
        fit, predict, gaps = zip(*rows, strict=True)
        means = geometric_mean(fit), geometric_mean(predict), "", f"{np.mean(gaps):+.3f}", ""
        print_row("**mean, from 5,000 rows**", "", depth, "", *means)


def _sized_tables(options: Any) -> Iterator[Table]:
    names = [name for name in _GENERATED if not options.tables or name in options.tables]
    tables = chain(load_tables(options, generated=False), map(_generate, names))
    return (table for table in tables if len(table.y) >= _FEWEST_ROWS)


def _generate(name: str) -> Table:
    n_rows = -(-_GENERATED[name] * 4 // 3)
    X, y = make_classification(n_rows, 28, n_informative=14, flip_y=0.1, random_state=0)
    return make_table(name, X.astype(np.float32), y)


def _role(table: Table) -> str:
    return "Classifier" if table.is_classification else "Regressor"


def _with_categories(table: Table, most_levels: float = np.inf) -> Table:
    X = table.X.astype(dict.fromkeys(table.text_columns, "category"))
    large = [name for name in table.text_columns if len(X[name].cat.categories) > most_levels]
    return replace(table, X=X.assign(**{name: X[name].cat.codes for name in large}))


def _loss(model: Any, test: Table) -> float:
    """Mean squared error, or the log loss on rows of the classes seen in training."""
    X = test.X if hasattr(model, "feature_names_in_") else test.natural_input()
    if not test.is_classification:
        return float(mean_squared_error(test.y, model.predict(X)))
    seen = np.isin(test.y, model.classes_)
    return float(log_loss(test.y[seen], model.predict_proba(X)[seen], labels=model.classes_))


def _matched_models(role: str, n_rounds: int, n_threads: int) -> dict[str, Any]:
    """LightGBM's defaults: 31 leaves of 20 rows or more, 255 bins, rate 0.1, no sampling."""
    shape = {"learning_rate": 0.1, "max_leaf_nodes": 31, "min_samples_leaf": 20, "max_bins": 255}
    shape |= {"l2_regularization": 0.0, "max_features": 1.0, "early_stopping": False}
    shared = {"n_estimators": n_rounds, "n_jobs": n_threads}
    leaves = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "reg_lambda": 0}
    return {
        "ours": getattr(ensembla, f"GradientBoosting{role}")(subsample=1.0, **shape, **shared),
        "LightGBM": getattr(lightgbm, f"LGBM{role}")(verbose=-1, **shared),
        "XGBoost": getattr(xgboost, f"XGB{role}")(
            learning_rate=0.1, enable_categorical=True, **leaves, **shared
        ),
        "scikit-learn": getattr(ensemble, f"HistGradientBoosting{role}")(
            max_iter=n_rounds, **shape
        ),
    }


def _compare_matched(table: Table, n_threads: int) -> list[float]:
    n_rounds = 100
    if table.is_classification and table.y.max() > 1:
        n_rounds = min(n_rounds, _MOST_TREES // (int(table.y.max()) + 1))
    if table.X.size > 3_000_000:
        n_rounds //= 2
    fit, batch, memory, loss = {}, {}, {}, {}
    for name, model in _matched_models(_role(table), n_rounds, n_threads).items():
        most_levels = _MOST_PEER_LEVELS if name == "scikit-learn" else np.inf
        train, test = _with_categories(table, most_levels).split()
        fitting, X = partial(model.fit, train.natural_input(), train.y), test.natural_input()
        memory[name], (once, _) = with_peak_memory(partial(best_time, fitting, 1e-9))
        again = [best_time(fitting, 0.05)[0] for _ in range(2 if once < _LONG_FIT else 0)]
        fit[name] = min([once, *again])
        predict = model.predict_proba if table.is_classification else model.predict
        batch[name] = best_time(partial(predict, X), 0.05)[0]
        if name in ("ours", "LightGBM"):
            loss[name] = _loss(model, test)
    our_fit, our_batch = fit.pop("ours"), batch.pop("ours")
    ratios = [
        min(fit.values()) / our_fit,
        min(batch.values()) / our_batch,
        # Under a megabyte, the allocator's habits hide the difference.
        max(memory["LightGBM"], 1.0) / max(memory["ours"], 1.0),
        loss["LightGBM"] / loss["ours"],
    ]
    print_row(table.name, "{:,} × {:,}".format(*train.X.shape), n_rounds, our_fit, *ratios)
    # Where LightGBM diverges, the ratio of the losses would swamp the mean.
    return [*ratios[:-1], ratios[-1] if ratios[-1] < 2 else np.nan]


def _compare_adaboost(train: Table, test: Table, depth: int, n_threads: int) -> list[float]:
    """Either library may stop early, so fit times are per round. Scores are after equally many."""
    role, X, X_test = _role(train), train.natural_input(), test.natural_input()
    n_rounds = int(np.clip(_MOST_PEER_WORK // (X.size * depth), 1, _ADABOOST_ROUNDS))
    ours = getattr(ensembla, f"AdaBoost{role}")(
        n_estimators=_ADABOOST_ROUNDS, max_depth=depth, n_jobs=n_threads
    )
    member = getattr(tree, f"DecisionTree{role}")(max_depth=depth)
    theirs = getattr(ensemble, f"AdaBoost{role}")(member, n_estimators=n_rounds, random_state=0)
    ours.fit(X[:2100], train.y[:2100]).predict(X_test)
    fit = [best_time(partial(m.fit, X, train.y), 0.1)[0] / len(m) for m in (ours, theirs)]
    our_seconds = fit[0] * len(ours)
    *_, predicted = islice(ours.staged_predict(X_test), n_rounds)
    score = test.score(predicted)
    gap = score - test.score(theirs.predict(X_test))
    # Its members are repeated until it has as many as ours.
    theirs.estimator_weights_ = np.resize(theirs.estimator_weights_[: len(theirs)], len(ours))
    theirs.estimators_ = list(islice(cycle(theirs.estimators_), len(ours)))
    batch = X_test[:_MOST_PREDICTED_ROWS]
    predict = [best_time(partial(model.predict, batch), 0.03)[0] for model in (ours, theirs)]
    ratios = fit[1] / fit[0], predict[1] / predict[0]
    shape = "{:,} × {:,}".format(*X.shape)
    print_row(train.name, shape, depth, our_seconds, *ratios, score, f"{gap:+.3f}", n_rounds)
    return [*ratios, gap]
