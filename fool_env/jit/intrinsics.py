"""Machine instructions that Numba does not offer. They can be called only from kernels."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from fool_env.jit.processor import has_avx512, has_fast_pdep

_I1, _I8, _I32, _I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))


@intrinsic
def count(typing: Any, bits: Any) -> Any:
    """The number of members of a set.

    Args:
        bits: A set of cards or actions.
    """
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The lowest id in a set, or 64 if it is empty.

    Args:
        bits: A set of cards or actions.
    """
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], _I1(0))


@intrinsic
def highest(typing: Any, bits: Any) -> Any:
    """The highest id in a set, or -1 if it is empty.

    Args:
        bits: A set of cards or actions.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_I64(63), builder.ctlz(args[0], _I1(0)))

    return types.int64(types.int64), generate


@intrinsic
def nth_bit(typing: Any, bits: Any, n: Any) -> Any:
    """The index of the set bit that has `n` set bits below it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if has_fast_pdep():
            deposit = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(_I64, [_I64, _I64]), "llvm.x86.bmi.pdep.64"
            )
            rest = builder.call(deposit, [builder.shl(_I64(1), args[1]), args[0]])
        else:
            left = cgutils.alloca_once_value(builder, args[0])
            with cgutils.for_range(builder, args[1]):
                word = builder.load(left)
                builder.store(builder.and_(word, builder.sub(word, _I64(1))), left)
            rest = builder.load(left)
        return builder.cttz(rest, _I1(0))

    return types.int64(types.int64, types.int64), generate


def _bytes_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, n: int) -> Any:
    """Point at `array[start]` as a vector of `n` bytes, with bounds checks if they are on."""
    array = make_array(kind)(context, builder, array)
    for index in (builder.add(start, _I64(n - 1)), start):
        pointer = cgutils.get_item_pointer(
            context, builder, kind, array, [index], boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, ir.VectorType(_I8, n).as_pointer())


def _pieces(width: int) -> list[tuple[int, int]]:
    """Starts and sizes that cover so many bytes by whole registers. The last two may overlap."""
    size = min(32, 1 << (width.bit_length() - 1))
    return [(min(start, width - size), size) for start in range(0, width, size)]


def _constants(kind: Any, values: Iterable[int]) -> Any:
    items = list(values)
    return ir.VectorType(kind, len(items))(items)


def _flags_by_mask_register(builder: Any, bits: Any, n: int) -> Any:
    """One instruction with AVX-512, and one for each bit without it."""
    wide = builder.zext(builder.bitcast(bits, ir.VectorType(_I1, 64)), ir.VectorType(_I8, 64))
    return builder.shuffle_vector(wide, wide, _constants(_I32, range(n)))


def _flags_by_shuffle(builder: Any, bits: Any, first: int, n: int) -> Any:
    """Copy each byte of the word to the places of its bits, and test one bit in each place."""
    places = range(first, first + n)
    source = builder.bitcast(bits, ir.VectorType(_I8, 8))
    copies = builder.shuffle_vector(source, source, _constants(_I32, (p // 8 for p in places)))
    tested = builder.and_(copies, _constants(_I8, (1 << (p % 8) for p in places)))
    return builder.zext(builder.icmp_unsigned("!=", tested, tested.type(None)), tested.type)


@intrinsic(prefer_literal=True)
def spread(typing: Any, out: Any, start: Any, bits: Any, width: Any) -> Any:
    """Write the low `width` bits as bytes of 0 and 1 from `out[start]`, by vector instructions."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    n = width.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, at, word, _ = args
        if has_avx512():
            pieces = {0: _flags_by_mask_register(builder, word, n)}
        else:
            pieces = {p: _flags_by_shuffle(builder, word, p, size) for p, size in _pieces(n)}
        for offset, flags in pieces.items():
            place = builder.add(at, _I64(offset))
            pointer = _bytes_at(context, builder, out, array, place, flags.type.count)
            builder.store(flags, pointer, align=1)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64, width), generate


@intrinsic(prefer_literal=True)
def gather(typing: Any, source: Any, start: Any, width: Any) -> Any:
    """The inverse of `spread`."""
    if not isinstance(width, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _I64(0)
        for offset, size in _pieces(width.literal_value):
            place = builder.add(args[1], _I64(offset))
            piece = builder.load(_bytes_at(context, builder, source, args[0], place, size), align=1)
            flags = builder.icmp_unsigned("!=", piece, piece.type(None))
            word = builder.zext(builder.bitcast(flags, ir.IntType(size)), _I64)
            bits = builder.or_(bits, builder.shl(word, _I64(offset)))
        return bits

    return types.int64(source, types.int64, width), generate


def _vector(context: Any, builder: Any, kind: Any, data: Any, size: Any) -> Any:
    item = context.get_data_type(kind.dtype)
    stride = _I64(context.get_abi_sizeof(item))
    array = make_array(kind)(context, builder)
    populate_array(array, data, shape=[size], strides=[stride], itemsize=stride, meminfo=None)
    return array._getvalue()


@intrinsic(prefer_literal=True)
def scratch(typing: Any, size: Any, dtype: Any) -> Any:
    """An uninitialised array of a constant size on the stack, valid until the kernel returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(kind.dtype), size.literal_value)
            data.align = 64
        return _vector(context, builder, kind, data, _I64(size.literal_value))

    return kind(size, dtype), generate


@intrinsic(prefer_literal=True)
def scratch_rows(typing: Any, rows: Any, size: Any, dtype: Any) -> Any:
    """As `scratch`, with so many rows of this size."""
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(size, types.IntegerLiteral)):
        return None
    kind, shape = types.Array(dtype.dtype, 2, "C"), (rows.literal_value, size.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item, array = context.get_data_type(kind.dtype), make_array(kind)(context, builder)
        with builder.goto_entry_block():
            data = builder.alloca(item, shape[0] * shape[1])
        step = context.get_abi_sizeof(item)
        sizes, strides = list(map(_I64, shape)), [_I64(step * shape[1]), _I64(step)]
        populate_array(array, data, shape=sizes, strides=strides, itemsize=_I64(step), meminfo=None)
        return array._getvalue()

    return kind(rows, size, dtype), generate


@intrinsic
def array_at(typing: Any, address: Any, size: Any, dtype: Any) -> Any:
    """The array that lies at an address."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], context.get_data_type(kind.dtype).as_pointer())
        return _vector(context, builder, kind, data, args[1])

    return kind(types.int64, types.int64, dtype), generate


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel that lies at an address, and that returns an integer."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = tuple(arguments)
        kind = context.call_conv.get_function_type(types.int64, kinds)
        function = builder.inttoptr(args[0], kind.as_pointer())
        values = cgutils.unpack_tuple(builder, args[1])
        status, result = context.call_conv.call_function(
            builder, function, types.int64, kinds, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, arguments), generate
