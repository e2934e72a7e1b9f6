"""A loaded model is the saved one: every attribute, and every bit of its predictions."""

import dataclasses
import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import TimeSeriesSplit

import ensembla
from ensembla.files import models
from ensembla.files.models import trees as tree_files
from ensembla.files.models.registry import name_of
from ensembla.tree.trees import Trees
from tests.reference import zoo

METHODS = ("predict", "predict_proba", "decision_function", "apply")


def saved_state(model):
    left_out = "held_out_", "_witnesses_"
    return {name: value for name, value in model.__getstate__().items() if name not in left_out}


def assert_same(a, b, where="model"):
    assert type(a) is type(b), where
    if isinstance(a, Trees):
        leaves = np.flatnonzero(a.is_leaf)
        assert a.nodes[~a.is_leaf].tobytes() == b.nodes[~b.is_leaf].tobytes(), where
        for trees in zip(
            *([t.leaf_values(leaves), t.leaves, t.splits] for t in (a, b)), strict=True
        ):
            assert_same(*trees, where)
        assert_same([a.level_ranks, a.n_pure], [b.level_ranks, b.n_pure], where)
    elif isinstance(a, BaseEstimator):
        assert_same(saved_state(a), saved_state(b), where)
    elif dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name), f"{where}.{field.name}")
    elif isinstance(a, dict):
        assert a.keys() == b.keys(), where
        for key in a:
            assert_same(a[key], b[key], f"{where}.{key}")
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair, where)
    elif isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), where
        assert a.tolist() == b.tolist() if a.dtype.hasobject else a.tobytes() == b.tobytes(), where
    else:
        assert repr(a) == repr(b), where


@pytest.fixture
def again(tmp_path):
    def save_and_load(model, X=None):
        ensembla.save(model, tmp_path / "model")
        loaded = ensembla.load(tmp_path / "model")
        assert_same(model, loaded)
        for method in METHODS if X is not None else ():
            if hasattr(model, method):
                assert_same(getattr(model, method)(X), getattr(loaded, method)(X), method)
        return loaded

    return save_and_load


@pytest.mark.parametrize("name", zoo.ESTIMATORS)
def test_every_public_estimator_is_saved_whole(name, again):
    assert name_of(getattr(ensembla, name)) == name, "add it to files/models/registry.py"
    again(zoo.unfitted(name))
    again(zoo.fitted(name), zoo.table(seed=1)[0])


@pytest.mark.parametrize("role", ["Classifier", "Regressor"])
def test_the_smooth_members_of_the_automatic_ensemble(role, again):
    again(zoo.smooth_ensemble(role), zoo.table(seed=1)[0])


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_leaf_nodes": 12},
        {"ccp_alpha": 0.01},
        {"min_samples_split": 1000},
        {"voting": "hard", "min_samples_leaf": 5},
        {"class_weight": {"low": 3, "top": 0.5}, "max_samples": 0.5},
        {"categorical_features": np.array([0, 1, 1, 1, 0, 0, 0], bool), "max_depth": np.int32(4)},
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_what_follows_from_a_forest_survives(parameters, again):
    X, y, _ = zoo.table()
    forest = ensembla.RandomForestClassifier(5, oob_score=True, random_state=0, **parameters)
    forest.fit(X, y, sample_weight=np.arange(len(y)) % 4, groups=np.arange(len(y)) // 2)
    loaded = again(forest, X)
    for name in ("estimators_samples_", "feature_importances_", "estimators_"):
        assert_same(getattr(forest, name), getattr(loaded, name), name)
    for name in ("children_left", "threshold", "value", "impurity", "n_node_samples"):
        assert_same(getattr(forest[2].tree_, name), getattr(loaded[2].tree_, name), name)


def test_several_outputs_medians_and_sparse_input(again):
    X, y = load_iris(return_X_y=True)
    both = np.column_stack([y, y == 1])
    again(ensembla.RandomForestClassifier(4, oob_score=True).fit(X, both), X)
    again(ensembla.RandomForestRegressor(4, oob_score=True).fit(X, both), X)
    again(ensembla.DecisionTreeRegressor(criterion="absolute_error").fit(X, y), X)
    again(ensembla.BaggingRegressor(max_features=2).fit(scipy.sparse.csr_array(X), y), X)


@pytest.mark.parametrize("family", ["AdaBoostClassifier", "AdaBoostRegressor"])
def test_adaboost_with_a_perfect_first_member(family, tmp_path):
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    ensembla.save(getattr(ensembla, family)().fit(X, y), tmp_path / "m")
    assert ensembla.load(tmp_path / "m").predict(X).tolist() == y.tolist()


def test_a_warm_start_goes_on_from_a_loaded_forest(again):
    X, y, _ = zoo.table()
    forest = ensembla.RandomForestClassifier(3, random_state=0, warm_start=True).fit(X, y)
    grown = [model.set_params(n_estimators=6).fit(X, y) for model in (again(forest), forest)]
    assert_same(*grown)


def test_trees_in_many_runs(again, monkeypatch):
    monkeypatch.setattr(tree_files, "_NODES_PER_RUN", 300)
    X, _, y = zoo.table()
    again(ensembla.RandomForestRegressor(9, random_state=0).fit(X, y), X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([2**63 + 1, 2], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["", "ß\ud800"], object),
        np.array([b"a", b"bc"]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type(labels, again):
    X = np.arange(6.0)[:, None]
    again(ensembla.DecisionTreeClassifier().fit(X, labels.repeat(3)), X)


def test_attributes_added_by_the_user_survive(again):
    tree = ensembla.DecisionTreeRegressor()
    tree.extras = {(1, None): [dt.date(2020, 1, 2), Decimal("1.50"), float("-inf"), {b"x"}, 10**30]}
    again(tree)


def test_a_pandas_index_as_a_parameter_becomes_an_array(tmp_path):
    tree = ensembla.DecisionTreeRegressor(categorical_features=pd.Index(["a", "b"]))
    ensembla.save(tree, tmp_path / "model")
    assert ensembla.load(tmp_path / "model").categorical_features.tolist() == ["a", "b"]


def test_nested_and_shared_members(again):
    X, y, _ = zoo.table()
    forest = zoo.fitted("RandomForestClassifier")
    vote = ensembla.VotingClassifier([("a", FrozenEstimator(forest)), ("b", "drop")])
    stack = ensembla.StackingClassifier([("vote", vote)], cv=TimeSeriesSplit(2), passthrough=True)
    loaded = again(stack.fit(X, y), X).estimators_[0]
    assert loaded.estimators_[0] is loaded.estimators[0][1]


def test_adaboost_with_any_members(again):
    X, y, _ = zoo.table()
    pool = [ensembla.DecisionTreeClassifier(max_depth=depth) for depth in (1, 2)]
    for parameters in ({"pool": pool}, {"estimator": zoo.unfitted("RandomForestClassifier")}):
        model = ensembla.AdaBoostClassifier(n_estimators=3, keep_weights=True, **parameters)
        assert len(again(model.fit(X, y), X).history_) == len(model.history_)


def is_large(X):
    return X["size"] > 0


def test_a_pool_of_functions_is_refused_by_name(tmp_path):
    X, _, y = zoo.table()
    model = ensembla.AdaBoostClassifier(pool=[is_large]).fit(X, y > 1)
    for holder in (model, ensembla.VotingClassifier([("ada", model)])):
        with pytest.raises(ValueError, match=r"cannot be saved.*function is_large"):
            ensembla.save(holder, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_notes_and_version(tmp_path):
    notes = {"rows": 3, "about": {"tuple": ["x", None, 0.5]}}
    models.save(zoo.fitted("DecisionTreeRegressor"), tmp_path / "model", notes)
    content = models.read(tmp_path / "model")
    assert (content.notes, content.format_version) == (notes, 1)


def test_the_same_model_gives_the_same_file(tmp_path):
    for name in "ab":
        ensembla.save(zoo.fitted("StackingClassifier"), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_swapped_arguments_are_refused(tmp_path):
    with pytest.raises(TypeError, match="needs an estimator"):
        ensembla.save(tmp_path / "model", zoo.fitted("DecisionTreeRegressor"))


@pytest.mark.parametrize(
    ("name", "load"),
    [("RandomForestClassifier", load_wine), ("RandomForestRegressor", load_diabetes)],
)
def test_a_file_is_under_a_fifth_of_the_pickle_of_scikit_learn(name, load, tmp_path):
    data = load(return_X_y=True)
    ensembla.save(getattr(ensembla, name)(20).fit(*data), tmp_path / "model")
    pickled = pickle.dumps(getattr(ensemble, name)(20).fit(*data))
    assert 5 * (tmp_path / "model").stat().st_size < len(pickled)
