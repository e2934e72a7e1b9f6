"""Early stopping, for both boosting families: which rows are held out, and when to stop."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ensembla.ensemble.outputs import label_positions
from ensembla.ensemble.training import Training, count_rows, read_training
from ensembla.inputs.parameters import flag, real_number, whole_number
from ensembla.inputs.targets import weigh_classes

STOPPING_PARAMETERS = """
    early_stopping : bool or "auto"
        Whether to stop once the loss on validation rows no longer falls, and keep the best round.
        "auto" does so if `fit` is given `X_val`, or `n_iter_no_change` is set.
    validation_fraction : float
        The share of the rows, or of the `groups`, held out when there is no `X_val`.
    n_iter_no_change : int or None
        How many rounds without progress end the fit; None means 20.
    tol : float
        Progress is a fall in the validation loss by more than this share of it."""

_DEFAULT_PATIENCE = 20


@dataclass(eq=False)
class Watch:
    """Follows the loss on the validation rows `data`, round by round."""

    data: Training
    patience: int
    tolerance: float
    losses: list[float] = field(default_factory=list)
    _bar: float = np.inf
    _waited: int = 0

    def should_stop(self, row_losses: np.ndarray) -> bool:
        """Record one more round, and return whether it is the last."""
        self.losses.append(float(np.average(row_losses, weights=self.data.weights)))
        self._waited += 1
        if self.losses[-1] < self._bar:
            self._bar, self._waited = self.losses[-1] * (1 - self.tolerance), 0
        return self._waited >= self.patience

    @property
    def rounds_left(self) -> int:
        """The number of rounds that will be run even if none makes progress."""
        return self.patience - self._waited

    @property
    def best_round(self) -> int:
        """The number of rounds that gave the lowest loss."""
        return int(np.argmin(self.losses)) + 1


def drop_weightless(data: Training) -> Training:
    """Leave out the rows of weight 0."""
    if data.weights is None or data.weights.all():
        return data
    return data.take(np.flatnonzero(data.weights))


def weigh_by_class(
    class_weight: Any, data: Training, given: Training | None
) -> tuple[Training, Training | None]:
    """Apply `class_weight` to the training rows, and to the user's validation rows."""

    def weighed(rows: Training) -> Training:
        assert rows.classes is not None
        assert rows.codes is not None
        return replace(
            rows, weights=weigh_classes(class_weight, rows.classes, rows.codes, rows.weights)
        )

    return weighed(data), None if given is None else weighed(given)


def read_validation(
    classes: np.ndarray | None, X_val: Any, y_val: Any, sample_weight_val: Any
) -> Training | None:
    """Check the user's validation set, and number its labels as in training."""
    if X_val is None and y_val is None and sample_weight_val is None:
        return None
    if X_val is None or y_val is None or count_rows(X_val) == 0:
        raise ValueError("A validation set needs both X_val and y_val, with at least one row.")
    try:
        data = read_training(X_val, y_val, sample_weight_val, classify=classes is not None)
        codes = None if classes is None else label_positions(data.y, classes)
    except ValueError as error:
        raise ValueError(f"In the validation set: {error}") from None
    return Training(data.X, data.y, classes, codes, data.weights)


def stopping_rule(model: Any, has_rows: bool) -> tuple[float, int, float] | None:
    """Return the share to hold out, the patience and the tolerance; None if `model` runs on.

    `has_rows` says whether the user gave a validation set.
    """
    patience = _DEFAULT_PATIENCE if model.n_iter_no_change is None else model.n_iter_no_change
    patience = whole_number("n_iter_no_change", patience, 1)
    share = real_number("validation_fraction", model.validation_fraction, 0, 1, "()")
    tolerance = real_number("tol", model.tol, 0, 1, "[)")
    if isinstance(model.early_stopping, str) and model.early_stopping == "auto":
        stops = has_rows or model.n_iter_no_change is not None
    else:
        stops = flag("early_stopping", model.early_stopping)
    if has_rows and not stops:
        raise ValueError("X_val serves early stopping, but early_stopping is False.")
    return (share, patience, tolerance) if stops else None


def set_up_watch(
    model: Any, data: Training, given: Training | None, seed: int
) -> tuple[Training, Watch | None]:
    """Return the rows to learn from and, if `model` stops early, the watch over the others."""
    rule = stopping_rule(model, given is not None)
    if rule is None:
        return data, None
    share, patience, tolerance = rule
    if given is None:
        held = _hold_out(data, share, np.random.default_rng(seed))
        data, given = data.take(np.flatnonzero(~held)), data.take(np.flatnonzero(held))
    return data, Watch(given, patience, tolerance)


def _hold_out(data: Training, share: float, random: np.random.Generator) -> np.ndarray:
    """Mark whole groups, or else a share of each class. Every class keeps rows to learn from."""
    codes = np.zeros(len(data), np.intp) if data.codes is None else data.codes
    counts = np.bincount(codes)
    if data.groups is None:
        shuffled = random.permutation(len(data))
        order = shuffled[np.argsort(codes[shuffled], kind="stable")]
        ranks = np.empty(len(data), np.intp)
        ranks[order] = np.arange(len(data)) - np.repeat(np.cumsum(counts) - counts, counts)
        held = ranks < np.minimum(np.ceil(share * counts), counts - 1)[codes]
    else:
        groups = random.permutation(np.unique(data.groups))
        held = np.isin(data.groups, groups[: min(len(groups) - 1, round(share * len(groups)) or 1)])
        is_lost = np.bincount(codes[~held], minlength=len(counts)) == 0
        held &= ~np.isin(data.groups, data.groups[is_lost[codes]])
    if not held.any():
        raise ValueError(
            "There are too few samples or groups to hold any out for early stopping. "
            "Pass X_val and y_val, or set early_stopping=False."
        )
    return held
