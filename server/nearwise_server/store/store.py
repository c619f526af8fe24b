"""The durable log: staging, publishing, checkpoints and garbage."""

import secrets
import time
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from sqlalchemy import Connection, bindparam, func, select

from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.chunks import Field, checksum, encode_chunk
from nearwise_server.store.records import Change, Receipt, Resource, StagedBatch
from nearwise_server.store.replay import History, histories
from nearwise_server.store.schema import chunks, head, log, requests, things

# More than this is staged in a transaction of its own, so that shared commits stay short.
_INLINE_BYTES = 1 << 20
_SWEEP_BYTES = 8 << 20
_SWEEP_BATCHES = 200

# Built once, as building a statement costs more than running it.
_TAKE_REVISIONS = (
    head.update().values(revision=head.c.revision + bindparam("count")).returning(head.c.revision)
)
_THE_THING = things.c.uid == bindparam("thing")
_ADVANCE = things.update().where(_THE_THING).values(batches=things.c.batches + bindparam("added"))
_DELETE_THING = things.delete().where(_THE_THING)
_CUT_LOG = (
    log.delete()
    .where(log.c.uid == bindparam("thing"), log.c.revision <= bindparam("through"))
    .returning(log.c.batch)
)
_DELETE_CHUNK = chunks.delete().where(
    chunks.c.batch == bindparam("of"), chunks.c.position == bindparam("at")
)
_INSERT = {table: table.insert() for table in (things, log, chunks, requests)}


class Database(Protocol):
    def transaction(self) -> AbstractContextManager[Connection]: ...

    def snapshot(self) -> AbstractContextManager[Connection]: ...

    def tidy(self) -> bool: ...

    def close(self) -> None: ...


class Store:
    """Any thread may call any method. A failure raises `Unavailable` and changes nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._garbage: deque[str] = deque()  # Batches whose chunks are yet to be deleted.

    def close(self) -> None:
        self._database.close()

    def find_garbage(self) -> None:
        """Notes what a crash left behind. In an embedded store, no write may be under way."""
        with self._database.transaction() as connection:
            self._garbage.extend(self._abandoned(connection))

    def recover(self) -> tuple[int, dict[bytes, Receipt]]:
        """Returns the revision, and the receipts oldest first."""
        with self._database.snapshot() as connection:
            rows = connection.execute(select(requests).order_by(requests.c.revision)).all()
            receipts = {digest: Receipt(revision, count) for revision, digest, count in rows}
            return connection.execute(select(head.c.revision)).scalar_one(), receipts

    def histories(self, only: str | None = None) -> Generator[History]:
        """Yields the log of every thing, or of the one whose uid is `only`."""
        with self._database.snapshot() as connection:
            yield from histories(connection, only)

    def stage(self, source: Iterable[Mapping[str, Field]]) -> StagedBatch:
        """Writes chunks unseen, letting other writes in between them."""
        batch, written = StagedBatch(batch_prefix(time.time_ns()) + secrets.token_hex(4)), 0
        try:
            for data in map(encode_chunk, source):
                crc = checksum(batch.id, batch.chunks, data=data)
                row = {"batch": batch.id, "position": batch.chunks, "checksum": crc, "data": data}
                batch.unwritten.append(row)
                batch.chunks += 1
                batch.size += len(data)
                if batch.size - written > _INLINE_BYTES:
                    check_cancelled()
                    with self._database.transaction() as connection:
                        _write_chunks(connection, batch)
                    batch.unwritten, written = [], batch.size
        except BaseException:
            self.discard(batch)
            raise
        return batch

    def discard(self, batch: StagedBatch) -> None:
        """Gives up a batch that was not published."""
        if batch.chunks > len(batch.unwritten):
            self._garbage.append(batch.id)

    def commit(self, changes: Sequence[Change]) -> range:
        """Publishes all the changes in one transaction, and returns the revision of each."""
        garbage: list[str] = []
        with self._database.transaction() as connection:
            last = connection.execute(_TAKE_REVISIONS, {"count": len(changes)}).scalar_one()
            revisions = range(last + 1 - len(changes), last + 1)
            self._admit(connection, changes, revisions)
            for change, revision in zip(changes, revisions, strict=True):
                garbage += _apply(connection, change, revision)
        self._garbage.extend(garbage)
        return revisions

    def checkpoint(self, uid: str, revision: int, batch: StagedBatch) -> None:
        """Puts one batch in place of a thing's log up to a revision, unless it has been dropped."""
        garbage = [batch.id]
        try:
            with self._database.transaction() as connection:
                lock_head(connection)
                is_intact = self._is_intact(connection, batch)
                if cut := _cut_log(connection, uid, revision) if is_intact else []:
                    added = _append(connection, uid, revision, batch) - len(cut)
                    connection.execute(_ADVANCE, {"thing": uid, "floor": revision, "added": added})
            garbage = cut or garbage
        finally:
            self._garbage.extend(garbage)

    def forget(self, through_revision: int) -> None:
        """Deletes what is kept only about recent writes."""
        with self._database.transaction() as connection:
            connection.execute(requests.delete().where(requests.c.revision <= through_revision))

    def sweep(self) -> bool:
        """Frees a little disk, and says whether to call again. For one thread only."""
        batches = [self._garbage[i] for i in range(min(len(self._garbage), _SWEEP_BATCHES))]
        if not batches:
            return self._database.tidy()
        with self._database.transaction() as connection:
            finished = _delete_some_chunks(connection, self._unused(connection, batches))
        for _ in batches if finished else ():
            self._garbage.popleft()
        return True

    # The rest is what a shared store does differently.

    def _abandoned(self, connection: Connection) -> list[str]:
        return list(connection.scalars(select(chunks.c.batch).except_(select(log.c.batch))))

    def _unused(self, connection: Connection, batches: list[str]) -> list[str]:
        return batches

    def _is_intact(self, connection: Connection, batch: StagedBatch) -> bool:
        return True

    def _admit(self, connection: Connection, changes: Sequence[Change], revisions: range) -> None:
        """Raises `Conflict` if the changes no longer fit the store."""


def batch_prefix(nanoseconds: int) -> str:
    """Batches sort by when their staging began."""
    return f"{nanoseconds:016x}"


def lock_head(connection: Connection) -> None:
    connection.execute(_TAKE_REVISIONS, {"count": 0}).all()


def _apply(connection: Connection, change: Change, revision: int) -> list[str]:
    """Returns the batches that the change leaves unused."""
    before, after, garbage = change.before, change.after, []
    if before and before != after:
        connection.execute(_DELETE_THING, {"thing": before.uid})
        garbage = _cut_log(connection, before.uid, revision)
    if after:
        added = _append(connection, after.uid, revision, change.batch)
        if after == before:
            connection.execute(_ADVANCE, {"thing": after.uid, "revision": revision, "added": added})
        else:
            _insert_thing(connection, after, revision, added)
    if change.request:
        row = {"revision": revision, "digest": change.request, "count": change.count}
        connection.execute(_INSERT[requests], row)
    return garbage


def _insert_thing(connection: Connection, thing: Resource, revision: int, batches: int) -> None:
    row = {"checksum": checksum(*thing), "revision": revision, "floor": revision}
    connection.execute(_INSERT[things], thing._asdict() | row | {"batches": batches})


def _append(connection: Connection, uid: str, revision: int, batch: StagedBatch) -> int:
    """Returns how many rows it added to the log: none for an empty batch."""
    if not batch.chunks:
        return 0
    _write_chunks(connection, batch)
    row = {"uid": uid, "revision": revision, "batch": batch.id, "chunks": batch.chunks}
    connection.execute(_INSERT[log], row | {"checksum": checksum(*row.values())})
    return 1


def _write_chunks(connection: Connection, batch: StagedBatch) -> None:
    if batch.unwritten:
        connection.execute(_INSERT[chunks], batch.unwritten)


def _cut_log(connection: Connection, uid: str, through: int) -> list[str]:
    return list(connection.scalars(_CUT_LOG, {"thing": uid, "through": through}))


def _delete_some_chunks(connection: Connection, batches: list[str]) -> bool:
    """Deletes about _SWEEP_BYTES, and says whether that was all that the batches had."""
    sizes = select(chunks.c.batch, chunks.c.position, func.length(chunks.c.data))
    rows = connection.execute(sizes.where(chunks.c.batch.in_(batches))).all()
    doomed, total = [], 0
    for batch, position, size in rows:
        if total < _SWEEP_BYTES:
            doomed.append({"of": batch, "at": position})
            total += size
    if doomed:
        connection.execute(_DELETE_CHUNK, doomed)
    return len(doomed) == len(rows)
