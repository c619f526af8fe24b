"""Finds the pairs of short sparse rows whose cosine may reach a threshold, by prefix filtering.

Each row's features are put in one order, the rarest first. Two rows' cosine is at most the product
of their norms from the first feature that they share onwards. So a row need only be listed under
its first few features, where that norm still reaches the threshold, and those lists are short.
A 64-bit signature of the remaining features then rules out nearly all pairs within a list.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Ints, cut_by_size
from nearwise_server.core.keys import factorize
from nearwise_server.items.rows import NO_ROWS, Rows
from nearwise_server.jit.decorators import inline, kernel

# Far above the rounding of float32, and of the keys that order the lists.
_MARGIN = 1e-4
# A feature is heavy if its squared weight is this share of its row's mean.
_HEAVY = 0.7
_PAIRS_A_CHUNK = 1 << 20


class _Suffixes(NamedTuple):
    """For each entry of a row: that entry and the ones after it."""

    signatures: Array  # A bit for each feature, modulo 64.
    heavy: Array  # The same, without the light features.
    squares: Array  # The squared norm, in float32.
    lightest: Array  # The least squared weight of a heavy feature, in float32.


def _new_suffixes(size: int) -> _Suffixes:
    kinds = np.uint64, np.uint64, np.float32, np.float32
    return _Suffixes(*(np.empty(size, kind) for kind in kinds))


class _Lists(NamedTuple):
    """The listed entries, by feature and then by falling norm of their suffixes."""

    suffixes: _Suffixes
    owners: Codes
    features: Codes
    # The span of earlier entries of its list that each may pair with.
    starts: Ints
    stops: Ints


class PrefixFilter:
    def __init__(self, rows: Rows, blocks: Ints, least_cosine: float) -> None:
        """Takes rows that are not empty, of ordinary weights above 0. Blocks are kept apart."""
        self._least = least_cosine * (1 - _MARGIN)
        self._rows = rows = _rarest_first(rows)
        suffixes = _new_suffixes(len(rows.weights))
        _describe_suffixes(rows, suffixes)
        listed = np.flatnonzero(suffixes.squares >= self._least**2)
        owners = np.arange(rows.height, dtype=np.int32).repeat(rows.lengths)[listed]
        lists = factorize(blocks[owners] * (int(rows.features.max()) + 1) + rows.features[listed])[
            1
        ]
        # One float orders by list and then by norm, and finds where a list's norms get too small.
        norms = np.sqrt(suffixes.squares[listed], dtype=np.float64)
        order = (keys := 2.0 * lists - norms).argsort()
        keys, lists, norms, listed = keys[order], lists[order], norms[order], listed[order]
        starts = np.flatnonzero(np.diff(lists, prepend=-1))[lists]
        stops = keys.searchsorted(2.0 * lists - self._least / norms, "right")
        self._lists = _Lists(
            _Suffixes(*(each[listed] for each in suffixes)),
            owners[order],
            rows.features[listed],
            starts,
            stops.clip(starts, np.arange(len(keys))),
        )
        self._sizes = self._lists.stops - starts

    @property
    def pairs(self) -> int:
        """The number of pairs of signatures that it will compare."""
        return int(self._sizes.sum())

    def chunks(self) -> Iterator[tuple[int, int]]:
        return cut_by_size(self._sizes, _PAIRS_A_CHUNK)

    def candidates(self, chunk: tuple[int, int], groups: Codes) -> tuple[Ints, Ints]:
        """Returns pairs of rows, but none within a group. All chunks give each pair once."""
        found = np.empty((int(self._sizes[slice(*chunk)].sum()), 2), np.int32)
        count = _find_pairs(self._rows, self._lists, groups, self._least, *chunk, found)
        return found[:count, 0].astype(np.int64), found[:count, 1].astype(np.int64)


def _rarest_first(rows: Rows) -> Rows:
    """Numbers features by their rarity, and scales each row to length 1."""
    from scipy.sparse import csr_array

    frequencies = np.bincount(rows.features)
    ranks = np.empty(len(frequencies), np.int32)
    ranks[frequencies.argsort()] = np.arange(len(ranks))
    norms = np.sqrt(np.add.reduceat(rows.weights * rows.weights, rows.offsets[:-1]))
    matrix = csr_array(
        (rows.weights / norms.repeat(rows.lengths), ranks[rows.features], rows.offsets)
    )
    matrix.sort_indices()
    return Rows(rows.offsets, matrix.indices.astype(np.int32, copy=False), matrix.data)


@kernel
def _describe_suffixes(rows: Rows, suffixes: _Suffixes) -> None:
    for row in range(len(rows.offsets) - 1):
        first, stop = rows.offsets[row], rows.offsets[row + 1]
        signature, heavy, square, lightest = np.uint64(0), np.uint64(0), 0.0, 1.0
        for entry in range(stop - 1, first - 1, -1):
            own = rows.weights[entry] * rows.weights[entry]
            bit = np.uint64(1) << np.uint64(rows.features[entry] & 63)
            signature, square = signature | bit, square + own
            if own * (stop - first) >= _HEAVY:
                heavy, lightest = heavy | bit, min(lightest, own)
            suffixes.signatures[entry], suffixes.heavy[entry] = signature, heavy
            suffixes.squares[entry], suffixes.lightest[entry] = square, lightest


@inline
def _bit_count(bits: np.uint64) -> np.float32:
    """LLVM knows this sequence, and emits one instruction for it."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.float32(np.int32((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@inline
def _cosine_from(rows: Rows, left: int, right: int, feature: int) -> float:
    """Returns two rows' cosine, or 0 if they share a feature before this one."""
    i, j, total = rows.offsets[left], rows.offsets[right], 0.0
    while i < rows.offsets[left + 1] and j < rows.offsets[right + 1]:
        a, b = rows.features[i], rows.features[j]
        if a == b:
            if a < feature:
                return 0.0
            total += rows.weights[i] * rows.weights[j]
        i, j = i + (a <= b), j + (b <= a)
    return total


@kernel
def _find_pairs(
    rows: Rows, lists: _Lists, groups: Codes, least: float, first: int, last: int, found: Codes
) -> int:
    signatures, heavy, squares, lightest = lists.suffixes
    count, least_square = 0, np.float32(least * least)
    for entry in range(first, last):
        own, own_square, own_lightest = signatures[entry], squares[entry], lightest[entry]
        own_heavy, row = heavy[entry], lists.owners[entry]
        for other in range(np.uint32(lists.starts[entry]), np.uint32(lists.stops[entry])):
            # Each bit that only one signature has stands for a feature that is not shared.
            mine = own_square - own_lightest * _bit_count(own_heavy & ~signatures[other])
            theirs = squares[other] - lightest[other] * _bit_count(heavy[other] & ~own)
            if mine * theirs >= least_square and groups[row] != groups[lists.owners[other]]:
                partner = lists.owners[other]
                if _cosine_from(rows, row, partner, lists.features[entry]) >= least:
                    found[count, 0], found[count, 1] = row, partner
                    count += 1
    return count


def warm_up() -> None:
    """Calls the kernels alone, as building a filter would import SciPy at every start."""
    rows, empty = NO_ROWS, np.empty(0, np.int32)
    suffixes = _new_suffixes(0)
    _describe_suffixes(rows, suffixes)
    lists = _Lists(suffixes, empty, empty, rows.offsets, rows.offsets)
    _find_pairs(rows, lists, empty, 1.0, 0, 0, np.empty((0, 2), np.int32))
