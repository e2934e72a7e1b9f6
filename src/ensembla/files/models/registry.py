"""Every class that a model file can hold without skops, under the name that files use for it.

These names, and those of the attributes saved with them, are part of the format. When a class is
moved or renamed, only its home changes here.
"""

from ensembla.files.models import auto_checks, boosting_checks, checks, member_checks
from ensembla.files.models.errors import ModelFileError
from ensembla.files.models.kinds import Estimator, Kind, Record, SchemaKind

_AUTO = "ensembla.ensemble.auto"
_SPLITTERS = (
    *("KFold", "GroupKFold", "StratifiedKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "GroupShuffleSplit", "StratifiedShuffleSplit"),
)

KINDS: dict[str, Kind] = {
    "Schema": SchemaKind("ensembla.inputs.schema.Schema"),
    "Sampling": Record("ensembla.tree.sampling.Sampling", checks.sampling),
    "DecisionTreeClassifier": Estimator("ensembla.DecisionTreeClassifier", checks.decision_tree),
    "DecisionTreeRegressor": Estimator("ensembla.DecisionTreeRegressor", checks.decision_tree),
    "ExtraTreesClassifier": Estimator("ensembla.ExtraTreesClassifier", checks.forest),
    "ExtraTreesRegressor": Estimator("ensembla.ExtraTreesRegressor", checks.forest),
    "RandomForestClassifier": Estimator("ensembla.RandomForestClassifier", checks.forest),
    "RandomForestRegressor": Estimator("ensembla.RandomForestRegressor", checks.forest),
    "GradientBoostingClassifier": Estimator(
        "ensembla.GradientBoostingClassifier", boosting_checks.gradient_boosting
    ),
    "GradientBoostingRegressor": Estimator(
        "ensembla.GradientBoostingRegressor", boosting_checks.gradient_boosting
    ),
    "AdaBoostClassifier": Estimator("ensembla.AdaBoostClassifier", boosting_checks.adaboost),
    "AdaBoostRegressor": Estimator("ensembla.AdaBoostRegressor", boosting_checks.adaboost),
    "BaggingClassifier": Estimator("ensembla.BaggingClassifier", member_checks.bagging),
    "BaggingRegressor": Estimator("ensembla.BaggingRegressor", member_checks.bagging),
    "StackingClassifier": Estimator("ensembla.StackingClassifier", member_checks.stacking),
    "StackingRegressor": Estimator("ensembla.StackingRegressor", member_checks.stacking),
    "VotingClassifier": Estimator("ensembla.VotingClassifier", member_checks.voting),
    "VotingRegressor": Estimator("ensembla.VotingRegressor", member_checks.voting),
    "AutoEnsembleClassifier": Estimator(
        f"{_AUTO}.estimators.AutoEnsembleClassifier", auto_checks.ensemble
    ),
    "AutoEnsembleRegressor": Estimator(
        f"{_AUTO}.estimators.AutoEnsembleRegressor", auto_checks.ensemble
    ),
    "SmoothClassifier": Estimator(f"{_AUTO}.smooth.SmoothClassifier", auto_checks.smooth),
    "SmoothRegressor": Estimator(f"{_AUTO}.smooth.SmoothRegressor", auto_checks.smooth),
    "Features": Record(f"{_AUTO}.features.Features", auto_checks.features),
    "Blend": Record(f"{_AUTO}.blend.Blend", auto_checks.blend),
    "Calibration": Record("ensembla.ensemble.calibration.Calibration", member_checks.calibration),
    "Training": Record("ensembla.ensemble.training.Training", member_checks.training),
    "RecodedClassifier": Estimator("ensembla.ensemble.members.RecodedClassifier"),
    # What our ensembles use by default, and plain wrappers. Their state is documented attributes,
    # so a file that holds only these does not depend on the version of scikit-learn.
    "sklearn.DummyClassifier": Estimator("sklearn.dummy.DummyClassifier"),
    "sklearn.FrozenEstimator": Estimator("sklearn.frozen.FrozenEstimator"),
    "sklearn.Pipeline": Estimator("sklearn.pipeline.Pipeline"),
    "sklearn.LinearRegression": Estimator(
        "sklearn.linear_model.LinearRegression", checks.linear_model
    ),
    "sklearn.LogisticRegression": Estimator(
        "sklearn.linear_model.LogisticRegression", checks.linear_model
    ),
    "sklearn.Ridge": Estimator("sklearn.linear_model.Ridge", checks.linear_model),
    "sklearn.RidgeCV": Estimator("sklearn.linear_model.RidgeCV", checks.linear_model),
    **{f"sklearn.{name}": Estimator(f"sklearn.model_selection.{name}") for name in _SPLITTERS},
}


def name_of(cls: type) -> str | None:
    """Return the name under which files hold this very class, if they do."""
    return next((name for name, kind in KINDS.items() if kind.describes(cls)), None)


def kind_named(name: str) -> Kind:
    """Look up a name that a file holds."""
    if name not in KINDS:
        raise ModelFileError(
            f"holds a {name[:60]!r}, which this release does not know. Upgrade ensembla."
        )
    return KINDS[name]
