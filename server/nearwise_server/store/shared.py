"""What the store needs beyond the embedded one when several servers write to it.

Every commit, checkpoint and sweep first locks the head, so each sees all that went before it.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import URL, Connection, bindparam, func, select

from nearwise_server.store.postgres import Postgres, claimed
from nearwise_server.store.records import Change, Conflict, Key, Receipt, StagedBatch
from nearwise_server.store.replay import History, history_of
from nearwise_server.store.schema import chunks, drops, head, log, requests, things
from nearwise_server.store.store import Store, batch_prefix, lock_head

# A batch that has been unpublished for this long was left by a server that died.
_ABANDONED_SECONDS = 24 * 3600

_HEAD = select(head.c.revision)
_NAMED = (things.c.kind == bindparam("kind")) & (things.c.name == bindparam("name"))
_REVISIONS = select(things.c.kind, things.c.name, things.c.revision)
_LATEST = select(head.c.revision, select(things.c.revision).where(_NAMED).scalar_subquery())
_BASES = _REVISIONS.where(things.c.kind == bindparam("kind"), things.c.name.in_(bindparam("names")))
_THING = select(things).where(_NAMED)
_WRITTEN = _REVISIONS.where(things.c.revision > bindparam("after"))
_DROPPED = select(drops.c.kind, drops.c.name).where(drops.c.revision > bindparam("after"))
_REQUESTS = select(requests).where(requests.c.digest.in_(bindparam("digests")))
_STAGED = select(func.count()).where(chunks.c.batch == bindparam("batch"))


class View:
    """The store at one moment."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def revision(self) -> int:
        return int(self._connection.execute(_HEAD).scalar_one())

    def written(self, after: int) -> dict[Key, int]:
        """Returns the revision of each thing whose last write came after the given one."""
        rows = self._connection.execute(_WRITTEN, {"after": after})
        return {(kind, name): revision for kind, name, revision in rows}

    def dropped(self, after: int) -> list[Key]:
        return [(kind, name) for kind, name in self._connection.execute(_DROPPED, {"after": after})]

    def history(self, key: Key, uid: str = "", revision: int = 0) -> History | None:
        """Returns the log since a version that the caller holds, or failing that all of it."""
        row = self._connection.execute(_THING, {"kind": key[0], "name": key[1]}).first()
        if not row:
            return None
        can_follow = row.uid == uid and row.floor <= revision <= row.revision
        return history_of(self._connection, row, revision if can_follow else 0)


class SharedStore(Store):
    """A commit that raises `Unavailable` may have happened. One that raises `Conflict` has not."""

    def __init__(self, url: URL) -> None:
        self._postgres = Postgres(url)
        super().__init__(self._postgres)

    def revision(self) -> int:
        with self._postgres.transaction() as connection:
            return View(connection).revision()

    def revisions(self, key: Key) -> tuple[int, int]:
        """Returns the store's revision and a thing's, which is 0 if there is no such thing."""
        with self._postgres.transaction() as connection:
            store, thing = connection.execute(_LATEST, {"kind": key[0], "name": key[1]}).one()
            return store, thing or 0

    @contextmanager
    def view(self) -> Iterator[View]:
        with self._postgres.snapshot() as connection:
            yield View(connection)

    def claim(self, keys: Collection[Key]) -> AbstractContextManager[None]:
        """Meanwhile, a change to one of these names conflicts unless it is marked as claimed."""
        return self._postgres.claim(keys)

    def receipt(self, request: bytes) -> Receipt | None:
        with self._postgres.transaction() as connection:
            row = connection.execute(_REQUESTS, {"digests": [request]}).first()
        return Receipt(row[0], row[2]) if row else None

    def log_size(self, uid: str) -> tuple[int, int]:
        """Returns the bytes and the batches in a thing's log."""
        sizes = select(func.sum(func.length(chunks.c.data)), func.count(log.c.batch.distinct()))
        query = sizes.join_from(log, chunks, log.c.batch == chunks.c.batch).where(log.c.uid == uid)
        with self._postgres.transaction() as connection:
            size, batches = connection.execute(query).one()
        return size or 0, batches

    def forget(self, through_revision: int) -> None:
        super().forget(through_revision)
        with self._postgres.transaction() as connection:
            connection.execute(drops.delete().where(drops.c.revision <= through_revision))

    def _abandoned(self, connection: Connection) -> list[str]:
        cutoff = batch_prefix(time.time_ns() - _ABANDONED_SECONDS * 10**9)
        return [batch for batch in super()._abandoned(connection) if batch < cutoff]

    def _unused(self, connection: Connection, batches: list[str]) -> list[str]:
        """A batch that was given up is in the log if its commit only seemed to fail."""
        lock_head(connection)
        used = set(connection.scalars(select(log.c.batch).where(log.c.batch.in_(batches))))
        return [batch for batch in batches if batch not in used]

    def _is_intact(self, connection: Connection, batch: StagedBatch) -> bool:
        """A wrong clock could have made it look abandoned."""
        staged = batch.chunks - len(batch.unwritten)
        return not staged or connection.scalar(_STAGED, {"batch": batch.id}) == staged

    def _admit(self, connection: Connection, changes: Sequence[Change], revisions: range) -> None:
        stale = _overtaken(connection, changes) | _repeated(connection, changes)
        stale |= claimed(connection, {each.key for each in changes if not each.is_claimed})
        stale |= {each.key for each in changes if not self._is_intact(connection, each.batch)}
        if stale:
            raise Conflict(stale)
        for change, revision in zip(changes, revisions, strict=True):
            if not change.after:
                connection.execute(drops.insert().values((revision, *change.key)))


def _overtaken(connection: Connection, changes: Sequence[Change]) -> set[Key]:
    bases = {change.key: change.base for change in changes}
    found: dict[Key, int] = {}
    for kind in {kind for kind, _ in bases}:
        rows = connection.execute(_BASES, {"kind": kind, "names": [name for _, name in bases]})
        found |= {(kind, name): revision for _, name, revision in rows}
    return {key for key, base in bases.items() if found.get(key, 0) != base}


def _repeated(connection: Connection, changes: Sequence[Change]) -> set[Key]:
    keys = {change.request: change.key for change in changes if change.request}
    rows = connection.execute(_REQUESTS, {"digests": list(keys)}) if keys else ()
    return {keys[row.digest] for row in rows}
