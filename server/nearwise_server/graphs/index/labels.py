"""Exact distances from two-hop labels, whichever way they were built.

A node's label has its distance to some hubs. Between any two nodes, some shortest path passes a hub
that both have, so their distance is the least sum over their common hubs. Landmark labels list
their hubs. In tree labels the hubs are implied: a node's ancestors, and the ends of new edges.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Floats, Ints, offsets_of
from nearwise_server.graphs.index.elimination_tree import (
    Tree,
    common_ancestors,
    heads_at,
    position_of,
)
from nearwise_server.graphs.index.lists import SIZE, START, Lists, extent, list_of
from nearwise_server.graphs.index.pages import Pages, locate, row_at
from nearwise_server.graphs.index.tree_labels import label_at, relax
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import NO_NODES, Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

_PAIRS_AHEAD = 4
_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))


class Portals(NamedTuple):
    """The ends of the edges that are newer than a tree: see `new_edges.py`."""

    nodes: Nodes
    edges: Floats  # By end and then by start, the weight of the new edge between two portals.
    steps: Floats  # Likewise, the less of that and their distance along older edges.
    rows: Codes  # By position, a row of `hub_distances`, or ~root of the node's cell.
    hub_distances: Floats  # By side, row and hub.


_NO_STEPS = np.empty((0, 0))
NO_PORTALS = Portals(NO_NODES, _NO_STEPS, _NO_STEPS, np.empty(0, np.int32), np.empty((1, 0, 0)))


class TreeLabels(NamedTuple):
    tree: Tree
    distances: Pages
    shortcuts: Pages
    portals: Portals = NO_PORTALS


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
def _least_sum(left: Array, right: Array) -> float:
    # Floats that are not negative are ordered like their bits, whose minimum can be vectorised.
    least = _INFINITY_BITS
    for i in range(len(left)):
        least = min(least, int(np.float64(np.float64(left[i]) + right[i]).view(np.int64)))
    return float(np.int64(least).view(np.float64))


@inline
def common_prefixes(labels: TreeLabels, source: int, target: int) -> tuple[Array, Array]:
    """Returns the distances to and from the common ancestors of two positions."""
    tree = labels.tree
    count = common_ancestors(tree, source, target)
    if not count:
        return labels.distances.pool[:0], labels.distances.pool[:0]
    up = labels.distances.pool[row_at(labels.distances, ZERO, tree.label_starts[source], count)]
    return up, labels.distances.pool[
        row_at(labels.distances, ONE, tree.label_starts[target], count)
    ]


@inline
def by_ancestors(labels: TreeLabels, source: int, target: int) -> float:
    """Returns the distance between two positions along the edges that the tree has."""
    return 0.0 if source == target else _least_sum(*common_prefixes(labels, source, target))


@helper
def _write_hub_distances(labels: TreeLabels, side: int, node: int, distances: Floats) -> None:
    tree, rows = labels.tree, labels.portals.rows
    table = labels.portals.hub_distances[min(side, len(labels.portals.hub_distances) - 1)]
    distances[:] = np.inf
    if rows[node] >= 0:
        relax(distances, 0.0, table[rows[node]])
    elif node < len(tree.depths):
        own = labels.distances.pool[label_at(tree, labels.distances, side, node)]
        for border in tree.heads[heads_at(tree, ~rows[node])]:
            relax(distances, np.float64(own[tree.depths[border]]), table[rows[border]])


@inline
def _fetch_ancestors(labels: TreeLabels, sources: Nodes, targets: Nodes, pair: int) -> None:
    """Each look-up leads to the next, so each is fetched some pairs before the one after it."""
    tree, pages = labels.tree, labels.distances
    for ends in (sources, targets):
        prefetch(tree.positions, ends[pair + 3 * _PAIRS_AHEAD])
        prefetch(tree.label_starts, position_of(tree, ends[pair + 2 * _PAIRS_AHEAD]))
    source = position_of(tree, sources[pair + _PAIRS_AHEAD])
    target = position_of(tree, targets[pair + _PAIRS_AHEAD])
    count = common_ancestors(tree, source, target)
    if count:
        for side in range(2):
            start = locate(pages, side, tree.label_starts[target if side else source])
            prefetch_span(pages.pool, start, start + count)


@inline
def _fetch_landmarks(labels: Lists, sources: Nodes, targets: Nodes, pair: int) -> None:
    for side in range(2):
        ends = targets if side else sources
        later = list_of(labels, ends[pair + 2 * _PAIRS_AHEAD], side)
        prefetch(labels.bounds, later * np.uint64(labels.bounds.shape[1]))
        sooner = list_of(labels, ends[pair + _PAIRS_AHEAD], side)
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
def _write_distances(
    of_tree: TreeLabels | None,
    of_landmarks: Lists | None,
    sources: Nodes,
    targets: Nodes,
    table: Floats,
    through_hubs: Floats,
    distances: Floats,
) -> None:
    count = len(sources)
    for pair in range(count):
        source, target, has_more = sources[pair], targets[pair], pair + 3 * _PAIRS_AHEAD < count
        is_new_source = not pair or source != sources[pair - 1]
        if of_tree is not None:
            if has_more:
                _fetch_ancestors(of_tree, sources, targets, pair)
            start, end = position_of(of_tree.tree, source), position_of(of_tree.tree, target)
            distances[pair] = by_ancestors(of_tree, start, end)
            if through_hubs.size:
                for side in range(0 if is_new_source else 1, 2):
                    _write_hub_distances(of_tree, side, end if side else start, through_hubs[side])
                distances[pair] = min(distances[pair], _least_sum(through_hubs[0], through_hubs[1]))
        if of_landmarks is not None:
            if has_more:
                _fetch_landmarks(of_landmarks, sources, targets, pair)
            if is_new_source:
                scatter(of_landmarks, source, ZERO, table)
            distances[pair] = by_landmarks(of_landmarks, target, ONE, table)
            if pair + 1 == count or source != sources[pair + 1]:
                clear(of_landmarks, source, ZERO, table)


def write_distances(
    labels: Labels, sources: Nodes, targets: Nodes, table: Floats, distances: Floats
) -> None:
    """Writes the distance of each pair. Landmark labels need `table`: an infinity for each node."""
    through_hubs = np.empty((2, _portal_hub_count(labels)))
    _write_distances(*labels, sources, targets, table, through_hubs, distances)


@kernel
def _list_tree_labels(labels: TreeLabels, nodes: Nodes, side: int, listed: ListedLabels) -> None:
    tree, hub_count = labels.tree, labels.portals.hub_distances.shape[2]
    for i in range(len(nodes)):
        node, start = position_of(tree, nodes[i]), listed.offsets[i]
        stop = listed.offsets[i + 1] - hub_count
        if node < len(tree.depths):
            own, ancestor = (
                labels.distances.pool[label_at(tree, labels.distances, side, node)],
                node,
            )
            for depth in range(len(own) - 1, -1, -1):
                listed.hubs[start + depth], listed.distances[start + depth] = ancestor, own[depth]
                ancestor = tree.parents[ancestor]
        else:
            listed.hubs[start], listed.distances[start] = node, 0.0
        if hub_count:
            _write_hub_distances(labels, side, node, listed.distances[stop : stop + hub_count])
            for hub in range(hub_count):
                listed.hubs[stop + hub] = len(labels.portals.rows) + hub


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
    _list_tree_labels(labels.of_tree, nodes, side, listed)
    return listed


def _portal_hub_count(labels: Labels) -> int:
    return 0 if labels.of_tree is None else int(labels.of_tree.portals.hub_distances.shape[2])
