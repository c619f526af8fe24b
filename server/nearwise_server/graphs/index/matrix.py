"""Distance matrices from labels: with the targets sorted by hub, a source reads only its own."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.graphs.index.labels import Labels, ListedLabels, hub_count, listed_labels
from nearwise_server.graphs.index.min_plus import relax
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.jit.decorators import kernel

# A landmark in this share of a matrix's columns gets a dense row, for vector instructions.
_DENSE_SHARE = 1 / 8


class Buckets(NamedTuple):
    """For each hub, the columns whose labels have it, with their distances."""

    order: Ints  # The target that each column stands for.
    offsets: Ints
    columns: Nodes
    distances: Floats
    are_ranges: bool  # Whether each hub's columns are consecutive.
    dense_rows: Ints  # If not, each hub's row of `dense`, or -1.
    dense: Floats


def buckets_of(labels: Labels, targets: Nodes, side: int, node_count: int) -> Buckets:
    count, order = len(targets), np.arange(len(targets))
    if labels.of_tree is not None:  # In preorder, the descendants of a hub are consecutive.
        positions, in_tree = targets.copy(), targets < len(labels.of_tree.tree.positions)
        positions[in_tree] = labels.of_tree.tree.positions[targets[in_tree]]
        order = positions.argsort()
    listed, shape = (
        listed_labels(labels, targets[order], side),
        (count, hub_count(labels, node_count)),
    )
    by_hub = csr_array((listed.distances, listed.hubs, listed.offsets), shape).tocsc()
    offsets, columns = by_hub.indptr.astype(np.int64, copy=False), by_hub.indices.astype(np.uint32)
    if labels.of_tree is not None:
        return Buckets(order, offsets, columns, by_hub.data, True, order[:0], np.empty((0, 0)))
    counts = np.diff(offsets)
    common = np.flatnonzero(counts >= _DENSE_SHARE * count)
    dense_rows = np.full(len(counts), -1)
    dense_rows[common] = np.arange(len(common))
    dense, places = (
        np.full((len(common), count), np.inf),
        places_of(offsets[common], counts[common]),
    )
    cells = np.arange(0, dense.size, count).repeat(counts[common]) + columns[places]
    np.minimum.at(dense.reshape(-1), cells, by_hub.data[places])  # A label may repeat a landmark.
    return Buckets(order, offsets, columns, by_hub.data, False, dense_rows, dense)


@kernel
def _write_rows(sources: ListedLabels, targets: Buckets, best: Floats, distances: Floats) -> None:
    for i in range(len(distances)):
        best[:] = np.inf
        for entry in range(sources.offsets[i], sources.offsets[i + 1]):
            hub, to_hub = sources.hubs[entry], sources.distances[entry]
            start, stop = targets.offsets[hub], targets.offsets[hub + 1]
            if start == stop:
                continue
            if targets.are_ranges:
                relax(best[targets.columns[start] :], to_hub, targets.distances[start:stop])
            elif targets.dense_rows[hub] >= 0:
                relax(best, to_hub, targets.dense[targets.dense_rows[hub]])
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    column, through = targets.columns[at], to_hub + targets.distances[at]
                    best[column] = through if through < best[column] else best[column]
        for place in range(len(best)):
            distances[i, np.uint64(targets.order[place])] = best[place]


def matrix_rows(labels: Labels, sources: Nodes, side: int, targets: Buckets) -> Floats:
    """Returns each source's distance to every target or, on side 1, from it."""
    rows = np.empty((len(sources), len(targets.order)))
    _write_rows(listed_labels(labels, sources, side), targets, np.empty(len(targets.order)), rows)
    return rows
