"""Members of any origin: an estimator fitted anew each round, or the best of a fixed pool."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ensembla.ensemble.members import blame, fit_member, takes_weights
from ensembla.ensemble.outputs import label_positions, member_output
from ensembla.ensemble.training import Training, count_rows
from ensembla.inputs.parameters import draw_seeds, is_whole
from ensembla.rules import adaboost as rules
from ensembla.rules.numbers import tied_for_least
from ensembla.runtime.threads import raise_if_stopped


def member_answers(member: Any, position: int, X: Any, classes: np.ndarray | None) -> np.ndarray:
    """Return a member's value for each row, or its position among `classes`.

    A plain function returns labels or, with two classes, True for the second.
    """
    if hasattr(member, "predict"):
        name, answers = position, member_output(member, position, "predict", X, classes)
    else:
        assert classes is not None
        with blame(name := getattr(member, "__name__", position), member, "predict"):
            labels = np.asarray(member(X))
            is_rule = labels.dtype == bool and len(classes) == 2
            answers = labels.astype(np.intp) if is_rule else label_positions(labels, classes)
    if answers.shape != (count_rows(X),) or not np.isfinite(answers).all():
        raise ValueError(f"Member {name!r} must give one finite answer for each row.")
    return answers


class Refitted:
    """Fits a copy of `estimator` to the weights, or to a sample drawn by them.

    `members[chosen[t]]` is round t's member. Seeds and samples are drawn in scikit-learn's order,
    so that a whole `random_state` gives the same members as there.
    """

    def __init__(self, estimator: Any, data: Training, random_state: Any) -> None:
        self.members: list[Any] = []
        self.chosen: list[int] = []
        self._estimator, self._data = estimator, data
        # AdaBoost.R2 is defined by drawing samples.
        self._resamples = data.classes is None or not takes_weights(estimator)
        self._is_seeded = any(k.split("__")[-1] == "random_state" for k in estimator.get_params())
        seed = draw_seeds(random_state, 1)[0]
        self._random = np.random.RandomState(
            random_state % 2**32 if is_whole(random_state) else seed
        )

    def choose(self, weights: np.ndarray) -> np.ndarray:
        """Add a member for these weights, and return its answers on the training rows."""
        raise_if_stopped()
        data, position = self._data, len(self.members)
        seed = self._random.randint(np.iinfo(np.int32).max) if self._is_seeded else None
        if self._resamples:
            rows = self._random.choice(len(data), len(data), p=weights)
            sample = replace(data, weights=None).take(rows)
        else:
            # A penalised model, such as an SVC, reads weights as numbers of rows.
            sample = replace(data, weights=weights / weights.mean())
        self.members.append(fit_member(self._estimator, position, sample, seed=seed))
        self.chosen.append(position)
        return member_answers(self.members[-1], position, data.X, data.classes)


class Pool:
    """Picks the first of the lowest weighted error. Unfitted classifiers are fitted once."""

    def __init__(self, pool: list[Any], data: Training) -> None:
        self.members = [
            fit_member(member, position, data) if _is_unfitted(member) else member
            for position, member in enumerate(pool)
        ]
        self.chosen: list[int] = []
        self._answers = [
            member_answers(member, position, data.X, data.classes).astype(np.uint16)
            for position, member in enumerate(self.members)
        ]
        self._wrong = [np.flatnonzero(answers != data.codes) for answers in self._answers]

    def choose(self, weights: np.ndarray) -> np.ndarray:
        """Pick a member for these weights, and return its answers on the training rows."""
        raise_if_stopped()
        errors = np.array([weights[wrong].sum() for wrong in self._wrong])
        self.chosen.append(int(tied_for_least(errors).argmax()))
        return self._answers[self.chosen[-1]]


class ModelLearner:
    """Keeps the row weights for a source of members."""

    def __init__(self, source: Refitted | Pool, data: Training, learning_rate: float) -> None:
        self.source, self._data, self._rate = source, data, learning_rate
        self._first_weights = self._weights = weight_shares(data)

    def weights(self) -> np.ndarray:
        return self._weights

    def answers(self, X: Any) -> np.ndarray:
        position = self.source.chosen[-1]
        return member_answers(self.source.members[position], position, X, self._data.classes)


class ClassLearner(ModelLearner):
    """SAMME, where `n_classes` have any weight."""

    def __init__(
        self, source: Refitted | Pool, data: Training, learning_rate: float, n_classes: int
    ) -> None:
        super().__init__(source, data, learning_rate)
        assert data.classes is not None
        self._n_classes, self._totals = n_classes, np.zeros((len(data), len(data.classes)))

    def propose(self) -> float:
        self._voted = self.source.choose(self._weights)
        self._wrong = self._voted != self._data.codes
        return float(rules.weighted_error(self._weights, self._wrong))

    def accept(self, error: float, vote: float) -> float:
        facts = error, self._n_classes, self._rate
        self._weights = rules.next_weights(self._weights, self._wrong, *facts)
        self._totals[np.arange(len(self._totals)), self._voted] += vote
        still_wrong = self._totals.argmax(axis=1) != self._data.codes
        return float(rules.weighted_error(self._first_weights, still_wrong))


class ValueLearner(ModelLearner):
    """AdaBoost.R2."""

    def __init__(self, source: Refitted, data: Training, learning_rate: float, loss: str) -> None:
        super().__init__(source, data, learning_rate)
        self._loss, self._rounding = loss, rounding_of(data.y)

    def propose(self) -> float:
        misses = np.abs(self.source.choose(self._weights) - self._data.y)
        if misses.max() <= self._rounding:
            return 0.0
        self._losses = rules.relative_losses(misses, misses.max(), self._loss)
        return float((self._weights * self._losses).sum())

    def accept(self, error: float, vote: float) -> None:
        if error:
            weights = self._weights * rules.loss_factors(self._losses, self._loss, vote)
            weights = np.maximum(weights / weights.sum(), rules.WEIGHT_FLOOR)
            self._weights = weights / weights.sum()


def weight_shares(data: Training) -> np.ndarray:
    """Return the first row weights, which sum to 1."""
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.max()
    return weights / weights.sum()


def rounding_of(y: np.ndarray) -> float:
    """Return the largest miss that is only rounding."""
    return 1e-12 * float(np.ptp(y)) + 2 * float(np.spacing(np.abs(y).max()))


def _is_unfitted(member: Any) -> bool:
    if not hasattr(member, "fit"):
        return False
    try:
        check_is_fitted(member)
    except NotFittedError:
        return True
    return False
