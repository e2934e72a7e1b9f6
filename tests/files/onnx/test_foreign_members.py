"""Members from other libraries: converted and checked, or named."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ensembla
from ensembla.files.onnx import converted, to_onnx
from tests.reference import zoo
from tests.reference.runtime import assert_same_in_onnx

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

WINE, CODES = load_wine(return_X_y=True, as_frame=True)
KINDS = np.array(["a", "b", "c"])[CODES]
PATIENTS, PROGRESS = load_diabetes(return_X_y=True)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def vote(member, **parameters):
    return ensembla.VotingClassifier([("mine", member)], **parameters)


def last_name(model):
    return type(model[-1] if hasattr(model, "steps") else model).__name__


@pytest.mark.parametrize("y", [KINDS, 5 * (CODES == 1) - 1], ids=["three", "two"])
@pytest.mark.parametrize(
    "member",
    [
        scaled(linear_model.LogisticRegression()),
        scaled(MLPClassifier(5, max_iter=20, random_state=0)),
        scaled(KNeighborsClassifier()),
        scaled(svm.LinearSVC()),
        scaled(ensembla.DecisionTreeClassifier(max_depth=2, random_state=0)),
        GridSearchCV(ensembla.DecisionTreeClassifier(random_state=0), {"max_depth": [2]}, cv=2),
        GaussianNB(),
        ensemble.GradientBoostingClassifier(n_estimators=3, random_state=0),
    ],
    ids=last_name,
)
def test_classifiers_beside_our_trees(member, y):
    members = [("mine", member), ("forest", zoo.unfitted("RandomForestClassifier"))]
    assert_same_in_onnx(ensembla.StackingClassifier(members, cv=2).fit(WINE, y), WINE, 1e-5)


@pytest.mark.parametrize("y", [KINDS, CODES == 1, CODES * 2.0], ids=["text", "boolean", "float"])
def test_labels_of_a_member_without_probabilities(y):
    assert_same_in_onnx(vote(scaled(svm.SVC())).fit(WINE, y), WINE, given=WINE)


@pytest.mark.parametrize(
    "member", [linear_model.Ridge(), svm.SVR(), KNeighborsRegressor()], ids=last_name
)
def test_bagged_regressors_on_some_columns(member):
    bag = ensembla.BaggingRegressor(member, 2, max_features=6, bootstrap=False, random_state=0)
    assert_same_in_onnx(bag.fit(PATIENTS, PROGRESS), PATIENTS, 1e-5)


@pytest.mark.parametrize(
    "member",
    [
        ensemble.RandomForestClassifier(5, random_state=0),
        ensemble.ExtraTreesClassifier(5, random_state=0),
        DecisionTreeClassifier(random_state=0),
    ],
    ids=last_name,
)
def test_missing_values_reach_the_same_leaves_of_scikit_learns_trees(member):
    holed = WINE.mask(np.random.RandomState(0).rand(*WINE.shape) < 0.3)
    for training in (WINE, holed):
        assert_same_in_onnx(vote(member, voting="soft").fit(training, KINDS), holed)


def test_a_pipeline_that_picks_text_and_numbers_by_name():
    X, labels, _ = zoo.table()
    X = X.fillna({"town": "none"}).rename(columns={"size": "size (m)"})
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), (SimpleImputer(), ["size (m)", "count"])
    )
    pipeline = make_pipeline(columns, linear_model.LogisticRegression())
    members = [("linear", pipeline), ("forest", zoo.unfitted("RandomForestClassifier"))]
    model = ensembla.VotingClassifier(members, voting="soft").fit(X, labels)
    assert_same_in_onnx(model, X.replace({"town": {"Oslo": "Atlantis"}}), 1e-5)


def test_a_pipeline_around_our_model_needs_rows():
    model = scaled(zoo.unfitted("RandomForestClassifier")).fit(WINE, KINDS)
    with pytest.raises(ValueError, match="give that as X"):
        to_onnx(model)
    assert_same_in_onnx(model, WINE, given=WINE)


class Homemade(GaussianNB):
    pass


def test_a_member_that_cannot_be_converted_is_named_unless_it_has_no_weight():
    members = [("tree", ensembla.DecisionTreeClassifier()), ("inner", vote(Homemade()))]
    model = ensembla.VotingClassifier(members).fit(WINE, KINDS)
    with pytest.raises(ValueError, match=r"'inner'.*'mine' \(Homemade\).*cannot convert Homemade"):
        to_onnx(model)
    assert_same_in_onnx(model.set_params(weights=[1, 0]), WINE)


def test_a_member_that_differs_is_named(monkeypatch):
    model = vote(GaussianNB(), voting="soft").fit(WINE, KINDS)
    original = GaussianNB.predict_proba
    monkeypatch.setattr(GaussianNB, "predict_proba", lambda *given: original(*given) * 0.999)
    with pytest.raises(ValueError, match=r"'mine' \(GaussianNB\).*differs.*by up to 0.001"):
        to_onnx(model)


def test_a_member_that_differs_only_on_missing_values_is_named():
    bag = ensemble.BaggingClassifier(n_estimators=5, random_state=0)
    holed = WINE.mask(np.random.RandomState(0).rand(*WINE.shape) < 0.3)
    with pytest.raises(ValueError, match=r"'mine'.*differs.*with missing values"):
        to_onnx(vote(bag, voting="soft").fit(holed, KINDS), WINE)


def test_a_member_that_refuses_made_up_rows_is_checked_on_given_ones():
    X = np.array([["u"], ["v"], ["w"]] * 5, object)
    model = vote(make_pipeline(OneHotEncoder(), linear_model.LogisticRegression())).fit(X, X[:, 0])
    with pytest.raises(ValueError, match=r"'mine'.*cannot be checked.*to_onnx\(model, X\)"):
        to_onnx(model)
    assert_same_in_onnx(model, X, given=X)


def test_default_stacks_do_without_skl2onnx(monkeypatch):
    monkeypatch.delattr(converted, "import_skl2onnx")
    for name in ("StackingClassifier", "StackingRegressor"):
        assert_same_in_onnx(zoo.fitted(name), zoo.table()[0])


def test_importing_skl2onnx_leaves_scikit_learn_as_it_was():
    program = (
        "import sklearn.linear_model as m; from ensembla.files.onnx import converted;"
        "before = dict(vars(m)); converted.import_skl2onnx(); assert vars(m) == before"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_scikit_learns_splits_on_categories_are_refused():
    if "categorical_features" not in DecisionTreeClassifier().get_params():
        pytest.skip("they came with scikit-learn 1.10")
    model = vote(DecisionTreeClassifier(categorical_features=[0]))
    with pytest.raises(ValueError, match=r"'mine'.*splits on categories"):
        to_onnx(model.fit(CODES.to_frame(), CODES == 1))
