"""Finds the sparse rows that are copies of one another, so that a search scores them once."""

import numpy as np

from nearwise_server.core.arrays import Array, Codes
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import inline, kernel

NO_COPIES: Codes = np.empty(0, np.int32)

# With a smaller share of copies, keeping track of them would cost more than it saves.
_LEAST_SHARE = 1 / 8
_LEAST_ROWS = 256


def originals_of(rows: Rows) -> Codes:
    """Returns for each row an earlier one that equals it, or itself; or else `NO_COPIES`."""
    if rows.height < _LEAST_ROWS:
        return NO_COPIES
    hashes, originals = np.empty(rows.height, np.uint64), np.empty(rows.height, np.int32)
    table = np.full(2 << rows.height.bit_length(), -1, np.int32)
    copies = _find_originals(rows, hashes, table, originals)
    return originals if copies >= _LEAST_SHARE * rows.height else NO_COPIES


@inline
def _are_equal(rows: Rows, a: int, b: int) -> bool:
    i, j, length = rows.offsets[a], rows.offsets[b], rows.offsets[a + 1] - rows.offsets[a]
    if length != rows.offsets[b + 1] - j:
        return False
    differing = 0
    for n in range(length):
        differing += rows.features[i + n] != rows.features[j + n]
        differing += rows.weights[i + n] != rows.weights[j + n]
    return differing == 0


@kernel
def _find_originals(rows: Rows, hashes: Array, table: Codes, originals: Codes) -> int:
    """Each slot keeps the last new row that hashed to it. A collision only hides some copies."""
    copies, odd = 0, np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(originals)):
        mixed = np.uint64(0)
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            weight = np.float64(rows.weights[entry]).view(np.uint64) >> np.uint64(24)
            mixed = (mixed + np.uint64(rows.features[entry]) + weight) * odd
        hashes[row], slot = mixed, mixed >> np.uint64(36) & np.uint64(len(table) - 1)
        other = table[slot]
        if other >= 0 and hashes[other] == mixed and _are_equal(rows, row, other):
            originals[row] = other
            copies += 1
        else:
            originals[row] = table[slot] = row
    return copies
