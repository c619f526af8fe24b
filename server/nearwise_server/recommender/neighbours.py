"""The users most like a profile, found exactly from the search engine's index of sets.

A user's similarity is the weight of the shared items over the square root of the user's likes.
The index gives every such weight exactly, so unlike a search this has no rows to score again.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Codes, Floats, Ints
from nearwise_server.core.hashing import ABSENT, position_of
from nearwise_server.jit.decorators import helper, kernel
from nearwise_server.jit.prefetch import prefetch
from nearwise_server.measures.bounds import PRESENCE
from nearwise_server.measures.formula import JACCARD, Formula
from nearwise_server.prefilter.index import (
    BLOCK,
    NO_COLUMN,
    PRESENT,
    Layout,
    Terms,
)
from nearwise_server.prefilter.sparse_products import add_columns, add_postings
from nearwise_server.ranking.top_k import Heaps, least_key, new_heaps, offer
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.parameters import Parameters
from nearwise_server.recommender.profiles import Profiles
from nearwise_server.recommender.selection import Scratch, ThreadScratch, describe_blocks, shortlist

_SETS = Formula(JACCARD, 1.0, binary=True)
# The nearest user's vote. Votes are whole numbers, so their sums do not depend on their order,
# and the limit on neighbours keeps a sum within 31 bits.
_FULL_VOTE = 1 << 20
_ALL_LIVE: Bools = np.empty(0, np.bool_)


class Voters(NamedTuple):
    """Each query's neighbours, in no set order. A row is filled as far as its count."""

    counts: Ints
    users: Codes
    votes: Codes
    totals: Floats  # What each query's sums of votes are divided by.


_scratch = ThreadScratch()


def nearest_users(data: Interactions, parameters: Parameters, profiles: Profiles) -> Voters:
    count = min(parameters.neighbours_among(len(data.tastes)), len(data.tastes))
    heaps = new_heaps(len(profiles.users), count, data.users.order)
    heaps.keys[:] = 0
    for part in data.tastes.parts if count else ():
        index = part.segment.indexes.usable(_SETS, PRESENCE, len(profiles.users)).indexed
        ids, live = part.segment.items.ids, part.live
        live = _ALL_LIVE if part.live_count == len(live) else live
        _offer_segment(index.layout, index.terms, ids, live, profiles, _scratch.arrays, heaps)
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
def _sum_shared(terms: Terms, items: Codes, weights: Ints, sums: Array, scratch: Scratch) -> None:
    """Gives each position the total weight of the items that it shares with a profile."""
    columns = lists = 0
    for i in range(len(items)):
        term = position_of(terms.table, terms.features, items[i])
        if term == ABSENT or not weights[i]:
            continue
        if terms.column_starts[term] == NO_COLUMN:
            prefetch(terms.postings, terms.posting_starts[term])
            scratch.positions[lists], scratch.keys[lists] = term, weights[i] * (256 // PRESENT)
            lists += 1
        else:
            scratch.column_starts[columns] = terms.column_starts[term]
            scratch.column_weights[columns] = weights[i] * (256 // PRESENT)
            columns += 1
    add_columns(terms.columns, scratch.column_starts[:columns], scratch.column_weights, sums)
    for i in range(lists):
        term = scratch.positions[i]
        start, stop = terms.posting_starts[term], terms.posting_starts[term + 1]
        add_postings(terms.postings[start:stop], int(scratch.keys[i]), sums)


@kernel
def _offer_segment(
    layout: Layout,
    terms: Terms,
    ids: Codes,
    live: Bools,
    profiles: Profiles,
    scratch: Scratch,
    heaps: Heaps,
) -> None:
    describe_blocks(layout, scratch)
    blocks = len(layout.block_sizes)
    sums = scratch.sums[: blocks * BLOCK]
    wanted = heaps.keys.shape[1] + 1  # The profile's own user may be among them.
    for query in range(len(heaps.counts)):
        start, stop = profiles.offsets[query], profiles.offsets[query + 1]
        _sum_shared(terms, profiles.items[start:stop], profiles.weights[start:stop], sums, scratch)
        kept = shortlist(layout, live, wanted, least_key(heaps, query, 0.0), scratch)
        users = scratch.positions[:kept]
        for i in range(kept):
            users[i] = ids[np.uint32(layout.rows[np.uint32(users[i])])]
        for i in range(kept):
            if users[i] != profiles.users[query]:
                offer(heaps, query, scratch.keys[i], users[i])
