"""A network's layer as vector instructions. It can be called only from kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)
def dense(typing: Any, layer: Any, x: Any, used: Any, out: Any, width: Any) -> Any:
    """Set `out` to the biases plus `x[i]` times row `i`, for each `i` in `used`.

    One vector as wide as the layer keeps the sums in registers, which a plain loop does not.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None
    n = width.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        weights, inputs, indices, outputs = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], args, strict=False)
        )
        i32, i64, vector = ir.IntType(32), ir.IntType(64), ir.VectorType(ir.FloatType(), n)

        def row(data: Any, number: Any) -> Any:
            start = builder.gep(data, [builder.mul(number, i64(n))])
            return builder.bitcast(start, vector.as_pointer())

        total = cgutils.alloca_once_value(builder, builder.load(row(weights.data, i64(0)), align=4))
        with cgutils.for_range(builder, indices.nitems) as loop:
            index = builder.load(builder.gep(indices.data, [loop.index]))
            factor = builder.load(builder.gep(inputs.data, [index]))
            first = builder.insert_element(vector(ir.Undefined), factor, i32(0))
            factors = builder.shuffle_vector(first, first, ir.VectorType(i32, n)(None))
            line = builder.load(row(weights.data, builder.add(index, i64(1))), align=4)
            product = builder.fmul(factors, line, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(builder.load(total), row(outputs.data, i64(0)), align=4)
        return context.get_dummy_value()

    return types.none(layer, x, used, out, width), generate
