"""Records, and the schema that says how their columns are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.rows import Rows
from nearwise._inputs.scalars import as_numbers, at, check_text
from nearwise._inputs.tables import Table, as_column, raw_columns, typed_table
from nearwise._types import Ints
from nearwise.v1 import items_pb2
from nearwise.v1 import schema_pb2 as pb
from nearwise.wire import put_array


@dataclass(frozen=True, kw_only=True)
class Nominal:
    """A column of labels: 0 apart if they are equal, else 1."""

    weight: float = 1.0


@dataclass(frozen=True)
class Binary:
    """A column of two values. If `asymmetric`, a pair that is false in both leaves it out."""

    asymmetric: bool = False
    _: KW_ONLY
    weight: float = 1.0


@dataclass(frozen=True)
class Ordinal:
    """A column of ordered levels: a list, lowest first, or a dict from level to position.

    Without levels, the collection's live numbers are ranked.
    """

    levels: Sequence[Any] | Mapping[Any, float] | None = None
    _: KW_ONLY
    weight: float = 1.0


@dataclass(frozen=True)
class Numeric:
    """A column of numbers or times, which differ by their gap over `range`, at most 1.

    The default range is that of the collection's live values. A range of timestamps is in
    seconds, and one of dates in days.
    """

    range: float | None = None
    _: KW_ONLY
    weight: float = 1.0


# None leaves a column's kind to its first value.
Attribute: TypeAlias = Nominal | Binary | Ordinal | Numeric | None


def write_schema(message: pb.Schema, schema: Any, field: str) -> None:
    if not isinstance(schema, Mapping):
        raise InvalidInput(f"{field} is {show(schema)}; use a dict such as {{'age': nw.Numeric()}}")
    for name, attribute in schema.items():
        added = message.attributes.add(name=check_text(name, f"a column name of {field}"))
        if attribute is not None:
            _write_attribute(added, attribute, f"{field}[{name!r}]")


def _write_attribute(message: pb.Attribute, attribute: Any, field: str) -> None:
    match attribute:
        case Nominal():
            message.kind = pb.ATTRIBUTE_KIND_NOMINAL
        case Binary(asymmetric):
            kinds = pb.ATTRIBUTE_KIND_BINARY, pb.ATTRIBUTE_KIND_ASYMMETRIC_BINARY
            message.kind = kinds[bool(asymmetric)]
        case Ordinal(levels):
            message.kind = pb.ATTRIBUTE_KIND_ORDINAL
            if levels is not None:
                _write_levels(message, levels, f"{field}.levels")
        case Numeric(span):
            message.kind = pb.ATTRIBUTE_KIND_NUMERIC
            if span is not None:
                message.range = as_numbers([span], lambda _: f"{field}.range")[0]
        case _:
            choices = "nw.Nominal(), nw.Binary(), nw.Ordinal(levels) or nw.Numeric()"
            raise InvalidInput(f"{field} is {show(attribute)}; use {choices}")
    message.weight = as_numbers([attribute.weight], lambda _: f"{field}.weight")[0]


def _write_levels(message: pb.Attribute, levels: Any, field: str) -> None:
    if isinstance(levels, Mapping):
        put_array(message, "positions", as_numbers(list(levels.values()), at(field)))
        levels = list(levels)
    as_column(levels, field, at(field)).write(message.levels)


@dataclass
class RecordRows(Rows):
    table: Table
    suggested: Mapping[str, Attribute]

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def __len__(self) -> int:
        return len(self.table)

    def sizes(self) -> Ints:
        return self.table.sizes()

    def _fill(self, message: items_pb2.Items, span: slice) -> None:
        self.table.write(message.records.table, span)
        write_schema(message.records.suggested, self.suggested, "the categories")


def as_records(records: Any, field: str) -> RecordRows:
    """Reads a data frame, a column of structs, a dict of columns, or a list of dicts."""
    if fields := foreign.struct_fields(records):
        records = fields
    elif isinstance(records, list | tuple) and any(nulls := [each is None for each in records]):
        raise InvalidInput(f"{field}[{np.argmax(nulls)}] is null")
    columns, count = raw_columns(records, field)
    suggested = {name: kind for name, column in columns.items() if (kind := _categories(column))}
    return RecordRows(typed_table(columns, count, field), suggested)


def one_record(record: Any, name: str) -> RecordRows:
    if not isinstance(record, Mapping):
        given = (
            "a Series; write row.to_dict(), as" if foreign.is_column(record) else f"{show(record)};"
        )
        raise InvalidInput(f"{name} is {given} a record is a dict from column to value")
    return as_records([record], name)


def _categories(column: Any) -> Attribute:
    """Returns what a categorical column's type says of it, which its values alone do not."""
    if foreign.is_polars_type(column, "Enum"):
        return Ordinal(column.dtype.categories.to_list())
    if foreign.is_pandas_column(column) and column.dtype.name == "category":
        return Ordinal(column.dtype.categories.tolist()) if column.dtype.ordered else Nominal()
    if (levels := foreign.arrow_levels(column)) is not None:
        return Ordinal(levels) if column.type.ordered else Nominal()
    return None
