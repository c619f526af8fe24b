"""Chooses the reader for a file."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from nearwise_cli.readers import attributed, graphs, json_records, sparse, tables
from nearwise_cli.readers.containers import open_source
from nearwise_cli.readers.delimited import read_delimited
from nearwise_cli.readers.edges import Header, edges_of_table, read_header
from nearwise_cli.readers.exported import read_exported
from nearwise_cli.readers.items import items_of_table
from nearwise_cli.readers.layout import holds_baskets, read_head
from nearwise_cli.readers.options import Options, flag
from nearwise_cli.readers.results import FileGraph, FileItems
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.values import metadata_of, values_of
from nearwise_cli.readers.wording import listed, quote

_TYPE_SUFFIXES = {
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "arrow": ".arrow .feather .ipc",
    "jsonl": ".jsonl .ndjson .json",
    "baskets": ".basket .baskets",
    "svmlight": ".svmlight .svm .libsvm",
    "mtx": ".mtx",
    "npz": ".npz",
    "fps": ".fps",
    "dimacs": ".gr .col .clq .dimacs",
    "adjlist": ".adjlist",
    "pajek": ".net .paj",
    "graphml": ".graphml",
    "gexf": ".gexf",
    "gml": ".gml",
}
_SUFFIXES = {suffix: name for name, each in _TYPE_SUFFIXES.items() for suffix in each.split()}
_EDGE_SUFFIXES = ".edges", ".edgelist", ".ncol"
_DATA_SUFFIXES = {*_SUFFIXES, *_EDGE_SUFFIXES, ".csv", ".tsv", ".dat", ".data", ".gz"}
# How the files of a type start, for those whose suffix does not tell.
_BINARY_STARTS = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_TEXT_STARTS = {
    "svmlight": rb"(#.*\n)*[-+.,0-9]+( qid:\d+)?( +\d+:[-+.0-9eE]+)+ *[#\r\n]",
    "jsonl": rb'\s*(\[\s*)?\{\s*"',
    "mtx": rb"(?i)%%?MatrixMarket",
    "dimacs": rb"(c\b.*\n)*p +(sp|edges?|col) +\d+ +\d+",
    "pajek": rb"(?i)\*(vertices|network) ",
    "graphml": rb"(?s)\s*<.{0,2000}?graphml\b",
    "edgelist": rb"(#.*\n)*[^\n{\x22]{3,200}[ \t,;]\{('.*)?\} *(\r|\n|$)",
}

_FILE_OPTIONS = {"file_type", "encoding", "part"}
_GRAPH_OPTIONS = {"graph", "directed", "weight", "default_weight"}
_LAYOUT_OPTIONS = {"separator", "quotes", "skip", "header"}
_JOIN_OPTIONS = {"metadata", "split", "dates"}
_Reader = Callable[[Source, Options], FileItems | FileGraph]
# The formats that are not tables, and the options that each takes.
_READERS: dict[str, tuple[_Reader, set[str]]] = {
    "baskets": (sparse.read_baskets, _LAYOUT_OPTIONS | _JOIN_OPTIONS),
    "svmlight": (sparse.read_svmlight, _JOIN_OPTIONS),
    "fps": (sparse.read_fingerprints, {"type"} | _JOIN_OPTIONS),
    "mtx": (sparse.read_matrix_market, {"graph", "directed"} | _JOIN_OPTIONS),
    "npz": (sparse.read_npz, {"graph", "directed"} | _JOIN_OPTIONS),
    "dimacs": (graphs.read_dimacs, _GRAPH_OPTIONS),
    "edgelist": (graphs.read_edge_list, _GRAPH_OPTIONS | {"header", "separator"}),
    "adjlist": (graphs.read_adjacency_list, _GRAPH_OPTIONS),
    "pajek": (graphs.read_pajek, _GRAPH_OPTIONS | {"id"}),
    "graphml": (attributed.read_graphml, _GRAPH_OPTIONS | {"id"}),
    "gexf": (attributed.read_gexf, _GRAPH_OPTIONS | {"id"}),
    "gml": (attributed.read_gml, _GRAPH_OPTIONS | {"id"}),
}
_TABLE_READERS = {
    "csv": read_delimited,
    "excel": tables.read_excel,
    "parquet": tables.read_parquet,
    "arrow": tables.read_arrow,
    "jsonl": json_records.read_json,
    "lines": tables.read_lines,
    "texts": tables.read_documents,
}


def read(path: str | Path, **options: Any) -> FileItems | FileGraph:
    """Reads a file as `nearwise load` does, with the fields of `Options` as keywords.

    Raises `FileError` if the file is malformed or could mean two things.
    """
    source, file_type, chosen = _open(Path(path), Options(**options))
    data = _read(source, file_type, chosen)
    if isinstance(data, FileItems) and chosen.metadata:
        data = _with_metadata(data, source, chosen)
    if isinstance(data, FileGraph) and chosen.directed is not None:
        data = replace(data, directed=chosen.directed, says_directed=chosen.directed)
    return replace(data, understood=source.understood | data.summary(), notes=source.notes)


def read_frame(path: str | Path, *, has_names: bool = False, **options: Any) -> pl.DataFrame:
    """Reads a table with each column in its type: integers, numbers, times, flags, lists or text.

    It takes the options of `read` that say how a file is laid out, and raises `FileError` as that
    does. Columns that `id` and `feature` name are read as ids are: as integers, or as written.
    With `has_names`, the first line is a header unless the options say otherwise.
    """
    opened = _open(Path(path), Options(**options), is_table=True)
    table = _read_table(*(_with_header(*opened) if has_names else opened))
    keys = [table.find(name) for name in (table.options.id, table.options.feature) if name]
    return pl.DataFrame(
        [
            table.keys(name)[0] if name in keys else values_of(table, name)
            for name in table.frame.columns
        ]
    )


def read_cells(
    path: str | Path, names: list[str], **options: Any
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """Reads a table to write it back, so delimited cells stay text. Also finds some columns."""
    source, file_type, chosen = _with_header(*_open(Path(path), Options(**options), is_table=True))
    table = _read_table(source, file_type, chosen)
    lists = {column.name: "text" for column in table.frame if column.dtype == pl.List}
    if lists and file_type == "csv":
        table = _read_table(source, file_type, replace(chosen, type={**chosen.type, **lists}))
    return table.frame, [table.frame[table.find(name)] for name in names]


def _with_header(source: Source, file_type: str, options: Options) -> tuple[Source, str, Options]:
    is_unsaid = file_type in ("csv", "excel") and options.header is None and not options.columns
    return source, file_type, replace(options, header=True) if is_unsaid else options


def _open(path: Path, options: Options, is_table: bool = False) -> tuple[Source, str, Options]:
    source = open_source(path, options.part, _DATA_SUFFIXES)
    if "part" in source.understood:
        options = replace(options, part=None)
    if source.documents:
        return source, "texts", options
    file_type = options.file_type or _SUFFIXES.get(source.suffix)
    file_type = file_type or _known_by_start(source, _BINARY_STARTS)
    if file_type not in (*_BINARY_STARTS, "npz", "graphml", "gexf"):
        source.decode(options.encoding)
    if not source.data or source.data.isspace():
        raise source.error("the file is empty")
    file_type = file_type or _known_by_start(source, _TEXT_STARTS)
    if file_type is None and source.suffix in (".xml", ".html", ".htm"):
        raise source.error("XML and HTML are not read, other than GraphML and GEXF")
    if options.part and file_type not in ("excel", "jsonl"):
        raise source.error(f"it has no sheet, file or list named {quote(options.part)}")
    could_be_baskets = options.given() <= {"separator", "quotes", "skip", "metadata", "encoding"}
    if not (file_type or is_table) and could_be_baskets and not _is_graph(source, options):
        file_type = "baskets" if holds_baskets(read_head(source, options)) else None
    return source, file_type or "csv", options


def _known_by_start(source: Source, starts: dict[str, bytes]) -> str | None:
    return next((name for name, start in starts.items() if re.match(start, source.data)), None)


def _is_graph(source: Source, options: Options) -> bool:
    said = options.given() & {"graph", "directed", "source", "target", "default_weight"}
    if said or source.suffix in _EDGE_SUFFIXES:
        return True
    # The links of a bipartite network, for one, may as well be read as items' features.
    of_items = options.given() & {"id", "text", "field", "feature", "vector", "kind"}
    return not of_items and read_header(source) != Header()


def _read(source: Source, file_type: str, options: Options) -> FileItems | FileGraph:
    if file_type in _READERS:
        reader, takes = _READERS[file_type]
        _refuse_options(source, options.given() - takes - _FILE_OPTIONS, f"{file_type} files")
        return reader(source, replace(options, graph=_is_graph(source, options)))
    as_it_is = options.given() <= {"file_type", "graph", "directed"}
    if as_it_is and (exported := read_exported(source, file_type, options)):
        return exported
    options = replace(options, graph=_is_graph(source, options))
    # With a file of metadata, --split is for that file's columns.
    own = replace(options, split={}) if options.metadata else options
    if file_type == "jsonl" and not options.part and re.search(rb'"nodes"\s*:', source.data):
        [first, *rest], _ = json_records.parse_json(source)
        if not rest and attributed.is_node_link(first):
            return attributed.read_node_link(source, options, first)
    if options.graph:
        of_items = {"id", "text", "feature", "vector", "label", "kind", "repeats", *_JOIN_OPTIONS}
        _refuse_options(source, options.given() & {"field", *of_items}, "graphs")
    table = _read_table(source, file_type, own)
    return edges_of_table(table, read_header(source)) if options.graph else items_of_table(table)


def _refuse_options(source: Source, names: set[str], subject: str) -> None:
    if names:
        raise source.error(f"{flag(min(names))} does not apply to {subject}")


def _read_table(source: Source, file_type: str, options: Options) -> Table:
    if file_type not in _TABLE_READERS:
        raise source.error("expected a table: CSV, Excel, Parquet, Arrow or JSON")
    if file_type != "csv":
        layout = _LAYOUT_OPTIONS | {"columns"} if file_type != "excel" else {"separator", "quotes"}
        _refuse_options(source, options.given() & layout, f"{file_type} files")
    table = _TABLE_READERS[file_type](source, options)
    table.require_rows()
    return table


def _with_metadata(data: FileItems, source: Source, options: Options) -> FileItems:
    """Adds the columns of a second file, matched on the id as it is written."""
    shared = ("split", "missing", "encoding", "decimal", "dates", "type", "metadata")
    settings = Options(**{name: getattr(options, name) for name in shared})
    opened = _open(Path(options.metadata or ""), settings, is_table=True)
    other, file_type, settings = _with_header(*opened)
    table = _read_table(other, file_type, settings)
    key = table.lookup(source.understood.get("id", "id"), "id") or table.frame.columns[0]
    theirs = table.unique_ids(key).cast(pl.String)
    columns = metadata_of(table, table.others(key))
    ours = data.ids.cast(pl.String)
    rows = ours.replace_strict(theirs, pl.int_range(len(theirs), eager=True), default=None)
    if columns is None or not rows.count():
        raise other.error(f"column {quote(key)} matches no item's id, or is the only column")
    own = pl.DataFrame() if data.metadata is None else data.metadata
    if both := [name for name in columns.columns if name in own.columns]:
        raise other.error(f"both files have these columns: {listed(both)}")
    source.note(
        f"{other.path.name} is matched on {quote(key)}; items with no row in it: "
        f"{rows.null_count():,}; its rows with no item: {len(theirs) - rows.count():,}"
    )
    source.notes += [f"{other.path.name}: {note}" for note in other.notes]
    return replace(data, metadata=columns.select(pl.all().gather(rows)).hstack(own.get_columns()))
