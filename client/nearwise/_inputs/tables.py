"""Typed columns: metadata, observations, and the values that filters compare with."""

import dataclasses
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.keys import Keys, checked_keys
from nearwise._inputs.scalars import (
    NUMBER_TYPES,
    Label,
    Strings,
    as_numbers,
    check_text,
    inside,
    is_date_type,
    simplified,
)
from nearwise._types import Ints, TableLike
from nearwise.v1 import values_pb2 as pb
from nearwise.wire import VALUE_FIELDS, put_array

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LIST = pb.VALUE_TYPE_INTEGER_LIST
# In order, because a bool is also an integer and a datetime also a date.
_TYPES: list[tuple[Any, pb.ValueType]] = [
    (str, pb.VALUE_TYPE_TEXT),
    (bool | np.bool_, pb.VALUE_TYPE_FLAG),
    (Integral, pb.VALUE_TYPE_INTEGER),
    (NUMBER_TYPES, pb.VALUE_TYPE_NUMBER),
    (datetime | np.datetime64, pb.VALUE_TYPE_TIMESTAMP),
    (date, pb.VALUE_TYPE_DATE),
    (list | tuple | set | frozenset | np.ndarray, _LIST),
]
_MIXES: dict[frozenset[Any], pb.ValueType] = {
    frozenset((pb.VALUE_TYPE_INTEGER, pb.VALUE_TYPE_NUMBER)): pb.VALUE_TYPE_NUMBER,
    frozenset((pb.VALUE_TYPE_DATE, pb.VALUE_TYPE_TIMESTAMP)): pb.VALUE_TYPE_TIMESTAMP,
}


@dataclass(frozen=True)
class Column:
    type: pb.ValueType
    values: Keys | NDArray[Any]
    missing: NDArray[np.bool_]
    offsets: Ints | None = None

    def __len__(self) -> int:
        return len(self.missing)

    @property
    def nbytes(self) -> int:
        offsets = 0 if self.offsets is None else self.offsets.nbytes
        return self.values.nbytes + offsets + 8 * int(np.count_nonzero(self.missing))

    def sizes(self) -> Ints:
        sizes = self.values.sizes() if isinstance(self.values, Keys) else np.full(len(self), 8)
        if self.offsets is not None:
            sizes = np.diff(foreign.offsets_of(sizes)[self.offsets])
        return sizes + 16

    def write(self, message: pb.Column, span: slice = slice(None)) -> None:
        message.type = self.type
        put_array(message, "missing", np.flatnonzero(self.missing[span]))
        if self.offsets is not None:
            span = write_offsets(message, self.offsets, span)
        if isinstance(self.values, Keys):
            self.values.write(message, span)
        elif self.type != pb.VALUE_TYPE_UNSPECIFIED:
            put_array(message, VALUE_FIELDS[self.type][1], self.values[span])


def write_offsets(message: Any, offsets: Ints, span: slice) -> slice:
    """Writes the offsets of a span of compressed rows, and returns the span of their entries."""
    start, stop, _ = span.indices(len(offsets) - 1)
    put_array(message, "offsets", offsets[start : stop + 1] - offsets[start])
    return slice(offsets[start], offsets[stop])


def as_column(given: Any, field: str, label: Label) -> Column:
    if foreign.is_polars_type(given, "List"):
        return _list_column(*foreign.flatten_lists(given), given.is_null().to_numpy(), label)
    values = foreign.values_of(given, field)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return _array_column(values, label)
    return _object_column(list(values), label)


def _array_column(array: NDArray[Any], label: Label) -> Column:
    missing, values = foreign.mask_of(array), np.asarray(array)
    if missing is None:
        missing = np.zeros(len(values), np.bool_)
    match values.dtype.kind:
        case "b":
            return Column(pb.VALUE_TYPE_FLAG, values, missing)
        case "f":
            return Column(pb.VALUE_TYPE_NUMBER, values.astype(np.float64, copy=False), missing)
        case "M":
            is_date = is_date_type(values.dtype)
            missing = missing | np.isnat(values)
            ticks = values.astype("datetime64[D]" if is_date else "datetime64[us]").astype(np.int64)
            kind = pb.VALUE_TYPE_DATE if is_date else pb.VALUE_TYPE_TIMESTAMP
            return Column(kind, Keys(np.where(missing, 0, ticks)), missing)
    return Column(pb.VALUE_TYPE_INTEGER, checked_keys(values, label), missing)


def _object_column(values: list[Any], label: Label) -> Column:
    classes = set(map(type, values))
    if not classes <= {str, int, bool}:
        values = list(map(simplified, values))
        classes = set(map(type, values))
    missing = np.array([value is None for value in values], np.bool_)
    kind = _common_type(values, classes - {type(None)}, label)

    def filled(blank: object) -> list[Any]:
        return [blank if value is None else value for value in values] if missing.any() else values

    match kind:
        case pb.VALUE_TYPE_TEXT:
            return Column(kind, Keys(Strings(filled(""), label)), missing)
        case pb.VALUE_TYPE_INTEGER:
            return Column(kind, checked_keys(filled(0), label), missing)
        case pb.VALUE_TYPE_NUMBER:
            numbers = as_numbers(filled(0), label)
            _refuse_rounded_integers(values, numbers, label)
            return Column(kind, numbers, missing)
        case pb.VALUE_TYPE_TIMESTAMP:
            return Column(
                kind, checked_keys(list(map(_microseconds, filled(EPOCH))), label), missing
            )
        case pb.VALUE_TYPE_DATE:
            return _array_column(np.array(values, "datetime64[D]"), label)
        case pb.VALUE_TYPE_FLAG | pb.VALUE_TYPE_UNSPECIFIED:
            return Column(kind, np.array(filled(False), np.bool_), missing)
    lists = filled(())
    offsets = foreign.offsets_of(list(map(len, lists)))
    return _list_column(offsets, list(itertools.chain.from_iterable(lists)), missing, label)


def _refuse_rounded_integers(values: list[Any], numbers: NDArray[Any], label: Label) -> None:
    for row in np.flatnonzero(np.abs(numbers) >= 2**53).tolist():
        if isinstance(values[row], Integral) and int(values[row]) != int(numbers[row]):
            raise InvalidInput(
                f"{label(row)} is {values[row]}, which would be rounded "
                "to go with the floating-point numbers in other rows"
            )


def _type_of(python_type: type) -> "pb.ValueType | None":
    return next((kind for classes, kind in _TYPES if issubclass(python_type, classes)), None)


def _common_type(values: list[Any], classes: set[type], label: Label) -> pb.ValueType:
    kinds = frozenset(map(_type_of, classes))
    if kinds in _MIXES:
        return _MIXES[kinds]
    if len(kinds) <= 1 and None not in kinds:
        return next(iter(kinds), None) or pb.VALUE_TYPE_UNSPECIFIED
    present = [(i, _type_of(type(value))) for i, value in enumerate(values) if value is not None]
    first, expected = present[0]
    position, kind = next(
        (i, kind)
        for i, kind in present
        if kind is None or (kind != expected and frozenset((kind, expected)) not in _MIXES)
    )
    problem = f"{label(position)} is {show(values[position])}"
    if kind is None:
        raise InvalidInput(f"{problem}; use a string, number, bool, date, datetime, list or None")
    raise InvalidInput(f"{problem}, but {label(first)} is {show(values[first])}; use one type")


def _microseconds(moment: date | np.datetime64) -> int:
    if isinstance(moment, np.datetime64):
        return int(moment.astype("datetime64[us]").astype(np.int64))
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - EPOCH) // timedelta(microseconds=1)


def _list_column(offsets: Ints, elements: Any, missing: NDArray[np.bool_], label: Label) -> Column:
    keys = checked_keys(foreign.values_of(elements, ""), inside("an element", label, offsets))
    is_text = isinstance(keys.values, Strings) or not len(keys)
    return Column(pb.VALUE_TYPE_TEXT_LIST if is_text else _LIST, keys, missing, offsets)


def take(column: Column, rows: Ints) -> Column:
    """Returns the given rows of a column. Row -1 is a missing value."""
    if not len(column):
        blank = np.ones(len(rows), np.bool_)
        return Column(pb.VALUE_TYPE_UNSPECIFIED, blank, blank)
    entries, offsets = rows, None
    if column.offsets is not None:
        lengths = np.where(rows < 0, 0, np.diff(column.offsets)[rows])
        offsets = foreign.offsets_of(lengths)
        entries = np.repeat(column.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
    values = column.values
    return dataclasses.replace(
        column,
        values=values.take(entries) if isinstance(values, Keys) else values[entries],
        missing=column.missing[rows] | (rows < 0),
        offsets=offsets,
    )


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    row_count: int

    def __len__(self) -> int:
        return self.row_count

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def sizes(self) -> Ints:
        return sum((each.sizes() for each in self.columns.values()), np.zeros(len(self), np.int64))

    def write(self, message: pb.Table, span: slice = slice(None)) -> None:
        message.row_count = len(range(self.row_count)[span])
        for name, column in self.columns.items():
            column.write(message.columns.add(name=name), span)


def raw_columns(table: TableLike, field: str) -> tuple[dict[str, Any], int]:
    """Returns the unchecked columns and the length of a frame, a dict of columns, or dicts."""
    if foreign.is_frame(table):
        return foreign.columns_of(table, field), len(table)
    if isinstance(table, Mapping):
        columns = {
            name: column
            if foreign.is_column(column)
            else foreign.values_of(column, f"{field}[{name!r}]")
            for name, column in foreign.columns_of(table, field).items()
        }
        lengths = set(map(len, columns.values()))
        if len(lengths) > 1:
            raise InvalidInput(f"the columns of {field} have different lengths: {sorted(lengths)}")
        return columns, max(lengths, default=0)
    records: list[Any] = [
        {} if record is None else record for record in foreign.values_of(table, field)
    ]
    for position, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise InvalidInput(f"{field}[{position}] is {show(record)}, not a dict")
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    return {name: [record.get(name) for record in records] for name in names}, len(records)


def as_table(table: TableLike, field: str) -> Table:
    return typed_table(*raw_columns(table, field), field)


def typed_table(columns: dict[str, Any], row_count: int, field: str) -> Table:
    def typed(name: str) -> Column:
        check_text(name, f"a field name of {field}")
        return as_column(columns[name], field, lambda row: f"{field}[{row}][{name!r}]")

    return Table({name: typed(name) for name in columns}, row_count)
