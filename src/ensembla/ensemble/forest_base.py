"""Fitting and inspecting a forest; `forest.py` holds the four public signatures."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse

from ensembla.ensemble.bagged import Bagged
from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.outputs import Outputs
from ensembla.inputs.parameters import flag, one_of
from ensembla.inputs.targets import group_codes, row_weights
from ensembla.runtime.threads import run_tasks, thread_count
from ensembla.tree.averaging import AveragingClassifier, AveragingRegressor
from ensembla.tree.decision_tree import (
    BaseDecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from ensembla.tree.paths import paths_to
from ensembla.tree.recipe import CRITERIA, make_recipe
from ensembla.tree.sampling import Sampling, plan_sampling
from ensembla.tree.structure import TreeStructure, as_shares
from ensembla.tree.trees import NODES, join_trees

_PASSED_TO_TREES = (
    *("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"),
    *("min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
    *("monotonic_cst", "categorical_features"),
)


class Forest(Bagged):
    """Bagged trees, each split chosen from a random few columns."""

    _tree_class: ClassVar[type[BaseDecisionTree]]
    _splitter: ClassVar[str]
    bootstrap: bool
    max_samples: float | None
    categorical_features: Any

    @replacing_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest.

        A row of weight 0 is as good as absent. With `groups`, each tree draws whole groups, so
        out-of-bag rows come from groups that it has not seen.
        """
        warm = "trees_" in vars(self)
        matrix = (
            self._encode(X, keep_integers=True)
            if warm
            else self._learn_schema(X, self.categorical_features, keep_integers=True)
        )
        n_rows = matrix.shape[0]
        outputs = self._read_outputs(y, n_rows)
        self._adopt_outputs(outputs.classes, len(outputs.widths))
        weights = row_weights(sample_weight, n_rows)
        sampling = self._sampling(
            n_rows, self._weigh(outputs, weights), group_codes(groups, n_rows)
        )
        seeds = self._plan_members(sampling)
        passed = {name: getattr(self, name) for name in _PASSED_TO_TREES}
        self.estimator_ = self._tree_class(splitter=self._splitter, **passed)
        if len(seeds):
            data = self.schema_, matrix, outputs, sampling
            n_threads = thread_count(self.n_jobs)
            self._grow_trees(
                make_recipe(self.estimator_, *data, alone=False, n_threads=n_threads), seeds
            )
        if self.oob_score:
            self._score_out_of_bag(*self._out_of_bag_sums(matrix), outputs, weights)
        return self

    def _weigh(self, outputs: Outputs, weights: np.ndarray | None) -> np.ndarray | None:
        return weights

    def _sampling(
        self, n_rows: int, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> Sampling:
        if not flag("bootstrap", self.bootstrap) and self.max_samples is not None:
            raise ValueError(
                "`max_samples` cannot be set if `bootstrap=False`. Set bootstrap=True."
            )
        return plan_sampling(
            n_rows, weights, groups, replace=self.bootstrap, max_samples=self.max_samples
        )

    @property
    def estimators_(self) -> list[BaseDecisionTree]:
        """The trees, each as an estimator of its own. Assign a list of them to thin the forest."""
        return self._members

    @estimators_.setter
    def estimators_(self, members: list[BaseDecisionTree]) -> None:
        for name in self._derived_attributes():
            self.__dict__.pop(name, None)
        self.seeds_ = np.array([member.random_state for member in members], np.int64)
        self._adopt_trees(join_trees([member.trees_ for member in members]))

    @cached_property
    def _members(self) -> list[BaseDecisionTree]:
        self._require_fitted("trees_")
        classes = self._classes_by_output
        return [
            self.estimator_.as_member(self.trees_[position], self, classes, random_state=int(seed))
            for position, seed in enumerate(self.seeds_)
        ]

    def _structure(self, position: int) -> TreeStructure:
        criterion = CRITERIA[self.estimator_.criterion]
        return TreeStructure(self.trees_[position], criterion, self._widths, self.schema_.n_levels)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. It flatters columns with many values."""
        self._require_fitted("trees_")

        def of_tree(position: int) -> np.ndarray:
            return self._structure(position).compute_feature_importances()

        each = run_tasks(of_tree, range(len(self.trees_)), thread_count(self.n_jobs))
        return as_shares(np.sum(each, axis=0))

    def apply(self, X: Any) -> np.ndarray:
        """Return the node at which each row ends in each tree, shape (rows, trees)."""
        leaves = self._predictor.leaves(self._encode(X), self.n_jobs)
        leaves -= self.trees_.starts[:-1, NODES]
        return leaves

    def decision_path(self, X: Any) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
        """Return a sparse matrix of the nodes each row passes, and where each tree's begin."""
        leaves = self._predictor.leaves(self._encode(X), self.n_jobs)
        return paths_to(self.trees_, leaves), self.trees_.starts[:, NODES].copy()


class ForestClassifier(AveragingClassifier, Forest):
    """A forest of classification trees."""

    _tree_class = DecisionTreeClassifier
    class_weight: Any
    voting: str

    @property
    def _votes_hard(self) -> bool:
        return self.voting == "hard"

    def _weigh(self, outputs: Outputs, weights: np.ndarray | None) -> np.ndarray | None:
        if one_of("voting", self.voting, ("soft", "hard")) == "hard" and self.n_outputs_ > 1:
            raise ValueError("voting='hard' needs a single output.")
        # Both change the draws: reweighting a drawn sample would leave full trees as they are.
        per_sample = (
            isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample"
        )
        return outputs.weigh("balanced" if per_sample else self.class_weight, weights)


class ForestRegressor(AveragingRegressor, Forest):
    """A forest of regression trees."""

    _tree_class = DecisionTreeRegressor

    def predict_quantiles(
        self, X: Any, quantiles: Any = (0.05, 0.5, 0.95), *, training: tuple[Any, Any] | None = None
    ) -> np.ndarray:
        """Return quantiles of each row's target: shape (rows, quantiles), or (rows,) for one.

        They are those of the targets in the leaves that the row reaches (Meinshausen, 2006). A
        forest keeps no training rows. Fully grown trees, the default, need none; a leaf of unequal
        targets is taken as a normal distribution, unless `training` is the `(X, y)` given to `fit`.
        """
        from ensembla.tree.quantiles import forest_quantiles

        matrix = self._encode(X)
        if self.n_outputs_ > 1:
            raise ValueError("predict_quantiles needs a forest with one target.")
        rows = None if training is None else self._training_rows(training)
        criterion = self.estimator_.criterion
        return forest_quantiles(self._predictor, criterion, matrix, quantiles, rows, self.n_jobs)

    def _training_rows(self, training: tuple[Any, Any]) -> tuple[Any, np.ndarray, Any]:
        """Return the encoded table, its targets, and the rows' weights in each tree in turn."""
        if not isinstance(training, tuple) or len(training) != 2 or "sampling_" not in vars(self):
            raise ValueError("training must be the pair (X, y) that this forest fitted in memory.")
        matrix, n_rows = self._encode(training[0]), self.sampling_.n_rows
        if matrix.shape[0] != n_rows:
            raise ValueError(f"training must be the {n_rows:,} rows given to fit.")
        targets = self._read_outputs(training[1], n_rows).table[:, 0]
        return matrix, targets, map(self.sampling_.weights, self.seeds_)
