"""What a store needs when several processes write to it: replicas, or the workers of one server.

Every commit, checkpoint and sweep first locks the head, so each sees all that went before it.
"""

import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from sqlalchemy import Connection, bindparam, func, select

from nearwise_server.core.parallel import spans
from nearwise_server.store.records import Conflict, Key, Receipt, StagedBatch, Transition
from nearwise_server.store.replay import History, history_of
from nearwise_server.store.schema import chunks, drops, head, log, requests, resources
from nearwise_server.store.statements import fetch_one
from nearwise_server.store.store import LAST_REVISION, Database, Store, batch_prefix

# A batch that has been unpublished for this long was left by a server that died.
_ABANDONED_SECONDS = 24 * 3600
# Names share this many locks, as PostgreSQL has room for only a few thousand.
CLAIM_SLOTS = 1024
_LONGEST_LIST = 900  # Some builds of SQLite take no more than 999 parameters.

_NAMED = (resources.c.kind == bindparam("kind")) & (resources.c.name == bindparam("name"))
_REVISIONS = select(resources.c.kind, resources.c.name, resources.c.revision)
_LATEST = select(head.c.last_revision, select(resources.c.revision).where(_NAMED).scalar_subquery())
_BASES = _REVISIONS.where(
    resources.c.kind == bindparam("kind"), resources.c.name.in_(bindparam("names"))
)
_RESOURCE = select(resources).where(_NAMED)
_WRITTEN = _REVISIONS.where(resources.c.revision > bindparam("after"))
_DROPPED = select(drops.c.kind, drops.c.name).where(drops.c.revision > bindparam("after"))
_REQUESTS = select(requests).where(requests.c.digest.in_(bindparam("digests")))
_STAGED = select(func.count()).where(chunks.c.batch == bindparam("batch"))


class SharedDatabase(Database, Protocol):
    def query(self) -> AbstractContextManager[Connection]:
        """For a short read, which waits for no writer."""

    def claim(self, slots: Sequence[int]) -> AbstractContextManager[None]:
        """Locks the slots in order, and waits for the commits that found them free."""

    def claimed(self, connection: Connection, slots: Sequence[int]) -> set[int]:
        """Returns those that have a claim."""


class View:
    """The store at one moment."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def revision(self) -> int:
        return int(fetch_one(self._connection, LAST_REVISION)[0])

    def written(self, after: int) -> dict[Key, int]:
        """Returns the revision of each resource whose last write came after the given one."""
        rows = self._connection.execute(_WRITTEN, {"after": after})
        return {(kind, name): revision for kind, name, revision in rows}

    def dropped(self, after: int) -> list[Key]:
        return [(kind, name) for kind, name in self._connection.execute(_DROPPED, {"after": after})]

    def history(self, key: Key, uid: str = "", revision: int = 0) -> History | None:
        """Returns the log since a version that the caller holds, or failing that all of it."""
        row = self._connection.execute(_RESOURCE, {"kind": key[0], "name": key[1]}).first()
        if not row:
            return None
        can_follow = row.uid == uid and row.floor <= revision <= row.revision
        return history_of(self._connection, row, revision if can_follow else 0)


class SharedStore(Store):
    """A commit that raises `Unavailable` may have happened. One that raises `Conflict` has not."""

    _database: SharedDatabase
    _recent_tables = (requests, drops)

    def revision(self) -> int:
        with self._query() as connection:
            return View(connection).revision()

    def revisions(self, key: Key) -> tuple[int, int]:
        """Returns the store's revision and a resource's, which is 0 if there is none."""
        with self._query() as connection:
            store, resource = fetch_one(connection, _LATEST, kind=key[0], name=key[1])
            return store, resource or 0

    @contextmanager
    def view(self) -> Iterator[View]:
        with self._snapshot() as connection:
            yield View(connection)

    def claim(self, keys: Collection[Key]) -> AbstractContextManager[None]:
        """Meanwhile, a write to one of these names conflicts unless it is marked as claimed."""
        return self._database.claim(_slots(keys))

    def receipt(self, request: bytes) -> Receipt | None:
        # Not a mere query: a commit whose worker was killed must count as acknowledged from now on.
        with self._database.transaction() as connection:
            row = connection.execute(_REQUESTS, {"digests": [request]}).first()
        return Receipt(row[0], row[2]) if row else None

    def log_size(self, uid: str) -> tuple[int, int]:
        """Returns the bytes and the batches in a resource's log."""
        sizes = select(func.sum(func.length(chunks.c.data)), func.count(log.c.batch.distinct()))
        query = sizes.join_from(log, chunks, log.c.batch == chunks.c.batch).where(log.c.uid == uid)
        with self._query() as connection:
            size, batches = connection.execute(query).one()
        return size or 0, batches

    @contextmanager
    def _query(self) -> Iterator[Connection]:
        with self._database.query() as connection:
            yield connection
            self._check_history(connection)  # Last, so that the check covers all that was read.

    def _abandoned(self, connection: Connection) -> list[str]:
        cutoff = batch_prefix(time.time_ns() - _ABANDONED_SECONDS * 10**9)
        return [batch for batch in super()._abandoned(connection) if batch < cutoff]

    def _unused(self, connection: Connection, batches: list[str]) -> list[str]:
        """A batch that was given up is in the log if its commit only seemed to fail."""
        self._lock_head(connection)
        used = set(connection.scalars(select(log.c.batch).where(log.c.batch.in_(batches))))
        return [batch for batch in batches if batch not in used]

    def _is_intact(self, connection: Connection, batch: StagedBatch) -> bool:
        """Checks that every staged chunk exists: a skewed clock or a failover can lose them."""
        staged = batch.chunks - len(batch.unwritten)
        return not staged or connection.scalar(_STAGED, {"batch": batch.id}) == staged

    def _admit(self, connection: Connection, group: Sequence[Transition], revisions: range) -> None:
        stale = _overtaken(connection, group) | _repeated(connection, group)
        if unclaimed := {each.key for each in group if not each.is_claimed}:
            taken = self._database.claimed(connection, _slots(unclaimed))
            stale |= {key for key in unclaimed if _slot(key) in taken}
        stale |= {each.key for each in group if not self._is_intact(connection, each.batch)}
        if stale:
            raise Conflict(stale)
        for each, revision in zip(group, revisions, strict=True):
            if not each.after:
                connection.execute(drops.insert().values((revision, *each.key)))


def _slot(key: Key) -> int:
    return zlib.crc32("\0".join(key).encode()) % CLAIM_SLOTS


def _slots(keys: Collection[Key]) -> list[int]:
    return sorted(set(map(_slot, keys)))


def _overtaken(connection: Connection, group: Sequence[Transition]) -> set[Key]:
    """Returns the names that another process has written since their edits were made."""
    bases = {each.key: each.base for each in group}
    found: dict[Key, int] = {}
    for kind in {kind for kind, _ in bases}:
        names = [name for _, name in bases]
        for start, stop in spans(len(names), _LONGEST_LIST):
            rows = connection.execute(_BASES, {"kind": kind, "names": names[start:stop]})
            found |= {(kind, name): revision for _, name, revision in rows}
    return {key for key, base in bases.items() if found.get(key, 0) != base}


def _repeated(connection: Connection, group: Sequence[Transition]) -> set[Key]:
    """Returns the names of the writes whose requests another process has already committed."""
    keys = {digest: each.key for each in group for digest in each.requests}
    digests = list(keys)
    return {
        keys[row.digest]
        for start, stop in spans(len(digests), _LONGEST_LIST)
        for row in connection.execute(_REQUESTS, {"digests": digests[start:stop]})
    }
