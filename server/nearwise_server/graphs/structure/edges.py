"""Lists of edges between node codes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwise_server.core.arrays import Bools, Floats, Ints

# Node codes are unsigned here, which spares compiled code a test on every array access.
Nodes = NDArray[np.uint32]


class Edges(NamedTuple):
    """Edges or arcs between node codes. In an edit, an infinite weight means removal."""

    sources: Nodes
    targets: Nodes
    weights: Floats

    def at(self, positions: Ints | Bools | slice) -> Edges:
        return Edges(self.sources[positions], self.targets[positions], self.weights[positions])

    def flipped(self) -> Edges:
        return Edges(self.targets, self.sources, self.weights)

    def both_ways(self) -> Edges:
        """Returns the arcs of undirected edges. A loop is one arc."""
        return concatenate_edges([self, self.flipped().at(self.sources != self.targets)])

    def removed(self) -> Edges:
        """Returns the edit that removes these edges."""
        return self._replace(weights=np.full(len(self.weights), np.inf))

    def pair_codes(self) -> Ints:
        """Returns one number an edge, which orders edges by source and then by target."""
        return self.sources.astype(np.int64) << 32 | self.targets

    def order(self) -> Ints:
        """Returns the positions of the edges by source, and then by target."""
        place_bits, node_bits = (
            len(self.sources).bit_length(),
            int(self.targets.max(initial=0)).bit_length(),
        )
        if int(self.sources.max(initial=0)).bit_length() + node_bits + place_bits > 63:
            return self.pair_codes().argsort()
        # Sorting numbers that carry their positions is several times faster than `argsort`.
        codes = (self.sources.astype(np.int64) << node_bits | self.targets) << place_bits
        order: Ints = np.sort(codes | np.arange(len(codes))) & ((1 << place_bits) - 1)
        return order

    def lightest(self) -> Edges:
        """Keeps the lightest of parallel edges."""
        order, firsts = self._parallel_groups()
        weights = np.minimum.reduceat(self.weights[order], firsts)
        return self.at(order[firsts])._replace(weights=weights)

    def latest(self) -> Edges:
        """Keeps the last of parallel edges."""
        return self.at(np.maximum.reduceat(*self._parallel_groups()))

    def _parallel_groups(self) -> tuple[Ints, Ints]:
        """Returns an order in which parallel edges are together, and where each group starts."""
        order = self.order()
        return order, np.flatnonzero(np.diff(self.pair_codes()[order], prepend=-1))


NO_NODES: Nodes = np.empty(0, np.uint32)
NO_EDGES = Edges(NO_NODES, NO_NODES, np.empty(0))


def concatenate_edges(parts: list[Edges]) -> Edges:
    return Edges(*map(np.concatenate, zip(NO_EDGES, *parts, strict=True)))
