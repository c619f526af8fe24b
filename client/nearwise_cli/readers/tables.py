"""Reads the formats whose columns have types of their own: Parquet, JSON and lines of text."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import Source, quote
from nearwise_cli.readers.table import Table

_ARRAY_START = re.compile(rb"\s*\[\s*\{")
_ELEMENT_START = re.compile(r"[^\s,]")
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


def read_lines(source: Source, options: Options) -> Table:
    source.understood["format"] = "one text a line"
    lines = source.numbered_lines()
    return Table(source, options, lines.select("text"), lines["number"].item)


def read_json(source: Source, options: Options) -> Table:
    """Parses with the json module, as polars turns a mix of numbers and strings into strings."""
    is_array = bool(_ARRAY_START.match(source.data))
    source.understood["format"] = "a JSON array" if is_array else "JSON Lines"
    feature = fold(options.feature or "features")
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    numbers: list[int] = []
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode
    for number, text in _array_elements(source) if is_array else source.numbered_lines().rows():
        try:
            record = decode(text)
            if not isinstance(record, dict):
                raise ValueError("it is not an object")
            for name, value in _flattened(record, feature).items():
                columns[name][len(numbers)] = value
        except (ValueError, RecursionError) as error:
            part = "element" if is_array else "line"
            cause = f"each {part} must be one JSON object: {_cause(error)}"
            raise source.error(cause, number) from None
        numbers.append(number)
    source.check_size(len(columns) * len(numbers), "cells")
    with source.parsing("JSON", UnicodeEncodeError):
        frame = pl.DataFrame(
            {n: _column(source, n, cells, numbers) for n, cells in columns.items()}
        )
    return Table(source, options, frame, numbers.__getitem__)


def _array_elements(source: Source) -> Iterator[tuple[int, str]]:
    """Yields the text of each element, with the line that it starts on."""
    text = source.data.decode()
    try:
        count = len(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise source.error(
            f"not valid JSON: {_cause(error)}", getattr(error, "lineno", None)
        ) from None
    line, last, end, decoder = 1, 0, text.index("[") + 1, json.JSONDecoder()
    for _ in range(count):
        start = next(_ELEMENT_START.finditer(text, end)).start()
        line += text.count("\n", last, start)
        last, end = start, decoder.raw_decode(text, start)[1]
        yield line, text[start:end]


def _cause(error: Exception) -> object:
    return error.msg if isinstance(error, json.JSONDecodeError) else error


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
    """Builds a column from its value in each row, refusing a mix of types."""
    shapes: dict[str, int] = {}
    kinds: dict[str, int] = {}
    has_floats = False
    for row, value in cells.items():
        if value is None:
            continue
        line = lines[row]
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
    values = [cells.get(row) for row in range(len(lines))]
    return _typed(source, name, values, {*shapes, *kinds}, has_floats)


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
