"""A coarse vigilance test for Fuzzy ART on 16-bit integers, four times as many to a register as floats.

Weights and inputs are rounded up, so a node that fails it would fail the exact test too.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lpcore.kernels.simd.compile import Array, kernel

# Nodes that are tested at once: one bit of a word each.
GROUP = 64


def coarse_scale(size: int) -> int:
    """What 1.0 is worth, so that no complement-coded input of this size sums to more than 16 bits hold."""
    return 65535 // (size // 2) - 3


@kernel(inline=True)
def to_coarse(value: float, scale: int) -> int:
    return int(value * scale) + 1


def coarse_values(weights: Array) -> Array:
    """`to_coarse` of (nodes, size) weights, from Python."""
    return (weights * coarse_scale(weights.shape[1])).astype(np.uint16) + 1


@intrinsic
def passing(_: Any, nodes: Any, group: Any, rows: Any, row: Any, needed: Any) -> Any:
    """A bit for each node of nodes[group], (size, GROUP), whose overlap with rows[row] reaches `needed`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        short = ir.IntType(16)
        shorts = ir.VectorType(short, GROUP)
        weights = context.make_array(nodes)(context, builder, values[0])
        inputs = context.make_array(rows)(context, builder, values[2])
        size = builder.extract_value(inputs.shape, 1)
        if context.enable_boundscheck:
            for array, index in ((weights, values[1]), (inputs, values[3])):
                cgutils.do_boundscheck(context, builder, index, builder.extract_value(array.shape, 0))

        def spread(value: Any) -> Any:
            first = builder.insert_element(ir.Constant(shorts, ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(
                first, first, ir.Constant(ir.VectorType(ir.IntType(32), GROUP), None)
            )

        lines = builder.gep(
            builder.bitcast(weights.data, shorts.as_pointer()), [builder.mul(values[1], size)]
        )
        own = builder.gep(inputs.data, [builder.mul(values[3], size)])
        total = cgutils.alloca_once(builder, shorts)
        builder.store(ir.Constant(shorts, None), total)
        with cgutils.for_range(builder, size) as loop:
            a = builder.load(builder.gep(lines, [loop.index]), align=2)
            b = spread(builder.load(builder.gep(own, [loop.index])))
            builder.store(
                builder.add(builder.load(total), builder.select(builder.icmp_unsigned("<", a, b), a, b)),
                total,
            )
        passed = builder.icmp_unsigned(">=", builder.load(total), spread(builder.trunc(values[4], short)))
        return builder.bitcast(passed, ir.IntType(GROUP))

    if nodes.dtype == rows.dtype == types.uint16:
        return types.int64(nodes, types.intp, rows, types.intp, types.int64), generate
    return None
