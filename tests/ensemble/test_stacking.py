import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn import config_context, ensemble
from sklearn.datasets import make_classification, make_multilabel_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

import ensembla
from ensembla import StackingClassifier, StackingRegressor
from ensembla.ensemble.folds import make_folds
from ensembla.ensemble.out_of_fold import Member, MemberFit
from ensembla.ensemble.training import read_training
from tests.reference.grouped import near_copies

X, Y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
X_REG, Y_REG = make_regression(120, 4, noise=10, random_state=0)
MEMBERS = [
    ("svm", LinearSVC()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]


@parametrize_with_checks(
    [StackingClassifier(MEMBERS[2:], cv=2), StackingRegressor(REGRESSORS[:1], Ridge(), cv=2)]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("y", [Y, np.where(Y == 0, "yes", "no")])
@pytest.mark.parametrize("options", [{}, {"passthrough": True}, {"stack_method": "predict"}])
def test_classifier_equals_scikit_learn(y, options):
    weights = np.linspace(0.5, 2, len(y))
    ours = StackingClassifier(MEMBERS, **options).fit(X, y, sample_weight=weights)
    theirs = ensemble.StackingClassifier(MEMBERS, **options).fit(X, y, sample_weight=weights)
    for method in ("transform", "predict_proba", "decision_function"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert (ours.get_feature_names_out() == theirs.get_feature_names_out()).all()


@pytest.mark.parametrize("make", [np.array, scipy.sparse.csr_array])
def test_regressor_equals_scikit_learn(make):
    ours = StackingRegressor(REGRESSORS, passthrough=True).fit(make(X_REG), Y_REG)
    theirs = ensemble.StackingRegressor(REGRESSORS, passthrough=True).fit(make(X_REG), Y_REG)
    np.testing.assert_allclose(ours.predict(make(X_REG)), theirs.predict(make(X_REG)))
    expected = cross_val_predict(Ridge(), make(X_REG), Y_REG)
    np.testing.assert_allclose(ours.oof_predictions_[:, 0], expected)


def test_several_labels_get_the_probability_of_being_present():
    X, y = make_multilabel_classification(100, n_classes=3, random_state=0)
    members = [("knn", KNeighborsClassifier()), MEMBERS[2]]
    ours = StackingClassifier(members, KNeighborsClassifier()).fit(X, y)
    theirs = ensemble.StackingClassifier(members, KNeighborsClassifier()).fit(X, y)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert ((ours.predict_proba(X) > 0.5) == ours.predict(X)).all()


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(4)])
def test_no_group_is_on_both_sides_of_a_fold(cv):
    X, y, groups = near_copies()
    members = [("knn", KNeighborsClassifier(1))]
    leaky = StackingClassifier(members).fit(X, y)
    honest = StackingClassifier(members, cv=cv).fit(X, y, groups=groups.astype(str))
    assert (leaky.oof_predictions_[:, 0] == y).mean() > 0.95
    assert (honest.oof_predictions_[:, 0] == y).mean() < 0.7


def test_groups_reach_a_nested_stack():
    X, y, groups = near_copies()
    inner = StackingClassifier([("knn", KNeighborsClassifier(1))])
    outer = StackingClassifier([("inner", make_pipeline(inner))], cv=2).fit(X, y, groups=groups)
    assert (outer.estimators_[0][-1].oof_predictions_[:, 0] == y).mean() < 0.7


def test_groups_are_routed_from_cross_validation():
    X, y, groups = near_copies()
    stack = StackingClassifier([("knn", KNeighborsClassifier(1))], cv=GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        found = cross_validate(stack, X, y, params={"groups": groups}, cv=GroupKFold(2))
    assert found["test_score"].mean() < 0.7


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_folds_that_leak_are_refused():
    X, y, groups = near_copies()
    with pytest.raises(ValueError, match=r"the group of row \d+ on both sides"):
        StackingClassifier(MEMBERS, cv=KFold(3)).fit(X, y, groups=groups)
    with pytest.raises(ValueError, match="row 99 on both sides"):
        StackingClassifier(MEMBERS, cv=[(range(100), range(99, 200))]).fit(X, y)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(1, test_size=0.3, random_state=0)])
def test_the_final_model_learns_from_the_rows_that_have_a_prediction(cv):
    stack = StackingRegressor(REGRESSORS, LinearRegression(), cv=cv).fit(X_REG, Y_REG)
    rows = np.sort(np.concatenate([test for _, test in cv.split(X_REG)]))
    assert (np.flatnonzero(~np.isnan(stack.oof_predictions_).any(axis=1)) == rows).all()
    expected = LinearRegression().fit(stack.oof_predictions_[rows], Y_REG[rows])
    np.testing.assert_allclose(stack.final_estimator_.coef_, expected.coef_)


def test_repeated_folds_are_averaged():
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    folds = list(cv.split(X_REG))
    halves = [cross_val_predict(Ridge(), X_REG, Y_REG, cv=part) for part in (folds[:2], folds[2:])]
    stack = StackingRegressor(REGRESSORS[:1], cv=cv).fit(X_REG, Y_REG)
    np.testing.assert_allclose(stack.oof_predictions_[:, 0], np.mean(halves, axis=0))


def test_a_splitter_that_shuffles_gives_all_members_the_same_folds():
    stack = StackingRegressor([("a", Ridge()), ("b", Ridge())], cv=KFold(3, shuffle=True))
    first, second = stack.fit(X_REG, Y_REG).oof_predictions_.T
    assert (first == second).all()


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(2)])
@pytest.mark.parametrize("common", [Y, Y * 0])
def test_a_class_of_one_row(cv, common):
    y = np.array(["a", "c", "d"])[common]
    y[0] = "b"
    members = [("svm", SVC()), ("xgb", XGBClassifier(n_estimators=2, n_jobs=1)), MEMBERS[2]]
    stack = StackingClassifier(members, cv=cv).fit(X, y)
    shares = stack.predict_proba(X)
    assert shares.shape == (len(X), len(set(y)))
    assert (stack.classes_[shares.argmax(axis=1)] == stack.predict(X)).all()
    assert stack.score(X, y) > 0.7


@pytest.mark.parametrize(
    "make", [lambda d: pd.DataFrame(d, index=[7, 3] * 100), pl.DataFrame, pa.table]
)
def test_passthrough_gives_the_final_model_a_frame(make):
    frame = make({"size": X[:, 0], "town": np.array(["Ayr", "Bath", "Cork"])[Y].tolist()})
    stack = StackingClassifier([("m", DummyClassifier())], passthrough=True).fit(frame, Y)
    assert stack.score(frame, Y) == 1
    assert type(stack.transform(frame)) is type(frame)
    assert (stack.final_estimator_.feature_names_in_ == stack.get_feature_names_out()).all()


def test_a_stack_can_be_the_final_model_of_another():
    frame = pd.DataFrame(X_REG)
    inner = StackingRegressor(REGRESSORS, passthrough=True, cv=2)
    outer = StackingRegressor(REGRESSORS, inner, passthrough=True, cv=2)
    assert outer.set_output(transform="pandas").fit(frame, Y_REG).score(frame, Y_REG) > 0.9
    assert outer.transform(frame).columns[0] == "stackingregressor_ridge"


@pytest.mark.parametrize("passthrough", [False, True])
def test_the_final_model_is_swapped_without_refitting_members(passthrough):
    stack = StackingClassifier(MEMBERS, passthrough=passthrough).fit(X, Y)
    members = list(stack.estimators_)
    if passthrough:
        with pytest.raises(ValueError, match="pass as X the 200 rows"):
            stack.refit_final(GaussianNB())
    stack.refit_final(GaussianNB(), X if passthrough else None)
    fresh = StackingClassifier(MEMBERS, GaussianNB(), passthrough=passthrough).fit(X, Y)
    assert stack.estimators_ == members
    assert (stack.predict_proba(X) == fresh.predict_proba(X)).all()


def test_fitted_members_predict_the_rows_given_to_fit():
    member = GaussianNB().fit(X[:100], Y[:100])
    rows = 100 + np.flatnonzero(Y[100:] > 0)
    stack = StackingClassifier([("m", member)], cv="prefit").fit(X[rows], Y[rows])
    assert (stack.oof_predictions_ == member.predict_proba(X[rows])).all()
    assert stack.predict_proba(X).shape == (200, 2)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_rows_that_a_foreign_forest_always_drew_are_left_out():
    members = [("forest", ensemble.RandomForestRegressor(4, random_state=0)), REGRESSORS[0]]
    stack = StackingRegressor(members, cv="oob").fit(X_REG, Y_REG)
    from_bags, from_folds = stack.oof_predictions_.T
    recorded = stack.estimators_[0].oob_prediction_
    np.testing.assert_array_equal(from_bags, np.where(recorded == 0, np.nan, recorded))
    np.testing.assert_allclose(from_folds, cross_val_predict(Ridge(), X_REG, Y_REG))


def test_out_of_bag_stacking_fits_forests_once_and_others_by_fold(monkeypatch):
    fits = []
    call = MemberFit.__call__
    monkeypatch.setattr(
        MemberFit, "__call__", lambda t, d: fits.append(t.member.name) or call(t, d)
    )
    members = [
        ("forest", ensembla.RandomForestClassifier(30, random_state=0)),
        ("extra", ensembla.ExtraTreesClassifier(5, random_state=0)),
    ]
    stack = StackingClassifier(members, cv="oob").fit(X, Y)
    assert (fits.count("forest"), fits.count("extra")) == (1, 6)
    assert (stack.oof_predictions_[:, :3] == stack.estimators_[0].oob_decision_function_).all()


@pytest.mark.parametrize("library", [ensembla, ensemble])
def test_out_of_bag_stacking_respects_groups(library):
    X, y, groups = near_copies()
    members = [("forest", library.RandomForestClassifier(20, random_state=0))]
    stack = StackingClassifier(members, cv="oob").fit(X, y, groups=groups)
    assert ((stack.oof_predictions_[:, 0] > 0.5) == y).mean() < 0.7


def test_our_members_give_the_same_bits_on_any_number_of_threads(capsys):
    members = [
        ("forest", ensembla.RandomForestRegressor(10, random_state=0)),
        ("tree", ensembla.DecisionTreeRegressor(random_state=0)),
    ]
    one, two = (StackingRegressor(members, n_jobs=n, verbose=1).fit(X_REG, Y_REG) for n in (1, 2))
    assert (one.predict(X_REG) == two.predict(X_REG)).all()
    assert "12/12" in capsys.readouterr().err


def test_a_member_by_fold_task_can_be_sent_elsewhere():
    data = read_training(X, Y, classify=True)
    task = MemberFit(Member("m", GaussianNB(), "predict_proba"), make_folds(3, data)[0])
    sent_task, sent_data = pickle.loads(pickle.dumps((task, data)))
    assert (sent_task(sent_data) == task(data)).all()


def test_worker_processes_give_the_same_stack_and_name_a_failing_member():
    one, two = (StackingClassifier(MEMBERS, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert (one.predict_proba(X) == two.predict_proba(X)).all()
    with pytest.raises(ValueError, match=r"Member 'bad' \(SVC\) failed in fit"):
        StackingClassifier([*MEMBERS, ("bad", SVC(C=-1))], n_jobs=2).fit(X, Y)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-3, 0), (1e9, 0), (1, 1e9)])
def test_the_default_final_model_works_at_any_scale_of_the_target(scale, shift):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    target = rows.sum(axis=1) * scale + shift
    members = [("near", KNeighborsRegressor(3)), ("far", KNeighborsRegressor(9))]
    assert StackingRegressor(members).fit(rows, target).score(rows, target) > 0.95


@pytest.mark.parametrize("classify", [True, False])
def test_the_default_final_model_works_with_weights_that_sum_to_one(classify):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    target = rows[:, 0] > 0.5 if classify else rows[:, 0] / 5
    stack = StackingClassifier if classify else StackingRegressor
    tree = ensembla.DecisionTreeClassifier() if classify else ensembla.DecisionTreeRegressor()
    fitted = stack([("tree", tree)]).fit(rows, target, sample_weight=np.full(200, 1 / 200))
    assert fitted.score(rows, target) > 0.99


def test_text_labels_come_back_as_the_objects_that_were_given():
    labels = np.array(["red", "green", "blue"], dtype=object)[Y]
    members = [("bayes", GaussianNB())]
    ours, theirs = (
        library.StackingClassifier(members).fit(X, labels) for library in (ensembla, ensemble)
    )
    assert ours.final_estimator_.classes_.dtype == ours.predict(X).dtype == object
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()
