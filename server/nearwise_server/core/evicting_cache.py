"""The cache for all that can be rebuilt: indexes, filter masks, statistics and plans.

Each owner, such as a segment, holds a `Cache`, whose values are freed with the owner. No cache has
a capacity. When the process nears its memory limit, `evict` takes from all of them in
GreedyDual-Size order: first whatever is quickest to rebuild for its size, and longest unused.
"""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar
from weakref import WeakSet, ref

from nearwise_server.core.event_loop import require_thread
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled

_Value = TypeVar("_Value")

# As in 2Q, a cache keeps only this many values that were never asked for again, so that one-off
# filters do not fill the memory. A key that returns after being dropped is kept for good.
_ON_PROBATION, _DROPPED_KEYS_REMEMBERED = 32, 1024
_ENTRY_BYTES = 1024  # About what the Python objects of an entry take.
_MAKINGS_A_CHECK = 8  # Reading the resident size takes longer than making a small value.
_POLL_SECONDS = 0.1


@dataclass(eq=False)
class _Entry(Generic[_Value]):
    value: _Value
    worth: float  # Seconds to rebuild, for each byte.
    priority: float
    sources: list[ref[_Entry[Any]]]  # What its making took from any cache, and so may hold.
    is_reused: bool


class _Making(threading.local):
    """Collects the entries that a thread uses while it makes a value."""

    sources: list[ref[_Entry[Any]]] | None = None


_making, _makings = _Making(), itertools.count()
_caches: WeakSet[Cache[Any]] = WeakSet()
_lock = threading.RLock()  # For changes to any cache. Never held on a hit, or while making.
_inflation = 0.0  # The priority of the last victim. Later uses start from it, which ages the rest.


class Cache(Generic[_Value]):
    """Safe across threads. A hit takes no lock, and no two threads make the same value.

    A value is sized by `footprint`. It must not refer to the cache's owner, or the two would
    outlive their last use until the garbage collector finds the cycle.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[_Value]] = {}
        self._being_made: dict[Hashable, threading.Event] = {}
        self._probation: dict[Hashable, None] = {}  # Both of these are sets, oldest first.
        self._dropped_hashes: dict[int, None] = {}

    def find(self, key: Hashable) -> _Value | None:
        """Returns the value if it is cached, which counts as a use."""
        if (entry := self._entries.get(key)) is None:
            return None
        entry.priority, entry.is_reused = _inflation + entry.worth, True
        if (sources := _making.sources) is not None:
            sources.append(ref(entry))
        return entry.value

    def get(
        self,
        key: Hashable,
        make: Callable[[], _Value],
        is_fresh: Callable[[_Value], bool] | None = None,
    ) -> _Value:
        """Returns the cached value, or makes one if there is none or `is_fresh` turns it down.

        `make` may use any cache, and may `find` the stale value to start from. It runs on the
        calling thread, and must not return None.
        """
        value = self.find(key)
        if value is None or (is_fresh and not is_fresh(value)):
            with self._sole_maker(key):
                value = self.find(key)
                if value is None or (is_fresh and not is_fresh(value)):
                    value = self._make(key, make)
        return value

    def values(self) -> list[_Value]:
        return [entry.value for entry in self._entries.copy().values()]

    @property
    def nbytes(self) -> int:
        return sum(map(footprint, self.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        """An owner that is sent to a shard arrives with an empty cache."""
        return Cache, ()

    @contextmanager
    def _sole_maker(self, key: Hashable) -> Iterator[None]:
        require_thread()
        done = threading.Event()
        while True:
            with _lock:
                other = self._being_made.setdefault(key, done)
            if other is done:
                break
            while not other.wait(_POLL_SECONDS):
                check_cancelled()
        try:
            yield
        finally:
            with _lock:
                del self._being_made[key]
            done.set()

    def _make(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        if next(_makings) % _MAKINGS_A_CHECK == 0:
            budget.make_room(0)  # Values too small to ask for their memory still add up.
        outer, started = _making.sources, time.perf_counter()
        sources = _making.sources = []
        try:
            value = make()
        finally:
            _making.sources = outer
        worth = (time.perf_counter() - started) / (footprint(value) + _ENTRY_BYTES)
        with _lock:
            is_known = hash(key) in self._dropped_hashes
            if stale := self._entries.get(key):
                # Renewing a value can be far quicker than making it from nothing.
                worth, is_known = max(worth, stale.worth), True
                sources = [source for source in sources if source() is not stale]
            entry = self._entries[key] = _Entry(value, worth, _inflation + worth, sources, is_known)
            self._put_on_probation(key)
            _caches.add(self)
        if outer is not None:
            outer.append(ref(entry))
        return value

    def _put_on_probation(self, key: Hashable) -> None:
        self._probation[key] = None
        if len(self._probation) > _ON_PROBATION:
            oldest = _pop_oldest(self._probation)
            if not self._entries[oldest].is_reused:
                self._drop(oldest)

    def _drop(self, key: Hashable) -> None:
        del self._entries[key]
        self._probation.pop(key, None)
        self._dropped_hashes[hash(key)] = None
        if len(self._dropped_hashes) > _DROPPED_KEYS_REMEMBERED:
            _pop_oldest(self._dropped_hashes)


def footprint(value: object) -> int:
    """Returns a value's `nbytes`, or the total of a tuple's or list's members."""
    if (size := getattr(value, "nbytes", None)) is not None:
        return int(size)
    return sum(map(footprint, value)) if isinstance(value, tuple | list) else 0


def cached_bytes() -> int:
    with _lock:
        return sum(cache.nbytes for cache in _caches)


def evict(size: int) -> int:
    """Drops at least `size` bytes of values, or all that there are. Returns how many bytes.

    A value that a running call still holds is freed when that call ends.
    """
    global _inflation
    with _lock:
        homes = {entry: (cache, key) for cache in _caches for key, entry in cache._entries.items()}
        freed = 0
        for priority, entry in _eviction_order(list(homes)):
            if freed >= size:
                break
            cache, key = homes[entry]
            cache._drop(key)
            freed += footprint(entry.value) + _ENTRY_BYTES
            _inflation = max(_inflation, priority)
    return freed


def _eviction_order(entries: list[_Entry[Any]]) -> list[tuple[float, _Entry[Any]]]:
    """Puts every value before its sources, since dropping a source that is held frees nothing.

    A hit on a plan does not touch its indexes, so they inherit its priority. Their own worth is
    added, as if each had been used along with the plan.
    """
    priorities = {entry: entry.priority for entry in entries}
    for entry in entries:
        if any(source() not in priorities for source in entry.sources):
            priorities[entry] = 0.0  # It keeps alive what the cache has already let go.
    raised = [entry for entry in entries if entry.sources]
    while raised:
        holder = raised.pop()
        for source in filter(None, (source() for source in holder.sources)):
            inherited = priorities[holder] + source.worth
            if priorities.get(source, inherited) < inherited:
                priorities[source] = inherited
                raised.append(source)
    return sorted(((priority, entry) for entry, priority in priorities.items()), key=itemgetter(0))


def _pop_oldest(ordered: dict[Any, None]) -> Any:
    oldest = next(iter(ordered))
    del ordered[oldest]
    return oldest


budget.evict, budget.cached_bytes = evict, cached_bytes
