"""Reads the formats whose columns have types of their own: Parquet and JSON Lines."""

import io
import json
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import Source, quote
from nearwise_cli.readers.table import Table

_INT64 = range(-(2**63), 2**63)
_JSON_TYPES = {str: "text", bool: "a flag", int: "a number", float: "a number"}
_JSON_SHAPES: dict[type, str] = {dict: "an object", list: "a list"}
_ENTRIES = pl.List(pl.Struct({"feature": pl.String, "weight": pl.Float64}))


def read_parquet(source: Source, options: Options) -> Table:
    source.understood["format"] = "Parquet"
    failures = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
    with source.parsing("Parquet", *failures):
        frame = pl.read_parquet(io.BytesIO(source.data))
        while nested := [column.name for column in frame if column.dtype == pl.Struct]:
            frame = frame.unnest(nested, separator=".")
        frame = frame.cast({name: _widened(dtype) for name, dtype in frame.schema.items()})
    return Table(source, options, frame, lambda row: f"row {row + 1}")


def _widened(dtype: Any) -> pl.DataType:
    """Returns the one type that stands for each family of types."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_widened(dtype.inner))
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return pl.String()
    if dtype.is_numeric():
        return pl.Int64() if dtype.is_integer() else pl.Float64()
    kept: pl.DataType = dtype
    return kept


def read_json_lines(source: Source, options: Options) -> Table:
    """Parses with the json module, as polars turns a mix of numbers and strings into strings."""
    source.understood["format"] = "JSON Lines"
    feature = fold(options.feature or "features")
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    lines = source.numbered_lines()
    for number, text in lines.iter_rows():
        try:
            record = json.loads(text, object_pairs_hook=_without_repeats)
            if not isinstance(record, dict):
                raise ValueError("it is not an object")
            for name, value in _flattened(record, feature).items():
                columns[name][number] = value
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise source.error(f"each line must be one JSON object: {cause}", number) from None
    source.check_size(len(columns) * len(lines), "cells")
    numbers = lines["number"].to_list()
    with source.parsing("JSON Lines", UnicodeEncodeError):
        frame = pl.DataFrame(
            {n: _column(source, n, cells, numbers) for n, cells in columns.items()}
        )
    return Table(source, options, frame, numbers.__getitem__)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(repeated, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{quote(repeated)} is given twice")
    return record


def _flattened(record: dict[str, Any], feature: str, prefix: str = "") -> dict[str, Any]:
    """Spreads nested objects over dotted names, but for the one that maps features to weights."""
    pairs: list[tuple[str, Any]] = []
    for key, value in record.items():
        if isinstance(value, dict) and fold(prefix + key) != feature:
            pairs += _flattened(value, feature, f"{prefix}{key}.").items()
        else:
            pairs.append((prefix + key, value))
    return _without_repeats(pairs)


def _column(source: Source, name: str, cells: dict[int, Any], lines: list[int]) -> pl.Series:
    """Builds a column from its value on each line, refusing a mix of types."""
    shapes: dict[str, int] = {}
    kinds: dict[str, int] = {}
    has_floats = False
    for line, value in cells.items():
        if value is None:
            continue
        shape = _JSON_SHAPES.get(type(value), "a single value")
        parts = value.values() if isinstance(value, dict) else value
        shapes.setdefault(shape, line)
        for part in parts if isinstance(value, dict | list) else [value]:
            if type(part) is int and part not in _INT64:
                raise source.error(f"{quote(name)} has an integer beyond 64 bits", line)
            has_floats |= type(part) is float
            kinds.setdefault(_JSON_TYPES.get(type(part), "nested or null values"), line)
    for seen in shapes, kinds:
        if len(seen) > 1:
            (first, first_line), (second, line), *_ = seen.items()
            raise source.error(
                f"{quote(name)} has {second}, but {first} on line {first_line}", line
            )
    return _typed(source, name, [cells.get(line) for line in lines], {*shapes, *kinds}, has_floats)


def _typed(
    source: Source, name: str, values: list[Any], found: set[str], has_floats: bool
) -> pl.Series:
    if "an object" in found:
        if not found <= {"an object", "a number"}:
            raise source.error(f"{quote(name)} must map each feature to a number")
        entries = [
            each if each is None else [{"feature": k, "weight": float(v)} for k, v in each.items()]
            for each in values
        ]
        return pl.Series(entries, dtype=_ENTRIES)
    if "nested or null values" in found:
        source.note(f"{quote(name)} has nested or null values, and is kept as JSON text")
        return pl.Series([None if each is None else json.dumps(each) for each in values])
    number = pl.Float64 if has_floats else pl.Int64
    dtype = number if "a number" in found else pl.Boolean if "a flag" in found else pl.String
    return pl.Series(values, dtype=pl.List(dtype) if "a list" in found else dtype)
