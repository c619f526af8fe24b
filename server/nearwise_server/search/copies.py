"""Finds the items whose rows are equal, so that only one of each need be searched for."""

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Array, Bools, Codes, Ints
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.items.columns import sums_by_row
from nearwise_server.items.rows import Rows

_ENTRIES_A_RUN = 1 << 20
_ODD = np.uint64(0x9E3779B97F4A7C15)


def run_length(snapshot: Snapshot) -> int:
    """Returns how many items to gather at a time."""
    return max(_ENTRIES_A_RUN * len(snapshot) // (snapshot.tally.entries + 1), 1)


def first_copies(snapshot: Snapshot, ids: Codes, blocks: Ints) -> Ints:
    """Returns for each item the position of the first in its block that has the same row."""

    def rows_at(positions: Ints | slice) -> Rows:
        check_cancelled()
        return snapshot.gather(ids[positions])[0].rows

    hashes, size = _mixed(blocks.astype(np.uint64)), run_length(snapshot)
    for start, stop in spans(len(ids), size):
        hashes[start:stop] += _hashes(rows_at(slice(start, stop)))
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = firsts[places]
    alike = np.flatnonzero(firsts != np.arange(len(ids)))
    for start, stop in spans(len(alike), size):
        later = alike[start:stop]
        is_copy = _are_equal(rows_at(later), rows_at(firsts[later]))
        is_copy &= blocks[later] == blocks[firsts[later]]
        firsts[later[~is_copy]] = later[~is_copy]
    return firsts


def _mixed(words: Array) -> Array:
    words = (words ^ (words >> np.uint64(32))) * _ODD
    mixed: Array = (words ^ (words >> np.uint64(29))) * _ODD
    return mixed


def _hashes(rows: Rows) -> Array:
    """Takes rows that are not empty."""
    places = rows.features if len(rows.features) else np.arange(len(rows.weights)) % rows.longest
    words = _mixed(rows.weights.view(np.uint64) + (places.astype(np.uint64) + 1) * _ODD)
    return np.add.reduceat(words, rows.offsets[:-1])


def _are_equal(left: Rows, right: Rows) -> Bools:
    """Goes by bits, so that a record's missing values are equal."""
    equal = left.lengths == right.lengths
    left, right = left.take(equal.nonzero()[0]), right.take(equal.nonzero()[0])
    differs = left.weights.view(np.int64) != right.weights.view(np.int64)
    if len(left.features):
        differs |= left.features != right.features
    equal[equal] = sums_by_row(differs, left.offsets) == 0
    return equal  # type: ignore[no-any-return]
