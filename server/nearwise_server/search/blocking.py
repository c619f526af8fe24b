"""Blocking, as record linkage calls it: only items that agree on some fields are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nearwise_server.collection.excerpt import excerpt_of
from nearwise_server.collection.segments import SEGMENT_ROWS
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints, cut_by_size, offsets_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.items import columns, metadata
from nearwise_server.measures.scorer import Scorer
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.remote_snapshot import RemoteSnapshot

NO_BLOCK = -1
_IDS_A_LOOKUP = 1 << 16


def blocks_of(fields: Sequence[str], *sides: tuple[Snapshot, Codes]) -> list[Ints]:
    """Numbers the items of each side by their values. One that lacks a field has NO_BLOCK."""
    ends = np.cumsum([len(ids) for _, ids in sides])
    blocks, is_missing = np.zeros(ends[-1], np.int64), np.zeros(ends[-1], np.bool_)
    for field in dict.fromkeys(fields if all(len(ids) for _, ids in sides) else ()):
        _check_field(field, [snapshot for snapshot, _ in sides])
        values = metadata.stack([run for side in sides for run in _values_of(field, *side)])[field]
        is_missing |= ~columns.present(values)
        if not is_missing.all():
            ranks = columns.raw_values(values.to_physical().rank("dense"))
            blocks = np.unique(blocks * (len(blocks) + 1) + ranks, return_inverse=True)[1]
    return np.split(np.where(is_missing, NO_BLOCK, blocks), ends[:-1])


def _check_field(field: str, snapshots: list[Snapshot]) -> None:
    if any(field not in snapshot.schema for snapshot in snapshots):
        raise InvalidInput(f"`same` names the field {quote(field)}, which no item has")
    first, last = snapshots[0].schema[field], snapshots[-1].schema[field]
    if columns.is_list(first) or columns.is_list(last):
        raise InvalidInput(f"`same` needs one value an item, but field {quote(field)} holds lists")
    if first != last and not (first.is_numeric() and last.is_numeric()):
        raise InvalidInput(
            f"`same` field {quote(field)} is {columns.noun(first)} in one collection, "
            f"but {columns.noun(last)} in the other"
        )


def _values_of(field: str, snapshot: Snapshot, ids: Codes) -> Iterator[pl.DataFrame]:
    for start, stop in spans(len(ids), _IDS_A_LOOKUP):
        check_cancelled()
        frame = snapshot.metadata_of(ids[start:stop])
        yield metadata.column_of(frame, field).to_frame()


def packs(blocks: Ints, most: int) -> Iterator[slice]:
    """Cuts items in order of block into single blocks, or several of `most` items in all.

    An index costs about as much as scoring a few thousand pairs, so small blocks share one.
    """
    sizes = np.unique(blocks, return_counts=True)[1]
    starts = offsets_of(sizes).tolist()
    return (slice(starts[first], starts[last]) for first, last in cut_by_size(sizes, most))


def plan_among(
    snapshot: Snapshot, ids: Codes, scorer: Scorer, wanted: SearchOptions, stats: QueryStats
) -> Plan:
    """Plans a search of some live items alone. The caller has checked the scorer."""
    if len(ids) == len(snapshot):
        return Plan(snapshot, scorer, wanted, stats)
    if isinstance(snapshot, RemoteSnapshot) and len(ids) > SEGMENT_ROWS:
        return Plan(snapshot, scorer, replace(wanted, among=snapshot.ids.keys[ids]), stats)
    return Plan(excerpt_of(snapshot, ids), scorer, wanted, stats)
