"""Reads a collection's log, a chunk at a time. `log` describes the chunks."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearwise_server.catalog.state import Chunk
from nearwise_server.collection.changes import Change, Changes
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import no_extents
from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import Damaged
from nearwise_server.core.keys import KeyIndex, Keys, concatenate_keys
from nearwise_server.items import metadata
from nearwise_server.items.attributes import from_json
from nearwise_server.items.batch import Batch, Form, Records, concatenate_batches
from nearwise_server.items.layout import code_batches
from nearwise_server.items.rows import NO_ROWS

# Small puts that follow one another are coded together, up to this many items and weights.
_GROUP_SIZE = 1 << 17


def replay(snapshot: Snapshot, log: Iterable[Chunk]) -> Snapshot:
    """Returns a snapshot, empty or not, after the log's next chunks, at the cost of those alone."""
    reader, changes = LogReader(snapshot), Changes()
    changes.extend(reader.changes(log))
    return changes.applied_to(reader.numbering)


class _Put(NamedTuple):
    ids: Keys
    batch: Batch
    frame: pl.DataFrame
    extents: Ints | None


class LogReader:
    def __init__(self, snapshot: Snapshot) -> None:
        self.numbering = snapshot  # It gains the log's keys and types, but none of its items.
        self._group: list[_Put] = []
        self._group_size = 0

    def changes(self, log: Iterable[Chunk]) -> Iterator[Change]:
        for chunk in log:
            yield from self._read(chunk)
        yield from self._flush()

    def _read(self, chunk: dict[str, Any]) -> Iterator[Change]:
        self.numbering = _with_types(self.numbering, chunk)
        if "ids" in chunk:
            yield from self._read_put(chunk)
        elif "relabelled" in chunk:
            yield from self._flush()
            ids = self.numbering.ids.find(chunk["relabelled"])
            yield Items(ids, NO_ROWS, _metadata_of(chunk, len(ids)))
        elif "deleted" in chunk:
            yield from self._flush()
            ids = self.numbering.ids.find(chunk["deleted"])
            yield ids[ids >= 0]

    def _read_put(self, chunk: dict[str, Any]) -> Iterator[Change]:
        ids, texts = chunk["ids"], self.numbering.texts
        extents = texts.append(chunk["text"], chunk["text_sizes"]) if "text" in chunk else None
        put = _Put(ids, _batch_of(chunk), _metadata_of(chunk, len(ids)), extents)
        if len(put.batch) != len(ids) or (extents is not None and len(extents) != len(ids)):
            raise Damaged("the log has a put whose ids and items differ in number")
        # A field may change its type between two writes, and stacking them would convert it.
        if self._group and put.frame.schema != self._group[0].frame.schema:
            yield from self._flush()
        self._group.append(put)
        self._group_size += len(ids) + len(put.batch.weights) + len(chunk.get("records", ())) // 8
        if self._group_size >= _GROUP_SIZE:
            yield from self._flush()

    def _flush(self) -> Iterator[Items]:
        puts, self._group, self._group_size = self._group, [], 0
        if not (puts := [put for put in puts if len(put.ids)]):
            return
        known, texts = self.numbering, None
        batch = concatenate_batches([put.batch for put in puts])
        (rows,), space, _ = code_batches(
            [(batch, str)], known.layout, known.vocabulary, keep_zeros=False
        )
        ids, new_ids = known.ids.assign(concatenate_keys([put.ids for put in puts], "id"))
        vocabulary = known.vocabulary.extended(space.unknown)
        self.numbering = replace(known, ids=known.ids.extended(new_ids), vocabulary=vocabulary)
        if any(put.extents is not None for put in puts):
            each = [no_extents(len(p.ids)) if p.extents is None else p.extents for p in puts]
            texts = np.concatenate(each)
        yield Items(ids, rows, metadata.stack([put.frame for put in puts]), texts)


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


def _batch_of(chunk: dict[str, Any]) -> Batch:
    if "records" in chunk:
        return Batch.of_records(Records(metadata.from_bytes(chunk["records"])))
    offsets = chunk["offsets"]
    weights = chunk["weights"] if "weights" in chunk else np.ones(offsets[-1])
    if "width" in chunk:
        return Batch.of_matrix(weights.reshape(len(offsets) - 1, -1))
    forms = np.full(len(offsets) - 1, Form.WEIGHTS, np.uint8)
    return Batch(offsets, chunk["features"], chunk["codes"], weights, forms)


def _metadata_of(chunk: dict[str, Any], count: int) -> pl.DataFrame:
    frame = metadata.from_bytes(chunk["metadata"]) if "metadata" in chunk else metadata.blank(count)
    if frame.height != count:
        raise Damaged("the log has a chunk whose ids and metadata differ in number")
    return frame
