"""Items made of named texts, and patches of metadata."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.items import as_rows, plain_rows
from nearwise._inputs.records import as_records
from nearwise._inputs.rows import Rows
from nearwise._inputs.scalars import as_numbers, at, check_text, is_missing
from nearwise._inputs.tables import Table
from nearwise._types import Ints, ItemsLike, TableLike


def write_fields(messages: Any, fields: Mapping[str, float] | Sequence[str]) -> None:
    """Writes weights by name, or names that weigh 1."""
    if isinstance(fields, str) or not isinstance(fields, Mapping | Sequence):
        raise InvalidInput(
            f"fields is {show(fields)}; use a dict such as {{'title': 3, 'body': 1}}"
        )
    weights = fields if isinstance(fields, Mapping) else dict.fromkeys(fields, 1)
    names = list(weights)
    numbers = as_numbers(list(weights.values()), lambda i: f"fields[{show(names[i])}]")
    for name, weight in zip(names, numbers, strict=True):
        messages.add(name=check_text(name, "a name in fields"), weight=weight)


def as_documents(items: ItemsLike, field: str, names: Sequence[str]) -> Rows:
    """Reads a frame, dicts of texts, or rows of texts in the order of the fields' `names`.

    Items of any other form are read as in a collection without fields.
    """
    if foreign.is_frame(items):
        columns = foreign.columns_of(items, field)
        has_all = columns.keys() >= set(names)
        return as_records({name: columns[name] for name in names} if has_all else items, field)
    if isinstance(items, Mapping) or foreign.is_polars_type(items, "Struct"):
        return as_records(items, field)
    if isinstance(items, Iterator) or foreign.is_pandas_column(items):
        items = list(items)
    if isinstance(items, np.ndarray) and items.dtype.kind in "OU":
        items = items.tolist()
    if not isinstance(items, list | tuple) or not items:
        return as_rows(items, field)
    if all(isinstance(item, list | tuple) for item in items):
        items = [_named(row, names, f"{field}[{position}]") for position, row in enumerate(items)]
    elif not any(map(_has_text, items)):
        return as_rows(items, field)
    elif not all(map(_has_text, items)):
        return plain_rows(list(items), at(field))
    return as_records(items, field)


def _has_text(item: object) -> bool:
    """A dict with no values is an empty document, whose text is kept as any other's."""
    if not isinstance(item, Mapping):
        return False
    return any(isinstance(each, str) for each in item.values()) or all(
        map(is_missing, item.values())
    )


def _named(row: Sequence[Any], names: Sequence[str], label: str) -> dict[str, Any]:
    if hasattr(row, "_asdict") and row._asdict().keys() >= set(names):
        return {name: getattr(row, name) for name in names}
    if len(row) != len(names):
        raise InvalidInput(f"{label} has {len(row)} texts, but the fields are {', '.join(names)}")
    return dict(zip(names, row, strict=True))


def removals(patches: TableLike, table: Table) -> dict[str, Ints]:
    """Returns for each field the rows that name it and give no value. `table` has the values."""
    if not isinstance(patches, list | tuple):
        rows = {name: np.flatnonzero(column.missing) for name, column in table.columns.items()}
        return {name: each for name, each in rows.items() if len(each)}
    found: dict[str, list[int]] = {}
    for row, patch in enumerate(patches):
        for name in _named_without_value(patch or {}, ""):
            found.setdefault(name, []).append(row)
    return {name: np.array(each) for name, each in found.items()}


def _named_without_value(patch: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for key, value in patch.items():
        if isinstance(value, Mapping):
            yield from _named_without_value(value, f"{prefix}{key}.")
        elif is_missing(value):
            yield prefix + key
