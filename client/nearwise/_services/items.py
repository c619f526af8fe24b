"""Writing and reading the items of a collection."""

from dataclasses import dataclass
from typing import Any, Literal

from nearwise._errors import InvalidInput
from nearwise._inputs.fields import fill
from nearwise._inputs.items import as_rows
from nearwise._inputs.keys import Keys, as_key_set, as_keys
from nearwise._inputs.long_table import LongTable, group_rows, join_metadata
from nearwise._inputs.metadata import as_metadata
from nearwise._inputs.rows import Rows
from nearwise._inputs.split import spans
from nearwise._inputs.tables import Table
from nearwise._operation import D, operation, streaming_operation
from nearwise._results.info import CollectionInfo
from nearwise._results.messages import read_into, read_measure
from nearwise._results.stored import StoredItem, StoredItems, StoredReader, read_stored
from nearwise._services.collection_handle import CollectionHandle
from nearwise._services.common import write
from nearwise._transport.steps import Steps, Stream
from nearwise._types import Ints, ItemsLike, KeysLike, TableLike
from nearwise.v1 import collection_service_pb2 as pb
from nearwise.wire import put_array


@dataclass(frozen=True)
class Batch:
    """What a write brings, one row an id. The fields are named as in the requests."""

    ids: Keys
    items: Rows | None = None
    metadata: Table | None = None
    keep_metadata: Ints | None = None

    def requests(self, kind: type[Any], **fields: Any) -> list[Any]:
        requests, kept = [], self.keep_metadata
        given: dict[str, Any] = {"ids": self.ids, "items": self.items, "metadata": self.metadata}
        for span in spans(**given):
            requests.append(fill(kind(), **fields))
            for name, rows in given.items():
                if rows is not None:
                    rows.write(getattr(requests[-1], name), span)
            if kept is not None:
                within = kept[slice(*kept.searchsorted([span.start, span.stop]))]
                put_array(requests[-1], "keep_metadata", within - span.start)
        return requests


def as_batch(
    ids: KeysLike | None, items: ItemsLike, metadata: TableLike = None, *, records: bool = False
) -> Batch:
    if isinstance(items, LongTable):
        if ids is not None:
            raise InvalidInput("a long table brings its own ids; give no others")
        keys, rows = group_rows(items)
        if metadata is None:
            return Batch(keys, rows)
        return Batch(keys, rows, *join_metadata(metadata, items.id, keys))
    table = None if metadata is None else as_metadata(metadata)
    return Batch(as_keys(ids, "ids"), as_rows(items, "items", records=records), table)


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
        batch = as_batch(ids, items, metadata, records=self._holds_records)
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

        Missing items are created. Returns the number of items written.
        """
        batch = as_batch(ids, items, records=self._holds_records)
        return (yield from self._write(pb.UpdateRequest, batch, mode=mode))

    @operation
    def set_metadata(self, ids: KeysLike, metadata: TableLike) -> Steps[int]:
        """Replaces all the metadata of stored items, and returns their number."""
        batch = Batch(as_keys(ids, "ids"), metadata=as_metadata(metadata))
        return (yield from self._write(pb.SetMetadataRequest, batch))

    @operation
    def delete(self, ids: KeysLike) -> Steps[int]:
        """Removes items, and returns how many of them were stored."""
        return (yield from self._write(pb.DeleteRequest, Batch(as_key_set(ids, "ids"))))

    @operation
    def get(self, ids: KeysLike) -> Steps[StoredItems]:
        """Reads items in the order asked. An id that is not stored raises `NotFound`."""
        replies = []
        for request in Batch(as_key_set(ids, "ids")).requests(
            pb.GetItemsRequest, collection=self.name
        ):
            replies += yield request
        return read_stored([reply.stored for reply in replies])

    @streaming_operation
    def scan(self) -> Stream[StoredItem]:
        """Iterates over every item of one revision as (id, item, metadata), in no set order."""
        read = StoredReader()
        request = pb.ScanItemsRequest(collection=self.name)
        return Stream(request, lambda reply: (item for batch in read(reply) for item in batch))

    @streaming_operation
    def scan_batches(self) -> Stream[StoredItems]:
        """Iterates over every item of one revision, a few megabytes at a time."""
        return Stream(pb.ScanItemsRequest(collection=self.name), StoredReader())

    @operation
    def info(self) -> Steps[CollectionInfo]:
        """Returns the collection's settings and size."""
        info = yield from self._describe()
        measure, parameters = read_measure(info.measure)
        return read_into(CollectionInfo, info, measure=measure or "cosine", parameters=parameters)

    @operation
    def count(self) -> Steps[int]:
        """Returns the number of items. On the blocking client, `len(collection)` is the same."""
        return int((yield from self._describe()).item_count)
