"""A network's layer as vector instructions, for kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fool_env.jit import inline
from fool_env.jit.processor import has_avx512
from fool_env.players.policies import Weights

LANES = 16
"""A layer's width is a multiple of this. LLVM splits a vector of an odd size into scalars."""

_CACHE_LINE = 64
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _passes(width: int) -> list[range]:
    """The first unit of each vector, in groups whose sums fit in the registers together."""
    most = 24 if has_avx512() else 6  # Three quarters of the registers, on AVX2 and on ARM.
    firsts = range(0, width, LANES)
    count = -(-len(firsts) // most)
    size = -(-len(firsts) // count)
    return [firsts[start : start + size] for start in range(0, len(firsts), size)]


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, LANES)(None))


def _vector_at(builder: Any, row: Any, first: int) -> Any:
    return builder.bitcast(builder.gep(row, [_I64(first)]), _VECTOR.as_pointer())


@intrinsic(prefer_literal=True)
def dense(typing: Any, layer: Any, x: Any, used: Any, out: Any, width: Any) -> Any:
    """Set `out` to the biases plus `x[i]` times row `i`, for each `i` in `used`.

    Without `x`, the inputs are ones. The sums stay in registers, which they do not in a plain loop.
    """
    if not isinstance(width, types.IntegerLiteral) or width.literal_value % LANES:
        return None
    n = width.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def array(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, args[place])

        weights, indices, outputs = array(0), array(2), array(3)
        inputs = None if x == types.none else array(1)

        def load(row: Any, first: int) -> Any:
            return builder.load(_vector_at(builder, row, first), align=4)

        for firsts in _passes(n):
            sums = {at: cgutils.alloca_once_value(builder, load(weights.data, at)) for at in firsts}
            with cgutils.for_range(builder, indices.nitems) as loop:
                index = builder.load(builder.gep(indices.data, [loop.index]))
                factors = _VECTOR([1.0] * LANES)
                if inputs is not None:
                    factors = _repeated(builder, builder.load(builder.gep(inputs.data, [index])))
                row = builder.gep(weights.data, [builder.mul(builder.add(index, _I64(1)), _I64(n))])
                for at, total in sums.items():
                    product = builder.fmul(factors, load(row, at), flags=["contract"])
                    added = builder.fadd(builder.load(total), product, flags=["contract"])
                    builder.store(added, total)
            for at, total in sums.items():
                builder.store(builder.load(total), _vector_at(builder, outputs.data, at), align=4)
        return context.get_dummy_value()

    return types.none(layer, x, used, out, width), generate


@intrinsic
def positives(typing: Any, x: Any) -> Any:
    """The set of the places, among the first 64, at which `x` is above zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        kind = ir.VectorType(ir.FloatType(), 64)
        vector = builder.load(builder.bitcast(data, kind.as_pointer()), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", vector, kind(None)), _I64)

    return types.int64(x), generate


@inline
def inputs_above(x: Weights, floor: float, used: Any) -> int:
    """List the non-zero inputs above `floor`. With a floor of 0, skipping the rest is a ReLU."""
    n = 0
    for index in range(len(x)):
        used[np.uint64(n)] = index
        n += (x[index] > floor) & (x[index] != 0)
    return n


def aligned(parts: list[Any]) -> Weights:
    """One flat array, which starts at a cache line for the sake of vector loads."""
    size = sum(np.size(part) for part in parts)
    room = np.zeros(size + _CACHE_LINE, np.float32)
    start = (-room.ctypes.data % _CACHE_LINE) // room.itemsize
    return np.concatenate([np.ravel(part) for part in parts], out=room[start : start + size])
