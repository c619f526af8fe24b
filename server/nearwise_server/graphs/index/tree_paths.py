"""Shortest paths from tree labels.

The labels say which ancestor a path passes and which shortcuts lead there, and each shortcut is
unpacked into its triangle's two until only edges are left. Where there are new edges, Dijkstra's
algorithm first finds which portals the path passes.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Floats, Ints
from nearwise_server.graphs.index.elimination_tree import heads_at, position_of
from nearwise_server.graphs.index.pages import PAGE_ENTRIES, locate
from nearwise_server.graphs.index.shortcuts import shortcuts_at
from nearwise_server.graphs.index.tree_lookups import TreeLabels, by_ancestors, common_prefixes
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO, Scratch
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.jit.prefetch import prefetch

_TARGET = -1
_SHORTCUTS_AHEAD = 12


class _Work(NamedTuple):
    stack: Ints  # Shortcuts to unpack, as made by `_packed`, each with the node that it leads to.
    queue: Ints
    left: Floats  # Each portal's distance to the target,
    following: Ints  # and the next portal on its way, or _TARGET.
    is_settled: Bools


@inline
def _packed(node: int, slot: int, side: int) -> int:
    return node << 32 | slot << 1 | side


@inline
def _visit(scratch: Scratch, end: int, code: int, weight: float) -> int:
    """Appends a node and returns the new end. Edges of weight zero can make a cycle, which goes."""
    nodes, scores = scratch.found
    if scratch.marks[code]:
        while nodes[end - 1] != code:
            end -= 1
            scratch.marks[nodes[end]] = 0
        return end
    scratch.marks[code], nodes[end], scores[end] = 1, code, scores[end - 1] + weight
    return end + 1


@inline
def _best_slot(labels: TreeLabels, side: int, node: int, depth: int) -> int:
    """Returns a node's first shortcut on its way to the ancestor at a depth."""
    tree, distances = labels.tree, labels.distances
    heads, weighed = (
        tree.heads[heads_at(tree, node)],
        labels.shortcuts.pool[shortcuts_at(tree, labels.shortcuts, side, node)],
    )
    depths = tree.head_depths[tree.shortcut_offsets[node] :]
    best, least = len(heads) - 1, np.inf
    for slot in range(len(heads) - 1, -1, -1):
        if depths[slot] < depth:
            break
        onward = distances.pool[locate(distances, side, tree.label_starts[heads[slot]]) + depth]
        if weighed[slot]["weight"] + onward < least:
            best, least = slot, weighed[slot]["weight"] + onward
    return best


@inline
def _push_shortcuts(labels: TreeLabels, source: int, target: int, stack: Ints) -> int:
    """Stacks the shortcuts of a path, each with the node that it leads to. Returns how many."""
    tree, (up, down) = labels.tree, common_prefixes(labels, source, target)
    depth, least, size = 0, np.inf, 0
    for i in range(len(up)):
        if np.float64(up[i]) + down[i] <= least:
            depth, least = i, np.float64(up[i]) + down[i]
    for side in range(1, -1, -1):
        node, first = target if side else source, size
        while source != target and tree.depths[node] > depth:
            slot = _best_slot(labels, side, node, depth)
            head = tree.heads[tree.shortcut_offsets[node] + slot]
            stack[size, 0], stack[size, 1] = _packed(node, slot, side), node if side else head
            node, size = head, size + 1
    # The ascent was found from its start, which must be on top.
    for low in range(first, (first + size) // 2):
        high = first + size - 1 - low
        for i in range(2):
            stack[low, i], stack[high, i] = stack[high, i], stack[low, i]
    return size


@inline
def _address(labels: TreeLabels, packed: int) -> int:
    start = labels.tree.shortcut_starts[np.uint64(packed >> 32)]
    return locate(labels.shortcuts, packed & 1, start) + ((packed & 0xFFFFFFFF) >> 1)


@inline
def _halves(labels: TreeLabels, packed: int, address: int) -> tuple[int, int]:
    """Returns a triangle's shortcut down to its middle, and the one up from there."""
    shortcut = labels.shortcuts.pool[np.uint64(address)]
    middle, to_tail, to_head = shortcut["middle"], shortcut["to_tail"], shortcut["to_head"]
    down, up = (to_head, to_tail) if packed & 1 else (to_tail, to_head)
    return _packed(middle, down, ONE), _packed(middle, up, ZERO)


@inline
def _fetch_triangles(labels: TreeLabels, work: _Work, size: int) -> None:
    """Unpacking in order would wait for memory at every node. Breadth first, the waits overlap."""
    queue, pool, taken = work.queue, labels.shortcuts.pool, 0
    for i in range(size):
        queue[i] = work.stack[i, 0]
    while taken < size < len(queue) - 2:
        if taken + _SHORTCUTS_AHEAD < size:
            prefetch(pool, _address(labels, queue[taken + _SHORTCUTS_AHEAD]))
        address = _address(labels, queue[taken])
        queue[size], queue[size + 1] = _halves(labels, queue[taken], address)
        middle = pool[np.uint64(address)]["middle"]
        prefetch(labels.tree.shortcut_starts, max(middle, 0))
        prefetch(labels.tree.codes, max(middle, 0))
        size, taken = size + 2 * (middle >= 0), taken + 1


@helper
def _append_leg(
    labels: TreeLabels, source: int, target: int, work: _Work, scratch: Scratch, end: int
) -> int:
    """Appends the nodes after the source on a path between two positions, along older edges."""
    stack, pool = work.stack, labels.shortcuts.pool
    size = _push_shortcuts(labels, source, target, stack)
    _fetch_triangles(labels, work, size)
    while size:
        packed, reached = stack[size - 1, 0], stack[size - 1, 1]
        address = _address(labels, packed)
        if pool[address]["middle"] < 0:
            end = _visit(scratch, end, labels.tree.codes[reached], pool[address]["weight"])
            size -= 1
        else:
            stack[size, 0], stack[size - 1, 0] = _halves(labels, packed, address)
            stack[size, 1] = pool[address]["middle"]
            size += 1
    return end


@inline
def _first_portal(labels: TreeLabels, source: int, target: int, work: _Work) -> tuple[int, float]:
    """Searches the portals from the target. Returns the first on the path, and the distance."""
    tree, portals, left = labels.tree, labels.portals, work.left
    first, best = _TARGET, by_ancestors(labels, source, target)
    for portal in range(len(left)):
        left[portal] = by_ancestors(labels, position_of(tree, portals.nodes[portal]), target)
        work.following[portal], work.is_settled[portal] = _TARGET, False
    while True:
        nearest, least = _TARGET, best
        for portal in range(len(left)):
            if left[portal] < least and not work.is_settled[portal]:
                nearest, least = portal, left[portal]
        if nearest == _TARGET:
            return first, best
        work.is_settled[nearest] = True
        through = by_ancestors(labels, source, position_of(tree, portals.nodes[nearest])) + least
        if through < best:
            first, best = nearest, through
        for portal in range(len(left)):
            if least + portals.steps[nearest, portal] < left[portal]:
                left[portal] = least + portals.steps[nearest, portal]
                work.following[portal] = nearest


@kernel
def _write_paths(
    labels: TreeLabels, sources: Nodes, targets: Nodes, work: _Work, scratch: Scratch, counts: Ints
) -> int:
    tree, portals, (nodes, scores), start = labels.tree, labels.portals, scratch.found, ZERO
    for pair in range(len(sources)):
        if start + len(scratch.marks) > len(nodes):
            return pair
        here, target = position_of(tree, sources[pair]), position_of(tree, targets[pair])
        portal, distance = _first_portal(labels, here, target, work)
        counts[pair] = 0
        if distance == np.inf:
            continue
        nodes[start], scores[start], scratch.marks[sources[pair]] = sources[pair], 0.0, 1
        last, end = _TARGET, start + 1
        while True:
            there = target if portal == _TARGET else position_of(tree, portals.nodes[portal])
            is_between_portals = last != _TARGET and portal != _TARGET
            if is_between_portals and portals.edges[portal, last] == portals.steps[portal, last]:
                end = _visit(scratch, end, portals.nodes[portal], portals.edges[portal, last])
            else:
                end = _append_leg(labels, here, there, work, scratch, end)
            if portal == _TARGET:
                break
            here, last, portal = there, portal, work.following[portal]
        for node in nodes[start:end]:
            scratch.marks[node] = 0
        counts[pair], start = end - start, end
    return len(sources)


def write_tree_paths(
    labels: TreeLabels, sources: Nodes, targets: Nodes, scratch: Scratch, counts: Ints
) -> int:
    """Writes each pair's path and its size. Returns how many fitted in `scratch.found`."""
    count = len(labels.portals.nodes)
    # An ascent, a descent and the unpacking of a shortcut are each shorter than a label.
    stack, queue = np.empty((3 * PAGE_ENTRIES, 2), np.int64), np.empty(2 * PAGE_ENTRIES, np.int64)
    work = _Work(
        stack, queue, np.empty(count), np.empty(count, np.int64), np.empty(count, np.bool_)
    )
    return _write_paths(labels, sources, targets, work, scratch, counts)
