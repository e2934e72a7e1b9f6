"""What must hold between the attributes of the automatic ensemble and its parts."""

from typing import Any

import numpy as np

from ensembla.files.models import checks
from ensembla.files.models.checks import is_array, is_finite, is_fitted, is_of
from ensembla.files.models.errors import require


def ensemble(model: Any) -> None:
    """Check the automatic ensemble, which may have no members."""
    if not is_fitted(model):
        return
    n_levels, blend, members = checks.columns(model).n_levels, model.blend_, model.estimators_
    sound = is_of(blend, "Blend") and type(members) is list
    require(sound, "an ensemble has no blend")
    counts = {len(members), len(blend.weights), len(set(model.estimator_names_))}
    require(counts == {len(model.estimator_names_)}, "members and weights differ")
    classifies = checks.has_classes(model)
    width = checks.labels(model.classes_) if classifies else 1
    sound = len(blend.base) == width and (blend.floors is not None) == classifies
    require(
        sound and (not classifies or is_finite(model.class_factors_, width)), "a blend is broken"
    )
    if classifies:
        known = [None, *model.classes_.tolist()]
        require(model.positive_class_ in known, "the positive class is unknown")
    for member in members:
        checks.member(member, len(n_levels), np.arange(width) if classifies else None)
        sound = checks.has_classes(member) == classifies and is_fitted(member)
        require(sound, "a member has the wrong task")
        if hasattr(member, "features_"):
            require(list(member.n_levels) == n_levels.tolist(), "a member reads other columns")
    fields = {"name", "score", "uncertainty", "weight", "seconds"}
    require(all(fields <= row.keys() for row in model.leaderboard_), "a leaderboard is broken")


def blend(rule: Any) -> None:
    """Check the members' weights."""
    sound = is_finite(rule.weights, None) and is_finite(rule.base, None) and 0 <= rule.noise <= 1
    floors = rule.floors
    floored = floors is None or (is_finite(floors, len(rule.weights)) and (floors >= 0).all())
    require(sound and floored, "a blend is broken")


def smooth(model: Any) -> None:
    """Check that a linear, kernel or network member's matrices can be multiplied in turn."""
    if not is_fitted(model):
        return
    features, n_levels, broken = model.features_, np.array(model.n_levels), "a layer does not fit"
    sound = is_of(features, "Features") and checks.is_count(model.n_features_in_, len(n_levels))
    read = np.concatenate([features.numbers, features.gaps, features.categories])
    require(sound and read.max(initial=0) < len(n_levels), "a member reads other columns")
    sizes = [len(slots) - 1 for slots in features.slots]
    require(sizes == n_levels[features.categories].tolist(), "a member reads other levels")
    width = len(features.gains)
    if model.landmarks_ is not None:
        require(is_finite(model.landmarks_, None, width), broken)
        width = len(model.landmarks_)
    for factors, constants in model.layers_:
        require(is_finite(constants, None) and is_finite(factors, width, len(constants)), broken)
        width = len(constants)
    classifies = checks.has_classes(model)
    require(model.layers_ and width == (checks.labels(model.classes_) if classifies else 1), broken)
    require(classifies or is_finite(model.bounds_, 2), broken)
    require(model.link in ("identity", "log"), "a model's link is unknown")


def features(recipe: Any) -> None:
    """Check a smooth member's features."""
    broken = "a member's features are broken"
    for columns in (recipe.numbers, recipe.gaps, recipe.categories):
        require(is_array(columns, np.int64, None) and columns.min(initial=0) >= 0, broken)
    n_numbers = len(recipe.numbers)
    require(is_finite(recipe.bounds, 2, n_numbers) and is_finite(recipe.gains, None), broken)
    require(is_finite(recipe.centres, n_numbers) and is_finite(recipe.scales, n_numbers), broken)
    n_slots = len(recipe.gains) - n_numbers - len(recipe.gaps)
    require(n_slots >= 0 and (len(recipe.slots) or not n_slots), broken)
    for slots in recipe.slots:
        require(
            is_array(slots, np.int64, None) and -1 <= slots.min() <= slots.max() < n_slots, broken
        )
