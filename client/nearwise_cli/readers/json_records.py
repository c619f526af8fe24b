"""Reads JSON into a table: one object a line, an array, or a list inside a wrapping object.

It parses with the json module, as polars would turn a mix of numbers and lists into strings.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.wording import listed, quote

_NEXT_VALUE = re.compile(r"\S")
_INT64 = range(-(2**63), 2**63)
_DTYPES: dict[frozenset[type], Any] = {
    frozenset([bool]): pl.Boolean,
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
}
_JSON_SHAPES: dict[type, str] = {dict: "an object", list: "a list"}
_ENTRIES = pl.List(pl.Struct({"feature": pl.String, "weight": pl.Float64}))

# Says where a record is: on a line, or at a place described in words.
_Place = Callable[[int], int | str]


def read_json(source: Source, options: Options) -> Table:
    return table_of_json(source, options, *parse_json(source))


def parse_json(source: Source) -> tuple[list[Any], list[int]]:
    """Returns the values that follow one another in a file, and the line on which each starts."""
    text, decoder = source.data.decode(), json.JSONDecoder(object_pairs_hook=_without_repeats)
    values: list[Any] = []
    lines, line, last, end = [], 1, 0, 0
    while match := _NEXT_VALUE.search(text, end):
        line, last = line + text.count("\n", last, match.start()), match.start()
        try:
            value, end = decoder.raw_decode(text, last)
        except json.JSONDecodeError as error:
            place = line if values else error.lineno
            raise source.error(f"not valid JSON: {error.msg}", place) from None
        except (ValueError, RecursionError) as error:
            raise source.error(f"not valid JSON: {error}", line) from None
        values.append(value)
        lines.append(line)
    return values, lines


def table_of_json(source: Source, options: Options, values: list[Any], lines: list[int]) -> Table:
    source.understood["format"] = "JSON Lines"
    is_one_line = source.suffix in (".jsonl", ".ndjson") and not options.part
    if len(values) > 1 or (is_one_line and isinstance(values[0], dict)):
        return table_of_records(source, options, values, lines.__getitem__)
    path, records = _unwrapped(source, options, values[0])
    source.understood["format"] = f"JSON, with the rows in {quote(path)}" if path else "JSON"
    if records and all(isinstance(record, str) for record in records):
        records = [{"text": record} for record in records]
    elif records and all(isinstance(record, list) for record in records):
        records = [{str(place): cell for place, cell in enumerate(row, 1)} for row in records]
    return table_of_records(
        source, options, records, lambda row: f"{path} element {row + 1}".strip()
    )


def _unwrapped(source: Source, options: Options, document: Any) -> tuple[str, list[Any]]:
    if not isinstance(document, dict):
        return "", document if isinstance(document, list) else [document]
    parts = list(document.values())
    # The objects of a wrapper hold different things, while records by id share their fields.
    are_alike = len(parts) > 1 and all(isinstance(part, dict) for part in parts)
    if are_alike and not options.part and set(parts[0]).intersection(*parts):
        return "", _records_of_object(document)
    lists = dict(_lists_of_objects(document))
    if options.part in lists:
        return options.part, lists[options.part]
    named = set(map(fold, options.named_columns()))
    lists = {
        path: each for path, each in lists.items() if named <= set(map(fold, each[0]))
    } or lists
    if len(lists) > 1 or options.part:
        raise source.error(
            f"pass --part with one of its lists of objects: {listed(lists) or 'none'}"
        )
    return lists.popitem() if lists else ("", _records_of_object(document))


def _lists_of_objects(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _lists_of_objects(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + key, value


def _records_of_object(document: dict[str, Any]) -> list[Any]:
    """Reads an object of columns, as pandas writes, or of records by id, or else one record."""
    parts = list(document.values())
    if isinstance(names := document.get("columns"), list) and isinstance(
        document.get("data"), list
    ):
        lines = (row if isinstance(row, list) else [row] for row in document["data"])
        return [dict(zip(map(str, names), line, strict=False)) for line in lines]
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for part in parts for key in part):
            rows = dict.fromkeys(key for part in parts for key in part)
            return [{name: document[name].get(row) for name in document} for row in rows]
        return [{"id": key} | record for key, record in document.items()]
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def table_of_records(source: Source, options: Options, records: list[Any], place: _Place) -> Table:
    feature = fold(options.feature or "features")
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        try:
            if not isinstance(record, dict):
                raise ValueError(f"each row must be one JSON object, not {quote(record)}")
            for name, value in _flattened(record, feature).items():
                columns[name][row] = value
        except (ValueError, RecursionError) as error:
            raise source.error(str(error), place(row)) from None
    source.check_size(len(columns) * len(records), "cells")
    with source.parsing("JSON", UnicodeEncodeError, OverflowError):
        typed = {n: _column(source, n, cells, len(records), place) for n, cells in columns.items()}
        return Table(source, options, pl.DataFrame(typed), place)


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


def _column(
    source: Source, name: str, cells: dict[int, Any], height: int, place: _Place
) -> pl.Series:
    """Builds a column from its value in each row, refusing a mix of lists and single values."""
    shapes: dict[str, int] = {}
    classes: set[type] = set()
    for row, value in cells.items():
        if value is None:
            continue
        shapes.setdefault(_JSON_SHAPES.get(type(value), "a single value"), row)
        parts = value.values() if isinstance(value, dict) else value
        for part in parts if isinstance(value, dict | list) else [value]:
            classes.add(str if type(part) is int and part not in _INT64 else type(part))
    if len(shapes) > 1:
        (first, first_row), (second, row), *_ = shapes.items()
        earlier = f"line {at}" if isinstance(at := place(first_row), int) else at
        raise source.error(f"{quote(name)} has {second}, but {first} on {earlier}", place(row))
    values = [cells.get(row) for row in range(height)]
    if "an object" in shapes:
        return _weights(source, name, values, classes)
    if not classes <= {str, bool, int, float}:
        source.note(f"{quote(name)} has nested or null values, and is kept as JSON text")
        return pl.Series([None if each is None else json.dumps(each) for each in values])
    dtype = _DTYPES.get(frozenset(classes), pl.String)
    if dtype == pl.String:
        values = list(map(_as_text, values))
    return pl.Series(values, dtype=pl.List(dtype) if "a list" in shapes else dtype)


def _as_text(value: Any) -> Any:
    """A column that mixes types is read as a CSV's would be, from how each value is written."""
    if isinstance(value, list):
        return list(map(_as_text, value))
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _weights(source: Source, name: str, values: list[Any], classes: set[type]) -> pl.Series:
    if not classes <= {int, float}:
        raise source.error(f"{quote(name)} must map each feature to a number")
    entries = [
        each if each is None else [{"feature": k, "weight": float(v)} for k, v in each.items()]
        for each in values
    ]
    return pl.Series(entries, dtype=_ENTRIES)
