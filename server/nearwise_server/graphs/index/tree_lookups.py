"""Reads tree labels, whose hubs are implied: a node's ancestors, and the ends of new edges."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Floats, Ints
from nearwise_server.graphs.index.elimination_tree import (
    Tree,
    common_ancestors,
    position_of,
)
from nearwise_server.graphs.index.min_plus import least_sum, relax
from nearwise_server.graphs.index.pages import Pages, locate, row_at
from nearwise_server.graphs.index.tree_labels import label_at
from nearwise_server.graphs.structure.edges import NO_NODES, Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

PAIRS_AHEAD = 4


class Portals(NamedTuple):
    """The ends of the edges that are newer than a tree: see `new_edges.py`."""

    nodes: Nodes
    edges: Floats  # By end and then by start, the weight of the new edge between two portals.
    steps: Floats  # Likewise, the less of that and their distance along older edges.
    rows: Codes  # By position, the row of `hub_distances` for the node or for its cell.
    border_offsets: Ints  # CSR, by row: the nodes of a cell's border. Other rows have none.
    borders: Codes  # Each one's row and depth.
    hub_distances: Floats  # By side, row and hub. A cell's row has the least of its border's.


_NO_STEPS, _NO_CODES = np.empty((0, 0)), np.empty((0, 2), np.int32)
NO_PORTALS = Portals(
    NO_NODES,
    _NO_STEPS,
    _NO_STEPS,
    _NO_CODES.ravel(),
    np.zeros(1, np.int64),
    _NO_CODES,
    np.empty((1, 0, 0)),
)


class TreeLabels(NamedTuple):
    tree: Tree
    distances: Pages
    shortcuts: Pages
    portals: Portals = NO_PORTALS


@inline
def common_prefixes(labels: TreeLabels, source: int, target: int) -> tuple[Array, Array]:
    """Returns the distances to and from the common ancestors of two positions."""
    tree, pages = labels.tree, labels.distances
    count = common_ancestors(tree, source, target)
    if not count:
        return pages.pool[:0], pages.pool[:0]
    up = pages.pool[row_at(pages, ZERO, tree.label_starts[source], count)]
    return up, pages.pool[row_at(pages, ONE, tree.label_starts[target], count)]


@inline
def by_ancestors(labels: TreeLabels, source: int, target: int) -> float:
    """Returns the distance between two positions along the edges that the tree has."""
    return 0.0 if source == target else least_sum(*common_prefixes(labels, source, target))


@inline
def _hub_distance(labels: TreeLabels, side: int, node: int, hub: int) -> float:
    portals, pages = labels.portals, labels.distances
    table, row = (
        portals.hub_distances[min(side, len(portals.hub_distances) - 1)],
        portals.rows[node],
    )
    start, stop = portals.border_offsets[row], portals.border_offsets[row + 1]
    if start == stop:
        return float(table[row, hub])
    own, least = pages.pool[label_at(labels.tree, pages, side, node)], np.inf
    for at in range(np.uint64(start), np.uint64(stop)):
        border, depth = np.uint32(portals.borders[at, 0]), np.uint32(portals.borders[at, 1])
        least = min(least, own[depth] + table[border, np.uint64(hub)])
    return least


@inline
def by_portals(labels: TreeLabels, source: int, target: int, best: float) -> float:
    """Returns the less of a distance and that through a hub. The cells' rows rule out most hubs."""
    tables, rows = labels.portals.hub_distances, labels.portals.rows
    up, down = tables[0, rows[source]], tables[len(tables) - 1, rows[target]]
    least = least_sum(up, down)
    for likeliest_only in (True, False):
        for hub in range(len(up) if least < best else 0):
            bound = up[hub] + down[hub]
            if bound < best and (bound == least) == likeliest_only:
                to_hub = _hub_distance(labels, ZERO, source, hub)
                best = min(best, to_hub + _hub_distance(labels, ONE, target, hub))
    return best


@inline
def fetch_ahead(labels: TreeLabels, sources: Nodes, targets: Nodes, pair: int) -> None:
    """Each look-up leads to the next, so each is fetched some pairs before the one after it."""
    tree, pages, portals = labels.tree, labels.distances, labels.portals
    has_portals = len(portals.nodes) > 0
    for ends in (sources, targets):
        prefetch(tree.positions, ends[pair + 3 * PAIRS_AHEAD])
        later = position_of(tree, ends[pair + 2 * PAIRS_AHEAD])
        prefetch(tree.label_starts, later)
        if has_portals:
            prefetch(portals.rows, later)
    source = position_of(tree, sources[pair + PAIRS_AHEAD])
    target = position_of(tree, targets[pair + PAIRS_AHEAD])
    count = common_ancestors(tree, source, target)
    for side in range(2):
        node = target if side else source
        if count:
            start = locate(pages, side, tree.label_starts[node])
            prefetch_span(pages.pool, start, start + (tree.depths[node] if has_portals else count))
        if has_portals:
            (side_count, row_count, hub_count), row = (
                portals.hub_distances.shape,
                portals.rows[node],
            )
            start = (min(side, side_count - 1) * row_count + row) * hub_count
            prefetch_span(portals.hub_distances, start, start + hub_count)
            offsets = portals.border_offsets
            prefetch_span(portals.borders, 2 * offsets[row], 2 * offsets[row + 1])


@kernel
def list_tree_labels(
    labels: TreeLabels, nodes: Nodes, side: int, offsets: Ints, hubs: Nodes, distances: Floats
) -> None:
    """Names an ancestor by its position, and the hubs of new edges by the numbers after those."""
    tree, portals = labels.tree, labels.portals
    table = portals.hub_distances[min(side, len(portals.hub_distances) - 1)]
    for i in range(len(nodes)):
        node, start, stop = position_of(tree, nodes[i]), offsets[i], offsets[i + 1] - table.shape[1]
        hubs[start], distances[start] = node, 0.0
        if node < len(tree.depths):
            own, ancestor = (
                labels.distances.pool[label_at(tree, labels.distances, side, node)],
                node,
            )
            for depth in range(tree.depths[node], -1, -1):
                hubs[start + depth], distances[start + depth] = ancestor, own[depth]
                ancestor = tree.parents[ancestor]
        for hub in range(table.shape[1]):
            hubs[stop + hub], distances[stop + hub] = len(portals.rows) + hub, np.inf
        if table.shape[1]:
            row = portals.rows[node]
            first, last = portals.border_offsets[row], portals.border_offsets[row + 1]
            if first == last:
                relax(distances[stop:], 0.0, table[row])
            for at in range(first, last):
                to_border = distances[start + portals.borders[at, 1]]
                relax(distances[stop:], to_border, table[portals.borders[at, 0]])
