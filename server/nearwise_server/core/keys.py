"""Dense integer codes for ids, features and nodes."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.hashing import ABSENT, empty_table, find_all, insert_all, table_capacity
from nearwise_server.jit.decorators import inline

# An array of int64, or of `str` objects. An empty one goes with either type.
Keys = Array

NO_KEYS: Keys = np.empty(0, np.int64)
_FEW_KEYS = 1000


def string_keys(strings: list[str]) -> Keys:
    return np.array(strings, dtype=object)


def are_strings(keys: Keys) -> bool:
    return bool(keys.dtype == object)


def concatenate_keys(parts: list[Keys], noun: str) -> Keys:
    """Joins lists of keys, which must be of one type. `noun` names them in the refusal."""
    parts = [part for part in parts if len(part)]
    if len({part.dtype for part in parts}) > 1:
        odd = next(part[0] for part in parts if part.dtype != parts[0].dtype)
        raise InvalidInput(
            f"{noun}s must be all strings or all integers, "
            f"but there are {quote(parts[0][0])} and {quote(odd)}"
        )
    return np.concatenate(parts) if len(parts) > 1 else parts[0] if parts else NO_KEYS


def factorize(keys: Keys) -> tuple[Keys, Codes]:
    """Returns the distinct keys in ascending order, and each key's position among them."""
    if are_strings(keys):
        strings = keys.tolist()
        ordered = sorted(set(strings))
        rank = dict(zip(ordered, range(len(ordered)), strict=True))
        return string_keys(ordered), np.fromiter(map(rank.get, strings), np.int32, len(keys))
    if len(keys) > _FEW_KEYS and keys.min() >= 0 and (largest := keys.max()) < 4 * len(keys):
        # Positions in a matrix, or codes: a table by value is quicker than hashing.
        seen = np.zeros(largest + 1, np.bool_)
        seen[keys] = True
        return seen.nonzero()[0], (seen.cumsum(dtype=np.int32) - np.int32(1)).take(keys)
    keys = keys.astype(np.int64, copy=False)
    distinct, positions = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    count = insert_all(empty_table(len(keys)), distinct, 0, keys, positions)
    order = distinct[:count].argsort()
    ranks = np.empty(count, np.int32)
    ranks[order] = np.arange(count, dtype=np.int32)
    return distinct[order], ranks.take(positions)


class KeyOrder(NamedTuple):
    """What a kernel needs to order keys by their codes."""

    are_strings: bool
    values: Ints  # The integers, or where each string starts in `utf8`.
    utf8: Bytes


@inline
def precedes(order: KeyOrder, left: int, right: int) -> bool:
    """Says whether one code's key is smaller than another's; strings go by their UTF-8 bytes."""
    i, j = order.values[left], order.values[right]
    if not order.are_strings:
        return bool(i < j)
    left_end, right_end = order.values[left + 1], order.values[right + 1]
    while i < left_end and j < right_end and order.utf8[i] == order.utf8[j]:
        i += 1
        j += 1
    return bool(j < right_end and (i == left_end or order.utf8[i] < order.utf8[j]))


def _written(array: Array, start: int, values: Array) -> Array:
    """Writes values at `start`, into a longer copy if the array is too short."""
    stop = start + len(values)
    if stop > len(array):
        array = np.concatenate((array[:start], np.zeros(stop + start // 2 - start, array.dtype)))
    array[start:stop] = values
    return array


class _Integers:
    def __init__(self) -> None:
        self.count = 0
        self.keys: Keys = NO_KEYS
        self._lookup = (empty_table(0), self.keys)

    def find(self, keys: Keys, count: int) -> Codes:
        codes = np.empty(len(keys), np.int32)
        find_all(*self._lookup, count, keys, codes)
        return codes

    def append(self, keys: Keys) -> None:
        table, stored = self._lookup
        start, stop = self.count, self.count + len(keys)
        if stop > len(stored):
            # Readers may be probing the old pair, so a longer array gets a table of its own.
            table, start = empty_table(stop), 0
            stored = np.zeros(table_capacity(table), np.int64)
            keys = np.concatenate((self.keys[: self.count], keys))
        insert_all(table, stored, start, keys, np.empty(len(keys), np.int32))
        self._lookup, self.keys, self.count = (table, stored), stored, stop

    def order(self) -> KeyOrder:
        return KeyOrder(False, self.keys, np.empty(0, np.uint8))


class _Strings:
    def __init__(self) -> None:
        self.count = 0
        self.keys: Keys = string_keys([])
        self._codes: dict[str, int] = {}
        self._starts: Ints = np.zeros(1, np.int64)
        self._utf8: Bytes = np.empty(0, np.uint8)

    def find(self, keys: Keys, count: int) -> Codes:
        found = map(self._codes.get, keys.tolist(), repeat(ABSENT))
        codes = np.fromiter(found, np.int32, len(keys))
        if self.count > count:
            codes[codes >= count] = ABSENT
        return codes

    def append(self, keys: Keys) -> None:
        strings, start = keys.tolist(), self.count
        encoded = [string.encode() for string in strings]
        end = self._starts[start]
        ends = end + np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum()
        self._utf8 = _written(self._utf8, end, np.frombuffer(b"".join(encoded), np.uint8))
        self._starts = _written(self._starts, start + 1, ends)
        self.keys = _written(self.keys, start, keys)
        # Counted first, so that a reader who finds one of the new codes also discards it.
        self.count += len(strings)
        self._codes.update(zip(strings, range(start, self.count), strict=True))

    def order(self) -> KeyOrder:
        return KeyOrder(True, self._starts, self._utf8)


@dataclass(frozen=True, slots=True)
class KeyIndex:
    """An immutable numbering of keys, 0 upwards, whose type the first key fixes.

    Versions share one append-only table and differ in how much of it they see, so extending
    costs only the new keys. Any thread may read while one extends.
    """

    noun: str  # "id", "feature" or "node", for messages.
    _table: _Integers | _Strings | None = None
    _count: int = 0

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Keys:
        """The key of each code."""
        return self._table.keys[: self._count] if self._table else NO_KEYS

    @property
    def order(self) -> KeyOrder:
        return (self._table or _Integers()).order()

    @property
    def is_typed(self) -> bool:
        return self._table is not None

    @property
    def key_bytes(self) -> int:
        """The size of the keys themselves."""
        order = self.order
        return 8 * self._count + (int(order.values[self._count]) if order.are_strings else 0)

    @staticmethod
    def of_type(noun: str, like: Keys) -> KeyIndex:
        """Returns an empty index whose type is already fixed."""
        return KeyIndex(noun, _Strings() if are_strings(like) else _Integers())

    def find(self, keys: Keys) -> Codes:
        """Returns each key's code, or ABSENT. Keys of the wrong type are refused."""
        if not self._table or not len(keys):
            return np.full(len(keys), ABSENT, np.int32)
        if keys.dtype != self._table.keys.dtype:
            expected = "integers" if are_strings(keys) else "strings"
            raise InvalidInput(
                f"{self.noun} {quote(keys[0])} has the wrong type: {self.noun}s here are {expected}"
            )
        return self._table.find(keys, self._count)

    def assign(self, keys: Keys) -> tuple[Codes, Keys]:
        """Returns each key's code, and the unknown keys, sorted and numbered from len(self)."""
        if not self._table:
            unknown, codes = factorize(keys)
            return codes, unknown
        codes = self.find(keys)
        missing = (codes == ABSENT).nonzero()[0]
        if not len(missing):
            return codes, NO_KEYS
        unknown, ranks = factorize(keys[missing])
        codes[missing] = ranks + self._count
        return codes, unknown

    def extended(self, unknown: Keys) -> KeyIndex:
        """Returns a version that also has the unknown keys from `assign`."""
        if not len(unknown):
            return self
        table = self._table
        if not table or table.count != self._count:
            # A write that failed has used the table's tail.
            table = _Strings() if are_strings(unknown) else _Integers()
            unknown = concatenate_keys([self.keys, unknown], self.noun)
        table.append(unknown)
        return KeyIndex(self.noun, table, table.count)
