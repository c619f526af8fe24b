"""Exact distances from two-hop labels.

A node's label lists some hubs with its distance to each. Between any two nodes, some shortest path
passes a hub that both list, so their distance is the least sum over their common hubs.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nearwise_server.core.arrays import Array, Floats, Ints, offsets_of
from nearwise_server.graphs.structure.adjacency import Arcs, places_of, row
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import ZERO, Scratch
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

_PAIRS_AHEAD = 4
# A hub in this share of a matrix's columns gets a dense row, which vector instructions can add.
_DENSE_SHARE = 1 / 8


class Labels(NamedTuple):
    """Label i has the distances from node i, and label i + stride those to it."""

    stride: int
    offsets: Ints
    hubs: Nodes
    distances: Array  # float32 if that holds every one exactly, else float64.

    @property
    def memory_bytes(self) -> int:
        return self.offsets.nbytes + self.hubs.nbytes + self.distances.nbytes


class Columns(NamedTuple):
    """The labels of a matrix's targets, by hub."""

    offsets: Ints
    columns: Nodes
    distances: Floats
    dense_rows: Ints  # Each hub's row of `dense`, or -1.
    dense: Floats


@inline
def _entries(labels: Labels, label: int) -> range:
    at = np.uint64(label)
    return range(np.uint64(labels.offsets[at]), np.uint64(labels.offsets[at + np.uint64(1)]))


@inline
def _fetch(labels: Labels, label: int) -> None:
    start, stop = labels.offsets[label], labels.offsets[label + 1]
    prefetch_span(labels.hubs, start, stop)
    prefetch_span(labels.distances, start, stop)


@inline
def _spread(labels: Labels, label: int, table: Floats) -> None:
    for entry in _entries(labels, label):
        table[labels.hubs[entry]] = labels.distances[entry]


@inline
def _clear(labels: Labels, label: int, table: Floats) -> None:
    for entry in _entries(labels, label):
        table[labels.hubs[entry]] = np.inf


@inline
def _join(labels: Labels, label: int, table: Floats) -> float:
    """Returns the least sum over the hubs that a label shares with the one in the table."""
    best = np.inf
    for entry in _entries(labels, label):
        through = table[labels.hubs[entry]] + labels.distances[entry]
        best = through if through < best else best
    return best


@kernel
def label_pairs(
    labels: Labels, sources: Nodes, targets: Nodes, table: Floats, distances: Floats
) -> None:
    """Writes the distance of each pair. `table` is infinite before and after."""
    count, stride = len(sources), labels.stride
    for pair in range(count):
        if pair + 2 * _PAIRS_AHEAD < count:
            prefetch(labels.offsets, sources[pair + 2 * _PAIRS_AHEAD])
            prefetch(labels.offsets, targets[pair + 2 * _PAIRS_AHEAD] + stride)
            _fetch(labels, sources[pair + _PAIRS_AHEAD])
            _fetch(labels, targets[pair + _PAIRS_AHEAD] + stride)
        source = sources[pair]
        if not pair or source != sources[pair - 1]:
            _spread(labels, source, table)
        distances[pair] = _join(labels, targets[pair] + stride, table)
        if pair + 1 == count or source != sources[pair + 1]:
            _clear(labels, source, table)


@inline
def _walk(labels: Labels, arcs: Arcs, node: int, target: int, scratch: Scratch, start: int) -> int:
    """Writes a path to the target in the table, and returns its end, or -1 if it is stuck."""
    table, (nodes, scores) = scratch.frontiers[0].distance, scratch.found
    left = _join(labels, node, table)
    if left == np.inf:
        return start
    nodes[start], scores[start] = node, 0.0
    end = start + 1
    while node != target:
        best, step, then_left = np.inf, 0.0, np.inf
        for arc in range(*row(arcs, node)):
            beyond = _join(labels, arcs.heads[arc], table)
            if arcs.weights[arc] + beyond < best:
                node, step, then_left = arcs.heads[arc], arcs.weights[arc], beyond
                best = step + beyond
        if then_left >= left:
            return -1
        nodes[end], scores[end], left = node, scores[end - 1] + step, then_left
        end += 1
    return end


@kernel
def label_paths(
    labels: Labels, arcs: Arcs, sources: Nodes, targets: Nodes, scratch: Scratch, counts: Ints
) -> int:
    """Writes each pair's path and its size, by always stepping to the best neighbour.

    Returns how many pairs were done before `scratch.found` ran short of room, or before a step
    that comes no nearer: edges of weight zero could lead round in circles.
    """
    table, end = scratch.frontiers[0].distance, ZERO
    for pair in range(len(sources)):
        if end + len(scratch.marks) > len(scratch.found.nodes):
            return pair
        _spread(labels, targets[pair] + labels.stride, table)
        stop = _walk(labels, arcs, sources[pair], targets[pair], scratch, end)
        _clear(labels, targets[pair] + labels.stride, table)
        if stop < 0:
            return pair
        counts[pair], end = stop - end, stop
    return len(sources)


def columns_of(labels: Labels, targets: Nodes) -> Columns:
    hub_count = len(labels.offsets) - 1 - labels.stride
    starts = labels.offsets[labels.stride :][targets]
    sizes = labels.offsets[labels.stride + 1 :][targets] - starts
    places = places_of(starts, sizes)
    by_target = (labels.distances[places].astype(float), labels.hubs[places], offsets_of(sizes))
    by_hub = csr_array(by_target, shape=(len(targets), hub_count)).tocsc()
    offsets, counts = by_hub.indptr.astype(np.int64), np.diff(by_hub.indptr)
    common = np.flatnonzero(counts >= _DENSE_SHARE * len(targets))
    dense_rows = np.full(hub_count, -1)
    dense_rows[common] = np.arange(len(common))
    dense = np.full((len(common), len(targets)), np.inf)
    places = places_of(offsets[common], counts[common])
    dense[dense_rows[common].repeat(counts[common]), by_hub.indices[places]] = by_hub.data[places]
    return Columns(offsets, by_hub.indices.astype(np.uint32), by_hub.data, dense_rows, dense)


@kernel
def label_rows(labels: Labels, sources: Nodes, targets: Columns, distances: Floats) -> None:
    """Writes each source's distance to every target."""
    for i in range(len(sources)):
        best = distances[i]
        best[:] = np.inf
        for entry in _entries(labels, sources[i]):
            hub, to_hub = labels.hubs[entry], np.float64(labels.distances[entry])
            if targets.dense_rows[hub] >= 0:
                onward = targets.dense[targets.dense_rows[hub]]
                for j in range(len(best)):
                    best[j] = to_hub + onward[j] if to_hub + onward[j] < best[j] else best[j]
            else:
                for at in range(
                    np.uint64(targets.offsets[hub]), np.uint64(targets.offsets[hub + 1])
                ):
                    column, through = targets.columns[at], to_hub + targets.distances[at]
                    best[column] = through if through < best[column] else best[column]
