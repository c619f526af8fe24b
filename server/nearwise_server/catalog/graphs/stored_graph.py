"""A graph as a state of the catalog."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.graphs.log import (
    EDGE_BYTES,
    RENUMBER,
    chunks_of,
    empty_graph,
    replayed,
)
from nearwise_server.catalog.state import Chunk, Edit, Kind, Settings
from nearwise_server.core.keys import Keys
from nearwise_server.graphs.edits import EdgeList, Operation, plan
from nearwise_server.graphs.graph import Graph, GraphChange
from nearwise_server.graphs.queries import Router

DEFAULT_INDEX_BUDGET = 1 << 30

# Renumbering costs a new index, so removed nodes are kept until they outnumber both the live ones
# and this.
_REMOVED_NODES_KEPT = 1000


@dataclass(frozen=True)
class StoredGraph:
    graph: Graph

    @property
    def stored_bytes(self) -> int:
        return self.graph.nodes.key_bytes + EDGE_BYTES * self.graph.network.edge_count

    @property
    def memory_bytes(self) -> int:
        return self.graph.nodes.memory_bytes + self.graph.memory_bytes

    def checkpoint(self) -> Iterable[Chunk]:
        graph = self.graph
        return chunks_of(GraphChange(graph.nodes.keys, graph.network.edges(), graph.removed))

    def advanced(self, chunks: Iterable[Chunk]) -> StoredGraph:
        return StoredGraph(replayed(self.graph, chunks))

    def edit(self, operation: Operation, given: EdgeList) -> Edit[StoredGraph]:
        change, count = plan(self.graph, operation, given)
        graph, chunks = self.graph.edited(change), chunks_of(change)
        if len(graph.removed) > max(graph.node_count, _REMOVED_NODES_KEPT):
            graph, chunks = graph.renumbered(), chain(chunks, [RENUMBER])
        return Edit(StoredGraph(graph), chunks, count)


def _restore(settings: Settings, chunks: Iterable[Chunk]) -> StoredGraph:
    return StoredGraph(replayed(empty_graph(settings), chunks))


GRAPH = Kind("graph", _restore)


def nodes_within(
    catalog: Catalog, name: str, source: Keys, radius: float, hops: bool, min_revision: int
) -> Keys:
    """Returns the nodes within a distance of one node, that node included."""
    graph = catalog.read(GRAPH, name, min_revision).state.graph
    found = Router.of(graph, hops).within(graph.find(source, "the `source` of `within`"), radius)
    return graph.nodes.keys[found]
