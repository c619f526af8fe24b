"""The nodes nearest to one node, by Dijkstra's algorithm or breadth-first search."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from nearwise_server.core.arrays import Bools, Ints
from nearwise_server.core.keys import KeyOrder, precedes
from nearwise_server.graphs.structure.adjacency import Arcs, row
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.priority_queue import pop, push
from nearwise_server.graphs.traversal.scratch import ONE, ZERO, Scratch, begin, finish, improve
from nearwise_server.jit.decorators import helper, inline, kernel


class Reach(NamedTuple):
    """Which nodes are hits."""

    k: int
    radius: float
    hops: bool
    among: Bools  # If empty, every node but the source.
    ordered: bool  # Whether ties must come by ascending key.


@inline
def _is_wanted(reach: Reach, source: int, node: int) -> bool:
    return bool(reach.among[node] if len(reach.among) else node != source)


@helper
def _breadth_first(arcs: Arcs, source: int, reach: Reach, scratch: Scratch, start: int) -> int:
    """Writes whole levels of hits from `start` until there are k, and returns their end."""
    marks, queue, found = scratch.marks, scratch.frontiers[0].reached, scratch.found
    marks[source], queue[0] = 1, source
    first, count, end, hops = 0, 1, start, 0.0
    while first < count:
        level = queue[first:count]
        for node in level:
            if _is_wanted(reach, source, node):
                found.nodes[np.uint64(end)], found.scores[np.uint64(end)] = node, hops
                end += 1
        first, hops = count, hops + 1
        if end - start >= reach.k or hops > reach.radius:
            break
        for node in level:
            for arc in range(*row(arcs, node)):
                head = arcs.heads[arc]
                queue[np.uint64(count)] = head
                count += 1 - marks[head]
                marks[head] = 1
    for node in queue[:count]:
        marks[node] = 0
    return end


@helper
def _dijkstra(arcs: Arcs, source: int, reach: Reach, scratch: Scratch, start: int) -> int:
    """Writes the k nearest hits from `start`, and all that tie with the last; returns their end."""
    frontier, found = scratch.frontiers[0], scratch.found
    begin(frontier, source)
    size, count, end, radius = ONE, ONE, start, reach.radius
    while size:
        distance, node, size = pop(frontier.heap, size)
        if distance > radius:
            break
        if distance > frontier.distance[node]:
            continue
        if _is_wanted(reach, source, node):
            found.nodes[np.uint64(end)], found.scores[np.uint64(end)] = node, distance
            end += 1
            if end - start == reach.k:
                radius = distance
        for arc in range(*row(arcs, node)):
            head, onward = arcs.heads[arc], distance + arcs.weights[arc]
            if onward < frontier.distance[head] and onward <= radius:
                count = improve(frontier, count, head, onward)
                size = push(frontier.heap, size, onward, head)
    finish(frontier, count)
    return end


@inline
def _sort_by_code(nodes: Nodes, bits: Ints) -> None:
    """Sorts distinct nodes through a bitmap, which is zero before and after."""
    for node in nodes:
        bits[node >> np.uint32(6)] |= 1 << (node & 63)
    count = np.uint64(0)
    for i in range(len(bits)):
        word, bits[i] = bits[i], 0
        while word:
            nodes[count] = 64 * i + trailing_zeros(word)
            word &= word - 1
            count += np.uint64(1)


@inline
def _merge(nodes: Nodes, middle: int, order: KeyOrder, spare: Nodes) -> None:
    """Merges the sorted runs before and from `middle`."""
    for i in range(middle):
        spare[i] = nodes[i]
    left, right = 0, middle
    while left < middle:
        place = left + right - middle
        if right < len(nodes) and precedes(order, nodes[right], spare[left]):
            nodes[place] = nodes[right]
            right += 1
        else:
            nodes[place] = spare[left]
            left += 1


@inline
def _is_ascending(nodes: Nodes, order: KeyOrder) -> bool:
    for i in range(len(nodes) - 1):  # noqa: SIM110 - numba has no `all` of a generator.
        if precedes(order, nodes[i + 1], nodes[i]):
            return False
    return True


@helper
def _sort_by_key(nodes: Nodes, order: KeyOrder, bits: Ints, spare: Nodes) -> None:
    # The codes of one write ascend with their keys, so little is left to merge after this.
    if 16 * len(nodes) > len(bits):
        _sort_by_code(nodes, bits)
    if _is_ascending(nodes, order):
        return
    width = 1
    while width < len(nodes):
        middle = width
        while middle < len(nodes):
            if precedes(order, nodes[np.uint64(middle)], nodes[np.uint64(middle - 1)]):
                _merge(nodes[middle - width : middle + width], width, order, spare)
            middle += 2 * width
        width *= 2


@kernel
def search_around(
    arcs: Arcs, sources: Nodes, reach: Reach, order: KeyOrder, scratch: Scratch, counts: Ints
) -> int:
    """Writes each source's hits, nearest first, and their number.

    Returns how many sources were done before `scratch.found` ran short of room.
    """
    nodes, scores = scratch.found
    start = ZERO
    for query in range(len(sources)):
        if start + len(scratch.marks) > len(nodes):
            return query
        if reach.hops:
            end = _breadth_first(arcs, sources[query], reach, scratch, start)
        else:
            end = _dijkstra(arcs, sources[query], reach, scratch, start)
        first = start
        while reach.ordered and first < end:
            last = first + 1
            while last < end and scores[np.uint64(last)] == scores[np.uint64(first)]:
                last += 1
            if last > first + 1:
                _sort_by_key(nodes[first:last], order, scratch.bits, scratch.frontiers[1].reached)
            first = last
        counts[query] = min(end - start, reach.k)
        start += counts[query]
    return len(sources)
