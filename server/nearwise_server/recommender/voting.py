"""Ranks items by the votes of the neighbours who like them, and then by popularity."""

import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats, Ints
from nearwise_server.graphs.structure.adjacency import Arcs, row
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.jit.prefetch import prefetch
from nearwise_server.ranking.hits import AS_IS, Hits, hits_of
from nearwise_server.ranking.modifiers import NO_MODIFIERS, Modifiers, offer_row
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.ranking.pages import capped, page
from nearwise_server.ranking.top_k import Heaps, least_key, new_heaps
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.neighbours import Voters
from nearwise_server.recommender.profiles import Profiles

# The votes of an item that may not be recommended start here, and so stay below 0.
_BARRED = np.iinfo(np.int32).min
# Looking at this many items costs as much as noting whether a vote is an item's first.
_ITEMS_SCANNED_PER_ENTRY = 2
_ALL_PASS: Bools = np.empty(0, np.bool_)


class Exclusions(NamedTuple):
    """Each query's excluded items are a span of `items`. Queries may share one."""

    starts: Ints
    stops: Ints
    items: Codes


class Poll(NamedTuple):
    """Who votes in each query, and which items are out of the running."""

    profiles: Profiles
    voters: Voters
    excluded: Exclusions
    damping: float


class _Items(NamedTuple):
    """Arrays by item code. `passing` and `boosts` are empty unless their option is given."""

    likes: Codes
    listed: Bools
    passing: Bools
    boosts: Floats
    grouping: Modifiers
    dampings: Floats  # By number of likes.


class _Tally(NamedTuple):
    votes: Codes  # By item. All are 0 between queries.
    touched: Codes  # The items that have votes.


class _ThreadTally(threading.local):
    _kept = _Tally(np.empty(0, np.int32), np.empty(0, np.int32))

    def holding(self, item_count: int) -> _Tally:
        if len(self._kept.votes) <= item_count:
            self._kept = _Tally(*np.zeros((2, item_count + item_count // 8 + 1), np.int32))
        return self._kept


_tallies = _ThreadTally()


@lru_cache(16)
def _dampings(exponent: float, bits: int) -> Floats:
    return np.asarray(np.arange(1 << bits).clip(1) ** -exponent)


def heap_size(data: Interactions, wanted: SearchOptions) -> int:
    k = wanted.for_heaps().k
    return len(data.items) if k is None else min(k, len(data.items))


def ranked(data: Interactions, poll: Poll, queries: Ints, wanted: SearchOptions) -> Hits:
    """Returns the hits of some of a poll's queries. A hit by popularity alone scores 0."""
    listings, k = data.listings, heap_size(data, wanted)
    groups = None if wanted.group_by is None else listings.groups(wanted.group_by)
    per_group = 0 if wanted.for_heaps().group_by is None else wanted.per_group
    items = _Items(
        data.popularity,
        listings.listed(),
        listings.passing(wanted.where) if wanted.where else _ALL_PASS,
        NO_MODIFIERS.boosts if wanted.boost is None else listings.boosts(wanted.boost),
        NO_MODIFIERS._replace(groups=groups) if groups is not None and per_group else NO_MODIFIERS,
        _dampings(poll.damping, len(data.tastes).bit_length()),
    )
    heaps = new_heaps(len(queries), k, data.items.order, per_group)
    if k:
        tally = _tallies.holding(len(data.items))
        _offer_items(data.likes.arcs, data.dislikes.arcs, poll, queries, items, tally, heaps)
    hits = hits_of(heaps, AS_IS, None)
    if groups is not None and not per_group:
        hits = capped(hits, groups[hits.ids], wanted.per_group)
    if wanted.for_heaps() is not wanted:
        hits = page(hits, wanted.offset, wanted.k)
    return hits._replace(scores=np.maximum(hits.scores, 0))


@helper
def _mark_barred(dislikes: Arcs, poll: Poll, query: int, votes: Codes, mark: int) -> None:
    profiles, excluded = poll.profiles, poll.excluded
    for item in profiles.items[profiles.offsets[query] : profiles.offsets[query + 1]]:
        votes[item] = mark
    for item in excluded.items[excluded.starts[query] : excluded.stops[query]]:
        votes[item] = mark
    if profiles.users[query] >= 0:
        start, stop = row(dislikes, profiles.users[query])
        for item in dislikes.heads[start:stop]:
            votes[item] = mark


@helper
def _count_votes(likes: Arcs, users: Codes, weights: Codes, tally: _Tally, items: int) -> int:
    """Returns the number of items that got a vote, or -1 if they were too many to list."""
    entries, count = 0, np.uint32(0)
    for user in users:  # These reads do not wait for each other, as those below would.
        start, stop = row(likes, user)
        first, last = int(np.int64(start)), int(np.int64(stop))
        prefetch(likes.heads, first)
        prefetch(likes.heads, (first + last) // 2)
        prefetch(likes.heads, last - 1)
        entries += last - first
    is_dense = entries * _ITEMS_SCANNED_PER_ENTRY > items
    for voter in range(len(users)):
        start, stop = row(likes, users[voter])
        weight = weights[voter]
        if is_dense:
            for item in likes.heads[start:stop]:
                tally.votes[item] += weight
            continue
        for item in likes.heads[start:stop]:
            before = tally.votes[item]
            tally.touched[count] = item
            count = np.uint32(count + (before == 0))
            tally.votes[item] = before + weight
    return -1 if is_dense else int(count)


@helper
def _offer(heaps: Heaps, position: int, items: _Items, item: int, key: float) -> float:
    """Returns the key that the next item must reach."""
    offer_row(AS_IS, heaps, position, items.grouping, item, item, key, -np.inf)
    return least_key(heaps, position, -np.inf)


@inline
def _boost(items: _Items, item: int) -> float:
    return float(items.boosts[np.uint32(item)]) if len(items.boosts) else 1.0


@inline
def _passes(items: _Items, item: int) -> bool:
    return bool(not len(items.passing) or items.passing[np.uint32(item)])


@kernel
def _offer_items(
    likes: Arcs,
    dislikes: Arcs,
    poll: Poll,
    queries: Ints,
    items: _Items,
    tally: _Tally,
    heaps: Heaps,
) -> None:
    voters, votes = poll.voters, tally.votes[: len(items.likes)]
    for position, query in enumerate(queries):
        _mark_barred(dislikes, poll, query, votes, np.int64(_BARRED))  # type: ignore[arg-type]
        users = voters.users[query][: voters.counts[query]]
        touched = _count_votes(likes, users, voters.votes[query], tally, len(votes))
        least, bar, unit = -np.inf, 1, 1 / voters.totals[query]
        for place in range(len(votes) if touched < 0 else touched):
            item: Any = np.int64(place if touched < 0 else tally.touched[place])
            if votes[np.uint32(item)] >= bar:
                share = votes[item] * unit * _boost(items, item)
                score = share * items.dampings[items.likes[item]]
                if score >= least and _passes(items, item):
                    least = _offer(heaps, position, items, item, score)
                    # Damping is at most 1, so only a boost can lift an item with fewer votes.
                    if least > 0 and not len(items.boosts):
                        bar = max(int(least / unit) - 1, 1)
        # Keys below 0 put the items without a vote after all others, the most liked first.
        for item in range(len(items.likes) if least < 0 else 0):
            key = -1 / (1 + items.likes[item] * _boost(items, item))
            exists = items.likes[item] > 0 or items.listed[item]
            if key >= least and exists and not votes[item] and _passes(items, item):
                least = _offer(heaps, position, items, item, key)
        if touched < 0:
            votes[:] = 0
        for item in tally.touched[: max(touched, 0)]:
            votes[np.uint32(item)] = 0
        _mark_barred(dislikes, poll, query, votes, np.int64(0))  # type: ignore[arg-type]
