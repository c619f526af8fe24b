"""Weighs the shortcuts of an elimination tree from the bottom up, which is called customisation.

A shortcut is as light as the edge between its ends, or as its lightest lower triangle: two
shortcuts that join its ends through a descendant. Side 0 leads up to the ancestor, and side 1 down
from it.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes
from nearwise_server.graphs.index.elimination_tree import Tree, heads_at, position_of
from nearwise_server.graphs.index.pages import (
    PAGE_ENTRIES,
    Draft,
    PagePool,
    Pages,
    has_spares,
    is_blank,
    locate,
    row_at,
    writable_at,
)
from nearwise_server.graphs.structure.adjacency import Arcs, row
from nearwise_server.graphs.structure.network import Network
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

# `middle` is the descendant of the lightest triangle, or -1 for an edge. In the middle's row,
# `to_tail` and `to_head` are the slots of the triangle's two shortcuts.
SHORTCUT = np.dtype(
    [("weight", "f8"), ("middle", "i4"), ("to_tail", "i2"), ("to_head", "i2")], align=True
)

# A node's marks. It has some mark if any node of its subtree has. A side's mark is shifted by it.
ABOVE_CHANGE, TO_WEIGH, REWEIGHED = 1, 2, 4

_TRIANGLES_A_CALL = 1 << 25
_ROWS_AHEAD = 4


class _Work(NamedTuple):
    lightest: Array  # The row that is being weighed.
    slots: Codes  # By depth, the slot of each of its heads.


@inline
def shortcuts_at(tree: Tree, pages: Pages, side: int, node: int) -> slice:
    count = tree.shortcut_offsets[node + 1] - tree.shortcut_offsets[node]
    return row_at(pages, side, tree.shortcut_starts[node], count)


@inline
def _start_from_edges(tree: Tree, arcs: Arcs, node: int, work: _Work) -> None:
    heads = tree.heads[heads_at(tree, node)]
    for slot in range(len(heads)):
        work.slots[tree.depths[heads[slot]]] = slot
        shortcut = work.lightest[slot]
        shortcut["weight"], shortcut["middle"] = np.inf, -1
        shortcut["to_tail"] = shortcut["to_head"] = 0
    for arc in range(*row(arcs, tree.codes[node])):
        head = position_of(tree, arcs.heads[arc])
        if head < node:
            slot = work.slots[tree.depths[head]]
            # An edge that is newer than the tree may have no shortcut.
            if slot < len(heads) and heads[slot] == head:
                work.lightest[slot]["weight"] = arcs.weights[arc]


@inline
def _fetch_ahead(tree: Tree, pages: Pages, lower: int) -> None:
    later, sooner = tree.lower_tails[lower + 2 * _ROWS_AHEAD], tree.lower_tails[lower + _ROWS_AHEAD]
    prefetch(tree.shortcut_starts, later)
    prefetch(tree.shortcut_offsets, later)
    prefetch(tree.head_depths, tree.shortcut_offsets[sooner])
    for side in range(len(pages.table)):
        start = locate(pages, side, tree.shortcut_starts[sooner])
        prefetch_span(pages.pool, start, start + tree.lower_slots[lower + _ROWS_AHEAD] + 1)


@inline
def _try_triangles(tree: Tree, pages: Pages, side: int, node: int, work: _Work) -> int:
    """A tie goes to the lowest middle, so that no shortcut stands for a path with a cycle."""
    count = 0
    stop = tree.lower_offsets[node + 1]
    for lower in range(tree.lower_offsets[node], stop):
        if lower + 2 * _ROWS_AHEAD < stop:
            _fetch_ahead(tree, pages, lower)
        middle, to_tail = tree.lower_tails[lower], tree.lower_slots[lower]
        first_leg = pages.pool[shortcuts_at(tree, pages, 1 - side, middle)][to_tail]["weight"]
        second_legs = pages.pool[shortcuts_at(tree, pages, side, middle)]
        depths = tree.head_depths[tree.shortcut_offsets[middle] :]
        for to_head in range(to_tail):
            weight = first_leg + second_legs[to_head]["weight"]
            shortcut = work.lightest[np.uint32(work.slots[np.uint16(depths[to_head])])]
            if weight < shortcut["weight"]:
                shortcut["weight"], shortcut["middle"] = weight, middle
                shortcut["to_tail"], shortcut["to_head"] = to_tail, to_head
        count += to_tail
    return count


@inline
def _store(tree: Tree, draft: Draft, side: int, node: int, work: _Work, marks: Bytes) -> None:
    heads, stored = (
        tree.heads[heads_at(tree, node)],
        draft.pages.pool[shortcuts_at(tree, draft.pages, side, node)],
    )
    is_reweighed = differs = is_blank(draft)
    for slot in range(len(heads)):
        is_reweighed = is_reweighed or stored[slot]["weight"] != work.lightest[slot]["weight"]
        differs = differs or is_reweighed or stored[slot]["middle"] != work.lightest[slot]["middle"]
        if is_reweighed:
            # A shortcut is a leg of one triangle with each other head, whose lower end has the row.
            marks[heads[slot]] |= TO_WEIGH
    if is_reweighed:
        marks[node] |= REWEIGHED << side
    if differs:
        stored = draft.pages.pool[writable_at(draft, side, tree.shortcut_starts[node], len(heads))]
        for slot in range(len(heads)):
            stored[slot] = work.lightest[slot]


@kernel
def _weigh_some(
    tree: Tree, both: tuple[Arcs, Arcs], draft: Draft, work: _Work, marks: Bytes, stop: int
) -> int:
    """Weighs the marked rows before `stop`, last first, and returns how many are left."""
    side_count, triangles = len(draft.pages.table), 0
    while stop and triangles < _TRIANGLES_A_CALL:
        node = stop - 1
        if marks[node]:
            if marks[node] & TO_WEIGH:
                if not has_spares(draft, side_count):
                    break
                for side in range(side_count):
                    _start_from_edges(tree, both[side], node, work)
                    triangles += _try_triangles(tree, draft.pages, side, node, work)
                    _store(tree, draft, side, node, work, marks)
            if tree.parents[node] >= 0:
                marks[tree.parents[node]] |= ABOVE_CHANGE
        stop = node
    return stop


def weigh_shortcuts(
    tree: Tree, network: Network, pool: PagePool, parent: Pages | None, marks: Bytes
) -> Pages:
    """Redoes the rows marked TO_WEIGH and all that depend on them, and marks those that change."""
    pages, left = pool.version(parent), len(marks)
    work = _Work(np.empty(PAGE_ENTRIES, SHORTCUT), np.zeros(PAGE_ENTRIES, np.int32))
    drafts = pool.drafts(pages, parent)
    while left:
        left = _weigh_some(tree, network.arcs(), next(drafts), work, marks, left)
    return pages
