"""Distances and paths between two nodes, by searching from both ends until the searches meet."""

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.graphs.structure.adjacency import Arcs, degree, row, weight_between
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.priority_queue import pop, push
from nearwise_server.graphs.traversal.scratch import ONE, ZERO, Scratch, begin, finish, improve
from nearwise_server.jit.decorators import helper, inline, kernel


@inline
def _with(pair: tuple[int, int], side: int, value: int) -> tuple[int, int]:
    return (pair[0], value) if side else (value, pair[1])


@helper
def _bidirectional_bfs(
    both: tuple[Arcs, Arcs], ends: tuple[int, int], scratch: Scratch
) -> tuple[float, int]:
    """Returns the fewest edges between two distinct nodes, and a node on such a path."""
    marks = scratch.marks
    for side in range(2):
        marks[ends[side]] = side + 1
        scratch.frontiers[side].reached[0] = ends[side]
    starts, counts = (ZERO, ZERO), (ONE, ONE)
    volumes = (degree(both[0], ends[0]), degree(both[1], ends[1]))
    hops, meeting = 0.0, -1
    while meeting < 0 and volumes[0] and volumes[1]:
        # A whole level, on the side that has fewer arcs to follow.
        side = int(volumes[1] < volumes[0])
        arcs, mine, count = both[side], scratch.frontiers[side], counts[side]
        for i in range(starts[side], counts[side]):
            node = mine.reached[np.uint64(i)]
            for arc in range(*row(arcs, node)):
                head = arcs.heads[arc]
                mark = marks[head]
                if mark == 2 - side:
                    mine.parent[head], meeting = node, head
                    break
                if not mark:
                    marks[head], mine.parent[head] = side + 1, node
                    mine.reached[np.uint64(count)] = head
                    count += 1
            if meeting >= 0:
                break
        starts, counts = _with(starts, side, counts[side]), _with(counts, side, count)
        hops += 1
        if meeting < 0:
            volume = 0
            for i in range(starts[side], count):
                volume += degree(arcs, mine.reached[np.uint64(i)])
            volumes = _with(volumes, side, volume)
    for side in range(2):
        for node in scratch.frontiers[side].reached[: counts[side]]:
            marks[node] = 0
    return (hops if meeting >= 0 else np.inf), meeting


@helper
def _bidirectional_dijkstra(
    both: tuple[Arcs, Arcs], ends: tuple[int, int], scratch: Scratch
) -> tuple[float, int]:
    """Returns the distance between two distinct nodes, and a node on a shortest path."""
    for side in range(2):
        begin(scratch.frontiers[side], ends[side])
    sizes = counts = (ONE, ONE)
    best, meeting = np.inf, -1
    while sizes[0] and sizes[1]:
        side = int(sizes[1] < sizes[0])
        arcs, mine, other = both[side], scratch.frontiers[side], scratch.frontiers[1 - side]
        distance, node, size = pop(mine.heap, sizes[side])
        if distance + other.heap.keys[1] >= best:
            break
        count = counts[side]
        if distance == mine.distance[node]:
            for arc in range(*row(arcs, node)):
                head, onward = arcs.heads[arc], distance + arcs.weights[arc]
                if onward < mine.distance[head]:
                    count, mine.parent[head] = improve(mine, count, head, onward), node
                    size = push(mine.heap, size, onward, head)
                    if onward + other.distance[head] < best:
                        best, meeting = onward + other.distance[head], head
        sizes, counts = _with(sizes, side, size), _with(counts, side, count)
    for side in range(2):
        finish(scratch.frontiers[side], counts[side])
    return best, meeting


@helper
def _trace(
    forward: Arcs, ends: tuple[int, int], meeting: int, hops: bool, scratch: Scratch, start: int
) -> int:
    """Writes the path through the meeting node, with distances along it, and returns its end."""
    nodes, scores = scratch.found
    end = start
    for side in range(2):
        node = meeting
        while node != ends[side]:
            node = scratch.frontiers[side].parent[node]
            nodes[end] = node
            end += 1
        if not side:
            for i in range((end - start) // 2):
                nodes[start + i], nodes[end - 1 - i] = nodes[end - 1 - i], nodes[start + i]
            nodes[end] = meeting
            end += 1
    scores[start] = 0.0
    for i in range(start + 1, end):
        step = 1.0 if hops else weight_between(forward, nodes[i - 1], nodes[i])
        scores[i] = scores[i - 1] + step
    return end


@kernel
def search_pairs(
    both: tuple[Arcs, Arcs],
    sources: Nodes,
    targets: Nodes,
    hops: bool,
    scratch: Scratch,
    distances: Floats,
    counts: Ints,
) -> int:
    """Writes each pair's distance and, unless `counts` is empty, its path and that path's size.

    Returns how many pairs were done before `scratch.found` ran short of room.
    """
    end = ZERO
    for pair in range(len(sources)):
        if end + len(scratch.marks) > len(scratch.found.nodes):
            return pair
        ends = (sources[pair], targets[pair])
        if ends[0] == ends[1]:
            distances[pair], meeting = 0.0, ends[0]
        elif hops:
            distances[pair], meeting = _bidirectional_bfs(both, ends, scratch)
        else:
            distances[pair], meeting = _bidirectional_dijkstra(both, ends, scratch)
        if len(counts):
            stop = _trace(both[0], ends, meeting, hops, scratch, end) if meeting >= 0 else end
            counts[pair], end = stop - end, stop
    return len(sources)
