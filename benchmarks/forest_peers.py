"""Each library's forest of 100 full trees, behind one interface.

Ours gets the user's own frame or array, and scikit-learn the same array. Otherwise peers get their
input ready encoded as float32, outside the clock.
"""

import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sklearn.ensemble

import ensembla
from benchmarks.tables import Table


class Entrant(NamedTuple):
    """`predict(model)` predicts a batch that starts with the test rows."""

    fit: Callable[[], Any]
    predict: Callable[[Any], np.ndarray]


def _estimator(library: Any, family: str, table: Table, **settings: Any) -> Any:
    return getattr(library, family + ("Classifier" if table.is_classification else "Regressor"))(
        **settings
    )


def _train_and_batch(table: Table, seed: int) -> tuple[Table, Table]:
    return table.split(seed)[0], table.batch(seed)


def _entrant(model: Any, X_train: Any, y: np.ndarray, X_test: Any) -> Entrant:
    return Entrant(
        lambda: sklearn.clone(model).fit(X_train, y), lambda fitted: fitted.predict(X_test)
    )


def ours(family: str, table: Table, seed: int, n_threads: int) -> Entrant:
    train, test = _train_and_batch(table, seed)
    model = _estimator(ensembla, family, table, n_jobs=n_threads, random_state=seed)
    return _entrant(model, train.natural_input(), train.y, test.natural_input())


def scikit_learn(family: str, table: Table, seed: int, n_threads: int) -> Entrant:
    """With native categories wherever it supports them: up to 255 levels, and up to two classes."""
    train, test = _train_and_batch(table.coded() if table.text_columns else table, seed)
    model = _estimator(sklearn.ensemble, family, table, n_jobs=n_threads, random_state=seed)
    few_levels = [name for name in table.text_columns if table.X[name].nunique() <= 255]
    if few_levels and not (table.is_classification and table.y.max() > 1):
        model.set_params(categorical_features=table.X.columns.isin(few_levels))
    return _entrant(model, train.natural_input(), train.y, test.natural_input())


def without_gaps(table: Table) -> Table:
    """Code a table, and put missing values below all others."""
    coded = table.coded()
    return Table(table.name, coded.X.fillna(coded.X.min() - 1), table.y)


def intelex(family: str, table: Table, seed: int, n_threads: int) -> Entrant:
    """Without missing values, which would send it back to scikit-learn's code."""
    import sklearnex.ensemble

    train, test = _train_and_batch(without_gaps(table), seed)
    model = _estimator(sklearnex.ensemble, family, table, n_jobs=n_threads, random_state=seed)
    return _entrant(model, train.natural_input(), train.y, test.natural_input())


def yggdrasil(family: str, table: Table, seed: int, n_threads: int) -> Entrant:
    import ydf

    train, test = _train_and_batch(without_gaps(table), seed)
    n_columns, classify = table.X.shape[1], table.is_classification
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if classify else ydf.Task.REGRESSION,
        num_trees=100,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=int(n_columns**0.5) if classify else n_columns,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=n_threads,
        random_seed=seed,
    )
    data, test_data = {"x": train.natural_input(), "y": train.y}, {"x": test.natural_input()}
    predict = "predict_class" if classify else "predict"
    return Entrant(
        lambda: learner.train(data, verbose=0),
        lambda model: getattr(model, predict)(test_data, num_threads=n_threads).astype(
            table.y.dtype
        ),
    )


def peers(family: str) -> dict[str, Callable[..., Entrant]]:
    """Name the installed peers that offer this kind of forest."""
    found = {"scikit-learn": scikit_learn}
    if importlib.util.find_spec("sklearnex"):
        found["intelex"] = intelex
    return found | ({"YDF": yggdrasil} if family == "RandomForest" else {})
