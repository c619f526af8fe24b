"""Compiled kernels on disk, each under a hash of everything that went into it.

numba's own cache notices edits to a kernel's file only, though helpers and constants from other
files are compiled in, and it aborts the process on a damaged file. This one uses numba's private
`CompileResult` serialisation, which is why `pyproject.toml` caps numba's version.
"""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 4

_log = logging.getLogger(__name__)


def cache_root() -> Path:
    if folder := os.environ.get("NEARWISE_CACHE_DIR"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nearwise"


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for one kernel's numba cache. A file that is missing or damaged is a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            content = self._path(signature, target_context.codegen()).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_BYTES:]
        if not payload or content[:_CHECKSUM_BYTES] != _checksum(payload):
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # Such code holds addresses of this process.
            return
        path, payload = self._path(signature, result.codegen), dumps(result._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(_checksum(payload) + payload)
            Path(draft.name).chmod(0o644)
            Path(draft.name).replace(path)
        except OSError as error:
            _warn_once(error.strerror)

    def _path(self, signature: Any, codegen: Any) -> Path:
        toolchain = sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        parts = [
            repr(toolchain),
            _jit_package_digest(),
            *map(_described_type, signature),
            *_ingredients(self._function, self._function.__module__.partition(".")[0], set()),
        ]
        digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]
        return cache_root() / "kernels" / f"{self._function.__name__}-{digest}"


@cache
def _warn_once(cause: str) -> None:
    _log.warning(
        "cannot keep compiled kernels in %s (%s), so every start compiles them; "
        "set NEARWISE_CACHE_DIR to a writable folder",
        cache_root(),
        cause,
    )


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


@cache
def _jit_package_digest() -> str:
    """This package sets the compiler's options and emits instructions, so all of it counts."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _described_type(kind: Any) -> str:
    """numba's name for a named tuple leaves out its module and the names of its fields."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        members = list(zip(kind.fields, map(_described_type, kind), strict=True))
        return f"{kind.instance_class.__module__}.{kind.instance_class.__name__}{members}"
    return str(kind)


def _ingredients(value: Any, package: str, seen: set[int]) -> Iterator[str]:
    """Describes a function's code and, in turn, every global that the code names."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)
    if isinstance(value, FunctionType) and value.__module__.partition(".")[0] == package:
        yield f"{value.__module__}.{value.__qualname__}"
        if id(value) not in seen:
            seen.add(id(value))
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            yield from _ingredients((value.__defaults__, cells), package, seen)
            yield from _code_ingredients(value.__code__, value.__globals__, package, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{value.tobytes().hex()}"
    elif isinstance(value, tuple):
        yield f"{type(value).__name__}{getattr(value, '_fields', len(value))}"
        for member in value:
            yield from _ingredients(member, package, seen)
    elif isinstance(value, int | float | str | bytes | np.generic | None):
        yield repr(value)
    elif isinstance(value, type):
        members = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        yield f"{value.__module__}.{value.__name__}{members}{getattr(value, '__members__', '')}"
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _code_ingredients(
    code: CodeType, variables: dict[str, Any], package: str, seen: set[int]
) -> Iterator[str]:
    yield f"{code.co_code.hex()}{code.co_names}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_ingredients(constant, variables, package, seen)
        else:
            yield repr(sorted(constant) if isinstance(constant, frozenset) else constant)
    for value in (variables[name] for name in code.co_names if name in variables):
        yield from _ingredients(value, package, seen)
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package:
            for name in code.co_names:
                if name in vars(value):
                    yield from _ingredients(vars(value)[name], package, seen)
