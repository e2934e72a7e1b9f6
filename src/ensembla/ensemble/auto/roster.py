"""The members that are worth trying on a table of a given shape, and their settings."""

from typing import Any

import numpy as np

from ensembla.ensemble import forest, gradient_boosting
from ensembla.ensemble.auto import smooth
from ensembla.ensemble.auto.candidate import Candidate
from ensembla.ensemble.members import seeded_clone
from ensembla.ensemble.training import Training
from ensembla.inputs.parameters import draw_seeds

# The most promising for its cost first, since a time limit may cut the list short.
MEMBERS = (
    *("extra_trees", "boosting", "linear", "shallow_boosting", "deep_boosting", "forest"),
    *("kernel", "network"),
)
# A forest's probability of 0 means only "less than one vote".
_FOREST_FLOOR = 0.003
_FLOOR = 1e-5
# These keep forests small: the rows that a tree learns from, and the leaves that it may have.
_MOST_TREE_ROWS = 100_000


def choose_candidates(
    data: Training, n_levels: np.ndarray, metric: str, names: list[str] | None, seed: int
) -> list[Candidate]:
    """Return the named members, or else those that suit the table."""
    roster = _Roster(data, n_levels, metric)
    chosen = roster.suitable() if names is None else names
    return [
        Candidate(name, seeded_clone(estimator, own_seed), *traits)
        for name, own_seed in zip(MEMBERS, draw_seeds(seed, len(MEMBERS)), strict=True)
        if name in chosen
        for estimator, *traits in [getattr(roster, name)()]
    ]


Setup = tuple[Any, float, int, float]  # the estimator, floor, least effort and growth


class _Roster:
    """Has a method for each of `MEMBERS`."""

    def __init__(self, data: Training, n_levels: np.ndarray, metric: str) -> None:
        self.n_rows, self.n_columns = data.X.shape
        self.n_levels, self.metric = n_levels, metric
        self.is_class = data.classes is not None
        self.n_outputs = 1 if data.classes is None or len(data.classes) == 2 else len(data.classes)
        self.is_skewed = not self.is_class and _is_positive_and_skewed(data.y)
        self.work = self.n_rows * self.n_columns * self.n_outputs

    def suitable(self) -> list[str]:
        limits = {
            "deep_boosting": self.n_rows >= 3000 and self.work < 5e6,
            "shallow_boosting": self.work < 5e6,
            "kernel": self.n_rows <= 20_000,
            "network": self.n_rows <= 50_000,
        }
        return [name for name in MEMBERS if limits.get(name, True)]

    def extra_trees(self) -> Setup:
        return self._forest(
            "ExtraTrees",
            max_features="sqrt" if self.is_class else 0.5,
            min_samples_leaf=1 if self.is_class else 3,
        )

    def forest(self) -> Setup:
        return self._forest(
            "RandomForest", max_features="sqrt" if self.is_class else 0.33, min_samples_leaf=3
        )

    def boosting(self) -> Setup:
        return self._boosting()

    def shallow_boosting(self) -> Setup:
        return self._boosting(max_leaf_nodes=5)

    def deep_boosting(self) -> Setup:
        return self._boosting(max_leaf_nodes=127, subsample=0.8)

    def linear(self) -> Setup:
        return self._smooth("linear", 10, penalty=3.0)

    def kernel(self) -> Setup:
        return self._smooth("kernel", 300, penalty=0.1, effort=1500)

    def network(self) -> Setup:
        return self._smooth("network", 2, penalty=3.0, effort=30)

    def _make(self, module: Any, family: str, **settings: Any) -> Any:
        return getattr(module, family + ("Classifier" if self.is_class else "Regressor"))(
            **settings
        )

    def _forest(self, family: str, **settings: Any) -> Setup:
        if self.n_rows > _MOST_TREE_ROWS:
            settings |= {"bootstrap": True, "max_samples": _MOST_TREE_ROWS / self.n_rows}
        made = self._make(forest, family, categorical_features=self.n_levels > 0, **settings)
        return made, _FOREST_FLOOR, 10, 1.0

    def _boosting(self, **settings: Any) -> Setup:
        usual = {
            "n_estimators": 1000,
            "learning_rate": 0.06 if self.work < 2e6 else 0.15,
            "max_features": 0.3,
            "early_stopping": True,
            "min_samples_leaf": int(np.clip(self.n_rows // 50, 2, 20)),
            "categorical_features": self.n_levels > 0,
        }
        if self.metric == "mae":
            usual["loss"] = "absolute_error"
        return (
            self._make(gradient_boosting, "GradientBoosting", **usual | settings),
            _FLOOR,
            20,
            1.0,
        )

    def _smooth(self, kind: str, least_effort: int, **settings: Any) -> Setup:
        levels = tuple(self.n_levels.tolist())
        made = self._make(smooth, "Smooth", kind=kind, n_levels=levels, **settings)
        return made, _FLOOR, least_effort, 2.0 if kind == "kernel" else 1.0


def _is_positive_and_skewed(y: np.ndarray) -> bool:
    """Such targets, like prices, are usually products of their causes rather than sums."""
    if y.min() <= 0 or np.ptp(y) == 0:
        return False
    centred = (y - y.mean()) / np.ptp(y)
    return bool((centred**3).mean() > (centred**2).mean() ** 1.5)
