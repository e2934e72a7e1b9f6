"""Votes, bags and stacks inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression

import ensembla

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
VALUES = X["b"] + X["d"]
LABELS = np.where(VALUES > 0, "yes", "no")

CLASSIFIERS = [
    ("forest", ensembla.RandomForestClassifier(10, random_state=0)),
    ("linear", LogisticRegression()),
]
REGRESSORS = [
    ("forest", ensembla.RandomForestRegressor(10, random_state=0)),
    ("linear", LinearRegression()),
]
FOR_CLASSES = [
    ensembla.BaggingClassifier(random_state=0),
    ensembla.VotingClassifier(CLASSIFIERS, voting="soft"),
    ensembla.StackingClassifier(CLASSIFIERS, cv=2),
]
FOR_VALUES = [
    ensembla.BaggingRegressor(random_state=0),
    ensembla.VotingRegressor(REGRESSORS),
    ensembla.StackingRegressor(REGRESSORS, cv=2),
]


def name(model):
    return type(model).__name__


def target(model):
    return LABELS if model in FOR_CLASSES else VALUES


every_model = pytest.mark.parametrize("model", FOR_CLASSES + FOR_VALUES, ids=name)


@every_model
def test_inspection_finds_the_columns_that_matter(model):
    fitted = clone(model).fit(X, target(model))
    found = permutation_importance(fitted, X, target(model), n_repeats=1, random_state=0)
    assert set(found.importances_mean.argsort()[-2:]) == {1, 3}
    display = PartialDependenceDisplay.from_estimator(
        fitted, X, ["b"], grid_resolution=3, ax=Figure().subplots()
    )
    low, middle, high = display.pd_results[0]["average"][0]
    assert low < middle < high


@every_model
def test_columns_are_selected_by_the_first_members_importances(model):
    def importances(fitted):
        return fitted.estimators_[0].feature_importances_

    for selector in (
        RFE(model, n_features_to_select=2, importance_getter=importances),
        SelectFromModel(model, importance_getter=importances),
    ):
        assert selector.fit(X, target(model)).get_feature_names_out().tolist() == ["b", "d"]


@pytest.mark.parametrize("model", FOR_CLASSES, ids=name)
def test_calibration(model):
    new = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 4)), columns=list("abcd"))
    calibrated = CalibratedClassifierCV(model, cv=2).fit(X, LABELS)
    assert calibrated.score(new, np.where(new["b"] + new["d"] > 0, "yes", "no")) > 0.9
