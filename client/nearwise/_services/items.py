"""Writing and reading the items of a collection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from nearwise._errors import InvalidInput
from nearwise._inputs.documents import as_documents, removals, write_fields
from nearwise._inputs.fields import fill
from nearwise._inputs.items import as_rows
from nearwise._inputs.keys import Keys, as_key_set, as_keys
from nearwise._inputs.long_table import LongTable, group_rows, join_metadata
from nearwise._inputs.metadata import as_metadata
from nearwise._inputs.options import Analyzer
from nearwise._inputs.rows import Rows
from nearwise._inputs.scalars import check_text
from nearwise._inputs.split import spans
from nearwise._inputs.tables import Table
from nearwise._operation import D, operation, streaming_operation
from nearwise._results.info import CollectionInfo
from nearwise._results.messages import read_into, read_measure
from nearwise._results.metadata import read_column
from nearwise._results.stored import StoredItem, StoredItems, StoredReader, read_stored
from nearwise._services.collection_handle import CollectionHandle
from nearwise._services.common import at_one_revision, write
from nearwise._transport.steps import Steps, Stream
from nearwise._types import Ints, ItemsLike, KeysLike, TableLike, Where
from nearwise.v1 import collection_service_pb2 as pb
from nearwise.wire import put_array


@dataclass(frozen=True)
class Batch:
    """What a write brings, one row an id. The fields are named as in the requests."""

    ids: Keys
    items: Rows | None = None
    metadata: Table | None = None
    keep_metadata: Ints | None = None
    removals: Mapping[str, Ints] = field(default_factory=dict)

    def requests(self, kind: type[Any], **fields: Any) -> list[Any]:
        requests, kept = [], self.keep_metadata
        given: dict[str, Any] = {"ids": self.ids, "items": self.items, "metadata": self.metadata}
        for span in spans(**given):
            requests.append(fill(kind(), **fields))
            for name, rows in given.items():
                if rows is not None:
                    rows.write(getattr(requests[-1], name), span)
            if kept is not None:
                put_array(requests[-1], "keep_metadata", _within(kept, span))
            for name, positions in self.removals.items():
                removal = requests[-1].removals.add(field=name)
                put_array(removal, "positions", _within(positions, span))
        return requests


def _within(positions: Ints, span: slice) -> Ints:
    """Returns the rising positions that lie in a span, counted from its start."""
    within: Ints = positions[slice(*positions.searchsorted([span.start, span.stop]))] - span.start
    return within


def as_batch(
    ids: KeysLike | None,
    items: ItemsLike,
    metadata: TableLike = None,
    *,
    records: bool = False,
    fields: Sequence[str] = (),
) -> Batch:
    if isinstance(items, LongTable):
        if ids is not None:
            raise InvalidInput("a long table brings its own ids; give no others")
        keys, rows = group_rows(items)
        if metadata is None:
            return Batch(keys, rows)
        return Batch(keys, rows, *join_metadata(metadata, items.id, keys))
    table = None if metadata is None else as_metadata(metadata)
    keys = as_keys(ids, "ids")
    if fields:
        return Batch(keys, as_documents(items, "items", fields), table)
    return Batch(keys, as_rows(items, "items", records=records), table)


class Items(CollectionHandle[D]):
    def _write(self, kind: type[Any], batch: Batch, **fields: Any) -> Steps[int]:
        if batch.items is not None and batch.items.has_number_lists:
            yield from self._check_number_lists("items")
        requests = batch.requests(kind, collection=self.name, **fields)
        reply = yield from write(self._driver, pb.BulkWriteRequest, requests)
        return int(reply.count)

    @operation
    def upsert(self, ids: KeysLike, items: ItemsLike, metadata: TableLike = None) -> Steps[int]:
        """Adds or replaces items, all or none, and returns their number.

        `metadata` is one dict an item, or a data frame. Without it, stored metadata stays.
        """
        batch = as_batch(ids, items, metadata, records=self._holds_records, fields=self._fields)
        return (yield from self._write(pb.UpsertRequest, batch))

    @operation
    def upsert_rows(
        self,
        frame: TableLike,
        id: str = "id",
        feature: str = "feature",
        weight: str | None = None,
        metadata: TableLike = None,
    ) -> Steps[int]:
        """Adds or replaces the items of a long table, and returns their number.

        `id`, `feature` and `weight` name its columns. Without `weight`, rows are counted.
        `metadata` is a table that also has the `id` column, or a dict from id to dict. An item
        that it does not list keeps its stored metadata.
        """
        table = LongTable(frame, id=id, feature=feature, weight=weight)
        return (yield from self._write(pb.UpsertRequest, as_batch(None, table, metadata)))

    @operation
    def update(
        self, ids: KeysLike, items: ItemsLike, mode: Literal["set", "add", "remove"] = "set"
    ) -> Steps[int]:
        """Sets, adds to or removes only the features that `items` name, all or none.

        Missing items are created, and changed ones lose their kept text. Returns how many were
        written.
        """
        batch = as_batch(ids, items, records=self._holds_records, fields=self._fields)
        return (yield from self._write(pb.UpdateRequest, batch, mode=mode))

    @operation
    def set_metadata(self, ids: KeysLike, metadata: TableLike) -> Steps[int]:
        """Replaces all the metadata of stored items, and returns their number."""
        batch = Batch(as_keys(ids, "ids"), metadata=as_metadata(metadata))
        return (yield from self._write(pb.SetMetadataRequest, batch))

    @operation
    def patch_metadata(self, ids: KeysLike, metadata: TableLike) -> Steps[int]:
        """Changes only the named fields of stored items, all or none, and returns their number.

        `metadata` is one dict an item, or a data frame. None removes a field.
        """
        patches = list(metadata) if isinstance(metadata, Iterator) else metadata
        table = as_metadata(patches)
        batch = Batch(as_keys(ids, "ids"), metadata=table, removals=removals(patches, table))
        return (yield from self._write(pb.PatchMetadataRequest, batch))

    @operation
    def delete(self, ids: KeysLike | None = None, *, where: Where | None = None) -> Steps[int]:
        """Removes the items with these ids, or all that pass `where`, and returns their number."""
        if (ids is None) == (where is None):
            raise InvalidInput("give either the ids to delete, or a filter as `where`")
        if ids is not None:
            return (yield from self._write(pb.DeleteRequest, Batch(as_key_set(ids, "ids"))))
        request = fill(pb.DeleteRequest(collection=self.name), where=where)
        request.where.SetInParent()  # The server refuses an empty filter.
        return int((yield from write(self._driver, pb.BulkWriteRequest, [request])).count)

    @operation
    def reindex(
        self, analyzer: Analyzer | None = None, *, fields: Mapping[str, float] | None = None
    ) -> Steps[int]:
        """Tokenises the kept text under another `analyzer`, or other weights of its `fields`.

        Reads and writes go on, and the change shows in one step. Returns the number of items.
        """
        request = fill(pb.ReindexRequest(collection=self.name), analyzer=analyzer)
        if fields is not None:
            write_fields(request.fields, fields)
        return int((yield from write(self._driver, pb.BulkWriteRequest, [request])).count)

    @operation
    def get(self, ids: KeysLike, *, with_text: bool = True) -> Steps[StoredItems]:
        """Reads items in the order asked. An id that is not stored raises `NotFound`."""
        batch = Batch(as_key_set(ids, "ids"))
        requests = batch.requests(pb.GetItemsRequest, collection=self.name, with_text=with_text)

        def read() -> Steps[StoredItems]:
            replies = []
            for request in requests:
                replies += yield request
            return read_stored([reply.stored for reply in replies])

        return (yield from at_one_revision(read, len(requests)))

    @streaming_operation
    def scan(self, where: Where | None = None, *, with_text: bool = True) -> Stream[StoredItem]:
        """Iterates over the items of one revision as (id, item, metadata), in no set order."""
        read = StoredReader()
        request = fill(pb.ScanItemsRequest(collection=self.name), where=where, with_text=with_text)
        return Stream(request, lambda reply: (item for batch in read(reply) for item in batch))

    @streaming_operation
    def scan_batches(
        self, where: Where | None = None, *, with_text: bool = True
    ) -> Stream[StoredItems]:
        """As `scan`, a few megabytes at a time."""
        request = fill(pb.ScanItemsRequest(collection=self.name), where=where, with_text=with_text)
        return Stream(request, StoredReader())

    @operation
    def info(self) -> Steps[CollectionInfo]:
        """Returns the collection's settings and size."""
        info = yield from self._describe()
        measure, parameters = read_measure(info.measure)
        fields = {each.name: each.weight for each in info.fields}
        return read_into(
            CollectionInfo, info, measure=measure or "cosine", parameters=parameters, fields=fields
        )

    @operation
    def count(self, where: Where | None = None) -> Steps[int]:
        """Returns the number of items that pass `where`, or of all, as `len(collection)` does."""
        return int((yield fill(pb.CountItemsRequest(collection=self.name), where=where)).count)

    @operation
    def count_by(
        self, field: str, where: Where | None = None, k: int | None = None
    ) -> Steps[dict[Any, int]]:
        """Returns how many items have each value of a field, for the `k` commonest or for all.

        The largest count comes first. An item counts once for each distinct member of a list, and
        not at all if it lacks the field.
        """
        request = pb.CountByRequest(collection=self.name, field=check_text(field, "field"))
        counts: dict[Any, int] = {}
        for reply in (yield fill(request, where=where, k=k)):
            values = read_column(reply.values, len(reply.counts))
            counts.update(zip(values, reply.counts, strict=True))
        return counts
