"""What must hold between the attributes of a boosted model."""

from typing import Any

import numpy as np

from ensembla.files.models import checks, member_checks
from ensembla.files.models.checks import is_array, is_count, is_finite, is_fitted
from ensembla.files.models.errors import require
from ensembla.kernels.nodes import IS_CATEGORY
from ensembla.rules.adaboost import StopReason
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
    sound = is_array(model.feature_importances_, float, model.n_features_in_)
    require(sound, "importances do not fit")


def adaboost(model: Any) -> None:
    """Check AdaBoost, and refuse a pool that holds code."""
    for member in getattr(model, "pool", None) or vars(model).get("members_", ()):
        require(
            hasattr(member, "fit"),
            f"its pool holds the function {getattr(member, '__name__', member)}, and a model file "
            "holds no code. Put a fitted classifier in its place",
        )
    if not is_fitted(model):
        return
    votes, classifies = model.estimator_weights_, checks.has_classes(model)
    sound = is_finite(votes, None) and (votes >= 0).all() and 0 < votes.sum() < np.inf
    require(sound and is_array(model.estimator_errors_, float, len(votes)), "votes are broken")
    require((abs(model.estimator_errors_ - 0.5) <= 0.5 + 1e-9).all(), "an error is no share")
    require(model.stop_reason_ in list(StopReason), "boosting ended for an unknown reason")
    weights = model.row_weights_
    require(weights is None or is_array(weights, float, len(votes) + 1, None), "rounds differ")
    width = _classes(model) if classifies else 1
    if classifies:
        sound = is_array(model.training_errors_, float, len(votes))
        require(sound and is_array(model.vote_scales_, float, len(votes)), "rounds differ")
    if model._on_engine:
        require(len(_boosted_trees(model, width)) == len(votes), "trees and rounds differ")
        checks.template(model)
        return
    n_members, chosen = member_checks.members(model, model.members_), model.chosen_
    sound = is_array(chosen, np.int64, len(votes)) and 0 <= chosen.min() <= chosen.max() < n_members
    require(sound, "a round has no member")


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
