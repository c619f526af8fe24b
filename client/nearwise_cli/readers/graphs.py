"""Reads the formats that list a graph a line at a time: DIMACS, Pajek, and NetworkX's lists."""

import ast
import functools
import re
import shlex
import warnings
from typing import Any

import polars as pl

from nearwise_cli.readers.attributed import Edge, graph_of_edges
from nearwise_cli.readers.edges import Header, edges_of_table
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table

_DIMACS_PROBLEM = re.compile(r"p\s+(sp|edges?|col)\s+([0-9]{1,18})\s+([0-9]{1,18})")
_DIMACS_ARC = r"^a\s+(?<source>\S+)\s+(?<target>\S+)\s+(?<weight>\S+)$"
_DIMACS_EDGE = r"^e\s+(?<source>\S+)\s+(?<target>\S+)(?:\s+(?<weight>\S+))?$"
_EDGE_LINES = [
    re.compile(rf"([^{gap}]+){gap}([^{gap}]+){gap}(\{{.*\}})") for gap in ("\t", " ", ",", ";")
]
_ENDS = "source", "target"


def read_dimacs(source: Source, options: Options) -> FileGraph:
    source.understood["format"] = "DIMACS"
    lines = source.numbered_lines().filter(~pl.col("text").str.starts_with("c"))
    problem = _DIMACS_PROBLEM.fullmatch(lines["text"][0]) if len(lines) else None
    if problem is None:
        source.refuse_lines(lines, "expected `p sp NODES ARCS` or `p edge NODES EDGES`")
        raise source.error("there is no line `p sp NODES ARCS`")
    directed, node_count, count = problem[1] == "sp", int(problem[2]), int(problem[3])
    source.check_size(node_count, "nodes")
    lines = lines.slice(1)
    arcs = lines["text"].str.extract_groups(_DIMACS_ARC if directed else _DIMACS_EDGE)
    edges, form = arcs.struct.unnest(), "a FROM TO WEIGHT" if directed else "e NODE NODE"
    source.refuse_lines(lines.filter(edges["source"].is_null()), f"expected `{form}`")
    if len(edges) != count:
        raise source.error(f"it declares {count:,} arcs but has {len(edges):,}")
    for end in _ENDS:
        edges = edges.with_columns(edges[end].cast(pl.Int64, strict=False))
        unknown = ~edges[end].is_between(1, node_count).fill_null(False)
        source.refuse_lines(lines.filter(unknown), f"nodes run from 1 to {node_count}")
    edges = edges if edges["weight"].count() else edges.drop("weight")
    table = Table(source, options, edges, lines["number"].item)
    return edges_of_table(
        table, Header(directed), pl.int_range(1, node_count + 1, eager=True), _ENDS
    )


def _content_lines(source: Source, comment: str) -> list[tuple[Any, ...]]:
    return source.numbered_lines().filter(~pl.col("text").str.starts_with(comment)).rows()


def read_edge_list(source: Source, options: Options) -> FileGraph:
    source.understood["format"] = "an edge list with attributes, as NetworkX writes"
    edges, attributes = [], functools.cache(_attributes)
    # Python warns of odd escapes as it parses.
    with warnings.catch_warnings(action="ignore"):
        for number, text in _content_lines(source, "#"):
            match = next(filter(None, (form.fullmatch(text) for form in _EDGE_LINES)), None)
            if not match or (data := attributes(match[3])) is None:
                cause = "expected `NODE NODE {ATTRIBUTES}`, with no space in a node's name"
                raise source.error(cause, number)
            edges.append(Edge(match[1], match[2], data, number))
    return graph_of_edges(source, options, {}, edges, None)


def _attributes(text: str) -> dict[str, str] | None:
    """Reads a dict as Python prints it, without running it. `np.float64(2.5)` is 2.5."""

    def written(node: ast.expr | None) -> str:
        if isinstance(node, ast.Call) and len(node.args) == 1:
            return written(node.args[0])
        return (
            str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node or ast.Pass())
        )

    try:
        parsed = ast.parse(re.sub(r"(?<=: )<[^<>]*>(?=[,}])", "None", text), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(parsed, ast.Dict):
        return None
    return dict(zip(map(written, parsed.keys), map(written, parsed.values), strict=True))


def read_adjacency_list(source: Source, options: Options) -> FileGraph:
    source.understood["format"] = "an adjacency list"
    nodes: dict[str, dict[str, str]] = {}
    edges = []
    for number, text in _content_lines(source, "#"):
        node, *neighbours = text.split()
        nodes[node] = {}
        edges += [Edge(node, neighbour, {}, number) for neighbour in neighbours]
    return graph_of_edges(source, options, nodes, edges, None)


def read_pajek(source: Source, options: Options) -> FileGraph:
    """NetworkX's reader would weigh 1 an edge whose weight it cannot read."""
    source.understood["format"] = "Pajek"
    nodes: dict[str, dict[str, str]] = {}
    edges, section = [], ""
    for number, text in _content_lines(source, "%"):
        try:
            first, *rest = shlex.split(text) if '"' in text else text.split()
        except ValueError:
            raise source.error("a quote is not closed", number) from None
        if first.startswith("*"):
            section = first.lower()
            if section == "*vertices" and rest and re.fullmatch("[0-9]{1,18}", rest[0]):
                source.check_size(int(rest[0]), "nodes")
                nodes = {str(node): {} for node in range(1, int(rest[0]) + 1)}
        elif section == "*vertices":
            nodes[first] = {"label": rest[0]} if rest else {}
        elif section in ("*arcs", "*edges") and rest:
            data = dict(zip(["weight"], rest[1:], strict=False))
            edges.append(Edge(first, rest[0], data, number, directed=section == "*arcs"))
        else:
            raise source.error("expected a line of *Vertices, *Arcs or *Edges", number)
    return graph_of_edges(source, options, nodes, edges, False, named_by="label")
