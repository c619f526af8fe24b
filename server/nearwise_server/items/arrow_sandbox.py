"""Reads Arrow streams from outside in a helper process, and has it write them out again.

polars believes the lengths in a stream, and a false one aborts the whole process.
"""

import io
import os
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe

import polars as pl

from nearwise_server.core.errors import Damaged

# A frame in a chunk holds about 8 MiB, and so has fewer values than this.
_MOST_VALUES = 1 << 23
_HELPER_BYTES = 1 << 30
_IDLE_SECONDS = 5


class ArrowSandbox:
    """Any thread may use it. Its process starts on demand, and is ended once it is idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._helper: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._idle: threading.Timer | None = None

    def rewritten(self, data: bytes, check_cancelled: Callable[[], None]) -> bytes:
        """Returns a stream of the same frame that is safe to read, or raises `Damaged`."""
        with self._lock, ExitStack() as on_failure:
            self._helper = _, pipe = self._helper or _start()
            on_failure.callback(self._end)
            try:
                pipe.send_bytes(data)
                while not pipe.poll(0.1):
                    check_cancelled()
                data = pipe.recv_bytes()
            except (EOFError, ConnectionError):
                raise Damaged("it has a table that is not valid Arrow") from None
            on_failure.pop_all()
            self._end_when_idle()
            return data

    def _end_when_idle(self) -> None:
        def end() -> None:
            with self._lock:
                self._end()

        if self._idle:
            self._idle.cancel()
        self._idle = threading.Timer(_IDLE_SECONDS, end)
        self._idle.daemon = True
        self._idle.start()

    def _end(self) -> None:
        if self._helper:
            (process, pipe), self._helper = self._helper, None
            pipe.close()
            process.kill()
            process.wait()


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    settings = {"POLARS_MAX_THREADS": "1", "RUST_BACKTRACE": "0"}
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with theirs:
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(
            command, stdin=theirs.fileno(), stderr=subprocess.DEVNULL, env=environment
        )
    try:
        ours.recv_bytes()  # So that a helper which cannot run is not blamed on the stream.
    except (EOFError, ConnectionError):
        raise OSError(f"the helper for Arrow streams exited with {process.wait()}") from None
    return process, ours


def _serve(pipe: Connection) -> None:
    """Exits at the first stream that it cannot read."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # A lower limit may be in force.
        resource.setrlimit(resource.RLIMIT_DATA, (_HELPER_BYTES, _HELPER_BYTES))
    pipe.send_bytes(b"")
    while True:
        frame = pl.read_ipc_stream(io.BytesIO(pipe.recv_bytes()))
        # Nulls take no bytes, so a short stream can claim any number of them.
        lists = (column for column in frame if isinstance(column.dtype, pl.List))
        members = sum(len(column.explode()) for column in lists)
        if frame.height * frame.width + members > _MOST_VALUES:
            return
        pipe.send_bytes(frame.write_ipc_stream(None).getvalue())


if __name__ == "__main__":
    _serve(Connection(0))
