"""Working arrays that searches reuse, so that a short search is cheap on a huge graph.

Every kernel puts back the entries that it changed. Arrays that are only written before they are
read are left unset, and so take no memory beyond the part that a search has used.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from nearwise_server.core.arrays import Bytes, Floats, Ints
from nearwise_server.core.parallel import CORES
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.priority_queue import Heap, empty_heap
from nearwise_server.jit.decorators import inline

# Given a literal number, numba would compile a helper once more for that very value.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))

_SPARE_HITS = 1 << 19


class Frontier(NamedTuple):
    """The state of a search from one end."""

    distance: Floats  # Infinite between searches.
    parent: Nodes
    reached: Nodes  # The nodes to put back; also the queue of a breadth-first search.
    heap: Heap


class Found(NamedTuple):
    """Room for the hits of at least one query, however many."""

    nodes: Nodes
    scores: Floats


class Scratch(NamedTuple):
    frontiers: tuple[Frontier, Frontier]
    marks: Bytes  # A byte a node, zero between searches.
    bits: Ints  # A bit a node, likewise.
    found: Found


@inline
def begin(frontier: Frontier, source: int) -> None:
    """Starts a search, with one node reached and in the heap."""
    frontier.distance[source], frontier.reached[0] = 0.0, source
    frontier.heap.keys[1], frontier.heap.nodes[1] = 0.0, source


@inline
def improve(frontier: Frontier, count: int, node: int, distance: float) -> int:
    """Lowers a node's distance, and returns the new count of nodes reached."""
    frontier.reached[np.uint64(count)] = node
    count += int(frontier.distance[node] == np.inf)
    frontier.distance[node] = distance
    return count


@inline
def finish(frontier: Frontier, count: int) -> None:
    for node in frontier.reached[:count]:
        frontier.distance[node] = np.inf


def empty_frontier(node_count: int, arc_count: int) -> Frontier:
    parent, reached = np.empty((2, node_count + 1), np.uint32)
    return Frontier(np.full(node_count, np.inf), parent, reached, empty_heap(arc_count + 1))


def _empty_scratch(node_count: int, arc_count: int) -> Scratch:
    room = node_count + min(_SPARE_HITS, 64 * node_count)
    return Scratch(
        (empty_frontier(node_count, arc_count), empty_frontier(node_count, arc_count)),
        np.zeros(node_count, np.uint8),
        np.zeros(node_count // 64 + 1, np.int64),
        Found(np.empty(room, np.uint32), np.empty(room)),
    )


class ScratchPool:
    """Lends each searching thread a `Scratch`. All versions of a graph share one pool."""

    def __init__(self) -> None:
        self._idle: deque[Scratch] = deque(maxlen=2 * CORES)

    @contextmanager
    def lend(self, node_count: int, arc_count: int) -> Iterator[Scratch]:
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = None
        if (
            scratch is None
            or len(scratch.marks) < node_count
            or len(scratch.frontiers[0].heap.keys) < arc_count + 3
        ):
            # A margin keeps a growing graph from needing new arrays after every edit.
            scratch = _empty_scratch(node_count + node_count // 8, arc_count + arc_count // 8)
        yield scratch
        self._idle.append(scratch)
