"""The embedded database, as the worker processes of one server share it. Linux only.

Before 3.51.3, SQLite can lose commits if one connection writes while another checkpoints. So each
write, checkpoint, opening and closing holds one lock that all workers share. Reads use connections
of their own, and never write.

The locks are bytes of an empty file. Each belongs to an open file and not to a process, so threads
exclude each other too, and the kernel frees whatever a killed worker held.
"""

import fcntl
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from nearwise_server.store import schema
from nearwise_server.store.disk_reserve import DiskReserve
from nearwise_server.store.shared import CLAIM_SLOTS, SharedStore
from nearwise_server.store.sqlite import CONNECTION_PRAGMAS, Sqlite, as_unavailable, begun
from nearwise_server.store.watermark import Watermark

LOCK_NAME = "nearwise.lock"

_WRITE_SLOT = CLAIM_SLOTS
_FLOCK = struct.Struct("hhqqi4x")  # Linux's `struct flock`.


class WorkerSqlite(Sqlite):
    """Opens a store that `Sqlite` has already made, migrated and checked."""

    _BUSY_SECONDS = 5  # SQLite locks the WAL while it recovers from a killed writer.

    def acknowledged(self) -> int:
        return self._watermark.read()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with as_unavailable(), self._readers.connect() as connection, begun(connection):
            yield connection

    query = snapshot

    @contextmanager
    def claim(self, slots: Sequence[int]) -> Iterator[None]:
        with as_unavailable():
            file = self._open_locks()
        try:
            with as_unavailable():
                for slot in slots:
                    _lock(file, fcntl.F_OFD_SETLKW, fcntl.F_WRLCK, slot)
            with self.transaction():  # Waits for a commit that found the slots free.
                pass
            yield
        finally:
            os.close(file)

    def claimed(self, connection: Connection, slots: Sequence[int]) -> set[int]:
        holders = (_lock(self._locks, fcntl.F_OFD_GETLK, fcntl.F_WRLCK, slot) for slot in slots)
        return {slot for slot, held in zip(slots, holders, strict=True) if held != fcntl.F_UNLCK}

    def close(self) -> None:
        with self._lock:
            # The last connection to close checkpoints. Closing the lock file, last, frees the lock.
            _lock(self._locks, fcntl.F_OFD_SETLKW, fcntl.F_WRLCK, _WRITE_SLOT)
            self._opened.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            _lock(self._locks, fcntl.F_OFD_SETLKW, fcntl.F_WRLCK, _WRITE_SLOT)
            try:
                yield
            finally:
                _lock(self._locks, fcntl.F_OFD_SETLK, fcntl.F_UNLCK, _WRITE_SLOT)

    def _open(self) -> None:
        self._locks = self._open_locks()
        self._opened.callback(os.close, self._locks)
        with self._writing():
            self._reserve = self._opened.enter_context(closing(DiskReserve(self._folder)))
            self._connect()
            self._readers = self._engine()
            with self._using_reserve():  # For the WAL's shared index.
                for setting in CONNECTION_PRAGMAS:
                    self._pragma(setting)
                with begun(self._connection, "IMMEDIATE"):
                    schema.prepare_for_sharing(self._connection)
            watermark = Watermark(self._folder, self._last_revision())
            self._watermark = self._opened.enter_context(closing(watermark))

    def _open_locks(self) -> int:
        return os.open(self._folder / LOCK_NAME, os.O_RDWR | os.O_CREAT, 0o644)

    def _checkpoint(self, mode: str) -> None:
        """Does not wait for readers, as one may be a worker that is loading everything."""
        self._pragma("busy_timeout = 0")
        try:
            super()._checkpoint(mode)
        finally:
            self._pragma(f"busy_timeout = {self._BUSY_SECONDS * 1000}")


class WorkerStore(SharedStore):
    _database: WorkerSqlite

    def __init__(self, folder: Path) -> None:
        super().__init__(WorkerSqlite(folder))

    def acknowledged(self) -> int:
        return self._database.acknowledged()


def _lock(file: int, command: int, kind: int, slot: int) -> int:
    """Sets, frees or tests the lock on one byte. A test returns the kind of lock in its way."""
    answer = fcntl.fcntl(file, command, _FLOCK.pack(kind, os.SEEK_SET, slot, 1, 0))
    return int(_FLOCK.unpack(answer)[0])
