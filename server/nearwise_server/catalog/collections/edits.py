"""The writes to a collection. Each takes one item or row an id, and returns the next snapshot."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.catalog.collections.log import (
    delete_chunks,
    name_chunks,
    put_chunks,
    relabel_chunks,
)
from nearwise_server.catalog.state import Chunk, Edit
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import encoded
from nearwise_server.core.arrays import Bools, Bytes, Codes, Ints, offsets_of, row_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, factorize
from nearwise_server.items import columns, metadata
from nearwise_server.items.batch import Batch
from nearwise_server.items.filters import AllOf, Not, Where
from nearwise_server.items.layout import code_batches
from nearwise_server.items.records import check_sizes
from nearwise_server.items.rows import NO_ROWS, Describe, Rows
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
    _check_has_fields(collection, keys, batch)
    snapshot, ids, rows = _coded(collection.snapshot, keys, batch, keep_zeros=False)
    if frame is None:
        frame = snapshot.metadata_of(ids)
    elif kept is not None and kept.any():
        # Stacking would quietly convert between types that conflict.
        metadata.merged_schema(snapshot.schema, frame, describer(keys))
        both = metadata.stack([frame, snapshot.metadata_of(ids[kept])])
        frame = metadata.take(
            both, np.where(kept, len(ids) + kept.cumsum() - 1, np.arange(len(ids)))
        )
    is_kept = batch.texts and collection.config.store_text
    texts = snapshot.texts.append(*encoded(batch.texts)) if is_kept else None
    return _put(collection, snapshot, Items(ids, rows, frame, texts), batch.forms)


def update(collection: Collection, keys: Keys, batch: Batch, mode: str) -> Edit[Collection]:
    """Changes the named features: `mode` is "set", "add" or "remove".

    The item's kept text is dropped, since its features no longer follow from that.
    """
    if collection.snapshot.dense:
        raise InvalidInput("update is for sparse collections; upsert the whole item")
    snapshot, ids, changes = _coded(collection.snapshot, keys, batch, keep_zeros=True)
    if mode == "remove":
        changes = changes._replace(weights=np.zeros(len(changes.weights)))
    else:
        scorer = snapshot.checker(collection.config.measure)
        scorer.check_forms(Side(changes, describer(keys), batch.forms))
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
    return _relabel(collection, collection.snapshot.get(keys, with_rows=False).ids, frame)


def patch_metadata(
    collection: Collection, keys: Keys, frame: pl.DataFrame, removed: Mapping[str, Ints]
) -> Edit[Collection]:
    """Removes fields, and those nested in them, at some positions. Then sets `frame`'s values."""
    _check_distinct(keys)
    items, changed = collection.snapshot.get(keys, with_rows=False), []
    for name in dict.fromkeys([*items.metadata.columns, *frame.columns]):
        gone = [rows for field, rows in removed.items() if f"{name}.".startswith(f"{field}.")]
        if gone or name in frame:
            old, new = (metadata.column_of(each, name) for each in (items.metadata, frame))
            changed.append(_patched(old, new, gone, describer(keys)))
    return _relabel(collection, items.ids, metadata.with_columns(items.metadata, changed))


def _patched(old: pl.Series, new: pl.Series, gone: list[Ints], describe: Describe) -> pl.Series:
    is_set = columns.present(new)
    if is_set.all():
        return new
    kept = columns.present(old) & ~is_set
    for rows in gone:
        kept[rows] = False
    # Splicing would quietly convert between types that conflict.
    held = metadata.merged_schema({}, old.filter(pl.Series(kept)).to_frame(), describe)
    metadata.merged_schema(held, new.to_frame(), describe)
    values = new.drop_nulls().to_frame()
    return metadata.spliced(old.to_frame(), kept, values, is_set.nonzero()[0]).to_series()


def _relabel(collection: Collection, ids: Codes, frame: pl.DataFrame) -> Edit[Collection]:
    items = Items(ids, NO_ROWS, frame)
    after = collection.snapshot.annotated(items)
    return Edit(replace(collection, snapshot=after), relabel_chunks(after, items), len(ids))


def delete(collection: Collection, keys: Keys) -> Edit[Collection]:
    ids = np.unique(collection.snapshot.ids.find(keys))
    return _delete(collection, ids[ids >= 0])


def delete_where(collection: Collection, where: Where) -> Edit[Collection]:
    if _outcome(where):
        raise InvalidInput(
            "the `where` of a delete is empty, so any item would pass it; to remove every item, "
            "create the collection again with `replace`"
        )
    return _delete(collection, collection.snapshot.live_ids(where))


def _outcome(where: Where) -> bool | None:
    """Returns what a filter says of every item, or None if that depends on the item."""
    if isinstance(where, Not):
        return None if (inner := _outcome(where.part)) is None else not inner
    if not isinstance(where, AllOf):
        return None
    outcomes = set(map(_outcome, where.parts))
    return False if False in outcomes else None if None in outcomes else True


def _delete(collection: Collection, ids: Codes) -> Edit[Collection]:
    before = collection.snapshot
    after = before.without(ids).tidied()
    return _edit(collection, after, delete_chunks(before.ids.keys[ids]), len(before) - len(after))


def _check_has_fields(collection: Collection, keys: Keys, batch: Batch) -> None:
    """One text could be meant for any of the fields, which weigh differently."""
    if names := collection.config.analyzer.field_names:
        for row in (row for row, text in enumerate(batch.texts) if isinstance(text, str)):
            raise InvalidInput(
                f"{describer(keys)(row)} is one text, but this collection has fields; "
                f"give a dict such as {{{quote(names[0])}: text}}"
            )


def describer(keys: Keys) -> Describe:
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
    named = [(batch, describer(keys))]
    (rows,), space, layout = code_batches(
        named, snapshot.layout, snapshot.vocabulary, keep_zeros=keep_zeros
    )
    if layout.attributes is not None:
        check_sizes(*named[0])
    snapshot = replace(
        snapshot,
        ids=snapshot.ids.extended(new_ids),
        vocabulary=snapshot.vocabulary.extended(space.unknown),
        width=layout.width,
        attributes=layout.attributes,
    )
    return snapshot, ids, rows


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
