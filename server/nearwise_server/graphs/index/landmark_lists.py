"""Landmark labels: growable lists of (hub, distance) in one pool.

A directed graph has two lists a node: side 0 has the distances to the hubs, and side 1 those from
them. In an undirected graph the two sides are one list.

An entry is never overwritten: a shorter distance to a hub is appended, and a full list moves to
the pool's end. So versions can share a pool, each with its own `bounds`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Ints, offsets_of
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.jit.decorators import helper, inline, kernel

START, SIZE, CAPACITY = range(3)
END, VACATED, ROUNDED = range(3)

_MOST_ENTRIES = 2**31 - 1
_LISTS_A_STEP = 4096


class Lists(NamedTuple):
    stride: int  # What side 1 adds to a node to give its list: 0, or the number of nodes.
    bounds: Codes  # Each list's START, SIZE and CAPACITY.
    hubs: Nodes
    distances: Array  # float32 while that holds every one exactly, else float64.
    usage: Ints  # The pool's END, how much of it is VACATED, and how many entries were ROUNDED.

    @property
    def sizes(self) -> Codes:
        return self.bounds[:, SIZE]

    @property
    def entry_count(self) -> int:
        return int(self.sizes.sum(dtype=np.int64))

    @property
    def entry_bytes(self) -> int:
        return self.hubs.itemsize + self.distances.itemsize

    @property
    def memory_bytes(self) -> int:
        return self.bounds.nbytes + min(int(self.usage[END]), len(self.hubs)) * self.entry_bytes

    @property
    def has_overflowed(self) -> bool:
        """Whether entries were lost for want of room."""
        return bool(self.usage[END] > len(self.hubs))

    def compact(self) -> None:
        """Closes the gaps in place once they are many. No other version may share the pool."""
        if self.usage[VACATED] > self.usage[END] // 4:
            _close_gaps(self, self.bounds[:, START].argsort())

    def packed(self, number: Any, spare: int) -> Lists:
        """Returns a copy in the order of the nodes, with so many spare entries."""
        packed = lists_of_sizes(self.stride, self.sizes, number, spare)
        budget.require(packed.memory_bytes)
        for start, stop in spans(len(self.bounds), _LISTS_A_STEP):
            check_cancelled()
            bounds = self.bounds[start:stop]
            places, first = (
                places_of(bounds[:, START], bounds[:, SIZE]),
                packed.bounds[start, START],
            )
            own, exact = slice(first, first + len(places)), self.distances[places]
            with np.errstate(over="ignore"):
                packed.hubs[own], packed.distances[own] = self.hubs[places], exact
            packed.usage[ROUNDED] += np.count_nonzero(packed.distances[own] != exact)
        return packed

    def next_version(self, node_count: int) -> Lists:
        """Returns lists that can grow without changing these, for at least as many nodes."""
        sides = self.bounds.reshape(2 if self.stride else 1, -1, 3)
        added = np.zeros((len(sides), node_count - sides.shape[1], 3), np.int32)
        bounds = np.concatenate((sides, added), axis=1).reshape(-1, 3)
        return self._replace(stride=node_count if self.stride else 0, bounds=bounds)


def lists_of_sizes(stride: int, sizes: Array, number: Any, spare: int) -> Lists:
    """Returns lists of unset entries. Only the part of a pool that is written takes memory."""
    offsets = offsets_of(sizes)
    bounds = np.column_stack((offsets[:-1], sizes, sizes)).astype(np.int32)
    room = min(int(offsets[-1]) + spare, _MOST_ENTRIES)
    usage = np.array([offsets[-1], 0, 0])
    return Lists(stride, bounds, np.empty(room, np.uint32), np.empty(room, number), usage)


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
        lists.hubs[new], lists.distances[new] = lists.hubs[old], lists.distances[old]
    lists.bounds[which, START] = place


@kernel
def _close_gaps(lists: Lists, by_start: Ints) -> None:
    end = 0
    for which in by_start:
        _move(lists, np.uint64(which), end)
        end += lists.bounds[which, CAPACITY]
    lists.usage[END], lists.usage[VACATED] = end, 0


@helper
def _reserve(lists: Lists, which: np.uint64, capacity: int) -> bool:
    """Moves a list to a place of this capacity, and says whether the pool had one."""
    place = lists.usage[END]
    lists.usage[END] += capacity
    if lists.usage[END] > len(lists.hubs):
        return False
    _move(lists, which, place)
    lists.usage[VACATED] += lists.bounds[which, CAPACITY]
    lists.bounds[which, CAPACITY] = capacity
    return True


@inline
def append(lists: Lists, which: np.uint64, hub: int, distance: float) -> None:
    size = lists.bounds[which, SIZE]
    if size < lists.bounds[which, CAPACITY] or _reserve(lists, which, size + size // 2 + 8):
        end = extent(lists, which)[1]
        lists.hubs[end], lists.distances[end] = hub, distance
        lists.bounds[which, SIZE] += 1
        lists.usage[ROUNDED] += lists.distances[end] != distance
