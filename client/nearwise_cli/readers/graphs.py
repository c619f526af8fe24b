"""Reads graphs: edge tables, DIMACS, GraphML and GML."""

import re
import warnings
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl

from nearwise_cli.readers.cells import as_keys
from nearwise_cli.readers.layout import ENDPOINT_NAMES
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph
from nearwise_cli.readers.source import Source, quote
from nearwise_cli.readers.table import Table, listed

_SNAP_DIRECTION = re.compile(rb"# (Directed|Undirected) graph")
_DIMACS_PROBLEM = re.compile(r"p\s+sp\s+([0-9]{1,18})\s+([0-9]{1,18})")
_DIMACS_ARC = r"^a\s+(?<source>\S+)\s+(?<target>\S+)\s+(?<weight>\S+)$"
_GML_START = re.compile(r'\A(?:"[^"]*"|#.*|[^"#])*?\bgraph\s*\[')
# NetworkX lets built-in errors escape from malformed files.
_NETWORKX_FAILURES = ValueError, LookupError, TypeError, AttributeError, RecursionError


def is_snap(source: Source) -> bool:
    return bool(_SNAP_DIRECTION.match(source.data))


def edges_of_table(table: Table) -> FileGraph:
    ends = _endpoint_columns(table)
    weight = _weight_column(table, ends)
    parts = {"source": ends[0], "target": ends[1], "weight": weight or "none, so each edge is 1"}
    table.source.understood |= parts
    if unused := table.others(*ends, weight):
        table.source.note(f"edges hold no metadata, so these are left out: {listed(unused)}")
    edges = _edges(table, ends, weight)
    nodes = edges.filter(pl.col("target").is_null())["source"]
    if len(nodes):
        first = table.where(edges["target"].is_null().arg_true()[0])
        table.source.note(f"a row with no target, such as {first}, is a node and not an edge")
    directed = table.source.data.startswith(b"# Directed graph")
    return FileGraph(edges.drop_nulls("target"), directed, nodes if len(nodes) else None)


def _endpoint_columns(table: Table) -> list[str]:
    given = [name and table.find(name) for name in (table.options.source, table.options.target)]
    usual = [table.lookup(*names) for names in zip(*ENDPOINT_NAMES, strict=True)]
    ends = given if any(given) or not all(usual) else usual
    weight = table.lookup(table.options.weight or "weight")
    spare = table.others(*ends, weight)[int(table.has_index) :]
    if len(spare) < ends.count(None) or (ends[0] and ends[0] == ends[1]):
        raise table.source.error("a graph needs two columns of nodes")
    return [name or spare.pop(0) for name in ends]


def _weight_column(table: Table, ends: list[str]) -> str | None:
    if table.options.weight:
        return table.find(table.options.weight)
    if named := table.lookup("weight", "distance", "length", "cost"):
        return named
    if table.others(*ends) == ["3"]:
        return "3"
    if numeric := [name for name in table.others(*ends) if table.is_numeric(name)]:
        table.source.note(f"to weigh the edges, pass --weight with one of: {listed(numeric)}")
    return None


def _edges(table: Table, ends: list[str], weight: str | None) -> pl.DataFrame:
    sources, targets = table.keys(*ends, optional=ends[1])
    edges = pl.DataFrame({"source": sources, "target": targets})
    if weight is None:
        return edges
    weights = table.numbers(weight, optional=targets.is_null())
    table.refuse(targets.is_null() & weights.is_not_null(), ends[1], "but the row has a weight")
    table.refuse(weights < 0, weight, "but a weight cannot be negative")
    return edges.with_columns(weight=weights)


def read_dimacs(source: Source, options: Options) -> FileGraph:
    source.understood["format"] = "DIMACS"
    lines = source.numbered_lines().filter(~pl.col("text").str.starts_with("c"))
    problem = _DIMACS_PROBLEM.fullmatch(lines["text"][0]) if len(lines) else None
    if problem is None:
        source.refuse_lines(lines, "expected `p sp NODES ARCS`")
        raise source.error("there is no line `p sp NODES ARCS`")
    node_count, arc_count = map(int, problem.groups())
    source.check_size(node_count, "nodes")
    lines = lines.slice(1)
    arcs = lines["text"].str.extract_groups(_DIMACS_ARC).struct.unnest()
    source.refuse_lines(lines.filter(arcs["source"].is_null()), "expected `a FROM TO WEIGHT`")
    if len(arcs) != arc_count:
        raise source.error(f"it declares {arc_count:,} arcs but has {len(arcs):,}")
    for end in "source", "target":
        arcs = arcs.with_columns(arcs[end].cast(pl.Int64, strict=False))
        unknown = ~arcs[end].is_between(1, node_count).fill_null(False)
        source.refuse_lines(lines.filter(unknown), f"nodes run from 1 to {node_count}")
    table = Table(source, options, arcs, lines["number"].item)
    nodes = pl.int_range(1, node_count + 1, eager=True)
    return FileGraph(_edges(table, ["source", "target"], "weight"), True, nodes)


def read_graphml(source: Source, options: Options) -> FileGraph:
    import networkx as nx

    def node_name(name: str | None) -> str:
        if name is None:
            raise ValueError("a node has no id, or an edge has no source or target")
        return name

    source.understood["format"] = "GraphML"
    reader = nx.readwrite.graphml.GraphMLReader(node_name, force_multigraph=True)
    failures = nx.NetworkXError, ParseError, *_NETWORKX_FAILURES
    with source.parsing("GraphML", *failures), warnings.catch_warnings(action="ignore"):
        graphs = list(reader(string=source.data))
    if len(graphs) != 1:
        raise source.error(f"expected one graph in the GraphML namespace, found {len(graphs)}")
    graph = graphs[0]
    return _of_networkx(source, options, graph, list(graph), graph.graph["edge_default"])


def read_gml(source: Source, options: Options) -> FileGraph:
    import networkx as nx

    source.understood["format"] = "GML"
    # NetworkX refuses parallel edges unless the file announces them, which few files do.
    text = _GML_START.sub(r"\g<0> multigraph 1 ", source.data.decode())
    with source.parsing("GML", nx.NetworkXError, *_NETWORKX_FAILURES):
        graph = nx.parse_gml(text, label=None)
    labels = [str(label) for _, label in graph.nodes(data="label") if label is not None]
    by_label = len(set(labels)) == len(graph)
    source.understood["nodes named by"] = "label" if by_label else "id"
    return _of_networkx(source, options, graph, labels if by_label else list(map(str, graph)), {})


def _of_networkx(
    source: Source, options: Options, graph: Any, names: list[str], defaults: dict[str, Any]
) -> FileGraph:
    nodes = as_keys(pl.Series(names, dtype=pl.String))
    key = dict(zip(graph, nodes, strict=True))
    found = [(key[u], key[v], defaults | data) for u, v, data in graph.edges(data=True)]
    weight = _weight_attribute(source, options, {name for *_, data in found for name in data})
    weights = [data.get(weight) for *_, data in found]
    if weight and None in weights:
        source.note(f"{weights.count(None):,} edges have no {quote(weight)}, and weigh 1")
    columns = {
        "source": pl.Series([edge[0] for edge in found], dtype=nodes.dtype),
        "target": pl.Series([edge[1] for edge in found], dtype=nodes.dtype),
        "weight": pl.Series(["1" if w is None else str(w) for w in weights], dtype=pl.String),
    }

    def place_of(row: int) -> str:
        return f"edge from {quote(found[row][0])} to {quote(found[row][1])}"

    table = Table(source, options, pl.DataFrame(columns), place_of)
    edges = _edges(table, ["source", "target"], weight and "weight")
    return FileGraph(edges, graph.is_directed(), nodes)


def _weight_attribute(source: Source, options: Options, attributes: set[str]) -> str | None:
    by_lower = {name.lower(): name for name in attributes}
    wanted = [options.weight.lower()] if options.weight else ["weight", "value"]
    weight = next((by_lower[name] for name in wanted if name in by_lower), None)
    if options.weight and not weight:
        have = listed(sorted(attributes)) or "none"
        raise source.error(f"no edge has {quote(options.weight)}; their attributes are: {have}")
    source.understood["weight"] = weight or "none, so each edge is 1"
    return weight
