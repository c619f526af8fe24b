"""The users most like a profile, found exactly from the search engine's index of sets.

A user's similarity is the weight of the shared items over the square root of the user's likes.
The index gives every such weight exactly, so unlike a search this has no rows to score again.
Hundreds of neighbours would keep a heap busy, so a histogram first narrows them to about enough.
"""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.collection.segments import SEGMENT_ROWS
from nearwise_server.core.arrays import Array, Bools, Codes, Floats, Ints
from nearwise_server.core.hashing import ABSENT, position_of
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.jit.simd_u16 import LANES
from nearwise_server.measures.bounds import PRESENCE
from nearwise_server.measures.formula import JACCARD, Formula
from nearwise_server.prefilter.index import (
    BLOCK,
    NO_COLUMN,
    PRESENT,
    Layout,
    Terms,
    aligned_zeros,
)
from nearwise_server.prefilter.sparse_products import add_columns, add_postings
from nearwise_server.ranking.top_k import Heaps, least_key, new_heaps, offer
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.parameters import Parameters
from nearwise_server.recommender.profiles import Profiles

_SETS = Formula(JACCARD, 1.0, binary=True)
# The nearest user's vote. Votes are whole numbers, so their sums do not depend on their order,
# and the limit on neighbours keeps a sum within 31 bits.
_FULL_VOTE = 1 << 20
# A histogram's bin is the top of a float32: its exponent, and five bits of its fraction.
_BIN_SHIFT = 18
_FIRST_BIN, _BINS = 127 << 5, 31 << 5
# Rows lie in order of size. Several strided passes meet all sizes early, which raises the floor.
_PASSES = 8


class Voters(NamedTuple):
    """Each query's neighbours, in no set order. A row is filled as far as its count."""

    counts: Ints
    users: Codes
    votes: Codes
    totals: Floats  # What each query's sums of votes are divided by.


class _Scratch(NamedTuple):
    sums: Array  # One uint16 a position.
    column_starts: Ints
    column_weights: Array
    histogram: Codes
    keys: Floats  # Of the candidates: the square of their similarity.
    positions: Codes


class _ThreadScratch(threading.local):
    def __init__(self) -> None:
        # A profile has fewer than 2 ** 16 weights above 0.
        self.arrays = _Scratch(
            aligned_zeros(SEGMENT_ROWS, np.uint16),
            np.empty(1 << 16, np.int64),
            np.empty(1 << 16, np.uint16),
            np.empty(_BINS, np.int32),
            np.empty(SEGMENT_ROWS),
            np.empty(SEGMENT_ROWS, np.int32),
        )


_scratch = _ThreadScratch()


def nearest_users(data: Interactions, parameters: Parameters, profiles: Profiles) -> Voters:
    count = min(parameters.neighbours_among(len(data.tastes)), len(data.tastes))
    heaps = new_heaps(len(profiles.users), count, data.users.order)
    heaps.keys[:] = 0
    for part in data.tastes.parts if count else ():
        index = part.segment.indexes.usable(_SETS, PRESENCE, len(profiles.users)).indexed
        ids = part.segment.items.ids
        _offer_segment(index.layout, index.terms, ids, part.live, profiles, _scratch.arrays, heaps)
    nearest = heaps.keys.max(axis=1, initial=1e-300, keepdims=True)
    votes = np.ceil((heaps.keys / nearest) ** (parameters.sharpness / 2) * _FULL_VOTE)
    return Voters(heaps.counts, heaps.ids, votes.astype(np.int32), votes.sum(axis=1))


def fans_of(data: Interactions, item: int) -> Voters:
    """Returns all who like an item, with equal votes, as the voters of one query."""
    found = [np.empty(0, np.int32)]
    for part in data.tastes.parts:
        entries = (part.rows.features == item).nonzero()[0]
        rows = part.rows.offsets.searchsorted(entries, "right") - 1
        found.append(part.segment.items.ids[rows[part.live[rows]]])
    users = np.concatenate(found)[None]
    counts = np.array([users.size])
    return Voters(counts, users, np.ones_like(users), np.sqrt(counts))


@helper
def _sum_shared(terms: Terms, items: Codes, weights: Ints, sums: Array, scratch: _Scratch) -> None:
    """Gives each position the total weight of the items that it shares with a profile."""
    columns = 0
    for i in range(len(items)):
        term = position_of(terms.table, terms.features, items[i])
        if term != ABSENT and weights[i] and terms.column_starts[term] != NO_COLUMN:
            scratch.column_starts[columns] = terms.column_starts[term]
            scratch.column_weights[columns] = weights[i] * (256 // PRESENT)
            columns += 1
    add_columns(terms.columns, scratch.column_starts[:columns], scratch.column_weights, sums)
    for i in range(len(items)):
        term = position_of(terms.table, terms.features, items[i])
        if term != ABSENT:
            start, stop = terms.posting_starts[term], terms.posting_starts[term + 1]
            add_postings(terms.postings[start:stop], weights[i] * (256 // PRESENT), sums)


@inline
def _bin_of(key: float) -> int:
    bits: Any = np.float32(key).view(np.int32)
    return int(max((bits >> _BIN_SHIFT) - _FIRST_BIN, 0))


@inline
def _least_in(histogram_bin: int) -> float:
    """Errs low, as a key may have been rounded up into its bin."""
    edge = np.int32(histogram_bin + _FIRST_BIN << _BIN_SHIFT).view(np.float32)
    return float(edge) * (1 - 1e-6) if histogram_bin else 0.0


@helper
def _shortlist(
    layout: Layout, live: Bools, wanted: int, floor: float, scratch: _Scratch
) -> tuple[int, float]:
    """Lists a superset of the best live positions. Returns its length, and a floor on the best."""
    histogram, sums, height = scratch.histogram, scratch.sums, len(layout.rows)
    histogram[:] = 0
    found = above = lowest_bin = 0
    for first in range(_PASSES):
        for start in range(first * LANES, height, _PASSES * LANES):
            too_low: Any = np.int64(min(math.sqrt(floor * layout.sizes[start]) * (1 - 1e-9), 65535))
            lanes = simd_u16.larger(simd_u16.load(sums, start), simd_u16.filled(too_low))
            bits = ~simd_u16.matches(lanes, too_low)
            while bits:
                position = np.uint32(start + simd_u16.lowest_bit(bits))
                bits &= bits - np.uint64(1)
                size = layout.sizes[position]
                # Whoever likes one item has nothing to add to it.
                if size > 1 and live[np.uint32(layout.rows[position])]:
                    key = float(sums[position]) ** 2 / size
                    scratch.keys[found], scratch.positions[found] = key, position
                    found += 1
                    histogram[np.uint32(_bin_of(key))] += 1
                    above += _bin_of(key) >= lowest_bin
            while above - histogram[lowest_bin] >= wanted:
                above -= histogram[lowest_bin]
                lowest_bin += 1
                floor = max(floor, _least_in(lowest_bin))
    return found, floor


@kernel
def _offer_segment(
    layout: Layout,
    terms: Terms,
    ids: Codes,
    live: Bools,
    profiles: Profiles,
    scratch: _Scratch,
    heaps: Heaps,
) -> None:
    sums = scratch.sums[: len(layout.block_sizes) * BLOCK]
    wanted = heaps.keys.shape[1] + 1  # The profile's own user may be among them.
    for query in range(len(heaps.counts)):
        start, stop = profiles.offsets[query], profiles.offsets[query + 1]
        _sum_shared(terms, profiles.items[start:stop], profiles.weights[start:stop], sums, scratch)
        found, floor = _shortlist(layout, live, wanted, least_key(heaps, query, 0.0), scratch)
        for i in range(found):
            if scratch.keys[i] >= floor:
                user = ids[layout.rows[scratch.positions[i]]]
                if user != profiles.users[query]:
                    offer(heaps, query, scratch.keys[i], user)
