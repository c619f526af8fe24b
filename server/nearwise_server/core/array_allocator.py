"""Makes NumPy ask the memory budget before each large allocation.

Nearly all of the server's memory is arrays, so this one check covers every call, with no estimate
to keep in step with the code. It is a data allocator in the sense of NumPy's NEP 49. An array that
does not fit raises MemoryError where it would have been made.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_char_p, c_size_t, c_void_p, py_object
from functools import cache

import llvmlite.binding as llvm
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from nearwise_server.core.errors import Refusal
from nearwise_server.core.memory import budget

_Malloc = CFUNCTYPE(c_void_p, c_void_p, c_size_t)
_Calloc = CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)
# Positions in the table of NumPy's C API, which never change.
_SET_HANDLER, _DEFAULT_HANDLER = 304, 306
_CAPSULE_NAME = b"mem_handler"
# Arrays up to this size evict but are never refused, so a full server still answers small calls.
_SCRATCH_BYTES = 1 << 20

# Calling Python for each of a search's many small arrays would double its time, so these two
# pass small requests straight to NumPy's own allocator. The context points to the least size
# that is checked. numba would take a tenth of a second to compile the same at every start.
_DISPATCH = """
define ptr @malloc_array(ptr %context, i64 %size) {{
    %least = load i64, ptr %context
    %small = icmp ult i64 %size, %least
    %chosen = select i1 %small, i64 {plain_malloc}, i64 {checked_malloc}
    %allocate = inttoptr i64 %chosen to ptr
    %block = call ptr %allocate(ptr null, i64 %size)
    ret ptr %block
}}
define ptr @calloc_array(ptr %context, i64 %count, i64 %each) {{
    %least = load i64, ptr %context
    %size = mul i64 %count, %each
    %small = icmp ult i64 %size, %least
    %chosen = select i1 %small, i64 {plain_calloc}, i64 {checked_calloc}
    %allocate = inttoptr i64 %chosen to ptr
    %block = call ptr %allocate(ptr null, i64 %count, i64 %each)
    ret ptr %block
}}
"""

_least_checked = c_size_t()


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((name, c_void_p) for name in ("context", "malloc", "calloc", "realloc", "free")),
    )


def meter_arrays() -> None:
    """Applies to the calling thread from now on, and to the chunks that it runs in parallel."""
    _use(_metered_handler())


@contextmanager
def never_refused() -> Iterator[None]:
    """For work on what is already committed, on any thread: arrays evict, but always succeed."""
    before = _use(_metered_handler())
    try:
        with budget.insisting():
            yield
    finally:
        _use(before)


def _use(handler: object) -> object:
    """Returns the handler that it replaces."""
    _least_checked.value = budget.least_checked
    return PYFUNCTYPE(py_object, py_object)(_numpy_api(_SET_HANDLER))(handler)


def _checked(size: int, allocate: Callable[[], int | None]) -> int | None:
    try:
        with budget.insisting(budget.is_insisting or size <= _SCRATCH_BYTES):
            budget.require(size)
    except Refusal as refusal:
        budget.last_refusal = type(refusal)(*refusal.args)  # Without the traceback's frames.
        return None
    block = allocate()
    # Pages count as resident only once written. Left untouched, a few arrays this large could
    # each be granted the same room.
    if block and size > budget.room() // 16:
        ctypes.memset(block, 0, size)
    budget.fulfilled()
    return block


@cache
def _metered_handler() -> object:
    default = ctypes.cast(_numpy_api(_DEFAULT_HANDLER), ctypes.POINTER(py_object))[0]
    plain = _Handler.from_address(_pointer_in(default, _CAPSULE_NAME))
    # These keep the interpreter's lock, as NumPy's allocator expects.
    malloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t)(plain.malloc)
    calloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)(plain.calloc)
    checked_malloc = _Malloc(lambda _, size: _checked(size, lambda: malloc(None, size)))
    checked_calloc = _Calloc(lambda _, n, each: _checked(n * each, lambda: calloc(None, n, each)))
    engine = _compiled(
        _DISPATCH.format(
            plain_malloc=plain.malloc,
            plain_calloc=plain.calloc,
            checked_malloc=ctypes.cast(checked_malloc, c_void_p).value,
            checked_calloc=ctypes.cast(checked_calloc, c_void_p).value,
        )
    )
    handler = _Handler.from_buffer_copy(plain)
    handler.name, handler.context = b"nearwise", ctypes.addressof(_least_checked)
    handler.malloc = engine.get_function_address("malloc_array")
    handler.calloc = engine.get_function_address("calloc_array")
    # Arrays use their handler until they are freed, which may be after this module is.
    kept = handler, engine, checked_malloc, checked_calloc, _least_checked, _CAPSULE_NAME
    ctypes.pythonapi.Py_IncRef(py_object(kept))
    new = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
    return new(ctypes.addressof(handler), _CAPSULE_NAME, None)


def _compiled(source: str) -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    module = llvm.parse_assembly(source, llvm.create_context())
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _numpy_api(position: int) -> int:
    table = _pointer_in(_multiarray_umath._ARRAY_API, None)
    return int(ctypes.cast(table, ctypes.POINTER(c_void_p))[position])


def _pointer_in(capsule: object, name: bytes | None) -> int:
    get = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return int(get(capsule, name))
