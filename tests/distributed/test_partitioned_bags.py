import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import ensembla
from ensembla import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from ensembla.distributed import use
from tests.distributed.support import assert_same_trees, kill_worker_at, make_table, split_at

X, LABELS, QUANTITY = make_table()
CUTS = 0, 700, 700, 1900, 3000  # The first, the third and the last partition are empty.


def parts(*columns):
    return [split_at(pd.Series(c) if isinstance(c, np.ndarray) else c, *CUTS) for c in columns]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RandomForestClassifier(9, oob_score=True, class_weight={"low": 3}), LABELS),
        (ExtraTreesRegressor(9), QUANTITY),
        (BaggingClassifier(n_estimators=9, max_features=3, oob_score=True), LABELS),
    ],
)
def test_a_table_that_fits_one_sample_gives_the_local_model(client, model, y):
    weights, groups = np.arange(len(X)) % 3, np.arange(len(X)) % 500
    local = clone(model).set_params(random_state=1).fit(X, y, weights, groups)
    with use(client):
        spread = clone(local).fit(*parts(X, y, weights, groups))
    assert spread.schema_ == local.schema_
    assert_same_trees(spread, local)
    assert np.array_equal(spread.predict(X), local.predict(X))
    assert getattr(spread, "oob_score_", 0) == pytest.approx(getattr(local, "oob_score_", 0))


def test_a_table_sorted_by_class_is_as_good_as_a_shuffled_one(client):
    table, labels, _ = make_table(12_000, seed=1)
    order = np.argsort(labels.to_numpy(), kind="stable")
    local = RandomForestClassifier(40, random_state=0).fit(table, labels)
    cuts = range(1500, 12_000, 1500)
    with use(client, sample_rows=3000):
        model = clone(local).set_params(oob_score=True)
        model.fit(split_at(table.iloc[order], *cuts), split_at(labels.iloc[order], *cuts))
    assert model.score(X, LABELS) > local.score(X, LABELS) - 0.01
    assert model.oob_score_ == pytest.approx(model.score(X, LABELS), abs=0.02)
    drawn = [tree.tree_.weighted_n_node_samples[0] for tree in model.estimators_]
    assert 2800 < min(drawn) <= max(drawn) < 3200
    assert sum(drawn) == 10 * len(table)  # Every row is in exactly one of four samples.


def test_the_model_does_not_depend_on_the_partitions_or_a_killed_worker(client, tmp_path):
    model = RandomForestRegressor(12, random_state=0, oob_score=True)
    with use(client, sample_rows=800):
        calm = clone(model).fit(split_at(X, 1000), QUANTITY.to_numpy())
        kill_worker_at(client, "ensembla.tree.recipe", "Recipe.grow", 2, tmp_path / "killed")
        model.fit(*parts(X, QUANTITY))
    assert (tmp_path / "killed").exists()
    assert_same_trees(model, calm)
    assert model.oob_score_ == pytest.approx(calm.oob_score_)


def test_classes_levels_and_kinds_are_agreed_across_partitions(client):
    table = pd.DataFrame(
        {
            "late": pd.Series([None] * 300 + ["x", "y"] * 50, dtype=object),
            "code": np.arange(400) // 100,
            "huge": np.r_[np.arange(200), 2**60 + np.arange(200)],
            "flag": np.arange(400) % 2 == 0,
        }
    )
    y = pd.Series(["b"] * 300 + ["only here"] * 50 + ["a"] * 50)
    model = RandomForestClassifier(12, categorical_features=["code"], random_state=0)
    local = clone(model).fit(table, y)
    with use(client, sample_rows=200):
        model.fit(split_at(table, 100, 200, 300, 350), split_at(y, 100, 200, 300, 350))
    assert model.schema_ == local.schema_
    assert model.classes_.tolist() == ["a", "b", "only here"]
    assert model.score(table, y) > 0.95


def test_out_of_bag_rows_are_strangers_to_their_judges(client):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(3000) // 10)
    copies = random.normal(size=(300, 4))[groups] + random.normal(0, 1e-3, (3000, 4))
    y = random.integers(2, size=300)[groups]
    model = RandomForestClassifier(30, oob_score=True, random_state=0)
    chunked = da.from_array(copies, (500, 2))
    with use(client, sample_rows=1000):
        assert model.fit(chunked, da.from_array(y, 700)).oob_score_ > 0.9
        assert model.fit(chunked, y, groups=groups.astype(str)).oob_score_ < 0.6
        assert model.fit(chunked, random.integers(2, size=3000)).oob_score_ < 0.54
    assert model.oob_coverage_ == 1


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(10, class_weight="balanced"),
        BaggingClassifier(balanced=True),
        BaggingClassifier(DecisionTreeClassifier(class_weight="balanced")),
    ],
)
def test_balancing_puts_a_rare_class_in_every_sample(client, model):
    y = np.arange(len(X)) < 8
    with use(client, sample_rows=300):
        model.set_params(random_state=0).fit(*parts(X, y))
    shares = [tree.tree_.value[0, 0, 1] for tree in model.estimators_]
    assert 0.3 < min(shares) <= max(shares) < 0.7


def test_max_samples_speaks_of_the_whole_table(client):
    with use(client, sample_rows=1000):
        for asked, least, most in ((0.1, 270, 330), (50, 50, 50), (0.9, 900, 1100)):
            model = RandomForestRegressor(3, max_samples=asked, random_state=0)
            for tree in model.fit(*parts(X, QUANTITY)).estimators_:
                assert least <= tree.tree_.weighted_n_node_samples[0] <= most


def test_foreign_members_and_several_targets(client):
    numbers, both = X[["a", "b"]], pd.DataFrame({"up": QUANTITY, "down": -QUANTITY})
    with use(client, sample_rows=1000):
        bag = BaggingClassifier(LogisticRegression(), 6, oob_score=True).fit(
            *parts(numbers, LABELS)
        )
        near = BaggingRegressor(KNeighborsRegressor(), 4).fit(*parts(numbers, both))
    alone = LogisticRegression().fit(numbers, LABELS).score(numbers, LABELS)
    assert bag.oob_score_ == pytest.approx(alone, abs=0.02)
    assert len(bag.estimators_) == len(bag.estimators_features_) == 6
    assert near.score(numbers, both) > 0.7


def test_the_model_can_be_saved_and_says_what_it_lacks(client, tmp_path):
    with use(client, sample_rows=1000):
        model = BaggingClassifier(n_estimators=4, oob_score=True).fit(*parts(X, LABELS))
    ensembla.save(model, tmp_path / "model")
    loaded = ensembla.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(AttributeError, match="fitted on a Dask collection"):
        _ = loaded.estimators_samples_


def test_refusals_name_their_cause_and_keep_the_old_model(client):
    table, labels = parts(X, LABELS)
    model = RandomForestClassifier(2).fit(X, LABELS)
    before = model.trees_
    with pytest.raises(ValueError, match="needs a cluster"):
        model.fit(table, labels)
    with use(client):
        with pytest.raises(ValueError, match="VotingClassifier needs all rows on one machine"):
            VotingClassifier([("forest", model)]).fit(table, labels)
        with pytest.raises(ValueError, match=r"partition 3: .* missing value at row 5"):
            model.fit(*parts(X, LABELS.mask(LABELS.index == 705)))
        with pytest.raises(ValueError, match="X has 3,000 rows, and y has 10"):
            model.fit(table, LABELS[:10])
        with pytest.raises(ValueError, match="inconsistent numbers"):
            model.fit(split_at(X, 10), split_at(LABELS, 20))
        with pytest.raises(ValueError, match="0 sample"):
            model.fit(split_at(X[:0], 0), split_at(LABELS[:0], 0))
        with pytest.raises(ValueError, match="warm_start"):
            model.set_params(warm_start=True).fit(table, labels)
    with pytest.raises(TypeError, match="needs X in memory"):
        model.apply(table)
    assert model.trees_ is before


def test_rows_that_move_between_passes_are_not_scored(client):
    table = dd.from_pandas(X.assign(y=QUANTITY), 2).map_partitions(lambda p: p.sample(frac=1))
    with use(client, sample_rows=1000):
        model = RandomForestRegressor(6).fit(table.drop(columns="y"), table.y)
        assert model.score(X, QUANTITY) > 0.8
        with pytest.raises(ValueError, match="in another order"):
            model.set_params(oob_score=True).fit(table.drop(columns="y"), table.y)
