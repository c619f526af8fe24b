"""Typed columns on the wire."""

import numpy as np
import polars as pl

from nearwise.v1 import values_pb2 as pb
from nearwise.wire import VALUE_FIELDS, get_array, put_array
from nearwise_server.core.arrays import Bools, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import spans
from nearwise_server.items import columns
from nearwise_server.items.long_list import VALUES_A_STEP

DTYPES: dict[pb.ValueType, pl.DataType] = {
    pb.VALUE_TYPE_TEXT: columns.TEXT,
    pb.VALUE_TYPE_INTEGER: columns.INTEGER,
    pb.VALUE_TYPE_NUMBER: columns.NUMBER,
    pb.VALUE_TYPE_FLAG: columns.FLAG,
    pb.VALUE_TYPE_TEXT_LIST: columns.TEXT_LIST,
    pb.VALUE_TYPE_INTEGER_LIST: columns.INTEGER_LIST,
    pb.VALUE_TYPE_TIMESTAMP: columns.TIMESTAMP,
    pb.VALUE_TYPE_DATE: columns.DATE,
}
# Each type's polars type, and the field of a `Column` that holds its values.
_LAYOUTS = {code: (dtype, VALUE_FIELDS[code][1]) for code, dtype in DTYPES.items()}
_VALUE_TYPES = {dtype: code for code, dtype in DTYPES.items()} | {
    columns.NOTHING: pb.VALUE_TYPE_UNSPECIFIED,
    columns.EMPTY_LIST: pb.VALUE_TYPE_TEXT_LIST,
    columns.WIDE_INTEGER: pb.VALUE_TYPE_INTEGER,
}
_STRING_VIEW_BYTES = 16
_NUMPY_TYPES = {"integers": np.int64, "numbers": np.float64, "flags": np.bool_}

# The years 1 to 9999, which the dates of most languages can hold, counted from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897


def value_type(dtype: pl.DataType) -> pb.ValueType:
    return _VALUE_TYPES[dtype]


def shows_length(message: pb.Column) -> bool:
    """Says whether a column has a type or values. If not, all its rows are missing."""
    return bool(message.type or message.offsets or _filled(message))


def decode_column(message: pb.Column, field: str) -> pl.Series:
    """Returns a column with NaN as null. `field` names it in refusals."""
    if not shows_length(message):
        return columns.nothing(message.name, len(message.missing))
    dtype, source = _layout(message, field)
    if source == "strings":
        values = _texts(message)
    else:
        array = get_array(getattr(message, source), _NUMPY_TYPES[source])
        values = pl.Series(array, nan_to_null=True)
    if columns.is_list(dtype):
        offsets = _offsets(message, len(values), field)
        values = _lists(values, offsets, _missing(message, len(offsets) - 1, field))
    elif message.missing:
        rows = np.arange(len(values))
        values = columns.with_missing(values, rows, _missing(message, len(values), field))
    if dtype in (columns.DATE, columns.TIMESTAMP):
        check_years(columns.raw_values(values), dtype, field)
        values = values.cast(dtype)
    return columns.loosened(values.alias(message.name))


def absent_column(message: pb.Column, height: int, field: str) -> pl.Series:
    """Decodes a column that does not show its length, once its table has."""
    _missing(message, height, field)
    return columns.nothing(message.name, height)


def _texts(message: pb.Column) -> pl.Series:
    """Converts a step at a time, which lets other calls run and keeps few Python strings alive."""
    strings = message.strings
    if len(strings) <= VALUES_A_STEP:
        return pl.Series(strings[:], dtype=columns.TEXT)
    budget.require(2 * len(strings) * _STRING_VIEW_BYTES)
    steps = spans(len(strings), VALUES_A_STEP)
    parts = [pl.Series(strings[start:stop], dtype=columns.TEXT) for start, stop in steps]
    return pl.concat(parts, rechunk=True)


def _filled(message: pb.Column) -> list[str]:
    return [name for name in ("strings", *_NUMPY_TYPES) if getattr(message, name)]


def _layout(message: pb.Column, field: str) -> tuple[pl.DataType, str]:
    filled = _filled(message)
    if message.type and message.type not in _LAYOUTS:
        raise InvalidInput(f"{field} has the unknown type {message.type}")
    for dtype, source in [_LAYOUTS[message.type]] if message.type else _LAYOUTS.values():
        if filled in ([], [source]) and columns.is_list(dtype) == bool(message.offsets):
            return dtype, source
    if message.type and not filled and not message.offsets:
        return columns.TEXT, "strings"  # A list column without rows.
    given = " and ".join(filled + ["offsets"] * bool(message.offsets))
    expected = pb.ValueType.Name(message.type) if message.type else "any type"
    raise InvalidInput(f"{field} fills {given}, which does not fit {expected}")


def _offsets(message: pb.Column, count: int, field: str) -> Ints:
    offsets = get_array(message.offsets, np.int64)
    if offsets[0] != 0 or offsets[-1] != count or (offsets[1:] < offsets[:-1]).any():
        raise InvalidInput(f"{field}: offsets must rise from 0 to the number of values, {count}")
    return offsets


def _missing(message: pb.Column, height: int, field: str) -> Bools:
    rows = get_array(message.missing, np.int64)
    if len(outside := rows[(rows < 0) | (rows >= height)]):
        raise InvalidInput(f"{field} lists row {outside[0]} as missing, but has {height} rows")
    missing = np.zeros(height, np.bool_)
    missing[rows] = True
    return missing


def _lists(members: pl.Series, offsets: Ints, missing: Bools) -> pl.Series:
    lengths = np.diff(offsets)
    rows = pl.Series(np.repeat(np.arange(len(lengths)), lengths)).set_sorted()
    grouped = pl.DataFrame({"row": rows, "member": members}).group_by("row", maintain_order=True)
    # One empty list, then those that have members.
    lists = pl.concat([members.clear().implode(), grouped.agg("member").get_column("member")])
    return columns.with_missing(lists, np.where(lengths, np.cumsum(lengths > 0), 0), missing)


def check_years(ticks: Ints, dtype: pl.DataType, field: str) -> None:
    """Refuses dates or timestamps, given as integers, that most languages could not hold."""
    days = ticks // (1 if dtype == columns.DATE else columns.MICROSECONDS_A_DAY)
    if (outside := (days < _FIRST_DAY) | (days >= _END_DAY)).any():
        raise InvalidInput(f"{field}, row {outside.argmax()}, is outside the years 1 to 9999")


def encode_column(message: pb.Column, column: pl.Series) -> None:
    message.name, message.type = column.name, value_type(column.dtype)
    if column.null_count():
        put_array(message, "missing", np.flatnonzero(~columns.present(column)))
    if column.dtype == columns.NOTHING:
        return
    if columns.is_list(column.dtype):
        column, offsets = columns.flattened(column)
        put_array(message, "offsets", offsets)
    _, source = _LAYOUTS[message.type]
    if source != "strings":
        put_array(message, source, columns.raw_values(column))
    else:
        message.strings.extend((column.fill_null("") if column.null_count() else column).to_list())
