"""Reads the log back, checking every part of it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from nearwise_server.core.errors import Damaged
from nearwise_server.store.chunks import Field, checksum, decode_chunk
from nearwise_server.store.records import Resource
from nearwise_server.store.schema import chunks, log, resources

_Row = Row[*tuple[Any, ...]]

# One pass for all resources, as a query each would dominate the start of many small ones.
_EVERYTHING = (
    select(log, chunks.c.position, chunks.c.checksum, chunks.c.data)
    .outerjoin_from(log, chunks, log.c.batch == chunks.c.batch)
    .order_by(log.c.uid, log.c.revision, chunks.c.position)
    .execution_options(stream_results=True, max_row_buffer=4)
)
_SINCE = _EVERYTHING.where(log.c.uid == bindparam("resource"), log.c.revision > bindparam("after"))


class History:
    """One resource's log. Read its chunks before asking for the next resource."""

    def __init__(self, row: _Row, rows: Iterator[_Row], is_partial: bool = False) -> None:
        self.resource = Resource(*row[:4])
        self._checksum, self.revision, _, self._all_batches = row[4:]
        self.is_partial = is_partial  # Whether it starts after a version that the reader holds.
        self.size = self.batches = 0  # Read so far.
        self._rows = rows

    def chunks(self) -> Iterator[dict[str, Field]]:
        """Raises `Damaged`, now or while iterating, in place of anything wrong or missing."""
        if self._checksum != checksum(*self.resource):
            raise Damaged("its settings fail their checksum")
        return self._chunks()

    def _chunks(self) -> Iterator[dict[str, Field]]:
        for entry, rows in groupby(self._rows, itemgetter(0, 1, 2, 3, 4)):
            self.batches += 1
            yield from self._batch(entry, rows)
        if self.batches != self._all_batches and not self.is_partial:
            raise Damaged(f"its log has {self.batches:,} of {self._all_batches:,} batches")

    def _batch(self, entry: Any, rows: Iterator[_Row]) -> Iterator[dict[str, Field]]:
        _, revision, batch, count, entry_checksum = entry
        found = 0
        for *_, expected, data in rows:
            if not isinstance(data, bytes):
                break
            if expected != checksum(batch, found, data=data):
                raise Damaged(f"the batch of revision {revision} fails its checksum")
            found += 1
            self.size += len(data)
            yield decode_chunk(data)
        if found != count or entry_checksum != checksum(*entry[:4]):
            raise Damaged(f"the batch of revision {revision} is incomplete")


def histories(connection: Connection, only: str | None = None) -> Iterator[History]:
    heads, entries = select(resources), _EVERYTHING
    if only:
        heads, entries = heads.where(resources.c.uid == only), entries.where(log.c.uid == only)
    unread = {row.uid: row for row in connection.execute(heads)}
    for uid, rows in groupby(connection.execute(entries), itemgetter(0)):
        if uid in unread:
            yield History(unread.pop(uid), rows)
    for row in unread.values():
        yield History(row, iter(()))


def history_of(connection: Connection, resource: _Row, after: int) -> History:
    def rows() -> Iterator[_Row]:
        with connection.execute(_SINCE, {"resource": resource.uid, "after": after}) as result:
            yield from result

    return History(resource, rows(), is_partial=after > 0)
