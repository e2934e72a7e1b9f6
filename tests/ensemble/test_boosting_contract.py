"""What both boosting families promise: scikit-learn's contract, determinism and Ctrl-C."""

import _thread
import pickle
import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensembla

ESTIMATORS = [
    ensembla.AdaBoostClassifier(n_estimators=20),
    ensembla.AdaBoostRegressor(n_estimators=20),
    ensembla.GradientBoostingClassifier(n_estimators=20, learning_rate=0.3),
    ensembla.GradientBoostingRegressor(n_estimators=20, learning_rate=0.3),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def table(n_rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5))
    return X, (X[:, 1] + X[:, 3] + random.normal(size=n_rows) / 4 > 0).astype(int)


def deliberate_differences(estimator):
    if isinstance(estimator, ensembla.AdaBoostClassifier):
        return {"check_class_weight_classifiers": "boosting goes on until light rows are right too"}
    if getattr(estimator, "subsample", 1) == 1:
        return {}
    reason = "a sample of weighted rows and one of repeated rows are different random draws"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=deliberate_differences)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_estimator
def test_any_number_of_threads_gives_the_same_bits(estimator):
    X, y = table(40_000)
    X[::7, 1] = np.nan
    fitted = [clone(estimator).set_params(n_jobs=n, random_state=0).fit(X, y) for n in (1, 2, 5)]
    fitted.append(pickle.loads(pickle.dumps(fitted[1])))
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    answers = [getattr(model, method)(X) for model in fitted]
    assert len({model.trees_.nodes.tobytes() for model in fitted}) == 1
    assert len({answer.tobytes() for answer in answers}) == 1
    np.testing.assert_array_equal(getattr(fitted[0], method)(X[7:8]), answers[0][7:8])


@each_estimator
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8", ">i8", "u8"])
def test_integers_give_the_same_bits_as_their_floats(estimator, dtype):
    X, y = table(600)
    X = (X.clip(0) * 40).astype(dtype)
    model = clone(estimator).set_params(random_state=0, early_stopping=True)
    fitted = [clone(model).fit(rows, y) for rows in (X, X.astype(float))]
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    expected = getattr(fitted[1], method)(X.astype(float))
    for rows in (X, np.asfortranarray(X), X[:5]):
        np.testing.assert_array_equal(getattr(fitted[0], method)(rows), expected[: len(rows)])


@each_estimator
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_the_fit_and_its_threads_and_keeps_the_old_model(estimator):
    X, y = table(30_000)
    model = clone(estimator).set_params(n_jobs=2).fit(X, y)
    before, n_threads = model.predict(X), threading.active_count()
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=10**7, learning_rate=1e-6).fit(X, y)
    timer.join()
    assert threading.active_count() == n_threads
    np.testing.assert_array_equal(model.predict(X), before)


@each_estimator
def test_scikit_learns_tools(estimator):
    X, y = table(400)
    model = clone(estimator).set_params(random_state=0)
    for selector in (RFE(model, n_features_to_select=2), SelectFromModel(model)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]
    curve = partial_dependence(model.fit(X, y), X, [1], grid_resolution=3)["average"][0]
    assert curve[0] < curve[1] < curve[2]
    if hasattr(model, "predict_proba"):
        assert CalibratedClassifierCV(model, cv=3).fit(X, y).score(X, y) > 0.9


@each_estimator
def test_progress_is_shown_on_request(estimator, capsys):
    clone(estimator).set_params(verbose=1).fit(*table(200))
    assert "Boosting" in capsys.readouterr().err
