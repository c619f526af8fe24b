"""The arithmetic of labels: add distances, and keep the least."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise_server.core.arrays import Array, Floats
from nearwise_server.jit.decorators import inline
from nearwise_server.jit.simd import address, operation, splat

_Count = TypeVar("_Count", int, Array)

# Rows that are padded with infinities to a multiple of this need no scalar loop.
LANES = 8

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))


def padded(count: _Count) -> _Count:
    rounded: _Count = (count + LANES - 1) & -LANES
    return rounded


@operation(types.none)
def _relax_lanes(builder: Any, best: Any, weight: Any, onward: Any, start: Any) -> Any:
    """The compiler would use masked stores, each of which stalls the next load."""
    stored = ir.VectorType(onward.type.pointee, LANES)
    values = builder.load(address(builder, onward, start, stored), align=4)
    values = values if stored == _DOUBLES else builder.fpext(values, _DOUBLES)
    through = builder.fadd(values, splat(builder, weight, LANES))
    place = address(builder, best, start, _DOUBLES)
    old = builder.load(place, align=8)
    builder.store(builder.select(builder.fcmp_ordered("<", through, old), through, old), place, 8)
    return cgutils.get_null_value(cgutils.voidptr_t)


@inline
def relax(best: Floats, weight: float, onward: Array) -> None:
    """Lowers each distance to the weight plus the onward one. Both arrays must be contiguous."""
    whole = len(onward) & -LANES
    for start in range(0, whole, LANES):
        _relax_lanes(best, np.float64(weight), onward, start)
    for i in range(whole, len(onward)):
        best[i] = min(best[i], weight + onward[i])


@inline
def least_sum(left: Array, right: Array) -> float:
    # Floats that are not negative are ordered like their bits, whose minimum can be vectorised.
    least = _INFINITY_BITS
    for i in range(len(left)):
        least = min(least, int(np.float64(np.float64(left[i]) + right[i]).view(np.int64)))
    return float(np.int64(least).view(np.float64))
