"""64 unsigned 16-bit lanes as one value in kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwise_server.jit.decorators import inline
from nearwise_server.jit.simd import (
    accessors,
    address,
    call,
    operation,
    splat,
    vector_type,
)

LANES = 64
_HALF = LANES // 2

_WORD, _DOUBLE_WORD = ir.IntType(16), ir.IntType(32)
_WORDS = ir.VectorType(_WORD, LANES)
_LANES_TYPE = vector_type("Lanes", _WORDS)

load, store = accessors(_LANES_TYPE, _WORDS, align=2)


def _splat(builder: Any, value: Any) -> Any:
    return splat(builder, value if value.type == _WORD else builder.trunc(value, _WORD), LANES)


@operation(_LANES_TYPE)
def filled(builder: Any, value: Any) -> Any:
    """(value): the value in every lane."""
    return _splat(builder, value)


@inline
def byte_of(position: int) -> int:
    """Returns where `add_weighted` expects a position's byte.

    The two halves of each 64 share words, so that widening them moves nothing between lanes.
    """
    return position & -LANES | (position & _HALF - 1) << 1 | (position & _HALF) // _HALF


@operation(_LANES_TYPE)
def add_weighted(builder: Any, sums: Any, values: Any, start: Any, weight: Any) -> Any:
    """(sums, bytes, start, weight): sums + (bytes * weight >> 8)."""
    pairs, wide = ir.VectorType(_WORD, _HALF), ir.VectorType(_DOUBLE_WORD, LANES)
    loaded = builder.load(address(builder, values, start, pairs), align=1)
    ahead = builder.gep(values, [builder.add(start, start.type(4 * LANES))])
    call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, *map(_DOUBLE_WORD, (0, 3, 1)))
    # With each byte in the top half of a word, the product is one multiply-high instruction.
    low, high = builder.shl(loaded, pairs([8] * _HALF)), builder.and_(loaded, pairs([-256] * _HALF))
    raised = builder.zext(builder.shuffle_vector(low, high, wide(list(range(LANES)))), wide)
    products = builder.mul(raised, builder.zext(_splat(builder, weight), wide))
    return builder.add(sums, builder.trunc(builder.lshr(products, wide([16] * LANES)), _WORDS))


@operation(_LANES_TYPE)
def larger(builder: Any, left: Any, right: Any) -> Any:
    """(left, right): the larger of each two lanes."""
    return builder.select(builder.icmp_unsigned(">", left, right), left, right)


@operation(_LANES_TYPE)
def below(builder: Any, lanes: Any, ceiling: Any) -> Any:
    """(lanes, ceiling): the lanes that are below the ceiling, and 0 for the others."""
    kept = builder.icmp_unsigned("<", lanes, _splat(builder, ceiling))
    return builder.select(kept, lanes, _WORDS(None))


@operation(types.uint16)
def largest(builder: Any, lanes: Any) -> Any:
    """(lanes): the largest lane."""
    return call(builder, f"llvm.vector.reduce.umax.v{LANES}i16", _WORD, lanes)


@operation(types.uint64)
def matches(builder: Any, lanes: Any, value: Any) -> Any:
    """(lanes, value): a bit for each lane that equals the value."""
    equal = builder.icmp_unsigned("==", lanes, _splat(builder, value))
    return builder.bitcast(equal, ir.IntType(LANES))


@operation(types.uint64)
def between(builder: Any, lanes: Any, low: Any, high: Any) -> Any:
    """(lanes, low, high): a bit for each lane from `low` to `high`, both included."""
    above = builder.sub(lanes, _splat(builder, low))
    within = builder.icmp_unsigned("<=", above, _splat(builder, builder.sub(high, low)))
    return builder.bitcast(within, ir.IntType(LANES))


@operation(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """(bits): the position of the lowest bit that is set."""
    return builder.cttz(bits, cgutils.true_bit)
