"""The tables behind a `KeyIndex`. One thread appends to a table while any number read it.

A reader says how many keys it may see, and those keys never change. Later ones may be taken back.
"""

import sys
from itertools import repeat

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes, Ints
from nearwise_server.core.hashing import ABSENT, empty_table, find_all, insert_all, table_capacity
from nearwise_server.core.memory import budget

# Taking back more than this share of a table also frees the room that it grew by.
_SHRINK_SHARE = 1 / 8


class IntegerTable:
    BYTES_PER_KEY = 24

    def __init__(self) -> None:
        self.count = 0
        self.keys: Array = np.empty(0, np.int64)
        self._lookup = (empty_table(0), self.keys)
        self._stale_slots = 0

    def find(self, keys: Array, count: int) -> Codes:
        codes = np.empty(len(keys), np.int32)
        find_all(*self._lookup, count, keys, codes)
        return codes

    def append(self, keys: Array) -> None:
        if self.count + len(keys) > len(self.keys):
            self._rehash(np.concatenate((self.keys[: self.count], keys)))
        else:
            insert_all(*self._lookup, self.count, keys, np.empty(len(keys), np.int32))
            self.count += len(keys)

    def truncate(self, count: int) -> None:
        self._stale_slots += self.count - count
        if self._stale_slots > count * _SHRINK_SHARE:
            self._rehash(self.keys[:count])
        elif count < self.count:
            # Emptying a slot under a reader is unsafe. These slots stay, and now lead to copies of
            # the first key, which any probe for that key finds sooner in its own slot.
            self.keys[count : self.count] = self.keys[0]
            self.count = count

    def _rehash(self, keys: Array) -> None:
        """Readers may be probing the old pair of arrays, so both are made anew."""
        table = empty_table(len(keys))
        stored = np.zeros(table_capacity(table), np.int64)
        insert_all(table, stored, 0, keys, np.empty(len(keys), np.int32))
        self._lookup, self.keys = (table, stored), stored
        self.count, self._stale_slots = len(keys), 0


class StringTable:
    """Holds each key as a string, and as UTF-8 for kernels: key i starts at `starts[i]`."""

    BYTES_PER_KEY = 128  # Beyond its characters: the string, its code and its dictionary entry.

    def __init__(self) -> None:
        self.count = 0
        self.keys: Array = np.empty(0, object)
        self.starts: Ints = np.zeros(1, np.int64)
        self.utf8: Bytes = np.empty(0, np.uint8)
        self._codes: dict[str, int] = {}
        self._highest_count = 0

    def find(self, keys: Array, count: int) -> Codes:
        found = map(self._codes.get, keys.tolist(), repeat(ABSENT))
        codes = np.fromiter(found, np.int32, len(keys))
        if self._highest_count > count:
            codes[codes >= count] = ABSENT
        return codes

    def append(self, keys: Array) -> None:
        strings, start, stop = keys.tolist(), self.count, self.count + len(keys)
        budget.require(len(strings) * self.BYTES_PER_KEY + 2 * sum(map(len, strings)))
        encoded = [string.encode() for string in strings]
        end = self.starts[start]
        ends = end + np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum()
        self.utf8 = _written(self.utf8, end, np.frombuffer(b"".join(encoded), np.uint8))
        del encoded
        self.starts = _written(self.starts, start + 1, ends)
        self.keys = _written(self.keys, start, keys)
        # A dictionary doubles when it is two thirds full.
        if (3 * stop // 2).bit_length() > (3 * start // 2).bit_length():
            budget.require(2 * sys.getsizeof(self._codes) + len(strings) * self.BYTES_PER_KEY)
        # Counted first, so that a reader who finds one of the new codes also discards it.
        self.count, self._highest_count = stop, max(stop, self._highest_count)
        self._codes.update(zip(strings, range(start, stop), strict=True))

    def truncate(self, count: int) -> None:
        for key in self.keys[count : self.count].tolist():
            self._codes.pop(key, None)
        self.keys[count : self.count] = None
        if self.count - count > count * _SHRINK_SHARE:
            self.keys, self.starts = self.keys[:count].copy(), self.starts[: count + 1].copy()
            self.utf8 = self.utf8[: self.starts[count]].copy()
            self._codes = dict(self._codes.items())
        self.count = count


KeyTable = IntegerTable | StringTable


def _written(array: Array, start: int, values: Array) -> Array:
    """Writes values at `start`, into a longer copy if the array is too short."""
    stop = start + len(values)
    if stop > len(array):
        longer = np.zeros(stop + start // 2, array.dtype)
        longer[:start] = array[:start]
        array = longer
    array[start:stop] = values
    return array
