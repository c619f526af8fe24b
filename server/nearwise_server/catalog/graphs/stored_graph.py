"""Graphs in the catalog.

The log holds results and not operations, so replaying it is keeping each edge's last weight.
Nodes are numbered in the order in which they were logged, and are never removed or renumbered.
This is the stored format:

    settings   directed, index_budget_bytes
    nodes      nodes, which take the next numbers
    edges      sources and targets by number, and weights unless all are 1; infinity removes an
               edge, and an undirected edge has the smaller number as its source
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk, Edit, Kind, Settings
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.keys import NO_KEYS, Keys, are_strings
from nearwise_server.core.parallel import spans
from nearwise_server.graphs.adjacency import NO_EDGES, Edges
from nearwise_server.graphs.edits import Change, EdgeList, Operation, combined, plan
from nearwise_server.graphs.graph import Graph, Index
from nearwise_server.graphs.queries import Router

DEFAULT_INDEX_BUDGET = 1 << 30

_EDGE_BYTES, _NODE_BYTES = 16, 8


@dataclass(frozen=True)
class StoredGraph:
    graph: Graph

    @property
    def stored_bytes(self) -> int:
        return self.graph.nodes.key_bytes + _EDGE_BYTES * self.graph.edge_count

    @property
    def memory_bytes(self) -> int:
        return self.graph.nodes.key_bytes + self.graph.memory_bytes

    def checkpoint(self) -> Iterable[Chunk]:
        return _chunks(Change(self.graph.nodes.keys, self.graph.edges()))

    def advanced(self, chunks: Iterable[Chunk]) -> StoredGraph:
        changes = list(map(_change_of, chunks))
        return StoredGraph(self.graph.edited(*combined(changes))) if changes else self

    def edit(self, operation: Operation, given: EdgeList) -> Edit[StoredGraph]:
        change, count = plan(self.graph, operation, given)
        return Edit(StoredGraph(self.graph.edited(*change)), _chunks(change), count)


def _chunks(change: Change) -> Iterator[Chunk]:
    nodes = change.nodes
    lengths = np.fromiter(map(len, nodes), int) if are_strings(nodes) else np.zeros(len(nodes), int)
    for start, stop in cut_by_size(lengths + _NODE_BYTES, CHUNK_BYTES):
        yield {"nodes": nodes[start:stop]}
    for span in spans(len(change.edges.sources), CHUNK_BYTES // _EDGE_BYTES):
        chunk = change.edges.at(slice(*span))._asdict()
        if (chunk["weights"] == 1).all():
            del chunk["weights"]
        yield chunk


def _change_of(chunk: dict[str, Any]) -> Change:
    if "nodes" in chunk:
        return Change(chunk["nodes"], NO_EDGES)
    weights = chunk["weights"] if "weights" in chunk else np.ones(len(chunk["sources"]))
    return Change(NO_KEYS, Edges(chunk["sources"], chunk["targets"], weights))


def _restore(settings: Settings, chunks: Iterable[Chunk]) -> StoredGraph:
    empty = Graph(settings["directed"], Index(settings["index_budget_bytes"]))
    return StoredGraph(empty).advanced(chunks)


GRAPH = Kind("graph", _restore)


def nodes_within(
    catalog: Catalog, name: str, source: Keys, radius: float, hops: bool, min_revision: int
) -> Keys:
    """Returns the nodes within a distance of one node, that node included."""
    graph = catalog.read(GRAPH, name, min_revision).state.graph
    found = Router.of(graph, hops).within(graph.find(source, "the `source` of `within`"), radius)
    return graph.nodes.keys[found]
