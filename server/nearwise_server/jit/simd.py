"""Lets kernels hold a vector as one value, and operate on it.

The compiler does not keep accumulators in registers across columns, nor find such operations by
itself. They are written as generic LLVM vectors, which it lowers for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_Function = Callable[..., Any]


def vector_type(name: str, vector: Any) -> Any:
    """Returns a numba type for an LLVM vector. Its class stays here, where the cache finds it."""
    kind = globals()[name] = type(name, (types.Type,), {"__module__": __name__})
    register_model(kind)(lambda manager, each: models.PrimitiveModel(manager, each, vector))
    return kind(name)


def operation(result: Any) -> Callable[[_Function], _Function]:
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


def address(builder: Any, array: Any, start: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), kind.as_pointer())


def splat(builder: Any, value: Any, count: int) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def accessors(kind: Any, vector: Any, align: int) -> tuple[_Function, _Function]:
    """Returns load(array, start) and store(array, start, value) for a `vector_type`."""

    def load(builder: Any, array: Any, start: Any) -> Any:
        return builder.load(address(builder, array, start, vector), align=align)

    def store(builder: Any, array: Any, start: Any, value: Any) -> Any:
        builder.store(value, address(builder, array, start, vector), align=align)
        return cgutils.get_null_value(cgutils.voidptr_t)

    return operation(kind)(load), operation(types.none)(store)
