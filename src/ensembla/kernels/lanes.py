"""SIMD vectors for kernels, as LLVM's portable vector types.

A vector is a value with the usual arithmetic, bitwise and comparison operators; a scalar operand
is spread over all lanes. A comparison gives a vector of booleans. LLVM splits a vector over as
many registers as the processor needs, so results are the same on every machine.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)


class Vector(types.Type):
    """The Numba type of `count` lanes of one scalar type."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    lane = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(blank, lane, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, vector.count)(None))


def _first_vector(*given: Any) -> Any:
    return next((candidate for candidate in given if isinstance(candidate, Vector)), None)


def _spread_all(context: Any, builder: Any, values: Any, given: Any) -> list[Any]:
    vector = _first_vector(*given)
    return [_spread(context, builder, *pair, vector) for pair in zip(values, given, strict=True)]


def _flavour(vector: Vector) -> int:
    """Return 0 for floats, 1 for signed integers and 2 for unsigned ones and booleans."""
    if isinstance(vector.dtype, types.Float):
        return 0
    return 1 if getattr(vector.dtype, "signed", False) else 2


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Call an LLVM intrinsic, named after the type of its first vector."""
    shape = arguments[0].type
    name = f"llvm.{name}.v{shape.count}{shape.element.intrinsic_name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define_operator(function: Any, instructions: tuple[str, ...], relation: str = "") -> None:
    @type_callable(function)
    def typing(context: Any) -> Callable[..., Any]:
        def result(left: Any, right: Any) -> Any:
            vector = _first_vector(left, right)
            return Vector(types.boolean, vector.count) if vector and relation else vector

        return result

    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _spread_all(context, builder, arguments, signature.args)
        emit = getattr(builder, instructions[_flavour(_first_vector(*signature.args))])
        return emit(relation, *operands) if relation else emit(*operands)

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lowering)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv",),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instructions)
    _define_operator(getattr(operator, f"__i{_name}__"), _instructions)

for _name, _relation in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_operator(
        getattr(operator, _name), ("fcmp_ordered", "icmp_signed", "icmp_unsigned"), _relation
    )


def _address(context: Any, builder: Any, given: Any, array: Any, start: Any, vector: Vector) -> Any:
    data = context.make_array(given[0])(context, builder, array)
    start = context.cast(builder, start, given[1], types.intp)
    if context.enable_boundscheck:
        for position in (start, builder.add(start, start.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, position, data.nitems)
    pointer = builder.gep(data.data, [start])
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """Read `count` (a constant) items of a C-order array, from flat position `start`."""
    vector = Vector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature.args, arguments[0], arguments[1], vector)
        return builder.load(address, align=1)

    return vector(array, types.unliteral(start), count), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write all lanes to a C-order array of their type, from flat position `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature.args, arguments[0], arguments[1], vector)
        builder.store(arguments[2], address, align=1)

    return (types.none(array, start, vector), emit) if array.dtype == vector.dtype else None


@intrinsic(prefer_literal=True)
def spread(typing: Any, value: Any, count: Any) -> Any:
    """Return `count` (a constant) lanes that all hold `value`."""
    vector = Vector(types.unliteral(value), count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], signature.args[0], vector)

    return vector(vector.dtype, count), emit


@intrinsic(prefer_literal=True)
def lane_numbers(typing: Any, count: Any) -> Any:
    """Return the int32 lanes 0, 1, ... `count` - 1."""
    vector = Vector(types.int32, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(vector)(list(range(vector.count)))

    return vector(count), emit


@intrinsic
def select(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Take each lane from `chosen` where `mask` holds. One of the two may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choices = _spread_all(context, builder, arguments[1:], signature.args[1:])
        return builder.select(arguments[0], *choices)

    return _first_vector(chosen, otherwise)(mask, chosen, otherwise), emit


@intrinsic
def convert(typing: Any, vector: Any, scalar_class: Any) -> Any:
    """Convert each lane to a NumPy scalar type; floats are cut towards zero."""
    result = Vector(scalar_class.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if vector == result:
            return arguments[0]
        source, target = _flavour(vector), _flavour(result)
        wider = getattr(vector.dtype, "bitwidth", 1) < result.dtype.bitwidth
        if source == 0:
            instruction = ("fpext" if wider else "fptrunc", "fptosi", "fptoui")[target]
        elif target == 0:
            instruction = "sitofp" if source == 1 else "uitofp"
        else:
            instruction = ("sext" if source == 1 else "zext") if wider else "trunc"
        return getattr(builder, instruction)(arguments[0], context.get_value_type(result))

    return result(vector, scalar_class), emit


@intrinsic
def reinterpret(typing: Any, vector: Any, scalar_class: Any) -> Any:
    """View the same bits as lanes of another NumPy scalar type."""
    dtype = scalar_class.instance_type
    result = Vector(dtype, vector.count * vector.dtype.bitwidth // dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector, scalar_class), emit


@intrinsic
def lane(typing: Any, vector: Any, position: Any) -> Any:
    """Return one lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, position), emit


@intrinsic
def compress(typing: Any, vector: Any, mask: Any) -> Any:
    """Move the lanes where `mask` holds to the front, in order. The other lanes are zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = arguments[0].type
        return _call(builder, "experimental.vector.compress", shape, [*arguments, shape(None)])

    return vector(vector, mask), emit


def _mask_summary(count_bits: Callable[[Any, Any], Any]) -> Any:
    def summary(typing: Any, mask: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            bits = builder.bitcast(arguments[0], ir.IntType(mask.count))
            return builder.zext(count_bits(builder, bits), ir.IntType(64))

        return types.int64(mask), emit

    return intrinsic(summary)


# Lane i becomes bit i.
as_bits = _mask_summary(lambda builder, bits: bits)
count_true = _mask_summary(lambda builder, bits: builder.ctpop(bits))
# The number of lanes, if none is true.
first_true = _mask_summary(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))


@intrinsic(prefer_literal=True)
def from_bits(typing: Any, bits: Any, count: Any) -> Any:
    """Return the lowest `count` (a constant) bits of an integer as a mask."""
    mask = Vector(types.boolean, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = builder.trunc(arguments[0], ir.IntType(mask.count))
        return builder.bitcast(narrow, context.get_value_type(mask))

    return mask(types.int64, count), emit


def _reduction(*names: str) -> Any:
    def reduction(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            name = f"vector.reduce.{names[_flavour(vector)]}"
            return _call(builder, name, arguments[0].type.element, list(arguments))

        return vector.dtype(vector), emit

    return intrinsic(reduction)


highest = _reduction("fmax", "smax", "umax")
lowest = _reduction("fmin", "smin", "umin")


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Add up the lanes, by halves: a fixed order gives floats the same bits on every machine."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, half = arguments[0], vector.count // 2
        add = builder.add if _flavour(vector) else builder.fadd
        while half:
            places = ir.VectorType(_INT32, half)
            halves = (places(list(range(first, first + half))) for first in (0, half))
            lanes = add(*(builder.shuffle_vector(lanes, lanes, part) for part in halves))
            half //= 2
        return builder.extract_element(lanes, _INT32(0))

    return vector.dtype(vector), emit


def _shuffle(builder: Any, first: Any, second: Any, positions: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(positions))(positions))


@intrinsic
def running_total(typing: Any, vector: Any) -> Any:
    """Replace each integer lane by the sum of the lanes up to it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, count, reach = arguments[0], vector.count, 1
        while reach < count:
            earlier = list(range(count - reach, 2 * count - reach))
            sums = builder.add(sums, _shuffle(builder, sums.type(None), sums, earlier))
            reach *= 2
        return sums

    return vector(vector), emit


@intrinsic(prefer_literal=True)
def every_other(typing: Any, vector: Any, first: Any) -> Any:
    """Return the even lanes if `first` (a constant) is 0, and the odd ones if it is 1."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positions = list(range(first.literal_value, vector.count, 2))
        return _shuffle(builder, arguments[0], arguments[0], positions)

    return Vector(vector.dtype, vector.count // 2)(vector, first), emit


@intrinsic
def interleave(typing: Any, even: Any, odd: Any) -> Any:
    """Return the lanes of two vectors in turn."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positions = [i // 2 + i % 2 * even.count for i in range(2 * even.count)]
        return _shuffle(builder, arguments[0], arguments[1], positions)

    return Vector(even.dtype, 2 * even.count)(even, odd), emit
