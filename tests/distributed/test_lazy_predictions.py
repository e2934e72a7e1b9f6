import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge

import ensembla
from ensembla import RandomForestClassifier, RandomForestRegressor
from tests.distributed.support import make_table, split_at

X, LABELS, QUANTITY = make_table(600)


def test_a_frame_gets_a_lazy_answer_with_its_index(client):
    model = RandomForestClassifier(5).fit(X, LABELS)
    labels, shares = model.predict(X), model.predict_proba(X)
    table = X.set_axis(X.index * 2).assign(spare=1)
    lazy = model.predict(split_at(table, 0, 250)), model.predict_proba(split_at(table, 0, 250))
    model.fit(X, LABELS[::-1])  # What was promised stays.
    predicted, probabilities = client.compute(list(lazy), sync=True)
    assert predicted.dtype == lazy[0].dtype
    assert predicted.tolist() == labels.tolist()
    assert predicted.index.equals(table.index)
    assert probabilities.columns.tolist() == ["high", "low", "mid"]
    assert np.array_equal(probabilities, shares)


@pytest.mark.parametrize("y", [QUANTITY, np.c_[QUANTITY, -QUANTITY]])
def test_an_array_gets_an_array(client, y):
    numbers = X[["a", "b", "c"]].to_numpy()
    model = RandomForestRegressor(5).fit(numbers, y)
    lazy = model.predict(da.from_array(numbers, ((100, 0, 500), 2)))
    assert lazy.shape == y.shape
    assert np.array_equal(client.compute(lazy, sync=True), model.predict(numbers))


ESTIMATORS = [name for name in ensembla.__all__ if name.endswith(("Classifier", "Regressor"))]


# The automatic ensemble is slow to fit, and is asked in the test that spreads its fit.
@pytest.mark.parametrize("name", [name for name in ESTIMATORS if not name.startswith("Auto")])
def test_every_estimator_answers_lazily(name):
    kind, y = getattr(ensembla, name), LABELS if name.endswith("Classifier") else QUANTITY
    numbers = X[["a", "b"]].to_numpy()
    member = LogisticRegression() if name.endswith("Classifier") else Ridge()
    model = kind([("line", member)]) if name.startswith(("Voting", "Stacking")) else kind()
    model.fit(numbers, y)
    unknown_lengths = dd.from_pandas(X[["a", "b"]], 2).to_dask_array()
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        if hasattr(model, method):
            lazy = getattr(model, method)(unknown_lengths)
            assert np.array_equal(lazy.compute(scheduler="sync"), getattr(model, method)(numbers))
    assert model.score(da.from_array(numbers, (200, 2)), split_at(y, 99)) == model.score(numbers, y)


def test_nothing_is_computed_and_the_model_travels_once_per_worker(client, tmp_path):
    class Counted(RandomForestRegressor):
        def __setstate__(self, state):
            super().__setstate__(state)
            with open(self.log_, "a") as log:
                log.write(".")

    model = Counted(3).fit(X, QUANTITY)
    model.log_ = tmp_path / "log"
    model.predict(split_at(X, 300).map_partitions(lambda part: 1 / 0, meta=X[:0]))
    lazy = model.predict(split_at(X, *range(15, 600, 15)))
    model.log_.write_text("")
    assert len(client.compute(lazy, sync=True)) == 600
    assert len(model.log_.read_text()) <= 2  # For 40 partitions.


def test_mistakes_are_reported_at_once():
    with pytest.raises(NotFittedError):
        RandomForestRegressor().predict(split_at(X, 300))
    with pytest.raises(ValueError, match="'town' was used in fit but is missing"):
        RandomForestRegressor(2).fit(X, QUANTITY).predict(split_at(X.drop(columns="town"), 300))
