"""Shortest paths from landmark labels, by always stepping to the neighbour that is best."""

import numpy as np

from nearwise_server.core.arrays import Ints
from nearwise_server.graphs.index.labels import by_landmarks, clear, scatter
from nearwise_server.graphs.index.landmark_lists import Lists
from nearwise_server.graphs.structure.adjacency import Arcs, row
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import ONE, ZERO, Scratch
from nearwise_server.jit.decorators import inline, kernel


@inline
def _walk(labels: Lists, arcs: Arcs, node: int, target: int, scratch: Scratch, start: int) -> int:
    """Writes a path to the target in the table, and returns its end, or -1 if it is stuck."""
    table, (nodes, scores) = scratch.frontiers[0].distance, scratch.found
    left = by_landmarks(labels, node, ZERO, table)
    if left == np.inf:
        return start
    nodes[start], scores[start] = node, 0.0
    end = start + 1
    while node != target:
        best, step, then_left = np.inf, 0.0, np.inf
        for arc in range(*row(arcs, node)):
            beyond = by_landmarks(labels, arcs.heads[arc], ZERO, table)
            if arcs.weights[arc] + beyond < best:
                node, step, then_left = arcs.heads[arc], arcs.weights[arc], beyond
                best = step + beyond
        if then_left >= left:
            return -1
        nodes[end], scores[end], left = node, scores[end - 1] + step, then_left
        end += 1
    return end


@kernel
def write_landmark_paths(
    labels: Lists, arcs: Arcs, sources: Nodes, targets: Nodes, scratch: Scratch, counts: Ints
) -> int:
    """Writes each pair's path and its size.

    Returns how many pairs were done before `scratch.found` ran short of room, or before a step
    that comes no nearer: edges of weight zero could lead round in circles.
    """
    table, end = scratch.frontiers[0].distance, ZERO
    for pair in range(len(sources)):
        if end + len(scratch.marks) > len(scratch.found.nodes):
            return pair
        scatter(labels, targets[pair], ONE, table)
        stop = _walk(labels, arcs, sources[pair], targets[pair], scratch, end)
        clear(labels, targets[pair], ONE, table)
        if stop < 0:
            return pair
        counts[pair], end = stop - end, stop
    return len(sources)
