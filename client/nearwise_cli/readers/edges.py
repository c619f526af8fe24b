"""Turns a table into edges, by the rules that the library follows for a data frame."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import nearwise as nw
from nearwise._inputs import edge_table
from nearwise_cli.readers.options import flag
from nearwise_cli.readers.results import FileGraph
from nearwise_cli.readers.source import FileError, Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.values import numbers_of
from nearwise_cli.readers.wording import listed

_COMMENTS = re.compile(rb"(\s*[#%][^\r\n]*){0,50}")
_SNAP = re.compile(rb"^#\s*(un)?directed(?=\s+graph|\s+network|\s*$)", re.IGNORECASE | re.MULTILINE)
_KONECT = re.compile(rb"%\s*(sym|asym|bip)[ \t]+(\w+)")


@dataclass(frozen=True)
class Header:
    """What the comments above a list of edges say of it."""

    directed: bool | None = None
    weighted: bool | None = None
    bipartite: bool = False


def read_header(source: Source) -> Header:
    comments = match[0] if (match := _COMMENTS.match(source.data)) else b""
    if konect := _KONECT.match(comments):
        return Header(konect[1] == b"asym", konect[2] != b"unweighted", konect[1] == b"bip")
    snap = _SNAP.search(comments)
    return Header(not snap[1]) if snap else Header()


@dataclass(frozen=True)
class _Columns:
    """An `edge_table.EdgeTable` whose refusals name the file and the line."""

    table: Table
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.table.frame)

    def numbers(self, name: str) -> NDArray[np.float64]:
        return numbers_of(self.table, name, optional=True).to_numpy()

    def labels(self, name: str) -> list[Any]:
        return self.table.frame[name].to_list()

    def refuse(self, faulty: edge_table.Bools, name: str, fault: str) -> None:
        self.table.refuse(pl.Series(faulty), name, fault)

    def option(self, name: str) -> str:
        return flag(name)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except nw.InvalidInput as error:
        raise source.error(str(error)) from None


def edges_of_table(
    table: Table, header: Header, nodes: pl.Series | None = None, ends: Sequence[str] = ()
) -> FileGraph:
    """`nodes` are those declared apart from the edges. `ends` names columns that are known."""
    options, source = table.options, table.source
    directed = header.directed if options.directed is None else options.directed
    columns, weight = _Columns(table, table.frame.columns[int(table.has_index) :]), options.weight
    if weight is None and header.weighted is not None:  # KONECT's fourth column is a time.
        weight = "3" if header.weighted and "3" in columns.names else "none"
    with _naming(source):
        if not ends:
            ends = edge_table.choose_ends(columns, options.source, options.target, weight, directed)
            source.understood |= {"source": ends[0], "target": ends[1]}
        weight = edge_table.choose_weight(columns, ends, weight)
    source.understood["weight"] = weight or "none, so each edge is 1"
    sources, targets = table.keys(*ends, optional=ends[1])
    if header.bipartite:
        source.note(
            "the two sides are numbered apart, so nodes are named L1, L2, ... and R1, R2, ..."
        )
        sources, targets = "L" + sources.cast(pl.String), "R" + targets.cast(pl.String)
    is_edge = targets.is_not_null().to_numpy()
    if not is_edge.all():
        if weight:
            columns.refuse(
                ~is_edge & ~np.isnan(columns.numbers(weight)), ends[1], edge_table.HALF_EDGE
            )
        first = table.where(int(is_edge.argmin()))
        source.note(f"a row with no target, such as {first}, is a node and not an edge")
    # A direction that the format states holds, whatever a column such as `oneway` says.
    given = options.directed if header.directed is None else False
    arcs = edge_table.read_arcs(columns, is_edge, weight, options.default_weight, given)
    _note_unused(table, table.others(*ends, weight, *arcs.columns), weight)
    edges = pl.DataFrame({"source": sources, "target": targets})
    if len(arcs.forward) < len(edges) or len(arcs.backward):
        both = pl.concat([sources, targets])
        starts, stops = arcs.positions(len(sources))
        edges = pl.DataFrame({"source": both.gather(starts), "target": both.gather(stops)})
        lone = both.gather(np.setdiff1d(np.arange(len(both)), np.append(starts, stops)))
        nodes = lone.drop_nulls() if nodes is None else nodes
    if arcs.weights is not None:
        edges = edges.with_columns(weight=arcs.weights)
    if arcs.directed is not None and options.directed is None:
        directed = arcs.directed
    return FileGraph(edges, bool(directed), nodes, directed)


def _note_unused(table: Table, unused: list[str], weight: str | None) -> None:
    if unused:
        table.source.note(f"edges hold no metadata, so these are left out: {listed(unused)}")
    if weight is None and (numeric := list(filter(table.is_numeric, unused))):
        table.source.note(f"to weigh the edges, pass --weight with one of: {listed(numeric)}")
