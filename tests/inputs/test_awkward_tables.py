"""Inputs on which tree libraries go wrong, tried on every estimator that grows its own trees."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.datasets import load_iris

import ensembla
from ensembla.inputs.schema import learn_schema

FAMILIES = {
    "DecisionTree": {},
    "RandomForest": {"n_estimators": 30},
    "ExtraTrees": {"n_estimators": 30},
    "Bagging": {"n_estimators": 30},
    "GradientBoosting": {"n_estimators": 30, "min_samples_leaf": 1, "early_stopping": False},
}


@pytest.fixture(params=FAMILIES)
def make(request):
    def make(role="Classifier"):
        return getattr(ensembla, request.param + role)(random_state=0, **FAMILIES[request.param])

    return make


def mixed_table(n_rows=300):
    random = np.random.default_rng(0)
    columns = {
        "size": [None if v < 0.1 else v for v in random.random(n_rows).tolist()],
        "count": random.integers(9, size=n_rows).tolist(),
        "town": [[None, "Ely", "Hull", "Rye"][i] for i in random.integers(4, size=n_rows)],
        "open": (random.random(n_rows) < 0.5).tolist(),
        "day": [dt.datetime(2020, 1, 1 + i) for i in random.integers(28, size=n_rows)],
    }
    return columns, random.integers(3, size=n_rows)


@pytest.mark.parametrize("scale", [2.0**-27, 2.0**990, 2.0**-1000])
def test_a_columns_scale_does_not_matter(make, scale):
    X, y = load_iris(return_X_y=True)
    np.testing.assert_array_equal(
        make().fit(X * scale, y).predict_proba(X * scale), make().fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize(
    "column",
    [
        1_700_000_000 + np.arange(60),
        2**60 + np.arange(60) // 30,
        np.repeat([0, np.nan], 30),
        np.repeat([1.7e308, -1.7e308], 30),
        np.repeat([1.0, np.nextafter(1, 2)], 30),
        pd.date_range("2024-01-01", periods=60, freq="s"),
        pd.date_range("2024-01-01", periods=60, freq="D", tz="Asia/Tokyo"),
        pd.to_timedelta(np.arange(60), "min"),
        [dt.time(9, minute) for minute in range(60)],
    ],
    ids=lambda column: str(column[-1]),
)
def test_a_deciding_column_is_found(make, column):
    X, y = pd.DataFrame({"x": column}), np.arange(60) // 30
    assert make().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9), (1e100, 0)])
def test_a_targets_scale_and_offset_do_not_matter(make, scale, shift):
    X, y = load_iris(return_X_y=True)
    y = y + X[:, 0].round()
    moved = (make("Regressor").fit(X, y * scale + shift).predict(X) - shift) / scale
    assert np.abs(moved - make("Regressor").fit(X, y).predict(X)).mean() < 0.02


@pytest.mark.parametrize("n_low", [20, 80])
def test_a_first_missing_value_follows_the_larger_child(make, n_low):
    X = (np.arange(100) >= n_low)[:, None] * 1.0
    assert make().fit(X, X[:, 0]).predict([[np.nan]]) == (n_low < 50)


def test_thousands_of_levels_and_several_classes_need_no_option(make):
    levels = np.arange(24_000) % 4_000
    X, y = pd.DataFrame({"id": levels.astype(str), "half": levels % 3 > 0}), levels % 3
    assert make().fit(X, y).score(X, y) > 0.6


def test_every_kind_of_frame_gives_the_same_model(make):
    columns, y = mixed_table()
    frame = pd.DataFrame(columns)
    backwards = pd.CategoricalDtype(["Rye", "Hull", "Unused", "Ely"])
    frames = [
        *(frame.astype({"town": kind}) for kind in (object, backwards)),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame(columns),
        pl.DataFrame(columns).cast({"town": pl.Categorical, "day": pl.Date}),
        pa.table(columns),
    ]
    model = make().fit(frame, y)
    expected = model.predict_proba(frame)
    np.testing.assert_allclose(expected.sum(axis=1), 1, atol=1e-12)
    np.testing.assert_array_equal(model.predict(frame), expected.argmax(axis=1))
    for other in frames:
        np.testing.assert_array_equal(make().fit(other, y).predict_proba(frame), expected)
        np.testing.assert_array_equal(model.predict_proba(other), expected)
        for row in range(8):
            np.testing.assert_array_equal(
                model.predict_proba(other[row : row + 1])[0], expected[row]
            )


def test_columns_are_matched_by_name_and_unseen_levels_are_missing(make):
    columns, y = mixed_table()
    X = pd.DataFrame(columns)
    model = make().fit(X, y)
    changed = X.assign(extra=1, town=X["town"].fillna("Bath")).iloc[:, ::-1]
    np.testing.assert_array_equal(model.predict_proba(changed), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"'town'.*'Town'"):
        model.predict(X.rename(columns={"town": "Town"}))


@pytest.mark.parametrize("n_rows", [1, 60])
def test_postcodes_that_arrive_as_integers_are_named(make, n_rows):
    X = pd.DataFrame({"postcode": ["01067", "10115"] * 30})
    with pytest.raises(ValueError, match="'postcode' held text"):
        make().fit(X, [0, 1] * 30).predict(X.astype(int)[:n_rows])


def test_infinity_is_named(make):
    X, y = pd.DataFrame(np.arange(120.0).reshape(60, 2), columns=["a", "b"]), np.arange(60) % 2
    model = make().fit(X, y)
    X.loc[7, "b"] = -np.inf
    for call in (lambda: model.fit(X, y), lambda: model.predict(X), lambda: model.predict(X[:8])):
        with pytest.raises(ValueError, match="'b' holds infinity at row 7"):
            call()
    with pytest.raises(ValueError, match="'b' holds infinity"):
        model.predict(X.to_numpy()[7:8])


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, np.nan, 1], None, "row 2"),
        ([0, 1, 0, 1], [1, -1, 1, 1], "row 1"),
        ([0, 1, 0, 1], [1, 1, 1, np.nan], "row 3"),
        ([0, 1, 0, 1], [0, 0, 0, 0], "zero"),
    ],
)
@pytest.mark.parametrize("role", ["Classifier", "Regressor"])
def test_bad_targets_and_weights_are_named(make, role, y, weights, message):
    with pytest.raises(ValueError, match=message):
        make(role).fit(np.eye(4), y, sample_weight=weights)


@pytest.mark.parametrize("kind", ["string", "string_view", "dictionary"])
@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_nulls_are_missing_and_unused_levels_are_dropped(kind, in_pandas):
    words = pa.array(["unused", *["", None, "a"] * 10])
    words = words.cast(pa.dictionary(pa.uint8(), pa.string()) if kind == "dictionary" else kind)
    table = pa.table({"word": words[1:]})
    X = table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table
    schema, matrix = learn_schema(X)
    assert schema.columns[0].levels == ("", "a")
    np.testing.assert_array_equal(matrix[:3, 0], [0, np.nan, 1])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_polars_text_column_may_be_all_missing(dtype):
    schema, _ = learn_schema(pl.DataFrame({"word": ["a", "b"]}))
    blank = pl.DataFrame({"word": [None] * 30}, {"word": dtype})
    assert np.isnan(schema.encode(blank)).all()
    assert np.isnan(learn_schema(blank)[1]).all()


def test_repeated_sparse_cells_add_up_as_scipy_adds_them():
    X = scipy.sparse.csr_array(([True, True], [0, 0], [0, 2]), (1, 2))
    np.testing.assert_array_equal(learn_schema(X)[1].toarray(), X.toarray())
