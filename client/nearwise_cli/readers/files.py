"""Chooses the reader for a file."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from nearwise_cli.readers import graphs, sparse
from nearwise_cli.readers.delimited import read_delimited
from nearwise_cli.readers.exported import read_exported
from nearwise_cli.readers.items import items_of_table
from nearwise_cli.readers.layout import holds_baskets, read_head
from nearwise_cli.readers.options import Options, flag
from nearwise_cli.readers.results import FileGraph, FileItems
from nearwise_cli.readers.source import Source, quote
from nearwise_cli.readers.table import Table, listed
from nearwise_cli.readers.tables import read_json, read_lines, read_parquet

_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".basket": "baskets",
    ".baskets": "baskets",
    ".svmlight": "svmlight",
    ".svm": "svmlight",
    ".libsvm": "svmlight",
    ".mtx": "mtx",
    ".npz": "npz",
    ".fps": "fps",
    ".gr": "dimacs",
    ".graphml": "graphml",
    ".gml": "gml",
}
_EDGE_SUFFIXES = ".edges", ".edgelist"
_SPREADSHEET_SUFFIXES = ".xlsx", ".xls", ".ods"
_NOT_PLAIN_TEXT = "parquet", "npz", "graphml"
_SVMLIGHT_LINE = re.compile(rb"(#.*\n)*[-+.,0-9]+( qid:\d+)?( +\d+:[-+.0-9eE]+)+ *[#\r\n]")

_GRAPH_OPTIONS = {"graph", "directed", "weight"}
_LAYOUT_OPTIONS = {"separator", "quotes", "skip", "header"}
_JOIN_OPTIONS = {"metadata", "split"}
_Reader = Callable[[Source, Options], FileItems | FileGraph]
# The formats that are not tables, and the options that each takes.
_READERS: dict[str, tuple[_Reader, set[str]]] = {
    "baskets": (sparse.read_baskets, _LAYOUT_OPTIONS | _JOIN_OPTIONS),
    "svmlight": (sparse.read_svmlight, _JOIN_OPTIONS),
    "fps": (sparse.read_fingerprints, {"type"} | _JOIN_OPTIONS),
    "mtx": (sparse.read_matrix_market, {"graph", "directed"} | _JOIN_OPTIONS),
    "npz": (sparse.read_npz, {"graph", "directed"} | _JOIN_OPTIONS),
    "dimacs": (graphs.read_dimacs, {"graph", "directed"}),
    "graphml": (graphs.read_graphml, _GRAPH_OPTIONS),
    "gml": (graphs.read_gml, _GRAPH_OPTIONS),
}
_TABLE_READERS = {
    "csv": read_delimited,
    "parquet": read_parquet,
    "jsonl": read_json,
    "lines": read_lines,
}


def read(path: str | Path, **options: Any) -> FileItems | FileGraph:
    """Reads a file as `nearwise load` does, with the fields of `Options` as keywords.

    Raises `FileError` if the file is malformed or could mean two things.
    """
    source, chosen = Source(Path(path)), Options(**options)
    file_type = _file_type(source, chosen)
    data = _read(source, file_type, chosen)
    if isinstance(data, FileItems) and chosen.metadata:
        data = _with_metadata(data, source, chosen)
    if isinstance(data, FileGraph) and chosen.directed is not None:
        data = replace(data, directed=chosen.directed)
    return replace(data, understood=source.understood | data.summary(), notes=source.notes)


def _file_type(source: Source, options: Options) -> str:
    if source.suffix in _SPREADSHEET_SUFFIXES:
        raise source.error("spreadsheets are not read; save the sheet as CSV in UTF-8")
    file_type = options.file_type or _SUFFIXES.get(source.suffix)
    if file_type not in _NOT_PLAIN_TEXT:
        source.require_text()
    if file_type:
        return file_type
    if _SVMLIGHT_LINE.match(source.data):
        return "svmlight"
    could_be_baskets = options.given() <= {"separator", "quotes", "skip", "metadata"}
    if could_be_baskets and not _is_graph(source, options):
        return "baskets" if holds_baskets(read_head(source, options)) else "csv"
    return "csv"


def _is_graph(source: Source, options: Options) -> bool:
    said = options.given() & {"graph", "directed", "source", "target"}
    return bool(said) or source.suffix in _EDGE_SUFFIXES or graphs.is_snap(source)


def _read(source: Source, file_type: str, options: Options) -> FileItems | FileGraph:
    if file_type in _READERS:
        reader, takes = _READERS[file_type]
        _refuse_options(source, options.given() - takes - {"file_type"}, f"{file_type} files")
        return reader(source, replace(options, graph=_is_graph(source, options)))
    as_it_is = options.given() <= {"file_type", "graph", "directed"}
    if file_type == "parquet" and as_it_is and (exported := read_exported(source, options)):
        return exported
    if file_type != "csv":
        layout = _LAYOUT_OPTIONS | {"columns"}
        _refuse_options(source, options.given() & layout, f"{file_type} files")
    options = replace(options, graph=_is_graph(source, options))
    if options.graph:
        of_items = {"id", "text", "feature", "vector", "label", "kind", "repeats", *_JOIN_OPTIONS}
        _refuse_options(source, options.given() & of_items, "graphs")
    # With a file of metadata, --split is for that file's columns.
    table = _read_table(
        source, file_type, replace(options, split={}) if options.metadata else options
    )
    return graphs.edges_of_table(table) if options.graph else items_of_table(table)


def _refuse_options(source: Source, names: set[str], subject: str) -> None:
    if names:
        raise source.error(f"{flag(min(names))} does not apply to {subject}")


def _read_table(source: Source, file_type: str, options: Options) -> Table:
    if file_type not in _TABLE_READERS:
        raise source.error("expected a table: CSV, Parquet or JSON Lines")
    table = _TABLE_READERS[file_type](source, options)
    table.require_rows()
    return table


def _with_metadata(data: FileItems, source: Source, options: Options) -> FileItems:
    """Adds the columns of a second file, matched on the id as it is written."""
    other = Source(Path(options.metadata or ""))
    settings = Options(split=options.split, missing=options.missing, header=True)
    table = _read_table(other, _file_type(other, settings), settings)
    key = table.lookup(source.understood.get("id", "id"), "id") or table.frame.columns[0]
    theirs = table.unique_ids(key).cast(pl.String)
    columns = table.metadata(table.others(key))
    ours = data.ids.cast(pl.String)
    rows = ours.replace_strict(theirs, pl.int_range(len(theirs), eager=True), default=None)
    if columns is None or not rows.count():
        raise other.error(f"column {quote(key)} matches no item's id, or is the only column")
    own = pl.DataFrame() if data.metadata is None else data.metadata
    if shared := [name for name in columns.columns if name in own.columns]:
        raise other.error(f"both files have these columns: {listed(shared)}")
    source.note(
        f"{other.path.name} is matched on {quote(key)}; items with no row in it: "
        f"{rows.null_count():,}; its rows with no item: {len(theirs) - rows.count():,}"
    )
    source.notes += [f"{other.path.name}: {note}" for note in other.notes]
    return replace(data, metadata=columns.select(pl.all().gather(rows)).hstack(own.get_columns()))
