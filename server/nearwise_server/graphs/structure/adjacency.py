"""The arcs that leave each node, as compressed sparse rows (CSR) that an edit need not copy.

Rows of arcs, and pages that say where the rows are, lie in append-only pools that all versions
share. An edit appends new copies of the rows and pages that it touches, and copies only the short
list of pages. When a pool is full, the live rows move to new pools.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Floats, Ints, offsets_of
from nearwise_server.graphs.structure.edges import NO_EDGES, Edges, Nodes
from nearwise_server.jit.decorators import inline, kernel

_PAGE_BITS = 7
_PAGE_NODES = 1 << _PAGE_BITS
_SPARE_ARCS = 256


class Arcs(NamedTuple):
    """What a kernel needs to follow arcs. Each row is sorted by head."""

    pages: Nodes  # Where each page starts in `bounds`. The page at 0 has only empty rows.
    bounds: Nodes  # Each row's start and stop in `heads` and `weights`.
    heads: Nodes
    weights: Floats


def places_of(starts: Array, lengths: Array) -> Ints:
    """Returns the position of every entry of some rows."""
    offsets = offsets_of(lengths)
    places: Ints = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
    return places


def _distinct(ascending: Array) -> Array:
    is_first = np.ones(len(ascending), np.bool_)
    is_first[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_first]


@inline
def _slot(arcs: Arcs, node: int) -> np.uint32:
    return np.uint32(arcs.pages[np.uint32(node >> _PAGE_BITS)] + (node & (_PAGE_NODES - 1)))


@inline
def row(arcs: Arcs, node: int) -> tuple[np.uint64, np.uint64]:
    """Returns where a node's arcs start and stop."""
    slot = _slot(arcs, node)
    return np.uint64(arcs.bounds[slot, 0]), np.uint64(arcs.bounds[slot, 1])


@inline
def degree(arcs: Arcs, node: int) -> int:
    start, stop = row(arcs, node)
    return int(np.int64(stop - start))


@inline
def weight_between(arcs: Arcs, source: int, target: int) -> float:
    """Returns an arc's weight, or infinity if there is none."""
    low, high = row(arcs, source)
    while low < high:
        middle = (low + high) >> np.uint64(1)
        if arcs.heads[middle] == target:
            return float(arcs.weights[middle])
        if arcs.heads[middle] < target:
            low = middle + np.uint64(1)
        else:
            high = middle
    return np.inf


@kernel
def _find_weights(arcs: Arcs, sources: Nodes, targets: Nodes, weights: Floats) -> None:
    for i in range(len(sources)):
        weights[i] = weight_between(arcs, sources[i], targets[i])


@kernel
def _merge_rows(old: Arcs, nodes: Nodes, edit: Edges, new: Arcs, end: int) -> int:
    """Writes the edited rows of ascending nodes from `end` on, and returns the new end."""
    change = 0
    for node in nodes:
        start, stop = row(old, node)
        arc, slot = np.int64(start), _slot(new, node)
        new.bounds[slot, 0] = end
        while True:
            stored = arc < np.int64(stop)
            edited = change < len(edit.sources) and edit.sources[change] == node
            if edited and (not stored or edit.targets[change] <= old.heads[arc]):
                head, weight = edit.targets[change], edit.weights[change]
                arc += stored and old.heads[arc] == head
                change += 1
            elif stored:
                head, weight = old.heads[arc], old.weights[arc]
                arc += 1
            else:
                break
            if weight < np.inf:
                new.heads[end], new.weights[end] = head, weight
                end += 1
        new.bounds[slot, 1] = end
    return end


@dataclass
class _Usage:
    """How much of the shared pools any version has written."""

    slots: int = _PAGE_NODES
    arcs: int = 0


@dataclass(frozen=True)
class Adjacency:
    """An immutable set of arcs. Any thread may read while one edits."""

    arcs: Arcs
    node_count: int
    _usage: _Usage

    @staticmethod
    def empty() -> Adjacency:
        bounds = np.zeros((_PAGE_NODES, 2), np.uint32)
        return Adjacency(Arcs(NO_EDGES.sources, bounds, *NO_EDGES[1:]), 0, _Usage())

    @property
    def memory_bytes(self) -> int:
        return self.arcs.pages.nbytes + 8 * self._usage.slots + 12 * self._usage.arcs

    def bounds_of(self, nodes: Nodes) -> tuple[Ints, Ints]:
        """Returns where each node's row starts, and its length."""
        slots = self.arcs.pages[nodes >> _PAGE_BITS] + (nodes & (_PAGE_NODES - 1))
        starts, stops = self.arcs.bounds.take(slots, axis=0).astype(np.int64).T
        return starts, stops - starts

    def weights_of(self, edges: Edges) -> Floats:
        """Returns each edge's stored weight, or infinity. Its nodes may be new."""
        weights = np.empty(len(edges.sources))
        arcs = self._covering(int(edges.sources.max(initial=0)) + 1).arcs
        _find_weights(arcs, edges.sources, edges.targets, weights)
        return weights

    def listed(self, nodes: Nodes | None = None) -> Edges:
        """Returns the arcs that leave some nodes, or else every arc, in order."""
        nodes = np.arange(self.node_count, dtype=np.uint32) if nodes is None else nodes
        starts, lengths = self.bounds_of(nodes)
        places = places_of(starts, lengths)
        return Edges(nodes.repeat(lengths), self.arcs.heads[places], self.arcs.weights[places])

    def edited(self, node_count: int, edit: Edges) -> Adjacency:
        """Returns a version with so many nodes, in which some distinct arcs have new weights."""
        old, usage = self._covering(node_count), self._usage
        edit = edit.at(edit.order())
        nodes = _distinct(edit.sources)
        pages = _distinct(nodes >> _PAGE_BITS)
        slots_needed = usage.slots + len(pages) * _PAGE_NODES
        arcs_needed = usage.arcs + old.bounds_of(nodes)[1].sum() + len(edit.sources)
        if slots_needed > len(old.arcs.bounds) or arcs_needed > len(old.arcs.heads):
            return old._repacked(edit)
        arcs = old.arcs._replace(pages=old.arcs.pages.copy())
        by_page = arcs.bounds.reshape(-1, 2 * _PAGE_NODES)
        copies = by_page[arcs.pages[pages] >> _PAGE_BITS]
        arcs.bounds[usage.slots : slots_needed] = copies.reshape(-1, 2)
        arcs.pages[pages] = np.arange(usage.slots, slots_needed, _PAGE_NODES)
        usage.slots, usage.arcs = slots_needed, _merge_rows(old.arcs, nodes, edit, arcs, usage.arcs)
        return Adjacency(arcs, old.node_count, usage)

    def _covering(self, node_count: int) -> Adjacency:
        """Returns a version with at least so many nodes."""
        if node_count <= self.node_count:
            return self
        pages = np.zeros(-(-node_count // _PAGE_NODES), np.uint32)
        pages[: len(self.arcs.pages)] = self.arcs.pages
        return Adjacency(self.arcs._replace(pages=pages), node_count, self._usage)

    def _repacked(self, edit: Edges) -> Adjacency:
        """Edits into new pools, with spare room in proportion so that this is rarely needed."""
        nodes = np.arange(self.node_count, dtype=np.uint32)
        needed = int(self.bounds_of(nodes)[1].sum()) + len(edit.sources)
        room = needed + needed // 2 + _SPARE_ARCS
        slots = (len(self.arcs.pages) + 1) * _PAGE_NODES
        arcs = Arcs(
            np.arange(_PAGE_NODES, slots, _PAGE_NODES, dtype=np.uint32),
            np.zeros((2 * slots, 2), np.uint32),
            np.empty(room, np.uint32),
            np.empty(room),
        )
        usage = _Usage(slots, _merge_rows(self.arcs, nodes, edit, arcs, 0))
        return Adjacency(arcs, self.node_count, usage)
