"""Labels the nodes of an elimination tree from the top down.

A node's label has its distance to each ancestor, by depth, along paths that stay in that
ancestor's subtree. That is the least, over the node's shortcuts, of the weight plus the head's
label. Side 1 has the distances from the ancestors. A build and a repair are the same sweep.
"""

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Floats
from nearwise_server.core.parallel import in_parallel
from nearwise_server.graphs.index.elimination_tree import Depths, Tree, heads_at
from nearwise_server.graphs.index.min_plus import LANES, relax
from nearwise_server.graphs.index.pages import (
    PAGE_ENTRIES,
    Draft,
    PagePool,
    Pages,
    has_spares,
    is_blank,
    row_at,
    writable_at,
)
from nearwise_server.graphs.index.shortcuts import REWEIGHED, shortcuts_at
from nearwise_server.graphs.traversal.scratch import ONE
from nearwise_server.jit.decorators import inline, kernel

_SUMS_A_CALL = 1 << 27
_INEXACT = -1


class NeedsDoubles(Exception):
    """Single precision would round a distance."""


@inline
def label_at(tree: Tree, pages: Pages, side: int, node: int) -> slice:
    """A label is padded with infinities to whole vectors."""
    return row_at(pages, side, tree.label_starts[node], (tree.depths[node] + LANES) & -LANES)


@inline
def _differing_prefix(stored: Array, distances: Floats) -> int:
    """Returns the length of the shortest prefix that holds every difference."""
    length = 0
    for i in range(len(stored)):
        length = max(length, (i + 1) * (stored[i] != distances[i]))
    return length


@kernel
def _label_some(
    tree: Tree,
    shortcuts: Pages,
    draft: Draft,
    side: int,
    marks: Bytes,
    changed: Depths,
    best: Floats,
    node: int,
) -> int:
    """Redoes the stale labels from `node` on, and returns where to go on from, or _INEXACT.

    `changed` has the prefix of each label that changed. Far from an edit that prefix is short,
    as only the highest ancestors have the edit in their subtrees.
    """
    pages, sums = draft.pages, 0
    while node < len(marks) and sums < _SUMS_A_CALL and has_spares(draft, ONE):
        heads, depth = tree.heads[heads_at(tree, node)], tree.depths[node]
        stale = depth + 1 if marks[node] & (REWEIGHED << side) else 0
        for head in heads:
            stale = max(stale, changed[head])
        if not stale:
            # Shortcuts leave a subtree only for its root's heads, none of which has changed.
            node = node + 1 if marks[node] else tree.subtree_ends[node]
            continue
        stale, start = (stale + LANES - 1) & -LANES, tree.label_starts[node]
        best[:stale], best[depth] = np.inf, 0.0
        weighed = shortcuts.pool[shortcuts_at(tree, shortcuts, side, node)]
        for slot in range(len(heads)):
            onward = pages.pool[label_at(tree, pages, side, heads[slot])]
            relax(best, weighed[slot]["weight"], onward[:stale])
        sums += len(heads) * stale
        if not is_blank(draft):
            stale = _differing_prefix(pages.pool[row_at(pages, side, start, stale)], best)
        if stale:
            changed[node], stored = stale, pages.pool[writable_at(draft, side, start, stale)]
            for i in range(len(stored)):
                stored[i] = best[i]
            if stored.itemsize < best.itemsize and _differing_prefix(stored, best):
                return _INEXACT
        node += 1
    return node


def label_tree(
    tree: Tree, shortcuts: Pages, pool: PagePool, parent: Pages | None, marks: Bytes
) -> Pages:
    """Redoes the labels that depend on REWEIGHED rows or, without a parent, all of them."""
    pages = pool.version(parent)

    def label_side(side: int) -> int:
        changed, best = np.zeros(len(marks), np.int16), np.empty(PAGE_ENTRIES)
        node, drafts = 0, pool.drafts(pages, parent)
        while 0 <= node < len(marks):
            node = _label_some(tree, shortcuts, next(drafts), side, marks, changed, best, node)
        return node

    sides = [side for side in range(len(pages.table)) if (marks & REWEIGHED << side).any()]
    # Raised here, as a future's exception would keep the pool alive until a garbage collection.
    if _INEXACT in list(in_parallel(label_side, sides)):
        raise NeedsDoubles
    return pages
