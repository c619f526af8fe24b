"""Keeps tree labels exact over edges that the tree lacks, until a new tree is built.

The ends of those edges are portals, and one end of each is a hub. A shortest path either keeps to
the older edges or passes a hub, so a query also needs its two nodes' distances to the hubs. As in
transit-node routing, these are stored for the top of the tree alone. Below it lie small subtrees,
the cells: a path leaves a cell by its border, the heads of its root, whose distances labels have.

The tables are small, and are made afresh for each version.
"""

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats, Ints, offsets_of
from nearwise_server.graphs.index.elimination_tree import Tree, heads_at
from nearwise_server.graphs.index.errors import Outdated
from nearwise_server.graphs.index.labels import Labels, ListedLabels, listed_labels, write_distances
from nearwise_server.graphs.index.min_plus import padded, relax
from nearwise_server.graphs.index.pages import Pages
from nearwise_server.graphs.index.shortcuts import shortcuts_at
from nearwise_server.graphs.index.tree_lookups import NO_PORTALS, Portals, TreeLabels
from nearwise_server.graphs.structure.adjacency import places_of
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
def _number_rows(tree: Tree, is_top: Bools, rows: Codes, cell_roots: Codes) -> int:
    """Writes each node's row, and each row's cell or -1. Returns the number of rows.

    Row 0 stays infinite. It serves the small parts of the graph that have no portal.
    """
    node, count, cell_roots[0] = 0, 1, -1
    while node < len(rows):
        is_below = node < len(tree.depths) and not is_top[node]
        end = tree.subtree_ends[node] if is_below else node + 1
        has_row = is_top[node] or (is_below and tree.parents[node] >= 0)
        rows[node:end], cell_roots[count] = count * has_row, node if is_below else -1
        node, count = end, count + has_row
    return count


@kernel
def _fill_table(
    tree: Tree,
    shortcuts: Pages,
    side: int,
    ancestors: ListedLabels,
    onward: Floats,
    is_top: Bools,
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
        heads = tree.heads[heads_at(tree, node)]
        weighed = shortcuts.pool[shortcuts_at(tree, shortcuts, side, node)]
        for slot in range(len(heads)):
            weight = weighed[slot]["weight"] if is_top[node] else 0.0
            relax(table[rows[node]], weight, table[rows[heads[slot]]])
        node = node + 1 if is_top[node] else tree.subtree_ends[node]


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
    write_distances(*labels, *pairs, np.empty(0), steps.reshape(-1))
    np.minimum(steps, edges, out=steps)
    _floyd_warshall(between := steps.copy())

    hubs = np.unique(np.maximum(starts, ends))  # A new node has the higher code, for all its edges.
    hubs = np.resize(hubs, padded(len(hubs)))  # A hub that is repeated does no harm.
    sides = range(len(network.sides))
    ancestors = [listed_labels(labels, nodes, 1 - side) for side in sides]
    is_top = np.zeros(network.node_count, np.bool_)
    count = len(tree.depths)
    is_top[:count] = tree.subtree_ends > np.arange(_CELL_NODES, _CELL_NODES + count, dtype=np.int32)
    is_top[ancestors[0].hubs] = True
    rows, cell_roots = np.empty((2, network.node_count + 1), np.int32)
    cell_roots = cell_roots[: _number_rows(tree, is_top, rows := rows[:-1], cell_roots)]
    tables = np.full((len(sides), len(cell_roots), len(hubs)), np.inf)
    for side in sides:
        onward = np.ascontiguousarray(between[:, hubs] if side else between[hubs].T)
        _fill_table(
            tree, older.shortcuts, side, ancestors[side], onward, is_top, rows, tables[side]
        )
    return Portals(nodes, edges, steps, rows, *_borders(tree, rows, cell_roots), tables)


def _borders(tree: Tree, rows: Codes, cell_roots: Codes) -> tuple[Ints, Codes]:
    starts = tree.shortcut_offsets[cell_roots]
    sizes = np.where(cell_roots < 0, 0, tree.shortcut_offsets[cell_roots + 1] - starts)
    places = places_of(starts, sizes)
    return offsets_of(sizes), np.column_stack((rows[tree.heads[places]], tree.head_depths[places]))
