"""The embedded database, as one process holds it. `sqlite_workers.py` lets several share it.

Even a delete needs room in the write-ahead log (WAL), and the WAL can start again only once its
pages fit in the database file. So each write first reserves the room for both, and fails if it
cannot. Only what frees space may use the reserve, which lets a full disk be emptied from inside.
"""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError

from nearwise_server.core.errors import CannotStart, Unavailable
from nearwise_server.store import migrations
from nearwise_server.store.disk_reserve import DiskReserve
from nearwise_server.store.statements import driver_of
from nearwise_server.store.watermark import WATERMARK_NAME, Watermark, recorded_revision

FILE_NAME = "nearwise.db"

_OLDEST_VERSION = (3, 25)  # The first with RENAME COLUMN.
_PAGE_BYTES = 16384
# Setting these writes to the file, so they are set only when it is made.
_FILE_PRAGMAS = (f"page_size = {_PAGE_BYTES}", "auto_vacuum = INCREMENTAL")
CONNECTION_PRAGMAS = (
    "journal_mode = WAL",
    "journal_size_limit = 8388608",
    "wal_autocheckpoint = 2048",  # 32 MiB: `vacuum` usually comes first, when no caller waits.
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS, a plain fsync stops at the drive's cache.
    "checkpoint_fullfsync = ON",
    "secure_delete = OFF",
)
_FEW_PAGES, _MOST_SPARE_PAGES = 16, 512


class Sqlite:
    """One connection, which locks out other processes for as long as it is open."""

    _BUSY_SECONDS = 0

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / FILE_NAME
        self._lock, self._opened = threading.Lock(), ExitStack()
        try:
            self._open()
        except (CannotStart, DBAPIError, sqlite3.Error, OSError) as error:
            self._opened.close()
            cause = getattr(error, "orig", error)
            is_held = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            reason = "another server is using it" if is_held else cause
            raise CannotStart(f"cannot open the store in {folder}: {reason}") from error

    @contextmanager
    def transaction(self, *, frees_space: bool = False) -> Iterator[Connection]:
        """Commits to disk on leaving, or rolls back and raises."""
        with as_unavailable(), self._writing(), ExitStack() as reserve:
            if frees_space:
                reserve.enter_context(self._using_reserve())
            changes = self._driver.total_changes
            with begun(self._connection, "IMMEDIATE"):
                yield self._connection
                if self._driver.total_changes != changes and not frees_space:
                    self._hold_reserve()
                revision = self._last_revision()
            self._watermark.record(revision)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with as_unavailable(), self._writing(), begun(self._connection):
            yield self._connection

    def vacuum(self) -> bool:
        """Frees a little space, or else empties the WAL. Says whether to call again."""
        with as_unavailable(), self._writing(), self._using_reserve():
            if was_sparse := self._is_sparse():
                # The pragma frees one page a step, and only a script is stepped to its end.
                step = _spare_pages(self._pragma("page_count")) // 3
                self._driver.executescript(f"PRAGMA incremental_vacuum({step})")
                if self._is_sparse():
                    return True
            self._checkpoint("TRUNCATE" if was_sparse else "PASSIVE")
            return False

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _writing(self) -> AbstractContextManager[Any]:
        """Holds the connection, and the right to write or checkpoint."""
        return self._lock

    def _open(self) -> None:
        """Checks the format and looks for loss before changing anything."""
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise CannotStart(f"Python has SQLite {sqlite3.sqlite_version}, and 3.25 is needed")
        recorded = _prepare_folder(self._folder)
        self._connect()
        self._pragma("locking_mode = EXCLUSIVE")
        with begun(self._connection):
            found = migrations.stored_format(self._connection)
        for setting in (*(() if found else _FILE_PRAGMAS), *CONNECTION_PRAGMAS):
            self._pragma(setting)
        with begun(self._connection, "IMMEDIATE"):
            migrations.bring_up_to_date(self._connection, found)
            if (revision := self._last_revision()) < recorded:
                raise CannotStart(
                    f"data is missing: it had reached revision {recorded}, but holds only those up "
                    f"to {revision}. Restore a backup into a new folder, or delete "
                    f"{WATERMARK_NAME} to go on with what is left"
                )
        self._watermark = self._opened.enter_context(closing(Watermark(self._folder, revision)))
        self._reserve = self._opened.enter_context(closing(DiskReserve(self._folder)))

    def _connect(self) -> None:
        self._connection = self._opened.enter_context(self._engine().connect())
        self._driver = driver_of(self._connection)

    def _engine(self) -> Engine:
        # Left to itself, the driver would begin no transaction for a read or a change of tables.
        arguments = {"isolation_level": None, "timeout": self._BUSY_SECONDS}
        url = URL.create("sqlite", database=str(self._file))
        engine = create_engine(url, connect_args=arguments, max_overflow=-1, pool_use_lifo=True)
        self._opened.callback(engine.dispose)
        return engine

    def _pragma(self, text: str) -> Any:
        rows = self._driver.execute(f"PRAGMA {text}").fetchall()
        return rows[0][0] if rows else None

    def _last_revision(self) -> int:
        [[revision]] = self._driver.execute("SELECT last_revision FROM nearwise_head")
        return int(revision)

    def _checkpoint(self, mode: str) -> None:
        self._pragma(f"wal_checkpoint({mode})")

    def _is_sparse(self) -> bool:
        """Says whether the file's free pages are many, beside its size or the disk's free space."""
        disk_pages = shutil.disk_usage(self._folder).free // _PAGE_BYTES
        allowed = max(min(self._pragma("page_count") // 8, disk_pages), _FEW_PAGES)
        return bool(self._pragma("freelist_count") > allowed)

    def _hold_reserve(self) -> None:
        pages = self._pragma("page_count")
        growth = max(pages * _PAGE_BYTES - self._file.stat().st_size, 0)
        self._reserve.hold(growth + _spare_pages(pages) * _PAGE_BYTES)

    @contextmanager
    def _using_reserve(self) -> Iterator[None]:
        self._reserve.release()
        try:
            yield
        finally:
            try:
                self._hold_reserve()
            except (OSError, sqlite3.Error):  # The disk is full, so the WAL gives its room back.
                with suppress(OSError, sqlite3.Error):
                    self._reserve.release()
                    self._checkpoint("TRUNCATE")
                    self._hold_reserve()


@contextmanager
def begun(connection: Connection, mode: str = "DEFERRED") -> Iterator[None]:
    driver = driver_of(connection)
    try:
        with connection.begin():
            driver.execute(f"BEGIN {mode}")
            yield
    finally:
        driver.rollback()  # In case the commit itself failed.


@contextmanager
def as_unavailable() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        raise Unavailable(f"the store failed: {getattr(error, 'orig', error)}") from error


def _spare_pages(page_count: int) -> int:
    """Returns the room in the WAL for a drop, or for one step of a sweep or a vacuum."""
    return min(_FEW_PAGES + page_count // 8, _MOST_SPARE_PAGES)


def _prepare_folder(folder: Path) -> int:
    """Returns the revision that the store is known to have reached."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file, recorded = folder / FILE_NAME, recorded_revision(folder)
    if not (file.exists() and file.stat().st_size):
        # The watermark is made first, so an empty file without one was not left by a first start.
        if recorded or (recorded is None and file.exists()):
            raise CannotStart(
                f"data is missing: {FILE_NAME} is empty or gone. Restore a backup into a new "
                "folder, or empty this one to start afresh"
            )
        (folder / WATERMARK_NAME).touch()
    return recorded or 0
