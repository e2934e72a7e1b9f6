"""Comparing a graph, in ONNX Runtime, with the model that it stands for."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
import onnx
import onnxruntime
import pandas as pd
from sklearn.base import is_classifier

from ensembla.ensemble.outputs import label_positions
from ensembla.files.onnx.columns import Samples, Table, input_arrays, input_type, unused
from ensembla.files.onnx.graph import Port, Tensor, build
from ensembla.inputs.column import Column
from ensembla.inputs.schema import Schema
from ensembla.inputs.table import is_frame, take_rows

# For probabilities as it stands; for other numbers, times the largest of their column.
TOLERANCE = 1e-4
MOST_ROWS = 1_000
_MADE_UP_ROWS = 200
_SAMPLE_WORDS = "", " with missing values", " with unseen categories"


def make_samples(schema: Schema, X: Any) -> Samples:
    """Return some rows of `X`, or made-up ones; then with gaps, and with unseen text."""
    random = np.random.default_rng(0)

    @cache
    def whole() -> pd.DataFrame:
        if X is None:
            return pd.DataFrame({c.name: _made_up(c, random) for c in schema.columns})
        rows = some_rows(schema.align(X))
        if is_frame(rows):
            return nw.from_native(rows).to_pandas().reset_index(drop=True)
        return pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)

    @cache
    def with_gaps() -> pd.DataFrame:
        return whole().mask(random.random(whole().shape) < 0.2)

    @cache
    def with_unseen() -> pd.DataFrame:
        frame = whole().copy()
        for label, column in zip(frame, schema.columns, strict=True):
            if input_type(column).kind == "O":
                chosen, level = random.random(len(frame)) < 0.2, unused("unseen", column.levels)
                frame[label] = frame[label].astype(object).mask(chosen, level)
        return frame

    def as_in_fit(frame: Callable[[], pd.DataFrame]) -> Callable[[], Any]:
        return frame if schema.named else lambda: frame().to_numpy()

    return list(map(as_in_fit, (whole, with_gaps, with_unseen)))


def some_rows(table: Any) -> Any:
    """Return up to `MOST_ROWS` rows, spread over a table."""
    n_rows = table.shape[0]
    return take_rows(table, np.linspace(0, n_rows - 1, min(n_rows, MOST_ROWS), dtype=np.intp))


def start(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """Load a graph quietly."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


class Trial:
    """What one of a model's methods returns on those samples of a table that it accepts."""

    def __init__(self, model: Any, method: str, table: Table) -> None:
        self._method, self._fields = method, table.fields
        self._gives_codes = method == "predict" and is_classifier(model)
        self._cases, refusals = [], []
        for sample, words in zip(table.samples, _SAMPLE_WORDS, strict=True):
            try:
                with warnings.catch_warnings(action="ignore"):
                    expected = getattr(model, method)(rows := sample())
            except Exception as error:
                refusals.append(error)
                continue
            expected = label_positions(expected, model.classes_) if self._gives_codes else expected
            self._cases.append((rows, _as_matrix(expected), words))
        if not self._cases:
            raise ValueError(
                f"it cannot be checked, since it refuses the rows tried ({refusals[0]}). Give rows "
                "like those it learnt from: to_onnx(model, X), or --check DATA."
            ) from refusals[0]
        self.width: int = self._cases[0][1].shape[1]

    def check(self, answer: Tensor) -> Tensor:
        """Return a twin's answer, unless it differs from the model's own."""
        inputs = {
            field.source: Port(f"in{at}", field.source, field.dtype, (field.width,))
            for at, field in enumerate(self._fields)
        }
        output = Port("out", answer, np.int64 if self._gives_codes else float, (self.width,))
        session = start(build(list(inputs.values()), [output], "trial"))
        for rows, expected, words in self._cases:
            fed = {port.name: _blank(port, len(expected)) for port in inputs.values()}
            for field, values in zip(self._fields, input_arrays(self._fields, rows), strict=True):
                fed[inputs[field.source].name][:, field.position] = values
            compare(self._method, expected, session.run(None, fed)[0], words)
        return answer


class Differs(ValueError):
    """A graph does not give what its model does."""


def compare(method: str, expected: Any, actual: np.ndarray, words: str = "") -> None:
    """Refuse numbers that differ by more than single precision explains, and any other label."""
    expected, actual = _as_matrix(expected), _as_matrix(actual)
    if expected.shape != actual.shape:
        raise Differs(f"in ONNX, its {method} has shape {actual.shape}, not {expected.shape}.")
    same, extent = actual == expected, ""
    if actual.dtype.kind == "f":
        expected = expected.astype(float)
        scale = 1.0 if method == "predict_proba" else np.fmax.reduce(abs(expected), initial=0.0)
        same = np.isclose(actual, expected, 0, TOLERANCE * np.nan_to_num(scale), equal_nan=True)
        extent = f", by up to {abs(actual - expected)[~same].max(initial=0):.3g}"
    if not same.all():
        raise Differs(
            f"in ONNX, its {method} differs from the original's on "
            f"{(~same).any(axis=1).sum()} of {len(same)} rows{words}{extent}."
        )


def _as_matrix(output: Any) -> np.ndarray:
    array = output.toarray() if hasattr(output, "toarray") else np.asarray(output)
    return array.reshape(len(array), -1)


def _blank(port: Port, n_rows: int) -> np.ndarray:
    return np.zeros((n_rows, *port.row_shape), port.dtype)


def _made_up(column: Column, random: np.random.Generator) -> Any:
    if column.levels or column.anchors:
        known = column.levels or column.anchors
        return [known[at] for at in random.integers(len(known), size=_MADE_UP_ROWS)]
    if column.kind == "category":
        return random.choice(["a", "b"], _MADE_UP_ROWS)
    if column.kind == "boolean":
        return random.random(_MADE_UP_ROWS) < 0.5
    if column.kind != "number":
        return [column.decode(seconds) for seconds in random.integers(2**31, size=_MADE_UP_ROWS)]
    # The scale of the column is unknown, so the rows go through several.
    return random.normal(1, 1, _MADE_UP_ROWS) * np.logspace(-2, 3, _MADE_UP_ROWS)
