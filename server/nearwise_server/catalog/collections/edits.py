"""The writes to a collection. Each takes one item or row an id, and returns the next snapshot."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.catalog.collections.log import delete_chunks, name_chunks, put_chunks
from nearwise_server.catalog.state import Chunk, Edit
from nearwise_server.collection.segments import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Bools, Bytes, Codes, Ints, offsets_of, row_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, factorize
from nearwise_server.items import metadata
from nearwise_server.items.batch import Batch
from nearwise_server.items.coding import dense_rows, sparse_rows
from nearwise_server.items.records import check_sizes, record_rows
from nearwise_server.items.rows import Describe, Rows
from nearwise_server.measures.scorer import Side


def upsert(
    collection: Collection,
    keys: Keys,
    batch: Batch,
    frame: pl.DataFrame | None,
    kept: Bools | None = None,
) -> Edit[Collection]:
    """Stored metadata stays if there is no `frame`, and in the rows that are `kept`."""
    _check_distinct(keys)
    snapshot, ids, rows = _coded(collection.snapshot, keys, batch, keep_zeros=False)
    if frame is None:
        frame = snapshot.metadata_of(ids)
    elif kept is not None and kept.any():
        # Stacking would quietly convert between types that conflict.
        metadata.merged_schema(snapshot.schema, frame, _describer(keys))
        both = metadata.stack([frame, snapshot.metadata_of(ids[kept])])
        frame = metadata.take(
            both, np.where(kept, len(ids) + kept.cumsum() - 1, np.arange(len(ids)))
        )
    return _put(collection, snapshot, Items(ids, rows, frame), batch.forms)


def update(collection: Collection, keys: Keys, batch: Batch, mode: str) -> Edit[Collection]:
    """Changes the named features: `mode` is "set", "add" or "remove"."""
    if collection.snapshot.dense:
        raise InvalidInput("update is for sparse collections; upsert the whole item")
    snapshot, ids, changes = _coded(collection.snapshot, keys, batch, keep_zeros=True)
    if mode == "remove":
        changes = changes._replace(weights=np.zeros(len(changes.weights)))
    else:
        scorer = snapshot.checker(collection.config.measure)
        scorer.check_forms(Side(changes, _describer(keys), batch.forms))
    distinct, targets = np.unique(ids, return_inverse=True)
    items, _ = snapshot.gather(distinct)
    rows = _combined(items.rows, changes, targets, add=mode == "add")
    for entry in (~np.isfinite(rows.weights)).nonzero()[0]:
        feature = quote(snapshot.vocabulary.keys[rows.features[entry]])
        item = snapshot.describer(distinct)(row_of(rows.offsets, int(entry)))
        raise InvalidInput(f"{item}: the weight of feature {feature} would overflow")
    return _put(collection, snapshot, Items(distinct, rows, items.metadata))


def set_metadata(collection: Collection, keys: Keys, frame: pl.DataFrame) -> Edit[Collection]:
    _check_distinct(keys)
    items = collection.snapshot.get(keys)
    return _put(collection, collection.snapshot, replace(items, metadata=frame))


def delete(collection: Collection, keys: Keys) -> Edit[Collection]:
    before = collection.snapshot
    ids = np.unique(before.ids.find(keys))
    after = before.without(ids).tidied()
    chunks = delete_chunks(before.ids.keys[ids[ids >= 0]])
    return _edit(collection, after, chunks, len(before) - len(after))


def _describer(keys: Keys) -> Describe:
    return lambda row: f"id {quote(keys[row])}"


def _check_distinct(keys: Keys) -> None:
    if len(keys) > 1:
        distinct, codes = factorize(keys)
        if len(distinct) < len(keys):
            raise InvalidInput(f"id {quote(distinct[np.bincount(codes).argmax()])} is listed twice")


def _coded(
    snapshot: Snapshot, keys: Keys, batch: Batch, *, keep_zeros: bool
) -> tuple[Snapshot, Codes, Rows]:
    """Returns a snapshot that knows the batch's ids and features, and those in its codes."""
    ids, new_ids = snapshot.ids.assign(keys)
    if batch.names and len(batch):
        snapshot = replace(snapshot, names=snapshot.names or batch.names)
        batch = batch.arranged_as(snapshot.names)
    named = [(batch, _describer(keys))]
    if snapshot.attributes is not None:
        (rows,), attributes, space = record_rows(named, snapshot.attributes, snapshot.vocabulary)
        check_sizes(*named[0])
        vocabulary = snapshot.vocabulary.extended(space.unknown)
        snapshot = replace(
            snapshot, attributes=attributes, width=len(attributes), vocabulary=vocabulary
        )
    elif snapshot.dense:
        rows = dense_rows(batch, snapshot.width, _describer(keys))
        snapshot = replace(snapshot, width=snapshot.width or (len(batch) and batch.width) or 0)
    else:
        (rows,), space = sparse_rows(named, snapshot.vocabulary, keep_zeros=keep_zeros)
        snapshot = replace(snapshot, vocabulary=snapshot.vocabulary.extended(space.unknown))
    return replace(snapshot, ids=snapshot.ids.extended(new_ids)), ids, rows


def _combined(stored: Rows, changes: Rows, targets: Ints, *, add: bool) -> Rows:
    """Applies rows of changes, in order, each to the stored row that its target names."""
    owners = np.concatenate(
        (np.arange(stored.height).repeat(stored.lengths), targets.repeat(changes.lengths))
    )
    cells = owners << 32 | np.concatenate((stored.features, changes.features))
    order = cells.argsort(kind="stable")
    cells, weights = cells[order], np.concatenate((stored.weights, changes.weights))[order]
    is_last = np.diff(cells, append=-1) != 0
    weights = np.bincount(is_last.cumsum() - is_last, weights) if add else weights[is_last]
    cells, weights = cells[is_last][weights != 0], weights[weights != 0]
    offsets = offsets_of(np.bincount(cells >> 32, minlength=stored.height))
    return Rows(offsets, (cells & 0xFFFFFFFF).astype(np.int32), weights.astype(np.float64))


def _put(
    collection: Collection, snapshot: Snapshot, items: Items, forms: Bytes | None = None
) -> Edit[Collection]:
    after = snapshot.with_items(items)
    # An item that the default measure refuses would make every later search fail.
    scorer = after.checker(collection.config.measure)
    side, rows = Side(items.rows, after.describer(items.ids), forms), np.arange(len(items))
    scorer.check(side)
    scorer.check_support(side, rows, side, rows)
    after.check(scorer)
    naming = name_chunks(after) if after.names != collection.snapshot.names else []
    return _edit(collection, after, chain(naming, put_chunks(after, items)), len(items))


def _edit(
    collection: Collection, snapshot: Snapshot, chunks: Iterable[Chunk], count: int
) -> Edit[Collection]:
    return Edit(collection.holding(snapshot), chunks, count)
