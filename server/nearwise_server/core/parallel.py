"""Runs a call's computing in chunks on all cores, and stops when the caller has gone.

Scheduling is a feedback queue of two levels. A call starts in the foreground pool, and moves to
the background pool once it has proved long, so that short calls never queue behind it.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from nearwise_server.core.errors import Cancelled
from nearwise_server.core.event_loop import require_thread

_Chunk = TypeVar("_Chunk")
_Result = TypeVar("_Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# A call is long once it has run for this time, or at once if it has more chunks than this.
_SHORT_SECONDS, _MOST_SHORT_CHUNKS = 0.05, 8 * CORES
_HANDOVER_SECONDS = 0.001
_BACKGROUND_NICENESS = 5

# The RPC layer sets this for the length of each call.
caller_is_waiting: ContextVar[Callable[[], bool]] = ContextVar("waiting", default=lambda: True)


def _leave_the_cores_to_the_pool() -> None:
    """BLAS would start threads of its own under each chunk, which spin against the others."""
    ThreadpoolController().limit(limits=1, user_api="blas")


def _give_way() -> None:
    _leave_the_cores_to_the_pool()
    if sys.platform == "linux":  # Elsewhere niceness belongs to the whole process.
        with suppress(OSError):
            os.nice(_BACKGROUND_NICENESS)


_foreground = ThreadPoolExecutor(CORES, "foreground", _leave_the_cores_to_the_pool)
_background = ThreadPoolExecutor(CORES, "background", _give_way)


def check_cancelled() -> None:
    """Raises if the current call was cancelled or has passed its deadline."""
    if not caller_is_waiting.get()():
        raise Cancelled("the call was cancelled or passed its deadline")


def spans(count: int, size: int) -> Iterator[tuple[int, int]]:
    """Cuts range(count) into (start, stop) pairs at most `size` long."""
    return ((start, min(start + size, count)) for start in range(0, count, size))


def in_parallel(
    task: Callable[[_Chunk], _Result], chunks: Iterable[_Chunk], *, is_long: bool = False
) -> Iterator[_Result]:
    """Yields each chunk's result in order. A task must not call this function itself.

    A task runs in the caller's context, so it may `check_cancelled`. Only a few chunks are ahead
    of the consumer, which bounds memory and shares a pool between calls. `is_long` marks one step
    of a long job.
    """
    chunks = iter(chunks)
    first = list(islice(chunks, _MOST_SHORT_CHUNKS + 1))
    if len(first) < 2:
        yield from map(task, first)
        return
    require_thread()
    is_long = is_long or len(first) > _MOST_SHORT_CHUNKS
    demotion = 0.0 if is_long else time.monotonic() + _SHORT_SECONDS
    pending: deque[tuple[Future[_Result], _Chunk]] = deque()

    def next_result() -> _Result:
        future, chunk = pending.popleft()
        # If other calls have the pool, a short one does its own work sooner than wait.
        if time.monotonic() < demotion and not _starts_soon(future) and future.cancel():
            return task(chunk)
        try:
            return future.result()
        finally:
            del future  # Or a refusal and this frame would keep each other, and the call's data.

    try:
        for chunk in chain(first, chunks):
            check_cancelled()
            pool = _foreground if time.monotonic() < demotion else _background
            pending.append((pool.submit(copy_context().run, task, chunk), chunk))
            if len(pending) > 2 * CORES:
                yield next_result()
        while pending:
            yield next_result()
    finally:
        for future, _ in pending:
            future.cancel()


def _starts_soon(future: Future[_Result]) -> bool:
    return future.running() or future.done() or bool(wait([future], _HANDOVER_SECONDS).done)
