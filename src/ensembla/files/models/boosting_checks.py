"""What must hold between the attributes of a boosted model."""

from typing import Any

import numpy as np

from ensembla.files.models import checks
from ensembla.files.models.checks import is_count, is_finite, is_fitted
from ensembla.files.models.errors import require
from ensembla.kernels.nodes import IS_CATEGORY
from ensembla.tree.trees import Trees


def gradient_boosting(model: Any) -> None:
    """Check gradient boosting."""
    if not is_fitted(model):
        return
    trees, n_scores = _boosted_trees(model, 1), 1
    if checks.has_classes(model):
        n_classes = _classes(model)
        n_scores = n_classes if n_classes > 2 else 1
    else:
        require(model.link_ in ("identity", "log"), "a model's link is unknown")
    sound = is_finite(model.baseline_, n_scores) and is_count(
        model.n_trees_per_iteration_, n_scores
    )
    require(sound, "a baseline does not match the outputs")
    require(is_count(model.n_estimators_, len(trees) / n_scores), "trees and rounds differ")
    require(is_finite(model.feature_importances_, model.n_features_in_), "importances do not fit")


def _classes(model: Any) -> int:
    n_classes = checks.labels(model.classes_)
    require(is_count(model.n_classes_, n_classes), "the number of classes differs")
    return n_classes


def _boosted_trees(model: Any, width: int) -> Trees:
    """The predictor of small trees asks more of them than the format does."""
    trees = checks.trees(model, width)
    require(len(trees) and not trees.n_pure, "leaves do not match the task")
    splits = np.flatnonzero(~trees.is_leaf)
    by_level = trees.nodes["test"][splits] & IS_CATEGORY != 0
    of_levels = model.schema_.n_levels[trees.columns[splits]] > 0
    two_sided = (
        trees.level_ranks.max(initial=0) <= 1 and not trees.nodes["cut"][splits[by_level]].any()
    )
    require(two_sided and (by_level == of_levels).all(), "a split does not match its column")
    return trees
