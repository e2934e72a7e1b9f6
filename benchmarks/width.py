"""Every feature of trees and forests, through every interface, against scikit-learn's."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.ensemble
import sklearn.tree
from sklearn.datasets import make_classification

import ensembla
from benchmarks.measure import best_time, print_header, print_row

_N_TREES = 20
Case = tuple[str, Callable[[Any], Callable[[], Any]]]


def run(options: Any) -> None:
    print_header(f"Features, {_N_TREES} trees", "operation", "ours, ms", "times faster")
    for name, prepare in _cases(options.threads):
        if options.tables and not any(word in name for word in options.tables):
            continue
        ours = prepare(ensembla)
        ours()
        our_time, their_time = best_time(ours, 0.05)[0], best_time(prepare(sklearn), 0.05)[0]
        print_row(name, 1000 * our_time, their_time / our_time)


def _cases(n_threads: int) -> Iterator[Case]:
    def model(library: Any, name: str = "RandomForestClassifier", **settings: Any) -> Any:
        if name.startswith("DecisionTree"):
            return getattr(getattr(library, "tree", None) if library is sklearn else library, name)(
                random_state=0, **settings
            )
        home = sklearn.ensemble if library is sklearn else library
        return getattr(home, name)(_N_TREES, n_jobs=n_threads, random_state=0, **settings)

    def fitting(X: Any, y: Any, *name: str, weights: Any = None, **settings: Any) -> Any:
        return lambda library: partial(model(library, *name, **settings).fit, X, y, weights)

    def using(X: Any, y: Any, use: Callable[[Any], Any], *name: str) -> Any:
        return lambda library: partial(use, model(library, *name).fit(X, y))

    random = np.random.default_rng(0)
    X, y = make_classification(10_000, 20, n_informative=8, random_state=0)
    value = X[:, :4].sum(axis=1) + y + random.normal(size=len(y))
    names = [f"c{i}" for i in range(X.shape[1])]
    sparse = scipy.sparse.random(5_000, 20_000, density=0.002, random_state=random, format="csr")
    topic = sparse @ random.normal(size=20_000) > 0
    inputs = {
        "float64": (X, y),
        "float32 by column": (np.asfortranarray(X, np.float32), y),
        "pandas": (pd.DataFrame(X, columns=names), y),
        "Polars": (pl.DataFrame(X, schema=names), y),
        "missing values": (np.where(random.random(X.shape) < 0.2, np.nan, X), y),
        "100 rows": (X[:100, :5], y[:100]),
        "100 classes": (X, np.argsort(np.argsort(value)) // 100),
        "20,000 columns": (random.normal(size=(200, 20_000)), y[:200]),
        "sparse": (sparse, topic),
    }
    for name, (table, target) in inputs.items():
        yield f"fit, {name}", fitting(table, target)
        yield f"predict, {name}", using(table, target, lambda m, X=table: m.predict_proba(X))
        yield f"one row, {name}", using(table, target, lambda m, X=table[:1]: m.predict(X))
    for name, weights in ("even", random.uniform(1, 2, len(y))), ("uneven", np.exp(3 * X[:, 5])):
        yield f"fit, {name} weights", fitting(X, y, weights=weights, bootstrap=False)
    for settings in (
        {"criterion": "entropy"},
        {"oob_score": True},
        {"class_weight": "balanced"},
        {"max_depth": 4},
        {"max_leaf_nodes": 50},
        {"min_samples_leaf": 20},
        {"max_samples": 0.1},
        {"ccp_alpha": 0.001},
        {"monotonic_cst": [1] + [0] * 19},
    ):
        yield f"fit, {next(iter(settings))}", fitting(X, y, **settings)
    few, regressor = slice(3_000), "RandomForestRegressor"
    for criterion in ("squared_error", "poisson", "absolute_error"):
        yield f"fit, {criterion}", fitting(X[few], abs(value[few]), regressor, criterion=criterion)
    yield "fit, three outputs", fitting(X[few], X[few, :3] + value[few, None], regressor)
    yield "fit, extra trees, entropy", fitting(X, y, "ExtraTreesClassifier", criterion="entropy")
    yield "fit, one tree", fitting(X, y, "DecisionTreeClassifier")
    yield "fit, one tree, 100 rows", fitting(X[:100, :5], y[:100], "DecisionTreeClassifier")
    yield "fit, one regression tree", fitting(X, value, "DecisionTreeRegressor")
    yield "predict, one tree", using(X, y, lambda m: m.predict(X), "DecisionTreeClassifier")
    yield "apply", using(X, y, lambda m: m.apply(X))
    yield "decision_path", using(X, y, lambda m: m.decision_path(X))
    yield "feature_importances_", using(X, y, lambda m: m.feature_importances_)
    yield "save and load", using(X, value, _save_and_load, regressor)


def _save_and_load(model: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        if type(model).__module__.startswith("ensembla"):
            ensembla.save(model, path)
            ensembla.load(path)
        else:
            path.write_bytes(pickle.dumps(model))
            pickle.loads(path.read_bytes())
