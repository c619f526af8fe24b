"""A binary min-heap of nodes in two parallel arrays. The caller keeps its size.

A node whose key falls is pushed again, and the caller passes over the stale entry.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.jit.decorators import inline


class Heap(NamedTuple):
    """Entry 1 is the top, and the children of entry i are 2i and 2i + 1."""

    keys: Floats
    nodes: Nodes


def empty_heap(capacity: int) -> Heap:
    return Heap(np.empty(capacity + 2), np.empty(capacity + 2, np.uint32))


@inline
def _rise(heap: Heap, hole: np.uint64, key: float, node: int) -> None:
    one = np.uint64(1)
    while hole > one and heap.keys[hole >> one] > key:
        heap.keys[hole], heap.nodes[hole] = heap.keys[hole >> one], heap.nodes[hole >> one]
        hole >>= one
    heap.keys[hole], heap.nodes[hole] = key, node


@inline
def push(heap: Heap, size: int, key: float, node: int) -> int:
    """Adds an entry and returns the new size."""
    _rise(heap, np.uint64(size + 1), key, node)
    return size + 1


@inline
def pop(heap: Heap, size: int) -> tuple[float, int, int]:
    """Removes the top entry, and returns its key, its node and the new size."""
    key, node = heap.keys[1], heap.nodes[1]
    one, last = np.uint64(1), np.uint64(size)
    # Sinking the hole all the way needs no branch that depends on the keys.
    hole, child = one, np.uint64(2)
    while child < last:
        child += np.uint64(heap.keys[child + one] < heap.keys[child])
        heap.keys[hole], heap.nodes[hole] = heap.keys[child], heap.nodes[child]
        hole, child = child, child << one
    _rise(heap, hole, heap.keys[last], heap.nodes[last])
    return key, node, size - 1
