"""What must hold between the attributes of an ensemble of any members."""

from typing import Any

import numpy as np

from ensembla.files.models import checks
from ensembla.files.models.checks import is_array, is_fitted
from ensembla.files.models.errors import require

_METHODS = ("predict_proba", "decision_function", "predict")


def members(model: Any, fitted: Any) -> int:
    """Check an ensemble's schema, if it has one, and its list of members; return their number."""
    require(("classes_" in vars(model)) == checks.has_classes(model), "a model has the wrong task")
    if model.schema_ is not None:
        checks.columns(model)
    sound = type(fitted) is list and all(hasattr(member, "fit") for member in fitted)
    require(sound and fitted, "an ensemble has no members")
    return len(fitted)


def voting(model: Any) -> None:
    """Check a vote."""
    if not is_fitted(model):
        return
    n_members, learned = _named_members(model), model.learned_weights_
    sound = learned is None or (is_array(learned, float, n_members) and learned.min() >= 0)
    require(sound and model.weights_.any(), "members and weights differ")
    if not checks.has_classes(model):
        return
    n_classes = checks.labels(model.classes_)
    model._tie_rule()
    if model.calibrations_ is not None:
        n_curves = [len(calibration.curves) for calibration in model.calibrations_]
        expected = [1 if n_classes == 2 else n_classes] * n_members
        require(n_curves == expected, "members and calibrations differ")


def calibration(curves: Any) -> None:
    """Check one member's calibration."""
    shape = {"sigmoid": (2,), "isotonic": (2, None)}[curves.kind]
    sound = all(is_array(curve, float, *shape) and curve.size for curve in curves.curves)
    require(sound and curves.source in _METHODS and 0 <= curves.floor < 1, "a curve is broken")


def stacking(model: Any) -> None:
    """Check a stack."""
    if not is_fitted(model):
        return
    n_members, widths, methods = _named_members(model), model.output_widths_, model.stack_method_
    sound = len(widths) == len(methods) == n_members and set(methods) <= set(_METHODS)
    require(sound and min(widths) > 0, "members and their outputs differ")
    sound = is_array(model.oof_predictions_, float, len(model.oof_targets_), sum(widths))
    require(sound, "out-of-fold predictions do not fit")
    require(not model.passthrough or model.schema_, "a stack has no columns to pass through")
    n_passed = model.n_features_in_ if model.passthrough else 0
    checks.member(model.final_estimator_, sum(widths) + n_passed, model.oof_targets_.classes)
    if model.member_classes_ is not None:
        checks.labels(model.member_classes_)
        checks.labels(model.classes_)
        require(model.classes_.tolist() == model.oof_targets_.classes.tolist(), "classes differ")


def training(data: Any) -> None:
    """Check the targets that a stack keeps."""
    require(data.X is None and isinstance(data.y, np.ndarray), "a stack's targets are broken")
    for column in (data.codes, data.weights, data.groups):
        require(column is None or is_array(column, None, len(data.y)), "targets differ in length")
    if data.classes is not None:
        in_range = 0 <= data.codes.min() <= data.codes.max() < checks.labels(data.classes)
        require(in_range, "a target is of no class")


def bagging(model: Any) -> None:
    """Check bagged members of any kind."""
    if not is_fitted(model):
        return
    if model._on_engine:
        checks.forest(model)
    else:
        checks.outputs(model)
        checks.bags(model, members(model, model.members_))
    drawn = model.estimators_features_
    require(type(drawn) is list and len(drawn) == len(model.seeds_), "members and columns differ")
    for position, chosen in enumerate(drawn):
        sound = is_array(chosen, None, None) and chosen.dtype.kind in "iu"
        require(sound and chosen.min(initial=0) >= 0, "a member reads no columns")
        if model._on_engine:
            _own_columns(model, position, chosen)
        elif len(chosen):
            require(chosen.max() < model.n_features_in_, "a member reads no columns")
            checks.member(model.members_[position], len(chosen), model._classes)


def _own_columns(model: Any, position: int, chosen: np.ndarray) -> None:
    """A tree that is handed out as a member is renumbered to the columns that it drew."""
    ordered = len(chosen) and (chosen[1:] > chosen[:-1]).all()
    require(ordered and chosen[-1] < model.n_features_in_, "a member reads no columns")
    if len(chosen) < model.n_features_in_:
        tree = model.trees_[position]
        tested = tree.columns[~tree.is_leaf]
        require(np.isin(tested, chosen).all(), "a tree tests a column that it did not draw")


def _named_members(model: Any) -> int:
    n_members, names = members(model, model.estimators_), model.estimator_names_
    sound = type(names) is list and all(isinstance(name, str) for name in names)
    require(sound and len(set(names)) == len(names) == n_members, "members and names differ")
    require(all(len(pair) == 2 for pair in model.estimators), "members have no names")
    # A member that was fitted beforehand may read only some of the columns.
    n_columns = None if model._is_prefit() else vars(model).get("n_features_in_")
    for member in model.estimators_:
        checks.member(
            member, n_columns, vars(model).get("member_classes_", vars(model).get("classes_"))
        )
    return n_members
