"""Which twin stands for which model."""

from typing import Any

from sklearn import ensemble, linear_model, tree
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

import ensembla
from ensembla.ensemble.auto import estimators, smooth
from ensembla.ensemble.members import RecodedClassifier
from ensembla.files.onnx import auto, boosting, combining, foreign
from ensembla.files.onnx.columns import Table
from ensembla.files.onnx.converted import Converted
from ensembla.files.onnx.twin import Twin


def _both(library: Any, *families: str) -> list[type]:
    return [getattr(library, f + role) for f in families for role in ("Classifier", "Regressor")]


# By exact class, since a subclass may predict otherwise.
TWINS: dict[type, type[Twin]] = {
    **dict.fromkeys(
        _both(ensembla, "DecisionTree", "RandomForest", "ExtraTrees"), combining.Averaging
    ),
    **dict.fromkeys(_both(ensembla, "Bagging"), combining.Bagging),
    **dict.fromkeys(_both(ensembla, "Stacking"), combining.Stacking),
    **dict.fromkeys(_both(ensembla, "GradientBoosting"), boosting.GradientBoosting),
    **dict.fromkeys(_both(estimators, "AutoEnsemble"), auto.AutoEnsemble),
    **dict.fromkeys(_both(smooth, "Smooth"), auto.Smooth),
    ensembla.AdaBoostClassifier: boosting.AdaBoostClassifier,
    ensembla.AdaBoostRegressor: boosting.AdaBoostRegressor,
    ensembla.VotingClassifier: combining.VotingClassifier,
    ensembla.VotingRegressor: combining.VotingRegressor,
    **dict.fromkeys(_both(tree, "DecisionTree", "ExtraTree"), foreign.Forest),
    **dict.fromkeys(_both(ensemble, "RandomForest", "ExtraTrees"), foreign.Forest),
    linear_model.LinearRegression: foreign.Linear,
    linear_model.LogisticRegression: foreign.Linear,
    linear_model.Ridge: foreign.Linear,
    linear_model.RidgeCV: foreign.Linear,
    Pipeline: foreign.Chain,
}
# Wrappers, and the attribute that holds the model which answers for them.
_INSIDE = {
    FrozenEstimator: "estimator",
    RecodedClassifier: "estimator",
    GridSearchCV: "best_estimator_",
    RandomizedSearchCV: "best_estimator_",
}


def mirror(model: Any, table: Table) -> Twin:
    """Return the twin of a fitted model that is given these columns."""
    while type(model) in _INSIDE:
        model = getattr(model, _INSIDE[type(model)])
    return TWINS.get(type(model), Converted)(model, table, mirror)
