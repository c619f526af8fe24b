"""Lays out a collection or graph as a table, and writes it as Parquet or CSV."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import nearwise as nw
from nearwise_cli.atomic_write import replacing
from nearwise_cli.field_types import FIELD_TYPES
from nearwise_cli.readers.exported import FOOTER_KEY, describe, description_path
from nearwise_cli.safe_csv import write_csv

_CSV_BATCH_ROWS = 200_000
_PARTS = {"sparse": "feature", "dense": "vector", "records": "record"}
_KEY_TYPES: dict[str | None, Any] = {"string": pl.String, "integer": pl.Int64, None: pl.Int64}
_TYPE_NAMES = {dtype: name for name, dtype in FIELD_TYPES.items()}
_JOINERS = "|", "\N{BROKEN BAR}", "\x1f"


@dataclass(frozen=True)
class Content:
    """A table, the reader's options for it, and the settings of what it came from."""

    frame: pl.DataFrame
    options: dict[str, Any]
    settings: dict[str, Any]
    columns: list[str] = field(default_factory=list)  # The names of vectors' positions.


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
    parts, fields, texts = [], [], []
    for batch in collection.scan_batches():
        parts.append(replace(batch, metadata=[], texts=[]).to_polars())
        texts += batch.texts
        fields += batch.metadata
        report(len(fields), info.item_count)
    # Fields may have been added or removed during the scan.
    metadata = _metadata(fields, collection.info().metadata_fields | info.metadata_fields)
    id_name, item_name = _free_name("id", metadata), _free_name("item", metadata)
    frame = _joined(parts, info).rename({"id": id_name, "item": item_name})
    settings = {"kind": info.kind, "measure": info.measure, **info.parameters}
    if info.schema:
        settings.setdefault("schema", info.schema)
    if info.analyzer != nw.Analyzer():
        settings["analyzer"] = info.analyzer
    settings |= {"fields": info.fields} if info.fields else {}
    settings |= {} if info.store_text else {"store_text": False}
    options: dict[str, Any] = {"id": id_name, _PARTS[info.kind]: item_name}
    frame = frame.hstack(metadata.get_columns())
    for name in (info.fields or ["text"]) if any(text is not None for text in texts) else ():
        values = [text.get(name) if isinstance(text, dict) else text for text in texts]
        column = pl.Series(_free_name(name, frame), values, pl.String)
        frame = frame.hstack([column])
        options.setdefault("texts", []).append(column.name)
    return Content(frame.sort(id_name), options, settings, info.columns)


def _joined(parts: list[pl.DataFrame], info: nw.CollectionInfo) -> pl.DataFrame:
    """Joins the parts of a scan, of which any may be too empty to show its types."""
    entry = pl.Struct({"feature": _KEY_TYPES[info.feature_type], "weight": pl.Float64})
    record = pl.Struct(dict.fromkeys(info.schema or ["value"], pl.Null))
    item = {"sparse": pl.List(entry), "dense": pl.List(pl.Float64), "records": record}[info.kind]
    empty = pl.DataFrame(schema={"id": _KEY_TYPES[info.id_type], "item": item})
    if info.kind == "records":
        return pl.concat(parts or [empty], how="vertical_relaxed")
    return pl.concat([empty, *(part.cast(empty.schema) for part in parts)])


def _metadata(records: list[dict[str, Any]], types: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, [record.get(name) for record in records], FIELD_TYPES[kind])
        for name, kind in types.items()
    )


def write(content: Content, path: Path) -> int:
    """Writes CSV or Parquet, as the name says, and returns the number of rows."""
    described = partial(describe, content.options, content.settings, columns=content.columns)
    if path.suffix.lower() == ".parquet":
        with replacing(path) as file:
            content.frame.write_parquet(file, metadata={FOOTER_KEY: described()})
        return len(content.frame)
    frame, parts = _flattened(content)
    joiner = _joiner(frame)
    with replacing(path) as file:
        write_csv([frame.clear(), *frame.iter_slices(_CSV_BATCH_ROWS)], file, joiner)
    with path.open("rb") as written, replacing(description_path(path)) as file:
        layout = {
            "sha256": hashlib.file_digest(written, "sha256").hexdigest(),
            "types": {name: _TYPE_NAMES.get(dtype, "text") for name, dtype in frame.schema.items()},
            "joiner": joiner,
            "parts": parts,
        }
        file.write(described(csv=layout).encode())
    return len(frame)


def _joiner(frame: pl.DataFrame) -> str:
    """Returns a character that no member of a list has."""
    members = [column.explode() for column in frame.select(pl.col(pl.List(pl.String)))]
    free = (j for j in _JOINERS if not any(m.str.contains(j, literal=True).any() for m in members))
    return next(free, _JOINERS[-1])


def _flattened(content: Content) -> tuple[pl.DataFrame, dict[str, str]]:
    """Gives each feature a row, or each part of a vector or record a column.

    Also returns the column of each part.
    """
    frame, options = content.frame, content.options
    if item := options.get("feature"):
        frame = frame.explode(item, empty_as_null=True)
        # An item's text is on its first row alone, or the file would grow with its square.
        is_first = pl.col(options["id"]).is_first_distinct()
        frame = frame.with_columns(
            pl.when(is_first).then(pl.col(name)) for name in options.get("texts", ())
        )
    elif item := options.get("vector"):
        positions = [f"x{position}" for position in range(len(frame[item][0]) if len(frame) else 1)]
        frame = frame.with_columns(pl.col(item).list.to_struct(fields=content.columns or positions))
    elif not (item := options.get("record")):
        return frame, {}
    parts = {name: _free_name(name, frame.drop(item)) for name in frame[item].struct.fields}
    renamed = frame.with_columns(pl.col(item).struct.rename_fields(list(parts.values())))
    return renamed.unnest(item), parts


def _free_name(name: str, frame: pl.DataFrame) -> str:
    while name in frame.columns:
        name = f"_{name}"
    return name
