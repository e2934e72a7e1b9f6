"""Models that skl2onnx converts."""

import warnings
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import onnx
import sklearn.linear_model
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ensembla.files.onnx.checking import Differs, Trial
from ensembla.files.onnx.columns import TEXT, Field, Table, side_by_side
from ensembla.files.onnx.formulas import look_up
from ensembla.files.onnx.graph import OPSETS, Tensor, embed
from ensembla.files.onnx.twin import Twin

# skl2onnx 1.20 imports these, and scikit-learn 1.10 no longer has them.
_WITHDRAWN = "PassiveAggressiveClassifier", "PassiveAggressiveRegressor"


class Converted(Twin):
    def answer(self, method: str) -> Tensor:
        return convert(self.model, method, self.table)[0]


def convert(model: Any, method: str, table: Table) -> tuple[Tensor, int]:
    """Return a method's checked answer, in double precision where that works, and its width."""
    trial = Trial(model, method, table)

    def checked(graph: onnx.GraphProto, inputs: list[Tensor]) -> tuple[Tensor, int]:
        answer = _answer(model, method, graph, inputs).reshape(trial.width)
        return trial.check(answer), trial.width

    try:
        single = _graph(model, method, table, np.float32)
        # Trees gain nothing from doubles, and with them skl2onnx hangs on an infinite threshold.
        if not any(node.op_type.startswith("TreeEnsemble") for node in single[0].node):
            with suppress(Exception):
                return checked(*_graph(model, method, table, np.float64))
        return checked(*single)
    except Differs:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:200]
        raise ValueError(f"skl2onnx cannot convert {type(model).__name__} ({cause}).") from error


def _graph(
    model: Any, method: str, table: Table, precision: type
) -> tuple[onnx.GraphProto, list[Tensor]]:
    """Return skl2onnx's graph, and what to give it."""
    skl2onnx = import_skl2onnx()
    types = skl2onnx.common.data_types
    numbers = types.DoubleTensorType if precision is np.float64 else types.FloatTensorType
    declared, inputs = [], []
    for name, fields in _inputs(model, table).items():
        is_text = all(field.dtype == TEXT for field in fields)
        declared.append(
            (name, (types.StringTensorType if is_text else numbers)([None, len(fields)]))
        )
        matrix = side_by_side(fields if is_text else [field.as_number() for field in fields])
        inputs.append(matrix if is_text else matrix.astype(precision))
    options = {"raw_scores": True} if method == "decision_function" else {}
    with warnings.catch_warnings(action="ignore"):
        graph = skl2onnx.convert_sklearn(
            model, initial_types=declared, target_opset=dict(OPSETS), options={id(model): options}
        ).graph
    # Probabilities come as dicts, and the option against that is not open to every classifier.
    for node in graph.node:
        if node.op_type == "ZipMap":
            node.op_type, node.domain = "Identity", ""
            del node.attribute[:]
    return graph, inputs


def _answer(model: Any, method: str, graph: onnx.GraphProto, inputs: list[Tensor]) -> Tensor:
    if not is_classifier(model):
        return embed(graph, inputs, 0).astype(float)
    if method == "predict":
        return _codes(embed(graph, inputs, 0), model.classes_)
    scores = embed(graph, inputs, 1).astype(float)
    one_score = method == "decision_function" and len(model.classes_) == 2
    return scores.columns([-1]) if one_score else scores


def _inputs(model: Any, table: Table) -> dict[str, list[Field]]:
    """skl2onnx takes one matrix, unless columns are picked from it."""
    while isinstance(model, Pipeline):
        model = model.steps[0][1]
    if isinstance(model, ColumnTransformer):
        return {field.column.name: [field] for field in table.fields}
    return {"X": list(table.fields)}


def _codes(labels: Tensor, classes: np.ndarray) -> Tensor:
    is_text = isinstance(classes[0], str)
    labels, keys = (labels, classes) if is_text else (labels.astype("i8"), classes.astype("i8"))
    return look_up(labels, keys, np.arange(len(keys)), -1)


@cache
def import_skl2onnx() -> ModuleType:
    """Import it with stand-ins for withdrawn classes. No model can be of these, and none stays."""
    present = vars(sklearn.linear_model)
    stand_ins = {name: type(name, (), {}) for name in _WITHDRAWN if name not in present}
    present.update(stand_ins)
    try:
        import skl2onnx
    finally:
        for name in stand_ins:
            del present[name]
    return skl2onnx
