"""Turns a table's columns into records, and any declared types into their schema."""

from typing import Any

import polars as pl

import nearwise as nw
from nearwise_cli.readers.cells import is_missing_mark
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.values import numbers_of, values_of
from nearwise_cli.readers.wording import described, quote

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ATTRIBUTES = {
    "text": nw.Nominal(),
    "nominal": nw.Nominal(),
    "numeric": nw.Numeric(),
    "ordinal": nw.Ordinal(),
    "binary": nw.Binary(),
    "asymmetric": nw.Binary(asymmetric=True),
}


def records_of_table(table: Table, names: list[str]) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Returns the records, and the settings of a collection for them."""
    marks = _marks_for_missing_numbers(table, names)
    records = pl.DataFrame([_column(table, name, marks) for name in names])
    table.source.understood["columns"] = described(records)
    if not table.declared.keys() & set(names):
        return records, {}
    return records, {"schema": {name: _attribute(table.declared.get(name)) for name in names}}


def _marks_for_missing_numbers(table: Table, names: list[str]) -> list[str]:
    """Returns marks such as NA. They are taken to mean the same in the other columns."""
    marks: set[str] = set()
    for name in filter(table.is_numeric, names):
        gaps = numbers_of(table, name, f"; or pass --type {name}=nominal", optional=True).is_null()
        marks.update(table.frame[name].filter(gaps).drop_nulls().cast(pl.String))
    return sorted(marks)


def _column(table: Table, name: str, marks: list[str]) -> pl.Series:
    kind, _, levels = table.declared.get(name, "").partition(":")
    if kind == "ordinal" and not levels:
        return numbers_of(
            table, name, f"; or pass --type {name}=ordinal:LOW,...,HIGH", optional=True
        )
    column = values_of(table, name)
    if column.dtype.is_nested():
        raise table.source.error(f"a record cannot hold lists; pass --label {name}")
    if column.dtype == pl.String:
        column = _without_marks(table, column, marks)
        table.note_look_alikes(column)
    if levels:
        column = column.cast(pl.String)
        table.refuse(~column.is_in(_levels(levels)), name, "which is not one of its levels")
    elif kind in ("binary", "asymmetric"):
        flags = column.cast(pl.String).str.to_lowercase().replace_strict(_FLAGS, default=None)
        table.refuse(
            flags.is_null() & column.is_not_null(), name, "not yes, no, true, false, 1 or 0"
        )
        return flags
    return column


def _without_marks(table: Table, column: pl.Series, marks: list[str]) -> pl.Series:
    for mark in column.filter(is_missing_mark(column)).unique().sort():
        if mark in marks:
            table.source.note(f"{quote(mark)} is read as missing in columns of text too")
        else:
            table.source.note(f"{quote(mark)} is read as a value; --missing makes it missing")
    return column.replace(marks, None)


def _levels(text: str) -> list[str]:
    return [level.strip() for level in text.split(",")]


def _attribute(declared: str | None) -> object:
    kind, _, levels = (declared or "").partition(":")
    return nw.Ordinal(_levels(levels)) if levels else _ATTRIBUTES.get(kind)
