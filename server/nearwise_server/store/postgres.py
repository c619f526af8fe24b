"""The connections to a shared database. All that is particular to PostgreSQL is here."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, create_engine, event, exc, text

from nearwise_server.core.errors import CannotStart, Unavailable
from nearwise_server.store import migrations, schema
from nearwise_server.store.location import PostgresAddress, describe
from nearwise_server.store.shared import CLAIM_SLOTS

# For calls, and as many again for claims: a claim's holder must not wait for those who wait for it.
_CONNECTIONS = 8
_PROBE_WAIT_SECONDS = 1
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

_LOCK_SPACE = 0x4E454152  # Of our advisory locks.
_EACH_SLOT = "unnest(CAST(:slots AS integer[])) AS slot"
_CLAIM = text(f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, slot) FROM {_EACH_SLOT}")
_CLAIMED = text(
    f"SELECT slot FROM {_EACH_SLOT} WHERE NOT pg_try_advisory_xact_lock_shared({_LOCK_SPACE}, slot)"
)


class _Pool:
    """While the database is out of reach, one thread at a time probes it, and callers fail fast.

    If each waited for its own timeout, writes would take up every thread and shut out the reads.
    Even the caller that starts a probe waits only briefly, as it may carry a batch of writes.
    """

    def __init__(self, parameters: Mapping[str, str], **options: bool) -> None:
        self._engine = create_engine(
            "postgresql+psycopg://",
            connect_args=dict(parameters),
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_use_lifo=True,
            isolation_level="READ COMMITTED",
            client_encoding="utf8",
            **options,
        )
        event.listen(self._engine, "connect", _configure)
        self._outage, self._probing = "", threading.Lock()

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
        if self._outage and self._probing.acquire(blocking=False):
            probe = threading.Thread(target=self._probe, name="probe the store", daemon=True)
            probe.start()
            probe.join(_PROBE_WAIT_SECONDS)
        if outage := self._outage:
            raise Unavailable(outage)
        try:
            return self._engine.connect()
        except exc.DBAPIError as error:
            self._outage = _failure(error)
            raise

    def _probe(self) -> None:
        try:
            self._engine.connect().close()
            self._outage = ""
        except (exc.DBAPIError, exc.TimeoutError) as error:
            self._outage = _failure(error)
        finally:
            self._probing.release()


class Postgres:
    """Connects on demand, so it recovers by itself once the database is back."""

    def __init__(self, address: PostgresAddress) -> None:
        parameters = _DEFAULTS | address.parameters
        if "," in parameters.get("host", ""):  # Among several hosts, standbys are passed over.
            parameters.setdefault("target_session_attrs", "read-write")
        self._calls, self._claims = _Pool(parameters), _Pool(parameters, pool_pre_ping=True)
        try:
            with self.transaction() as connection:
                _prepare(connection)
        except (CannotStart, Unavailable) as error:
            self.close()
            raise CannotStart(f"cannot open the store in {describe(address)}: {error}") from None

    def transaction(self, *, frees_space: bool = False) -> AbstractContextManager[Connection]:
        """Commits on leaving, or raises. If the connection broke, it may have done both."""
        return self._calls.transaction()

    query = transaction

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.transaction() as connection:
            connection.exec_driver_sql(_SNAPSHOT)
            yield connection

    @contextmanager
    def claim(self, slots: Sequence[int]) -> Iterator[None]:
        """A claim can be lost unnoticed with its connection, so claims only save work."""
        with ExitStack() as undo:
            connection = undo.enter_context(self._claims.transaction())
            connection.exec_driver_sql(_LONG_CLAIM)
            connection.execute(_CLAIM, {"slots": slots})
            held = undo.pop_all()
        try:
            yield
        finally:
            with suppress(Unavailable):
                held.close()

    def claimed(self, connection: Connection, slots: Sequence[int]) -> set[int]:
        """The slots that are free stay so until the transaction ends."""
        return set(connection.scalars(_CLAIMED, {"slots": slots}))

    def vacuum(self) -> bool:
        """Autovacuum does it."""
        return False

    def close(self) -> None:
        self._calls.close()
        self._claims.close()


def _configure(connection: Any, _: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


def _failure(error: Exception) -> str:
    cause = str(getattr(error, "orig", "all its connections are busy")).partition("\n")[0]
    return f"the store failed: {cause}"


def _prepare(connection: Connection) -> None:
    """Servers that start together take turns, and the first makes or migrates the tables."""
    connection.execute(_CLAIM, {"slots": [CLAIM_SLOTS]})
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise CannotStart(f"its encoding is {encoding}, and must be UTF8")
    found = migrations.stored_format(connection)
    migrations.bring_up_to_date(connection, found)
    schema.prepare_for_sharing(connection)
    if found is None:
        # Compressing chunks would cost several times more than writing them.
        connection.execute(text(f"ALTER TABLE {schema.chunks} ALTER data SET STORAGE EXTERNAL"))
