"""The best hits of each query so far, in heaps whose root is the worst that is kept."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.keys import KeyOrder, precedes
from nearwise_server.jit.decorators import helper, inline


class Heaps(NamedTuple):
    keys: Floats  # sign * score, a row a query.
    ids: Codes
    counts: Ints
    order: KeyOrder  # Of the ids, for ties.
    groups: Ints  # Each hit's group, if there is a `per_group`: see `modifiers.py`.
    per_group: int


_NO_GROUPS = np.empty((0, 0), np.int64)


def new_heaps(queries: int, k: int, order: KeyOrder, per_group: int = 0) -> Heaps:
    shape, counts = (queries, k), np.zeros(queries, np.int64)
    groups = np.empty(shape, np.int64) if per_group else _NO_GROUPS
    return Heaps(np.empty(shape), np.empty(shape, np.int32), counts, order, groups, per_group)


@inline
def is_worse(order: KeyOrder, key: float, code: int, other_key: float, other_code: int) -> bool:
    return key < other_key or (key == other_key and precedes(order, other_code, code))


@helper
def _sink(keys: Floats, ids: Codes, order: KeyOrder, key: float, code: int) -> None:
    """Replaces the root."""
    at = 0
    while 2 * at + 1 < len(keys):
        child = 2 * at + 1
        right = min(child + 1, len(keys) - 1)
        if is_worse(order, keys[right], ids[right], keys[child], ids[child]):
            child = right
        if not is_worse(order, keys[child], ids[child], key, code):
            break
        keys[at], ids[at], at = keys[child], ids[child], child
    keys[at], ids[at] = key, code


@inline
def offer(heaps: Heaps, query: int, key: float, code: int) -> None:
    keys, ids, at = heaps.keys[query], heaps.ids[query], heaps.counts[query]
    if at == len(keys):
        if is_worse(heaps.order, keys[0], ids[0], key, code):
            _sink(keys, ids, heaps.order, key, code)
        return
    heaps.counts[query] += 1
    while at and is_worse(heaps.order, key, code, keys[(at - 1) // 2], ids[(at - 1) // 2]):
        parent = (at - 1) // 2
        keys[at], ids[at], at = keys[parent], ids[parent], parent
    keys[at], ids[at] = key, code


@inline
def least_key(heaps: Heaps, query: int, floor: float) -> float:
    """Returns the key that a row must reach to have a chance."""
    return float(heaps.keys[query, 0]) if heaps.counts[query] == heaps.keys.shape[1] else floor


@inline
def sort_heap(heaps: Heaps, query: int) -> None:
    """Puts one query's hits in order, best first."""
    keys, ids = heaps.keys[query], heaps.ids[query]
    for last in range(heaps.counts[query] - 1, 0, -1):
        key, code = keys[last], ids[last]
        keys[last], ids[last] = keys[0], ids[0]
        _sink(keys[:last], ids, heaps.order, key, code)
