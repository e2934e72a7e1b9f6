"""What must hold between the attributes of a tree model, since kernels check no bounds.

Unfitted estimators pass: they are the templates inside ensembles.
"""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ensembla.files.models.arrays import fits
from ensembla.files.models.errors import require
from ensembla.inputs.limits import MAX_ROWS
from ensembla.inputs.schema import Schema
from ensembla.kernels.packing import reads_within
from ensembla.runtime.compile import read_only
from ensembla.tree.decision_tree import BaseDecisionTree
from ensembla.tree.recipe import CRITERIA
from ensembla.tree.sampling import Sampling
from ensembla.tree.trees import Trees

# No plan that `plan_sampling` makes needs more tries than this to fill one urn's draws.
_MOST_TRIES = 2**32


def is_fitted(model: Any) -> bool:
    """Test for any fitted attribute; a model with one must have them all."""
    return any(name.endswith("_") for name in vars(model))


def has_classes(model: Any) -> bool:
    """Test for a classifier, without reading tags, which may depend on what the file holds."""
    return isinstance(model, ClassifierMixin)


def is_array(value: Any, dtype: Any, *shape: int | None) -> bool:
    """Test an array's shape, where None is any length, and its type unless that is None."""
    if not isinstance(value, np.ndarray):
        return False
    return (dtype is None or value.dtype == dtype) and fits(value.shape, shape)


def is_finite(value: Any, *shape: int | None) -> bool:
    """Test for an array of finite doubles of this shape."""
    return is_array(value, float, *shape) and bool(np.isfinite(value).all())


def is_count(value: Any, expected: float) -> bool:
    """Test for one integer."""
    return isinstance(value, int | np.integer) and value == expected


def is_of(value: Any, name: str) -> bool:
    """Test for one of our records, without importing its module."""
    return type(value).__name__ == name and type(value).__module__.startswith("ensembla.")


def member(model: Any, n_columns: int | None, classes: np.ndarray | None) -> None:
    """Check what a fitted member states against its ensemble's columns and classes."""
    require(hasattr(model, "fit"), "a member is no estimator")
    if not type(model).__module__.startswith(("ensembla.", "sklearn.")):
        return
    state = vars(model)
    sound = n_columns is None or is_count(state.get("n_features_in_", n_columns), n_columns)
    require(sound, "a member reads other columns")
    if classes is not None and has_classes(model) and "classes_" in state:
        require(
            set(np.asarray(model.classes_).tolist()) <= set(classes.tolist()),
            "a member knows other classes",
        )


def columns(model: Any) -> Schema:
    """Check a model's schema against the attributes that repeat it."""
    schema = model.schema_
    require(type(schema) is Schema, "a model has no schema")
    require(is_count(model.n_features_in_, len(schema.columns)), "the number of columns differs")
    if "feature_names_in_" in vars(model):
        require(model.feature_names_in_.tolist() == schema.names, "the names of columns differ")
    return schema


def labels(classes: Any) -> int:
    """Check one output's classes and return their number."""
    require(is_array(classes, None, None) and len(classes), "a classifier has no classes")
    require(len(set(classes.tolist())) == len(classes), "a class is listed twice")
    return len(classes)


def trees(model: Any, width: int) -> Trees:
    """Check that `trees_` read only the model's columns and predict `width` values."""
    held, schema = model.trees_, columns(model)
    require(type(held) is Trees and held.width == width, "trees do not match the outputs")
    within = reads_within(held.nodes, held.starts, read_only(schema.n_levels))
    require(within, "trees do not match the columns")
    return held


def outputs(model: Any) -> int:
    """Check the classes and outputs of an averaging model; return the width of its means."""
    n_outputs = model.n_outputs_
    require(type(n_outputs) is int and n_outputs > 0, "a model has no outputs")
    require(("classes_" in vars(model)) == has_classes(model), "a model has the wrong task")
    if not has_classes(model):
        return n_outputs
    counts = [labels(classes) for classes in model._classes_by_output]
    stated = np.atleast_1d(model.n_classes_).tolist()
    require(len(counts) == n_outputs and stated == counts, "the number of classes differs")
    return sum(counts)


def decision_tree(model: Any) -> None:
    """Check a single tree."""
    if is_fitted(model):
        require(len(trees(model, outputs(model))) == 1, "a decision tree is not one tree")
        require(model.criterion in CRITERIA, "a tree's criterion is unknown")


def forest(model: Any) -> None:
    """Check a forest, or bagged trees that are held as one."""
    if not is_fitted(model):
        return
    held = trees(model, outputs(model))
    # A warm start puts new trees beside these, and both must number their leaves alike.
    has_pure_leaves = has_classes(model) and model.n_outputs_ == 1
    require(held.n_pure == held.width * has_pure_leaves, "leaves do not match the task")
    template(model)
    bags(model, len(held))


def template(model: Any) -> None:
    """Check the unfitted tree from which an ensemble's trees are handed out as members."""
    tree = model.estimator_
    sound = isinstance(tree, BaseDecisionTree) and tree.criterion in CRITERIA
    require(sound and has_classes(tree) == has_classes(model), "an ensemble has no template")


def bags(model: Any, n_members: int) -> None:
    """Check a bagged ensemble's seeds and out-of-bag results."""
    sound = n_members and is_array(model.seeds_, np.int64, n_members) and model.seeds_.min() >= 0
    require(sound, "members and seeds differ")
    # A fit on a Dask collection keeps nothing per row.
    plan, state = vars(model).get("sampling_"), vars(model)
    require(type(plan) is Sampling or "sampling_" not in state, "an ensemble has no sampling plan")
    n_rows = plan and plan.n_rows
    for name in {"oob_prediction_", "oob_decision_function_"} & set(state):
        width = model.n_outputs_ if name == "oob_prediction_" else max(model._widths)
        shape = state[name].shape
        require(shape[0] == n_rows and (*shape, 1)[1] == width, "out-of-bag results do not fit")


def sampling(plan: Sampling) -> None:
    """Check that drawing by a plan stays within its arrays, and ends."""
    bounds, draws, acceptance, units = plan.bounds, plan.draws, plan.acceptance, plan.units
    broken = "a sampling plan is broken"
    require(is_array(units, np.uint32, None) and is_array(draws, np.int64, None), broken)
    require(is_array(bounds, np.int64, len(draws) + 1) and type(plan.replace) is bool, broken)
    require(len(draws) and bounds[0] == 0 and (bounds[1:] > bounds[:-1]).all(), broken)
    require(units.max(initial=0) < bounds[-1] <= len(units), broken)
    require(type(plan.n_rows) is int and len(units) <= plan.n_rows <= MAX_ROWS, broken)
    if plan.rows is None:
        require(plan.n_rows == len(units), broken)
    else:
        require(is_array(plan.rows, np.int64, len(units)), broken)
        require(plan.rows.min() >= 0 and plan.rows.max() < plan.n_rows, broken)
    require(plan.multipliers is None or is_array(plan.multipliers, float, len(units)), broken)

    sizes = np.diff(bounds)
    require(is_array(acceptance, float, None) and len(acceptance) in (0, bounds[-1]), broken)
    require(((acceptance >= 0) & (acceptance <= 1)).all(), broken)
    chances = np.add.reduceat(acceptance, bounds[:-1]) / sizes if len(acceptance) else 1.0
    most_draws = np.minimum(_MOST_TRIES * chances, 2**30) if plan.replace else sizes
    require(((draws > 0) & (draws <= most_draws)).all(), broken)


def linear_model(model: Any) -> None:
    """Check the shapes of one of scikit-learn's linear models."""
    if "coef_" not in vars(model):
        return
    require(isinstance(model.coef_, np.ndarray), "a linear model is sparse; call its densify()")
    coefficients, intercept = np.atleast_2d(model.coef_), np.ravel(model.intercept_)
    n_scores = len(coefficients)
    if has_classes(model):
        n_scores = labels(model.classes_) if len(model.classes_) != 2 else 1
    shape = n_scores, getattr(model, "n_features_in_", None)
    sound = coefficients.dtype.kind in "fiu" and fits(coefficients.shape, shape)
    sound = sound and intercept.dtype.kind in "fiu" and len(intercept) in (1, n_scores)
    require(sound, "a linear model's coefficients do not fit")
