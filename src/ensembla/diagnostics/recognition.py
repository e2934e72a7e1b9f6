"""Telling from a model's leaves whether a table is the one that it learnt from."""

from typing import Any, Literal

import numpy as np

from ensembla.diagnostics.outcomes import has_record
from ensembla.diagnostics.panels import Named, Panel, panel_of
from ensembla.ensemble.training import count_rows
from ensembla.inputs.estimator import TableEstimator
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import Trees

_TREES_EXAMINED = 20
_LEAST_SHARE, _MOST_SCATTER = 0.45, 1.4
# With this many splits, new rows pass for the training rows only by a fluke.
_FEWEST_IF_EXACT, _FEWEST_OTHERWISE = 6, 60


def recognise(panel: Panel, X: Any, truth: np.ndarray) -> Literal["new", "out_of_bag", "training"]:
    """Say whether rows are new, can be judged out of bag, or are training rows that cannot."""
    model = panel.model
    if isinstance(panel, Named):
        members = map(panel.member, range(panel.size))
        ours = [member for member in members if isinstance(member, TableEstimator)]
        seen = any(recognise(panel_of(member), X, truth) != "new" for member in ours)
        return "training" if seen or _repeats_held_out(model, truth) else "new"
    may_be_bagged = has_bags(model) and count_rows(X) == model.sampling_.n_rows
    # Other libraries' members keep no count. Their bags do no harm to rows that are new.
    if may_be_bagged and (panel.trees is None or _fills_the_bags(model, model._encode(X))):
        return "out_of_bag"
    if panel.trees is not None and _fills_the_leaves(panel.trees.trees, model._encode(X)):
        return "training"
    return "new"


def has_bags(model: Any) -> bool:
    """Test whether a model's members leave out some training rows."""
    return "sampling_" in vars(model) and model.sampling_.leaves_rows_out


def _repeats_held_out(model: Any, truth: np.ndarray) -> bool:
    """An automatic ensemble may have no trees, but it knows some of its targets by position."""
    if not has_record(model):
        return False
    held = model.held_out_
    return held.rows.max() < len(truth) and np.array_equal(truth[held.rows], held.truth)


def _fills_the_bags(model: Any, matrix: Any) -> bool:
    for position, seed in enumerate(model.seeds_[:3]):
        tree = model.trees_[position]
        counts = _arrivals(tree, matrix, model.sampling_.counts(seed) > 0)
        if not np.array_equal(counts, tree.leaves["rows"]):
            return False
    return True


def _fills_the_leaves(trees: Trees, matrix: Any) -> bool:
    """Test whether the table holds the training rows, in any order and perhaps among others.

    If so, a leaf's training rows are a random share of those that reach it now, and scatter about
    that share as coin tosses do. New rows scatter at least 2.5 times as much.
    """
    scatters = {}
    for position in range(min(len(trees), _TREES_EXAMINED)):
        tree = trees[position]
        held = tree.leaves["rows"].astype(np.float64)
        if not _LEAST_SHARE <= (share := held.sum() / matrix.shape[0]) <= 1:
            return False
        counts = _arrivals(tree, matrix, slice(None))
        if (counts < held).any():
            return False
        expected = np.maximum(share * (1 - share) * counts, 1e-9)
        # Trees that part the rows alike are one piece of evidence.
        scatters[counts.tobytes()] = (held - share * counts) ** 2 / expected
    scatter = np.concatenate(list(scatters.values()))
    n_splits = len(scatter) - len(scatters)
    if not scatter.any():
        return n_splits >= _FEWEST_IF_EXACT
    return n_splits >= _FEWEST_OTHERWISE and scatter.sum() < _MOST_SCATTER * n_splits


def _arrivals(tree: Trees, matrix: Any, rows: Any) -> np.ndarray:
    leaves = Predictor(tree).leaves(matrix)[rows, 0]
    return np.bincount(leaves, minlength=len(tree.nodes))[tree.is_leaf]
