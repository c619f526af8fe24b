"""The connection to the embedded database. All that is particular to SQLite is here."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from nearwise_server.core.errors import CannotStart, Unavailable
from nearwise_server.store import schema

FILE_NAME = "nearwise.db"

_PRAGMAS = (
    "page_size = 16384",
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "journal_size_limit = 8388608",
    "wal_autocheckpoint = 2048",  # 32 MiB: `tidy` usually comes first, when no caller waits.
    "synchronous = FULL",
    "secure_delete = OFF",
)
_PAGES_PER_STEP = 256


class Sqlite:
    """One process, under an exclusive lock, with one connection.

    Before 3.51.3, SQLite can lose commits if one connection writes while another checkpoints.
    """

    def __init__(self, folder: Path) -> None:
        url = URL.create("sqlite", database=str(folder / FILE_NAME))
        arguments = {"check_same_thread": False, "timeout": 0}
        self._engine = create_engine(url, poolclass=StaticPool, connect_args=arguments)
        self._lock = threading.Lock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._engine.begin() as connection:
                _prepare(connection)
        except (CannotStart, DBAPIError, OSError) as error:
            self.close()
            cause = getattr(error, "orig", error)
            is_held = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            reason = "another server is using it" if is_held else cause
            raise CannotStart(f"cannot open the store in {folder}: {reason}") from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits to disk on leaving, or rolls back and raises."""
        try:
            with self._lock, self._engine.begin() as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            raise Unavailable(f"the store failed: {getattr(error, 'orig', error)}") from error

    snapshot = transaction  # Nothing else runs meanwhile.

    def tidy(self) -> bool:
        """Frees a little space, or else empties the write-ahead log. Says whether to call again."""
        with self.transaction() as connection:
            if was_sparse := _is_sparse(connection):
                # The pragma frees one page a step, and only a script is stepped to its end.
                connection.connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
                if _is_sparse(connection):
                    return True
            mode = "TRUNCATE" if was_sparse else "PASSIVE"
            connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").all()
            return False

    def close(self) -> None:
        with self._lock:
            self._engine.dispose()


def _is_sparse(connection: Connection) -> bool:
    free = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
    total = connection.exec_driver_sql("PRAGMA page_count").scalar_one()
    return bool(free > max(total // 8, 16))


def _prepare(connection: Connection) -> None:
    """Checks the format before changing anything. Safe to repeat after a crash half-way."""
    connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE").close()
    is_present = schema.is_present(connection)
    for pragma in _PRAGMAS:
        connection.exec_driver_sql(f"PRAGMA {pragma}").close()
    if not is_present:
        schema.create(connection)
