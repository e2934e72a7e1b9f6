"""A model together with labelled rows that it has not seen. Every diagnostic starts from one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import cleandoc
from textwrap import dedent
from typing import Any, TypeVar

import numpy as np

from ensembla.diagnostics.outcomes import Outcomes
from ensembla.diagnostics.panels import Panel, panel_of
from ensembla.diagnostics.recognition import leaves_rows_out, recognise
from ensembla.ensemble.outputs import label_positions, spread
from ensembla.ensemble.training import count_rows, read_training, take
from ensembla.inputs.parameters import one_of, whole_number

_ROWS_PARAMETERS = """
    model : fitted estimator
    X, y : table and targets
        Rows that the model has not seen or, for a bagged model, the training rows in their order.
    sample_weight : array or None
        How much each row counts.
    rows : "auto", "new" or "out_of_bag"
        What the rows are. With "out_of_bag", each is judged by the members that left it out. "auto"
        recognises training rows, and refuses those that cannot be judged out of bag."""

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_rows(function: Function) -> Function:
    """Put the parameters that all diagnostics share in place of {rows} in a docstring."""
    function.__doc__ = cleandoc(function.__doc__ or "").replace("{rows}", dedent(_ROWS_PARAMETERS))
    return function


@dataclass(frozen=True, eq=False)
class Trial:
    """`truth` holds values, or positions in `classes`, which may be more than the model knows.

    Out of bag, `bag_rows` are the rows' positions in training.
    """

    panel: Panel
    X: Any
    truth: np.ndarray
    weights: np.ndarray
    classes: np.ndarray | None
    bag_rows: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def how(self) -> str:
        """Why the model has not seen the rows."""
        return "held-out" if self.bag_rows is None else "out-of-bag"

    @cached_property
    def unseen(self) -> np.ndarray | None:
        """Out of bag, whether each member left out each row; shape (members, rows)."""
        if self.bag_rows is None:
            return None
        bytes_ = self.panel.model._in_bag_bits[:, self.bag_rows >> 3]
        return (bytes_ >> (self.bag_rows & 7).astype(np.uint8)) & 1 == 0

    @cached_property
    def outcomes(self) -> Outcomes:
        """The model's answers beside the truth."""
        outputs = self.panel.outputs(self.X, self.unseen)
        if self.classes is None:
            predicted = outputs[:, 0]
        else:
            predicted = self._positions[self.panel.decisions(self.X, outputs)]
        outputs = self.widen(outputs)
        return Outcomes(self.truth, outputs, predicted, self.weights, self.classes, self.groups)

    def widen(self, outputs: np.ndarray) -> np.ndarray:
        """Give outputs a column for each of `classes`."""
        if self.classes is None:
            return outputs
        return spread(outputs, self._positions, len(self.classes))

    def take(self, rows: np.ndarray) -> "Trial":
        """Return the trial on some of the rows."""
        return replace(
            self,
            X=take(self.X, rows),
            truth=self.truth[rows],
            weights=self.weights[rows],
            bag_rows=None if self.bag_rows is None else self.bag_rows[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def sample(self, max_rows: int | None, seed: int = 0) -> "Trial":
        """Return the trial on at most this many rows, drawn at random."""
        if max_rows is None or len(self) <= whole_number("max_rows", max_rows, 2):
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), max_rows, False)))

    @cached_property
    def _positions(self) -> np.ndarray:
        assert self.panel.classes is not None
        assert self.classes is not None
        return label_positions(self.panel.classes, self.classes)


def make_trial(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    rows: str = "auto",
    classes: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Trial:
    """Check a user's arguments; see `_ROWS_PARAMETERS`. `classes` default to all that occur."""
    panel = panel_of(model)
    data = read_training(X, y, sample_weight, classify=panel.classes is not None)
    if not len(data):
        raise ValueError("X has no rows.")
    truth = data.y
    if panel.classes is not None and data.classes is not None:
        classes = _all_classes(panel.classes, data.classes) if classes is None else classes
        truth = label_positions(data.classes, classes)[data.codes]
    weights = np.ones(len(data)) if data.weights is None else data.weights
    is_bagged = _what_rows_are(panel, X, truth, rows) == "out_of_bag"
    bag_rows = np.arange(len(data)) if is_bagged else None
    trial = Trial(panel, X, truth, weights, classes, bag_rows, groups)
    counts = weights > 0
    if is_bagged:
        always_drawn = np.bitwise_and.reduce(model._in_bag_bits, axis=0)
        counts &= np.unpackbits(always_drawn, count=len(data), bitorder="little") == 0
    if not counts.any():
        raise ValueError("No row was left out by any member. Fit more members, or pass new rows.")
    return trial if counts.all() else trial.take(np.flatnonzero(counts))


def _what_rows_are(panel: Panel, X: Any, truth: np.ndarray, rows: str) -> str:
    model, name = panel.model, type(panel.model).__name__
    if one_of("rows", rows, ("auto", "new", "out_of_bag")) == "auto":
        rows = recognise(panel, X, truth)
    if rows == "unclear":
        bags = "'out_of_bag' for the training rows in their order, or " * leaves_rows_out(model)
        raise ValueError(
            f"X has as many rows as this {name} learnt from, and its members cannot tell whether "
            f"they are the same. Set rows={bags}'new' for rows that it has not seen."
        )
    if rows == "training":
        bags = ", or exactly the training rows in their order" if leaves_rows_out(model) else ""
        raise ValueError(
            f"X holds rows that this {name} learnt from, which would flatter it. "
            f"Pass rows that it has not seen{bags}. If these are such rows, set rows='new'."
        )
    if rows == "out_of_bag" and not leaves_rows_out(model):
        raise ValueError(f"This {name} has no out-of-bag rows. Pass rows that it has not seen.")
    if rows == "out_of_bag" and count_rows(X) != model.sampling_.n_rows:
        raise ValueError(
            f"rows='out_of_bag' needs the {model.sampling_.n_rows:,} training rows in their order; "
            f"X has {count_rows(X):,}."
        )
    return rows


def _all_classes(known: np.ndarray, found: np.ndarray) -> np.ndarray:
    labels = set(known.tolist())
    new = [label for label in found.tolist() if label not in labels]
    if len(new) == len(found):
        raise ValueError(
            f"y holds {new[:5]}, but the model's classes are {known.tolist()[:5]}. "
            "Spell the labels as in training."
        )
    return np.array([*known.tolist(), *new], dtype=object) if new else known
