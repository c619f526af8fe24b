"""Keeps tree labels exact over edges that the tree lacks, until a new tree is built.

The ends of those edges are portals, and one end of each is a hub. A shortest path either keeps to
the older edges or passes a hub, so a query also needs its two nodes' distances to the hubs. As in
transit-node routing, these are stored for the top of the tree alone. Below it lie small subtrees,
the cells: a path leaves a cell by a head of the cell's root, whose distance the label has.

The tables are small, and are made afresh for each version.
"""

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats
from nearwise_server.graphs.index.elimination_tree import Tree, heads_at
from nearwise_server.graphs.index.errors import Outdated
from nearwise_server.graphs.index.labels import (
    NO_PORTALS,
    Labels,
    ListedLabels,
    Portals,
    TreeLabels,
    listed_labels,
    write_distances,
)
from nearwise_server.graphs.index.pages import Pages
from nearwise_server.graphs.index.shortcuts import shortcuts_at
from nearwise_server.graphs.index.tree_labels import relax
from nearwise_server.graphs.structure.edges import Edges, Nodes
from nearwise_server.graphs.structure.network import Network
from nearwise_server.jit.decorators import kernel

# Larger cells make smaller tables, but have longer borders for a query to read.
_CELL_NODES = 256
# Every write takes time in the cube of their number.
_MOST_PORTALS = 512


@kernel
def _floyd_warshall(distances: Floats) -> None:
    for middle in range(len(distances)):
        for start in range(len(distances)):
            if start != middle:
                relax(distances[start], distances[start, middle], distances[middle])


@kernel
def _number_rows(tree: Tree, is_top: Bools, rows: Codes) -> None:
    node = count = 0
    while node < len(rows):
        if is_top[node]:
            rows[node] = count
            node, count = node + 1, count + 1
        else:
            end = tree.subtree_ends[node] if node < len(tree.depths) else node + 1
            rows[node:end] = ~node
            node = end


@kernel
def _fill_table(
    tree: Tree,
    shortcuts: Pages,
    side: int,
    ancestors: ListedLabels,
    onward: Floats,
    rows: Codes,
    table: Floats,
) -> None:
    """Writes the distances between the top and the hubs.

    The part of a path before its first new edge climbs to an ancestor of a portal, and descends to
    that portal. `ancestors` has the descents, and `onward` the rest of the way from each portal.
    """
    for portal in range(len(onward)):
        for entry in range(ancestors.offsets[portal], ancestors.offsets[portal + 1]):
            relax(table[rows[ancestors.hubs[entry]]], ancestors.distances[entry], onward[portal])
    node = 0
    while node < len(tree.depths):
        if rows[node] < 0:
            node = tree.subtree_ends[node]
            continue
        heads, weighed = (
            tree.heads[heads_at(tree, node)],
            shortcuts.pool[shortcuts_at(tree, shortcuts, side, node)],
        )
        for slot in range(len(heads)):
            relax(table[rows[node]], weighed[slot]["weight"], table[rows[heads[slot]]])
        node += 1


def portal_nodes(new_edges: Edges) -> Nodes:
    """Returns the ends of some new edges, or raises `Outdated` if they are too many."""
    nodes: Nodes = np.union1d(new_edges.sources, new_edges.targets)
    if len(nodes) > _MOST_PORTALS:
        raise Outdated(f"new edges touch {len(nodes):,} nodes, over {_MOST_PORTALS:,}")
    return nodes


def portals_of(older: TreeLabels, network: Network, new_edges: Edges) -> Portals:
    """`older` has no portals of its own."""
    if not len(new_edges.sources):
        return NO_PORTALS
    nodes, labels, tree = portal_nodes(new_edges), Labels(older), older.tree
    arcs = new_edges if network.directed else new_edges.both_ways()
    starts, ends = nodes.searchsorted(arcs.sources), nodes.searchsorted(arcs.targets)
    edges, steps = np.full((2, len(nodes), len(nodes)), np.inf)
    edges[ends, starts] = arcs.weights
    pairs = np.tile(nodes, len(nodes)), nodes.repeat(len(nodes))
    write_distances(labels, *pairs, np.empty(0), steps.reshape(-1))
    np.minimum(steps, edges, out=steps)
    _floyd_warshall(between := steps.copy())

    hubs = np.unique(np.maximum(starts, ends))  # A new node has the higher code, for all its edges.
    sides = range(len(network.sides))
    ancestors = [listed_labels(labels, nodes, 1 - side) for side in sides]
    is_top = np.zeros(network.node_count, np.bool_)
    count = len(tree.depths)
    is_top[:count] = tree.subtree_ends > np.arange(_CELL_NODES, _CELL_NODES + count, dtype=np.int32)
    is_top[ancestors[0].hubs] = True
    _number_rows(tree, is_top, rows := np.empty(network.node_count, np.int32))
    tables = np.full((len(sides), np.count_nonzero(is_top), len(hubs)), np.inf)
    for side in sides:
        onward = np.ascontiguousarray(between[:, hubs] if side else between[hubs].T)
        _fill_table(tree, older.shortcuts, side, ancestors[side], onward, rows, tables[side])
    return Portals(nodes, edges, steps, rows, tables)
