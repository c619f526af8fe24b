"""The decorators of all compiled code, and the folder in which it is cached."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from nearwise_server.linking import HelperCompiler

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from (nearwise_server[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_LINK_ONLY = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def cache_root() -> Path:
    if folder := os.environ.get("NEARWISE_CACHE_DIR"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nearwise"


@cache
def _source_digest(module: str) -> str:
    """Hashes a module and all that it imports: numba notices edits to one file only."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return ""
    source = path.read_bytes()
    digest = hashlib.sha256(source + str(numba.config.BOUNDSCHECK).encode())
    for origin, names in _OWN_IMPORT.findall(source):
        for name in [origin, *(origin + b"." + name for name in re.findall(rb"\w+", names))]:
            digest.update(_source_digest(name.decode()).encode())
    return digest.hexdigest()[:16]


def _compile(function: _Function, **options: Any) -> _Function:
    numba.config.CACHE_DIR = str(cache_root() / "kernels" / _source_digest(function.__module__))
    decorate = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(_Function, decorate(function))


def kernel(function: _Function) -> _Function:
    """Compiles a function that Python calls and that neither allocates nor returns arrays.

    Such code needs no reference counts, whose atomic updates would dominate short loops.
    """
    return _compile(function, cache=True, _nrt=False)


def allocating_kernel(function: _Function) -> _Function:
    """Compiles a function that Python calls and that makes arrays of its own."""
    return _compile(function, cache=True)


def helper(function: _Function) -> _Function:
    """Compiles a function that only kernels call."""
    return _compile(function, **_LINK_ONLY)


def inline(function: _Function) -> _Function:
    """Like `helper`, for a short function in a hot loop."""
    return _compile(function, forceinline=True, **_LINK_ONLY)
