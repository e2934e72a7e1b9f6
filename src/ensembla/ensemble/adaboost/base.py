"""What AdaBoost's classifier and regressor share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from ensembla.ensemble.adaboost.models import member_answers
from ensembla.ensemble.adaboost.probabilities import counted_rows
from ensembla.ensemble.adaboost.rounds import Boosting, Learner, Round
from ensembla.ensemble.adaboost.trees import bin_count, is_shallow_tree
from ensembla.ensemble.meta import MetaEstimator
from ensembla.ensemble.stopping import (
    STOPPING_PARAMETERS,
    Watch,
    drop_weightless,
    read_validation,
    set_up_watch,
)
from ensembla.ensemble.training import Training, read_training
from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.parameters import ParameterError, draw_seeds, flag, real_number, whole_number
from ensembla.rules.adaboost import alpha
from ensembla.runtime.progress import progress_bar
from ensembla.runtime.threads import core_budget, thread_count
from ensembla.tree.decision_tree import BaseDecisionTree
from ensembla.tree.histogram.bins import Bins, choose_bins, count_levels
from ensembla.tree.histogram.growers import Grower
from ensembla.tree.trees import Trees

PARAMETERS = f"""
    n_estimators : int
        The most rounds.
    learning_rate : float
        A factor for each member's vote, and so for the change in the row weights.
    max_depth : int
        The depth of the default members.
    max_bins : int or None
        The most bins of an ordered column, for Ensembla's shallow trees. None tries every cut in
        tables of up to 2,048 rows, and is 255 in larger ones.
    categorical_features : "from_dtype", None, mask, or list of names or positions
        Which columns the default members take as categories. Text columns always are.
    keep_weights : bool
        Whether to record every round's row weights.{STOPPING_PARAMETERS}
    random_state : int, generator or None
        Seeds the members, their samples and the choice of validation rows.
    n_jobs : int or None
        The number of threads; None means all free cores. It does not change the model.
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    estimators_, estimator_errors_ : the member of each round that was kept, and its error ε.
    estimator_weights_ : each member's vote, 2α times the learning rate.
    history_ : a `Round` for each of them.
    stop_reason_ : why the fit ended.
        One of "rounds_used", "perfect_member", "no_better_than_chance", "zero_training_error" and
        "early_stopping".
    validation_loss_ : the loss on the validation rows after each round; empty without any.
"""


class AdaBoost(MetaEstimator):
    """Our shallow trees are in `trees_`. Otherwise round t's member is `members_[chosen_[t]]`."""

    _tree_class: ClassVar[type[BaseDecisionTree]]
    estimator: Any
    n_estimators: int
    learning_rate: float
    max_depth: int
    max_bins: int | None
    categorical_features: Any
    keep_weights: bool
    random_state: Any
    n_jobs: int | None
    verbose: int
    trees_: Trees
    _predictor: Any

    @replacing_fit
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost. A row of weight 0 is as good as absent.

        Early stopping watches `X_val` if it is given, and otherwise rows held out from `X`: whole
        `groups`, if there are any.
        """
        if on_engine := self._read_parameters():
            X = self._learn_schema(X, self.estimator_.categorical_features, keep_integers=True)
        else:
            X = self._describe_input(_compressed(X))
        if X_val is not None:
            X_val = self._encode(X_val) if on_engine else self._align(X_val)
        data = read_training(X, y, sample_weight, groups, classify=is_classifier(self))
        data, given = self._read_targets(
            data, read_validation(data.classes, X_val, y_val, sample_weight_val)
        )
        seed = int(draw_seeds(self.random_state, 1)[0])
        data, watch = set_up_watch(self, drop_weightless(data), given, seed)
        total_weight = len(data) if data.weights is None else data.weights.sum()
        n_classes = 2 if data.codes is None else np.count_nonzero(np.bincount(data.codes))
        boosting = self._plan(int(n_classes), counted_rows(len(data), total_weight), watch)
        if on_engine:
            with self._make_grower(data) as grower:
                self._boost_trees(self._tree_learner(grower, data, boosting), boosting)
        else:
            self._boost_models(data, boosting)
        return self

    @property
    def estimators_(self) -> list[Any]:
        """Each round's member."""
        self._require_fitted("stop_reason_")
        if self._on_engine:
            return self._trees_as_members
        return [self.members_[position] for position in self.chosen_]

    @property
    def history_(self) -> list[Round]:
        """What happened in each round that was kept."""
        members, errors = self.estimators_, self.estimator_errors_
        n_classes = vars(self).get("n_weighted_classes_", 2)
        alphas = [alpha(error, n_classes) for error in errors.tolist()]
        nothing = [None] * (len(members) + 1)
        weights = nothing if self.row_weights_ is None else self.row_weights_
        columns = members, errors.tolist(), alphas, *self._training_record(nothing)
        return list(map(Round, *columns, weights, weights[1:]))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The members' importances, averaged by their votes."""
        importances = [member.feature_importances_ for member in self.estimators_]
        return np.average(importances, axis=0, weights=self.estimator_weights_)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each round."""
        raise NotImplementedError

    def __len__(self) -> int:
        self._require_fitted("stop_reason_")
        return len(self.estimator_weights_)

    def __getitem__(self, position: Any) -> Any:
        return self.estimators_[position]

    def __bool__(self) -> bool:
        return True

    def _read_targets(
        self, data: Training, given: Training | None
    ) -> tuple[Training, Training | None]:
        raise NotImplementedError

    def _plan(self, n_classes: int, n_rows: float, watch: Watch | None) -> Boosting:
        """Set the rounds up for the classes that have weight, and for `counted_rows`."""
        raise NotImplementedError

    def _make_grower(self, data: Training) -> Grower:
        raise NotImplementedError

    def _tree_learner(self, grower: Grower, data: Training, boosting: Boosting) -> Any:
        raise NotImplementedError

    def _model_learner(self, data: Training, boosting: Boosting) -> Any:
        raise NotImplementedError

    def _training_record(self, nothing: list[None]) -> tuple[Any, Any, Any]:
        """Return each round's training error, normaliser and bound."""
        return nothing, nothing, nothing

    @property
    def _on_engine(self) -> bool:
        return "trees_" in vars(self)

    @property
    def _classes(self) -> np.ndarray | None:
        return vars(self).get("classes_")

    def _templates(self) -> list[Any]:
        if self.estimator is not None:
            return [self.estimator]
        choices = {"max_depth": self.max_depth, "categorical_features": self.categorical_features}
        return [self._tree_class(**choices)]

    def _read_parameters(self) -> bool:
        """Set `estimator_` and `learning_rate_`; return whether the histogram grower is used."""
        whole_number("n_estimators", self.n_estimators, 1)
        flag("keep_weights", self.keep_weights)
        self.learning_rate_ = real_number("learning_rate", self.learning_rate, 0, 1e6, "(]")
        self.estimator_ = self._checked_estimator()
        if is_shallow_tree(self.estimator_, self._tree_class):
            return True
        self._refuse_unused("Ensembla's shallow trees", "max_bins", "criterion")
        return False

    def _checked_estimator(self) -> Any:
        if self.estimator is not None:
            self._refuse_unused("the default members", "max_depth", "categorical_features")
        (estimator,) = self._templates()
        kind, is_other = (
            ("classifier", is_regressor) if is_classifier(self) else ("regressor", is_classifier)
        )
        is_model = isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")
        if not is_model or isinstance(estimator, FrozenEstimator) or is_other(estimator):
            raise ParameterError("estimator", f"a {kind} that can be fitted anew", estimator)
        return clone(estimator)

    def _refuse_unused(self, users: str, *names: str) -> None:
        defaults = vars(type(self)())
        for name in defaults.keys() & names:
            if not np.array_equal(getattr(self, name), defaults[name]):
                raise ValueError(f"{name} is only for {users}; leave it at {defaults[name]!r}.")

    def _choose_bins(self, data: Training, n_planes: int) -> Bins:
        most = bin_count(self.max_bins, len(data), self.n_features_in_, n_planes)
        level_counts = count_levels(data.X, self.schema_.n_levels)
        return choose_bins(data.X, level_counts, most, thread_count(self.n_jobs))

    def _boost_trees(self, learner: Any, boosting: Boosting) -> None:
        """Run the rounds over a `TreeLearner`, whose rows may be anywhere."""
        self._run(learner, boosting)
        self.trees_ = learner.trees()[: boosting.n_kept]
        # Made now, since scikit-learn requires that `predict` leaves an estimator unchanged.
        _ = self._predictor

    def _boost_models(self, data: Training, boosting: Boosting) -> None:
        # The weights are AdaBoost's own, so members get them without having asked.
        with config_context(enable_metadata_routing=False), core_budget(thread_count(self.n_jobs)):
            learner = self._model_learner(data, boosting)
            self._run(learner, boosting)
        self.chosen_ = np.array(learner.source.chosen[: boosting.n_kept], np.int64)
        is_pool = self.estimator_ is None
        self.members_ = learner.source.members[: None if is_pool else boosting.n_kept]

    def _run(self, learner: Learner, boosting: Boosting) -> None:
        with progress_bar("Boosting", self.n_estimators, self.verbose) as advance:
            reason = boosting.run(learner, self.n_estimators, self.keep_weights, advance)
        self.stop_reason_, n_kept = reason.value, boosting.n_kept
        self.estimator_errors_ = np.array(boosting.errors[:n_kept])
        self.estimator_weights_ = np.array(boosting.votes[:n_kept])
        self.validation_loss_ = np.array(boosting.watch.losses if boosting.watch else [])
        kept_weights = boosting.row_weights[: n_kept + 1]
        self.row_weights_ = np.array(kept_weights) if kept_weights else None

    @cached_property
    def _trees_as_members(self) -> list[BaseDecisionTree]:
        classes = [] if self._classes is None else [self._classes]
        trees = (self.trees_[position] for position in range(len(self)))
        return [self.estimator_.as_member(tree, self, classes) for tree in trees]

    def _member_answers(self, X: Any) -> Iterator[np.ndarray]:
        """Yield each round's answers. A member that a pool gave several times is asked once."""
        uses = np.bincount(self.chosen_)
        remembered: dict[int, np.ndarray] = {}
        for position in self.chosen_.tolist():
            answers = remembered.get(position)
            if answers is None:
                answers = member_answers(self.members_[position], position, X, self._classes)
            if uses[position] > 1:
                remembered[position] = answers
            yield answers


def _compressed(X: Any) -> Any:
    """Convert a sparse table once, where every member would have to."""
    return X.tocsr() if scipy.sparse.issparse(X) and X.format != "csc" else X
