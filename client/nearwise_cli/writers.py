"""Lays out a collection or graph as a table, and writes it as Parquet or CSV."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

import nearwise as nw
from nearwise_cli.readers.exported import footer
from nearwise_cli.safe_csv import write_csv

_CSV_BATCH_ROWS = 200_000
_KEY_TYPES: dict[str | None, Any] = {"string": pl.String, "integer": pl.Int64, None: pl.Int64}
_FIELD_TYPES: dict[str, Any] = {
    "text": pl.String,
    "integer": pl.Int64,
    "number": pl.Float64,
    "flag": pl.Boolean,
    "text_list": pl.List(pl.String),
    "integer_list": pl.List(pl.Int64),
    "timestamp": pl.Datetime("us", "UTC"),
    "date": pl.Date,
}


@dataclass(frozen=True)
class Content:
    """A table, the reader's options for it, and the settings of what it came from."""

    frame: pl.DataFrame
    options: dict[str, Any]
    settings: dict[str, Any]


def of_graph(graph: nw.Graph[Any]) -> Content:
    data = graph.export()
    key_type = _KEY_TYPES[graph.info().node_type]
    edges = data.to_polars().cast({"source": key_type, "target": key_type})
    nodes = pl.DataFrame({"source": data.nodes.tolist()}, {"source": key_type})
    linked = pl.concat([edges["source"], edges["target"]]).implode()
    frame = pl.concat([edges, nodes.filter(~pl.col("source").is_in(linked))], how="diagonal")
    return Content(frame, {"graph": True, "directed": data.directed}, {})


def of_collection(collection: nw.Collection[Any], report: Callable[[int, int], None]) -> Content:
    info = collection.info()
    entry = pl.Struct({"feature": _KEY_TYPES[info.feature_type], "weight": pl.Float64})
    part = "vector" if info.kind == "dense" else "feature"
    schema: Any = {
        "id": _KEY_TYPES[info.id_type],
        "item": pl.List(pl.Float64 if part == "vector" else entry),
    }
    parts, records = [pl.DataFrame(schema=schema)], []
    for batch in collection.scan_batches():
        parts.append(replace(batch, metadata=[]).to_polars().cast(schema))
        records += batch.metadata
        report(len(records), info.item_count)
    metadata = _metadata(records, collection.info().metadata_fields | info.metadata_fields)
    options = {"id": _free_name("id", metadata), part: _free_name("item", metadata)}
    frame = pl.concat(parts).rename({"id": options["id"], "item": options[part]})
    settings = {"kind": info.kind, "measure": info.measure, **info.parameters}
    if info.analyzer != nw.Analyzer():
        settings["analyzer"] = info.analyzer
    return Content(frame.hstack(metadata.get_columns()).sort(options["id"]), options, settings)


def _metadata(records: list[dict[str, Any]], types: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, [record.get(name) for record in records], _FIELD_TYPES[kind])
        for name, kind in types.items()
    )


def write(content: Content, path: Path) -> int:
    """Writes the file under another name first, so that a failure leaves any old one whole."""
    is_csv = path.suffix.lower() == ".csv"
    frame = _flattened(content) if is_csv else content.frame
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            if is_csv:
                write_csv([frame.clear(), *frame.iter_slices(_CSV_BATCH_ROWS)], file)
            else:
                frame.write_parquet(file, metadata=footer(content.options, content.settings))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return len(frame)


def _flattened(content: Content) -> pl.DataFrame:
    """Gives each feature a row, or each position of a vector a column."""
    frame = content.frame
    if item := content.options.get("feature"):
        names = [_free_name("feature", frame), _free_name("weight", frame)]
        frame = frame.explode(item, empty_as_null=True)
        return frame.with_columns(pl.col(item).struct.rename_fields(names)).unnest(item)
    if (item := content.options.get("vector")) and len(frame):
        names = [_free_name(f"x{position}", frame) for position in range(len(frame[item][0]))]
        return frame.with_columns(pl.col(item).list.to_struct(fields=names)).unnest(item)
    return frame


def _free_name(name: str, frame: pl.DataFrame) -> str:
    while name in frame.columns:
        name = f"_{name}"
    return name
