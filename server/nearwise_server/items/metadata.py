"""Items' metadata as polars frames, one row an item. A frame may have rows and no columns."""

import io
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bools, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import ITEM_METADATA_BYTES, METADATA_FIELDS, check_limit
from nearwise_server.core.memory import budget
from nearwise_server.items import columns
from nearwise_server.items.columns import (
    DATE,
    EMPTY_LIST,
    INTEGER,
    INTEGER_LIST,
    NOTHING,
    NUMBER,
    TEXT,
    TEXT_LIST,
    TIMESTAMP,
    WIDE_INTEGER,
    is_list,
    noun,
)

# Bounds on what the wire adds to a field and to a list's member, in either form of a table.
_FIELD_OVERHEAD, _MEMBER_OVERHEAD, _NUMBER_BYTES = 32, 4, 8
# Up to this many, Python measures strings in less time than polars takes to start a query.
_FEW_ROWS = 128
# Taking fewer rows than this is not worth a look at the memory budget.
_UNMETERED_ROWS = 1000

Schema = dict[str, pl.DataType]
# Each type that gives way to another when both meet in one field.
_WIDENINGS = {
    (INTEGER, NUMBER),
    (INTEGER, WIDE_INTEGER),
    (DATE, TIMESTAMP),
    (EMPTY_LIST, TEXT_LIST),
    (EMPTY_LIST, INTEGER_LIST),
}
_LOSSY = {NUMBER, WIDE_INTEGER}


def blank(height: int) -> pl.DataFrame:
    return pl.DataFrame(height=height)


def take(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    if not frame.width:
        return blank(len(rows))
    if len(rows) > _UNMETERED_ROWS:
        budget.require(int(frame.estimated_size() * len(rows) / frame.height))
    return frame[rows]


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Joins frames end to end. Their values must fit one schema; what a frame lacks is null."""
    if len(frames) == 1:
        return frames[0]
    if not any(frame.width for frame in frames):
        return blank(sum(frame.height for frame in frames))
    budget.require(int(sum(frame.estimated_size() for frame in frames)))
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames, rechunk=True)
    name = next(frame.columns[0] for frame in frames if frame.width)
    # polars drops the rows of a frame without columns.
    loose = [
        [*map(columns.loosened, frame)] or [columns.nothing(name, frame.height)] for frame in frames
    ]
    return pl.concat(map(pl.DataFrame, loose), how="diagonal_relaxed", rechunk=True)


def spliced(old: pl.DataFrame, kept: Bools, new: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Returns `old` with `new` in the given rows, and nulls in the others that are not `kept`.

    What is not kept may be of another type than `new`.
    """
    kept_rows = kept.nonzero()[0]
    sources = np.full(old.height, len(kept_rows) + len(rows))
    sources[kept_rows] = np.arange(len(kept_rows))
    sources[rows] = len(kept_rows) + np.arange(len(rows))
    return take(stack([take(old, kept_rows), new, blank(1)]), sources)


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    column = frame.get_column(name, default=None)
    return columns.nothing(name, frame.height) if column is None else column


def with_columns(frame: pl.DataFrame, changed: Sequence[pl.Series]) -> pl.DataFrame:
    """Adds or replaces columns, and drops those that then have no value."""
    merged = {column.name: column for column in (*frame, *changed)}
    filled = [column for column in merged.values() if column.null_count() < len(column)]
    return pl.DataFrame(filled) if filled else blank(frame.height)


def to_bytes(frame: pl.DataFrame) -> bytes:
    # polars locks a frame while writing it. A reader would wait for that lock while holding the
    # interpreter's, which the writer needs: a deadlock. The clone shares the data, not the lock.
    return frame.clone().write_ipc_stream(None).getvalue()


def from_bytes(data: bytes) -> pl.DataFrame:
    budget.require(2 * len(data))
    return pl.read_ipc_stream(io.BytesIO(data))


def row_sizes(frame: pl.DataFrame) -> Ints:
    """Returns an upper bound on each row's bytes on the wire."""
    sizes = np.full(frame.height, _MEMBER_OVERHEAD if frame.width else 0, np.int64)
    for column in frame:
        sizes += _FIELD_OVERHEAD + len(column.name.encode()) + _value_sizes(column)
    return sizes


def _value_sizes(column: pl.Series) -> Ints:
    if is_list(column.dtype):
        members, offsets = columns.flattened(column)
        return columns.sums_by_row(_value_sizes(members), offsets)
    if column.dtype == TEXT and len(column) <= _FEW_ROWS:
        sizes = [len(text.encode()) if text else 0 for text in column.to_list()]
        return np.array(sizes, np.int64) + _MEMBER_OVERHEAD
    if column.dtype == TEXT:
        return columns.raw_values(column.str.len_bytes()).astype(np.int64) + _MEMBER_OVERHEAD
    return np.full(len(column), _NUMBER_BYTES, np.int64)


def merged_schema(held: Schema, frame: pl.DataFrame, describe_row: Callable[[int], str]) -> Schema:
    """Returns the field types once a frame is added, or refuses the frame.

    `describe_row` names a row's item in refusals. The types are for checking later frames and
    filters, not for casting: see WIDE_INTEGER.
    """
    if not frame.width or not frame.height:
        return held
    schema = dict(held)
    for column in map(columns.loosened, frame):
        if column.dtype != NOTHING:
            schema[column.name] = _merged_type(held.get(column.name), column, describe_row)
    check_limit("the number of metadata fields", len(schema), METADATA_FIELDS)
    sizes = row_sizes(frame)
    largest = int(sizes.argmax())
    what = f"the size in bytes of the metadata of {describe_row(largest)}"
    check_limit(what, int(sizes[largest]), ITEM_METADATA_BYTES)
    return schema


def common_type(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    """Returns the type of a field that holds values of both types, if one can."""
    if first == second or (first, second) in _WIDENINGS:
        return second
    return first if (second, first) in _WIDENINGS else None


def _merged_type(
    held: pl.DataType | None, column: pl.Series, describe_row: Callable[[int], str]
) -> pl.DataType:
    given, culprits = column.dtype, columns.present(column)
    if given == INTEGER and (wide := columns.inexact_as_floats(columns.raw_values(column))).any():
        given, culprits = WIDE_INTEGER, wide
    if held is None:
        return given
    if (common := common_type(held, given)) is not None:
        return common
    if is_list(held) and is_list(given):
        culprits = columns.raw_values(column.list.len()) > 0
    loss = ", and one type would round the integer" if {held, given} == _LOSSY else ""
    raise InvalidInput(
        f"metadata field {quote(column.name)} of {describe_row(int(culprits.argmax()))} is "
        f"{noun(given)}, but in another item it is {noun(held)}{loss}"
    )
