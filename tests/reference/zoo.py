"""A small awkward table, and a fitted example of every public estimator."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import ensembla
from ensembla.ensemble.auto import estimators

ESTIMATORS = [
    name
    for name in ensembla.__all__
    if isinstance(cls := getattr(ensembla, name), type) and issubclass(cls, BaseEstimator)
]


def table(n_rows=150, seed=0):
    """Return a frame with every kind of column and gaps, labels, and a numeric target."""
    rng = np.random.RandomState(seed)
    X = pd.DataFrame(
        {
            "size": np.where(rng.rand(n_rows) < 0.1, np.nan, rng.randn(n_rows)),
            "count": rng.randint(0, 9, n_rows),
            "town": rng.choice(np.array(["Oslo", "Lima", "Köln", "Pune", None]), n_rows),
            "grade": pd.Categorical(rng.choice([10, 20, 30], n_rows)),
            "member": rng.rand(n_rows) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(0, 99, n_rows), "D"),
            "serial": 2**60 + rng.randint(0, 40, n_rows).astype(np.int64),
        }
    )
    X.loc[rng.rand(n_rows) < 0.1, "day"] = pd.NaT
    signal = X["size"].fillna(1) + (X["town"] == "Oslo") + (X["serial"] - 2**60) / 40
    signal += (X["day"] > "2024-02-15") * 1.0 - (X["grade"] == 20) + rng.randn(n_rows) / 2
    return X, np.array(["low", "mid", "top"])[np.digitize(signal, [0.4, 1.4])], signal.to_numpy()


def unfitted(name):
    """Return a small estimator of the named class."""
    cls, role = getattr(ensembla, name), "Classifier" if "Classifier" in name else "Regressor"
    if name.startswith(("Voting", "Stacking")):
        model = cls([(kind, unfitted(kind + role)) for kind in ("RandomForest", "DecisionTree")])
    else:
        model = cls()
    wishes = {"n_estimators": 4, "random_state": 0, "max_depth": 5, "oob_score": True}
    wishes |= {"bootstrap": True, "cv": 3, "min_samples_leaf": 2}
    if name == "VotingClassifier":
        wishes |= {"voting": "soft", "calibrate": "sigmoid", "weights": "auto"}
    known = model.get_params(deep=False)
    return model.set_params(**{key: value for key, value in wishes.items() if key in known})


@cache
def fitted(name):
    """Return that estimator, fitted on the table. It is shared, so leave it unchanged."""
    X, labels, numbers = table()
    return unfitted(name).fit(X, labels if "Classifier" in name else numbers)


@cache
def smooth_ensemble(role):
    """Return an automatic ensemble in which every kind of smooth member has a say."""
    X, labels, numbers = table(60)
    cls, kinds = getattr(estimators, "AutoEnsemble" + role), ["linear", "kernel", "network"]
    y = labels if role == "Classifier" else numbers
    model, *others = (cls(members=[kind], random_state=0).fit(X, y) for kind in kinds)
    model.estimators_ += [other.estimators_[0] for other in others]
    floors = None if model.blend_.floors is None else model.blend_.floors.repeat(3)
    model.blend_ = replace(model.blend_, weights=np.array([0.4, 0.3, 0.2]), floors=floors)
    model.estimator_names_ = kinds
    return model
