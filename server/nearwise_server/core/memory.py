"""The process's one memory budget. Work asks before it allocates, and caches give way.

The budget goes by the resident size, which misses nothing, plus what has been promised and may not
be resident yet. NumPy asks by itself (see `array_allocator`). Code that makes many Python objects,
or has a library allocate, calls `budget.require` first.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakSet

import psutil

from nearwise_server.core.errors import LimitExceeded, Overloaded, Refusal
from nearwise_server.core.machine import available_bytes, cap_idle_heap, return_freed_memory
from nearwise_server.core.parallel import caller_is_waiting, check_cancelled

# About what a string in a list costs beyond its characters.
STRING_BYTES = 64

_DEFAULT_SHARE = 0.8
# Left free for what cannot ask first: small allocations, and requests as they arrive.
_HEADROOM_SHARE, _LEAST_HEADROOM = 1 / 16, 32 << 20
# The interpreter, the libraries and the kernels.
_PROGRAM_BYTES = 256 << 20
# Stored data may take this share of the rest, which leaves room to index, merge and reload it.
_DATA_SHARE = 0.5
# How long a promise stands, and how long a call waits for other calls to free memory.
_PROMISE_SECONDS, _PATIENCE_SECONDS, _POLL_SECONDS = 0.5, 2.0, 0.02

_is_insisting: ContextVar[bool] = ContextVar("insisting", default=False)
_own_reservation: ContextVar[int] = ContextVar("reservation", default=0)


class _Promise(NamedTuple):
    size: int
    expiry: float


class MemoryBudget:
    def __init__(self) -> None:
        # The cache sets these two.
        self.evict: Callable[[int], int] = lambda size: 0
        self.cached_bytes: Callable[[], int] = lambda: 0
        # NumPy can only raise MemoryError, so the reason waits here.
        self.last_refusal: Refusal = LimitExceeded("this call needs more memory than there is")
        self._promises: dict[int, _Promise] = {}  # By thread.
        # The calls that were granted memory, each as the function that says if it is still wanted.
        self._holders: WeakSet[Callable[[], bool]] = WeakSet()
        self._reserved = 0
        self._lock = threading.RLock()
        self.set_limit(default_limit())

    def set_limit(self, limit: int) -> None:
        self.limit, self._process = limit, psutil.Process()
        self._ceiling = limit - max(int(limit * _HEADROOM_SHARE), _LEAST_HEADROOM)
        self.data_limit = int(max(limit - _PROGRAM_BYTES, limit // 8) * _DATA_SHARE)
        # Smaller allocations do not ask: the headroom covers them.
        self.least_checked = min(max(limit >> 11, 128 << 10), 8 << 20)

    @contextmanager
    def limited_to(self, limit: int | None) -> Iterator[None]:
        """Sets the limit for the life of a server. None stands for the default."""
        before = self.limit
        self.set_limit(limit or default_limit())
        cap_idle_heap(self.limit // 32)
        try:
            yield
        finally:
            self.set_limit(before)

    def room(self) -> int:
        """Returns the bytes that are free now, with nothing evicted. It may be negative."""
        with self._lock:
            used: int = self._process.memory_info().rss
            return self._ceiling - used - self._held_by_others()

    def spare(self) -> int:
        """Returns the bytes that would be free with everything evicted."""
        return max(self.room() + self.cached_bytes(), 0)

    def make_room(self, size: int) -> bool:
        """Evicts until `size` bytes are free, or nothing is left. Says whether they are free."""
        with self._lock:
            if self.room() >= size:
                return True
            if size > self._ceiling:
                return False
            return_freed_memory()
            # Freeing more than is missing spares the next allocations the same work.
            while (missing := size - self.room()) > 0 and self.evict(missing + (self.limit >> 6)):
                return_freed_memory()
            return missing <= 0

    def can_spare(self, size: int) -> bool:
        """Says whether to do work that can wait, such as a merge. It may evict."""
        return size < self.least_checked or self.make_room(size)

    def require(self, size: int) -> None:
        """Refuses unless the calling thread can have `size` more bytes, which it takes at once.

        They are promised to the thread until it asks again, by when they are resident.
        """
        if size >= self.least_checked:
            with self._granted(size):
                promise = _Promise(size, time.monotonic() + _PROMISE_SECONDS)
                self._promises[threading.get_ident()] = promise
                if not self.is_insisting and (call := caller_is_waiting.get(None)):
                    self._holders.add(call)

    def check_resident(self) -> None:
        """Refuses if small allocations have used up the room."""
        with self._granted(1):
            pass

    def check_data_room(self) -> None:
        """Refuses more data by measurement: a shard keeps no account of what it holds."""
        least = self.data_limit * 3 // 4
        if self.is_insisting or self.spare() >= least:
            return
        return_freed_memory()
        if self.spare() < least:
            raise LimitExceeded(
                f"a shard's memory is full under its limit of {self.limit >> 20:,} MiB; "
                "delete or drop something, or raise --max-memory-mib"
            )

    @contextmanager
    def reserved(self, size: int, job: str = "this call") -> Iterator[None]:
        """Keeps `size` bytes from other calls while a job, or a child process, takes them."""
        with self._granted(size, job):
            self._reserved += size
        _own_reservation.set(_own_reservation.get() + size)
        try:
            yield
        finally:
            _own_reservation.set(_own_reservation.get() - size)
            with self._lock:
                self._reserved -= size

    @contextmanager
    def insisting(self, insists: bool = True) -> Iterator[None]:
        """Evicts as usual but refuses nothing: for deletes, and for writes already committed."""
        token = _is_insisting.set(insists)
        try:
            yield
        finally:
            _is_insisting.reset(token)

    @property
    def is_insisting(self) -> bool:
        return _is_insisting.get()

    def fulfilled(self) -> None:
        """Says that what the calling thread required is now resident."""
        with self._lock:
            expiry = time.monotonic() + _PROMISE_SECONDS
            self._promises[threading.get_ident()] = _Promise(0, expiry)

    @contextmanager
    def _granted(self, size: int, job: str = "this call") -> Iterator[None]:
        """Holds the lock once there is room, so that no other call counts on the same bytes."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            with self._lock:
                self._promises.pop(threading.get_ident(), None)
                if not size or self.make_room(size) or _is_insisting.get():
                    yield
                    return
                could_fit = size < self._ceiling - min(_PROGRAM_BYTES, self.limit // 2)
                others = self._promises or self._reserved > _own_reservation.get()
                own = caller_is_waiting.get()
                is_contended = could_fit and (
                    bool(others) or any(call != own and call() for call in self._holders)
                )
            if not is_contended or time.monotonic() > deadline:
                raise self._refusal(size, job, is_contended)
            check_cancelled()
            time.sleep(_POLL_SECONDS)

    def _held_by_others(self) -> int:
        now = time.monotonic()
        self._promises = {thread: p for thread, p in self._promises.items() if p.expiry > now}
        promised = sum(promise.size for promise in self._promises.values())
        return promised + self._reserved - _own_reservation.get()

    def _refusal(self, size: int, job: str, is_contended: bool) -> Refusal:
        if is_contended:
            return Overloaded(f"other calls hold the memory that {job} needs")
        return LimitExceeded(
            f"{job} would not fit in memory: it needs about {-(-size >> 20):,} MiB more, and "
            f"{max(self.room(), 0) >> 20:,} are free under the server's limit of "
            f"{self.limit >> 20:,} MiB"
        )


def default_limit() -> int:
    return int(available_bytes() * _DEFAULT_SHARE)


budget = MemoryBudget()
