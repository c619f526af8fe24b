"""Counts of the items that pass a filter, in all and by the values of a field."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearwise_server.collection.segments import LiveSegment
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items import columns, metadata
from nearwise_server.items.filters import Where


def count(snapshot: Snapshot, where: Where | None) -> int:
    return sum(snapshot.shares.map(_count, where)) if where else len(snapshot)


def count_by(snapshot: Snapshot, field: str, where: Where | None, k: int | None) -> pl.DataFrame:
    """Returns `value` and `count`, largest count first and then by value.

    An item counts once for each distinct member of a list, and not at all if it lacks the field.
    """
    frames = [frame for share in snapshot.shares.map(_count_by, field, where) for frame in share]
    if not frames:
        return pl.DataFrame(schema={"value": columns.TEXT, "count": columns.INTEGER})
    counts = metadata.stack(frames).group_by("value").agg(pl.col("count").cast(pl.Int64).sum())
    return counts.sort("count", "value", descending=[True, False]).slice(0, k)


def _count(parts: Sequence[LiveSegment], where: Where) -> int:
    return sum(int(np.count_nonzero(part.passing(where))) for part in parts)


def _count_by(parts: Sequence[LiveSegment], field: str, where: Where | None) -> list[pl.DataFrame]:
    frames = []
    for part in parts:
        check_cancelled()
        column = part.segment.items.metadata.get_column(field, default=None)
        if column is None or column.dtype in (columns.NOTHING, columns.EMPTY_LIST):
            continue
        values = column.filter(pl.Series(part.passing(where))).alias("value")
        if columns.is_list(values.dtype):
            values = columns.flattened(values.list.unique())[0]
        if len(values := values.drop_nulls()):
            frames.append(values.value_counts())
    return frames
