"""An open-addressing table from integers to their positions in an array."""

import secrets

import numpy as np

from nearwise_server.core.arrays import Array, Codes
from nearwise_server.jit.decorators import inline, kernel

ABSENT = -1

_SALT = secrets.randbits(31)


def empty_table(capacity: int) -> Codes:
    """Returns a table for so many keys: a random salt, then a power of two of slots.

    The salt keeps any chosen set of keys from colliding. A slot holds a position plus one.
    """
    table = np.zeros(1 + (2 << max(capacity - 1, 1).bit_length()), np.int32)
    table[0] = _SALT
    return table


def table_capacity(table: Codes) -> int:
    return len(table) // 2


@inline
def home_of(table: Codes, key: int) -> np.uint64:
    """Returns the slot at which the search for a key starts."""
    mixed = (np.uint64(key) ^ np.uint64(table[0])) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32) & np.uint64(len(table) - 2)) + np.uint64(1)


@inline
def _slot(table: Codes, keys: Array, key: int) -> np.uint64:
    """Returns the slot that holds a key, or the empty one where it belongs."""
    slot, mask, one = home_of(table, key), np.uint64(len(table) - 2), np.uint64(1)
    while table[slot] and keys[np.uint32(table[slot] - 1)] != key:
        slot = (slot & mask) + one
    return slot


@inline
def position_of(table: Codes, keys: Array, key: int) -> int:
    """Returns a key's position, or ABSENT."""
    return int(table[_slot(table, keys, key)] - 1)


@kernel
def find_all(table: Codes, keys: Array, count: int, wanted: Array, positions: Codes) -> None:
    """Writes the position of each wanted key among the first `count`, or ABSENT."""
    for i in range(len(wanted)):
        position = position_of(table, keys, wanted[i])
        positions[i] = position if position < count else ABSENT


@kernel
def insert_all(table: Codes, keys: Array, count: int, given: Array, positions: Codes) -> int:
    """Appends the given keys that are new, writes every position, and returns the new count."""
    for i in range(len(given)):
        slot = _slot(table, keys, given[i])
        if not table[slot]:
            keys[count] = given[i]
            count += 1
            table[slot] = count
        positions[i] = table[slot] - 1
    return count
