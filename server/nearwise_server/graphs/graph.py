"""One immutable version of a graph: its named nodes, its edges and its distance index."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes
from nearwise_server.core.errors import NotFound, quote
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import NO_KEYS, KeyIndex, Keys
from nearwise_server.graphs.index.build_state import IndexSlot
from nearwise_server.graphs.structure.edges import NO_EDGES, NO_NODES, Edges, Nodes
from nearwise_server.graphs.structure.network import Network
from nearwise_server.graphs.traversal.scratch import Scratch, ScratchPool


class GraphChange(NamedTuple):
    """What one version has that the last did not."""

    nodes: Keys = NO_KEYS  # New nodes, which take the next codes in this order.
    edges: Edges = NO_EDGES  # Distinct, with their new weights, and listed as a `Network` does.
    removed_nodes: Nodes = NO_NODES  # `edges` removes all their edges.
    restored_nodes: Nodes = NO_NODES  # Removed earlier, and now added again.


@dataclass(frozen=True, eq=False)
class Graph:
    """A removed node keeps its code until `renumbered`, so that the index stays valid."""

    network: Network
    index: IndexSlot
    nodes: KeyIndex = field(default_factory=lambda: KeyIndex("node"))
    removed: Nodes = field(default_factory=lambda: NO_NODES)  # Ascending.
    _scratch: ScratchPool = field(default_factory=ScratchPool)

    @staticmethod
    def empty(directed: bool, index_budget: int) -> Graph:
        return Graph(Network(directed), IndexSlot(index_budget))

    @property
    def directed(self) -> bool:
        return self.network.directed

    @property
    def node_count(self) -> int:
        return len(self.nodes) - len(self.removed)

    @property
    def memory_bytes(self) -> int:
        return self.network.memory_bytes + self.index.memory_bytes

    def scratch(self) -> AbstractContextManager[Scratch]:
        return self._scratch.lend(len(self.nodes), self.network.arc_count)

    def live_nodes(self) -> Nodes:
        return np.delete(np.arange(len(self.nodes), dtype=np.uint32), self.removed)

    def codes_of(self, keys: Keys) -> Codes:
        """Returns each node's code, or ABSENT."""
        codes = self.nodes.find(keys)
        if len(self.removed):
            wanted = codes.view(np.uint32)
            nearest = self.removed.take(self.removed.searchsorted(wanted), mode="clip")
            codes[nearest == wanted] = ABSENT
        return codes

    def find(self, keys: Keys, field: str) -> Nodes:
        """Returns the codes of nodes that must exist. `field` names them in the refusal."""
        codes = self.codes_of(keys)
        if len(codes) and codes.min() == ABSENT:
            raise NotFound(f"{field}: node {quote(keys[codes.argmin()])} is not in the graph")
        return codes.view(np.uint32)

    def edited(self, change: GraphChange) -> Graph:
        graph = self
        if len(change.removed_nodes) or len(change.restored_nodes):
            kept = np.setdiff1d(self.removed, change.restored_nodes)
            graph = replace(graph, removed=np.union1d(kept, change.removed_nodes))
        if not len(change.nodes) and not len(change.edges.sources):
            return graph
        network = self.network.edited(len(self.nodes) + len(change.nodes), change.edges)
        index = self.index.after(network, change.edges)
        return replace(graph, network=network, index=index, nodes=self.nodes.extended(change.nodes))

    def renumbered(self) -> Graph:
        """Forgets the removed nodes, and closes the gaps that they leave among the codes."""
        live, edges = self.live_nodes(), self.network.edges()
        codes = np.empty(len(self.nodes), np.uint32)
        codes[live] = np.arange(len(live))
        edges = Edges(codes[edges.sources], codes[edges.targets], edges.weights)
        graph = Graph.empty(self.directed, self.index.budget)
        return graph.edited(GraphChange(self.nodes.keys[live], edges))
