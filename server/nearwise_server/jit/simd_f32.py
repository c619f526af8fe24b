"""Two vector registers of float32 as one value in kernels."""

from typing import Any

from llvmlite import ir
from numba.core.codegen import get_host_cpu_features

from nearwise_server.jit.simd import (
    accessors,
    call,
    operation,
    splat,
    vector_type,
)

STRIP = 32 if "+avx512f" in get_host_cpu_features() else 16

_FLOATS = ir.VectorType(ir.FloatType(), STRIP)
_STRIP_TYPE = vector_type("Strip", _FLOATS)

load, store = accessors(_STRIP_TYPE, _FLOATS, align=4)


@operation(_STRIP_TYPE)
def filled(builder: Any, value: Any) -> Any:
    """(value): the value in every lane."""
    return splat(builder, value, STRIP)


@operation(_STRIP_TYPE)
def add_product(builder: Any, sums: Any, strip: Any, factor: Any) -> Any:
    """(sums, strip, factor): sums + strip * factor."""
    factors = splat(builder, factor, STRIP)
    return call(builder, f"llvm.fmuladd.v{STRIP}f32", _FLOATS, strip, factors, sums)
