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
_CLASSES = ("Additive", "Analyzer", "Dirichlet", "JelinekMercer")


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
    with source.parsing("as an export", ValueError, TypeError, LookupError, AttributeError):
        described = json.loads(text)
        if described["version"] != _VERSION:
            raise ValueError("it needs a newer version of Nearwise")
        stored, settings = Options(**described["options"]), _from_json(described["settings"])
        if _NOT_SETTINGS & settings.keys() or (options.graph and not stored.graph):
            raise ValueError("its settings do not fit")
    table = read_parquet(source, stored)
    source.understood["format"] = "Parquet, exported by Nearwise"
    if stored.graph:
        return replace(edges_of_table(table), directed=bool(stored.directed))
    return replace(items_of_table(table), settings=settings)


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
