"""The decorators of all compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from nearwise_server.jit.helper_compiler import HelperCompiler
from nearwise_server.jit.kernel_cache import KernelCache

_Function = TypeVar("_Function", bound=Callable[..., Any])

_LINK_ONLY = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # No compiled code allocates, so it needs no reference counts (`_nrt`), whose atomic updates
    # would dominate short loops.
    fixed = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(**fixed, **options)(function)


def kernel(function: _Function) -> _Function:
    """Compiles a function that Python calls. It can neither allocate nor return arrays."""
    compiled = _compile(function)
    compiled._cache = KernelCache(function)
    return cast(_Function, compiled)


def helper(function: _Function) -> _Function:
    """Compiles a function that only kernels call."""
    return cast(_Function, _compile(function, **_LINK_ONLY))


def inline(function: _Function) -> _Function:
    """Like `helper`, for a short function in a hot loop."""
    return cast(_Function, _compile(function, forceinline=True, **_LINK_ONLY))
