"""Growable lists of (node, distance) in one pool, for the work of building an index.

A directed graph has two lists a node: side 0 looks along the edges, and side 1 against them. In an
undirected graph the two sides are one list.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.arrays import Floats, Ints
from nearwise_server.compiled import helper, inline
from nearwise_server.graphs.adjacency import Nodes

ENTRY_BYTES = 12
START, SIZE, CAPACITY = range(3)


class OverBudget(Exception):
    """The index would take too much memory or time."""


class Lists(NamedTuple):
    stride: int  # What side 1 adds to a node to give its list: 0, or the number of nodes.
    bounds: Ints  # Each list's START, SIZE and CAPACITY.
    nodes: Nodes
    values: Floats
    used: Ints  # One number: the pool's end. If it is past the pool, entries have been lost.

    @property
    def sizes(self) -> Ints:
        return self.bounds[:, SIZE]

    def check_room(self) -> None:
        if self.used[0] > len(self.nodes):
            raise OverBudget


def empty_lists(node_count: int, directed: bool, room: int) -> Lists:
    """Only the part of the pool that is written takes memory."""
    stride = node_count if directed else 0
    bounds = np.zeros((node_count + stride, 3), np.int64)
    return Lists(stride, bounds, np.empty(room, np.uint32), np.empty(room), np.zeros(1, np.int64))


@inline
def list_of(lists: Lists, node: int, side: int) -> np.uint64:
    return np.uint64(node + side * lists.stride)


@inline
def extent(lists: Lists, which: np.uint64) -> tuple[np.uint64, np.uint64]:
    start = lists.bounds[which, START]
    return np.uint64(start), np.uint64(start + lists.bounds[which, SIZE])


@helper
def reserve(lists: Lists, which: np.uint64, capacity: int) -> bool:
    """Moves a list to a place of this capacity, and says whether the pool had one."""
    place = lists.used[0]
    lists.used[0] += capacity
    if lists.used[0] > len(lists.nodes):
        return False
    start = lists.bounds[which, START]
    for i in range(lists.bounds[which, SIZE]):
        lists.nodes[place + i] = lists.nodes[start + i]
        lists.values[place + i] = lists.values[start + i]
    lists.bounds[which, START], lists.bounds[which, CAPACITY] = place, capacity
    return True


@inline
def append(lists: Lists, which: np.uint64, node: int, value: float) -> None:
    size = lists.bounds[which, SIZE]
    if size < lists.bounds[which, CAPACITY] or reserve(lists, which, size + size // 2 + 8):
        end = extent(lists, which)[1]
        lists.nodes[end], lists.values[end] = node, value
        lists.bounds[which, SIZE] += 1
