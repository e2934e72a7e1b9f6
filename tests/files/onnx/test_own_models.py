"""Our own estimators give the same answers in ONNX Runtime."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import ensembla
from ensembla.ensemble.auto.estimators import AutoEnsembleClassifier
from ensembla.files.onnx import graph, onnx_inputs, to_onnx, trees
from ensembla.files.onnx.registry import TWINS
from tests.reference import zoo
from tests.reference.runtime import assert_same_in_onnx, start

X, LABELS, NUMBERS = zoo.table()


def awkward_rows():
    """New rows with gaps in every column, unseen levels, and integers between the known ones."""
    rows = zoo.table(300, seed=1)[0].astype({"grade": object, "serial": object, "member": object})
    rows.loc[::7, "town"], rows.loc[::5, "grade"] = "Atlantis", 25
    rows.loc[::11, "serial"] += 30
    rows.loc[::13, "serial"] -= 30
    return rows.mask(np.random.RandomState(0).rand(*rows.shape) < 0.1)


ROWS = awkward_rows()


def shallow(seed, role="Classifier", depth=2):
    cls = getattr(ensembla, "DecisionTree" + role)
    return cls(max_depth=depth, splitter="random", max_features=2, random_state=seed)


@pytest.mark.parametrize("name", zoo.ESTIMATORS)
def test_every_public_estimator(name):
    assert getattr(ensembla, name) in TWINS, "add it to files/onnx/registry.py"
    assert_same_in_onnx(zoo.fitted(name), ROWS, given=X)


def test_inputs_written_by_hand():
    rows = pd.DataFrame(
        {
            "size": [0.5, np.nan],
            "count": [3, 8],
            "town": ["Köln", None],
            "grade": [20, 99],
            "member": [True, False],
            "day": pd.to_datetime(["2024-03-01", None]),
            "serial": pd.array([2**60 + 33, None]),
        }
    )
    inputs = {
        "size": np.array([0.5, np.nan]),
        "count": np.array([3.0, 8.0]),
        "town": np.array(["Köln", ""]),
        "grade": np.array([20.0, 99.0]),
        "member": np.array([1.0, 0.0]),
        "day": np.array([1709251200.0, np.nan]),
        "serial": np.array([2**60 + 33, -(2**63)]),
    }
    forest = ensembla.RandomForestClassifier(30, random_state=0).fit(X, LABELS)
    session = start(to_onnx(forest))
    labels, shares = session.run(["label", "probabilities"], inputs)
    assert labels.tolist() == forest.predict(rows).tolist()
    assert shares.tolist() == forest.predict_proba(rows).tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [
        "low",
        "mid",
        "top",
    ]
    assert session.run(None, {name: a[:0] for name, a in inputs.items()})[1].shape == (0, 3)


@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1, 1e300])
@pytest.mark.parametrize("name", ["RandomForestRegressor", "GradientBoostingRegressor"])
def test_values_at_and_beside_each_threshold(name, scale):
    random = np.random.RandomState(0)
    column = (1 + random.rand(200, 1) * 1e-9) * scale
    model = getattr(ensembla, name)(n_estimators=3).fit(column, 1e9 + random.rand(200))
    cuts = model.trees_.nodes["threshold"][~model.trees_.is_leaf]
    rows = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), [np.nan]])
    assert len(cuts) > 10
    assert_same_in_onnx(model, rows[:, None], tolerance=0)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_near_ties_round_as_in_python_in_any_number_of_blocks(voting, monkeypatch):
    monkeypatch.setattr(graph, "_NUMBERS_PER_BLOCK", 50_000)
    images, digits = load_digits(return_X_y=True)
    forest = ensembla.RandomForestClassifier(90, min_samples_leaf=2, voting=voting, random_state=0)
    forest.fit(images[:200], np.random.RandomState(0).permutation(digits[:200]))
    assert_same_in_onnx(forest, images, tolerance=0)


@pytest.mark.parametrize(
    ("unit", "span", "adds_itself"),
    [(1, 3, True), (1 / 8, 10**9, True), (0, 3, False), (1, 10**14, False), (0.1, 9, False)],
)
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_the_tree_operator_adds_only_what_cannot_round(unit, span, adds_itself, n_outputs):
    random = np.random.RandomState(0)
    rows, y = random.rand(600, 3), unit * random.randint(-span, span, (200, n_outputs)).squeeze()
    forest = ensembla.ExtraTreesRegressor(127, random_state=0).fit(rows[:200], y)
    rows[::9, 1] = np.nan
    session = assert_same_in_onnx(forest, rows, tolerance=0)
    assert not len(session.run(None, {"X": rows[:0]})[0])
    assert adds_itself == all(node.op_type != "Loop" for node in to_onnx(forest).graph.node)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "GradientBoostingClassifier"])
def test_thousands_of_levels(name):
    random = np.random.RandomState(0)
    codes = random.randint(0, 2000, 8000)
    frame = pl.DataFrame({"code": [f"c{code}" for code in codes], "noise": random.rand(8000)})
    model = getattr(ensembla, name)(n_estimators=4).fit(frame[:6000], codes[:6000] % 3)
    assert len(model.trees_.level_ranks)
    assert_same_in_onnx(model, frame)


@pytest.mark.parametrize(
    "levels",
    [
        ["", "None", "nan"],
        [False, True],
        [0.5, 1e300],
        [2**60, 2**60 + 1],
        [2**63, 2**63 + 1],
        ["a", 1],
    ],
    ids=str,
)
@pytest.mark.parametrize("declared", [None, [0]])
def test_levels_of_any_type_and_gaps_stay_apart(levels, declared):
    values = np.array([*levels, None] * 2, object)[:, None]
    tree = ensembla.DecisionTreeRegressor(categorical_features=[0] if "a" in levels else declared)
    tree.fit(values, np.arange(len(values)) % (len(levels) + 1))
    assert len(set(tree.predict(values))) == len(levels) + 1
    assert_same_in_onnx(tree, values)


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1, 1], [1.0, 2.0], ["", "ß"], np.array([2**63 + 1, 2], "u8"), [7, 7]],
    ids=str,
)
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "GradientBoostingClassifier"])
def test_labels_keep_their_type(name, labels):
    column = np.arange(60.0)[:, None]
    model = zoo.unfitted(name).fit(column, np.repeat(labels, 30))
    predicted = assert_same_in_onnx(model, column).run(None, {"X": column})[0]
    assert type(predicted.tolist()[0]) is type(model.classes_.tolist()[0])


def test_columns_may_bear_any_name():
    names = ["label", "probabilities", "", "_0", "a b/ü"]
    frame = pd.DataFrame(np.random.RandomState(0).rand(40, 5), columns=names)
    tree = ensembla.DecisionTreeClassifier().fit(frame, frame.sum(axis=1) > 2.5)
    session = assert_same_in_onnx(tree, frame[names[::-1]])
    assert [output.name for output in session.get_outputs()] == ["label_", "probabilities_"]


def test_several_outputs_and_sparse_training():
    flowers, kinds = load_iris(return_X_y=True)
    both = np.column_stack([kinds, 5 + (kinds == 1)])
    for cls in (ensembla.RandomForestClassifier, ensembla.RandomForestRegressor):
        sparse = scipy.sparse.csr_array(flowers)
        assert_same_in_onnx(cls(4).fit(sparse, both), flowers, given=sparse)


@pytest.mark.parametrize("loss", ["poisson", "quantile"])
def test_losses_of_gradient_boosting(loss):
    model = ensembla.GradientBoostingRegressor(loss=loss, n_estimators=5)
    assert_same_in_onnx(model.fit(X, np.exp(NUMBERS)), ROWS)


@pytest.mark.parametrize(
    "tie_break", ["first_member", "heaviest_member", "first_class", "last_class", ["top"], "mid"]
)
@pytest.mark.parametrize("weights", [None, [0.1, 0.3, 0.2, 0, 0.3]])
def test_ties_in_a_hard_vote(tie_break, weights):
    members = [(str(seed), shallow(seed, depth=None)) for seed in range(5)]
    vote = ensembla.VotingClassifier(members, weights=weights, tie_break=tie_break).fit(X, LABELS)
    shares = np.sort(vote.vote_shares(ROWS))
    assert np.isclose(shares[:, -1], shares[:, -2]).any()
    assert_same_in_onnx(vote, ROWS)


@pytest.mark.parametrize("weights", [None, [0.1, 0.3, 0.2, 0]])
def test_weighted_median(weights):
    members = [(str(seed), shallow(seed, "Regressor")) for seed in range(4)]
    vote = ensembla.VotingRegressor(members, voting="median", weights=weights)
    assert_same_in_onnx(vote.fit(X, NUMBERS), ROWS)


@pytest.mark.parametrize("y", [LABELS, LABELS == "top"], ids=["three", "two"])
@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("calibrate", ["sigmoid", "isotonic"])
def test_calibration(calibrate, voting, y):
    members = [(n, zoo.unfitted(f"{n}Classifier")) for n in ("RandomForest", "GradientBoosting")]
    vote = ensembla.VotingClassifier(members, voting=voting, calibrate=calibrate, cv=2)
    assert_same_in_onnx(vote.fit(X, y), ROWS)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_fitted_members_that_know_other_classes_and_columns(method):
    boost, members = zoo.unfitted("GradientBoostingClassifier"), []
    for left_out, columns in [("low", ["town", "size"]), ("top", ["serial", "day", "size"])]:
        known = left_out != LABELS
        members.append(
            (left_out, FrozenEstimator(clone(boost).fit(X[known][columns], LABELS[known])))
        )
    stack = ensembla.StackingClassifier(members, stack_method=method, cv="prefit")
    assert_same_in_onnx(stack.fit(X, LABELS), ROWS)


@pytest.mark.parametrize("y", [LABELS, LABELS == "top"], ids=["three", "two"])
def test_nested_ensembles_with_columns_passed_through(y):
    boost = zoo.unfitted("GradientBoostingClassifier").set_params(n_estimators=2)
    bag = ensembla.BaggingClassifier(boost, 3, max_features=3, max_samples=0.5, random_state=0)
    inner = ensembla.StackingClassifier([("tree", shallow(0))], shallow(1), passthrough=True, cv=2)
    members = [("bag", bag), ("hard", clone(bag).set_params(voting="hard")), ("inner", inner)]
    stack = ensembla.StackingClassifier(members, shallow(0, depth=9), passthrough=True, cv=2)
    assert_same_in_onnx(stack.fit(X, y), ROWS)


@pytest.mark.parametrize("role", ["Classifier", "Regressor"])
def test_the_smooth_members_of_the_automatic_ensemble(role):
    assert_same_in_onnx(zoo.smooth_ensemble(role), ROWS, 1e-9)


@pytest.mark.parametrize("columns", [["town"], ["count"], ["constant"]])
@pytest.mark.parametrize("kind", ["linear", "kernel"])
def test_smooth_members_with_few_kinds_of_column_and_a_tuned_threshold(kind, columns):
    model = AutoEnsembleClassifier(metric="f1", members=[kind], random_state=0)
    model.fit(X.assign(constant=1)[columns], (X["town"] == "Oslo") | (X["count"] > 6))
    assert_same_in_onnx(model, ROWS.assign(constant=1), 1e-9)


@pytest.mark.parametrize("y", [LABELS, LABELS == "top"], ids=["three", "two"])
@pytest.mark.parametrize(
    "members",
    [{"max_depth": 3}, {"estimator": shallow(0)}, {"pool": [shallow(seed) for seed in range(3)]}],
    ids=lambda members: next(iter(members)),
)
def test_adaboost_with_any_members(members, y):
    model = ensembla.AdaBoostClassifier(n_estimators=8, random_state=0, **members)
    assert_same_in_onnx(clone(model).fit(X, y), ROWS)
    stack = ensembla.StackingClassifier([("ada", model)], stack_method="decision_function", cv=2)
    assert_same_in_onnx(stack.fit(X, y), ROWS)


def test_adaboost_of_other_regressors_and_of_functions():
    model = ensembla.AdaBoostRegressor(shallow(0, "Regressor", 6), n_estimators=4, random_state=0)
    assert_same_in_onnx(model.fit(X, NUMBERS), ROWS)

    def is_large(rows):
        return rows["size"] > 0

    with pytest.raises(ValueError, match="function is_large"):
        to_onnx(ensembla.AdaBoostClassifier(pool=[is_large]).fit(X, NUMBERS > 1))


def test_a_loaded_model_gives_the_same_graph(tmp_path):
    ensembla.save(model := zoo.fitted("GradientBoostingClassifier"), tmp_path / "model")
    assert to_onnx(ensembla.load(tmp_path / "model")) == to_onnx(model)


def test_what_cannot_be_exported_is_refused(monkeypatch):
    with pytest.raises(NotFittedError):
        to_onnx(ensembla.RandomForestClassifier())
    with pytest.raises(ValueError, match=r"'size'.* is missing"):
        onnx_inputs(zoo.fitted("RandomForestClassifier"), X.drop(columns="size"))
    with pytest.raises(ValueError, match="'town' held text"):
        onnx_inputs(zoo.fitted("RandomForestClassifier"), X.assign(town=1234))
    monkeypatch.setattr(trees, "MAX_NODES", 10)
    with pytest.raises(ValueError, match=r"cannot be exported: Member 'RandomForest'.*limit of 10"):
        to_onnx(zoo.fitted("VotingRegressor"))
