"""Growable lists of (node, distance) in one pool, for the work of building an index.

A directed graph has two lists a node: side 0 looks along the edges, and side 1 against them. In an
undirected graph the two sides are one list.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.jit.decorators import helper, inline, kernel

ENTRY_BYTES = 12
START, SIZE, CAPACITY = range(3)
END, VACATED, PEAK = range(3)


class OverBudget(Exception):
    """The index would take too much memory or time."""


class Lists(NamedTuple):
    stride: int  # What side 1 adds to a node to give its list: 0, or the number of nodes.
    bounds: Ints  # Each list's START, SIZE and CAPACITY.
    nodes: Nodes
    values: Floats
    usage: Ints  # The pool's END, how much of it is VACATED, and its greatest end, the PEAK.

    @property
    def sizes(self) -> Ints:
        return self.bounds[:, SIZE]

    def tidy(self) -> None:
        """Raises if entries were lost for want of room, and closes the gaps once they are many."""
        self.usage[PEAK] = max(self.usage[PEAK], self.usage[END])
        if self.usage[END] > len(self.nodes):
            raise OverBudget
        if self.usage[VACATED] > self.usage[END] // 4:
            _close_gaps(self, self.bounds[:, START].argsort())


def empty_lists(node_count: int, directed: bool, room: int) -> Lists:
    """Only the part of the pool that is written takes memory."""
    stride = node_count if directed else 0
    bounds = np.zeros((node_count + stride, 3), np.int64)
    return Lists(stride, bounds, np.empty(room, np.uint32), np.empty(room), np.zeros(3, np.int64))


@inline
def list_of(lists: Lists, node: int, side: int) -> np.uint64:
    return np.uint64(node + side * lists.stride)


@inline
def extent(lists: Lists, which: np.uint64) -> tuple[np.uint64, np.uint64]:
    start = lists.bounds[which, START]
    return np.uint64(start), np.uint64(start + lists.bounds[which, SIZE])


@inline
def _move(lists: Lists, which: np.uint64, place: int) -> None:
    start = lists.bounds[which, START]
    for i in range(lists.bounds[which, SIZE]):
        old, new = np.uint64(start + i), np.uint64(place + i)
        lists.nodes[new], lists.values[new] = lists.nodes[old], lists.values[old]
    lists.bounds[which, START] = place


@kernel
def _close_gaps(lists: Lists, by_start: Ints) -> None:
    end = 0
    for which in by_start:
        _move(lists, np.uint64(which), end)
        end += lists.bounds[which, CAPACITY]
    lists.usage[END], lists.usage[VACATED] = end, 0


@helper
def reserve(lists: Lists, which: np.uint64, capacity: int) -> bool:
    """Moves a list to a place of this capacity, and says whether the pool had one."""
    place = lists.usage[END]
    lists.usage[END] += capacity
    if lists.usage[END] > len(lists.nodes):
        return False
    _move(lists, which, place)
    lists.usage[VACATED] += lists.bounds[which, CAPACITY]
    lists.bounds[which, CAPACITY] = capacity
    return True


@inline
def append(lists: Lists, which: np.uint64, node: int, value: float) -> None:
    size = lists.bounds[which, SIZE]
    if size < lists.bounds[which, CAPACITY] or reserve(lists, which, size + size // 2 + 8):
        end = extent(lists, which)[1]
        lists.nodes[end], lists.values[end] = node, value
        lists.bounds[which, SIZE] += 1
