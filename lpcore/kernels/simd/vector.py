"""A vector of LANES float64 values that LLVM lowers to AVX-512, AVX2, SSE2 or NEON.

Inside a kernel, `+ - * /`, `abs` and comparisons work lane by lane, on vectors or on a vector and a number.
A comparison gives a mask, which takes `& | ~`. Nothing is fused or reordered unless `fma` asks for it.

Memory operations count elements from an array's first one, whatever its shape, so arrays must be contiguous.
They are bounds-checked under NUMBA_BOUNDSCHECK=1.
"""

import ctypes
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lpcore.kernels.simd.compile import FORCED_LANES, Array, Kernel


def _target_lanes() -> int:
    if FORCED_LANES in ("4", "8"):
        return int(FORCED_LANES)
    features = numba.config.CPU_FEATURES
    # Narrower targets use two registers for a vector, which hides their latencies.
    return 8 if "+avx512f" in (get_host_cpu_features() if features is None else features) else 4


LANES = _target_lanes()

Vec = Any
Mask = Any

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_LONGS = ir.VectorType(_I64, LANES)


class _LaneType(types.Type):
    def __init__(self, name: str, bits: int) -> None:
        self.bits = bits
        super().__init__(f"{name}{LANES}")


@register_model(_LaneType)
class _LaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lane_type: _LaneType) -> None:
        super().__init__(
            manager, lane_type, _DOUBLES if lane_type.bits == 64 else ir.VectorType(ir.IntType(1), LANES)
        )


_vec, _mask = _LaneType("Vec", 64), _LaneType("Mask", 1)


def padded(count: int, multiple: int = LANES) -> int:
    """The count rounded up to whole vectors."""
    return -(-count // multiple) * multiple


def aligned(*shape: int, zeroed: bool = True) -> Array:
    """Float64 scratch that starts on a cache line. Call it from Python."""
    size = math.prod(shape)
    memory: Any = (np.zeros if zeroed else np.empty)(size + 7)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 64 // 8
    return memory[skip : skip + size].reshape(shape)


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(picks)), picks))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _LaneType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_DOUBLES, ir.Undefined), number, _I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, *values: Any) -> Any:
        signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, values)

    return call


def _generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that turns numbers into vectors and then calls emit(builder, *operands)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind) for value, kind in pairs))

    return generate


def _lanewise(arity: int, emit: Callable[..., Any], result: Any = _vec) -> Kernel:
    generate = _generator(emit)
    typers = {
        0: lambda _: (result(), generate),
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
    }
    return intrinsic(typers[arity])


def _min(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(combine: Callable[..., Any]) -> Kernel:
    def emit(builder: Any, value: Any) -> Any:
        width = LANES
        while width := width // 2:
            low = _shuffle(builder, value, value, list(range(width)))
            value = combine(builder, low, _shuffle(builder, value, value, list(range(width, 2 * width))))
        return builder.extract_element(value, _I32(0))

    return _lanewise(1, emit, types.float64)


def _on_bits(operation: Callable[..., Any]) -> Kernel:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = operation(builder, builder.bitcast(a, _LONGS), builder.bitcast(b, _LONGS))
        return builder.bitcast(bits, _DOUBLES)

    return _lanewise(2, emit)


def _packed(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), _I64)


_MANTISSA_BITS = ir.Constant(_LONGS, [52] * LANES)

splat = _lanewise(1, lambda builder, a: a)
iota = _lanewise(0, lambda builder: ir.Constant(_DOUBLES, [float(i) for i in range(LANES)]))
fma = _lanewise(3, _llvm("fmuladd"))  # a * b + c
sqrt = _lanewise(1, _llvm("sqrt"))
floor = _lanewise(1, _llvm("floor"))
minimum = _lanewise(2, _min)  # b where either is NaN
maximum = _lanewise(2, _max)  # b where either is NaN
select = _lanewise(3, lambda builder, mask, a, b: builder.select(mask, a, b))
lane = intrinsic(
    lambda _, a, index: (types.float64(a, types.intp), lambda c, builder, s, v: builder.extract_element(*v))
)
lane_sum = _across(ir.IRBuilder.fadd)
lane_min = _across(_min)
lane_max = _across(_max)
mask_bits = _lanewise(1, _packed, types.int64)  # bit i is lane i
any_lane = _lanewise(
    1, lambda builder, m: builder.icmp_signed("!=", _packed(builder, m), _I64(0)), types.boolean
)
bits_and = _on_bits(ir.IRBuilder.and_)
bits_or = _on_bits(ir.IRBuilder.or_)
# The low bits of b, as an integer, added to the exponent of a.
add_to_exponent = _on_bits(lambda builder, a, b: builder.add(a, builder.shl(b, _MANTISSA_BITS)))
# The biased exponent of a (which must not be negative) put into the low bits of b.
exponent_into = _on_bits(lambda builder, a, b: builder.or_(builder.lshr(a, _MANTISSA_BITS), b))


def _define(
    symbol: Any, arity: int, emit: Callable[..., Any], result: Any = _vec, operand: Any = _vec
) -> None:
    """Give a Python operator to vectors or masks. Lowering it directly compiles faster than an overload."""

    def typed(*kinds: Any) -> Any:
        fits = operand in kinds and all(kind == operand or isinstance(kind, types.Number) for kind in kinds)
        return result if fits else None

    type_callable(symbol)(lambda _: (lambda a: typed(a)) if arity == 1 else (lambda a, b: typed(a, b)))
    for kinds in itertools.product((_LaneType, types.Number), repeat=arity):
        if _LaneType in kinds:
            lower_builtin(symbol, *kinds)(_generator(emit))


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, getattr(ir.IRBuilder, _emit))
for _name, _emit in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(
        getattr(operator, _name), 2, lambda builder, a, b, op=_emit: builder.fcmp_ordered(op, a, b), _mask
    )
_define(operator.ne, 2, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), _mask)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(abs, 1, _llvm("fabs"))
_define(operator.invert, 1, ir.IRBuilder.not_, _mask, _mask)
for _symbol in (operator.and_, operator.iand):
    _define(_symbol, 2, ir.IRBuilder.and_, _mask, _mask)
for _symbol in (operator.or_, operator.ior):
    _define(_symbol, 2, ir.IRBuilder.or_, _mask, _mask)


def _address(context: Any, builder: Any, kind: Any, value: Any, index: Any, count: int = LANES) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), vector.as_pointer())


def _read(context: Any, builder: Any, kind: Any, value: Any, index: Any, count: int = LANES) -> Any:
    raw = builder.load(_address(context, builder, kind, value, index, count), align=1)
    doubles = ir.VectorType(ir.DoubleType(), count)
    if kind.dtype == types.float64:
        return raw
    if kind.dtype == types.float32:
        return builder.fpext(raw, doubles)
    return (builder.sitofp if kind.dtype.signed else builder.uitofp)(raw, doubles)


def _memory_access(unit: int) -> tuple[Kernel, Kernel]:
    def reader(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _read(context, builder, array, values[0], builder.mul(values[1], _I64(unit)))

        return _vec(array, types.intp), generate

    def writer(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, array, values[0], builder.mul(values[1], _I64(unit)))
            builder.store(_as_lanes(context, builder, values[2], value), address, align=1)

        return (types.void(array, types.intp, value), generate) if array.dtype == types.float64 else None

    return intrinsic(reader), intrinsic(writer)


# load(array, i) converts LANES elements from flat index i to float64. store(array, i, value) writes a vector,
# or a number LANES times, into a float64 array.
load, store = _memory_access(1)
# The same for an array of vectors: i counts vectors.
get, put = _memory_access(LANES)


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """The element at a flat index in every lane. Unlike array[index], it has no test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _read(context, builder, array, values[0], values[1], 1)
        return _as_lanes(context, builder, builder.extract_element(element, _I32(0)), types.float64)

    return _vec(array, types.intp), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of a flat index. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        pointer = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.intp), generate


@intrinsic
def load_transposed(_: Any, array: Any, starts: Any, offset: Any) -> Any:
    """A tuple of LANES vectors: lane i of vector j is the element at flat index starts[i] + offset + j.

    An integer for `starts` is a stride: it stands for 0, starts, 2 × starts and so on.
    """
    strided = isinstance(starts, types.Integer)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if strided:
            firsts = [builder.mul(values[1], _I64(i)) for i in range(LANES)]
        else:
            data = context.make_array(starts)(context, builder, values[1]).data
            firsts = [builder.load(builder.gep(data, [_I64(i)])) for i in range(LANES)]
        indices, half = [builder.add(first, values[2]) for first in firsts], LANES // 2

        def joined(row: int, column: int) -> Any:
            # Joining half rows as they are loaded saves the most costly round of shuffles.
            low, high = (
                _read(context, builder, array, values[0], builder.add(indices[i], _I64(column)), half)
                for i in (row, row + half)
            )
            return _shuffle(builder, low, high, list(range(LANES)))

        rows = [joined(row, column) for column in (0, half) for row in range(half)]
        while half := half // 2:
            even = [i + LANES - half if i & half else i for i in range(LANES)]
            for i in range(LANES):
                if not i & half:
                    a, b = rows[i], rows[i + half]
                    rows[i] = _shuffle(builder, a, b, even)
                    rows[i + half] = _shuffle(builder, a, b, [pick + half for pick in even])
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(_vec, LANES)(array, types.intp if strided else starts, types.intp), generate
