"""Two vector registers of float32 as one value in kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from nearwise_server.search.intrinsics import address, call, operation, spread, vector_type

STRIP = 32 if "+avx512f" in get_host_cpu_features() else 16

_FLOATS = ir.VectorType(ir.FloatType(), STRIP)
_STRIP_TYPE = vector_type("Strip", _FLOATS)


@operation(_STRIP_TYPE)
def filled(builder: Any, value: Any) -> Any:
    """(value): the value in every lane."""
    return spread(builder, value, STRIP)


@operation(_STRIP_TYPE)
def load(builder: Any, values: Any, start: Any) -> Any:
    """(values, start): the values from `start` on."""
    return builder.load(address(builder, values, start, _FLOATS), align=4)


@operation(types.none)
def store(builder: Any, values: Any, start: Any, strip: Any) -> Any:
    """(values, start, strip): writes the strip from `start` on."""
    builder.store(strip, address(builder, values, start, _FLOATS), align=4)
    return cgutils.get_null_value(cgutils.voidptr_t)


@operation(_STRIP_TYPE)
def add_product(builder: Any, sums: Any, strip: Any, factor: Any) -> Any:
    """(sums, strip, factor): sums + strip * factor."""
    factors = spread(builder, factor, STRIP)
    return call(builder, f"llvm.fmuladd.v{STRIP}f32", _FLOATS, strip, factors, sums)
