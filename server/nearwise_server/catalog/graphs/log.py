"""A graph's log: writing changes as chunks, and checking and replaying them.

The log holds results and not operations, so replaying it is keeping each edge's last weight.
Nodes are numbered in the order in which they were logged. The settings are `directed` and
`index_budget_bytes`, and a chunk has one of these sets of fields:

    nodes                       new nodes, which take the next numbers
    sources, targets, weights   edges by number, without `weights` if all are 1; infinity removes
                                an edge, and an undirected edge's source is the smaller number
    removed_nodes               nodes that have no edges left, and keep their numbers (format 2)
    restored_nodes              removed nodes that are added again (format 2)
    renumber                    empty: removed nodes are forgotten, and the others close up, in
                                the same order (format 2)

A backup is a log too, and may come from anywhere. Kernels check no bounds, so every chunk is
checked here.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nearwise_server.catalog.replay_batches import in_runs
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk, Settings
from nearwise_server.core.arrays import Array, cut_by_size
from nearwise_server.core.errors import Damaged, InvalidInput, quote
from nearwise_server.core.keys import Keys, are_strings
from nearwise_server.core.limits import KEY_CHARACTERS
from nearwise_server.core.parallel import spans
from nearwise_server.graphs.edits import combined
from nearwise_server.graphs.graph import Graph, GraphChange
from nearwise_server.graphs.structure.edges import Edges, Nodes

EDGE_BYTES, _NODE_BYTES = 16, 8
RENUMBER: Chunk = {"renumber": b""}

_NODE_LISTS = ("removed_nodes", "restored_nodes")


def chunks_of(change: GraphChange) -> Iterator[Chunk]:
    nodes = change.nodes
    lengths = np.fromiter(map(len, nodes), int) if are_strings(nodes) else np.zeros(len(nodes), int)
    for start, stop in cut_by_size(lengths + _NODE_BYTES, CHUNK_BYTES):
        yield {"nodes": nodes[start:stop]}
    for span in spans(len(change.edges.sources), CHUNK_BYTES // EDGE_BYTES):
        chunk = change.edges.at(slice(*span))._asdict()
        if (chunk["weights"] == 1).all():
            del chunk["weights"]
        yield chunk
    for field in _NODE_LISTS:
        codes = getattr(change, field)
        for start, stop in spans(len(codes), CHUNK_BYTES // _NODE_BYTES):
            yield {field: codes[start:stop]}


def empty_graph(settings: Settings) -> Graph:
    directed, budget = settings.get("directed"), settings.get("index_budget_bytes")
    if not isinstance(directed, bool) or type(budget) is not int or not 0 <= budget < 2**63:
        raise _damaged(f"has the settings {quote(settings)}")
    return Graph.empty(directed, budget)


def replayed(graph: Graph, chunks: Iterable[Chunk]) -> Graph:
    """Returns the version after some chunks, or raises `Damaged`."""
    for run in in_runs(chunks):
        changes: list[GraphChange] = []
        node_count = len(graph.nodes)
        for chunk in run:
            if chunk.keys() == RENUMBER.keys():
                graph, changes = _whole(_applied(graph, changes)).renumbered(), []
                node_count = len(graph.nodes)
            else:
                changes.append(_change_of(chunk, node_count, graph.directed))
                node_count += len(changes[-1].nodes)
        graph = _applied(graph, changes)
    return _whole(graph)


def _applied(graph: Graph, changes: list[GraphChange]) -> Graph:
    if not changes:
        return graph
    try:
        change = combined(changes)
        _, unknown = graph.nodes.assign(change.nodes)
    except InvalidInput as error:
        raise _damaged("has both strings and integers as nodes") from error
    if len(unknown) != len(change.nodes):
        raise _damaged("adds a node twice")
    return graph.edited(change)


def _whole(graph: Graph) -> Graph:
    """Checks what holds only between writes."""
    if any(side.bounds_of(graph.removed)[1].any() for side in graph.network.sides):
        raise _damaged("has an edge to a removed node")
    return graph


def _change_of(chunk: Chunk, node_count: int, directed: bool) -> GraphChange:
    if chunk.keys() == {"nodes"}:
        return GraphChange(nodes=_keys(chunk))
    if chunk.keys() == {"removed_nodes"}:
        return GraphChange(removed_nodes=_codes(chunk, "removed_nodes", node_count))
    if chunk.keys() == {"restored_nodes"}:
        return GraphChange(restored_nodes=_codes(chunk, "restored_nodes", node_count))
    if chunk.keys() - {"weights"} != {"sources", "targets"}:
        raise _damaged(f"has a chunk with the fields {quote(sorted(chunk))}")
    sources, targets = _codes(chunk, "sources", node_count), _codes(chunk, "targets", node_count)
    weights = _array(chunk, "weights", np.float64) if "weights" in chunk else np.ones(len(sources))
    if not len(sources) == len(targets) == len(weights):
        raise _damaged("has columns of edges whose lengths differ")
    if not (weights >= 0).all():
        raise _damaged("has a weight that is negative or NaN")
    if not directed and (sources > targets).any():
        raise _damaged("has an undirected edge whose ends are out of order")
    return GraphChange(edges=Edges(sources, targets, weights + 0.0))


def _keys(chunk: Chunk) -> Keys:
    keys = _array(chunk, "nodes", np.int64, object)
    if are_strings(keys) and len(keys):
        strings = keys.tolist()
        try:
            "".join(strings).encode()
        except (TypeError, UnicodeError) as error:
            raise _damaged("has a node that is neither an integer nor text") from error
        if max(map(len, strings)) > KEY_CHARACTERS:
            raise _damaged(f"has a node longer than {KEY_CHARACTERS:,} characters")
    return keys


def _codes(chunk: Chunk, field: str, node_count: int) -> Nodes:
    codes = _array(chunk, field, np.uint32)
    if (codes >= node_count).any():
        raise _damaged(f"names node number {codes.max()} in `{field}`, but has {node_count} nodes")
    return codes


def _array(chunk: Chunk, field: str, *types: Any) -> Array:
    value = chunk[field]
    if not isinstance(value, np.ndarray) or value.ndim != 1 or value.dtype not in types:
        raise _damaged(f"has `{field}` of the wrong type")
    return value


def _damaged(fault: str) -> Damaged:
    return Damaged(f"a graph's log {fault}")
