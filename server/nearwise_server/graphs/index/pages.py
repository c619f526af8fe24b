"""Rows in copy-on-write pages, so that versions of an index share what an edit left alone.

A version is a page table into a pool. A repair copies the table, and each page when it first
writes to it. A page is free once no table that names it is alive, so a reader keeps its version
just by holding it.
"""

from __future__ import annotations

import mmap
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Codes, Ints, offsets_of
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.jit.decorators import inline

_PAGE_BITS = 13
PAGE_ENTRIES = 1 << _PAGE_BITS
# A pool has addresses for so many whole versions. Only the pages that are written take memory.
_WHOLE_VERSIONS = 4
# Memory is given back in runs of this many pages, which are whole huge pages of the system.
_RUN_PAGES = 64
_FIRST_SPARES, _MOST_SPARES = 32, 512


class PoolExhausted(Exception):
    """Readers hold so many old versions that no page is free."""


class Pages(NamedTuple):
    table: Codes  # Where each side's pages are in the pool. An undirected graph has one side.
    pool: Array


class Draft(NamedTuple):
    """A version that is being written."""

    pages: Pages
    inherited: Codes  # The parent's table. Empty if there is no parent, and so nothing to keep.
    entry_count: int
    spares: Codes
    spares_used: Ints


def row_starts(lengths: Array) -> Ints:
    """Lays out rows so that none crosses a page. Returns their starts, and the last one's end."""
    offsets = offsets_of(lengths)
    starts, first, page_start = offsets.copy(), 0, 0
    while first < len(lengths):
        stop = int(offsets.searchsorted(offsets[first] + PAGE_ENTRIES, "right")) - 1
        starts[first : stop + 1] = offsets[first : stop + 1] + (page_start - offsets[first])
        first, page_start = stop, page_start + PAGE_ENTRIES
    return starts


@inline
def locate(pages: Pages, side: int, start: int) -> int:
    """Returns where in the pool a row starts."""
    page = pages.table[min(side, len(pages.table) - 1), np.uint64(start >> _PAGE_BITS)]
    return int((page << _PAGE_BITS) + (start & (PAGE_ENTRIES - 1)))


@inline
def row_at(pages: Pages, side: int, start: int, length: int) -> slice:
    """Compiled helpers cannot return arrays, so this gives the slice of the pool."""
    at = locate(pages, side, start)
    return slice(at, at + length)


@inline
def is_blank(draft: Draft) -> bool:
    return not len(draft.inherited)


@inline
def has_spares(draft: Draft, count: int) -> bool:
    return bool(is_blank(draft) or draft.spares_used[0] + count <= len(draft.spares))


@inline
def writable_at(draft: Draft, side: int, start: int, length: int) -> slice:
    """Returns where a row is once no other version shares it. It may use up one spare page."""
    pages, page = draft.pages, start >> _PAGE_BITS
    if not is_blank(draft) and pages.table[side, page] == draft.inherited[side, page]:
        first = page << _PAGE_BITS
        size = min(PAGE_ENTRIES, draft.entry_count - first)
        shared = pages.pool[row_at(pages, side, first, size)]
        pages.table[side, page] = draft.spares[draft.spares_used[0]]
        draft.spares_used[0] += 1
        own = pages.pool[row_at(pages, side, first, size)]
        for i in range(len(own)):
            own[i] = shared[i]
    return row_at(pages, side, start, length)


class PagePool:
    """Holds the pages of every version of some rows."""

    def __init__(self, dtype: Any, side_count: int, entry_count: int) -> None:
        self._entry_count = entry_count
        self._shape = side_count, entry_count // PAGE_ENTRIES + 1
        runs = _WHOLE_VERSIONS * self._shape[0] * self._shape[1] // _RUN_PAGES + 2
        self._run_bytes = _RUN_PAGES * PAGE_ENTRIES * np.dtype(dtype).itemsize
        self._page_bytes = min(entry_count, PAGE_ENTRIES) * np.dtype(dtype).itemsize
        try:
            self._memory = mmap.mmap(-1, runs * self._run_bytes, mmap.MAP_PRIVATE)
        except OSError as error:
            raise MemoryError from error
        if self._shape[1] > _RUN_PAGES and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):  # The kernel may be built without huge pages.
                self._memory.madvise(mmap.MADV_HUGEPAGE)
        self._entries = np.frombuffer(self._memory, dtype)
        self._is_resident = np.zeros(runs * _RUN_PAGES, np.bool_)
        self._holders: WeakValueDictionary[int, Codes] = WeakValueDictionary()
        self._lock = threading.RLock()

    def version(self, parent: Pages | None) -> Pages:
        """Returns a version to write through `drafts`: a parent's twin, or else a blank one."""
        with self._lock:
            if parent is not None:
                return Pages(self._held(parent.table.copy()), self._entries)
            pages = self._take(self._shape[0] * self._shape[1])
            return Pages(self._held(pages.reshape(self._shape)), self._entries)

    def drafts(self, pages: Pages, parent: Pages | None) -> Iterator[Draft]:
        """Yields drafts of one version, each with new spare pages, for as long as is needed."""
        inherited = pages.table[:0] if parent is None else parent.table
        count = 0 if parent is None else _FIRST_SPARES
        while True:
            check_cancelled()
            spares = self._take(min(count, 2 * self._shape[1]))
            yield Draft(pages, inherited, self._entry_count, spares, np.zeros(1, np.int64))
            count = min(2 * count, _MOST_SPARES)

    def release_free_pages(self) -> None:
        """Gives back to the system the memory of versions that have no readers left."""
        with self._lock:
            is_resident = self._is_resident.reshape(-1, _RUN_PAGES)
            is_free = self._free().reshape(-1, _RUN_PAGES)
            for run in np.flatnonzero(is_free.all(axis=1) & is_resident.any(axis=1)).tolist():
                self._memory.madvise(mmap.MADV_DONTNEED, run * self._run_bytes, self._run_bytes)
                is_resident[run] = False

    def _held(self, pages: Codes) -> Codes:
        self._holders[id(pages)] = pages
        return pages

    def _free(self) -> Bools:
        is_free = np.ones(len(self._is_resident), np.bool_)
        for pages in list(self._holders.values()):
            is_free[pages] = False
        return is_free

    def _take(self, count: int) -> Codes:
        with self._lock:
            pages = np.flatnonzero(self._free())[:count].astype(np.int32)
            if len(pages) < count:
                raise PoolExhausted
            budget.require(int(np.count_nonzero(~self._is_resident[pages])) * self._page_bytes)
            self._is_resident[pages] = True
            return self._held(pages)
