"""Reads the lists that pandas, NumPy and JSON write into a cell: [1, 2], [1 2] or ['a', 'b']."""

import ast
import json
import re
import warnings

import polars as pl

from nearwise_cli.readers.cells import as_key_lists, flattened

_BRACKETED = r"(?s)^\[.*\]$"
_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'" r'|"(?:[^"\\]|\\.)*"')


def as_lists(cells: pl.Series) -> pl.Series | None:
    """Returns None unless every cell is a list of numbers, or every cell a list of strings."""
    first = cells.first(ignore_nulls=True)
    if not (isinstance(first, str) and first[:1] == "[" and cells.str.contains(_BRACKETED).all()):
        return None
    return _of_strings(cells) if cells.str.contains("['\"]").any() else _of_numbers(cells)


def _of_numbers(cells: pl.Series) -> pl.Series | None:
    inner = cells.str.strip_prefix("[").str.strip_suffix("]").str.strip_chars()
    if inner.str.contains(",", literal=True).any():
        parts = inner.replace("", None).str.split(",").list.eval(pl.element().str.strip_chars())
    else:
        parts = inner.str.extract_all(r"\S+")
    numbers = parts.cast(pl.List(pl.Float64), strict=False)
    members = flattened(numbers)
    if members.is_empty() or members.has_nulls():
        return None
    # Whole numbers may be features, which stay as written.
    is_whole = flattened(parts).str.contains(r"^[+-]?[0-9]+$").all()
    return as_key_lists(parts) if is_whole else numbers


def _of_strings(cells: pl.Series) -> pl.Series | None:
    try:
        # Python warns of odd escapes as it parses.
        with warnings.catch_warnings(action="ignore"):
            lists = [cell and _strings(cell) for cell in cells]
        return pl.Series(cells.name, lists, pl.List(pl.String))
    except (ValueError, SyntaxError, RecursionError):
        return None


def _strings(cell: str) -> list[str]:
    try:
        members = json.loads(cell)
    except ValueError:
        # One at a time: NumPy writes no commas, and Python would join such neighbours.
        if _QUOTED.sub("", cell[1:-1]).strip(", \r\n"):
            raise
        members = list(map(ast.literal_eval, _QUOTED.findall(cell)))
    if not all(isinstance(each, str) for each in members):
        raise ValueError(cell)
    return list(members)
