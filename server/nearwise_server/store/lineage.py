"""Notices when PostgreSQL is no longer the database that this replica has followed.

After a restore or an asynchronous failover, revision numbers are given out again, to other writes.
So a commit is known by its revision and its *writer*: a random id for one run of one replica. The
table `nearwise_writers` is a version vector, which holds each writer's last revision.

A writer commits only to a database that has all that the writer has seen, its own commits included.
So a database has the commit (writer, revision), and all before it, exactly if the vector's entry
for that writer is at least that revision. Every read, commit and checkpoint tests this.
"""

import secrets
import threading
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.postgresql import insert

from nearwise_server.store.location import PostgresAddress
from nearwise_server.store.postgres import Postgres
from nearwise_server.store.records import Conflict, Diverged, Transition
from nearwise_server.store.schema import writers
from nearwise_server.store.shared import SharedStore

_WRITERS_SINCE = select(writers).where(writers.c.revision >= bindparam("oldest"))
_SIGN = insert(writers).on_conflict_do_update(
    index_elements=[writers.c.writer], set_={"revision": insert(writers).excluded.revision}
)


class ReplicatedStore(SharedStore):
    """Once it has raised `Diverged` it always will: open another, and load everything again."""

    def __init__(self, address: PostgresAddress) -> None:
        super().__init__(Postgres(address))
        self._writer = secrets.token_hex(8)
        # The commits seen that no other seen commit is known to follow. Usually there is one, but
        # two threads may each have seen one side of a failover.
        self._seen: dict[str, int] = {}
        self._seen_lock = threading.Lock()
        self._has_diverged = False

    def commit(self, transitions: Sequence[Transition]) -> range:
        try:
            revisions = super().commit(transitions)
        except Conflict:
            raise
        except BaseException:
            # The commit may exist unseen by its writer, which must then never sign another.
            self._writer = secrets.token_hex(8)
            raise
        self._see(self._writer, revisions.stop - 1, follows={})
        return revisions

    def _admit(self, connection: Connection, group: Sequence[Transition], revisions: range) -> None:
        super()._admit(connection, group, revisions)
        connection.execute(_SIGN, {"writer": self._writer, "revision": revisions.stop - 1})

    def _check_history(self, connection: Connection) -> None:
        seen = self._seen
        rows = connection.execute(_WRITERS_SINCE, {"oldest": min(seen.values(), default=0)})
        vector = {row.writer: row.revision for row in rows}
        if not vector or any(vector.get(writer, -1) < last for writer, last in seen.items()):
            self._has_diverged = True
        if self._has_diverged:
            raise Diverged
        newest = max(vector, key=vector.__getitem__)
        self._see(newest, vector[newest], follows=seen)

    def _see(self, writer: str, revision: int, follows: dict[str, int]) -> None:
        with self._seen_lock:
            others = {name: last for name, last in self._seen.items() if follows.get(name) != last}
            self._seen = others | {writer: max(revision, others.get(writer, 0))}
