"""ONNX graphs written as expressions.

A `Tensor` knows the step that computes it, so a graph is whatever its outputs depend on. Python
floats become doubles, and Python integers int64.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"
# Version 5 of ai.onnx.ml withdraws the tree operators that skl2onnx writes, and its own has only
# one number per leaf.
OPSETS = {"": 21, ML: 4}
_IR_VERSION = 10
_NUMBERS_PER_BLOCK = 1 << 19


@dataclass(frozen=True, eq=False)
class Tensor:
    """`write(graph, names of the inputs, own name)` adds the step to a graph."""

    inputs: tuple["Tensor", ...] = ()
    write: Callable[["Graph", list[str], str], None] | None = None

    # Makes NumPy leave `array * tensor` to the methods below.
    __array_ufunc__ = None

    def __add__(self, other: Any) -> "Tensor":
        return op("Add", self, other)

    def __sub__(self, other: Any) -> "Tensor":
        return op("Sub", self, other)

    def __rsub__(self, other: Any) -> "Tensor":
        return op("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return op("Mul", self, other)

    def __truediv__(self, other: Any) -> "Tensor":
        return op("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return op("Div", other, self)

    def __matmul__(self, other: Any) -> "Tensor":
        return op("MatMul", self, other)

    def __neg__(self) -> "Tensor":
        return op("Neg", self)

    def __gt__(self, other: Any) -> "Tensor":
        return op("Greater", self, other)

    def __ge__(self, other: Any) -> "Tensor":
        return op("GreaterOrEqual", self, other)

    def astype(self, dtype: Any) -> "Tensor":
        """Cast to a NumPy type."""
        return op("Cast", self, to=element_type(dtype))

    def columns(self, positions: Any) -> "Tensor":
        """Take entries along the second axis."""
        return op("Gather", self, np.asarray(positions, np.int64), axis=1)

    def reshape(self, *shape: int) -> "Tensor":
        """Give each row this shape."""
        return op("Reshape", self, [-1, *shape])


@dataclass(frozen=True)
class Port:
    """An input or output. `row_shape` is its shape after the first axis, which counts rows."""

    name: str
    tensor: Tensor
    dtype: Any
    row_shape: tuple[int, ...] = ()

    def describe(self) -> onnx.ValueInfoProto:
        """Return its declaration."""
        shape: list[str | int] = ["rows", *self.row_shape]
        return helper.make_tensor_value_info(self.name, element_type(self.dtype), shape)


class Graph:
    """Fills a graph with the steps that lead from the `known` tensors to others."""

    def __init__(self, proto: onnx.GraphProto, known: Mapping[Tensor, str], fresh: Iterator[str]):
        self.proto, self.fresh, self._names = proto, fresh, dict(known)

    def add(self, wanted: Tensor, name: str) -> None:
        """Compute a tensor under a name."""
        # No recursion: a sum over a thousand members is a thousand steps deep.
        waiting = [wanted]
        while waiting:
            tensor = waiting.pop()
            if tensor in self._names:
                continue
            if needed := [each for each in tensor.inputs if each not in self._names]:
                waiting += [tensor, *reversed(needed)]
                continue
            assert tensor.write is not None, "an input of the graph is not declared"
            self._names[tensor] = own = next(self.fresh)
            tensor.write(self, [self._names[each] for each in tensor.inputs], own)
        self.proto.node.add(op_type="Identity", input=[self._names[wanted]], output=[name])


def build(inputs: Sequence[Port], outputs: Sequence[Port], name: str) -> onnx.ModelProto:
    """Return the model that computes the outputs from the inputs."""
    opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items()]
    model = onnx.ModelProto(ir_version=_IR_VERSION, opset_import=opsets)
    model.graph.name, prefix = name, "_"
    while any(port.name.startswith(prefix) for port in (*inputs, *outputs)):
        prefix += "_"
    fresh = (f"{prefix}{number}" for number in count())
    graph = Graph(model.graph, {port.tensor: port.name for port in inputs}, fresh)
    model.graph.input.extend(port.describe() for port in inputs)
    for port in outputs:
        graph.add(port.tensor, port.name)
        model.graph.output.append(port.describe())
    return model


def op(kind: str, *inputs: Any, domain: str = "", output: int = 0, **attributes: Any) -> Tensor:
    """Apply an operator, and keep one `output` of it.

    An attribute whose name ends in "tensor" is stored as one; other arrays are stored as lists.
    """

    def write(graph: Graph, names: list[str], own: str) -> None:
        # TopK is the one operator in use that has two outputs.
        outputs = [next(graph.fresh)] if kind == "TopK" else []
        outputs.insert(output, own)
        node = graph.proto.node.add(op_type=kind, domain=domain, input=names, output=outputs)
        for name, value in attributes.items():
            _fill(node.attribute.add(name=name), value)

    return Tensor(tuple(each if type(each) is Tensor else constant(each) for each in inputs), write)


def constant(value: Any) -> Tensor:
    """Store a number, or an array of numbers or texts, in the graph."""
    array = np.asarray(value)
    return Tensor((), lambda graph, _, own: graph.proto.initializer.append(_stored(array, own)))


def embed(inner: onnx.GraphProto, inputs: Sequence[Tensor], output: int) -> Tensor:
    """Apply another graph to `inputs`, and keep one `output` of it."""

    def write(graph: Graph, names: list[str], own: str) -> None:
        copy = onnx.compose.add_prefix_graph(inner, f"{own}/")
        for name, declared in zip(names, copy.input, strict=True):
            graph.proto.node.add(op_type="Identity", input=[name], output=[declared.name])
        graph.proto.node.extend(copy.node)
        graph.proto.initializer.extend(copy.initializer)
        graph.proto.node.add(op_type="Identity", input=[copy.output[output].name], output=[own])

    return Tensor(tuple(inputs), write)


def in_blocks(compute: Callable[[Tensor], Tensor], rows: Tensor, numbers_per_row: int) -> Tensor:
    """Apply `compute`, which returns doubles, to a few rows at a time.

    What it holds along the way, `numbers_per_row`, then does not grow with the batch.
    """
    size = max(1, _NUMBERS_PER_BLOCK // numbers_per_row)
    n_blocks = op("Max", (op("Shape", rows, end=1) + (size - 1)) / size, [1])
    turn, going, done = Tensor(), Tensor(), Tensor()
    first = op("Unsqueeze", turn * size, [0])
    extended = op("SequenceInsert", done, compute(op("Slice", rows, first, first + size, [0])))

    def write(graph: Graph, names: list[str], own: str) -> None:
        loop = graph.proto.node.add(op_type="Loop", input=names[:3], output=[own])
        body = loop.attribute.add(name="body", type=AttributeProto.GRAPH).g
        body.name = own
        known = {tensor: next(graph.fresh) for tensor in (turn, going, done)}
        inner = Graph(body, known | {rows: names[3]}, graph.fresh)
        body.input.append(helper.make_tensor_value_info(known[turn], TensorProto.INT64, []))
        body.input.extend(_loop_state(known[going], known[done]))
        body.output.extend(_loop_state(next(graph.fresh), next(graph.fresh)))
        inner.add(going, body.output[0].name)
        inner.add(extended, body.output[1].name)

    start = op("SequenceEmpty", dtype=TensorProto.DOUBLE)
    blocks = Tensor((op("Squeeze", n_blocks), constant(True), start, rows), write)
    return op("ConcatFromSequence", blocks, axis=0)


def element_type(dtype: Any) -> int:
    """Return ONNX's number for a NumPy type; `object` is text."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _loop_state(going: str, done: str) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(going, TensorProto.BOOL, []),
        helper.make_tensor_sequence_value_info(done, TensorProto.DOUBLE, None),
    ]


def _stored(array: np.ndarray, name: str = "") -> TensorProto:
    return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array, name)


def _fill(attribute: AttributeProto, value: Any) -> None:
    if attribute.name.endswith("tensor"):
        attribute.type = AttributeProto.TENSOR
        attribute.t.CopyFrom(_stored(value))
    elif isinstance(value, np.ndarray):
        # `make_attribute` would test the type of each of a forest's millions of entries.
        field = {"f": "floats", "O": "strings"}.get(value.dtype.kind, "ints")
        attribute.type = getattr(AttributeProto, field.upper())
        getattr(attribute, field).extend(value.tolist())
    else:
        attribute.CopyFrom(helper.make_attribute(attribute.name, value))
