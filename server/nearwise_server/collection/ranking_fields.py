"""Which fields can boost or group, and the group of each row of a segment."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.lazy import lazy
from nearwise_server.items import columns
from nearwise_server.items.metadata import Schema
from nearwise_server.ranking.modifiers import UNGROUPED


def check_ranking_fields(schema: Schema, boost: str | None, group_by: str | None) -> None:
    """Refuses a field of the wrong type. A field that no item has is missing in every item."""
    if boost in schema and not schema[boost].is_numeric():
        raise InvalidInput(
            f"`boost` needs numbers, but field {quote(boost)} is {columns.noun(schema[boost])}"
        )
    if group_by in schema and columns.is_list(schema[group_by]):
        raise InvalidInput(
            f"`group_by` needs one value an item, but field {quote(group_by)} holds lists"
        )


class Groups:
    """A number for each row's value, on which all frames of a collection agree."""

    def __init__(self, frame: pl.DataFrame, field: str) -> None:
        column = frame.get_column(field, default=None)
        self.codes: Ints = np.full(frame.height, UNGROUPED)
        if column is not None and column.dtype != columns.NOTHING and not column.dtype.is_nested():
            np.copyto(self.codes, _codes_of(column), where=columns.present(column))

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes

    @lazy
    def sizes(self) -> tuple[Ints, Ints]:
        """The distinct codes, and the number of rows that have each."""
        return np.unique(self.codes, return_counts=True)


def most_hits(segments: Sequence[Groups], per_group: int, k: int) -> int:
    """Lowers k to what the groups can supply, since a heap prunes only once it is full."""
    if not segments or len(segments[0].sizes[0]) >= k:
        return k
    codes, counts = (np.concatenate([groups.sizes[i][:k] for groups in segments]) for i in range(2))
    distinct, places = np.unique(codes, return_inverse=True)
    sizes = np.bincount(places, counts)
    return min(k, int(np.where(distinct == UNGROUPED, sizes, sizes.clip(0, per_group)).sum()))


def _codes_of(column: pl.Series) -> Ints:
    """Text is known by a 64-bit hash, which needs no table that segments would have to share."""
    if column.dtype == columns.TEXT:
        return column.hash().to_numpy().view(np.int64)
    values = columns.raw_values(column)
    # One segment may hold 2 or a date where another holds 2.0 or that date's midnight.
    if values.dtype.kind != "f":
        ticks = columns.MICROSECONDS_A_DAY if column.dtype == columns.DATE else 1
        return values.astype(np.int64) * ticks
    is_whole = (values == np.floor(values)) & (np.abs(values) < 2.0**63)
    whole = np.where(is_whole, values, 0).astype(np.int64)
    return np.where(is_whole, whole, column.hash().to_numpy().view(np.int64))
