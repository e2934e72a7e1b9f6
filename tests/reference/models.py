"""Small fitted models of every build, for the tests of explanations and diagnostics."""

from functools import cache

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import ensembla as en
from tests.reference import zoo

FEW = {"n_estimators": 15, "random_state": 0}


def on_numbers(model):
    return make_pipeline(make_column_transformer((SimpleImputer(), ["size", "count"])), model)


def members(role):
    neighbours = KNeighborsClassifier() if role == "Classifier" else KNeighborsRegressor()
    return [
        ("forest", getattr(en, f"RandomForest{role}")(**FEW)),
        ("tree", getattr(en, f"DecisionTree{role}")(max_depth=3, random_state=0)),
        ("near", on_numbers(neighbours)),
    ]


def _stack(role, final=None, **more):
    return getattr(en, f"Stacking{role}")(members(role), final, cv=2, **more)


# The first word says what is predicted: three classes, two, or a value.
BUILDS = {
    "three forest": lambda: en.RandomForestClassifier(**FEW),
    "three hard forest": lambda: en.RandomForestClassifier(voting="hard", max_depth=3, **FEW),
    "two forest": lambda: en.RandomForestClassifier(min_samples_leaf=3, **FEW),
    "value forest": lambda: en.RandomForestRegressor(**FEW),
    "value extra trees": lambda: en.ExtraTreesRegressor(**FEW),
    "three tree": lambda: en.DecisionTreeClassifier(max_depth=4, random_state=0),
    "three bagged trees": lambda: en.BaggingClassifier(max_features=0.6, **FEW),
    "three bagged neighbours": lambda: en.BaggingClassifier(members("Classifier")[2][1], 3),
    "three boosting": lambda: en.GradientBoostingClassifier(min_samples_leaf=5, **FEW),
    "two boosting": lambda: en.GradientBoostingClassifier(min_samples_leaf=5, **FEW),
    "value poisson boosting": lambda: en.GradientBoostingRegressor(loss="poisson", **FEW),
    "three adaboost": lambda: en.AdaBoostClassifier(max_depth=2, **FEW),
    "two adaboost of any": lambda: en.AdaBoostClassifier(on_numbers(SVC()), n_estimators=2),
    "value adaboost": lambda: en.AdaBoostRegressor(**FEW),
    "three hard vote": lambda: en.VotingClassifier(members("Classifier"), tie_break="last_class"),
    "two soft vote": lambda: en.VotingClassifier(
        members("Classifier"), voting="soft", weights=[3, 0, 1], calibrate="sigmoid", cv=2
    ),
    "value median vote": lambda: en.VotingRegressor(
        members("Regressor"), voting="median", weights=[1, 2, 1]
    ),
    "three stack": lambda: _stack("Classifier"),
    "two stack": lambda: _stack("Classifier"),
    "two stack of any": lambda: _stack("Classifier", HistGradientBoostingClassifier(max_iter=5)),
    "value stack": lambda: _stack("Regressor"),
    "value stack with columns": lambda: _stack(
        "Regressor", en.RandomForestRegressor(**FEW), passthrough=True
    ),
    "three auto": lambda: en.AutoEnsembleClassifier(random_state=0),
    "two auto": lambda: en.AutoEnsembleClassifier(metric="f1", random_state=0),
    "value auto": lambda: en.AutoEnsembleRegressor(random_state=0),
}
TREE_SUMS = [
    name
    for name in BUILDS
    if name.endswith(("forest", "tree", "trees", "boosting")) or name == "three adaboost"
]


def rows(name, n_rows=150, seed=0):
    """Return a table with the target that the named build predicts."""
    X, labels, numbers = zoo.table(n_rows, seed)
    targets = {"three": labels, "two": labels == "top", "value": np.exp(numbers / 2)}
    return X, targets[name.split()[0]]


@cache
def fitted(name):
    """The result is shared, so leave it unchanged."""
    return BUILDS[name]().fit(*rows(name))
