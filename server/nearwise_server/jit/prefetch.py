"""Hints that bring memory into the cache before a kernel needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from nearwise_server.jit.decorators import inline

_CACHE_LINE_BYTES = 64


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """(array, index): fetches one element. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        to_read, keep, as_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[keep.type] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(function, [address, to_read, keep, as_data])

    return types.void(array, types.uint64), generate


@inline
def prefetch_span(array: NDArray[Any], start: int, stop: int) -> None:
    step = _CACHE_LINE_BYTES // array.itemsize
    while start < stop + step - 1:
        prefetch(array, start)
        start += step
