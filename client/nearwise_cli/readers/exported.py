"""What `nearwise export` writes: plain columns, and a description of what they hold.

The description is JSON, in a Parquet file's footer or in `NAME.csv.nearwise.json` beside a CSV.
It has `version`, `options` (the columns of ids, items and kept texts, or a graph's direction),
`settings` (keywords of `create_collection`) and `columns` (the names of vectors' positions). Beside
a CSV it also has `csv`: the file's SHA-256, its columns' types, what joins lists, and the item's
columns. Version 1 has no texts, and its tokens follow an analyser's first rules.
"""

import dataclasses
import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import nearwise as nw
from nearwise_cli import safe_csv
from nearwise_cli.field_types import FIELD_TYPES
from nearwise_cli.readers.cells import flattened
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph, FileItems, sparse_rows
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.tables import POLARS_FAILURES

FOOTER_KEY = "nearwise"
_VERSION = 2
_NOT_SETTINGS = {"client", "name", "exist_ok", "replace", "ids", "items", "metadata"}
_CLASSES = (
    *("Additive", "Analyzer", "Dirichlet", "JelinekMercer"),
    *("Binary", "Nominal", "Numeric", "Ordinal"),
)


def describe(options: dict[str, Any], settings: dict[str, Any], **others: Any) -> str:
    """Returns the description that says how to read the columns, and what to create from them."""
    return json.dumps(
        {"version": _VERSION, "options": options, "settings": _to_json(settings), **others}
    )


def description_path(csv: Path) -> Path:
    return csv.with_name(f"{csv.name}.nearwise.json")


def read_exported(source: Source, file_type: str, options: Options) -> FileItems | FileGraph | None:
    """Returns None for a file that some other program wrote, or has changed."""
    text = None
    if file_type == "parquet":
        with source.parsing("Parquet", *POLARS_FAILURES):
            text = pl.read_parquet_metadata(io.BytesIO(source.data)).get(FOOTER_KEY)
    elif file_type == "csv" and description_path(source.path).is_file():
        text = description_path(source.path).read_text(errors="replace")
    if text is None:
        return None
    failures = ValueError, TypeError, LookupError, AttributeError, *POLARS_FAILURES
    with source.parsing("as an export", *failures):
        described = json.loads(text)
        if described["version"] not in (1, _VERSION):
            raise ValueError("it needs a newer version of Nearwise")
        parts, settings = described["options"], _from_json(described["settings"])
        if _NOT_SETTINGS & settings.keys() or (options.graph and not parts.get("graph")):
            raise ValueError("its settings do not fit")
        if described["version"] == 1 and "feature" in parts:
            analyzer = settings.get("analyzer", nw.Analyzer())
            settings["analyzer"] = dataclasses.replace(analyzer, rules=1)
        if file_type == "parquet":
            frame = pl.read_parquet(io.BytesIO(source.data))
        elif described["csv"]["sha256"] == hashlib.sha256(source.data).hexdigest():
            frame = _nested(_read_csv(source.data, described["csv"]), parts, described["csv"])
        else:
            source.note("it has changed since it was exported, so is read as any other table")
            return None
        form = "Parquet" if file_type == "parquet" else "CSV"
        source.understood["format"] = f"{form}, exported by Nearwise"
        if parts.get("graph"):
            lone = frame.filter(pl.col("target").is_null())["source"]
            return FileGraph(frame.drop_nulls("target"), parts["directed"], lone, parts["directed"])
        return _items(frame, parts, settings, described.get("columns"))


def _items(
    frame: pl.DataFrame, parts: dict[str, Any], settings: dict[str, Any], names: list[str] | None
) -> FileItems:
    ids = frame.drop_in_place(parts["id"])
    column = frame.drop_in_place(parts.get("record") or parts.get("vector") or parts["feature"])
    items: Any
    if "record" in parts:
        # Records are one struct, so that their columns may have the names of metadata.
        items = column.struct.unnest()
    elif "vector" in parts:
        items = flattened(column).to_numpy().reshape(len(ids), -1 if len(ids) else 1)
    else:
        features, weights = flattened(column).struct.unnest()
        items = sparse_rows(column.list.len(), features, weights.to_numpy())
        if names and features.dtype == pl.Int64 and features.is_between(0, len(names) - 1).all():
            # Only vectors bring the names of their positions.
            items = np.zeros((len(ids), len(names)))
            items[np.arange(len(ids)).repeat(column.list.len()), features] = weights
    if texts := [frame.drop_in_place(name) for name in parts.get("texts", ())]:
        items = _with_texts(column, texts, list(settings.get("fields", ())))
    metadata = frame if frame.width else None
    return FileItems(ids, items, metadata, settings, names if len(ids) else None)


def _with_texts(entries: pl.Series, texts: list[pl.Series], fields: list[str]) -> list[Any]:
    """Returns each item's text, to be tokenised again, or else its weights."""
    items: list[Any] = []
    for position, row in enumerate(zip(*texts, strict=True)):
        if all(text is None for text in row):
            items.append({each["feature"]: each["weight"] for each in entries[position]})
        else:
            items.append(dict(zip(fields, row, strict=True)) if fields else row[0])
    return items


def _read_csv(data: bytes, layout: dict[str, Any]) -> pl.DataFrame:
    types = {name: FIELD_TYPES[kind] for name, kind in layout["types"].items()}
    written = [pl.String if isinstance(each, pl.List) else each for each in types.values()]
    schema = {f"column_{position}": each for position, each in enumerate(written)}
    frame = pl.read_csv(data, has_header=False, skip_rows=1, schema=schema, raise_if_empty=False)
    frame = safe_csv.unguarded(frame).rename(dict(zip(schema, types, strict=True)))
    for name, dtype in types.items():
        if isinstance(dtype, pl.List):
            lists = frame[name].str.split(layout["joiner"])
            empty_or_whole = lists.list.head(0).zip_with(frame[name] == "", lists)
            frame = frame.with_columns(empty_or_whole.cast(dtype))
    return frame


def _nested(frame: pl.DataFrame, parts: dict[str, Any], layout: dict[str, Any]) -> pl.DataFrame:
    """Gathers again the item that a CSV spreads over columns, and for features over rows."""
    if parts.get("graph"):
        return frame
    fields = [pl.col(column).alias(name) for name, column in layout["parts"].items()]
    rest = frame.drop(layout["parts"].values())
    if "vector" in parts:
        return rest.hstack(frame.select(pl.concat_list(fields).alias(parts["vector"])))
    item = parts.get("record") or parts["feature"]
    frame = rest.hstack(frame.select(pl.struct(fields).alias(item)))
    if "record" in parts:
        return frame
    entries = pl.col(item).filter(pl.col(item).struct.field("feature").is_not_null())
    others = pl.exclude(item, parts["id"]).first()
    return frame.group_by(parts["id"], maintain_order=True).agg(entries, others)


def _to_json(value: Any) -> Any:
    """Writes what JSON lacks as an object whose one key names its type."""
    match value:
        case dict():
            return {"dict": [_to_json(pair) for pair in value.items()]}
        case set():
            return {"set": sorted(value)}
        case np.ndarray():
            return {"array": value.tolist()}
        case list() | tuple():
            return [_to_json(each) for each in value]
    if dataclasses.is_dataclass(value):
        return {type(value).__name__: _to_json(vars(value))}
    return value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(each) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind in _CLASSES:
        return getattr(nw, kind)(**_from_json(content))
    builders: dict[str, Any] = {"dict": dict, "set": set, "array": np.array}
    return builders[kind](_from_json(content))
