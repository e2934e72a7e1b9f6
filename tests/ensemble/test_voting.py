import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.optimize import minimize
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

import ensembla
from ensembla import VotingClassifier, VotingRegressor
from ensembla.ensemble.weighting import learn_weights, weighted_median

X, Y = make_classification(300, 8, n_informative=5, n_classes=3, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcdefgh"))
MEMBERS = [
    ("linear", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]


def constants(*labels):
    return [
        (f"m{i}", DummyClassifier(strategy="constant", constant=label))
        for i, label in enumerate(labels)
    ]


def winner(members, **options):
    model = VotingClassifier(members, **options).fit(X[:3], ["a", "b", "z"])
    return model.predict(X[:1])[0]


@parametrize_with_checks(
    [
        VotingClassifier([MEMBERS[2], ("ours", ensembla.DecisionTreeClassifier(random_state=0))]),
        VotingClassifier(MEMBERS[1:], voting="soft"),
        VotingRegressor(REGRESSORS),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_foreign_members_vote_as_in_scikit_learn(voting):
    members = [
        *MEMBERS,
        ("gone", "drop"),
        ("xgb", XGBClassifier(n_estimators=3, n_jobs=1)),
        ("lgbm", LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)),
    ]
    options = {"voting": voting, "weights": [1, 1.1, 1.21, 50, 1.331, 1.4641]}
    y, weights = np.array(["x", "y", "z"])[Y], np.linspace(0.5, 2, len(Y))
    ours = VotingClassifier(members, **options).fit(FRAME, y, sample_weight=weights)
    theirs = ensemble.VotingClassifier(members, **options).fit(FRAME, y, sample_weight=weights)
    assert (ours.predict(FRAME) == theirs.predict(FRAME)).all()
    np.testing.assert_allclose(ours.transform(FRAME), theirs.transform(FRAME), atol=1e-6)
    assert (ours.get_feature_names_out() == theirs.get_feature_names_out()).all()
    assert list(ours.named_estimators_) == list(theirs.named_estimators_)
    assert set(ours.named_estimators_.xgb.predict(FRAME)) == {"x", "y", "z"}
    assert ours.named_estimators_.xgb.feature_importances_.shape == (8,)


def test_members_see_the_original_labels():
    y = np.where(Y == 0, 1, 2)
    member = LogisticRegression(class_weight={1: 100})
    model = VotingClassifier([("m", member)]).fit(X, y)
    assert (model.predict(X) == member.fit(X, y).predict(X)).all()
    assert (model.predict(X) == 1).mean() > 0.5


@pytest.mark.parametrize("labels", [[1, 2, 3], [-1, 1, 1], ["no", "yes", "maybe"]])
@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("frozen", [False, True])
def test_a_vote_of_one_fitted_member_is_that_member(labels, voting, frozen):
    y = np.array(labels)[Y]
    member = GaussianNB().fit(X[:100], y[:100])
    pair = ("m", FrozenEstimator(member) if frozen else member)
    model = clone(VotingClassifier([pair], voting=voting, prefit=not frozen)).fit(X, y)
    assert (model.predict(X) == member.predict(X)).all()


def test_fitted_members_with_different_classes_are_aligned():
    ab = DummyClassifier().fit(X[:4], list("aaab"))
    bc = DummyClassifier().fit(X[:4], list("bbcc"))
    model = VotingClassifier([("ab", ab), ("bc", bc)], voting="soft", prefit=True)
    model.fit(X[:2], list("ab"))
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba(X[:1]).tolist() == [[0.375, 0.375, 0.25]]
    assert model.predict(X[:1]) == ["a"]
    with pytest.raises(ValueError, match=r"'ab'.*another type"):
        model.fit(X[:2], [0, 1])


def test_a_tie_goes_to_the_earliest_member_whatever_the_names():
    assert winner(constants("z", "a")) == "z"
    assert winner(constants("a", "z")) == "a"
    assert winner(constants("b", "z", "a", "a", "z")) == "z"
    assert winner(constants("z", "a", "a"), weights=[0.3, 0.1, 0.2]) == "z"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("first_class", "a"), ("last_class", "z"), ("heaviest_member", "z"), ("a", "a"), (["z"], "z")],
)
def test_other_tie_rules(rule, expected):
    members = constants("b", "b", "a", "a", "z")
    assert winner(members, weights=[1, 1, 1, 1, 2], tie_break=rule) == expected


def test_the_textbook_vote():
    members = [
        (f"m{zeros}", DummyClassifier().fit(X[:10], [0] * zeros + [1] * (10 - zeros)))
        for zeros in (9, 8, 4)
    ]
    model = VotingClassifier(members, voting="soft", weights=[0.2, 0.2, 0.6], prefit=True)
    np.testing.assert_allclose(model.fit(X[:2], [0, 1]).predict_proba(X[:1]), [[0.58, 0.42]])
    np.testing.assert_allclose(model.vote_shares(X[:1]), [[0.4, 0.6]])
    assert model.set_params(voting="hard").predict(X[:1]) == [1]
    assert model.set_params(weights=None).predict(X[:1]) == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [-1, 2, 1]}, "non-negative"),
        ({"weights": [np.nan, 2, 1]}, "finite"),
        ({"weights": [0, 0, 0]}, "positive weight"),
        ({"weights": [1, 2]}, "2 weights, 3 estimators"),
        ({"weights": "best"}, "'auto'"),
        ({"tie_break": 7}, "tie_break"),
        ({"calibrate": "platt"}, "calibrate"),
        ({"voting": "soft", "tree": LinearSVC()}, r"'tree' \(LinearSVC\) has no predict_proba"),
        ({"tree": Ridge()}, r"'tree' \(Ridge\) should be a classifier"),
        ({"prefit": True}, "'linear'.*not fitted"),
    ],
)
def test_mistakes_are_refused_in_fit(options, message):
    with pytest.raises(ValueError, match=message):
        VotingClassifier(MEMBERS).set_params(**options).fit(X, Y)


def test_a_failed_fit_keeps_the_earlier_model():
    model = VotingClassifier(clone(MEMBERS, safe=False)).fit(X, Y)
    with pytest.raises(ValueError, match="'linear'"):
        model.set_params(linear__C=-1).fit(X, Y + 1)
    assert model.score(X, Y) > 0.6


@pytest.mark.parametrize("kind", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("y", [Y, Y == 0])
@pytest.mark.parametrize("prefit", [False, True])
def test_calibration_agrees_with_scikit_learn(kind, y, prefit):
    member = LinearSVC().fit(X[:100], y[:100])
    ours = VotingClassifier([("svm", member)], voting="soft", calibrate=kind, prefit=prefit)
    theirs = CalibratedClassifierCV(
        FrozenEstimator(member) if prefit else member, method=kind, ensemble=False
    )
    ours, theirs = ours.fit(X[100:], y[100:]), theirs.fit(X[100:], y[100:])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


def test_calibration_humbles_a_member_that_memorises():
    members = [("one", KNeighborsClassifier(1))]
    model = VotingClassifier(members, voting="soft", calibrate="sigmoid").fit(X[:200], Y[:200])
    assert log_loss(Y[200:], model.predict_proba(X[200:])) < np.log(3)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_learned_weights_are_not_fooled_by_a_member_that_memorises(voting):
    noise = make_pipeline(make_column_transformer(("passthrough", [8])), KNeighborsClassifier(1))
    wider = np.column_stack([X, np.random.default_rng(0).random(len(X))])
    model = VotingClassifier([("noise", noise), MEMBERS[0]], voting=voting, weights="auto")
    weights = model.fit(wider, Y).weights_
    assert weights.sum() == pytest.approx(1)
    assert 0 <= weights[0] < 0.35


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_learned_weights_match_a_general_solver(scale):
    rng = np.random.default_rng(0)
    target, row_weights = rng.normal(size=200), rng.random(200)
    noise = rng.normal(size=(4, 200)) * [[1], [2], [3], [1]]
    outputs = target + np.vstack([noise, 2 * noise[0]])
    best = minimize(
        lambda w: np.average((w @ outputs - target) ** 2, weights=row_weights),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    found = learn_weights(list(outputs * scale), target * scale, row_weights)
    np.testing.assert_allclose(found, best.x, atol=1e-5)


def test_equal_members_share_their_weight_and_a_wild_one_gets_none():
    errors = np.random.default_rng(0).normal(size=(2, 50))
    weights = learn_weights([errors[0], errors[0], errors[1] * 1e12], np.zeros(50))
    np.testing.assert_allclose(weights, [0.5, 0.5, 0], atol=1e-5)


def test_regression_by_mean_and_median():
    members = [(f"m{c}", DummyRegressor(strategy="constant", constant=c)) for c in (1, 2, 90)]
    assert VotingRegressor(members).fit(X, Y).predict(X[:1]) == [31]
    assert VotingRegressor(members, voting="median").fit(X, Y).predict(X[:1]) == [2]
    rng = np.random.default_rng(0)
    values, counts = rng.random((5, 40)), np.array([1, 2, 1, 3, 1])
    expected = np.median(values.repeat(counts, axis=0), axis=0)
    np.testing.assert_allclose(weighted_median(values, counts / 10), expected)


def test_regression_weights_are_learned_out_of_fold():
    members = [("linear", LinearRegression()), ("one", KNeighborsRegressor(1))]
    model = VotingRegressor(members, weights="auto").fit(*load_diabetes(return_X_y=True))
    assert model.weights_[0] > 0.8


@pytest.mark.parametrize("library", [pd, pl])
def test_members_get_the_frame_and_later_columns_are_matched_by_name(library):
    texts, y = ["good fun", "bad dull", "fun", "so dull"] * 5, [1, 0, 1, 0] * 5
    frame = library.DataFrame({"review": texts, "tags": [["a"], []] * 10, "stars": range(20)})
    reader = make_pipeline(make_column_transformer((TfidfVectorizer(), "review")), MultinomialNB())
    model = VotingClassifier([("text", reader)], weights="auto").fit(frame, y)
    assert model.predict(frame[["stars", "tags", "review"]]).tolist() == y
    assert [column.kind for column in model.schema_.columns] == ["category", "category", "number"]
    assert "dull" not in repr(model.schema_)


@pytest.mark.parametrize("make", [list, np.array, pd.Series])
def test_a_sequence_of_texts(make):
    texts, y = make(["good fun", "bad dull", "fun", "so dull"] * 5), [1, 0, 1, 0] * 5
    reader = make_pipeline(TfidfVectorizer(), LinearSVC())
    model = VotingClassifier([("text", reader)], voting="soft", calibrate="sigmoid").fit(texts, y)
    assert model.predict(texts).tolist() == y
    assert model.schema_ is None


def test_a_precomputed_kernel_is_cut_on_both_sides():
    options = {"voting": "soft", "calibrate": "sigmoid"}
    by_kernel = VotingClassifier([("m", SVC(kernel="precomputed"))], **options).fit(X @ X.T, Y)
    direct = VotingClassifier([("m", SVC(kernel="linear"))], **options).fit(X, Y)
    np.testing.assert_allclose(
        by_kernel.predict_proba(X[:9] @ X.T), direct.predict_proba(X[:9]), atol=1e-2
    )


def test_members_can_be_tuned_and_dropped_by_name():
    grid = {"tree__max_depth": [1, 4], "bayes": ["drop"]}
    search = GridSearchCV(VotingClassifier(MEMBERS, voting="soft"), grid, cv=2).fit(X, Y)
    assert search.best_estimator_.estimator_names_ == ["linear", "tree"]


def test_routed_weights_reach_only_the_members_that_ask():
    weights = np.where(Y == 0, 0.0, 1.0)
    with config_context(enable_metadata_routing=True):
        members = [
            (name, DecisionTreeClassifier().set_fit_request(sample_weight=wanted))
            for name, wanted in [("asks", True), ("declines", False)]
        ]
        model = VotingClassifier(members, weights="auto").fit(X, Y, sample_weight=weights)
    assert [0 in member.predict(X) for member in model.estimators_] == [False, True]
