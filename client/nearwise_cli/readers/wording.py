"""The phrases that refusals and summaries share."""

import reprlib
from collections.abc import Iterable

import polars as pl

_LISTED_NAMES = 12

_quoter = reprlib.Repr()
_quoter.maxstring = 60
quote = _quoter.repr


def listed(names: Iterable[str]) -> str:
    names = list(names)
    rest = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def type_name(column: pl.Series) -> str:
    if column.dtype.is_nested():
        return "list"
    if column.dtype.is_float():
        return "number"
    names = {pl.Int64: "integer", pl.String: "text", pl.Datetime: "timestamp"}
    return names.get(type(column.dtype), str(column.dtype.base_type()).lower())


def described(columns: Iterable[pl.Series]) -> str:
    return listed(f"{column.name} ({type_name(column)})" for column in columns)
