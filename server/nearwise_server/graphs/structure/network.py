"""One immutable version of a graph's edges, without the nodes' names."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.limits import GRAPH_EDGES, GRAPH_NODES, check_limit
from nearwise_server.graphs.structure.adjacency import Adjacency, Arcs
from nearwise_server.graphs.structure.edges import NO_EDGES, Edges, Nodes, concatenate_edges

_LARGEST_EXACT_SUM = 2.0**53


@dataclass(frozen=True, eq=False)
class Network:
    """Holds one edge a pair of nodes.

    An undirected edge is an arc each way, and is listed with the lower code as its source.
    """

    directed: bool
    forward: Adjacency = field(default_factory=Adjacency.empty)
    backward: Adjacency = field(default_factory=Adjacency.empty)  # `forward`, if undirected.
    edge_count: int = 0
    weighted_count: int = 0  # How many edges have a weight other than 1.
    fractional_count: int = 0  # How many have one that is not an integer.
    heaviest: float = 0.0  # No edge weighs more.
    lengthenings: int = 0  # How many edits so far have removed an edge or raised a weight.

    @property
    def node_count(self) -> int:
        return self.forward.node_count

    @property
    def sides(self) -> list[Adjacency]:
        """Side 0 looks along the edges, and side 1, which an undirected graph lacks, against."""
        return [self.forward, self.backward] if self.directed else [self.forward]

    @property
    def arc_count(self) -> int:
        """At least the number of arcs of one side."""
        return self.edge_count * (1 if self.directed else 2)

    @property
    def memory_bytes(self) -> int:
        return sum(side.memory_bytes for side in self.sides)

    @property
    def sums_are_exact(self) -> bool:
        """Whether a path's length is the same in whatever order its weights are added."""
        return not self.fractional_count and self.heaviest * self.node_count < _LARGEST_EXACT_SUM

    def arcs(self, reverse: bool = False) -> tuple[Arcs, Arcs]:
        """Returns the arcs of a search, and those that lead back."""
        both = self.forward.arcs, self.backward.arcs
        return (both[1], both[0]) if reverse else both

    def edges(self) -> Edges:
        arcs = self.forward.listed()
        return arcs if self.directed else arcs.at(arcs.sources <= arcs.targets)

    def edges_touching(self, nodes: Nodes) -> Edges:
        """Returns each edge that has one of these nodes as an end, once."""
        arcs = concatenate_edges(
            [self.forward.listed(nodes), self.backward.listed(nodes).flipped()]
        )
        return (arcs if self.directed else arcs.at(arcs.sources <= arcs.targets)).latest()

    def changes_since(self, older: Network) -> Edges:
        """Returns the edit that turns an older version into this one."""
        if older is self:
            return NO_EDGES
        now, before = self.edges(), older.edges()
        changed = now.at(older.forward.weights_of(now) != now.weights)
        gone = before.at(self.forward.weights_of(before) == np.inf)
        return concatenate_edges([changed, gone.removed()])

    def edited(self, node_count: int, edges: Edges) -> Network:
        """Returns the version with so many nodes, and with new weights on some distinct edges."""
        before = self.forward.weights_of(edges)
        old, new = _present(before), _present(edges.weights)
        edge_count = self.edge_count + len(new) - len(old)
        check_limit("the number of edges", edge_count, GRAPH_EDGES)
        check_limit("the number of nodes", node_count, GRAPH_NODES)
        if self.directed:
            forward = self.forward.edited(node_count, edges)
            backward = self.backward.edited(node_count, edges.flipped())
        else:
            forward = backward = self.forward.edited(node_count, edges.both_ways())
        return Network(
            self.directed,
            forward,
            backward,
            edge_count,
            self.weighted_count + _weighted(new) - _weighted(old),
            self.fractional_count + _fractional(new) - _fractional(old),
            float(new.max(initial=self.heaviest)),
            self.lengthenings + bool((edges.weights > before).any()),
        )


def _present(weights: Floats) -> Floats:
    return weights[weights < np.inf]


def _weighted(weights: Floats) -> int:
    return int(np.count_nonzero(weights != 1))


def _fractional(weights: Floats) -> int:
    return int(np.count_nonzero(weights != np.trunc(weights)))
