"""The connections to a shared database. All that is particular to PostgreSQL is here."""

import threading
import zlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, exc, text

from nearwise_server.core.errors import CannotStart, Unavailable
from nearwise_server.store import schema
from nearwise_server.store.location import describe
from nearwise_server.store.records import Key

# For calls, and as many again for claims: a claim's holder must not wait for those who wait for it.
_CONNECTIONS = 8
# Unless the URL says otherwise, a database that has gone silent is given up within seconds.
_DEFAULTS = {
    "application_name": "nearwise",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
# A server that freezes in a commit holds up all others, until the database ends its session.
_SESSION = """
    SET idle_in_transaction_session_timeout = '20s';
    SET lock_timeout = '30s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_SNAPSHOT = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = 0
"""
_LONG_CLAIM = "SET LOCAL idle_in_transaction_session_timeout = '10min'"

# Names share this many advisory locks, as the database has room for only a few thousand.
_SLOTS = 1024
_LOCK_SPACE = 0x4E454152
_EACH_SLOT = "unnest(CAST(:slots AS integer[])) AS slot"
_CLAIM = text(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, slot) FROM {_EACH_SLOT}")
_CLAIMED = text(
    f"SELECT slot FROM {_EACH_SLOT} WHERE NOT pg_try_advisory_xact_lock_shared({_LOCK_SPACE}, slot)"
)


class _Pool:
    """While the database is out of reach, one caller at a time tries it, and the rest fail at once.

    If each waited for its own timeout, writes would take up every thread and shut out the reads.
    """

    def __init__(self, url: URL, **options: bool) -> None:
        self._engine = create_engine(
            url,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_use_lifo=True,
            isolation_level="READ COMMITTED",
            client_encoding="utf8",
            **options,
        )
        event.listen(self._engine, "connect", _configure)
        self._outage, self._trying = "", threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._connect() as connection, connection.begin():
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise Unavailable(_failure(error)) from error

    def close(self) -> None:
        self._engine.dispose()

    def _connect(self) -> Connection:
        if (outage := self._outage) and not self._trying.acquire(blocking=False):
            raise Unavailable(outage)
        try:
            connection, self._outage = self._engine.connect(), ""
            return connection
        except exc.DBAPIError as error:
            self._outage = _failure(error)
            raise
        finally:
            if outage:
                self._trying.release()


class Postgres:
    """Connects on demand, so it recovers by itself once the database is back."""

    def __init__(self, url: URL) -> None:
        url = url.set(query=_DEFAULTS | dict(url.query))
        self._calls, self._claims = _Pool(url), _Pool(url, pool_pre_ping=True)
        try:
            with self.transaction() as connection:
                _prepare(connection)
        except (CannotStart, Unavailable) as error:
            self.close()
            raise CannotStart(f"cannot open the store in {describe(url)}: {error}") from None

    def transaction(self) -> AbstractContextManager[Connection]:
        """Commits on leaving, or raises. If the connection broke, it may have done both."""
        return self._calls.transaction()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A transaction that reads one moment of the database, however long it takes."""
        with self.transaction() as connection:
            connection.exec_driver_sql(_SNAPSHOT)
            yield connection

    @contextmanager
    def claim(self, keys: Collection[Key]) -> Iterator[None]:
        """Waits its turn for some names. A claim can be lost unnoticed, so it only saves work."""
        with ExitStack() as undo:
            connection = undo.enter_context(self._claims.transaction())
            connection.exec_driver_sql(_LONG_CLAIM)
            connection.execute(_CLAIM, {"slots": sorted(set(map(_slot, keys)))})
            held = undo.pop_all()
        try:
            yield
        finally:
            with suppress(Unavailable):
                held.close()

    def tidy(self) -> bool:
        """Autovacuum does it."""
        return False

    def close(self) -> None:
        self._calls.close()
        self._claims.close()


def claimed(connection: Connection, keys: Collection[Key]) -> set[Key]:
    """Returns those that have a claim. The others can get none until the transaction ends."""
    if not keys:
        return set()
    taken = set(connection.scalars(_CLAIMED, {"slots": list(set(map(_slot, keys)))}))
    return {key for key in keys if _slot(key) in taken}


def _slot(key: Key) -> int:
    return zlib.crc32("\0".join(key).encode()) % _SLOTS


def _configure(connection: Any, _: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


def _failure(error: Exception) -> str:
    cause = str(getattr(error, "orig", "all its connections are busy")).partition("\n")[0]
    return f"the store failed: {cause}"


def _prepare(connection: Connection) -> None:
    """Servers that start together take turns, and the first makes the tables."""
    connection.execute(_CLAIM, {"slots": [_SLOTS]})
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise CannotStart(f"its encoding is {encoding}, and must be UTF8")
    if not schema.is_present(connection):
        schema.sharing_tables.create_all(connection)
        schema.create(connection)
        # Compressing chunks would cost several times more than writing them.
        connection.execute(text(f"ALTER TABLE {schema.chunks} ALTER data SET STORAGE EXTERNAL"))
