"""A whole model as a graph: its inputs, its twin and its outputs."""

import json
from typing import Any

import numpy as np
import onnx
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ensembla import __version__
from ensembla.files.onnx import checking
from ensembla.files.onnx.columns import Table, declare_inputs, feed, unused
from ensembla.files.onnx.formulas import take
from ensembla.files.onnx.graph import Port, build
from ensembla.files.onnx.registry import mirror
from ensembla.files.onnx.twin import Twin
from ensembla.inputs.schema import Schema, learn_schema

_MAX_BYTES = 2**31 - 1


def export(model: Any, X: Any) -> onnx.ModelProto:
    """See `to_onnx`."""
    check_is_fitted(model)
    schema = schema_of(model, X)
    inputs, fields = declare_inputs(schema)
    twin = mirror(model, Table(fields, schema.named, checking.make_samples(schema, X)))
    taken = [port.name for port in inputs]
    outputs = _classes(model, twin, taken) if is_classifier(model) else _numbers(model, twin, taken)
    graph = build(inputs, outputs, type(model).__name__)
    graph.producer_name, graph.producer_version = "ensembla", __version__
    if is_classifier(model):
        classes = [_labels(each).tolist() for each in _classes_by_output(model)]
        listed = classes[0] if len(classes) == 1 else classes
        graph.metadata_props.add(key="classes", value=json.dumps(listed))
    if graph.ByteSize() > _MAX_BYTES:
        raise ValueError("it is past ONNX's limit of 2 GiB. Use fewer or smaller trees.")
    if X is not None:
        _check_whole(model, graph, schema, checking.some_rows(schema.align(X)))
    return graph


def schema_of(model: Any, X: Any) -> Schema:
    """Return the columns that a model takes. A pipeline or a search has to be shown them."""
    if schema := getattr(model, "schema_", None):
        return schema
    if X is None:
        raise ValueError("it does not record a table's columns. If it takes one, give that as X.")
    return learn_schema(X)[0]


def _numbers(model: Any, twin: Twin, taken: list[str]) -> list[Port]:
    n_outputs = getattr(model, "n_outputs_", 1)
    shape = (n_outputs,) if n_outputs > 1 else ()
    predicted = twin.answer("predict").reshape(*shape)
    return [Port(unused("prediction", taken), predicted, float, shape)]


def _classes(model: Any, twin: Twin, taken: list[str]) -> list[Port]:
    classes = _classes_by_output(model)
    shape = (len(classes),) if len(classes) > 1 else ()
    labels, firsts = _labels(np.concatenate(classes)), np.cumsum([0, *map(len, classes[:-1])])
    codes = twin.answer("predict") + firsts if shape else twin.answer("predict")
    ports = [Port(unused("label", taken), take(labels, codes.reshape(*shape)), labels.dtype, shape)]
    if hasattr(model, "predict_proba"):
        shares = twin.answer("predict_proba")
        ports.append(Port(unused("probabilities", taken), shares, float, (len(labels),)))
    return ports


def _classes_by_output(model: Any) -> list[np.ndarray]:
    return model.classes_ if isinstance(model.classes_, list) else [model.classes_]


def _labels(classes: np.ndarray) -> np.ndarray:
    """Return labels as booleans, 64-bit numbers or, failing that, text."""
    if classes.dtype.kind == "O" and not isinstance(classes.flat[0], str):
        classes = np.array(classes.tolist())
    if classes.dtype.kind in "biuf":
        widest = {"b": "?", "f": "f8"}.get(classes.dtype.kind, "i8")
        return classes if classes.dtype == np.uint64 else classes.astype(widest)
    return classes.astype(str).astype(object)


def _check_whole(model: Any, graph: onnx.ModelProto, schema: Schema, rows: Any) -> None:
    predicted = model.predict(rows)
    actual = checking.start(graph).run(None, feed(schema, rows))
    if len(actual) > 1:
        shares = model.predict_proba(rows)
        checking.compare(
            "predict_proba", np.hstack(shares) if type(shares) is list else shares, actual[1]
        )
    checking.compare(
        "predict", _labels(predicted) if is_classifier(model) else predicted, actual[0]
    )
