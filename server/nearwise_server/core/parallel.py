"""Runs a call's computing in chunks on all cores, and stops when the caller has gone."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from nearwise_server.core.errors import Cancelled

_Chunk = TypeVar("_Chunk")
_Result = TypeVar("_Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# The RPC layer sets this for the length of each call.
caller_is_waiting: ContextVar[Callable[[], bool]] = ContextVar("waiting", default=lambda: True)


def _leave_the_cores_to_the_pool() -> None:
    """BLAS would start threads of its own under each chunk, which spin against the others."""
    ThreadpoolController().limit(limits=1, user_api="blas")


_pool = ThreadPoolExecutor(CORES, "kernel", _leave_the_cores_to_the_pool)


def check_cancelled() -> None:
    """Raises if the current call was cancelled or has passed its deadline."""
    if not caller_is_waiting.get()():
        raise Cancelled("the call was cancelled or passed its deadline")


def spans(count: int, size: int) -> Iterator[tuple[int, int]]:
    """Cuts range(count) into (start, stop) pairs at most `size` long."""
    return ((start, min(start + size, count)) for start in range(0, count, size))


def in_parallel(task: Callable[[_Chunk], _Result], chunks: Iterable[_Chunk]) -> Iterator[_Result]:
    """Yields each chunk's result in order. A task must not call this function itself.

    A lone chunk runs on the calling thread, so small calls never queue behind large ones. Only a
    few chunks are ahead of the consumer, which bounds memory and shares the pool between calls.
    """
    chunks = iter(chunks)
    first = list(islice(chunks, 2))
    if len(first) < 2:
        yield from map(task, first)
        return
    pending: deque[Future[_Result]] = deque()
    try:
        for chunk in chain(first, chunks):
            check_cancelled()
            pending.append(_pool.submit(task, chunk))
            if len(pending) > 2 * CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
