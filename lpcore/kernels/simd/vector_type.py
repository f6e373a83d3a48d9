"""How Numba sees a vector and a mask: their types, their LLVM form and their operators.

Kernels import `vector`, which builds the named operations on this.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from lpcore.kernels.simd.compile import FORCED_LANES

I32, I64 = ir.IntType(32), ir.IntType(64)

# emit(builder, *operands) writes the LLVM instructions of one operation and returns its result.
Emitter = Callable[..., Any]


def _target_lanes() -> int:
    if FORCED_LANES in ("4", "8"):
        return int(FORCED_LANES)
    features = numba.config.CPU_FEATURES
    # Narrower targets use two registers for a vector, which hides their latencies.
    return 8 if "+avx512f" in (get_host_cpu_features() if features is None else features) else 4


LANES = _target_lanes()


class LaneType(types.Type):
    """A vector or a mask. `dtype` is the precision, which fixes the number of lanes."""

    def __init__(self, dtype: Any, is_mask: bool) -> None:
        self.dtype, self.is_mask = dtype, is_mask
        self.count = LANES * 64 // dtype.bitwidth
        element = ir.DoubleType() if dtype == types.float64 else ir.FloatType()
        self.llvm = ir.VectorType(ir.IntType(1) if is_mask else element, self.count)
        super().__init__(f"{'Mask' if is_mask else 'Vec'}{self.count}x{dtype}")


@register_model(LaneType)
class _LaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LaneType) -> None:
        super().__init__(manager, kind, kind.llvm)


DOUBLES, SINGLES = LaneType(types.float64, False), LaneType(types.float32, False)
_DOUBLE_MASK, _SINGLE_MASK = LaneType(types.float64, True), LaneType(types.float32, True)


def vector_like(kind: Any) -> LaneType:
    """The vector type for an array, a vector or a mask: float32 for float32, and float64 for all else."""
    return SINGLES if getattr(kind, "dtype", None) == types.float32 else DOUBLES


def mask_like(kind: Any) -> LaneType:
    return _SINGLE_MASK if vector_like(kind) == SINGLES else _DOUBLE_MASK


def common_vector(kinds: Any) -> LaneType:
    """The vector type that some operands share. Numbers take the precision of the others."""
    vectors = {vector_like(kind) for kind in kinds if isinstance(kind, LaneType)}
    if len(vectors) > 1:
        raise numba.TypingError("float32 and float64 vectors do not mix: give splat or load a `like`")
    return vectors.pop() if vectors else DOUBLES


def shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), picks))


def as_lanes(context: Any, builder: Any, value: Any, kind: Any, vector: LaneType) -> Any:
    """A vector or a mask as it is, or a number in every lane."""
    if isinstance(kind, LaneType):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(ir.Constant(vector.llvm, ir.Undefined), number, I32(0))
    return shuffle(builder, first, first, [0] * vector.count)


def llvm_function(name: str) -> Emitter:
    def call(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector] * len(values)),
            f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}",
        )
        return builder.call(function, values)

    return call


def generator(emit: Emitter) -> Callable[..., Any]:
    """A code generator that turns numbers into vectors and then calls `emit`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, pairs = common_vector(signature.args), zip(values, signature.args, strict=True)
        return emit(builder, *(as_lanes(context, builder, value, kind, vector) for value, kind in pairs))

    return generate


def _define(
    symbol: Any, arity: int, emit: Emitter, *, on_masks: bool = False, compares: bool = False
) -> None:
    """Give a Python operator to vectors or masks. Lowering it directly compiles faster than an overload."""

    def result(*kinds: Any) -> Any:
        operands = [kind for kind in kinds if not isinstance(kind, types.Number)]
        if operands and all(isinstance(kind, LaneType) and kind.is_mask == on_masks for kind in operands):
            vector = common_vector(operands)
            return mask_like(vector) if on_masks or compares else vector
        return None

    type_callable(symbol)(lambda _: (lambda a: result(a)) if arity == 1 else (lambda a, b: result(a, b)))
    for kinds in itertools.product((LaneType, types.Number), repeat=arity):
        if LaneType in kinds:
            lower_builtin(symbol, *kinds)(generator(emit))


for _name, _emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, getattr(ir.IRBuilder, _emit))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(
        getattr(operator, _name),
        2,
        lambda builder, a, b, sign=_sign: builder.fcmp_ordered(sign, a, b),
        compares=True,
    )
_define(operator.ne, 2, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), compares=True)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(abs, 1, llvm_function("fabs"))
_define(operator.invert, 1, ir.IRBuilder.not_, on_masks=True)
for _symbol in (operator.and_, operator.iand):
    _define(_symbol, 2, ir.IRBuilder.and_, on_masks=True)
for _symbol in (operator.or_, operator.ior):
    _define(_symbol, 2, ir.IRBuilder.or_, on_masks=True)
