from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from lightgbm import LGBMClassifier
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from ensembla.ensemble.members import fit_member, seeded_clone, takes_weights
from ensembla.ensemble.outputs import label_positions, member_output
from ensembla.ensemble.training import read_training, take

X, CODES = load_iris(return_X_y=True)
IRIS = read_training(X, np.array(["a", "b", "c"])[CODES], classify=True)
BOOSTERS = [
    XGBClassifier(n_estimators=3, n_jobs=1),
    LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
]


@pytest.mark.parametrize("estimator", [*BOOSTERS, LogisticRegression(), KNeighborsClassifier()])
@pytest.mark.parametrize("seen", [(0, 2), (1,)])
def test_a_member_that_saw_some_classes_is_aligned_by_label(estimator, seen):
    rows = np.flatnonzero(np.isin(CODES, seen))
    member = fit_member(estimator, "m", IRIS.take(rows))
    shares = member_output(member, "m", "predict_proba", X[rows], IRIS.classes)
    assert not np.delete(shares, seen, axis=1).any()
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-14)
    codes = member_output(member, "m", "predict", X[rows], IRIS.classes)
    assert (codes == shares.argmax(axis=1)).all()
    assert (codes == CODES[rows]).mean() > 0.95


@pytest.mark.parametrize("seen", [(0, 2), (1,)])
def test_scores_rank_an_unseen_class_last(seen):
    rows = np.flatnonzero(np.isin(CODES, seen))
    member = fit_member(SVC(), "m", IRIS.take(rows))
    scores = member_output(member, "m", "decision_function", X[rows], IRIS.classes)
    assert (scores.argmax(axis=1) == CODES[rows]).all()
    assert not np.isin(scores.argmin(axis=1), seen).any()


def test_a_failure_names_the_member_and_keeps_its_type():
    with pytest.raises(ValueError, match=r"^Member 'svm' \(SVC\) failed in fit: .*'C'"):
        fit_member(SVC(C=-1), "svm", IRIS)
    with pytest.raises(ValueError, match=r"^Member 3 \(SVC\) failed in predict"):
        member_output(fit_member(SVC(), 3, IRIS), 3, "predict", X[:, :2], IRIS.classes)


def test_weights_keyed_by_the_wrong_labels_are_not_rescued_by_renumbering():
    with pytest.raises(ValueError, match="class"):
        fit_member(LogisticRegression(class_weight={0: 5}), "m", IRIS)


def test_weights_reach_the_last_step_of_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    weighted = replace(IRIS, weights=np.where(CODES == 1, 0.0, 1.0))
    assert takes_weights(pipeline)
    assert "b" not in fit_member(pipeline, "m", weighted).predict(X)
    assert not takes_weights(make_pipeline(StandardScaler(), KNeighborsClassifier()))
    with pytest.raises(TypeError, match=r"'knn'.*does not support sample weights"):
        fit_member(KNeighborsClassifier(), "knn", weighted)


def test_a_seed_reaches_nested_estimators():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    assert seeded_clone(pipeline, 7)[-1].random_state == 7
    assert pipeline[-1].random_state is None


@pytest.mark.parametrize("classes", [[0, 1, 2], [-1, 1, 5], ["a", "b", "c"], [0.0, 1.0, 2.0]])
@pytest.mark.parametrize("dtype", [None, object])
def test_labels_are_found_by_value(classes, dtype):
    labels = np.array(classes)[[2, 0, 1]]
    assert label_positions(labels, np.array(classes, dtype=dtype)).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="not one of the classes"):
        label_positions(labels, np.array(classes[:2], dtype=dtype))


@pytest.mark.parametrize(
    "make", [list, np.array, pl.Series, lambda v: pa.chunked_array([v]), pd.Series]
)
def test_rows_are_taken_from_any_sequence(make):
    texts = make(["x", "y", "z"])
    taken = take(texts, np.array([2, 2, 0]))
    assert type(taken) is type(texts)
    assert np.asarray(taken).tolist() == ["z", "z", "x"]


def test_rows_and_columns_are_taken_from_sparse_input():
    taken = take(scipy.sparse.coo_array(X), np.array([5, 1]), np.array([3]))
    np.testing.assert_array_equal(taken.toarray(), X[[5, 1]][:, [3]])
