"""Dense integer codes for ids, features and nodes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Bytes, Codes, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.hashing import ABSENT, empty_table, insert_all
from nearwise_server.core.key_tables import IntegerTable, KeyTable, StringTable
from nearwise_server.core.memory import budget
from nearwise_server.jit.decorators import inline

# An array of int64, or of `str` objects. An empty one goes with either type.
Keys = Array

NO_KEYS: Keys = np.empty(0, np.int64)
_NO_BYTES: Bytes = np.empty(0, np.uint8)
_FEW_KEYS = 1000
_RANKED_STRING_BYTES = 128  # Its place in a list and a dictionary, and its rank.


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
        budget.require(len(keys) * _RANKED_STRING_BYTES // 4)
        strings = keys.tolist()
        unique = set(strings)
        budget.require(len(unique) * _RANKED_STRING_BYTES)
        ordered = sorted(unique)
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


# Each table that was extended within `tentative_keys`, with the count that it had before.
_extensions: ContextVar[list[tuple[KeyTable, int]] | None] = ContextVar("extensions", default=None)


@contextmanager
def tentative_keys() -> Iterator[None]:
    """If the block raises, takes back the keys that it added to any index.

    The versions that it made must then go unused, and no other thread may be extending them.
    """
    extensions: list[tuple[KeyTable, int]] = []
    token = _extensions.set(extensions)
    try:
        yield
    except BaseException:
        with budget.insisting():
            while extensions:
                table, count = extensions.pop()
                table.truncate(count)
        raise
    finally:
        _extensions.reset(token)


@dataclass(frozen=True, slots=True)
class KeyIndex:
    """An immutable numbering of keys, 0 upwards, whose type the first key fixes.

    Versions share one append-only table and differ in how much of it they see, so extending
    costs only the new keys. Any thread may read while one extends.
    """

    noun: str  # "id", "feature" or "node", for messages.
    _table: KeyTable | None = None
    _count: int = 0

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Keys:
        """The key of each code."""
        return self._table.keys[: self._count] if self._table else NO_KEYS

    @property
    def order(self) -> KeyOrder:
        if isinstance(table := self._table, StringTable):
            return KeyOrder(True, table.starts, table.utf8)
        return KeyOrder(False, table.keys if table else NO_KEYS, _NO_BYTES)

    @property
    def is_typed(self) -> bool:
        return self._table is not None

    @property
    def key_bytes(self) -> int:
        """The size of the keys themselves."""
        order = self.order
        return 8 * self._count + (int(order.values[self._count]) if order.are_strings else 0)

    @property
    def memory_bytes(self) -> int:
        """Roughly what the keys take in memory, with the table that finds them."""
        if isinstance(self._table, StringTable):
            return 2 * self.key_bytes + self._count * StringTable.BYTES_PER_KEY
        return self._count * IntegerTable.BYTES_PER_KEY

    @staticmethod
    def of_type(noun: str, like: Keys) -> KeyIndex:
        """Returns an empty index whose type is already fixed."""
        return KeyIndex(noun, StringTable() if are_strings(like) else IntegerTable())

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

    def only(self, kept: Bools) -> KeyIndex:
        """Returns an index of some of the keys, numbered afresh in the same order."""
        if not self._table:
            return self
        return KeyIndex.of_type(self.noun, self.keys).extended(self.keys[kept])

    def extended(self, unknown: Keys) -> KeyIndex:
        """Returns a version that also has the unknown keys from `assign`."""
        if not len(unknown):
            return self
        table = self._table
        if not table or table.count != self._count:
            # Another version, such as that of a failed commit, may have the table's tail.
            table = StringTable() if are_strings(unknown) else IntegerTable()
            unknown = concatenate_keys([self.keys, unknown], self.noun)
        elif (extensions := _extensions.get()) is not None:
            extensions.append((table, table.count))
        table.append(unknown)
        return KeyIndex(self.noun, table, table.count)
