"""Metadata, and the values that filters compare it with: flat, and with numbers as written."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.scalars import Label, check_text, is_missing
from nearwise._inputs.tables import Column, Table, as_column, raw_columns
from nearwise._types import TableLike

_NARROW_FLOATS = (np.float16, np.float32)
_DEEPEST = 32


def as_metadata(table: TableLike, field: str = "metadata") -> Table:
    return typed_metadata(*raw_columns(table, field), field)


def typed_metadata(columns: dict[str, Any], row_count: int, field: str = "metadata") -> Table:
    """Types the columns, with nested ones spread over dotted names such as `shop.city`."""
    typed: dict[str, Column] = {}
    for name, values in _flattened(columns, field):
        if name in typed:
            raise InvalidInput(f"{field} has two fields named {name!r}, one of them nested")
        typed[name] = as_field(values, field, _label(field, name))
    return Table(typed, row_count)


def _label(field: str, name: str) -> Label:
    return lambda row: f"{field}[{row}][{name!r}]"


def _flattened(
    columns: dict[str, Any], field: str, prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, Any]]:
    if depth > _DEEPEST:
        raise InvalidInput(f"{field} is nested more than {_DEEPEST} deep")
    for key, column in columns.items():
        name = prefix + check_text(key, f"a field name of {field}")
        nested = foreign.struct_fields(column)
        if nested is None and not foreign.is_polars_type(column, "List"):
            column, nested = _split_dicts(foreign.values_of(column, field), field)
        else:
            column = column if nested is None else None
        if column is not None:
            yield name, column
        yield from _flattened(nested or {}, field, f"{name}.", depth + 1)


def _split_dicts(values: Any, field: str) -> tuple[Any, dict[str, Any]]:
    """Returns a column without its dicts, and the columns that those hold."""
    classes = set(map(type, values)) if isinstance(values, list) else ()
    if not any(issubclass(each, Mapping) for each in classes):
        return values, {}
    dicts = [each if isinstance(each, Mapping) else None for each in values]
    rest = [None if isinstance(each, Mapping) else each for each in values]
    return None if all(map(is_missing, rest)) else rest, raw_columns(dicts, field)[0]


def as_field(given: Any, field: str, label: Label) -> Column:
    """As `as_column`, but a float32 4.1 is 4.1, and a decimal is never rounded."""
    if foreign.is_polars_type(given, "List"):
        return as_column(given, field, label)
    values = foreign.values_of(given, field)
    if isinstance(values, np.ndarray):
        values = _widened(values) if values.dtype in _NARROW_FLOATS else values
    elif not set(map(type, values)).isdisjoint((Decimal, *_NARROW_FLOATS)):
        values = [_as_written(value, row, label) for row, value in enumerate(values)]
    return as_column(values, field, label)


def _widened(narrow: NDArray[Any]) -> NDArray[np.float64]:
    """Returns the shortest decimals that round to the same narrow floats. Whole ones stay exact."""
    distinct, places = np.unique(np.ma.filled(narrow, np.nan), return_inverse=True)
    wide = np.where(distinct == np.trunc(distinct), distinct, distinct.astype(str).astype(float))
    return wide[places].reshape(narrow.shape)


def _as_written(value: Any, row: int, label: Label) -> Any:
    if isinstance(value, _NARROW_FLOATS):
        return float(value) if value == np.trunc(value) else float(str(value))
    if not isinstance(value, Decimal) or not value.is_finite():
        return value
    is_whole = value == value.to_integral_value() and abs(value) < 2**63
    if is_whole and (int(value.as_tuple().exponent) >= 0 or abs(value) > 2**53):
        return int(value)
    if value not in (number := float(value), Decimal(repr(number))):
        raise InvalidInput(
            f"{label(row)} is {show(value)}, which has more digits than a 64-bit number; "
            "convert it to a float, or to a string to keep them"
        )
    return number
