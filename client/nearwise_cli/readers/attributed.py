"""Reads the formats whose nodes and edges have attributes: GraphML, GEXF, GML and node-link JSON.

Attributes stay text until one is needed, so an odd value in an unused one does no harm.
"""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import polars as pl

from nearwise_cli.readers.cells import as_keys
from nearwise_cli.readers.edges import Header, edges_of_table
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.results import FileGraph
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.wording import quote

_GML_TOKEN = re.compile(r'#.*|"[^"]*"|[\[\]]|[^\s\[\]]+')
# No attribute can have these names, so none is taken for an end.
_ENDS = "\0source", "\0target"

Attributes = dict[str, Any]


class Edge(NamedTuple):
    source: str | None
    target: str | None
    attributes: Attributes
    line: int | None = None
    directed: bool | None = None  # None for an edge that is as its graph's are.


def graph_of_edges(
    source: Source,
    options: Options,
    nodes: dict[str, Attributes],
    edges: list[Edge],
    directed: bool | None,
    named_by: str | None = None,
) -> FileGraph:
    """`named_by` is the attribute that names the nodes, if each has its own."""
    if None in nodes or any(edge.source is None or edge.target is None for edge in edges):
        raise source.error("a node has no id, or an edge has no source or target")
    nodes = {str(end): {} for edge in edges for end in edge[:2]} | nodes
    names = as_keys(pl.Series(_node_names(source, options, nodes, named_by), dtype=pl.String))
    key = dict(zip(nodes, names, strict=True))
    ways = {directed if edge.directed is None else edge.directed for edge in edges}
    if len(ways) > 1:
        edges = edges + [
            edge._replace(source=edge.target, target=edge.source)
            for edge in edges
            if not (directed if edge.directed is None else edge.directed)
        ]
    directed = True if len(ways) > 1 else next(iter(ways), directed)
    ends = [[key[str(edge[side])] for edge in edges] for side in (0, 1)]
    columns = {
        name: pl.Series(end, dtype=names.dtype) for name, end in zip(_ENDS, ends, strict=True)
    }
    attributes = dict.fromkeys(name for edge in edges for name in edge.attributes)
    source.check_size(len(attributes) * len(edges), "attributes")
    for name in attributes:
        values = (edge.attributes.get(name) for edge in edges)
        columns[name] = pl.Series([(v or "").strip() or None for v in values], dtype=pl.String)

    def place_of(row: int) -> int | str:
        return edges[row].line or f"edge from {quote(ends[0][row])} to {quote(ends[1][row])}"

    frame = pl.DataFrame({n: c for n, c in columns.items() if n in _ENDS or c.count()})
    table = Table(source, replace(options, graph=True, decimal="."), frame, place_of)
    return edges_of_table(table, Header(directed), names, _ENDS)


def _node_names(
    source: Source, options: Options, nodes: dict[str, Attributes], named_by: str | None
) -> list[str]:
    def distinct(attribute: str) -> list[str]:
        names = [each.get(attribute) for each in nodes.values()]
        is_name = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
        return list(map(str, names)) if is_name else []

    attribute = options.id or named_by or "id"
    names = [] if attribute == "id" else distinct(attribute)
    if options.id not in (None, "id") and not names:
        raise source.error(f"not every node has its own {quote(attribute)}")
    source.understood["nodes named by"] = attribute if names else "id"
    for other in () if names or options.id else filter(distinct, ("name", "label")):
        source.note(f"--id {other} would name the nodes by that attribute")
    return names or list(nodes)


def _parse_xml(source: Source, form: str) -> tuple[Element, Element]:
    """Returns the root and its one graph, with namespaces left off the tags."""
    source.understood["format"] = form
    with source.parsing(form, ElementTree.ParseError, LookupError, ValueError):
        root = ElementTree.fromstring(source.data)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if len(graphs := root.findall("graph")) != 1:
        raise source.error(f"expected one graph, found {len(graphs)}")
    if root.find(".//hyperedge") is not None:
        raise source.error("it has hyperedges, which join more than two nodes")
    return root, graphs[0]


def read_graphml(source: Source, options: Options) -> FileGraph:
    root, top = _parse_xml(source, "GraphML")
    keys = root.findall("key")
    names = {key.get("id"): key.get("attr.name", key.get("id", "")) for key in keys}

    def attributes(element: Element) -> Attributes:
        own = {names.get(each.get("key"), ""): each.text for each in element.findall("data")}
        return defaults[element.tag] | own

    defaults = {
        tag: {
            names[key.get("id")]: key.findtext("default")
            for key in keys
            if key.get("for", "all") in (tag, "all")
        }
        for tag in ("node", "edge")
    }
    nodes: dict[Any, Attributes] = {node.get("id"): attributes(node) for node in top.iter("node")}
    edges = []
    for graph in top.iter("graph"):
        usual = graph.get("edgedefault", top.get("edgedefault")) == "directed"
        for edge in graph.findall("edge"):
            directed = edge.get("directed", str(usual)).strip().lower() in ("true", "1")
            edges.append(
                Edge(edge.get("source"), edge.get("target"), attributes(edge), None, directed)
            )
    return graph_of_edges(source, options, nodes, edges, top.get("edgedefault") == "directed")


def read_gexf(source: Source, options: Options) -> FileGraph:
    _, graph = _parse_xml(source, "GEXF")

    def attributes(tag: str) -> Iterator[tuple[Element, Attributes]]:
        keys = graph.findall(f"attributes[@class='{tag}']/attribute")
        titles = {key.get("id"): key.get("title", "") for key in keys}
        defaults = {key.get("title", ""): key.findtext("default") for key in keys}
        for element in graph.iter(tag):
            values = element.findall("attvalues/attvalue")
            own = {titles.get(each.get("for"), ""): each.get("value") for each in values}
            yield (
                element,
                defaults
                | own
                | {n: element.get(n) for n in ("label", "weight") if n in element.attrib},
            )

    nodes: dict[Any, Attributes] = {node.get("id"): data for node, data in attributes("node")}
    usual = graph.get("defaultedgetype", "undirected")
    edges = [
        Edge(
            edge.get("source"),
            edge.get("target"),
            data,
            None,
            edge.get("type", usual) == "directed",
        )
        for edge, data in attributes("edge")
    ]
    return graph_of_edges(source, options, nodes, edges, usual == "directed")


def _parse_gml(source: Source) -> list[tuple[str, Any]]:
    """Returns nested pairs of a key and a value. NetworkX's parser reads `5e-05` as 5."""
    text = source.data.decode()
    stack: list[list[tuple[str, Any]]] = [[]]
    key = None
    for match in _GML_TOKEN.finditer(text):
        token = match[0]
        if token.startswith("#"):
            continue
        if key is None and token == "]" and len(stack) > 1:
            stack.pop()
        elif key is None and re.fullmatch(r"[A-Za-z_]\w*", token):
            key = token
        elif key is None or token == "]":
            line = text.count("\n", 0, match.start()) + 1
            raise source.error(f"not valid GML: {quote(token)} is out of place", line)
        else:
            value: Any = [] if token == "[" else html.unescape(token.strip('"'))
            stack[-1].append((key, value))
            stack += [value] if token == "[" else []
            key = None
    if len(stack) > 1 or key:
        raise source.error("not valid GML: the file is cut short")
    return stack[0]


def read_gml(source: Source, options: Options) -> FileGraph:
    def blocks(pairs: list[tuple[str, Any]], name: str) -> list[list[tuple[str, Any]]]:
        return [value for key, value in pairs if key == name and isinstance(value, list)]

    def scalars(pairs: list[tuple[str, Any]]) -> Attributes:
        return {key: value for key, value in pairs if isinstance(value, str)}

    source.understood["format"] = "GML"
    if len(graphs := blocks(_parse_gml(source), "graph")) != 1:
        raise source.error(f"expected one graph, found {len(graphs)}")
    nodes: dict[Any, Attributes] = {n.get("id"): n for n in map(scalars, blocks(graphs[0], "node"))}
    edges = [
        Edge(each.pop("source", None), each.pop("target", None), each)
        for each in map(scalars, blocks(graphs[0], "edge"))
    ]
    for end in (end for edge in edges for end in edge[:2] if end and end not in nodes):
        raise source.error(f"an edge names the node {end}, which is not declared")
    directed = scalars(graphs[0]).get("directed") == "1"
    return graph_of_edges(source, options, nodes, edges, directed, named_by="label")


def is_node_link(document: Any) -> bool:
    def is_list(name: str) -> bool:
        return isinstance(document.get(name), list)

    return (
        isinstance(document, dict) and is_list("nodes") and (is_list("links") or is_list("edges"))
    )


def read_node_link(source: Source, options: Options, document: dict[str, Any]) -> FileGraph:
    def as_text(record: Any) -> Attributes:
        if not isinstance(record, dict):
            raise source.error(f"each node and edge must be an object, not {quote(record)}")
        return {
            k: v if v is None or isinstance(v, str) else json.dumps(v) for k, v in record.items()
        }

    source.understood["format"] = "node-link JSON"
    nodes = {n.get("id", str(i)): n for i, n in enumerate(map(as_text, document["nodes"]))}
    links = document["links"] if isinstance(document.get("links"), list) else document["edges"]
    edges = [Edge(e.pop("source", None), e.pop("target", None), e) for e in map(as_text, links)]
    directed = document.get("directed")
    with source.parsing("JSON", UnicodeError):
        return graph_of_edges(
            source, options, nodes, edges, directed is True if "directed" in document else None
        )
