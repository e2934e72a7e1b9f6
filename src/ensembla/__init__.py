"""Ensemble learning for tables.

Names load on first use, so that commands which need neither Numba nor scikit-learn start fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensembla import diagnostics as diagnostics
    from ensembla import theory as theory
    from ensembla.diagnostics.explanation.account import explain as explain
    from ensembla.diagnostics.explanation.trees import export_text as export_text
    from ensembla.diagnostics.explanation.trees import plot_tree as plot_tree
    from ensembla.ensemble.adaboost.classifier import AdaBoostClassifier as AdaBoostClassifier
    from ensembla.ensemble.adaboost.regressor import AdaBoostRegressor as AdaBoostRegressor
    from ensembla.ensemble.auto.estimators import AutoEnsembleClassifier as AutoEnsembleClassifier
    from ensembla.ensemble.auto.estimators import AutoEnsembleRegressor as AutoEnsembleRegressor
    from ensembla.ensemble.bagging import BaggingClassifier as BaggingClassifier
    from ensembla.ensemble.bagging import BaggingRegressor as BaggingRegressor
    from ensembla.ensemble.forest import ExtraTreesClassifier as ExtraTreesClassifier
    from ensembla.ensemble.forest import ExtraTreesRegressor as ExtraTreesRegressor
    from ensembla.ensemble.forest import RandomForestClassifier as RandomForestClassifier
    from ensembla.ensemble.forest import RandomForestRegressor as RandomForestRegressor
    from ensembla.ensemble.gradient_boosting import (
        GradientBoostingClassifier as GradientBoostingClassifier,
    )
    from ensembla.ensemble.gradient_boosting import (
        GradientBoostingRegressor as GradientBoostingRegressor,
    )
    from ensembla.ensemble.stacking import StackingClassifier as StackingClassifier
    from ensembla.ensemble.stacking import StackingRegressor as StackingRegressor
    from ensembla.ensemble.voting import VotingClassifier as VotingClassifier
    from ensembla.ensemble.voting import VotingRegressor as VotingRegressor
    from ensembla.files.models import load as load
    from ensembla.files.models import save as save
    from ensembla.files.onnx import onnx_inputs as onnx_inputs
    from ensembla.files.onnx import to_onnx as to_onnx
    from ensembla.report.page import write_report as write_report
    from ensembla.tree.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
    from ensembla.tree.decision_tree import DecisionTreeRegressor as DecisionTreeRegressor
    from ensembla.worked.checking import check as check
    from ensembla.worked.solving import solve as solve

__version__ = "0.1.0"

# Public name -> the module that defines it.
_HOMES: dict[str, str] = {
    "AdaBoostClassifier": "ensemble.adaboost.classifier",
    "AdaBoostRegressor": "ensemble.adaboost.regressor",
    "AutoEnsembleClassifier": "ensemble.auto.estimators",
    "AutoEnsembleRegressor": "ensemble.auto.estimators",
    "BaggingClassifier": "ensemble.bagging",
    "BaggingRegressor": "ensemble.bagging",
    "DecisionTreeClassifier": "tree.decision_tree",
    "DecisionTreeRegressor": "tree.decision_tree",
    "ExtraTreesClassifier": "ensemble.forest",
    "ExtraTreesRegressor": "ensemble.forest",
    "GradientBoostingClassifier": "ensemble.gradient_boosting",
    "GradientBoostingRegressor": "ensemble.gradient_boosting",
    "RandomForestClassifier": "ensemble.forest",
    "RandomForestRegressor": "ensemble.forest",
    "StackingClassifier": "ensemble.stacking",
    "StackingRegressor": "ensemble.stacking",
    "VotingClassifier": "ensemble.voting",
    "VotingRegressor": "ensemble.voting",
    "check": "worked.checking",
    "explain": "diagnostics.explanation.account",
    "export_text": "diagnostics.explanation.trees",
    "load": "files.models",
    "onnx_inputs": "files.onnx",
    "plot_tree": "diagnostics.explanation.trees",
    "save": "files.models",
    "to_onnx": "files.onnx",
    "solve": "worked.solving",
    "write_report": "report.page",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("diagnostics", "theory"):
        return import_module(f"ensembla.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'ensembla' has no attribute {name!r}")
    value = getattr(import_module(f"ensembla.{_HOMES[name]}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "diagnostics", "theory", "__version__"]
