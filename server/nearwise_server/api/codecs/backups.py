"""Holds a backup to the rules that requests meet. Anyone can forge its checksums.

A kind whose log is all flat arrays checks them in its own reader. Here is what kinds have in
common, and `collection_backups.py` has the collections, whose reader trusts its log for speed.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.api.codecs.collection_backups import require, restore_collection
from nearwise_server.api.codecs.columns import check_years, value_type
from nearwise_server.api.codecs.tables import check_names
from nearwise_server.catalog.collections.collection import COLLECTION
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk, Kind, Settings, State
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items import columns, metadata
from nearwise_server.items.arrow_sandbox import ArrowSandbox

# The fields of a chunk, of any kind, that hold an Arrow stream.
_TABLE_FIELDS = ("metadata", "records")

_sandbox = ArrowSandbox()


def checked_restore(
    kind: Kind[Any], settings: Settings, chunks: Iterable[Chunk]
) -> tuple[Settings, State]:
    """Whatever it raises, short of a cancel or a limit, means that the backup is bad."""
    if kind.noun == COLLECTION.noun:
        return restore_collection(kind, settings, map(_checked, chunks))
    return settings, kind.restore(settings, map(_checked, chunks))


def _checked(chunk: Chunk) -> Chunk:
    for name, value in chunk.items():
        if name in _TABLE_FIELDS:
            require(isinstance(value, bytes), f"`{name}` is not a table")
            chunk[name] = table = _sandbox.rewritten(bytes(value), check_cancelled)
            _check_table(metadata.from_bytes(table), f"`{name}`")
        elif isinstance(value, np.ndarray):
            is_plain = value.dtype.isnative and value.dtype.kind in "biufO"
            require(value.ndim == 1 and is_plain, f"`{name}` is not a list of plain values")
            if value.dtype == object:
                "".join(value.tolist()).encode()  # Raises unless all are Unicode strings.
    return chunk


def _check_table(frame: pl.DataFrame, field: str) -> None:
    check_names(frame.columns, field)
    for column in frame:
        value_type(column.dtype)  # Raises for a type that no request can have.
        require(column.dtype != columns.WIDE_INTEGER, f"{field} has integers of 128 bits")
        if column.dtype in (columns.DATE, columns.TIMESTAMP):
            check_years(columns.raw_values(column), column.dtype, field)
        elif column.dtype == columns.NUMBER:
            require(not column.is_nan().any(), f"{field} has NaN in place of a missing value")
        elif columns.is_list(column.dtype):
            members, offsets = columns.flattened(column)
            require(len(members) == offsets[-1], f"{field} has a list with a missing member")
    # Arrow lets many strings share their bytes, so a short stream can stand for a huge table.
    require(metadata.row_sizes(frame).sum() <= 2 * CHUNK_BYTES, f"{field} is too large for a chunk")
