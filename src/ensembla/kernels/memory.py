"""Ways to memory that Numba lacks: many reads at once, and arrays on the stack."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from ensembla.kernels.arrays import Array, at
from ensembla.kernels.lanes import Vector
from ensembla.runtime.compile import inlined


@inlined
def four(items: Array, first: int) -> tuple[Any, Any, Any, Any]:
    """Read four places before storing to them: a load waits for earlier stores' addresses."""
    return items[at(first)], items[at(first + 1)], items[at(first + 2)], items[at(first + 3)]


def _gatherer(stop_at_end: bool) -> Any:
    def gatherer(
        typing: Any, array: Any, offset: Any, positions: Any, start: Any, count: Any
    ) -> Any:
        vector = Vector(array.dtype, count.literal_value)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            source, places = (
                context.make_array(signature.args[i])(context, builder, arguments[i])
                for i in (0, 2)
            )

            def read(items: Any, first: Any, step: Any) -> Any:
                if context.enable_boundscheck:
                    cgutils.do_boundscheck(context, builder, builder.add(first, step), items.nitems)
                return builder.load(builder.gep(builder.gep(items.data, [first]), [step]))

            last = builder.sub(builder.sub(places.nitems, arguments[3]), cgutils.intp_t(1))
            lanes = ir.Constant(context.get_value_type(vector), ir.Undefined)
            for i in range(vector.count):
                step = cgutils.intp_t(i)
                if stop_at_end:
                    step = builder.select(builder.icmp_signed("<", last, step), last, step)
                position = read(places, arguments[3], step)
                position = context.cast(builder, position, positions.dtype, types.intp)
                item = read(source, arguments[1], position)
                lanes = builder.insert_element(lanes, item, cgutils.int32_t(i))
            return lanes

        return vector(array, types.intp, positions, types.intp, count), emit

    return intrinsic(prefer_literal=True)(gatherer)


# Returns the `count` (a constant) lanes `array[offset + positions[start + i]]`. It reads lane by
# lane, which takes under half the time of the processor's own gather.
gather = _gatherer(stop_at_end=False)
# The same, with the last position repeated where `positions` ends early.
gather_rest = _gatherer(stop_at_end=True)


@intrinsic(prefer_literal=True)
def gather_pairs(typing: Any, records: Any, positions: Any, start: Any, count: Any) -> Any:
    """Return `count` (a constant) 16-byte records as twice as many uint64 lanes.

    Only the low 32 bits of each of `positions`, from `start` on, are read.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, places = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1)
        )
        pairs = builder.bitcast(source.data, ir.VectorType(cgutils.intp_t, 2).as_pointer())
        parts = []
        for i in range(count.literal_value):
            word = builder.load(
                builder.gep(places.data, [builder.add(arguments[2], cgutils.intp_t(i))])
            )
            position = builder.and_(word, word.type(0xFFFFFFFF))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, position, source.nitems)
            parts.append(builder.load(builder.gep(pairs, [position]), align=1))
        while len(parts) > 1:
            n_lanes = 2 * parts[0].type.count
            order = ir.VectorType(cgutils.int32_t, n_lanes)(list(range(n_lanes)))
            parts = [
                builder.shuffle_vector(*parts[i : i + 2], order) for i in range(0, len(parts), 2)
            ]
        return parts[0]

    return Vector(types.uint64, 2 * count.literal_value)(
        records, positions, types.intp, count
    ), emit


@intrinsic(prefer_literal=True)
def on_stack(typing: Any, length: Any, scalar_class: Any) -> Any:
    """Return an unfilled array of constant length. It is gone when the calling function returns."""
    result = types.Array(scalar_class.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item, size = context.get_data_type(result.dtype), length.literal_value
        item_size = cgutils.intp_t(context.get_abi_sizeof(item))
        data = cgutils.alloca_once(builder, item, size=size)
        data.align = 64
        array = context.make_array(result)(context, builder)
        populate_array(array, data, [cgutils.intp_t(size)], [item_size], item_size, meminfo=None)
        return array._getvalue()

    return result(length, scalar_class), emit
