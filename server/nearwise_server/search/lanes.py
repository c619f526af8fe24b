"""64 unsigned 16-bit lanes as one value in kernels.

The compiler does not keep accumulators in registers across columns, nor find these operations by
itself. They are written as generic LLVM vectors, which it lowers for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from nearwise_server.compiled import inline

LANES = 64
_HALF = LANES // 2

_Function = Callable[..., Any]

_WORD, _DOUBLE_WORD = ir.IntType(16), ir.IntType(32)
_WORDS = ir.VectorType(_WORD, LANES)

_LanesType = type("_LanesType", (types.Type,), {"__module__": __name__})
_LANES_TYPE = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _operation(result: Any) -> Callable[[_Function], _Function]:
    """Makes a kernel operation of a function that emits it from the builder and the arguments.

    An array argument arrives as the address of its first element.
    """

    def declare(emit: _Function) -> _Function:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            kinds, values = signature.args[0], cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(kinds, values, strict=True)
            ]
            return emit(builder, *arguments)

        def typed(_: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        typed.__name__ = emit.__name__
        operation: _Function = intrinsic(typed)
        return operation

    return declare


def _address(builder: Any, array: Any, start: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), kind.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    word = value if value.type == _WORD else builder.trunc(value, _WORD)
    first = builder.insert_element(_WORDS(ir.Undefined), word, _DOUBLE_WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_DOUBLE_WORD, LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@_operation(_LANES_TYPE)
def filled(builder: Any, value: Any) -> Any:
    """(value): the value in every lane."""
    return _spread(builder, value)


@_operation(_LANES_TYPE)
def load(builder: Any, words: Any, start: Any) -> Any:
    """(words, start): the words from `start` on."""
    return builder.load(_address(builder, words, start, _WORDS), align=2)


@_operation(types.none)
def store(builder: Any, words: Any, start: Any, lanes: Any) -> Any:
    """(words, start, lanes): writes the lanes from `start` on."""
    builder.store(lanes, _address(builder, words, start, _WORDS), align=2)
    return cgutils.get_null_value(cgutils.voidptr_t)


@inline
def byte_of(position: int) -> int:
    """Returns where `add_weighted` expects a position's byte.

    The two halves of each 64 share words, so that widening them moves nothing between lanes.
    """
    return position & -LANES | (position & _HALF - 1) << 1 | (position & _HALF) // _HALF


@_operation(_LANES_TYPE)
def add_weighted(builder: Any, sums: Any, values: Any, start: Any, weight: Any) -> Any:
    """(sums, bytes, start, weight): sums + (bytes * weight >> 8)."""
    pairs, wide = ir.VectorType(_WORD, _HALF), ir.VectorType(_DOUBLE_WORD, LANES)
    loaded = builder.load(_address(builder, values, start, pairs), align=1)
    ahead = builder.gep(values, [builder.add(start, start.type(4 * LANES))])
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, *map(_DOUBLE_WORD, (0, 3, 1)))
    # With each byte in the top half of a word, the product is one multiply-high instruction.
    low, high = builder.shl(loaded, pairs([8] * _HALF)), builder.and_(loaded, pairs([-256] * _HALF))
    raised = builder.zext(builder.shuffle_vector(low, high, wide(list(range(LANES)))), wide)
    products = builder.mul(raised, builder.zext(_spread(builder, weight), wide))
    return builder.add(sums, builder.trunc(builder.lshr(products, wide([16] * LANES)), _WORDS))


@_operation(_LANES_TYPE)
def larger(builder: Any, left: Any, right: Any) -> Any:
    """(left, right): the larger of each two lanes."""
    return builder.select(builder.icmp_unsigned(">", left, right), left, right)


@_operation(_LANES_TYPE)
def below(builder: Any, lanes: Any, ceiling: Any) -> Any:
    """(lanes, ceiling): the lanes that are below the ceiling, and 0 for the others."""
    kept = builder.icmp_unsigned("<", lanes, _spread(builder, ceiling))
    return builder.select(kept, lanes, _WORDS(None))


@_operation(types.uint16)
def largest(builder: Any, lanes: Any) -> Any:
    """(lanes): the largest lane."""
    return _call(builder, f"llvm.vector.reduce.umax.v{LANES}i16", _WORD, lanes)


@_operation(types.uint64)
def matches(builder: Any, lanes: Any, value: Any) -> Any:
    """(lanes, value): a bit for each lane that equals the value."""
    equal = builder.icmp_unsigned("==", lanes, _spread(builder, value))
    return builder.bitcast(equal, ir.IntType(LANES))


@_operation(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """(bits): the position of the lowest bit that is set."""
    return builder.cttz(bits, cgutils.true_bit)
