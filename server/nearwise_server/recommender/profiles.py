"""What is known of those who ask: the items that they like, and how much each like counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Ints, offsets_of
from nearwise_server.items.rows import Rows
from nearwise_server.recommender.interactions import NO_TIME, Events, Interactions, rows_of
from nearwise_server.recommender.parameters import Parameters

# A profile's weights are whole numbers with at most this sum. Their sums over shared items are
# then exact in 16 bits, and do not depend on the order in which items were numbered.
_TOTAL_WEIGHT = (1 << 15) - 1
_PRECISION = 1 << 30


class Visitors(NamedTuple):
    """Those to recommend for. A code is negative if its user or item is unknown."""

    users: Codes
    sessions: Sequence[Codes] = ()  # Further liked items: none, or a list for each user.

    def between(self, start: int, stop: int) -> Visitors:
        return Visitors(self.users[start:stop], self.sessions[start:stop])


class Profiles(NamedTuple):
    """Each visitor's liked items in ascending order, as compressed rows."""

    users: Codes
    offsets: Ints
    items: Codes
    weights: Ints


def profiles_of(data: Interactions, parameters: Parameters, visitors: Visitors) -> Profiles:
    rows = rows_of(data.likes, visitors.users)
    if any(map(len, visitors.sessions)):
        rows = _with_sessions(rows, visitors.sessions)
    likes = data.popularity[rows.features]
    shares = np.maximum(likes, 1) ** -float(parameters.rarity) * (likes > 0)
    if parameters.recency:
        # A session's item that nobody likes counts as little as one that is unknown.
        times = np.where(likes > 0, rows.weights, -NO_TIME)
        shares *= (1.0 + _later_likes(rows._replace(weights=times))) ** -parameters.recency
    fine = (shares * _PRECISION).astype(np.int64)
    totals = np.diff(offsets_of(fine)[rows.offsets]).repeat(rows.lengths)
    weights = fine * _TOTAL_WEIGHT // np.maximum(totals, 1)
    return Profiles(visitors.users, rows.offsets, rows.features, weights)


def _with_sessions(rows: Rows, sessions: Sequence[Codes]) -> Rows:
    queries, added = np.arange(rows.height), np.concatenate(sessions)
    owners = queries.repeat(rows.lengths), queries.repeat([len(each) for each in sessions])
    items = np.concatenate((rows.features, added))
    times = np.concatenate((rows.weights, np.full(len(added), NO_TIME)))
    both = Events(np.concatenate(owners), items, times, np.ones(len(items), np.bool_))
    merged = both.at(items >= 0).last_of_each_pair()
    offsets = offsets_of(np.bincount(merged.users, minlength=rows.height))
    return Rows(offsets, merged.items, merged.times)


def _later_likes(rows: Rows) -> Array:
    """Counts, for each like, those of the same row that have a later time."""
    starts = rows.offsets[:-1].repeat(rows.lengths)
    order = np.lexsort((-rows.weights, starts))
    positions, later = np.arange(len(order)), np.empty(len(order))
    is_new_time = (np.diff(rows.weights[order], prepend=np.inf) != 0) | (positions == starts)
    later[order] = np.maximum.accumulate(positions * is_new_time) - starts
    return later
