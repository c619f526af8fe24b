"""One immutable version of a graph."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import NotFound, quote
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import KeyIndex, Keys
from nearwise_server.core.limits import check_limit
from nearwise_server.graphs.adjacency import Adjacency, Arcs, Edges, Nodes, concatenate_edges
from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.traversal.scratch import Scratch, ScratchPool

# Arcs are numbered in 32 bits, with room for both directions and for edits.
MOST_EDGES = MOST_NODES = 500_000_000


class IndexState(StrEnum):
    PENDING = auto()
    BUILDING = auto()
    READY = auto()
    OVER_BUDGET = auto()
    DISABLED = auto()


@dataclass
class Index:
    """The one part of a version that is filled in later.

    An edit makes a version with an empty index, so labels cannot outlive the edges they describe.
    """

    budget: int
    state: IndexState = IndexState.PENDING
    labels: Labels | None = None
    build_seconds: float = 0.0
    requested: bool = False

    def __post_init__(self) -> None:
        if not self.budget:
            self.state = IndexState.DISABLED

    @property
    def memory_bytes(self) -> int:
        return self.labels.memory_bytes if self.labels else 0

    def fill(self, labels: Labels, build_seconds: float) -> None:
        self.labels, self.build_seconds, self.state = labels, build_seconds, IndexState.READY


@dataclass(frozen=True, eq=False)
class Graph:
    """Holds one edge a pair of nodes. An undirected edge is an arc each way."""

    directed: bool
    index: Index
    nodes: KeyIndex = field(default_factory=lambda: KeyIndex("node"))
    forward: Adjacency = field(default_factory=Adjacency.empty)
    backward: Adjacency = field(default_factory=Adjacency.empty)  # `forward`, if undirected.
    edge_count: int = 0
    weighted_count: int = 0  # How many edges have a weight other than 1.
    _scratch: ScratchPool = field(default_factory=ScratchPool)

    @property
    def sides(self) -> list[Adjacency]:
        return [self.forward, self.backward] if self.directed else [self.forward]

    @property
    def arc_count(self) -> int:
        """At least the number of arcs of one side."""
        return self.edge_count * (1 if self.directed else 2)

    @property
    def memory_bytes(self) -> int:
        return sum(side.memory_bytes for side in self.sides) + self.index.memory_bytes

    def arcs(self, reverse: bool = False) -> tuple[Arcs, Arcs]:
        """Returns the arcs of a search, and those that lead back."""
        both = self.forward.arcs, self.backward.arcs
        return (both[1], both[0]) if reverse else both

    def scratch(self) -> AbstractContextManager[Scratch]:
        return self._scratch.lend(len(self.nodes), self.arc_count)

    def find(self, keys: Keys, field: str) -> Nodes:
        """Returns the codes of nodes that must exist. `field` names them in the refusal."""
        codes = self.nodes.find(keys)
        if len(codes) and codes.min() == ABSENT:
            raise NotFound(f"{field}: node {quote(keys[codes.argmin()])} is not in the graph")
        return codes.view(np.uint32)

    def edges(self) -> Edges:
        arcs = self.forward.listed()
        return arcs if self.directed else arcs.at(np.flatnonzero(arcs.sources <= arcs.targets))

    def edited(self, new_nodes: Keys, edges: Edges) -> Graph:
        """Returns the version with more nodes, and with new weights on some distinct edges."""
        if not len(new_nodes) and not len(edges.sources):
            return self
        before = self.forward.weights_of(edges)
        edge_count = self.edge_count + _present(edges.weights) - _present(before)
        node_count = len(self.nodes) + len(new_nodes)
        check_limit("the number of edges", edge_count, MOST_EDGES)
        check_limit("the number of nodes", node_count, MOST_NODES)
        if self.directed:
            forward = self.forward.edited(node_count, edges)
            backward = self.backward.edited(node_count, edges.flipped())
        else:
            mirrored = edges.flipped().at(np.flatnonzero(edges.sources != edges.targets))
            forward = backward = self.forward.edited(
                node_count, concatenate_edges([edges, mirrored])
            )
        return replace(
            self,
            index=Index(self.index.budget),
            nodes=self.nodes.extended(new_nodes),
            forward=forward,
            backward=backward,
            edge_count=edge_count,
            weighted_count=self.weighted_count + _weighted(edges.weights) - _weighted(before),
        )


def _present(weights: Floats) -> int:
    return int(np.count_nonzero(weights < np.inf))


def _weighted(weights: Floats) -> int:
    return _present(weights) - int(np.count_nonzero(weights == 1))
