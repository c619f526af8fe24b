"""Stored items on the wire, in parts that any client accepts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nearwise.v1.collection_service_pb2 import StoredItems
from nearwise_server.api.codecs.columns import encode_column
from nearwise_server.api.codecs.items import encode_rows
from nearwise_server.api.codecs.keys import encode_keys, encoded_sizes_at
from nearwise_server.api.codecs.tables import encode_table
from nearwise_server.api.codecs.texts import encode_texts, encoded_text_sizes
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Ints, cut_by_size, offsets_of
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.items.metadata import row_sizes
from nearwise_server.items.records import records_of
from nearwise_server.items.rows import Rows

_WEIGHT_BYTES, _CODE_BYTES, _OFFSET_BYTES = 8, 4, 8


def encode_stored(
    snapshot: Snapshot, items: Items, revision: int, with_text: bool
) -> Iterator[StoredItems]:
    items = items if with_text else replace(items, texts=None)
    encode = _encode_weights if snapshot.attributes is None else _encode_records
    for message, run in encode(snapshot, items):
        message.revision = revision
        encode_keys(message.ids, snapshot.ids.keys[run.ids])
        encode_table(message.metadata, run.metadata)
        if run.texts is not None:
            encode_texts([message.texts.add() for _ in run.ids], snapshot, run.texts)
        yield message


def _encode_records(snapshot: Snapshot, items: Items) -> Iterator[tuple[StoredItems, Items]]:
    frame = records_of(items.rows, snapshot.attributes or (), snapshot.vocabulary)
    for start, stop in cut_by_size(row_sizes(frame) + _sizes(snapshot, items), REPLY_PART_BYTES):
        message = StoredItems()
        message.items.records.table.row_count = stop - start
        for column in frame.slice(start, stop - start):
            encode_column(message.items.records.table.columns.add(), column)
        yield message, items.between(start, stop)


def _encode_weights(snapshot: Snapshot, items: Items) -> Iterator[tuple[StoredItems, Items]]:
    entry_sizes = _entry_sizes(snapshot, items.rows)
    sizes = np.diff(offsets_of(entry_sizes)[items.rows.offsets]) + _OFFSET_BYTES
    sizes += _sizes(snapshot, items)
    for start, stop in cut_by_size(sizes, REPLY_PART_BYTES):
        run = items.between(start, stop)
        pieces = [run.rows]
        if sizes[start] > REPLY_PART_BYTES and len(run.rows.weights):
            first, last = items.rows.offsets[start : start + 2]
            pieces = _pieces(run.rows, entry_sizes[first:last])
        for number, rows in enumerate(pieces, 1):
            message = StoredItems(continued=number < len(pieces))
            width = len(rows.weights) // rows.height if snapshot.dense else 0
            encode_rows(message.items, rows, snapshot.vocabulary.keys, width)
            yield message, run if number == 1 else replace(run, texts=None)


def _sizes(snapshot: Snapshot, items: Items) -> Ints:
    """Returns the bytes of each item's id, metadata and text."""
    sizes = encoded_sizes_at(snapshot.ids, items.ids) + row_sizes(items.metadata)
    return sizes if items.texts is None else sizes + encoded_text_sizes(snapshot, items.texts)


def _entry_sizes(snapshot: Snapshot, rows: Rows) -> Ints:
    if snapshot.dense:
        return np.full(len(rows.weights), _WEIGHT_BYTES)
    return encoded_sizes_at(snapshot.vocabulary, rows.features) + _WEIGHT_BYTES + _CODE_BYTES


def _pieces(row: Rows, entry_sizes: Ints) -> list[Rows]:
    """Cuts one long row into several."""
    return [
        Rows(np.array([0, stop - start]), row.features[start:stop], row.weights[start:stop])
        for start, stop in cut_by_size(entry_sizes, REPLY_PART_BYTES)
    ]
