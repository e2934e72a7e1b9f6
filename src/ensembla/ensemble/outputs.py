"""What a fitted member says about some rows, lined up with the ensemble's classes by label."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ensembla.ensemble.members import blame, describe
from ensembla.ensemble.training import compact_labels, count_rows

# So few texts are quicker to look up one by one.
_FEW_LABELS = 32


def member_output(
    member: Any, name: str | int, method: str, X: Any, classes: np.ndarray | None, **params: Any
) -> np.ndarray:
    """Call one of a member's methods. With `classes`, the result is in their terms:

    - "predict": each row's position in `classes`;
    - "predict_proba": a column per class, 0 for those that the member never saw. A member without
      probabilities gives 1 to the class it predicts;
    - "predict_log_proba": the logarithm of that;
    - "vote": a column per class, with 1 for the one that it predicts;
    - "decision_function": a column per class, or one vector if there are two.
    """
    with blame(name, member, "predict" if method == "vote" else method):
        # Reading a member's tags takes a tenth as long as its answer for one row.
        may_be_numbers = method == "predict" and not hasattr(member, "classes_")
        if classes is None or (may_be_numbers and is_regressor(member)):
            return _unaligned(member, method, X, params)
        return _ALIGNERS[method](member, X, classes, params)


def label_positions(labels: Any, classes: np.ndarray) -> np.ndarray:
    """Return the position of each label among the sorted `classes`."""
    labels = np.asarray(labels).ravel()
    if labels.dtype.kind == "U" and len(labels) > _FEW_LABELS:
        classes = compact_labels(classes)
    if labels.dtype.kind in "iu" and classes.tolist() == list(range(len(classes))):
        if not len(labels) or 0 <= labels.min() <= labels.max() < len(classes):
            return labels.astype(np.intp, copy=False)
    elif labels.dtype.kind != "O" and classes.dtype.kind != "O":
        positions = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        if (classes[positions] == labels).all():
            return positions
    known = {label: position for position, label in enumerate(classes.tolist())}
    try:
        return np.fromiter(map(known.__getitem__, labels.tolist()), np.intp, len(labels))
    except KeyError as error:
        raise ValueError(f"{error.args[0]!r} is not one of the classes {list(known)}.") from None


def all_classes(classes: np.ndarray, fitted: dict[str, Any]) -> np.ndarray:
    """Add to `classes` those that only some already fitted member knows."""
    for name, member in fitted.items():
        known = np.asarray(getattr(member, "classes_", classes))
        if new := set(known.tolist()) - set(classes.tolist()):
            if any(isinstance(label, str) != isinstance(classes[0], str) for label in new):
                raise ValueError(
                    f"{describe(name, member)} was fitted on the labels {known.tolist()}, which "
                    f"are of another type than {classes.tolist()}. Give all the same labels."
                )
            classes = np.union1d(classes, known)
    return classes


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return a column per class, with 1 where a row is of that class."""
    return (codes[:, None] == np.arange(n_classes)).astype(np.float64)


def _unaligned(member: Any, method: str, X: Any, params: dict[str, Any]) -> np.ndarray:
    output = getattr(member, method)(X, **params)
    if isinstance(output, list) and method == "predict_proba":
        # Several yes-or-no labels: keep the chance of each being 1.
        pairs = zip(output, member.classes_, strict=True)
        output = np.column_stack([shares @ (labels == 1) for shares, labels in pairs])
    output = np.asarray(output, dtype=np.float64)
    return output[:, 0] if output.shape[1:] == (1,) else output


def _codes(member: Any, X: Any, classes: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    return label_positions(member.predict(X, **params), classes)


def _vote(member: Any, X: Any, classes: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    return one_hot(_codes(member, X, classes, params), len(classes))


def _shares(member: Any, X: Any, classes: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    if not hasattr(member, "predict_proba"):
        return _vote(member, X, classes, params)
    positions = _known_positions(member, classes)
    shares = np.asarray(member.predict_proba(X, **params))
    if len(positions) == 1:
        # LightGBM and XGBoost give two columns even then.
        shares = np.ones((len(shares), 1))
    elif shares.dtype != np.float64:
        shares = shares / shares.sum(axis=1, keepdims=True, dtype=np.float64)
    return spread(shares, positions, len(classes))


def _log_shares(member: Any, X: Any, classes: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    positions = _known_positions(member, classes)
    with np.errstate(divide="ignore"):
        if len(positions) == 1 or not hasattr(member, "predict_log_proba"):
            return np.log(_shares(member, X, classes, params))
        logs = np.asarray(member.predict_log_proba(X, **params))
    return spread(logs, positions, len(classes), -np.inf)


def _scores(member: Any, X: Any, classes: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    positions = _known_positions(member, classes)
    if len(positions) == 1:
        scores = 2 * one_hot(np.full(count_rows(X), positions[0]), len(classes)) - 1
    else:
        scores = np.asarray(member.decision_function(X, **params), dtype=np.float64)
        if positions.tolist() == list(range(len(classes))):
            return scores
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        # A class that the member never saw ranks below the others, on their scale.
        scores = spread(scores, positions, len(classes), scores.min(axis=1, keepdims=True) - 1)
    return scores[:, 1] if len(classes) == 2 else scores


_ALIGNERS = {
    "predict": _codes,
    "vote": _vote,
    "predict_proba": _shares,
    "predict_log_proba": _log_shares,
    "decision_function": _scores,
}


def spread(columns: np.ndarray, positions: np.ndarray, width: int, fill: Any = 0.0) -> np.ndarray:
    """Move `columns` to `positions` in a table of the given width."""
    if columns.shape[1:] != positions.shape:
        raise ValueError(f"it has {len(positions)} classes, but gave shape {columns.shape}.")
    if positions.tolist() == list(range(width)):
        return columns
    aligned = np.full((len(columns), width), fill, dtype=np.float64)
    aligned[:, positions] = columns
    return aligned


def _known_positions(member: Any, classes: np.ndarray) -> np.ndarray:
    known = np.asarray(getattr(member, "classes_", classes))
    knows_all = known.tolist() == classes.tolist()
    return np.arange(len(classes)) if knows_all else label_positions(known, classes)
