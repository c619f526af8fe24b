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
from collections.abc import Iterator

import numpy as np

from nearwise_server.catalog.state import CHUNK_BYTES, Chunk
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Ints, cut_by_size
from nearwise_server.core.keys import Keys, factorize
from nearwise_server.items import metadata
from nearwise_server.items.attributes import to_json
from nearwise_server.items.records import records_of
from nearwise_server.items.rows import Rows

ENTRY_BYTES, ITEM_BYTES = 12, 16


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
