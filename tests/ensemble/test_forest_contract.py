"""scikit-learn's own checks, and its tools, on the trees and forests."""

import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensembla

ESTIMATORS = [
    ensembla.DecisionTreeClassifier(),
    ensembla.DecisionTreeRegressor(),
    ensembla.RandomForestClassifier(10),
    ensembla.RandomForestRegressor(10),
    ensembla.ExtraTreesClassifier(10),
    ensembla.ExtraTreesRegressor(10),
]


def deliberate_differences(estimator):
    if not getattr(estimator, "bootstrap", False):
        return {}
    reason = "a bootstrap of weighted rows and one of repeated rows are different random draws"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=deliberate_differences)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_search_pipeline_and_pickle(estimator, tmp_path):
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), clone(estimator).set_params(random_state=0))
    grid = {f"{pipeline.steps[1][0]}__max_depth": [1, 5]}
    rows = np.random.default_rng(0).permutation(len(y))
    search = GridSearchCV(pipeline, grid, cv=3).fit(X[rows], y[rows])
    assert list(search.best_params_.values()) == [5]
    joblib.dump(search, tmp_path / "model")
    for copy in (
        pickle.loads(pickle.dumps(search)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ):
        np.testing.assert_array_equal(copy.predict(X), search.predict(X))


def test_selection_calibration_and_partial_dependence():
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = X[:, 1] + X[:, 3] > 0
    forest = ensembla.RandomForestClassifier(30, random_state=0)
    for selector in (RFE(forest, n_features_to_select=2), SelectFromModel(forest)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]
    assert CalibratedClassifierCV(forest, cv=3).fit(X, y).score(X, y) > 0.9
    curve = partial_dependence(forest.fit(X, y), X, [1], grid_resolution=3)["average"][0]
    assert curve[0] < curve[1] < curve[2]
