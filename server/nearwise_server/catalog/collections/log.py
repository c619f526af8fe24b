"""A collection's log: whole items that were put, and ids that were deleted.

The log holds results and not operations, so replaying it is keeping each id's last entry. These
chunks are the stored format:

    put      ids, offsets, weights unless all are 1, metadata if there is any, and either
             features with codes that point into them, or width
             For records: ids, records, attributes, and metadata if there is any
    delete   deleted
    names    names, of the positions of vectors
    types    id_type, feature_type and width, each once it is fixed, and for records attributes;
             opens a checkpoint

`metadata` and `records` are Arrow streams. `attributes` is the schema as JSON: the last one holds.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.catalog.state import CHUNK_BYTES, Chunk
from nearwise_server.collection.segments import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Ints, cut_by_size, offsets_of
from nearwise_server.core.keys import NO_KEYS, KeyIndex, Keys, concatenate_keys, factorize
from nearwise_server.items import metadata
from nearwise_server.items.attributes import from_json, to_json
from nearwise_server.items.batch import Batch, Form, Records, concatenate_batches
from nearwise_server.items.coding import dense_rows, sparse_rows
from nearwise_server.items.records import record_rows, records_of
from nearwise_server.items.rows import Rows

ENTRY_BYTES, ITEM_BYTES = 12, 16


def put_chunks(snapshot: Snapshot, items: Items) -> Iterator[Chunk]:
    sizes = items.rows.lengths * ENTRY_BYTES + metadata.row_sizes(items.metadata) + ITEM_BYTES
    if snapshot.attributes:
        records = records_of(items.rows, snapshot.attributes, snapshot.vocabulary)
        sizes += metadata.row_sizes(records)
    for start, stop in cut_by_size(sizes, CHUNK_BYTES):
        run = items.between(start, stop)
        chunk: Chunk = {"ids": snapshot.ids.keys[run.ids]}
        if run.metadata.width:
            chunk["metadata"] = metadata.to_bytes(run.metadata)
        if snapshot.attributes:
            chunk["records"] = metadata.to_bytes(records.slice(start, stop - start))
            yield chunk | _attribute_fields(snapshot)
        else:
            yield chunk | _row_fields(snapshot, run.rows)


def _row_fields(snapshot: Snapshot, rows: Rows) -> Chunk:
    fields: Chunk = {"offsets": rows.offsets}
    if not (rows.weights == 1).all():
        fields["weights"] = rows.weights
    if snapshot.dense:
        fields["width"] = np.array([snapshot.width])
    else:
        used, fields["codes"] = factorize(rows.features.astype(np.int64))
        fields["features"] = snapshot.vocabulary.keys[used]
    return fields


def _attribute_fields(snapshot: Snapshot) -> Chunk:
    if not snapshot.attributes:
        return {}
    return {"attributes": json.dumps(to_json(snapshot.attributes)).encode()}


def name_chunks(snapshot: Snapshot) -> list[Chunk]:
    return [{"names": np.array(snapshot.names, object)}] if snapshot.names else []


def delete_chunks(ids: Keys) -> Iterator[Chunk]:
    for start, stop in cut_by_size(np.full(len(ids), ITEM_BYTES), CHUNK_BYTES):
        yield {"deleted": ids[start:stop]}


def checkpoint_chunks(snapshot: Snapshot) -> Iterator[Chunk]:
    indexes = {"id_type": snapshot.ids, "feature_type": snapshot.vocabulary}
    types: Chunk = {name: index.keys[:0] for name, index in indexes.items() if index.is_typed}
    yield types | {"width": np.array([snapshot.width])} | _attribute_fields(snapshot)
    yield from name_chunks(snapshot)
    for items in snapshot.live_items():
        yield from put_chunks(snapshot, items)


def replay(empty: Snapshot, log: Iterable[Chunk]) -> Snapshot:
    snapshot, items = read_log(empty, log)
    return snapshot if items is None else snapshot.with_items(items)


def advance(snapshot: Snapshot, log: Iterable[Chunk]) -> Snapshot:
    """As `replay`, onto a snapshot that has items, at the cost of the new chunks alone."""
    chunks: list[dict[str, Any]] = list(log)
    if deleted := [chunk["deleted"] for chunk in chunks if "deleted" in chunk]:
        ids = snapshot.ids.find(concatenate_keys(deleted, "id"))
        snapshot = snapshot.without(np.unique(ids)).tidied()
    return replay(snapshot, chunks)


def read_log(snapshot: Snapshot, log: Iterable[Chunk]) -> tuple[Snapshot, Items | None]:
    """Returns a snapshot that also numbers the log's keys, and the items that the log leaves."""
    changes: list[dict[str, Any]] = []
    for chunk in log:
        snapshot = _with_types(snapshot, chunk)
        if "ids" in chunk or "deleted" in chunk:
            changes.append(chunk)
    last = last_entries([chunk["ids" if "ids" in chunk else "deleted"] for chunk in changes])
    puts = [put for put in zip(changes, last, strict=True) if "ids" in put[0] and len(put[1])]
    if not puts:
        return snapshot, None
    batch = concatenate_batches([_batch_of(chunk) for chunk, _ in puts])
    rows, unknown = _rows_of(snapshot, batch)
    starts = offsets_of(np.array([len(chunk["ids"]) for chunk, _ in puts]))
    kept = np.concatenate([start + own for start, (_, own) in zip(starts, puts, strict=False)])
    ids, new_ids = snapshot.ids.assign(np.concatenate([chunk["ids"][own] for chunk, own in puts]))
    frame = metadata.stack([_metadata_of(chunk, own) for chunk, own in puts])
    snapshot = replace(
        snapshot,
        ids=snapshot.ids.extended(new_ids),
        vocabulary=snapshot.vocabulary.extended(unknown),
    )
    return snapshot, Items(ids, rows if len(kept) == rows.height else rows.take(kept), frame)


def _rows_of(snapshot: Snapshot, batch: Batch) -> tuple[Rows, Keys]:
    """Returns a batch's rows, and the keys that they add to the vocabulary."""
    if snapshot.attributes:
        (rows,), _, space = record_rows([(batch, str)], snapshot.attributes, snapshot.vocabulary)
    elif snapshot.dense:
        return dense_rows(batch, snapshot.width, str), NO_KEYS
    else:
        (rows,), space = sparse_rows([(batch, str)], snapshot.vocabulary, keep_zeros=False)
    return rows, space.unknown


def _with_types(snapshot: Snapshot, chunk: dict[str, Any]) -> Snapshot:
    """Types stay fixed even when the items that fixed them are gone."""
    ids, features = chunk.get("id_type", chunk.get("ids")), chunk.get("feature_type")
    if len(chunk.get("features", ())):
        features = chunk["features"]
    if ids is not None and not snapshot.ids.is_typed:
        snapshot = replace(snapshot, ids=KeyIndex.of_type("id", ids))
    if features is not None and not snapshot.vocabulary.is_typed:
        snapshot = replace(snapshot, vocabulary=KeyIndex.of_type("feature", features))
    if "attributes" in chunk:
        attributes = from_json(json.loads(chunk["attributes"]))
        snapshot = replace(snapshot, attributes=attributes, width=len(attributes))
    if "names" in chunk:
        snapshot = replace(snapshot, names=tuple(chunk["names"]))
    if "width" in chunk and not snapshot.width:
        snapshot = replace(snapshot, width=int(chunk["width"][0]))
    return snapshot


def last_entries(keys: list[Keys]) -> Iterator[Ints]:
    """Yields for each list of ids the positions of those that no later list has."""
    distinct, codes = factorize(concatenate_keys(keys, "id"))
    last, positions = np.zeros(len(distinct), np.int64), np.arange(len(codes))
    np.maximum.at(last, codes, positions)
    is_last, start = last[codes] == positions, 0
    for ids in keys:
        yield is_last[start : start + len(ids)].nonzero()[0]
        start += len(ids)


def _batch_of(chunk: dict[str, Any]) -> Batch:
    if "records" in chunk:
        return Batch.of_records(Records(metadata.from_bytes(chunk["records"])))
    offsets = chunk["offsets"]
    weights = chunk["weights"] if "weights" in chunk else np.ones(offsets[-1])
    if "width" in chunk:
        return Batch.of_matrix(weights.reshape(len(offsets) - 1, -1))
    forms = np.full(len(offsets) - 1, Form.WEIGHTS, np.uint8)
    return Batch(offsets, chunk["features"], chunk["codes"], weights, forms)


def _metadata_of(chunk: dict[str, Any], rows: Ints) -> pl.DataFrame:
    if "metadata" not in chunk:
        return metadata.blank(len(rows))
    return metadata.take(metadata.from_bytes(chunk["metadata"]), rows)
