"""Tables in memory: the work moves, and the model stays bit for bit the local one."""

import os
import sys
from types import ModuleType

import numpy as np
import psutil
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import ensembla
from ensembla.distributed import use
from ensembla.runtime.compile import cache_folder
from tests.distributed.support import (
    assert_same_trees,
    count_tasks,
    kill_worker_at,
    make_table,
    split_at,
    start_cluster,
    wait_until,
)

X, LABELS, QUANTITY = make_table(1500)
NUMBERS = X[["a", "b"]]


def fit_both_ways(client, model, *data):
    before = count_tasks(client)
    with use(client):
        spread = clone(model).fit(*data)
    assert (count_tasks(client) > before).all()
    return spread, clone(model).fit(*data)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ensembla.RandomForestClassifier(21, oob_score=True, verbose=1), LABELS),
        (ensembla.ExtraTreesRegressor(5, ccp_alpha=1e-3, max_depth=6), QUANTITY),
        (ensembla.BaggingRegressor(n_estimators=20, max_features=0.6), QUANTITY),
    ],
)
def test_trees(client, model, y):
    weights = np.linspace(0, 2, len(X))
    spread, local = fit_both_ways(client, model.set_params(random_state=0), X, y, weights)
    assert_same_trees(spread, local)
    assert getattr(spread, "oob_score_", 0) == getattr(local, "oob_score_", 0)


def members():
    forest = ensembla.RandomForestClassifier(8, random_state=0)
    tree = ensembla.DecisionTreeClassifier(max_depth=4, random_state=0)
    return [("forest", forest), ("line", LogisticRegression()), ("tree", tree)]


@pytest.mark.parametrize(
    "model",
    [
        ensembla.BaggingClassifier(LinearSVC(C=0.1, dual=True), 8, oob_score=True, random_state=0),
        ensembla.VotingClassifier(members(), voting="soft"),
        ensembla.StackingClassifier(members(), cv=3),
    ],
)
def test_members_of_any_kind(client, model):
    spread, local = fit_both_ways(client, model, NUMBERS, LABELS)
    assert np.array_equal(spread.predict_proba(NUMBERS), local.predict_proba(NUMBERS))


def test_the_automatic_ensemble(client):
    model = ensembla.AutoEnsembleRegressor(random_state=0)
    spread, local = fit_both_ways(client, model, X[:120], QUANTITY[:120])
    assert np.array_equal(spread.predict(X), local.predict(X))
    lazy = spread.predict(split_at(X, 700))
    assert np.array_equal(client.compute(lazy, sync=True), local.predict(X))


def test_a_members_error_comes_back_with_its_name(client):
    with use(client), pytest.raises(ValueError, match="Member 'line'"):
        ensembla.VotingRegressor([("line", Ridge())]).fit(X, QUANTITY)


def test_a_member_that_workers_cannot_import_is_an_error(client, monkeypatch):
    module = ModuleType("only_here")
    module.Line = type("Line", (Ridge,), {"__module__": "only_here"})
    monkeypatch.setitem(sys.modules, "only_here", module)
    with use(client), pytest.raises(Exception, match="No module named 'only_here'"):
        ensembla.VotingRegressor([("line", module.Line())]).fit(NUMBERS, QUANTITY)


def test_nothing_is_sent_outside_the_block_or_left_behind(client):
    model = ensembla.RandomForestRegressor(4)
    with use(client):
        model.fit(X, QUANTITY)
    before = count_tasks(client)
    model.fit(X, QUANTITY)
    assert (count_tasks(client) == before).all()
    wait_until(lambda: not any(client.has_what().values()))


@pytest.mark.parametrize("is_cold", [False, pytest.param(True, marks=pytest.mark.install)])
def test_the_only_worker_is_killed_with_a_warm_or_cold_cache(is_cold, tmp_path):
    local = ensembla.RandomForestClassifier(16, random_state=0).fit(X, LABELS)
    cache = tmp_path / "cache" if is_cold else cache_folder()
    with start_cluster(n_workers=1, env={"ENSEMBLA_CACHE_DIR": str(cache)}) as client, use(client):
        kill_worker_at(client, "ensembla.tree.recipe", "Recipe.grow", 3, tmp_path / "killed")
        spread = clone(local).fit(X, LABELS)
    assert (tmp_path / "killed").exists()
    assert list(cache.rglob("*grow_trees*"))
    assert_same_trees(spread, local)


def test_the_cluster_listens_on_this_machine_only(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_bad_arguments(client):
    with pytest.raises(TypeError, match="Client"), use("127.0.0.1:8786"):
        pass
    with pytest.raises(ValueError, match="sample_rows"), use(client, sample_rows=0):
        pass
