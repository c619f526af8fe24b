"""Makes a store, or brings one of an earlier format up to date.

Both databases can change tables inside a transaction, and all of a migration runs in the caller's.
So a failure or a kill leaves the store in its old format, which the old version can still open.

A step spells out its SQL, as it must not change when `schema.py` does. Steps never rewrite chunks:
each kind's reader accepts the chunks and settings of every earlier format, in backups too.
"""

import logging
from collections.abc import Callable

from sqlalchemy import Connection, inspect, select

from nearwise_server.core.errors import CannotStart
from nearwise_server.store.schema import FORMAT, head, tables

_log = logging.getLogger(__name__)


def stored_format(connection: Connection) -> int | None:
    """Returns None if the database holds no store, and refuses a format that it cannot read."""
    has_head = inspect(connection).has_table(head.name)
    found = connection.scalar(select(head.c.format)) if has_head else None
    if found is not None and not 1 <= found <= FORMAT:
        raise CannotStart(f"it has format {found}, and this version reads formats 1 to {FORMAT}")
    return found


def bring_up_to_date(connection: Connection, found: int | None) -> None:
    """Takes what `stored_format` returned. It writes nothing to a store that is up to date."""
    if found is None:
        tables.create_all(connection)
        connection.execute(head.insert(), {"format": FORMAT, "last_revision": 0})
    elif found < FORMAT:
        _log.warning("migrating the store from format %d to %d", found, FORMAT)
        for step in _STEPS[found - 1 :]:
            step(connection)
        connection.execute(head.update().values(format=FORMAT))


def _to_format_2(connection: Connection) -> None:
    """Lets several requests share a revision, and shuts out replicas that run format 1.

    Those check the format only when they start. Each of their polls, commits and checkpoints names
    the head's `revision` column, so under a new name they fail before they can misread the log.
    """
    run = connection.exec_driver_sql
    run("ALTER TABLE nearwise_head RENAME COLUMN revision TO last_revision")
    if connection.dialect.name == "postgresql":
        run("ALTER TABLE nearwise_requests DROP CONSTRAINT nearwise_requests_pkey")
        run("ALTER TABLE nearwise_requests ADD PRIMARY KEY (revision, digest)")
        return
    run("ALTER TABLE nearwise_requests RENAME TO nearwise_old_requests")
    run(
        "CREATE TABLE nearwise_requests (revision BIGINT NOT NULL, digest BLOB NOT NULL, "
        "count BIGINT NOT NULL, PRIMARY KEY (revision, digest)) WITHOUT ROWID"
    )
    run("INSERT INTO nearwise_requests SELECT revision, digest, count FROM nearwise_old_requests")
    run("DROP TABLE nearwise_old_requests")


# The first leads from format 1 to 2, and so on.
_STEPS: list[Callable[[Connection], None]] = [_to_format_2]
