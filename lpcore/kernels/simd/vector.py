"""A vector of LANES float64, or twice as many float32, that LLVM lowers to AVX-512, AVX2, SSE2 or NEON.

Inside a kernel, `+ - * /`, `abs` and comparisons work lane by lane, on vectors or on a vector and a number.
A comparison gives a mask, which takes `& | ~`. Nothing is fused or reordered unless `fma` asks for it.

A kernel is written once for both precisions, and takes its precision from its scratch arrays. An argument
called `like` is an array or a vector: a float32 one asks for float32, and any other, or none, for float64.

Memory operations count elements from an array's first one, whatever its shape, so arrays must be contiguous.
They are bounds-checked under NUMBA_BOUNDSCHECK=1.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable
from numpy.typing import DTypeLike

from lpcore.kernels.simd.compile import Array, Kernel
from lpcore.kernels.simd.vector_type import (
    I32,
    I64,
    SINGLES,
    Emitter,
    LaneType,
    as_lanes,
    common_vector,
    generator,
    llvm_function,
    shuffle,
    vector_like,
)
from lpcore.kernels.simd.vector_type import LANES as LANES

Vec = Any
Mask = Any

_CACHE_LINE = 64


def lanes(like: Any) -> int:
    """LANES, or twice that for float32. In a kernel it is a constant; in Python, `like` may be a dtype."""
    dtype = like.dtype if isinstance(like, np.ndarray) else np.dtype(like)
    return 2 * LANES if dtype.char == "f" else LANES


type_callable(lanes)(lambda _: lambda like: types.intp)
lower_builtin(lanes, types.Any)(
    lambda _, builder, signature, values: I64(vector_like(signature.args[0]).count)
)


@intrinsic
def is_single(_: Any, like: Any) -> Any:
    """Whether `like` is float32. It is a constant, so only one side of an `if` on it is left to run."""
    return types.boolean(like), lambda *_: ir.IntType(1)(vector_like(like) == SINGLES)


def padded(count: int, multiple: int = LANES) -> int:
    """The count rounded up to whole vectors."""
    return -(-count // multiple) * multiple


def aligned(*shape: int, zeroed: bool = True, dtype: DTypeLike = np.float64) -> Array:
    """Scratch that starts on a cache line. Call it from Python."""
    size = math.prod(shape)
    memory: Any = (np.zeros if zeroed else np.empty)(size + _CACHE_LINE // 4, dtype)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


def _given(like: Any) -> Any:
    """The type of an optional argument."""
    return types.none if like is None else like


# Arithmetic


def _lanewise(arity: int, emit: Emitter, result: Callable[[LaneType], Any] = vector_like) -> Kernel:
    """An operation on vectors, masks and numbers. result(vector type) is the type that it returns."""

    def typed(*kinds: Any) -> Any:
        return result(common_vector(kinds))(*kinds), generator(emit)

    # Numba reads the number of arguments from the signature.
    typers = {1: lambda _, a: typed(a), 2: lambda _, a, b: typed(a, b), 3: lambda _, a, b, c: typed(a, b, c)}
    return intrinsic(typers[arity])


def _min(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(combine: Emitter) -> Kernel:
    """Reduce a vector to a number, by combining its halves until one lane is left."""

    def emit(builder: Any, value: Any) -> Any:
        while half := value.type.count // 2:
            low = shuffle(builder, value, value, list(range(half)))
            value = combine(builder, low, shuffle(builder, value, value, list(range(half, 2 * half))))
        return builder.extract_element(value, I32(0))

    return _lanewise(1, emit, lambda vector: vector.dtype)


def _on_bits(operation: Emitter) -> Kernel:
    """operation(builder, a, b, width of the mantissa) on the lanes' bits, taken as integers."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        width, mantissa = (32, 23) if a.type == SINGLES.llvm else (64, 52)
        integers = ir.VectorType(ir.IntType(width), a.type.count)
        a_bits, b_bits = builder.bitcast(a, integers), builder.bitcast(b, integers)
        return builder.bitcast(
            operation(builder, a_bits, b_bits, integers([mantissa] * a.type.count)), a.type
        )

    return _lanewise(2, emit)


def _packed(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)


fma = _lanewise(3, llvm_function("fmuladd"))  # a * b + c
sqrt = _lanewise(1, llvm_function("sqrt"))
floor = _lanewise(1, llvm_function("floor"))
minimum = _lanewise(2, _min)  # b where either is NaN
maximum = _lanewise(2, _max)  # b where either is NaN
select = _lanewise(3, lambda builder, mask, a, b: builder.select(mask, a, b))
lane_sum = _across(ir.IRBuilder.fadd)
lane_min = _across(_min)
lane_max = _across(_max)
mask_bits = _lanewise(1, _packed, lambda _: types.int64)  # bit i is lane i
any_lane = _lanewise(
    1,
    lambda builder, mask: builder.icmp_signed("!=", _packed(builder, mask), I64(0)),
    lambda _: types.boolean,
)
bits_and = _on_bits(lambda builder, a, b, _: builder.and_(a, b))
bits_or = _on_bits(lambda builder, a, b, _: builder.or_(a, b))
# The low bits of b, as an integer, added to the exponent of a.
add_to_exponent = _on_bits(lambda builder, a, b, mantissa: builder.add(a, builder.shl(b, mantissa)))
# The biased exponent of a (which must not be negative) put into the low bits of b.
exponent_into = _on_bits(lambda builder, a, b, mantissa: builder.or_(builder.lshr(a, mantissa), b))


@intrinsic
def splat(_: Any, value: Any, like: Any = None) -> Any:
    """A number in every lane."""
    vector = value if isinstance(value, LaneType) else vector_like(like)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_lanes(context, builder, values[0], value, vector)

    return vector(value, _given(like)), generate


@intrinsic
def iota(_: Any, like: Any = None) -> Any:
    """0, 1, 2 and so on."""
    vector = vector_like(like)
    return vector(_given(like)), lambda *_: vector.llvm([float(i) for i in range(vector.count)])


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


# Memory


def _address(context: Any, builder: Any, kind: Any, value: Any, index: Any, count: int) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), vector.as_pointer())


def _converted(context: Any, builder: Any, values: Any, have: Any, want: Any) -> Any:
    """An LLVM vector of any number type as one of float32 or float64."""
    target = ir.VectorType(context.get_data_type(want), values.type.count)
    if have == want:
        return values
    if isinstance(have, types.Float):
        return (builder.fpext if want == types.float64 else builder.fptrunc)(values, target)
    return (builder.sitofp if have.signed else builder.uitofp)(values, target)


def _read(context: Any, builder: Any, kind: Any, value: Any, index: Any, count: int, dtype: Any) -> Any:
    raw = builder.load(_address(context, builder, kind, value, index, count), align=1)
    return _converted(context, builder, raw, kind.dtype, dtype)


def _reader(array: Any, vector: LaneType, unit: int = 1) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = builder.mul(values[1], I64(unit))
        return _read(context, builder, array, values[0], index, vector.count, vector.dtype)

    return generate


def _writer(array: Any, value: Any, counts_vectors: bool) -> Any:
    if not isinstance(array.dtype, types.Float):
        return None
    vector = value if isinstance(value, LaneType) else vector_like(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = builder.mul(values[1], I64(vector.count)) if counts_vectors else values[1]
        written = as_lanes(context, builder, values[2], value, vector)
        address = _address(context, builder, array, values[0], index, vector.count)
        builder.store(_converted(context, builder, written, vector.dtype, array.dtype), address, align=1)

    return types.void(array, types.intp, value), generate


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any = None) -> Any:
    """A vector from a flat index of an array of any numbers, converted to the precision of `like`."""
    vector = vector_like(like)
    return vector(array, types.intp, _given(like)), _reader(array, vector)


@intrinsic
def fetch(_: Any, array: Any, index: Any) -> Any:
    """A vector from a flat index, in the array's own precision."""
    vector = vector_like(array)
    return vector(array, types.intp), _reader(array, vector)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or a number in each lane, from a flat index of an array of either precision."""
    return _writer(array, value, counts_vectors=False)


@intrinsic
def get(_: Any, array: Any, index: Any) -> Any:
    """`fetch` for an array of vectors: the index counts vectors."""
    vector = vector_like(array)
    return vector(array, types.intp), _reader(array, vector, vector.count)


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`store` for an array of vectors of its own precision: the index counts vectors."""
    common_vector([vector_like(array), value])
    return _writer(array, value, counts_vectors=True)


@intrinsic
def broadcast(_: Any, array: Any, index: Any, like: Any = None) -> Any:
    """The element at a flat index in every lane, by default in the array's own precision.

    Unlike array[index], it has no test for a negative index.
    """
    vector = vector_like(array if like is None else like)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _read(context, builder, array, values[0], values[1], 1, vector.dtype)
        return as_lanes(context, builder, builder.extract_element(element, I32(0)), vector.dtype, vector)

    return vector(array, types.intp, _given(like)), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of a flat index. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        pointer = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, I32(0), I32(3), I32(1)])

    return types.void(array, types.intp), generate


@intrinsic
def load_transposed(_: Any, array: Any, starts: Any, offset: Any, like: Any = None) -> Any:
    """A square of `lanes(like)` vectors: lane i of vector j is the element at starts[i] + offset + j.

    An integer for `starts` is a stride: it stands for 0, starts, 2 × starts and so on.
    """
    strided, vector = isinstance(starts, types.Integer), vector_like(like)
    count = vector.count

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if strided:
            firsts = [builder.mul(values[1], I64(i)) for i in range(count)]
        else:
            data = context.make_array(starts)(context, builder, values[1]).data
            firsts = [builder.load(builder.gep(data, [I64(i)])) for i in range(count)]
        indices, half = [builder.add(first, values[2]) for first in firsts], count // 2

        def half_row(row: int, column: int) -> Any:
            index = builder.add(indices[row], I64(column))
            return _read(context, builder, array, values[0], index, half, vector.dtype)

        # Each round swaps the off-diagonal quarters of ever smaller squares. The first and most costly is
        # done by the loads, which join half rows.
        rows = [
            shuffle(builder, half_row(row, column), half_row(row + half, column), list(range(count)))
            for column in (0, half)
            for row in range(half)
        ]
        while half := half // 2:
            even = [i + count - half if i & half else i for i in range(count)]
            for i in range(count):
                if not i & half:
                    a, b = rows[i], rows[i + half]
                    rows[i] = shuffle(builder, a, b, even)
                    rows[i + half] = shuffle(builder, a, b, [pick + half for pick in even])
        return context.make_tuple(builder, signature.return_type, rows)

    arguments = array, types.intp if strided else starts, types.intp, _given(like)
    return types.UniTuple(vector, count)(*arguments), generate
