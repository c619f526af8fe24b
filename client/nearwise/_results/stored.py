"""Items read back from a collection."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearwise._inputs.foreign import offsets_of
from nearwise._results.messages import joined, key_series, read_floats, read_keys
from nearwise._results.metadata import read_records, read_rows, with_metadata
from nearwise._results.rows import LazyRows
from nearwise._results.texts import Text, read_text, with_text
from nearwise._types import Floats, Ints, KeyArray
from nearwise.v1 import collection_service_pb2
from nearwise.wire import get_array

if TYPE_CHECKING:
    import polars as pl


class _Triple(NamedTuple):
    id: Any
    item: Any
    metadata: dict[str, Any]


class StoredItem(_Triple):
    """One stored item. `item` is a dict from feature to raw weight, a vector or a record.

    It unpacks as (id, item, metadata). `text` is its kept text, or None if it has none.
    """

    text: Text = None


@dataclass(eq=False, repr=False)
class StoredItems(LazyRows[StoredItem]):
    """Stored items. It iterates as (id, item, metadata).

    Item i has the entries from `offsets[i]` up to `offsets[i + 1]` of `features` and `weights`.
    Dense items have no `features`. Records have no entries, and are in `records`. `texts` has
    each item's kept text: a string, a dict by field, or None if it has none.
    """

    ids: list[Any]
    metadata: list[dict[str, Any]]
    offsets: Ints
    features: KeyArray | None
    weights: Floats
    records: list[dict[str, Any]] | None
    texts: list[Text]

    @cached_property
    def items(self) -> Any:
        """One dict an item or, if they are dense, a 2-D array."""
        if self.features is None:
            return self.weights.reshape(len(self), -1 if len(self) else 0)
        return [stored.item for stored in self]

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, position: int) -> StoredItem:
        span = slice(*self.offsets[position : position + 2].tolist())
        item: Any = self.weights[span]
        if self.records is not None:
            item = self.records[position]
        elif self.features is not None:
            item = dict(zip(self.features[span].tolist(), item.tolist(), strict=True))
        stored = StoredItem(self.ids[position], item, self.metadata[position])
        stored.text = self.texts[position]
        return stored

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `id` and `item`, which `upsert` takes back, then the metadata.

        An item is a list of structs with `feature` and `weight`, an array if it is dense, or a
        struct if it is a record. Any kept text comes last, as `text` or, if that name is taken,
        as `kept_text`.
        """
        import polars as pl

        if self.records is not None:
            items = pl.DataFrame(self.records, infer_schema_length=None).to_struct("item")
        elif self.features is None:
            items = pl.Series("item", self.items)
        else:
            items = self._lists(self.features)
        frame = with_metadata([pl.Series("id", self.ids), items], self.metadata)
        has_text = any(text is not None for text in self.texts)
        return with_text(frame, self.texts if has_text else None)

    def _lists(self, features: KeyArray) -> "pl.Series":
        import polars as pl

        entries = pl.DataFrame(
            {
                "row": np.repeat(np.arange(len(self)), np.diff(self.offsets)),
                "feature": key_series("feature", features),
                "weight": self.weights,
            }
        )
        lists = entries.group_by("row").agg(item=pl.struct("feature", "weight"))
        rows = pl.DataFrame({"row": np.arange(len(self))})
        return rows.join(lists, "row", "left", maintain_order="left")["item"].fill_null([])


class StoredReader:
    """Reads the replies of one stream, holding back an item that goes on in the next."""

    def __init__(self) -> None:
        self._pending: list[collection_service_pb2.StoredItems] = []

    def __call__(self, reply: Any) -> list[StoredItems]:
        self._pending.append(reply.stored)
        if reply.stored.continued:
            return []
        parts, self._pending = self._pending, []
        stored = read_stored(parts)
        return [stored] if stored else []


def read_stored(messages: list[collection_service_pb2.StoredItems]) -> StoredItems:
    ids: list[Any] = []
    metadata: list[dict[str, Any]] = []
    texts: list[Text] = []
    lengths: list[int] = []
    features: list[KeyArray] = [np.empty(0, np.int64)]
    weights: list[Floats] = [np.empty(0)]
    goes_on = False
    for message in messages:
        part_ids = read_keys(message.ids).tolist()
        part_lengths, part_features, part_weights = _entries(message.items, len(part_ids))
        if goes_on:
            lengths[-1] += part_lengths[0]
        ids += part_ids[goes_on:]
        lengths += part_lengths[goes_on:]
        metadata += read_records(message.metadata, len(part_ids))[goes_on:]
        texts += ([*map(read_text, message.texts)] or [None] * len(part_ids))[goes_on:]
        features.append(part_features)
        weights.append(part_weights)
        goes_on = message.continued
    is_dense = any(message.items.HasField("dense") for message in messages)
    all_features = None if is_dense else joined(features)
    records = [row for message in messages for row in read_rows(message.items.records.table)]
    return StoredItems(
        ids, metadata, offsets_of(lengths), all_features, joined(weights), records or None, texts
    )


def _entries(items: Any, count: int) -> tuple[list[int], KeyArray, Floats]:
    """Returns the lengths of some items, and the feature and the weight of each entry."""
    if items.HasField("records"):
        return [0] * count, np.empty(0, np.int64), np.empty(0)
    if items.HasField("dense"):
        return [items.dense.width] * count, np.empty(0, np.int64), read_floats(items.dense.values)
    sparse = items.sparse
    features = read_keys(sparse.features)
    if sparse.codes:
        features = features[get_array(sparse.codes, np.int32)]
    weights = read_floats(sparse.weights) if sparse.weights else np.ones(len(features))
    return np.diff(get_array(sparse.offsets, np.int64)).tolist(), features, weights
