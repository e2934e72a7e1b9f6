"""Fitting and asking a bag of any model; `bagging.py` holds the two public classes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from ensembla.ensemble.bag_tasks import BagAnswer, BagFit, Bags, Question, draw_columns
from ensembla.ensemble.bagged import Bagged
from ensembla.ensemble.dispatch import dispatch
from ensembla.ensemble.error_curve import add_up_out_of_bag
from ensembla.ensemble.members import is_pairwise, takes_weights
from ensembla.ensemble.meta import MetaEstimator
from ensembla.ensemble.training import Training, compact_labels, count_rows
from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.outputs import Outputs, read_outputs
from ensembla.inputs.parameters import ParameterError, count_or_share, flag
from ensembla.inputs.schema import Matrix, Schema
from ensembla.inputs.table import is_frame
from ensembla.inputs.targets import group_codes, row_weights
from ensembla.kernels.nodes import COLUMN_SHIFT
from ensembla.runtime.backend import lazy_on_partitions, using
from ensembla.runtime.threads import even_slices, thread_count
from ensembla.tree.decision_tree import BaseDecisionTree
from ensembla.tree.predict import Predictor
from ensembla.tree.recipe import make_recipe
from ensembla.tree.sampling import plan_sampling

# Members are asked in waves, so that about this many numbers wait to be added at any time.
_NUMBERS_PER_WAVE = 2**24
_ROWS_WORTH_THREADS = 2_000
# Worker processes take ten milliseconds to answer, which is long for a few rows.
_ROWS_WORTH_WORKERS = 32

Answers = Iterator[tuple[Any, np.ndarray]]


class Bagging(MetaEstimator, Bagged):
    """Our trees are grown by the forest engine into `trees_`; other members are in `members_`."""

    _tree_class: ClassVar[type[BaseDecisionTree]]
    estimator: Any
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    members_: list[Any]
    estimators_features_: list[np.ndarray]

    @replacing_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit each member on its own sample.

        A row of weight 0 is as good as absent. With `groups`, whole groups are drawn, so
        out-of-bag rows come from groups that the member has not seen.
        """
        params = self._member_params("fit", "fit", fit_params)
        X = self._read_input(X)
        n_rows = count_rows(X)
        outputs = self._read_targets(y, n_rows)
        weights, groups = row_weights(sample_weight, n_rows), group_codes(groups, n_rows)
        class_weight = getattr(self.estimator_, "class_weight", None) if self._on_engine else None
        sampling = plan_sampling(
            n_rows,
            outputs.weigh(class_weight, weights),
            groups,
            replace=flag("bootstrap", self.bootstrap),
            max_samples=self.max_samples,
            strata=self._strata(outputs),
        )
        seeds = self._plan_members(sampling)
        if len(seeds) and self._on_engine:
            self._add_trees(X, outputs, seeds)
        elif len(seeds):
            self._add_members(_as_training(X, outputs, groups), seeds, params)
        if self.oob_score:
            sums, counts, errors = add_up_out_of_bag(self._oob_answers(X), outputs, weights)
            self._score_out_of_bag(sums, counts, outputs, weights)
            self.oob_error_curve_ = errors
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members. Each reads the columns in `estimators_features_`."""
        self._require_fitted("seeds_")
        return self._trees_as_members if self._on_engine else self.members_

    @lazy_on_partitions
    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the members' mean, or each row's first most probable class."""
        return self._decide(self._mean_output(X, "predict", params))

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how scikit-learn's metadata routing reaches the members."""
        mapping = MethodMapping()
        for caller in ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function"):
            mapping.add(caller=caller, callee=self._callee(caller))
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self._templates()[0], method_mapping=mapping)

    @property
    def _on_engine(self) -> bool:
        return type(self.estimator_) is self._tree_class

    @property
    def _classes(self) -> np.ndarray | None:
        return vars(self).get("classes_")

    def _templates(self) -> list[Any]:
        return [self._tree_class() if self.estimator is None else self.estimator]

    def _strata(self, outputs: Outputs) -> np.ndarray | None:
        return None

    def _callee(self, caller: str) -> str:
        """Name the members' method that one of ours stands on."""
        return caller

    def _question(self, X: Any, caller: str, params: dict[str, Any]) -> Question:
        callee = self._callee(caller)
        method = "vote" if callee == "predict" and is_classifier(self) else callee
        return Question(X, method, self._classes, self._member_params(caller, callee, params))

    def _member_params(self, caller: str, callee: str, params: dict[str, Any]) -> dict[str, Any]:
        return dict(self._route(caller, params)["estimator"][callee]) if params else {}

    def _read_input(self, X: Any) -> Any:
        """Set `estimator_` and the schema; return `X` as the members read it."""
        estimator = self._checked_estimator()
        warm = "seeds_" in vars(self)
        if warm and type(estimator) is not type(self.estimator_):
            raise ValueError("With warm_start, estimator must be of the same class as before.")
        self.estimator_: Any = clone(estimator)
        if not self._on_engine:
            return self._align(X) if warm else self._describe_input(X)
        return self._encode(X) if warm else self._learn_schema(X, estimator.categorical_features)

    def _checked_estimator(self) -> Any:
        (estimator,) = self._templates()
        fits = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        if not fits or isinstance(estimator, type | FrozenEstimator):
            raise ParameterError("estimator", "a model that can be fitted anew", estimator)
        kind = "classifier" if is_classifier(self) else "regressor"
        if (is_regressor if is_classifier(self) else is_classifier)(estimator):
            raise ParameterError("estimator", f"a {kind}", estimator)
        return estimator

    def _read_targets(self, y: Any, n_rows: int) -> Outputs:
        outputs = read_outputs(
            y, n_rows, as_classes=is_classifier(self), several=is_regressor(self)
        )
        self._adopt_outputs(outputs.classes, len(outputs.widths))
        return outputs

    def _draw_columns(self, seeds: np.ndarray, distinct: bool) -> list[np.ndarray]:
        n_columns = 0 if self.schema_ is None else self.n_features_in_
        n_drawn = count_or_share("max_features", self.max_features, n_columns)
        with_replacement = flag("bootstrap_features", self.bootstrap_features)
        if not n_columns or is_pairwise(self.estimator_):
            if with_replacement or self.max_features != 1.0:
                raise ValueError("Columns can be drawn only from a table that is not a kernel.")
            n_drawn = n_columns
        if n_drawn > n_columns:
            raise ValueError(f"max_features must be <= n_features ({n_columns}); got {n_drawn}.")
        drawn = [draw_columns(seed, n_columns, n_drawn, with_replacement) for seed in seeds]
        return list(map(np.unique, drawn)) if distinct and with_replacement else drawn

    def _add_trees(self, matrix: Matrix, outputs: Outputs, seeds: np.ndarray) -> None:
        columns = self._draw_columns(seeds, distinct=True)
        allowed = np.zeros((len(seeds), self.n_features_in_), bool)
        for mask, chosen in zip(allowed, columns, strict=True):
            mask[chosen] = True
        recipe = make_recipe(
            self.estimator_,
            *(self.schema_, matrix, outputs, self.sampling_),
            alone=False,
            n_threads=thread_count(self.n_jobs),
            n_columns=count_or_share("max_features", self.max_features, self.n_features_in_),
        )
        self._grow_trees(recipe, seeds, None if allowed.all() else allowed)
        self.estimators_features_ = vars(self).get("estimators_features_", []) + columns

    def _add_members(self, data: Training, seeds: np.ndarray, params: dict[str, Any]) -> None:
        earlier = vars(self).get("members_", [])
        # A frame cannot hold a column twice.
        drawn = self._draw_columns(seeds, distinct=is_frame(data.X))
        tasks = [
            BagFit(self.estimator_, len(earlier) + i, seed, self._counts(seed), cols)
            for i, (seed, cols) in enumerate(zip(seeds.tolist(), drawn, strict=True))
        ]
        data = replace(data, weights=self.sampling_.row_multipliers)
        bags = Bags(data, takes_weights(self.estimator_), params)
        members, columns = zip(*dispatch(tasks, bags, self.n_jobs, self.verbose), strict=True)
        self.members_ = [*earlier, *members]
        self.estimators_features_ = [*vars(self).get("estimators_features_", []), *columns]

    def _counts(self, seed: int) -> np.ndarray:
        counts = self.sampling_.counts(seed)
        return counts.astype(np.min_scalar_type(counts.max()))

    def _means(self, X: Any) -> np.ndarray:
        return self._mean_output(X, "predict", {})

    def _mean_output(self, X: Any, caller: str, params: dict[str, Any]) -> np.ndarray:
        self._require_fitted("seeds_")
        if self._on_engine and not params:
            return super()._means(X)
        answers = self._answers(self._question(self._align(X), caller, params))
        return sum((output for _, output in answers), np.zeros(1)) / len(self)

    def _answers(self, question: Question, out_of_bag: bool = False) -> Answers:
        """Yield each member's (rows, output) in order: for all rows, or those it has not seen."""
        members, columns = self.estimators_, self.estimators_features_
        numbers = len(self) * count_rows(question.X) * sum(self._widths)
        most_waves = -(-len(self) // thread_count(self.n_jobs))
        enough_rows = _ROWS_WORTH_THREADS if self.n_jobs is None else _ROWS_WORTH_WORKERS
        for wave in even_slices(len(self), min(numbers // _NUMBERS_PER_WAVE + 1, most_waves)):
            tasks = [
                BagAnswer(self.estimator_, i, members[i], columns[i], self._rows(i, out_of_bag))
                for i in range(len(self))[wave]
            ]
            if count_rows(question.X) < enough_rows:
                outputs = [task(question) for task in tasks]
            else:
                with using(None):  # The members are here, and only fits are worth sending.
                    outputs = dispatch(tasks, question, self.n_jobs)
            yield from zip((task.rows for task in tasks), outputs, strict=True)

    def _rows(self, position: int, out_of_bag: bool) -> Any:
        seed = self.seeds_[position]
        return np.flatnonzero(self.sampling_.out_of_bag(seed)) if out_of_bag else None

    def _oob_answers(self, X: Any) -> Answers:
        if not self._on_engine:
            yield from self._answers(self._question(X, "predict", {}), out_of_bag=True)
            return
        matrix = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X.tocsr()
        for position in range(len(self)):
            rows, tree = self._rows(position, out_of_bag=True), self.trees_[position]
            yield rows, Predictor(tree, hard=self._votes_hard).sums(matrix[rows], self.n_jobs)

    @cached_property
    def _trees_as_members(self) -> list[BaseDecisionTree]:
        return list(map(self._tree_as_member, range(len(self))))

    def _tree_as_member(self, position: int) -> BaseDecisionTree:
        """The engine's trees test columns of the whole table; a member knows only its own."""
        tree, columns = self.trees_[position], self.estimators_features_[position]
        nodes = tree.nodes.copy()
        renumbered = np.where(tree.is_leaf, 0, np.searchsorted(columns, tree.columns))
        nodes["test"] = nodes["test"] % (1 << COLUMN_SHIFT) + (renumbered << COLUMN_SHIFT)
        seed = int(self.seeds_[position])
        member = self.estimator_.as_member(
            replace(tree, nodes=nodes), self, self._classes_by_output, random_state=seed
        )
        if len(columns) < self.n_features_in_:
            schema = Schema(tuple(self.schema_.columns[c] for c in columns), self.schema_.named)
            member._adopt_schema(schema, hasattr(self, "feature_names_in_"))
        return member


def _as_training(X: Any, outputs: Outputs, groups: np.ndarray | None) -> Training:
    if outputs.classes:
        classes, codes = outputs.classes[0], outputs.codes()
        return Training(X, compact_labels(classes)[codes], classes, codes, groups=groups)
    y = outputs.table if len(outputs.widths) > 1 else outputs.table[:, 0]
    return Training(X, y, groups=groups)
