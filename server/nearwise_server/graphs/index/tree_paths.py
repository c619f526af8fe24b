"""Shortest paths from tree labels.

The labels say which ancestor a path passes and which shortcuts lead there, and each shortcut is
unpacked into its triangle's two until only edges are left. Where there are new edges, Dijkstra's
algorithm first finds which portals the path passes.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Floats, Ints
from nearwise_server.graphs.index.elimination_tree import heads_at, position_of
from nearwise_server.graphs.index.labels import TreeLabels, by_ancestors, common_prefixes
from nearwise_server.graphs.index.pages import PAGE_ENTRIES, locate
from nearwise_server.graphs.index.shortcuts import shortcuts_at
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO, Scratch
from nearwise_server.jit.decorators import helper, inline, kernel

_TARGET = -1


class _Work(NamedTuple):
    stack: Ints  # Shortcuts to unpack, as made by `_packed`.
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


@helper
def _append_leg(
    labels: TreeLabels, source: int, target: int, stack: Ints, scratch: Scratch, end: int
) -> int:
    """Appends the nodes after the source on a path between two positions, along older edges."""
    tree, shortcuts = labels.tree, labels.shortcuts
    up, down = common_prefixes(labels, source, target)
    depth, least = 0, np.inf
    for i in range(len(up)):
        if np.float64(up[i]) + down[i] <= least:
            depth, least = i, np.float64(up[i]) + down[i]
    size = 0
    while target != source and tree.depths[target] > depth:
        slot = _best_slot(labels, ONE, target, depth)
        stack[size], size = _packed(target, slot, ONE), size + 1
        target = tree.heads[heads_at(tree, target)][slot]
    descent = size
    while size or source != target:
        if size <= descent and source != target:
            slot = _best_slot(labels, ZERO, source, depth)
            stack[size], size = _packed(source, slot, ZERO), size + 1
            source = tree.heads[heads_at(tree, source)][slot]
        size -= 1
        node, slot, side = stack[size] >> 32, (stack[size] & 0xFFFFFFFF) >> 1, stack[size] & 1
        while True:
            shortcut = shortcuts.pool[locate(shortcuts, side, tree.shortcut_starts[node]) + slot]
            if shortcut["middle"] < 0:
                break
            # Either way, a path goes down to the middle and then up again.
            node, to_tail, to_head = shortcut["middle"], shortcut["to_tail"], shortcut["to_head"]
            stack[size], size = _packed(node, to_tail if side else to_head, ZERO), size + 1
            slot, side = to_head if side else to_tail, 1
        reached = node if side else tree.heads[tree.shortcut_offsets[node] + slot]
        end = _visit(scratch, end, tree.codes[reached], shortcut["weight"])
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
                end = _append_leg(labels, here, there, work.stack, scratch, end)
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
    stack = np.empty(2 * PAGE_ENTRIES, np.int64)  # A descent, and the unpacking of one shortcut.
    work = _Work(stack, np.empty(count), np.empty(count, np.int64), np.empty(count, np.bool_))
    return _write_paths(labels, sources, targets, work, scratch, counts)
