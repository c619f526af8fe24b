"""Immutable runs of items, which of their rows are still live, and when to merge them."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from nearwise_server.collection.boosts import Boosts
from nearwise_server.collection.items import Items, concatenate_items
from nearwise_server.collection.ranking_fields import Groups
from nearwise_server.core.arrays import Array, Bools, Codes, Ints
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.core.lazy import lazy
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import spans
from nearwise_server.items import columns, metadata
from nearwise_server.items.filters import Where
from nearwise_server.items.rows import Rows
from nearwise_server.measures.moments import Block, Blocks
from nearwise_server.measures.scorer import Side
from nearwise_server.prefilter.index_cache import IndexCache

# A query's sums over a segment then stay in the core's own cache, and merges stay short.
SEGMENT_ROWS = 1 << 17
_MOST_ENTRIES, _LEAST_ENTRIES = 1 << 24, 1 << 16
# Under a small memory limit, so many segments fill it, so that one can be merged or indexed.
_SEGMENTS_A_LIMIT, _ENTRY_BYTES = 10, 12
_ROW_BYTES = 16  # Its id, traits, total and liveness.
# Each segment is kept this many times larger than the next, so a search meets only a few.
_GROWTH = 8
_SMALL_ENTRIES = 2048
_MOST_DEAD = 1 / 3

_Derived = TypeVar("_Derived")
_stamps = itertools.count(1)
_SCATTERABLE = (columns.INTEGER, columns.NUMBER, columns.FLAG, columns.TEXT)


@dataclass(eq=False)
class Selection:
    """Some rows of a segment. They get indexes of their own once searches have repaid that."""

    mask: Bools
    indexes: IndexCache | None = None
    queries: int = 0

    @lazy
    def count(self) -> int:
        return int(np.count_nonzero(self.mask))

    @lazy
    def bits(self) -> Array:
        return np.packbits(self.mask, bitorder="little")

    @property
    def nbytes(self) -> int:
        return self.mask.nbytes * 9 // 8  # With `bits`. Its indexes are cached apart.


class Segment:
    """Items in ascending order of id code, with all that is derived from them."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self.side = Side(items.rows, str)  # For scoring; refusals name ids through the snapshot.
        self.traits, self.longest = self.side.traits, self.side.longest
        self.indexes = IndexCache(items.rows)
        self.blocks = Blocks(items.rows)
        # What is derived from metadata, each with the latest stamp of the fields that it reads.
        self._derived: Cache[tuple[int, Any]] = Cache()
        self._field_stamps: dict[str, int] = {}  # When `annotated` last changed each field.

    @lazy
    def totals(self) -> Array:
        rows = self.items.rows
        return np.bincount(np.arange(rows.height).repeat(rows.lengths), rows.weights, rows.height)

    @lazy
    def metadata_bytes(self) -> int:
        return int(self.items.metadata.estimated_size())

    @property
    def data_bytes(self) -> int:
        """The memory that cannot be evicted."""
        items = self.items
        texts = 0 if items.texts is None else items.texts.nbytes
        return items.rows.nbytes + self.metadata_bytes + texts + _ROW_BYTES * len(items)

    @property
    def nbytes(self) -> int:
        """The memory of its rows and indexes."""
        own = self.items.rows.nbytes + self.traits.nbytes
        derived = (value for _, value in self._derived.values())
        caches = [each.indexes for each in derived if isinstance(each, Selection) and each.indexes]
        return own + self._derived.nbytes + sum(cache.nbytes for cache in (self.indexes, *caches))

    def passing(self, where: Where) -> Selection:
        if not where.may_recur:
            return Selection(where.passes(self.items.metadata))
        fields = (test.field for test in where.conditions())
        return self._derive(where, fields, lambda: Selection(where.passes(self.items.metadata)))

    def boosts(self, field: str) -> Boosts:
        frame, rows = self.items.metadata, self.items.rows
        return self._derive((Boosts, field), [field], lambda: Boosts(frame, field, rows))

    def groups(self, field: str) -> Groups:
        return self._derive((Groups, field), [field], lambda: Groups(self.items.metadata, field))

    def _derive(self, key: Any, fields: Iterable[str], make: Callable[[], _Derived]) -> _Derived:
        stamps = self._field_stamps
        stamp = max((stamps.get(field, 0) for field in fields), default=0) if stamps else 0
        value: _Derived = self._derived.get(
            key, lambda: (stamp, make()), lambda cached: cached[0] == stamp
        )[1]
        return value

    def annotated(self, rows: Ints, items: Items, live: Bools) -> Segment:
        """Returns a twin with other annotations in some rows, which shares rows and indexes."""
        frame, texts, twin = self.items.metadata, self.items.texts, copy.copy(self)
        before, changed = metadata.take(frame, rows), []
        twin._field_stamps = dict(self._field_stamps)
        for name in dict.fromkeys([*frame.columns, *items.metadata.columns]):
            old, new = (
                columns.loosened(metadata.column_of(each, name))
                for each in (before, items.metadata)
            )
            if not new.equals(old, check_dtypes=True):
                changed.append(_overwritten(metadata.column_of(frame, name), rows, new, live))
                # A test for `shop` also reads `shop.city`.
                parents = itertools.accumulate(name.split("."), "{}.{}".format)
                twin._field_stamps |= dict.fromkeys(parents, next(_stamps))
        if items.texts is not None:
            texts = self.items.extents.copy()
            texts[rows] = items.texts
        twin.items = replace(
            self.items, metadata=metadata.with_columns(frame, changed), texts=texts
        )
        twin.metadata_bytes = int(twin.items.metadata.estimated_size())
        return twin

    def rows_of(self, ids: Codes) -> tuple[Ints, Bools]:
        """Returns where each id code would be, and whether it is there."""
        rows = self.items.ids[:-1].searchsorted(ids)
        return rows, self.items.ids[rows] == ids


@dataclass(frozen=True, eq=False)
class LiveSegment:
    """A segment within one snapshot."""

    segment: Segment
    live: Bools
    live_count: int

    @staticmethod
    def of(items: Items) -> LiveSegment:
        return LiveSegment(Segment(items), np.ones(len(items), np.bool_), len(items))

    @property
    def rows(self) -> Rows:
        return self.segment.items.rows

    @property
    def dead_share(self) -> float:
        return 1 - self.live_count / len(self.live)

    @property
    def live_entries(self) -> float:
        """An estimate, which takes no pass over the rows."""
        return len(self.rows.weights) * (1 - self.dead_share)

    @lazy
    def live_weight(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.where(self.live, self.segment.totals, 0).sum())

    @lazy
    def blocks(self) -> list[Block]:
        return self.segment.blocks.of(self.live)

    def live_items(self) -> Items:
        items = self.segment.items
        return items if self.live_count == len(items) else items.take(self.live.nonzero()[0])

    def passing(self, where: Where | None) -> Bools:
        return self.live & self.segment.passing(where).mask if where else self.live

    def annotated(self, rows: Ints, items: Items) -> LiveSegment:
        return replace(self, segment=self.segment.annotated(rows, items, self.live))

    def without(self, rows: Ints) -> LiveSegment:
        live = self.live.copy()
        live[rows] = False
        return LiveSegment(self.segment, live, self.live_count - len(rows))


def _overwritten(column: pl.Series, rows: Ints, values: pl.Series, live: Bools) -> pl.Series:
    if values.dtype in (column.dtype, pl.Null) and column.dtype in _SCATTERABLE:
        return column.clone().scatter(rows, values.cast(column.dtype))
    kept = live.copy()
    kept[rows] = False
    return metadata.spliced(column.to_frame(), kept, values.to_frame(), rows).to_series()


def segment_entries() -> int:
    """Returns the most weights that a segment of several items should hold."""
    fitting = budget.data_limit // (_SEGMENTS_A_LIMIT * _ENTRY_BYTES)
    return min(max(fitting, _LEAST_ENTRIES), _MOST_ENTRIES)


def parts_of(items: Items) -> list[LiveSegment]:
    """Makes segments of items in any order."""
    order = items.ids.argsort(kind="stable")
    count = math.ceil(max(len(items) / SEGMENT_ROWS, len(items.rows.weights) / segment_entries()))
    if count <= 1 and (order[1:] > order[:-1]).all():
        return [LiveSegment.of(items)] if len(items) else []
    each = spans(len(items), math.ceil(len(items) / count))
    return [LiveSegment.of(items.take(order[start:stop])) for start, stop in each]


def tidied(parts: list[LiveSegment]) -> tuple[LiveSegment, ...]:
    """Drops dead rows where there are many, and merges small segments. The largest come first.

    Either can wait for a later write, if there is no memory for it now.
    """
    parts = sorted((part for part in parts if part.live_count), key=lambda part: -part.live_count)
    merged: list[LiveSegment] = []
    while parts and (not merged or _should_absorb(merged, parts[-1])):
        merged.append(parts.pop())
    if len(merged) > 1 and _can_copy(merged, times=2):
        merged = parts_of(concatenate_items([part.live_items() for part in merged]))
    return tuple(
        LiveSegment.of(part.live_items())
        if part.dead_share > _MOST_DEAD and _can_copy([part], times=1)
        else part
        for part in parts + merged
    )


def _can_copy(parts: list[LiveSegment], times: int) -> bool:
    size = sum(part.segment.data_bytes * (1 - part.dead_share) for part in parts)
    return budget.can_spare(int(times * size))


def _should_absorb(smaller: list[LiveSegment], part: LiveSegment) -> bool:
    count = sum(each.live_count for each in smaller)
    is_small = len(part.rows.weights) + part.rows.height <= _SMALL_ENTRIES
    if not (is_small or part.live_count <= _GROWTH * count):
        return False
    entries = sum(each.live_entries for each in (*smaller, part))
    return count + part.live_count <= SEGMENT_ROWS and entries <= segment_entries()
