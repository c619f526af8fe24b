"""The durable log: staging, publishing, checkpoints and garbage."""

import secrets
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from sqlalchemy import Connection, Table, bindparam, func, select

from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.chunks import Field, checksum, encode_chunk
from nearwise_server.store.records import Receipt, StagedBatch, Transition
from nearwise_server.store.replay import History, histories
from nearwise_server.store.schema import chunks, head, log, requests, resources
from nearwise_server.store.statements import execute_many, fetch_one

# More than this is staged in a transaction of its own, so that shared commits stay short.
_INLINE_BYTES = 1 << 20
_SWEEP_BYTES = 8 << 20
_SWEEP_BATCHES = 200

# Built once, as building a statement costs more than running it. None uses RETURNING, which SQLite
# lacks before 3.35.
LAST_REVISION = select(head.c.last_revision)
_LOCK_HEAD = LAST_REVISION.with_for_update()
_MOVE_HEAD = head.update()
_THE_RESOURCE = resources.c.uid == bindparam("resource")
_ADVANCE = (
    resources.update().where(_THE_RESOURCE).values(batches=resources.c.batches + bindparam("added"))
)
_DELETE_RESOURCE = resources.delete().where(_THE_RESOURCE)
_IS_CUT = (log.c.uid == bindparam("resource")) & (log.c.revision <= bindparam("through"))
_CUT_BATCHES, _CUT_LOG = select(log.c.batch).where(_IS_CUT), log.delete().where(_IS_CUT)
_DELETE_CHUNK = chunks.delete().where(
    chunks.c.batch == bindparam("of"), chunks.c.position == bindparam("at")
)
_INSERT = {table: table.insert() for table in (resources, log, chunks, requests)}


class Database(Protocol):
    def transaction(self, *, frees_space: bool = False) -> AbstractContextManager[Connection]:
        """Commits durably on leaving. One that `frees_space` must work on a full disk too."""

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Reads one moment of the database, however long that takes."""

    def vacuum(self) -> bool:
        """Gives a little free space back to the file system, and says whether to call again."""

    def close(self) -> None: ...


class Store:
    """Any thread may call any method. A failure raises `Unavailable` and changes nothing."""

    _recent_tables: tuple[Table, ...] = (requests,)

    def __init__(self, database: Database) -> None:
        self._database, self._forgotten_through = database, 0
        self._garbage: deque[str] = deque()  # Batches whose chunks are yet to be deleted.

    def close(self) -> None:
        self._database.close()

    def acknowledged(self) -> int:
        """Returns, without I/O, the last revision that any worker has acknowledged, if known."""
        return 0

    def find_garbage(self) -> None:
        """Notes what a crash left behind. In an embedded store, no write may be under way."""
        with self._snapshot() as connection:
            self._garbage.extend(self._abandoned(connection))

    def recover(self, most_receipts: int | None = None) -> tuple[int, dict[bytes, Receipt]]:
        """Returns the revision, and the latest receipts, oldest first."""
        latest = select(requests).order_by(requests.c.revision.desc()).limit(most_receipts)
        with self._snapshot() as connection:
            rows = reversed(connection.execute(latest).all())
            receipts = {digest: Receipt(revision, count) for revision, digest, count in rows}
            return connection.execute(LAST_REVISION).scalar_one(), receipts

    def histories(self, only: str | None = None) -> Generator[History]:
        """Yields the log of every resource, or of the one whose uid is `only`."""
        with self._snapshot() as connection:
            yield from histories(connection, only)

    def uids(self) -> set[str]:
        with self._snapshot() as connection:
            return set(connection.scalars(select(resources.c.uid)))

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
                        connection.execute(_INSERT[chunks], batch.unwritten)
                    batch.unwritten, written = [], batch.size
        except BaseException:
            self.discard(batch)
            raise
        return batch

    def discard(self, batch: StagedBatch) -> None:
        """Gives up a batch that was not published."""
        if batch.chunks > len(batch.unwritten):
            self._garbage.append(batch.id)

    def commit(self, transitions: Sequence[Transition]) -> range:
        """Publishes all in one transaction (a group commit), and returns the revision of each."""
        only_drops = not any(each.after for each in transitions)
        with self._database.transaction(frees_space=only_drops) as connection:
            first = self._lock_head(connection) + 1
            revisions = range(first, first + len(transitions))
            self._admit(connection, transitions, revisions)
            execute_many(connection, _MOVE_HEAD, [{"last_revision": revisions.stop - 1}])
            garbage = _apply(connection, transitions, revisions)
        self._garbage.extend(garbage)
        return revisions

    def checkpoint(self, uid: str, revision: int, batch: StagedBatch) -> None:
        """Puts one batch in place of a resource's log up to a revision, unless it was dropped."""
        garbage = [batch.id]
        try:
            with self._database.transaction() as connection:
                self._lock_head(connection)
                is_intact = self._is_intact(connection, batch)
                if cut := _cut_log(connection, uid, revision) if is_intact else []:
                    added = _append(connection, [(uid, revision, batch)]) - len(cut)
                    connection.execute(
                        _ADVANCE, {"resource": uid, "floor": revision, "added": added}
                    )
            garbage = cut or garbage
        finally:
            self._garbage.extend(garbage)

    def forget(self, through_revision: int) -> None:
        """Deletes what is kept only about recent writes."""
        if through_revision > self._forgotten_through:
            with self._database.transaction(frees_space=True) as connection:
                self._check_history(connection)
                for table in self._recent_tables:
                    connection.execute(table.delete().where(table.c.revision <= through_revision))
            self._forgotten_through = through_revision

    def sweep(self) -> bool:
        """Frees a little disk, and says whether to call again. For one thread only."""
        batches = [self._garbage[i] for i in range(min(len(self._garbage), _SWEEP_BATCHES))]
        if not batches:
            return self._database.vacuum()
        with self._database.transaction(frees_space=True) as connection:
            finished = _delete_some_chunks(connection, self._unused(connection, batches))
        for _ in batches if finished else ():
            self._garbage.popleft()
        return True

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._database.snapshot() as connection:
            self._check_history(connection)
            yield connection

    def _lock_head(self, connection: Connection) -> int:
        """Waits for any commit under way, holds off later ones, and returns the last revision."""
        revision: int = fetch_one(connection, _LOCK_HEAD)[0]
        self._check_history(connection)
        return revision

    # The rest is what a shared store does differently.

    def _check_history(self, connection: Connection) -> None:
        """Raises `Diverged` if the database lacks a commit that this process has seen."""

    def _abandoned(self, connection: Connection) -> list[str]:
        return list(connection.scalars(select(chunks.c.batch).except_(select(log.c.batch))))

    def _unused(self, connection: Connection, batches: list[str]) -> list[str]:
        return batches

    def _is_intact(self, connection: Connection, batch: StagedBatch) -> bool:
        return True

    def _admit(self, connection: Connection, group: Sequence[Transition], revisions: range) -> None:
        """Raises `Conflict` if the transitions no longer fit the store."""


def batch_prefix(nanoseconds: int) -> str:
    """Batches sort by when their staging began."""
    return f"{nanoseconds:016x}"


def _apply(connection: Connection, group: Sequence[Transition], revisions: range) -> list[str]:
    """Writes a group's rows, one statement a table. Returns the batches that it leaves unused."""
    gone: list[str] = []
    created: dict[str, dict[str, Any]] = {}
    entries, receipts = [], []
    for each, revision in zip(group, revisions, strict=True):
        if each.before and each.before != each.after:
            gone.append(each.before.uid)
            created.pop(each.before.uid, None)
        if each.after:
            entries.append((each.after.uid, revision, each.batch))
            if each.after != each.before:
                state = {"revision": revision, "floor": revision, "batches": 0}
                state["checksum"] = checksum(*each.after)
                created[each.after.uid] = each.after._asdict() | state
        receipts += [
            {"revision": revision, "digest": digest, "count": count}
            for digest, count in each.requests.items()
        ]
    advances = [
        {"resource": uid, "revision": revision, "added": min(batch.chunks, 1)}
        for uid, revision, batch in entries
    ]
    execute_many(connection, _DELETE_RESOURCE, [{"resource": uid} for uid in gone])
    execute_many(connection, _INSERT[resources], list(created.values()))
    execute_many(connection, _ADVANCE, advances)
    execute_many(connection, _INSERT[requests], receipts)
    _append(connection, entries)
    return [batch for uid in gone for batch in _cut_log(connection, uid, revisions.stop)]


def _append(connection: Connection, entries: list[tuple[str, int, StagedBatch]]) -> int:
    """Logs each (uid, revision, batch) unless the batch is empty, and returns how many it did."""
    rows = [
        {"uid": uid, "revision": revision, "batch": batch.id, "chunks": batch.chunks}
        for uid, revision, batch in entries
        if batch.chunks
    ]
    for row in rows:
        row["checksum"] = checksum(*row.values())
    unwritten = [chunk for _, _, batch in entries for chunk in batch.unwritten]
    execute_many(connection, _INSERT[chunks], unwritten)
    execute_many(connection, _INSERT[log], rows)
    return len(rows)


def _cut_log(connection: Connection, uid: str, through: int) -> list[str]:
    batches = list(connection.scalars(_CUT_BATCHES, {"resource": uid, "through": through}))
    connection.execute(_CUT_LOG, {"resource": uid, "through": through})
    return batches


def _delete_some_chunks(connection: Connection, batches: list[str]) -> bool:
    """Deletes about _SWEEP_BYTES, and says whether that was all that the batches had."""
    sizes = select(chunks.c.batch, chunks.c.position, func.length(chunks.c.data))
    rows = connection.execute(sizes.where(chunks.c.batch.in_(batches))).all()
    doomed, total = [], 0
    for batch, position, size in rows:
        if total < _SWEEP_BYTES:
            doomed.append({"of": batch, "at": position})
            total += size
    execute_many(connection, _DELETE_CHUNK, doomed)
    return len(doomed) == len(rows)
