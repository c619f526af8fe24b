"""Metadata as replies bring it."""

import itertools
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from nearwise._inputs.tables import EPOCH
from nearwise._results.messages import read_keys
from nearwise.v1 import values_pb2 as pb

if TYPE_CHECKING:
    import polars as pl

_FROM_INTEGER: dict[int, Callable[[int], Any]] = {
    pb.VALUE_TYPE_TIMESTAMP: lambda microseconds: EPOCH + timedelta(microseconds=microseconds),
    pb.VALUE_TYPE_DATE: lambda days: EPOCH.date() + timedelta(days=days),
}


def read_record(record: pb.Record) -> dict[str, Any]:
    values = {name: _read_value(record.fields[name]) for name in sorted(record.fields)}
    return {name: value for name, value in values.items() if value is not None}


def _read_value(value: pb.Value) -> Any:
    match kind := value.WhichOneof("kind"):
        case "list":
            return read_keys(value.list).tolist()
        case "timestamp":
            return _FROM_INTEGER[pb.VALUE_TYPE_TIMESTAMP](value.timestamp)
        case "date":
            return _FROM_INTEGER[pb.VALUE_TYPE_DATE](value.date)
    return kind and getattr(value, kind)


def read_column(column: pb.Column, row_count: int) -> list[Any]:
    values: list[Any] = list(column.strings or column.integers or column.numbers or column.flags)
    if column.offsets:
        values = [values[start:stop] for start, stop in itertools.pairwise(column.offsets)]
    values = values or [None] * row_count
    for row in column.missing:
        values[row] = None
    if convert := _FROM_INTEGER.get(column.type):
        return [None if value is None else convert(value) for value in values]
    return values


def read_records(table: pb.Table, row_count: int) -> list[dict[str, Any]]:
    """Returns one dict a row, without the fields that the row lacks."""
    records: list[dict[str, Any]] = [{} for _ in range(row_count)]
    for column in table.columns:
        name = column.name
        for record, value in zip(records, read_column(column, row_count), strict=True):
            if value is not None and value == value:
                record[name] = value
    return records


def read_rows(table: pb.Table) -> list[dict[str, Any]]:
    """Returns one dict a row, with None for each value that is missing."""
    blank = dict.fromkeys(column.name for column in table.columns)
    return [blank | record for record in read_records(table, table.row_count)]


def with_metadata(columns: Sequence[Any], records: list[dict[str, Any]] | None) -> "pl.DataFrame":
    """Makes a frame of the columns, then of the metadata. A name that is taken gets a prefix."""
    import polars as pl

    frame = pl.DataFrame(list(columns))
    for name in dict.fromkeys(itertools.chain.from_iterable(records or ())):
        label = name
        while label in frame.columns:
            label = f"metadata_{label}"
        values = [record.get(name) for record in records or ()]
        has_lists = any(isinstance(value, list) and value for value in values)
        frame = frame.with_columns(
            pl.Series(label, values, _list_type(values) if has_lists else None)
        )
    return frame


def _list_type(lists: list[Any]) -> Any:
    """Returns the type of a list column, which polars would take from a first, empty list."""
    import polars as pl

    return pl.List(pl.String if isinstance(next(filter(None, lists))[0], str) else pl.Int64)
