"""Telling whether a table holds rows that a model learnt from."""

from typing import Any, Literal

import numpy as np
from scipy.special import bdtr

from ensembla.diagnostics.outcomes import has_record
from ensembla.diagnostics.overlap import share_rows
from ensembla.diagnostics.panels import Named, Panel, panel_of
from ensembla.diagnostics.tree_sum import dense_rows
from ensembla.ensemble.training import count_rows
from ensembla.inputs.estimator import TableEstimator
from ensembla.rules.hashes import brief_hashes, hash_rows
from ensembla.tree.predict import Predictor
from ensembla.tree.trees import Trees

Rows = Literal["new", "out_of_bag", "training", "unclear"]

# Small trees are examined beyond the first number, until they have this many leaves together.
_TREES_EXAMINED, _MOST_EXAMINED, _ENOUGH_LEAVES = 20, 200, 400
_LOG_OF_A_FLUKE = -14
_LEAST_SHARE, _MOST_SCATTER = 0.4, 1.4
# With this many splits, new rows pass for the training rows only by a fluke.
_FEWEST_IF_EXACT, _FEWEST_OTHERWISE = 6, 60


def recognise(panel: Panel, X: Any, truth: np.ndarray) -> Rows:
    """Say whether rows are new, can be judged out of bag, or hold training rows that cannot."""
    found = _ask_members(panel, X, truth)
    is_open = found in ("new", "unclear")
    return "training" if is_open and _meets_witnesses(panel.model, X) else found


def _meets_witnesses(model: Any, X: Any) -> bool:
    """The leaves tell only of all training rows together. Hashes of a few notice a part too."""
    witnesses = vars(model).get("_witnesses_")
    if witnesses is None or not isinstance(matrix := model._encode(X), np.ndarray):
        return False
    return share_rows(witnesses, brief_hashes(matrix))


def _ask_members(panel: Panel, X: Any, truth: np.ndarray) -> Rows:
    model = panel.model
    if isinstance(panel, Named):
        members = map(panel.member, range(panel.size))
        ours = [member for member in members if isinstance(member, TableEstimator)]
        found = {recognise(panel_of(member), X, truth) for member in ours}
        if found & {"training", "out_of_bag"} or _repeats_held_out(model, truth):
            return "training"
        return "unclear" if "unclear" in found else "new"
    may_be_bagged = leaves_rows_out(model) and count_rows(X) == model.sampling_.n_rows
    if panel.trees is None:
        # Other members keep no count, and the bags would flatter training rows in another order.
        return "unclear" if may_be_bagged else "new"
    matrix, trees = model._encode(X), panel.trees.trees
    if may_be_bagged and _fills_the_bags(model, matrix):
        return "out_of_bag"
    return "training" if _fills_the_leaves(trees, matrix) else "new"


def leaves_rows_out(model: Any) -> bool:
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

    If so, no leaf gets fewer rows than it had, which settles it for a tree of many small leaves.
    And a leaf's training rows are a random share of those that reach it now, and scatter about that
    share as coin tosses do. New rows scatter over twice as much.
    """
    scatters: dict[bytes, np.ndarray] = {}
    least_chance, least_share = 0.0, 1.0
    for position in range(min(len(trees), _MOST_EXAMINED)):
        if position >= _TREES_EXAMINED and sum(map(len, scatters.values())) >= _ENOUGH_LEAVES:
            break
        tree = trees[position]
        held = tree.leaves["rows"].astype(np.int64)
        if (share := held.sum() / matrix.shape[0]) > 1:
            return False
        counts = _arrivals(tree, matrix, slice(None))
        if (counts < held).any():
            return False
        # Were the rows new, each of a leaf's old and new rows would be old by the toss of a coin.
        chances = bdtr((held + counts) // 2, held + counts, share / (1 + share))
        least_chance = min(least_chance, np.log(chances).sum())
        least_share = min(least_share, share)
        expected = np.maximum(share * (1 - share) * counts, 1e-9)
        # Trees that part the rows alike are one piece of evidence.
        scatters[counts.tobytes()] = (held - share * counts) ** 2 / expected
    if least_chance < _LOG_OF_A_FLUKE:
        return True
    if least_share < _LEAST_SHARE:
        return False
    scatter = np.concatenate(list(scatters.values()))
    n_splits = len(scatter) - len(scatters)
    if not scatter.any():
        return n_splits >= _FEWEST_IF_EXACT
    # However many splits there are, a table of few kinds of row gives little evidence.
    n_kinds = len(np.unique(hash_rows(dense_rows(matrix, slice(10 * _FEWEST_OTHERWISE)))))
    is_telling = min(n_splits, n_kinds) >= _FEWEST_OTHERWISE
    return is_telling and scatter.sum() < _MOST_SCATTER * n_splits


def _arrivals(tree: Trees, matrix: Any, rows: Any) -> np.ndarray:
    leaves = Predictor(tree).leaves(matrix)[rows, 0]
    return np.bincount(leaves, minlength=len(tree.nodes))[tree.is_leaf]
