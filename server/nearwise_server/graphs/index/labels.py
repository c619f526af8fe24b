"""Exact distances from two-hop labels, whichever way they were built.

A node's label has its distance to some hubs. Between any two nodes, some shortest path passes a hub
that both have, so their distance is the least sum over their common hubs. Landmark labels list
their hubs. In tree labels the hubs are implied: a node's ancestors, and the ends of new edges.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints, offsets_of
from nearwise_server.graphs.index.elimination_tree import position_of
from nearwise_server.graphs.index.landmark_lists import SIZE, START, Lists, extent, list_of
from nearwise_server.graphs.index.tree_lookups import (
    PAIRS_AHEAD,
    TreeLabels,
    by_ancestors,
    by_portals,
    fetch_ahead,
    list_tree_labels,
)
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span


class Labels(NamedTuple):
    """One of the two is None, and numba compiles a kernel without the branch for it."""

    of_tree: TreeLabels | None = None
    of_landmarks: Lists | None = None


class ListedLabels(NamedTuple):
    """Some labels as CSR rows. Side 0 has distances to the hubs, and side 1 from them."""

    offsets: Ints
    hubs: Nodes
    distances: Floats


@inline
def _fetch_landmarks(labels: Lists, sources: Nodes, targets: Nodes, pair: int) -> None:
    for side in range(2):
        ends = targets if side else sources
        later = list_of(labels, ends[pair + 2 * PAIRS_AHEAD], side)
        prefetch(labels.bounds, later * np.uint64(labels.bounds.shape[1]))
        sooner = list_of(labels, ends[pair + PAIRS_AHEAD], side)
        start = labels.bounds[sooner, START] + 0
        prefetch_span(labels.hubs, start, start + labels.bounds[sooner, SIZE])
        prefetch_span(labels.distances, start, start + labels.bounds[sooner, SIZE])


@inline
def scatter(labels: Lists, node: int, side: int, table: Floats) -> None:
    """Writes a landmark label into a table by hub, which is infinite until then."""
    for entry in range(*extent(labels, list_of(labels, node, side))):
        table[labels.hubs[entry]] = labels.distances[entry]


@inline
def clear(labels: Lists, node: int, side: int, table: Floats) -> None:
    for entry in range(*extent(labels, list_of(labels, node, side))):
        table[labels.hubs[entry]] = np.inf


@inline
def by_landmarks(labels: Lists, node: int, side: int, table: Floats) -> float:
    """Returns the least sum over the hubs that a label shares with the one in the table."""
    best = np.inf
    for entry in range(*extent(labels, list_of(labels, node, side))):
        through = table[labels.hubs[entry]] + labels.distances[entry]
        best = through if through < best else best
    return best


@kernel
def write_distances(
    of_tree: TreeLabels | None,
    of_landmarks: Lists | None,
    sources: Nodes,
    targets: Nodes,
    table: Floats,
    distances: Floats,
) -> None:
    """Writes the distance of each pair. Landmark labels need `table`: an infinity for each node."""
    count = len(sources)
    for pair in range(count):
        source, target, has_more = sources[pair], targets[pair], pair + 3 * PAIRS_AHEAD < count
        if of_tree is not None:
            if has_more:
                fetch_ahead(of_tree, sources, targets, pair)
            start, end = position_of(of_tree.tree, source), position_of(of_tree.tree, target)
            distances[pair] = by_ancestors(of_tree, start, end)
            if len(of_tree.portals.nodes):
                distances[pair] = by_portals(of_tree, start, end, distances[pair])
        if of_landmarks is not None:
            if has_more:
                _fetch_landmarks(of_landmarks, sources, targets, pair)
            if not pair or source != sources[pair - 1]:
                scatter(of_landmarks, source, ZERO, table)
            distances[pair] = by_landmarks(of_landmarks, target, ONE, table)
            if pair + 1 == count or source != sources[pair + 1]:
                clear(of_landmarks, source, ZERO, table)


def hub_count(labels: Labels, node_count: int) -> int:
    """Every hub that `listed_labels` names is below this."""
    return node_count + _portal_hub_count(labels)


def label_sizes(labels: Labels, nodes: Nodes, side: int) -> Ints:
    if (lists := labels.of_landmarks) is not None:
        return lists.sizes[side * lists.stride :][nodes].astype(np.int64)
    assert labels.of_tree is not None
    tree, sizes = labels.of_tree.tree, np.full(len(nodes), 1 + _portal_hub_count(labels))
    in_tree = nodes < len(tree.positions)
    sizes[in_tree] += tree.depths[tree.positions[nodes[in_tree]]]
    return sizes


def listed_labels(labels: Labels, nodes: Nodes, side: int) -> ListedLabels:
    sizes = label_sizes(labels, nodes, side)
    offsets = offsets_of(sizes)
    if (lists := labels.of_landmarks) is not None:
        places = places_of(lists.bounds[side * lists.stride :][nodes, START], sizes)
        return ListedLabels(offsets, lists.hubs[places], lists.distances[places].astype(float))
    assert labels.of_tree is not None
    listed = ListedLabels(offsets, np.empty(offsets[-1], np.uint32), np.empty(offsets[-1]))
    list_tree_labels(labels.of_tree, nodes, side, *listed)
    return listed


def _portal_hub_count(labels: Labels) -> int:
    return 0 if labels.of_tree is None else int(labels.of_tree.portals.hub_distances.shape[2])
