import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from ensembla import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from ensembla.distributed import use
from tests.distributed.support import (
    assert_same_trees,
    kill_worker_at,
    make_table,
    split_at,
    wait_until,
)

X, LABELS, QUANTITY = make_table()
# Sorted by class, so that each class lies in partitions of its own.
ORDER = np.argsort(LABELS.to_numpy(), kind="stable")
X, LABELS, QUANTITY = X.iloc[ORDER], LABELS.iloc[ORDER], QUANTITY.iloc[ORDER]
SMALL = {"n_estimators": 4, "max_leaf_nodes": 6, "random_state": 0}


def parts(*columns):
    return [split_at(column, 0, 701, 701, 1900, 2995) for column in columns]


def count_shards(client):
    def count():
        from ensembla.distributed import resident

        return len(resident._residents)

    return sum(client.run(count).values())


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (GradientBoostingClassifier(subsample=0.7, max_features=3, **SMALL), LABELS),
        (GradientBoostingClassifier(class_weight={True: 2}, **SMALL), LABELS == "mid"),
        (AdaBoostClassifier(n_estimators=8, max_depth=2), LABELS),
    ],
)
def test_classifiers_are_bit_for_bit_the_local_ones(client, model, y):
    weights = pd.Series(np.arange(len(X)) % 3 * (np.arange(len(X)) < 2995))
    local = clone(model).fit(X, y, weights)
    with use(client):
        model.fit(*parts(X, y, weights))
    assert_same_trees(model, local)
    lazy = model.predict_proba(*parts(X))
    assert np.array_equal(client.compute(lazy, sync=True), local.predict_proba(X))
    wait_until(lambda: count_shards(client) == 0)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(**SMALL),
        GradientBoostingRegressor(loss="poisson", **SMALL),
        AdaBoostRegressor(n_estimators=5),
    ],
)
def test_regressors_differ_only_by_the_rounding_of_the_mean(client, model):
    y, weights = QUANTITY.abs(), pd.Series(np.linspace(0.1, 0.5, len(X)))
    local = clone(model).fit(X, y, weights)
    with use(client):
        model.fit(*parts(X, y, weights))
    assert model.trees_.nodes.tobytes() == local.trees_.nodes.tobytes()
    assert np.allclose(model.predict(X), local.predict(X), rtol=1e-9, atol=0)


def test_cut_points_come_from_the_same_sample_of_a_long_table(client):
    numbers = np.random.default_rng(0).normal(size=(230_000, 2)).astype(np.float32)
    y = numbers[:, 0] > numbers[:, 1]
    local = GradientBoostingClassifier(**SMALL).fit(numbers, y)
    with use(client):
        assert_same_trees(clone(local).fit(da.from_array(numbers, (70_001, 2)), y), local)


def test_a_worker_killed_in_the_middle_of_a_tree(client, tmp_path):
    model = GradientBoostingClassifier(subsample=0.7, **SMALL)
    kill_worker_at(client, "ensembla.tree.histogram.shards", "Shard.answer", 50, tmp_path / "dead")
    with use(client):
        spread = clone(model).fit(*parts(X, LABELS))
    assert (tmp_path / "dead").exists()
    assert_same_trees(spread, model.fit(X, LABELS))


def test_shards_that_find_no_room_live_on_disk(client):
    def set_share(share):
        from ensembla.distributed import resident

        before, resident._SHARE_FOR_SHARDS = resident._SHARE_FOR_SHARDS, share
        return before

    model = GradientBoostingClassifier(**SMALL)
    usual, _ = client.run(set_share, 0).values()
    try:
        with use(client):
            spread = clone(model).fit(*parts(X, LABELS))
    finally:
        client.run(set_share, usual)
    assert_same_trees(spread, model.fit(X, LABELS))


def test_early_stopping_watches_rows_that_are_not_learnt_from(client):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(1000) // 10)
    copies, y = random.normal(size=(100, 4))[groups], random.integers(2, size=100)[groups]
    settings = {**SMALL, "n_estimators": 12, "learning_rate": 0.5, "n_iter_no_change": 3}
    model = GradientBoostingClassifier(validation_fraction=0.3, **settings)
    with use(client):
        assert model.fit(da.from_array(copies, 300), y).n_estimators_ > 8
        assert model.fit(da.from_array(copies, 300), y, groups=groups).n_estimators_ < 5
        model.fit(*parts(X, LABELS == "mid"), X_val=X[::9], y_val=LABELS[::9] == "low")
    local = clone(model).fit(X, LABELS == "mid", X_val=X[::9], y_val=LABELS[::9] == "low")
    assert np.array_equal(model.validation_loss_, local.validation_loss_)


def test_early_stopping_leaves_every_class_rows_to_learn_from(client):
    groups = np.arange(400) // 20
    y = np.where(groups < 4, groups, 4)  # Four classes have one group each.
    model = GradientBoostingClassifier(early_stopping=True, validation_fraction=0.7, **SMALL)
    with use(client):
        model.set_params(n_estimators=1).fit(da.from_array(y[:, None], 150), y, groups=groups)
    assert np.ptp(model.baseline_[:4]) == 0
    assert model.baseline_.min() > np.log(20 / 400)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GradientBoostingRegressor(loss="huber"), "loss='huber' needs all rows on one machine"),
        (AdaBoostClassifier(LogisticRegression()), "shallow trees"),
        (AdaBoostClassifier(keep_weights=True), "keep_weights=True needs"),
    ],
)
def test_what_histograms_cannot_do_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*parts(X, QUANTITY))
