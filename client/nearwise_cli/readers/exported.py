"""The Parquet that `nearwise export` writes: plain columns, with the settings in the footer."""

import dataclasses
import io
import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import nearwise as nw
from nearwise_cli.readers.graphs import edges_of_table
from nearwise_cli.readers.items import items_of_table
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph, FileItems
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.tables import read_parquet

_FOOTER_KEY = "nearwise"
_VERSION = 1
_NOT_SETTINGS = {"client", "name", "exist_ok", "replace", "ids", "items", "metadata"}
_CLASSES = (
    "Additive",
    "Analyzer",
    "Dirichlet",
    "JelinekMercer",
    "Binary",
    "Nominal",
    "Numeric",
    "Ordinal",
)


def footer(options: dict[str, Any], settings: dict[str, Any]) -> dict[str, str]:
    """Returns the footer that says how to read the columns, and what to create from them."""
    described = {"version": _VERSION, "options": options, "settings": _to_json(settings)}
    return {_FOOTER_KEY: json.dumps(described)}


def read_exported(source: Source, options: Options) -> FileItems | FileGraph | None:
    """Returns None for Parquet that some other program wrote."""
    with source.parsing("Parquet", pl.exceptions.PolarsError, OSError):
        text = pl.read_parquet_metadata(io.BytesIO(source.data)).get(_FOOTER_KEY)
    if text is None:
        return None
    failures = ValueError, TypeError, LookupError, AttributeError, pl.exceptions.PolarsError
    with source.parsing("as an export", *failures):
        described = json.loads(text)
        if described["version"] != _VERSION:
            raise ValueError("it needs a newer version of Nearwise")
        record = described["options"].pop("record", None)
        stored, settings = Options(**described["options"]), _from_json(described["settings"])
        if _NOT_SETTINGS & settings.keys() or (options.graph and not stored.graph):
            raise ValueError("its settings do not fit")
        data = _content(source, stored, record)
    source.understood["format"] = "Parquet, exported by Nearwise"
    if isinstance(data, FileGraph):
        return replace(data, directed=bool(stored.directed))
    return replace(data, settings=settings)


def _content(source: Source, stored: Options, record: str | None) -> FileItems | FileGraph:
    if stored.graph:
        return edges_of_table(read_parquet(source, stored))
    if record is None:
        return items_of_table(read_parquet(source, stored))
    # Records are one struct, so that their columns may have the names of metadata.
    frame = pl.read_parquet(io.BytesIO(source.data))
    ids, records = frame.drop_in_place(stored.id or ""), frame.drop_in_place(record)
    return FileItems(ids, records.struct.unnest(), frame if frame.width else None)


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
