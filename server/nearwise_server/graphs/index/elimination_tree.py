"""The part of a tree index that no weight changes: the elimination tree and its shortcuts.

Eliminating a node joins its remaining neighbours by shortcuts, as in a customisable contraction
hierarchy. The first of them to be eliminated is its parent, and the others are further ancestors.
So every path between two nodes passes one of their common ancestors.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from nearwise_server.core.arrays import Bytes, Codes, Ints, offsets_of
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.graphs.index.dissection import FEW_NODES, Dissection
from nearwise_server.graphs.index.errors import OverBudget, check_size
from nearwise_server.graphs.index.min_plus import padded
from nearwise_server.graphs.index.pages import PAGE_ENTRIES, row_starts
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.jit.decorators import inline, kernel

Depths = NDArray[np.int16]

# Small separators give a mean depth of a few times the root of the number of nodes: 0.3 times on
# roads and 3 on a grid. Past this factor, a repair would cost about as much as a build.
_MOST_DEPTH_FACTOR = 10
_LEAST_BYTES_A_LABEL_ENTRY, _LEAST_BYTES_A_SHORTCUT = 4, 28
_NODES_A_CALL = 1 << 16


class Tree(NamedTuple):
    """Nodes are named by their position in preorder, so a subtree is a range of positions."""

    positions: Codes  # By code. Nodes added later are not in the tree.
    codes: Codes
    parents: Codes  # -1 for a root. Each connected part of the graph has its own.
    subtree_ends: Codes
    depths: Depths
    least_depths: Depths  # A sparse table: row j has the least of 2**j depths from each position.
    shortcut_offsets: Ints  # CSR rows: each node's shortcuts to its ancestors, highest first.
    heads: Codes
    head_depths: Depths
    lower_offsets: Ints  # CSR rows: the shortcuts from each node's descendants, lowest first.
    lower_tails: Codes
    lower_slots: Depths  # Each one's place in the row of its tail.
    shortcut_starts: Ints  # Where each node's row is in the pages of weights,
    label_starts: Ints  # and in those of labels.


@inline
def position_of(tree: Tree, code: int) -> int:
    """A node that is newer than the tree keeps its code, which lies past every position."""
    return int(np.int64(tree.positions[code]) if code < len(tree.positions) else np.int64(code))


@inline
def heads_at(tree: Tree, node: int) -> slice:
    return slice(tree.shortcut_offsets[node], tree.shortcut_offsets[node + 1])


@inline
def common_ancestors(tree: Tree, one: int, other: int) -> int:
    """Counts the ancestors that two nodes share. A node is its own ancestor."""
    first, last = min(one, other), max(one, other)
    if last >= len(tree.depths):
        return 0
    if first == last:
        return int(tree.depths[first] + 1)
    # The shallowest node after the first, up to the last, is a child of their lowest common one.
    level = 63 - leading_zeros(np.int64(last - first))
    least = tree.least_depths[level]
    return int(min(least[first + 1], least[last + 1 - (1 << level)]) + 0)


@kernel
def mark_shortcuts(tree: Tree, edges: Edges, mark: int, marks: Bytes, is_new: Bytes) -> None:
    """Marks the lower end of each edge that has a shortcut, and flags the others but for loops."""
    for i in range(len(edges.sources)):
        one, other = position_of(tree, edges.sources[i]), position_of(tree, edges.targets[i])
        lower, upper = max(one, other), min(one, other)
        is_new[i] = lower != upper
        if lower < len(marks):
            for head in tree.heads[heads_at(tree, lower)]:
                if head == upper:
                    marks[lower], is_new[i] = mark, 0
                    break


@kernel
def _find_parents(starts: Codes, neighbors: Codes, parents: Codes, roots: Codes) -> None:
    """Liu's algorithm, on nodes numbered in the order of their elimination."""
    for node in range(len(parents)):
        for lower in neighbors[starts[node] : starts[node + 1]]:
            while 0 <= lower < node:
                onward, roots[lower] = roots[lower], node
                if onward < 0:
                    parents[lower] = node
                lower = onward


@kernel
def _number_in_preorder(parents: Codes, sizes: Codes, positions: Codes, depths: Codes) -> None:
    """`sizes` starts as ones. It and the outputs have a last entry, for a root above all roots."""
    for node in range(len(parents)):
        sizes[parents[node]] += sizes[node]
    # Children fill their parent's range from its end, which leaves each entry one past its node.
    positions[-1], depths[-1] = len(parents), -1
    for node in range(len(parents) - 1, -1, -1):
        positions[node], depths[node] = positions[parents[node]], depths[parents[node]] + 1
        positions[parents[node]] -= sizes[node]


@kernel
def _add_shortcuts(
    starts: Codes,
    neighbors: Codes,
    parents: Codes,
    span: tuple[int, int],
    seen: Codes,
    cursors: Ints,
    heads: Codes,
) -> None:
    """Joins a node to all between it and a lower neighbour. With no `heads` it only counts."""
    for node in range(*span):
        for lower in neighbors[starts[node] : starts[node + 1]]:
            while lower > node and seen[lower] != node:
                if len(heads):
                    heads[cursors[lower]] = node
                cursors[lower] += 1
                seen[lower], lower = node, parents[lower]


def build_tree(dissection: Dissection, budget: int) -> Tree:
    """Raises OverBudget as soon as it is clear that the labels would be too long."""
    count = len(dissection.order)
    parents, roots = np.full((2, count), -1, np.int32)
    _find_parents(*_renumbered(dissection, _inverse(dissection.order)), parents, roots)
    sizes, positions, depths = np.ones((3, count + 1), np.int32)
    _number_in_preorder(parents, sizes, positions, depths)
    _check_depths(depths[:-1], budget)
    positions -= 1
    preorder = _inverse(positions[:-1])
    parents, codes = positions[parents[preorder]], dissection.order[preorder].view(np.int32)
    by_code, own_depths = _inverse(codes), depths[preorder].astype(np.int16)

    offsets, heads = _shortcuts(*_renumbered(dissection, by_code), parents, budget)
    degrees = np.diff(offsets)
    tails = np.arange(count, dtype=np.int32).repeat(degrees)
    by_head = (heads.astype(np.int64) << 32 | (count - tails)).argsort()
    return Tree(
        positions=by_code,
        codes=codes,
        parents=parents,
        subtree_ends=np.arange(count, dtype=np.int32) + sizes[preorder],
        depths=own_depths,
        least_depths=_sparse_table(own_depths),
        shortcut_offsets=offsets,
        heads=heads,
        head_depths=own_depths[heads],
        lower_offsets=offsets_of(np.bincount(heads, minlength=count)),
        lower_tails=tails[by_head],
        lower_slots=(by_head - offsets[tails[by_head]]).astype(np.int16),
        shortcut_starts=row_starts(degrees),
        label_starts=row_starts(padded(own_depths + 1)),
    )


def _inverse(permutation: NDArray[np.integer]) -> Codes:
    inverse = np.empty(len(permutation), np.int32)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def _renumbered(dissection: Dissection, numbers: Codes) -> tuple[Codes, Codes]:
    """Returns every node's neighbours as CSR rows, with new numbers in place of codes."""
    ends = (numbers[codes].view(np.uint32) for codes in (dissection.lows, dissection.highs))
    neighbors = Dissection(dissection.order, *ends).neighbors()
    return neighbors.indptr.astype(np.int32), neighbors.indices.astype(np.int32)


def _check_depths(depths: Codes, budget: int) -> None:
    count, total = len(depths), int(depths.sum(dtype=np.int64))
    most = FEW_NODES + _MOST_DEPTH_FACTOR * math.sqrt(count)
    if total > most * count or depths.max(initial=0) >= PAGE_ENTRIES:
        raise OverBudget(
            f"would have {total // count:,} entries each, for want of small separators"
        )
    check_size(_LEAST_BYTES_A_LABEL_ENTRY * total, budget)


def _shortcuts(starts: Codes, neighbors: Codes, parents: Codes, budget: int) -> tuple[Ints, Codes]:
    def add_all(cursors: Ints, heads: Codes) -> None:
        seen = np.full(len(parents), -1, np.int32)
        for span in spans(len(parents), _NODES_A_CALL):
            check_cancelled()
            _add_shortcuts(starts, neighbors, parents, span, seen, cursors, heads)

    add_all(degrees := np.zeros(len(parents), np.int64), parents[:0])
    offsets = offsets_of(degrees)
    check_size(_LEAST_BYTES_A_SHORTCUT * int(offsets[-1]), budget)
    add_all(offsets.copy(), heads := np.empty(offsets[-1], np.int32))
    return offsets, heads


def _sparse_table(depths: Depths) -> Depths:
    table = np.tile(depths, (max(len(depths).bit_length(), 1), 1))
    for level in range(1, len(table)):
        half = 1 << (level - 1)
        np.minimum(table[level - 1, :-half], table[level - 1, half:], out=table[level, :-half])
    return table
