"""Reads the lists that programs write into a cell: [1, 2], [1 2], {1,2} or ['a', 'b']."""

import ast
import json
import re
import warnings

import polars as pl

from nearwise_cli.readers.cells import SAMPLE_ROWS, as_key_lists, flattened

_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'" r'|"(?:[^"\\]|\\.)*"')
_BRACKETED = r"(?s)^(\[.*\]|\{.*\}|\(.*,\s.*\)|(array|tensor)\(.*\))$"
# What NumPy and PyTorch print around an array or a number, and the brackets themselves.
_WRAPPING = r"(np\.\w+|array|tensor)\(|,\s*(dtype|device|grad_fn)=.*$|^[\[{(]+|[\]})]+$|\)"
_BETWEEN = r"\s*[,;|]\s*|\s+"
_FRACTION = r"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_WHOLE = r"-?(0|[1-9][0-9]*)"
_LIKE_A_VECTOR = "|".join(
    [
        r"^\[\s*[+-]?[0-9.]+[,\s]",
        rf"^[^0-9]{{0,12}}({_FRACTION}({_BETWEEN})){{2}}[+-]?[0-9.]",
        rf"^\(?{_FRACTION}({_BETWEEN}){_FRACTION}\)?$",
        rf"^({_WHOLE}({_BETWEEN})){{3,}}{_WHOLE}$",
    ]
)


def as_lists(cells: pl.Series) -> pl.Series | None:
    """Returns None unless every cell is a list of numbers, or every cell a list of strings."""
    first = cells.first(ignore_nulls=True)
    if not (isinstance(first, str) and re.match(_BRACKETED, first)):
        return None
    if not cells.str.contains(_BRACKETED).all():
        return None
    if cells.str.contains(r"^.\s*['\x22]").any():
        return _of_strings(cells)
    parts = members(cells)
    numbers = parts.cast(pl.List(pl.Float64), strict=False)
    if flattened(numbers).is_empty() or flattened(numbers).has_nulls():
        return None
    # Whole numbers may be features, which stay as written.
    is_whole = flattened(parts).str.contains(r"^[+-]?[0-9]+$").all()
    return as_key_lists(parts) if is_whole else numbers


def members(cells: pl.Series) -> pl.Series:
    """Splits cells that list numbers, whatever encloses and separates those."""
    inner = cells.str.replace_all(_WRAPPING, "").str.strip_chars("[] \t\r\n")
    # Beside semicolons or bars, a comma marks decimals.
    between = r"\s*[;|]\s*" if inner.str.contains("[;|]").any() else _BETWEEN
    parts = inner.str.replace_all(between, "\0").str.split("\0")
    return pl.select(pl.when(inner == "").then(parts.list.head(0)).otherwise(parts)).to_series()


def looks_like_vectors(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(SAMPLE_ROWS)
    return 2 * sample.str.contains(_LIKE_A_VECTOR).sum() >= max(len(sample), 1)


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
        strings = json.loads(cell)
    except ValueError:
        # One at a time: NumPy writes no commas, and Python would join such neighbours.
        if _QUOTED.sub("", cell[1:-1]).strip(", \r\n"):
            raise
        strings = list(map(ast.literal_eval, _QUOTED.findall(cell)))
    if not isinstance(strings, list) or not all(isinstance(each, str) for each in strings):
        raise ValueError(cell)
    return strings
