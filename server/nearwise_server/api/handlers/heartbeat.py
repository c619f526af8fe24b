"""Keeps a stream alive during long work, since clients give up on one that falls silent."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

_Result = TypeVar("_Result")
_Reply = TypeVar("_Reply")

_SECONDS = 2.0


def with_heartbeat(job: Callable[[], _Result], empty: _Reply) -> Generator[_Reply, None, _Result]:
    """Yields an empty reply now and then, until it can return the job's result.

    A cancelled call waits here for the job to notice, so it keeps its place until the work stops.
    """
    with ThreadPoolExecutor(1, thread_name_prefix="job") as thread:
        running = thread.submit(copy_context().run, job)
        while wait([running], _SECONDS).not_done:
            yield empty
        try:
            return running.result()
        finally:
            del running  # Or a refusal and this frame would keep each other, and the job's data.
