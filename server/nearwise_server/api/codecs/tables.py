"""Tables and records on the wire. Both forms of a table decode to one polars frame."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from nearwise.v1 import values_pb2 as pb
from nearwise.wire import VALUE_FIELDS, put_array
from nearwise_server.api.codecs.columns import (
    DTYPES,
    absent_column,
    decode_column,
    encode_column,
    shows_length,
    value_type,
)
from nearwise_server.core.arrays import offsets_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import (
    FIELD_NAME_CHARACTERS,
    PLAIN_CELLS,
    TABLE_CELLS,
    TABLE_COLUMNS,
    check_limit,
)
from nearwise_server.items import columns
from nearwise_server.items.metadata import blank, row_sizes

__all__ = [
    "decode_column",
    "decode_table",
    "decode_value",
    "encode_records",
    "encode_table",
    "row_sizes",
    "value_type",
]

# The fields of a `Value` that hold one thing.
_SCALARS = {
    VALUE_FIELDS[code][0]: dtype for code, dtype in DTYPES.items() if not columns.is_list(dtype)
}
_SCALAR_FIELDS = {dtype: name for name, dtype in _SCALARS.items()}

# The values of one field of plain records, by type and then by row.
_Cells = dict[pl.DataType, dict[int, Any]]


def decode_table(message: pb.Table, field: str) -> pl.DataFrame:
    """Returns a table with NaN as null. `field` names it in refusals."""
    if message.records and message.columns:
        raise InvalidInput(f"{field} holds both records and columns; use one form")
    if message.records:
        height = len(message.records)
        messages = _as_columns(message.records, field)
    else:
        height, messages = message.row_count, message.columns
    if message.row_count < 0 or message.row_count not in (0, height):
        raise InvalidInput(f"{field} cannot have a row_count of {message.row_count}")
    check_names([column.name for column in messages], field)
    decoded = [decode_column(one, _field(field, one.name)) for one in messages]
    height = height or max(map(len, decoded), default=0)
    check_limit(
        f"the number of rows times fields of {field}", height * (len(decoded) or 1), TABLE_CELLS
    )
    for position, column in enumerate(decoded):
        if not shows_length(messages[position]):
            decoded[position] = absent_column(
                messages[position], height, _field(field, column.name)
            )
        elif len(column) != height:
            raise InvalidInput(f"{_field(field, column.name)} has {len(column)} rows, not {height}")
    return pl.DataFrame(decoded) if decoded else blank(height)


def check_names(names: list[str], field: str) -> None:
    check_limit(f"the number of fields of {field}", len(names), TABLE_COLUMNS)
    seen = set()
    for name in names:
        check_limit(f"the length of a field name of {field}", len(name), FIELD_NAME_CHARACTERS)
        # polars reads the last two as patterns.
        if name in ("", "*") or (name.startswith("^") and name.endswith("$")):
            raise InvalidInput(f"{field}: a field cannot be named {quote(name)}")
        if name in seen:
            raise InvalidInput(f"{field} has two fields named {quote(name)}")
        seen.add(name)


def decode_value(message: pb.Value, field: str) -> tuple[pl.DataType, Any]:
    """Returns a value's type and the value, with times as integers."""
    kind = message.WhichOneof("kind")
    if kind is None or message.number != message.number:
        return columns.NOTHING, None
    if kind != "list":
        return _SCALARS[kind], getattr(message, kind)
    strings, integers = message.list.strings, message.list.integers
    if strings and integers:
        raise InvalidInput(f"{field} holds both strings and integers; use one type")
    if strings:
        return columns.TEXT_LIST, strings
    return columns.INTEGER_LIST if integers else columns.EMPTY_LIST, integers


def _as_columns(records: Sequence[pb.Record], field: str) -> Sequence[pb.Column]:
    """Rewrites the plain form as the columnar one, sorted by name as maps have no order."""
    fields: dict[str, _Cells] = defaultdict(lambda: defaultdict(dict))
    for row, record in enumerate(records):
        for name, message in record.fields.items():
            place = _place(field, name, row) if message.HasField("list") else field
            dtype, value = decode_value(message, place)
            fields[name][dtype][row] = value
    check_names(list(fields), field)
    cells = len(records) * len(fields)
    check_limit(f"the number of records times fields of {field}", cells, PLAIN_CELLS)
    return [_as_column(name, fields[name], len(records), field) for name in sorted(fields)]


def _field(table: str, name: str) -> str:
    return f"{table} field {quote(name)}"


def _place(table: str, name: str, row: int) -> str:
    return f"{_field(table, name)}, row {row},"


def _as_column(name: str, cells: _Cells, height: int, field: str) -> pb.Column:
    dtype, by_row = _of_one_type(name, cells, field)
    message = pb.Column(name=name, type=value_type(dtype))
    if dtype == columns.NOTHING:
        return message
    message.missing.extend(row for row in range(height) if row not in by_row)
    filler = "" if dtype == columns.TEXT or columns.is_list(dtype) else False
    values = [by_row.get(row, filler) for row in range(height)]
    if columns.is_list(dtype):
        put_array(message, "offsets", offsets_of(np.array([len(value) for value in values])))
        values = [member for value in values for member in value]
    if (holder := VALUE_FIELDS[message.type][1]) == "strings":
        message.strings.extend(values)
    else:
        put_array(message, holder, values)
    return message


def _of_one_type(name: str, cells: _Cells, field: str) -> tuple[pl.DataType, dict[int, Any]]:
    cells.pop(columns.NOTHING, None)
    if columns.NUMBER in cells and columns.INTEGER in cells:
        for row, integer in cells.pop(columns.INTEGER).items():
            if float(integer) != integer:
                raise InvalidInput(
                    f"{_place(field, name, row)} is {integer}, which would be rounded "
                    "to go with the floating-point numbers in other rows"
                )
            cells[columns.NUMBER][row] = integer
    for dtype in (columns.TEXT_LIST, columns.INTEGER_LIST):
        if dtype in cells:
            cells[dtype].update(cells.pop(columns.EMPTY_LIST, {}))
    if len(cells) > 1:
        (first, first_rows), (other, other_rows), *_ = cells.items()
        raise InvalidInput(
            f"{_place(field, name, min(other_rows))} is {columns.noun(other)}, "
            f"but in row {min(first_rows)} it is {columns.noun(first)}"
        )
    return cells.popitem() if cells else (columns.NOTHING, {})


def encode_table(message: pb.Table, frame: pl.DataFrame) -> None:
    """Writes the columnar form, without the fields that no row has."""
    message.row_count = frame.height
    for column in frame:
        if column.null_count() < frame.height:
            encode_column(message.columns.add(), column)


def encode_records(records: Sequence[pb.Record], frame: pl.DataFrame) -> None:
    """Writes each row's values into the record in the same position."""
    for column in frame:
        name, kind = column.name, _SCALAR_FIELDS.get(column.dtype)
        members = "integers" if column.dtype == columns.INTEGER_LIST else "strings"
        for record, value in zip(records, column.to_physical().to_list(), strict=True):
            if value is None:
                continue
            if kind:
                setattr(record.fields[name], kind, value)
            else:
                record.fields[name].list.SetInParent()
                getattr(record.fields[name].list, members).extend(value)
