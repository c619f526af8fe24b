"""The types of metadata and observations, held as polars columns."""

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Array, Bools, Ints, offsets_of

TEXT, INTEGER, NUMBER, FLAG = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean()
TIMESTAMP, DATE = pl.Datetime("us", "UTC"), pl.Date()
TEXT_LIST, INTEGER_LIST = pl.List(TEXT), pl.List(INTEGER)
# The types of a column whose values are all missing, and of one whose lists are all empty.
NOTHING, EMPTY_LIST = pl.Null(), pl.List(pl.Null())
# In a schema only: an INTEGER field with a value that no float equals, so it cannot become NUMBER.
WIDE_INTEGER = pl.Int128()
MICROSECONDS_A_DAY = 86_400_000_000

_NOUNS: dict[pl.DataType, str] = {
    TEXT: "text",
    INTEGER: "an integer",
    WIDE_INTEGER: "an integer",
    NUMBER: "a floating-point number",
    FLAG: "true or false",
    TIMESTAMP: "a timestamp",
    DATE: "a date",
    TEXT_LIST: "a list of strings",
    INTEGER_LIST: "a list of integers",
    EMPTY_LIST: "a list",
    NOTHING: "missing",
}


def noun(dtype: pl.DataType) -> str:
    """Names a value of a type, for messages."""
    return _NOUNS[dtype]


def is_list(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List)


def nothing(name: str, height: int) -> pl.Series:
    return pl.Series(name, dtype=NOTHING).clear(height)


def present(column: pl.Series) -> Bools:
    """Says which rows have a value."""
    if not column.null_count():
        return np.ones(len(column), np.bool_)
    return column.is_not_null().to_numpy(writable=True)


def raw_values(column: pl.Series) -> Array:
    """Returns numbers, flags, microseconds or days, with 0 in missing rows. It may be read-only."""
    column = column.to_physical() if column.dtype.is_temporal() else column
    return (column.fill_null(strategy="zero") if column.null_count() else column).to_numpy()


def inexact_as_floats(integers: Ints) -> Bools:
    """Says which integers no float equals."""
    rounded = np.minimum(integers.astype(np.float64), np.nextafter(2.0**63, 0))
    inexact: Bools = rounded.astype(np.int64) != integers
    return inexact


def flattened(lists: pl.Series) -> tuple[pl.Series, Ints]:
    """Returns the members of all lists back to back, and each row's offset among them."""
    return lists.explode().drop_nulls(), offsets_of(raw_values(lists.list.len()))


def sums_by_row(values: Array, offsets: Ints) -> Ints:
    return np.diff(offsets_of(values)[offsets])


def loosened(column: pl.Series) -> pl.Series:
    """Drops a type that none of the column's values bears out."""
    if column.null_count() == len(column):
        return nothing(column.name, len(column))
    if is_list(column.dtype) and not column.list.len().max():
        return with_missing(pl.Series(column.name, [[]], EMPTY_LIST), 0, ~present(column))
    return column


def with_missing(values: pl.Series, rows: Ints | int, missing: Bools) -> pl.Series:
    """Returns the given rows of `values`, but null wherever `missing` says."""
    positions = pl.Series(np.where(missing, 0, rows))
    return values.gather(positions.scatter(np.flatnonzero(missing), None))
