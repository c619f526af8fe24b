"""Distance matrices from labels: with the targets sorted by hub, a source reads only its own."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.graphs.index.labels import ListedLabels
from nearwise_server.graphs.index.tree_labels import relax
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.jit.decorators import kernel

# A hub in this share of a matrix's columns gets a dense row, which vector instructions can add.
_DENSE_SHARE = 1 / 8


class Buckets(NamedTuple):
    """For each hub, the columns whose labels have it, with their distances."""

    offsets: Ints
    columns: Nodes
    distances: Floats
    dense_rows: Ints  # Each hub's row of `dense`, or -1.
    dense: Floats


def buckets_of(targets: ListedLabels, hub_count: int) -> Buckets:
    column_count = len(targets.offsets) - 1
    by_target = (targets.distances, targets.hubs, targets.offsets)
    by_hub = csr_array(by_target, shape=(column_count, hub_count)).tocsc()
    offsets, counts = by_hub.indptr.astype(np.int64), np.diff(by_hub.indptr)
    common = np.flatnonzero(counts >= _DENSE_SHARE * column_count)
    dense_rows = np.full(hub_count, -1)
    dense_rows[common] = np.arange(len(common))
    dense = np.full(len(common) * column_count, np.inf)
    places = places_of(offsets[common], counts[common])
    cells = np.arange(0, len(dense), column_count).repeat(counts[common]) + by_hub.indices[places]
    np.minimum.at(dense, cells, by_hub.data[places])  # A landmark label may repeat a hub.
    columns = by_hub.indices.astype(np.uint32)
    return Buckets(offsets, columns, by_hub.data, dense_rows, dense.reshape(-1, column_count))


@kernel
def write_rows(sources: ListedLabels, targets: Buckets, distances: Floats) -> None:
    """Writes each source's distance to every target."""
    for i in range(len(distances)):
        best = distances[i]
        best[:] = np.inf
        for entry in range(sources.offsets[i], sources.offsets[i + 1]):
            hub, to_hub = sources.hubs[entry], sources.distances[entry]
            if targets.dense_rows[hub] >= 0:
                relax(best, to_hub, targets.dense[targets.dense_rows[hub]])
                continue
            for at in range(np.uint64(targets.offsets[hub]), np.uint64(targets.offsets[hub + 1])):
                column, through = targets.columns[at], to_hub + targets.distances[at]
                best[column] = through if through < best[column] else best[column]
