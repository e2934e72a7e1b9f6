"""Voting: members of different kinds, combined by a count, a mean or a median."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if

from ensembla.ensemble.calibration import (
    CALIBRATIONS,
    Calibration,
    calibration_source,
    learn_calibration,
)
from ensembla.ensemble.members import describe
from ensembla.ensemble.named import NamedEnsemble
from ensembla.ensemble.out_of_fold import covered_rows, fit_out_of_fold
from ensembla.ensemble.outputs import all_classes, label_positions, one_hot
from ensembla.ensemble.training import Training
from ensembla.ensemble.weighting import given_weights, learn_weights, weighted_median
from ensembla.inputs.estimator import replacing_fit
from ensembla.inputs.parameters import ParameterError, flag, one_of
from ensembla.rules import vote
from ensembla.runtime.backend import lazy_on_partitions


class Voting(NamedEnsemble):
    """What the voting classifier and regressor share."""

    voting: str
    weights: Any
    prefit: bool
    cv: Any
    verbose: bool | int
    learned_weights_: np.ndarray | None

    @property
    def weights_(self) -> np.ndarray:
        """The weight of each of `estimators_`. Given weights can be changed without a refit."""
        self._require_fitted()
        if not self._learns_weights():
            return self._given_weights(self.estimator_names_)
        if self.learned_weights_ is None:
            raise ValueError("weights='auto' was set after fit; call fit again to learn them.")
        return self.learned_weights_

    def _is_prefit(self) -> bool:
        return self.prefit is True or self.prefit is np.True_

    def _learns_weights(self) -> bool:
        return isinstance(self.weights, str) and self.weights == "auto"

    def _given_weights(self, names: Sequence[str]) -> np.ndarray:
        positions = {name: position for position, (name, _) in enumerate(self.estimators)}
        weights = given_weights(self.weights, len(positions))[[positions[name] for name in names]]
        if not weights.any():
            raise ValueError("At least one member that is not dropped needs a positive weight.")
        return weights

    def _check_parameters(self) -> None:
        flag("prefit", self.prefit)
        self._check_members()
        if not self._learns_weights():
            self._given_weights(list(self._active()))

    def _fit_members(
        self, data: Training, methods: Sequence[str | None], fit_params: dict[str, Any]
    ) -> tuple[list[Any], Training]:
        """Set `estimators_`; return their out-of-fold outputs, and the rows that these are for."""
        members = self._members(methods, data, fit_params)
        fitted, outputs = fit_out_of_fold(members, data, self.cv, self.n_jobs, self.verbose)
        self.estimators_, self.estimator_names_ = fitted, [member.name for member in members]
        if methods[0] is None:
            return outputs, data
        rows = covered_rows(outputs, data.weights)
        return [output[rows] for output in outputs], data.take(rows)


class VotingClassifier(ClassifierMixin, Voting):
    """A hard or soft vote of any classifiers.

    Parameters
    ----------
    estimators : list of (name, classifier or "drop")
        The members, of any library.
    voting : "hard" or "soft"
        Count the predicted classes, or average the probabilities.
    weights : one non-negative number per member, None or "auto"
        "auto" learns the weights of least Brier score from out-of-fold predictions.
    tie_break : rule, class or list of classes
        Settles a tied hard vote: "first_member" (the earliest member that backs a tied class),
        "heaviest_member", "first_class", "last_class", or the classes to prefer.
    calibrate : None, "sigmoid" or "isotonic"
        Calibrate each member on out-of-fold predictions before it votes.
    prefit : bool
        Take the members as already fitted. `calibrate` and `weights="auto"` then learn from the
        rows given to `fit`, which the members must not have seen.
    cv : int, splitter, list of (train, test) or "oob"
        The folds for `calibrate` and `weights="auto"`; five by default.
    n_jobs : int or None
        The number of cores; None is all of them.
    flatten_transform : bool
        Whether a soft vote's `transform` is (rows, members * classes) or (members, rows, classes).
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    estimators_, named_estimators_, estimator_names_ : the fitted members, and their names.
    classes_ : every label in `y` or known to a member that was already fitted.
    weights_ : the weight of each fitted member.
    calibrations_ : one `Calibration` per member, or None.
    """

    tie_break: Any
    calibrate: str | None
    flatten_transform: bool

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        voting: str = "hard",
        weights: Any = None,
        tie_break: Any = "first_member",
        calibrate: str | None = None,
        prefit: bool = False,
        cv: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    @replacing_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. Rows of one of the `groups` stay together in any folds and bags."""
        self._check_parameters()
        data = self._read_training(X, y, sample_weight, groups)
        assert data.classes is not None
        self.classes_ = all_classes(data.classes, self._already_fitted())
        codes = label_positions(data.classes, self.classes_)[data.codes]
        data = replace(data, classes=self.classes_, codes=codes)
        self._tie_rule()

        methods = [self._out_of_fold_method(member) for member in self._templates()]
        outputs, held_out = self._fit_members(data, methods, fit_params)
        assert held_out.codes is not None
        self.calibrations_: list[Calibration] | None = None
        if self.calibrate is not None:
            self.calibrations_ = [
                learn_calibration(
                    self.calibrate, str(method), out, held_out.codes, held_out.weights
                )
                for method, out in zip(methods, outputs, strict=True)
            ]
            outputs = list(map(Calibration.apply, self.calibrations_, outputs))
        self.learned_weights_ = self._learn_weights(outputs, held_out)
        return self

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Return the class that wins the vote."""
        if self.voting == "soft":
            winners = self.predict_proba(X).argmax(axis=1)
        else:
            codes, weights = self._weighted_ballots(X, soft=False)
            winners = vote.hard_vote(codes, len(self.classes_), weights, self._tie_rule())
        return self.classes_[winners]

    def _is_soft(self) -> bool:
        if self.voting == "hard":
            raise AttributeError("predict_proba is not available when voting='hard'")
        return True

    @available_if(_is_soft)
    @lazy_on_partitions
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the weighted mean of the members' probabilities."""
        return vote.soft_vote(*self._weighted_ballots(X, soft=True))

    def vote_shares(self, X: Any) -> np.ndarray:
        """Return the share of the members' weight that predicts each class."""
        codes, weights = self._weighted_ballots(X, soft=False)
        return vote.vote_shares(codes, len(self.classes_), weights)

    def transform(self, X: Any) -> np.ndarray:
        """Return each member's class, as its position in `classes_`, or its probabilities."""
        self._require_fitted()
        ballots = self._ballots(X, self.voting == "soft", np.ones(len(self.estimators_), bool))
        stacked = self.voting == "soft" and not self.flatten_transform
        return np.array(ballots) if stacked else np.column_stack(ballots)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        self._require_fitted()
        if self.voting == "soft" and not self.flatten_transform:
            raise ValueError(
                "get_feature_names_out is not supported when `voting='soft'` and "
                "`flatten_transform=False`."
            )
        widths = [len(self.classes_) if self.voting == "soft" else 1] * len(self.estimators_)
        return np.array(self._output_names(widths, input_features), dtype=object)

    @property
    def le_(self) -> LabelEncoder:
        """Turns the positions that `transform` gives into labels."""
        return LabelEncoder().fit(self.classes_)

    def _check_parameters(self) -> None:
        one_of("voting", self.voting, ("hard", "soft"))
        one_of("calibrate", self.calibrate, (None, *CALIBRATIONS))
        flag("flatten_transform", self.flatten_transform)
        super()._check_parameters()
        if self.voting == "soft" and self.calibrate is None:
            self._require_probabilities(self._active())

    @staticmethod
    def _require_probabilities(members: dict[str, Any]) -> None:
        for name, member in members.items():
            if not hasattr(member, "predict_proba"):
                raise ValueError(
                    f"{describe(name, member)} has no predict_proba, which a soft vote needs. "
                    "Set calibrate='sigmoid' to give it probabilities, or use voting='hard'."
                )

    def _tie_rule(self) -> str | list[int]:
        if isinstance(self.tie_break, str) and self.tie_break in vote.TIE_RULES:
            return self.tie_break
        try:
            return label_positions(np.array(self.tie_break, dtype=object), self.classes_).tolist()
        except (TypeError, ValueError):
            expected = f"one of {vote.TIE_RULES} or of the classes {self.classes_.tolist()}"
            raise ParameterError("tie_break", expected, self.tie_break) from None

    def _out_of_fold_method(self, member: Any) -> str | None:
        if self.calibrate is not None:
            return calibration_source(member)
        if not self._learns_weights():
            return None
        return "predict_proba" if self.voting == "soft" else "vote"

    def _learn_weights(self, shares: list[np.ndarray], held_out: Training) -> np.ndarray | None:
        if not self._learns_weights():
            return None
        assert held_out.codes is not None
        n_classes = len(self.classes_)
        if self.voting == "hard":
            shares = [one_hot(output.argmax(axis=1), n_classes) for output in shares]
        return learn_weights(shares, one_hot(held_out.codes, n_classes), held_out.weights)

    def _weighted_ballots(self, X: Any, soft: bool) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the ballots and weights of the members that count."""
        weights = self.weights_
        counts = weights > 0
        return self._ballots(X, soft, counts), weights[counts]

    def _ballots(self, X: Any, soft: bool, asked: np.ndarray) -> list[np.ndarray]:
        """Return the probabilities, or else the class codes, of the members that are `asked`."""
        if self.calibrations_ is not None:
            sources = [calibration.source for calibration in self.calibrations_]
        else:
            sources = ["predict_proba" if soft else "predict"] * len(asked)
            if soft:
                named = zip(self.estimator_names_, self.estimators_, strict=True)
                self._require_probabilities(dict(named))
        methods = [source if ask else None for source, ask in zip(sources, asked, strict=True)]
        outputs = self._ask_members(self._align(X), methods, self.classes_)
        positions = np.flatnonzero(asked).tolist()
        if self.calibrations_ is None:
            return [outputs[position] for position in positions]
        shares = [self.calibrations_[position].apply(outputs[position]) for position in positions]
        return shares if soft else [member_shares.argmax(axis=1) for member_shares in shares]


class VotingRegressor(RegressorMixin, Voting):
    """The weighted mean or median of any regressors.

    Parameters
    ----------
    estimators : list of (name, regressor or "drop")
        The members, of any library.
    voting : "mean" or "median"
        How their predictions are combined.
    weights : one non-negative number per member, None or "auto"
        "auto" learns the weights whose mean has the least squared error out of fold.
    prefit, cv, n_jobs, verbose : as in `VotingClassifier`.

    Attributes
    ----------
    estimators_, named_estimators_, estimator_names_ : the fitted members, and their names.
    """

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        voting: str = "mean",
        weights: Any = None,
        prefit: bool = False,
        cv: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    @replacing_fit
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. Rows of one of the `groups` stay together in any folds and bags."""
        one_of("voting", self.voting, ("mean", "median"))
        self._check_parameters()
        data = self._read_training(X, y, sample_weight, groups)
        learns = self._learns_weights()
        methods = ["predict" if learns else None] * len(self._active())
        outputs, held_out = self._fit_members(data, methods, fit_params)
        self.learned_weights_ = None
        if learns:
            self.learned_weights_ = learn_weights(outputs, held_out.y, held_out.weights)
        return self

    @lazy_on_partitions
    def predict(self, X: Any) -> np.ndarray:
        """Return the weighted mean or median of the members' predictions."""
        weights = self.weights_
        methods = ["predict" if weight > 0 else None for weight in weights]
        outputs = self._ask_members(self._align(X), methods, None)
        outputs = [output for output in outputs if output is not None]
        if self.voting == "median":
            return weighted_median(np.array(outputs), weights[weights > 0])
        return vote.soft_vote(outputs, weights[weights > 0])

    def transform(self, X: Any) -> np.ndarray:
        """Return one column of predictions per member."""
        X = self._align(X)
        return np.column_stack(self._ask_members(X, ["predict"] * len(self.estimators_), None))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        self._require_fitted()
        names = self._output_names([1] * len(self.estimators_), input_features)
        return np.array(names, dtype=object)
