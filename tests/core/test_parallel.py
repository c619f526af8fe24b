"""Short calls go first, and chunks see their caller's cancellation."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest

from nearwise_server.core.errors import Cancelled
from nearwise_server.core.parallel import CORES, caller_is_waiting, check_cancelled, in_parallel


@pytest.mark.parametrize("chunks", [2 * CORES, 100 * CORES])
def test_a_short_call_ends_while_another_has_every_worker(chunks):
    running, finish = threading.Semaphore(0), threading.Event()

    def block(_):
        running.release()
        finish.wait(30)

    with ThreadPoolExecutor(2) as calls:
        calls.submit(list, in_parallel(block, range(chunks)))
        try:
            assert all(running.acquire(timeout=30) for _ in range(CORES))
            assert calls.submit(list, in_parallel(abs, [-1, -2, -3])).result(10) == [1, 2, 3]
        finally:
            finish.set()


def test_a_running_chunk_sees_that_its_caller_has_gone():
    gone = threading.Event()

    def chunk(is_last):
        if is_last:
            gone.set()
            check_cancelled()

    def call():
        caller_is_waiting.set(lambda: not gone.is_set())
        return list(in_parallel(chunk, [False, True]))

    with pytest.raises(Cancelled):
        copy_context().run(call)
