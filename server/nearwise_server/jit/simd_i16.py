"""Two vector registers of 32-bit lanes as one value in kernels. Each has a sum, or two int16."""

from typing import Any

from llvmlite import ir
from numba.core import config
from numba.core.codegen import get_host_cpu_features

from nearwise_server.jit.simd import accessors, operation, splat, vector_type

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 32 if "+avx512bw" in _FEATURES else 16

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_PAIRS_TYPE = vector_type("Pairs", _INTS)

load, store = accessors(_PAIRS_TYPE, _INTS, align=4)


@operation(_PAIRS_TYPE)
def zeros(builder: Any, _: Any) -> Any:
    """(anything): 0 in every lane."""
    return _INTS(None)


@operation(_PAIRS_TYPE)
def add_products(builder: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """(sums, pairs, pair): sums + each lane's dot product with one pair of int16.

    On x86 this is one instruction for each register with VNNI, and two without.
    """
    halves, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(_INT, 2 * LANES)
    left, right = (
        builder.sext(builder.bitcast(each, halves), wide)
        for each in (pairs, splat(builder, pair, LANES))
    )
    products = builder.mul(left, right)
    even, odd = (
        builder.shuffle_vector(products, products, _INTS(list(range(first, 2 * LANES, 2))))
        for first in range(2)
    )
    return builder.add(sums, builder.add(even, odd))
