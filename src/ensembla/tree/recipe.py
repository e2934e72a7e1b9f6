"""Turn scikit-learn's tree parameters into the grower's rules, and grow by them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensembla.inputs.outputs import Outputs
from ensembla.inputs.parameters import (
    ParameterError,
    columns_per_split,
    count_or_share,
    one_of,
    real_number,
    size_limits,
)
from ensembla.inputs.schema import Matrix, Schema
from ensembla.kernels import growth
from ensembla.kernels.growth import Rules
from ensembla.runtime.threads import run_tasks
from ensembla.tree.grower import Grower, make_grower
from ensembla.tree.pruning import prune
from ensembla.tree.sampling import Sampling
from ensembla.tree.structure import TreeStructure
from ensembla.tree.trees import Trees, join_trees

CLASS_CRITERIA = {"gini": growth.GINI, "entropy": growth.ENTROPY, "log_loss": growth.ENTROPY}
NUMBER_CRITERIA = {
    "squared_error": growth.SQUARED_ERROR,
    "friedman_mse": growth.SQUARED_ERROR,
    "poisson": growth.POISSON,
    "absolute_error": growth.ABSOLUTE_ERROR,
}
CRITERIA = CLASS_CRITERIA | NUMBER_CRITERIA

_UNLIMITED = 2**40
# In standard deviations of the target; see `kernels/level_order.py`.
_LEVEL_NOISE = 2.0
# A constant column does not count as tried, up to this many times `max_features` columns.
_VISITS_PER_TRY = 3


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything needed to grow any tree of an ensemble from its seed."""

    grower: Grower
    n_classes: list[int]
    n_levels: np.ndarray
    ccp_alpha: float

    def grow(
        self,
        seeds: np.ndarray,
        n_threads: int = 1,
        allowed_columns: np.ndarray | None = None,
        advance: Callable[[int], None] = lambda n_trees: None,
    ) -> Trees:
        """Grow and prune one tree per seed; see `Grower.grow`."""
        trees = self.grower.grow(seeds, n_threads, allowed_columns, advance)
        if not self.ccp_alpha:
            return trees
        return join_trees(run_tasks(lambda i: self._prune(trees[i]), range(len(trees)), n_threads))

    def _prune(self, tree: Trees) -> Trees:
        criterion = self.grower.targets.criterion
        return prune(
            tree, TreeStructure(tree, criterion, self.n_classes, self.n_levels), self.ccp_alpha
        )


def make_recipe(
    tree: Any,
    schema: Schema,
    matrix: Matrix,
    outputs: Outputs,
    sampling: Sampling,
    *,
    alone: bool,
    n_threads: int = 1,
    n_columns: int | None = None,
) -> Recipe:
    """Check an unfitted `tree`'s parameters and rank the table for it.

    A tree that stands `alone` tries every cut, and orders levels without noise. `n_columns` is how
    many columns each tree may use, if not all.
    """
    criteria = CLASS_CRITERIA if outputs.classes else NUMBER_CRITERIA
    criterion = criteria[one_of("criterion", tree.criterion, criteria)]
    if criterion == growth.POISSON and not (outputs.table.min() >= 0 and outputs.table.any()):
        raise ValueError("criterion='poisson' needs y that is never negative and not always 0.")
    n_rows, n_columns = len(sampling.units), n_columns or len(schema.columns)
    min_leaf_rows = count_or_share("min_samples_leaf", tree.min_samples_leaf, n_rows, up=True)
    min_rows = count_or_share("min_samples_split", tree.min_samples_split, n_rows, 2, up=True)
    columns_to_try = columns_per_split(tree.max_features, n_columns)
    monotonic = monotonic_directions(tree.monotonic_cst, schema, outputs.widths)
    max_leaves, max_depth = size_limits(tree)
    rules = Rules(
        max_depth=min(max_depth or _UNLIMITED, _UNLIMITED),
        min_rows_to_split=max(min_rows, 2 * min_leaf_rows),
        min_leaf_rows=min_leaf_rows,
        min_leaf_share=real_number(
            "min_weight_fraction_leaf", tree.min_weight_fraction_leaf, 0, 0.5
        ),
        min_decrease=real_number("min_impurity_decrease", tree.min_impurity_decrease, 0),
        max_leaves=min(max_leaves or 0, _UNLIMITED),
        columns_to_try=columns_to_try,
        most_visits=columns_to_try * _VISITS_PER_TRY,
        random_cuts=one_of("splitter", tree.splitter, ("best", "random")) == "random",
        level_noise=0.0 if alone else _LEVEL_NOISE,
        keep_splits=criterion == growth.ABSOLUTE_ERROR or len(monotonic) > 0,
        monotonic=monotonic,
    )
    ccp_alpha = real_number("ccp_alpha", tree.ccp_alpha, 0)
    data = matrix, schema.n_levels, outputs.table, sum(outputs.widths)
    grower = make_grower(*data, criterion, rules, sampling, exact=alone, n_threads=n_threads)
    return Recipe(grower, outputs.widths, schema.n_levels, ccp_alpha)


def monotonic_directions(monotonic_cst: Any, schema: Schema, widths: list[int]) -> np.ndarray:
    """Check the constraints; return one per column, or none at all if every column is free."""
    if monotonic_cst is None:
        return np.empty(0, np.int8)
    directions = np.asarray(monotonic_cst)
    if directions.shape != schema.n_levels.shape or not np.isin(directions, (-1, 0, 1)).all():
        expected = f"-1, 0 or 1 for each of X's {len(schema.columns)} features"
        raise ParameterError("monotonic_cst", expected, monotonic_cst)
    if widths not in ([1], [2]):
        raise ValueError("monotonic_cst is not supported with multiple outputs or multiclass y.")
    for column in np.flatnonzero(directions * schema.n_levels):
        raise ValueError(f"Column {schema.names[column]!r} is a category, so cannot be monotonic.")
    return directions.astype(np.int8) if directions.any() else np.empty(0, np.int8)
