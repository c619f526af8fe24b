"""A collection's log: whole items that were put, new metadata, and ids that were deleted.

The log holds results and not operations, so replaying it is keeping each id's last entry. These
chunks are the stored format:

    put      ids, offsets, weights unless all are 1, metadata if there is any, and either
             features with codes that point into them, or width
             For records: ids, records, attributes, and metadata if there is any
             If any item has kept text: text and text_sizes
    relabel  relabelled, which are stored ids, and all their metadata if there is any
    delete   deleted
    analyzer analyzer, as JSON: it replaces the one in the settings, and the last one holds
    names    names, of the positions of vectors
    types    id_type, feature_type and width, each once it is fixed, and for records attributes;
             opens a checkpoint

`metadata` and `records` are Arrow streams. `attributes` is the schema as JSON: the last one holds.
`text` is the items' texts back to back, and `text_sizes` has the bytes of each, or -1 for none. A
text is UTF-8. With fields, it is each field's UTF-8 (0xFE if it is missing) followed by 0xFF.
Format 1 has no text, relabel or analyzer.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.catalog.state import CHUNK_BYTES, Chunk
from nearwise_server.collection.items import Items, concatenate_items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import no_extents
from nearwise_server.core.arrays import Ints, cut_by_size, offsets_of
from nearwise_server.core.errors import Damaged
from nearwise_server.core.keys import KeyIndex, Keys, concatenate_keys, factorize
from nearwise_server.items import metadata
from nearwise_server.items.attributes import from_json, to_json
from nearwise_server.items.batch import Batch, Form, Records, concatenate_batches
from nearwise_server.items.layout import code_batches
from nearwise_server.items.records import records_of
from nearwise_server.items.rows import NO_ROWS, Rows

ENTRY_BYTES, ITEM_BYTES = 12, 16
_ID_FIELDS = ("ids", "relabelled", "deleted")


def put_chunks(snapshot: Snapshot, items: Items) -> Iterator[Chunk]:
    sizes = items.rows.lengths * ENTRY_BYTES + _annotation_sizes(items)
    if snapshot.attributes:
        records = records_of(items.rows, snapshot.attributes, snapshot.vocabulary)
        sizes += metadata.row_sizes(records)
    for start, stop in cut_by_size(sizes, CHUNK_BYTES):
        run = items.between(start, stop)
        chunk: Chunk = {"ids": snapshot.ids.keys[run.ids]} | _metadata_fields(run)
        if run.texts is not None:
            chunk["text"] = snapshot.texts.read(run.texts)
            chunk["text_sizes"] = run.texts[:, 1].astype(np.int32)
        if snapshot.attributes:
            chunk["records"] = metadata.to_bytes(records.slice(start, stop - start))
            yield chunk | _attribute_fields(snapshot)
        else:
            yield chunk | _row_fields(snapshot, run.rows)


def relabel_chunks(snapshot: Snapshot, items: Items) -> Iterator[Chunk]:
    for start, stop in cut_by_size(_annotation_sizes(items), CHUNK_BYTES):
        run = items.between(start, stop)
        yield {"relabelled": snapshot.ids.keys[run.ids]} | _metadata_fields(run)


def _annotation_sizes(items: Items) -> Ints:
    return metadata.row_sizes(items.metadata) + items.text_sizes + ITEM_BYTES


def _metadata_fields(items: Items) -> Chunk:
    return {"metadata": metadata.to_bytes(items.metadata)} if items.metadata.width else {}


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
    return _applied(*read_log(empty, log))


def advance(snapshot: Snapshot, log: Iterable[Chunk]) -> Snapshot:
    """As `replay`, onto a snapshot that has items, at the cost of the new chunks alone."""
    chunks: list[dict[str, Any]] = list(log)
    if deleted := [chunk["deleted"] for chunk in chunks if "deleted" in chunk]:
        ids = snapshot.ids.find(concatenate_keys(deleted, "id"))
        snapshot = snapshot.without(np.unique(ids)).tidied()
    snapshot, items, labels = read_log(snapshot, chunks)
    if items and labels:
        # The metadata that is to go could clash in type with that of the new items.
        stored = np.delete(labels.ids, snapshot.gather(labels.ids, with_rows=False)[1])
        snapshot = snapshot.annotated(Items(stored, NO_ROWS, metadata.blank(len(stored))))
    return _applied(snapshot, items, labels)


def _applied(snapshot: Snapshot, items: Items | None, labels: Items | None) -> Snapshot:
    snapshot = snapshot.with_items(items) if items else snapshot
    if labels and len(snapshot.gather(labels.ids, with_rows=False)[1]):
        raise Damaged("the log gives metadata to an item that is not stored")
    return snapshot.annotated(labels) if labels else snapshot


def read_log(
    snapshot: Snapshot, log: Iterable[Chunk]
) -> tuple[Snapshot, Items | None, Items | None]:
    """Returns a snapshot that also numbers the log's keys, and what the log leaves.

    That is whole items, and then new metadata for those or for earlier items.
    """
    changes: list[dict[str, Any]] = []
    for chunk in log:
        snapshot = _with_types(snapshot, chunk)
        if any(name in chunk for name in _ID_FIELDS):
            changes.append(_with_text_on_disk(snapshot, chunk))
    keys = [next(chunk[name] for name in _ID_FIELDS if name in chunk) for chunk in changes]
    left = zip(changes, surviving(keys, ["relabelled" in chunk for chunk in changes]), strict=True)
    kept = [(chunk, whole, bare) for chunk, (whole, bare) in left if len(whole) + len(bare)]
    snapshot, items = _read_puts(snapshot, [each for each in kept if "ids" in each[0]])
    labels = [
        Items(snapshot.ids.find(chunk["relabelled"][rows]), NO_ROWS, _metadata_of(chunk, rows))
        for chunk, rows, _ in kept
        if "relabelled" in chunk
    ]
    return snapshot, items, concatenate_items(labels) if labels else None


def _with_text_on_disk(snapshot: Snapshot, chunk: dict[str, Any]) -> dict[str, Any]:
    """Returns the chunk with `extents` in place of its text."""
    rest = {name: value for name, value in chunk.items() if name not in ("text", "extents")}
    if "text" in chunk:
        rest["extents"] = snapshot.texts.append(chunk["text"], chunk["text_sizes"])
    return rest


def _read_puts(
    snapshot: Snapshot, puts: list[tuple[dict[str, Any], Ints, Ints]]
) -> tuple[Snapshot, Items | None]:
    if not puts:
        return snapshot, None
    batch = concatenate_batches([_batch_of(chunk) for chunk, _, _ in puts])
    (rows,), space, _ = code_batches(
        [(batch, str)], snapshot.layout, snapshot.vocabulary, keep_zeros=False
    )
    chosen, frames, start = [], [], 0
    for chunk, whole, bare in puts:
        chosen += [start + whole, start + bare]
        frames += [_metadata_of(chunk, whole)] if len(whole) else []
        frames += [metadata.blank(len(bare))] if len(bare) else []
        start += len(chunk["ids"])
    kept, texts = np.concatenate(chosen), None
    ids, new_ids = snapshot.ids.assign(np.concatenate([put[0]["ids"] for put in puts])[kept])
    if any("extents" in chunk for chunk, _, _ in puts):
        each = [chunk.get("extents", no_extents(len(chunk["ids"]))) for chunk, _, _ in puts]
        texts = np.concatenate(each)[kept]
    snapshot = replace(
        snapshot,
        ids=snapshot.ids.extended(new_ids),
        vocabulary=snapshot.vocabulary.extended(space.unknown),
    )
    rows = rows if np.array_equal(kept, np.arange(rows.height)) else rows.take(kept)
    return snapshot, Items(ids, rows, metadata.stack(frames), texts)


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


def surviving(keys: list[Keys], is_relabel: list[bool]) -> Iterator[tuple[Ints, Ints]]:
    """Yields for each change's ids the positions of two kinds of entry.

    First come those that no later change touches, then those whose metadata alone is replaced.
    """
    distinct, codes = factorize(concatenate_keys(keys, "id"))
    lengths, positions = np.array(list(map(len, keys)), np.int64), np.arange(len(codes))
    is_whole = ~np.array(is_relabel, np.bool_).repeat(lengths)
    last, last_whole = np.full((2, len(distinct)), -1)
    np.maximum.at(last, codes, positions)
    np.maximum.at(last_whole, codes[is_whole], positions[is_whole])
    is_last = last[codes] == positions
    is_bare = (last_whole[codes] == positions) & ~is_last
    for start, stop in pairwise(offsets_of(lengths).tolist()):
        yield is_last[start:stop].nonzero()[0], is_bare[start:stop].nonzero()[0]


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
