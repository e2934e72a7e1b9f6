"""The members that are worth trying on a table of a given shape, and their settings.

Sizes follow from the table's shape and never from a clock, so that a seed decides the model.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ensembla.ensemble import forest, gradient_boosting
from ensembla.ensemble.adaboost import classifier, regressor
from ensembla.ensemble.auto import smooth
from ensembla.ensemble.auto.candidate import Candidate
from ensembla.ensemble.folds import Fold
from ensembla.ensemble.members import seeded_clone
from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import draw_seeds

# The most promising for its cost first, since a time limit may cut the list short.
MEMBERS = (
    *("extra_trees", "boosting", "linear", "deep_boosting", "shallow_boosting", "forest"),
    *("network", "kernel", "adaboost"),
)
# A forest's probability of 0 means only "less than one vote".
_FOREST_FLOOR = 0.003
_FLOOR = 1e-5
# These keep forests small: the rows that a tree draws, and roughly the leaves that it may have.
_MOST_TREE_ROWS = 100_000
_MOST_LEAVES = 5000
_MOST_DEEP_LEVELS = 255
# A booster's fits may take about this many steps, each the adding of one cell to a histogram.
_STEPS = 5e9
_STEPS_PER_ROW = 1.5e5
_ROUNDS = (100, 3000)
_RATES = (0.03, 0.25)
_TRAVEL = 40.0  # rounds times learning rate, at which boosting has usually done all it can


def choose_candidates(
    data: Training,
    n_levels: np.ndarray,
    folds: list[Fold],
    metric: str,
    names: list[str] | None,
    seed: int,
) -> list[Candidate]:
    """Return the named members, or else those that suit the table."""
    roster = _Roster(data, n_levels, folds, metric)
    chosen, candidates = roster.suitable() if names is None else names, []
    for name, own_seed in zip(MEMBERS, draw_seeds(seed, len(MEMBERS)), strict=True):
        if name in chosen:
            candidate = getattr(roster, name)()
            estimator = seeded_clone(candidate.estimator, own_seed)
            candidates.append(replace(candidate, name=name, estimator=estimator))
    return candidates


class _Roster:
    """Has a method for each of `MEMBERS`."""

    def __init__(
        self, data: Training, n_levels: np.ndarray, folds: list[Fold], metric: str
    ) -> None:
        self.n_rows, self.n_columns = data.X.shape
        self.n_levels, self.n_folds, self.metric = n_levels, len(folds), metric
        self.is_class = data.classes is not None
        self.n_outputs = 1 if data.classes is None or len(data.classes) == 2 else len(data.classes)
        self.is_skewed = (
            not self.is_class and data.y.min() > 0 and _is_skewed(data.y[folds[0].train])
        )

    def suitable(self) -> list[str]:
        n_rows, n_cells = self.n_rows, self.n_rows * (self.n_columns + self.n_outputs)
        limits = {
            "boosting": self._affordable_rounds(32) >= _ROUNDS[0] / 4,
            "deep_boosting": n_rows >= 2000 and self._affordable_rounds(255) >= _ROUNDS[0] / 1.5,
            "shallow_boosting": n_rows <= 50_000 and self._affordable_rounds(8) >= 2 * _ROUNDS[0],
            "adaboost": n_cells * self.n_outputs <= 500_000,
            "forest": n_rows <= _MOST_TREE_ROWS,
            "linear": n_cells <= 4e7,
            "network": n_rows <= 200_000 and n_cells <= 2e7,
            "kernel": n_rows <= 8000 and n_cells <= 2e7,
        }
        return [name for name in MEMBERS if limits.get(name, True)]

    def extra_trees(self) -> Candidate:
        few = min(self.n_columns / 2, 3 * self.n_columns**0.5)
        return self._forest("ExtraTrees", max(1, round(few)), 1 if self.is_class else 2)

    def forest(self) -> Candidate:
        few = self.n_columns**0.5 * (1 if self.is_class else 1.5)
        is_fine = self.is_class and (self.n_outputs > 1 or self.n_rows < 500)
        return self._forest("RandomForest", max(1, int(few)), 1 if is_fine else 4)

    def boosting(self) -> Candidate:
        return self._boosting(32, max_depth=6, max_features=0.35, l2_regularization=3.0)

    def deep_boosting(self) -> Candidate:
        # Deep trees would learn a column of many levels by heart, so they get only its codes.
        few_levels = (self.n_levels > 0) & (self.n_levels <= _MOST_DEEP_LEVELS)
        shape = {"max_features": 0.5, "min_samples_leaf": 15, "subsample": 1.0}
        return self._boosting(255, skew=False, categorical_features=few_levels, **shape)

    def shallow_boosting(self) -> Candidate:
        return self._boosting(8, max_depth=3, max_features=0.35, l2_regularization=3.0)

    def adaboost(self) -> Candidate:
        module, rounds = (classifier, 150) if self.is_class else (regressor, 50)
        made = self._trees(module, "AdaBoost", n_estimators=rounds, max_depth=4, max_bins=255)
        return Candidate("adaboost", made, _FLOOR, least_effort=10)

    def linear(self) -> Candidate:
        crowding = np.maximum(self.n_levels, 1).sum() / self.n_rows
        penalty = float(np.clip(1500 * crowding**2, 0.3, 10))
        return self._smooth("linear", 10, penalty=penalty, link="identity")

    def network(self) -> Candidate:
        passes = int(np.clip(400_000 / self.n_rows, 10, 40))
        return self._smooth("network", 2, penalty=3.0, effort=passes)

    def kernel(self) -> Candidate:
        made = self._smooth("kernel", 300, penalty=0.1, effort=2000 if self.n_rows < 2500 else 1200)
        made.estimator.weigh_columns = True
        return replace(made, growth=2.0)

    def _forest(self, family: str, n_tried: int, leaf: int) -> Candidate:
        settings = {"n_estimators": 200 if self.n_rows < 2000 else 100, "max_features": n_tried}
        if self.n_rows > _MOST_TREE_ROWS:
            settings |= {"bootstrap": True, "max_samples": _MOST_TREE_ROWS}
        if self.n_outputs == 1:  # with more classes, the finest leaves are what a forest adds
            leaf = max(leaf, min(self.n_rows, _MOST_TREE_ROWS) // _MOST_LEAVES)
        made = self._trees(forest, family, min_samples_leaf=leaf, **settings)
        return Candidate(family, made, _FOREST_FLOOR, least_effort=10)

    def _affordable_rounds(self, n_leaves: int) -> float:
        summing = self.n_rows * (self.n_columns + 15) * np.log2(n_leaves) / 5
        searching = min(n_leaves, self.n_rows / 10) * self.n_columns * min(self.n_rows, 255) / 1.5
        steps = (summing + searching) * self.n_outputs * (self.n_folds + 2)
        return (_STEPS + _STEPS_PER_ROW * self.n_rows) / steps

    def _boosting(self, n_leaves: int, skew: bool = True, **settings: Any) -> Candidate:
        rounds = int(np.clip(self._affordable_rounds(n_leaves), *_ROUNDS))
        rate = float(np.clip(_TRAVEL / rounds, *_RATES)) * (1.5 if n_leaves <= 8 else 1)
        usual: dict[str, Any] = {
            "n_estimators": rounds,
            "learning_rate": rate,
            "max_leaf_nodes": n_leaves,
            "min_samples_leaf": int(np.clip(self.n_rows // 100, 2, 10)),
            "subsample": 0.8,
            "l2_regularization": 1.0,
            "early_stopping": True,
            "n_iter_no_change": max(10, round(2 / rate)),
        }
        if self.metric == "mae":
            usual["loss"] = "absolute_error"
        elif self.is_skewed and skew:
            usual["loss"] = "poisson"
        made = self._trees(gradient_boosting, "GradientBoosting", **usual | settings)
        return Candidate("boosting", made, _FLOOR, least_effort=20)

    def _smooth(self, kind: str, least_effort: int, **settings: Any) -> Candidate:
        usual = {
            "n_levels": tuple(self.n_levels.tolist()),
            "link": "log" if self.is_skewed else "identity",
            "weigh_columns": self.n_columns > self.n_rows / 2,
        }
        made = self._family(smooth, "Smooth")(kind, **usual | settings)
        return Candidate(kind, made, _FLOOR, least_effort)

    def _trees(self, module: Any, family: str, **settings: Any) -> Any:
        return self._family(module, family)(
            **{"categorical_features": self.n_levels > 0} | settings
        )

    def _family(self, module: Any, family: str) -> Any:
        return getattr(module, family + ("Classifier" if self.is_class else "Regressor"))


def _is_skewed(y: np.ndarray) -> bool:
    """Positive targets with a long upper tail, like prices, are usually products, not sums."""
    if np.ptp(y) == 0:
        return False
    centred = (y - y.mean()) / np.ptp(y)
    return bool((centred**3).mean() > (centred**2).mean() ** 1.5)
