import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import tree
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, recall_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from ensembla import BaggingClassifier, BaggingRegressor, DecisionTreeClassifier
from tests.reference.grouped import near_copies

X, Y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
X_REG, Y_REG = make_regression(150, 3, noise=5, random_state=0)
# The forest engine, a member that takes weights, and one that does not.
KINDS = [None, tree.DecisionTreeClassifier(), KNeighborsClassifier(1)]
each_kind = pytest.mark.parametrize("member", KINDS, ids=["engine", "weighted", "repeated"])


def bag(member=None, n_estimators=10, **options):
    return BaggingClassifier(member, n_estimators, random_state=0, **options)


def random_by_design(estimator):
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, "a weight of 2 and a repeated row lead to different draws")


@parametrize_with_checks(
    [BaggingClassifier(), BaggingRegressor(), bag(KINDS[1], 3), BaggingRegressor(Ridge())],
    expected_failed_checks=random_by_design,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("member", [None, GaussianNB(), KNeighborsClassifier(3)])
@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bootstrap": False, "max_samples": 0.5},
        {"max_samples": 90, "max_features": 0.5},
        {"bootstrap_features": True},
    ],
)
def test_predictions_and_out_of_bag_results_follow_from_the_members(member, voting, options):
    model = bag(member, 6, voting=voting, oob_score=True, **options).fit(X, Y)
    pairs = zip(model, model.estimators_features_, strict=True)
    shares = np.array([fitted.predict_proba(X[:, columns]) for fitted, columns in pairs])
    shares = np.eye(3)[shares.argmax(axis=2)] if voting == "hard" else shares
    np.testing.assert_allclose(model.predict_proba(X), shares.mean(axis=0))
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), shares.mean(axis=0))

    unseen = np.array([~np.isin(range(200), rows) for rows in model.estimators_samples_])
    assert list(map(list, model.estimators_oob_samples_)) == [list(*u.nonzero()) for u in unseen]
    voters = np.where(unseen.cumsum(axis=0), unseen.cumsum(axis=0), np.nan)
    means = (shares * unseen[..., None]).cumsum(axis=0) / voters[..., None]
    errors = np.nanmean((means.argmax(axis=2) != Y) + 0 * voters, axis=1)
    np.testing.assert_allclose(model.oob_decision_function_, means[-1])
    np.testing.assert_allclose(model.oob_error_curve_, errors)
    assert model.oob_score_ == pytest.approx(1 - errors[-1])
    assert model.oob_coverage_ == unseen.any(axis=0).mean()


def test_a_member_equals_one_fitted_on_its_drawn_rows_and_columns():
    model = BaggingRegressor(Ridge(), 3, max_features=2, random_state=0).fit(X_REG, Y_REG)
    drawn = zip(model, model.estimators_samples_, model.estimators_features_, strict=True)
    for member, rows, columns in drawn:
        expected = Ridge().fit(X_REG[rows][:, columns], Y_REG[rows])
        np.testing.assert_allclose(member.coef_, expected.coef_)


@pytest.mark.parametrize("member", [None, KNeighborsRegressor(3)])
def test_rows_never_out_of_bag_are_nan_and_not_scored(member):
    y = 100 + Y_REG / 100
    model = BaggingRegressor(member, 5, oob_score=True, random_state=0).fit(X_REG, y)
    covered = ~np.isnan(model.oob_prediction_)
    assert 0.8 < model.oob_coverage_ == covered.mean() < 1
    assert model.oob_score_ == pytest.approx(r2_score(y[covered], model.oob_prediction_[covered]))
    assert model.oob_score_ > 0.6
    squared_error = np.nanmean((model.oob_prediction_ - y) ** 2)
    assert model.oob_error_curve_[-1] == pytest.approx(squared_error)


@each_kind
def test_a_row_of_weight_zero_is_absent(member):
    spoilt = np.vstack([X, X[:150]]), np.append(Y, (Y[:150] + 1) % 3)
    weighted = bag(member, oob_score=True).fit(*spoilt, np.arange(350) < 200)
    clean = bag(member, oob_score=True).fit(X, Y)
    assert weighted.oob_score_ == clean.oob_score_
    assert (weighted.predict_proba(X) == clean.predict_proba(X)).all()


@each_kind
def test_scaling_all_weights_does_not_change_the_draws(member):
    weights = np.linspace(1, 2, 200)
    small, large = (
        bag(member, 3, max_samples=0.8).fit(X, Y, weights * scale).estimators_samples_
        for scale in (1 / weights.sum(), 1000)
    )
    np.testing.assert_array_equal(small, large)
    assert len(small[0]) == 160


def test_weights_count_when_pasting_a_member_that_takes_none():
    model = BaggingRegressor(KNeighborsRegressor(100), 5, bootstrap=False, random_state=0)
    y = np.arange(100) % 2
    assert model.fit(X[:100], y, 1 + 2 * y).predict(X[:1]) == pytest.approx(0.75, abs=0.15)


@each_kind
def test_whole_groups_are_drawn(member):
    X, y, groups = near_copies()
    assert bag(member, oob_score=True).fit(X, y).oob_score_ > 0.9
    assert bag(member, oob_score=True).fit(X, y, groups=groups).oob_score_ < 0.7


@pytest.mark.filterwarnings("ignore:`TargetEncoder.shuffle`")
@pytest.mark.parametrize("member", [None, make_pipeline(TargetEncoder(), LogisticRegression())])
def test_no_member_has_seen_an_out_of_bag_target(member):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"code": rng.integers(0, 2000, 3000).astype(str)})
    model = bag(member, 5, oob_score=True).fit(frame, rng.integers(0, 2, 3000))
    assert model.oob_score_ == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "member", [None, KNeighborsClassifier(), SVC(), XGBClassifier(n_estimators=2, n_jobs=1)]
)
@pytest.mark.parametrize("common", [Y, Y * 0])
def test_a_class_of_one_row(member, common):
    y = np.array(["a", "c", "d"])[common]
    y[0] = "b"
    model = bag(member, 6, oob_score=True).fit(X, y)
    assert any(0 not in rows for rows in model.estimators_samples_)
    assert model.predict_proba(X).shape == (200, len(set(y)))
    assert model.oob_score_ > 0.55
    if isinstance(member, SVC):
        assert np.isfinite(model.decision_function(X)).all()


def test_a_pipeline_picks_its_columns_by_name():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(note=[{"any": "thing"}] * 200)
    member = make_pipeline(make_column_transformer((StandardScaler(), list("abcdef"))), SVC())
    model = bag(member, 3).fit(frame, Y)
    assert model.score(frame.iloc[:, ::-1], Y) > 0.7


def test_trees_on_a_frame_read_their_own_columns():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(kind=np.array(list("xyz"))[Y])
    model = bag(max_features=3).fit(frame, Y)
    for member, columns in zip(model, model.estimators_features_, strict=True):
        assert member.feature_names_in_.tolist() == frame.columns[columns].tolist()
    mean = np.mean([member.predict_proba(frame) for member in model], axis=0)
    np.testing.assert_allclose(model.predict_proba(frame), mean)


@pytest.mark.parametrize(
    "model",
    [
        bag(None, 30, balanced=True),
        bag(KINDS[2], 30, balanced=True),
        bag(DecisionTreeClassifier(class_weight="balanced"), 30),
    ],
)
def test_balancing_finds_the_rare_class_more_often(model):
    X, y = make_classification(3000, 6, weights=[0.93], class_sep=0.4, random_state=0)
    plain, balanced = (
        recall_score(y[1000:], m.fit(X[:1000], y[:1000]).predict(X[1000:]))
        for m in (bag(None if model.estimator is not KINDS[2] else KINDS[2], 30), model)
    )
    assert balanced > plain


def test_a_balanced_sample_has_equally_many_of_each_class():
    y = np.arange(200) < 20
    for rows in bag(balanced=True).fit(X, y).estimators_samples_:
        assert np.bincount(y[rows]).tolist() == [20, 20]


def test_permutation_importance_ranks_a_binary_signal_above_continuous_noise():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(1000), rng.integers(0, 2, 1000)])
    y = (X[:, 1] == 1) ^ (rng.random(1000) < 0.25)
    found = permutation_importance(bag().fit(X[:500], y[:500]), X[500:], y[500:], random_state=0)
    assert found.importances_mean.argmax() == 1


@each_kind
def test_a_warm_start_gives_the_same_ensemble(member):
    whole = bag(member, 6, max_features=4, oob_score=True).fit(X, Y)
    grown = bag(member, 2, max_features=4, oob_score=True, warm_start=True).fit(X, Y)
    grown.set_params(n_estimators=6).fit(X, Y)
    assert (grown.predict_proba(X) == whole.predict_proba(X)).all()
    assert (grown.oob_error_curve_ == whole.oob_error_curve_).all()
    with pytest.raises(ValueError, match="same outputs and classes"):
        grown.set_params(n_estimators=7).fit(X, Y + 1)


@pytest.mark.parametrize("member", [None, KINDS[1], GaussianNB()])
def test_the_number_of_workers_changes_no_bit(member):
    one, two = (bag(member, 11, n_jobs=n, oob_score=True).fit(X, Y) for n in (1, 2))
    assert (one.predict_proba(X) == two.predict_proba(X)).all()
    np.testing.assert_array_equal(one.oob_decision_function_, two.oob_decision_function_)


@each_kind
def test_sparse_input(member):
    model = bag(member, max_features=5, oob_score=True).fit(scipy.sparse.coo_array(X), Y)
    assert (model.predict(scipy.sparse.csc_array(X)) == model.predict(X)).all()
    assert model.oob_score_ > 0.55


def test_a_list_of_texts():
    texts, y = ["good fun", "bad dull", "fun", "so dull"] * 5, [1, 0, 1, 0] * 5
    member = make_pipeline(TfidfVectorizer(), MultinomialNB())
    assert bag(member, oob_score=True).fit(texts, y).predict(texts).tolist() == y
    with pytest.raises(ValueError, match="only from a table"):
        bag(member, max_features=0.5).fit(texts, y)


def test_a_precomputed_kernel():
    by_kernel = bag(SVC(kernel="precomputed"), 3, oob_score=True).fit(X @ X.T, Y == 0)
    direct = bag(SVC(kernel="linear"), 3, oob_score=True).fit(X, Y == 0)
    scores = by_kernel.decision_function(X[:9] @ X.T)
    np.testing.assert_allclose(scores, direct.decision_function(X[:9]), atol=1e-2)


@pytest.mark.parametrize("member", [None, Ridge()])
def test_several_outputs(member):
    y = np.column_stack([Y_REG, -Y_REG])
    model = BaggingRegressor(member, oob_score=True, random_state=0).fit(X_REG, y)
    assert model.predict(X_REG).shape == model.oob_prediction_.shape == y.shape
    assert model.oob_score_ > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bootstrap": False, "oob_score": True}, "only available if rows are left out"),
        ({"max_features": 7}, "max_features"),
        ({"voting": "loud"}, "voting"),
        ({"estimator": Ridge()}, "a classifier"),
        ({"estimator": FrozenEstimator(GaussianNB().fit(X, Y))}, "fitted anew"),
        ({"estimator": SVC(C=-1)}, r"Member 0 \(SVC\) failed in fit"),
    ],
)
def test_mistakes_are_refused_in_fit(options, message):
    with pytest.raises(ValueError, match=message):
        BaggingClassifier(**options).fit(X, Y)
