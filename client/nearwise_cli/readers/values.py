"""Gives a table's columns their types: numbers, times, flags or text.

A column that is meant to hold numbers or times, but cannot be read as them, stops the load.
"""

import polars as pl

from nearwise_cli.field_types import FIELD_TYPES
from nearwise_cli.readers import cells, numbers, times
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.wording import listed, quote

_WITH_A_UNIT = r"^(-?(0|[1-9][0-9]*)[.,0-9]*) ([\p{L}°][\p{L}/²³]{0,7})$"
# The client turns the last four into types of metadata.
_METADATA_TYPES = *FIELD_TYPES.values(), pl.Datetime, pl.Duration, pl.Time, pl.Float32


def numbers_of(
    table: Table, name: str, remedy: str = "", optional: pl.Series | bool = False
) -> pl.Series:
    """Returns a column of finite floats, with nulls only in the rows that are optional."""
    column = table.frame[name]
    if column.dtype == pl.String:
        found = _parse_numbers(table, column)
    elif column.dtype == pl.Duration:
        found = column.dt.total_seconds(fractional=True)
    elif column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        found = column.cast(pl.Float64)
    else:
        raise table.source.error(f"column {quote(name)} must hold one number a row")
    faulty = ~found.is_finite().fill_null(False)
    if faulty.any():
        written = column if column.dtype == pl.String else found.cast(pl.String)
        faulty &= ~(cells.is_missing_mark(written).fill_null(True) & optional)
        found = found.fill_nan(None)
    table.refuse(faulty, name, f"where a finite number is needed{remedy}")
    return found


def _parse_numbers(table: Table, column: pl.Series) -> pl.Series:
    if table.options.decimal is None and (plain := numbers.as_plain_numbers(column)) is not None:
        return plain
    bare = numbers.without_units(column)
    # Whoever writes these signs first marks decimals with a point, so $1,200 is no small sum.
    is_english = bool(column.drop_nulls().head(1).str.contains(r"^[(-]?[$£]").any())
    mark = table.options.decimal or ("." if is_english else _decimal_mark(table, bare))
    if mark == ",":
        table.source.note("numbers are read with a decimal comma")
    found = numbers.as_numbers(bare, mark)
    _check_one_unit(table, column.set(found.is_null(), None))
    return found


def _check_one_unit(table: Table, column: pl.Series) -> None:
    units, name = numbers.units(column), column.name
    if (unit := units.first(ignore_nulls=True)) is None:
        return
    # A bare amount is in the same currency, but 0.5 beside 50% may be either.
    others = units.ne_missing(unit) & column.is_not_null() if unit == "%" else units != unit
    table.refuse(others, name, f"but others are in {unit!s}; {_as_text(name)}")
    table.source.note(f"column {quote(name)} is read as numbers, without its {quote(unit)}")


def _decimal_mark(table: Table, column: pl.Series) -> str:
    marks, doubtful = numbers.decimal_marks(column), numbers.has_two_readings(column)
    if not marks and doubtful.any():
        # Other columns may confirm a decimal mark, but never make thousands of it.
        marks = set(column.filter(doubtful).str.extract("([.,])").unique())
        usual = table.decimal_marks or (set() if table.doubts_points else {"."})
        if marks != usual or len(marks) > 1:
            fault = "which could be a decimal or thousands; pass --decimal , or --decimal ."
            table.refuse(doubtful, column.name, fault)
    return "," if marks == {","} else "."


def _as_text(name: str) -> str:
    return f"--type {quote(f'{name}=text')} keeps the column as it is written"


def _refuse_unread(table: Table, typed: pl.Series, written: pl.Series, noun: str) -> None:
    remedy = f"--missing makes such a cell missing, and {_as_text(written.name)}"
    unread = typed.is_null() & written.is_not_null()
    table.refuse(unread, written.name, f"which cannot be read as {noun}; {remedy}")


def _times_of(table: Table, column: pl.Series) -> pl.Series:
    found = times.readings(column, table.options.dates)
    fewest = min(each.null_count() for each in found.values())
    (order, best), *rivals = (pair for pair in found.items() if pair[1].null_count() == fewest)
    _refuse_unread(table, best, column, "a date")
    for other, rival in rivals:
        fault = f"whose day and month cannot be told apart; pass --dates {order} or --dates {other}"
        table.refuse(best != rival, column.name, fault)
    return best


def values_of(table: Table, name: str) -> pl.Series:
    """Returns a column as flags, integers, numbers or times if it holds those, else as written."""
    column, declared = table.frame[name], table.declared.get(name)
    if declared == "numeric":
        return numbers_of(table, name, optional=True)
    if declared == "text" and not column.dtype.is_nested():
        return column.cast(pl.String)
    if column.dtype != pl.String or declared:
        return column
    marked = cells.is_missing_mark(column) | (column == "")
    present = column.set(marked, None)
    if not present.count() or (typed := _typed(table, present)).dtype == pl.String:
        return column
    if marked.any():
        marks = listed(map(quote, column.filter(marked).unique(maintain_order=True)))
        table.source.note(f"{marks} in a column of numbers, dates or flags is read as missing")
    return typed


def _typed(table: Table, column: pl.Series) -> pl.Series:
    if table.text_is_chosen and column.cast(pl.Float64, strict=False).count() == column.count():
        return column  # Filters compare such plain numerals with numbers as they are.
    if column.str.contains("(?i)^(true|false)$").all():
        return column if table.text_is_chosen else column.str.to_lowercase() == "true"
    if (integers := cells.as_keys(column)).dtype != pl.String:
        return integers
    if times.looks_like_times(column):
        return _times_of(table, column)
    if column.str.contains(_WITH_A_UNIT).all():
        return _quantities(table, column)
    if column.name not in table.columns_like_numbers or column.str.contains(r"^\(\d+\)$").all():
        return column
    found = _parse_numbers(table, column).set(numbers.is_code(column), None)
    # Whole numbers among other codes are sizes or house numbers as often as quantities.
    if column.filter(found.is_not_null()).str.contains(r"^-?[0-9]+$").all():
        return table.unless_lossy(found, column)
    _refuse_unread(table, found, column, "a number")
    return found


def _quantities(table: Table, column: pl.Series) -> pl.Series:
    """Reads `9.5 kg` as a number if the whole column is in one unit."""
    amounts, _, units = column.str.extract_groups(_WITH_A_UNIT).struct.unnest()
    name, distinct = quote(column.name), units.drop_nulls().unique(maintain_order=True)
    if len(distinct) > 1:
        table.source.note(f"column {name} is kept as text, as its units differ: {listed(distinct)}")
        return column
    found = _parse_numbers(table, amounts.alias(column.name))
    _refuse_unread(table, found, column, "a number")
    table.source.note(f"column {name} is read as numbers, without its {quote(distinct[0])}")
    return found


def metadata_of(table: Table, names: list[str]) -> pl.DataFrame | None:
    """Returns the named columns in types that metadata can have, or None if there are none."""
    columns = []
    for name in names:
        column = values_of(table, name)
        if not column.count():
            table.source.note(f"column {quote(name)} is empty, and is left out")
        elif column.dtype in _METADATA_TYPES:
            columns.append(column)
        else:
            table.source.note(f"metadata cannot hold {column.dtype}, so {quote(name)} is left out")
    return pl.DataFrame(columns) if columns else None
