"""Long tables, with one row for each pair of an item and a feature."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.keys import Keys, as_keys, coded_keys
from nearwise._inputs.metadata import typed_metadata
from nearwise._inputs.rows import CompressedRows
from nearwise._inputs.scalars import Label, Strings, as_numbers, at
from nearwise._inputs.tables import Table, raw_columns, take
from nearwise._types import Ints, TableLike
from nearwise.v1 import items_pb2


@dataclass(frozen=True, eq=False)
class LongTable:
    """Items as a data frame with one row for each pair of an item and a feature.

    `id`, `feature` and `weight` name its columns. Without `weight`, a feature weighs the number
    of its rows; with it, each pair may appear only once.
    """

    frame: TableLike
    _: KW_ONLY
    id: str = "id"
    feature: str = "feature"
    weight: str | None = None


def group_rows(table: LongTable) -> tuple[Keys, CompressedRows]:
    """Returns the distinct ids of a long table, and the item of each."""
    columns, _ = raw_columns(table.frame, "frame")
    ids, order, offsets = group_by_key(foreign.pick(columns, table.id, "frame"), at(table.id))
    features, codes = coded_keys(foreign.pick(columns, table.feature, "frame"), at(table.feature))
    rows = CompressedRows(items_pb2.SPARSE_FORM_TOKENS, offsets, features)
    if codes is not None:
        rows.codes = codes[order]
    elif not isinstance(features.values, Strings):
        rows.features = Keys(features.values[order])
    if table.weight is not None:
        weights = foreign.values_of(foreign.pick(columns, table.weight, "frame"), table.weight)
        rows.form = items_pb2.SPARSE_FORM_WEIGHTS
        rows.weights = as_numbers(weights, at(table.weight))[order]
    return ids, rows


def group_by_key(keys: Any, label: Label) -> tuple[Keys, Ints | slice, Ints]:
    """Returns the distinct keys, an order that brings each one's rows together, and its offsets."""
    checked, codes = coded_keys(keys, label)
    groups: Any = checked.values if codes is None else codes
    order, offsets, distinct = _group(groups)
    return Keys(distinct) if codes is None else checked.take(distinct), order, offsets


def _group(groups: NDArray[Any]) -> tuple[Ints | slice, Ints, Ints]:
    """Returns an order that brings equal values together, and the offsets and values of runs."""
    order: Ints | slice = slice(None)
    if (groups[1:] < groups[:-1]).any():
        order, groups = _stable_sort(groups.astype(np.int64, copy=False))
    starts = np.flatnonzero(
        np.concatenate((np.ones(min(len(groups), 1), bool), groups[1:] != groups[:-1]))
    )
    return order, np.append(starts, len(groups)), groups[starts].astype(np.int64)


def _stable_sort(values: Ints) -> tuple[Ints, Ints]:
    lowest, row_bits = int(values.min()), len(values).bit_length()
    if (int(values.max()) - lowest).bit_length() + row_bits > 63:
        order = np.argsort(values, kind="stable")
        return order, values[order]
    # Sorting values with their row in the low bits is several times faster than an argsort.
    packed = values - lowest
    packed <<= row_bits
    packed |= np.arange(len(values))
    packed.sort()
    order = packed & ((1 << row_bits) - 1)
    packed >>= row_bits
    packed += lowest
    return order, packed


def join_metadata(metadata: TableLike, id_column: str, ids: Keys) -> tuple[Table, Ints]:
    """Reads a table with the ids, or a dict from id to dict.

    Returns one row an id, and the positions of the ids that it does not list.
    """
    if isinstance(metadata, Mapping) and id_column not in metadata:
        columns, count = raw_columns(list(metadata.values()), "metadata")
        keys = as_keys(list(metadata), "metadata")
    else:
        columns, count = raw_columns(metadata, "metadata")
        keys = as_keys(foreign.pick(columns, id_column, "metadata"), f"metadata[{id_column!r}]")
        del columns[id_column]
    listed = keys.to_list()
    if listed and len(ids) and type(keys.values) is not type(ids.values):
        raise InvalidInput("one of the frame and the metadata has string ids, the other integers")
    row_of = {key: row for row, key in enumerate(listed)}
    if len(row_of) < count:
        repeated = next(key for row, key in enumerate(listed) if row_of[key] != row)
        raise InvalidInput(f"metadata lists the id {show(repeated)} twice")
    rows = np.array([row_of.get(key, -1) for key in ids.to_list()], np.int64)
    typed = typed_metadata(columns, count).columns
    table = Table({name: take(column, rows) for name, column in typed.items()}, len(ids))
    return table, np.flatnonzero(rows < 0)
