"""Which of a visitor's own items led to each hit.

A neighbour's vote is split among the items that made it a neighbour, in proportion to their
weights. A hit's reasons are the items with the largest part of its votes.
"""

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, offsets_of
from nearwise_server.core.keys import factorize
from nearwise_server.items.rows import Rows
from nearwise_server.ranking.hits import Hits
from nearwise_server.recommender.interactions import Interactions, rows_of
from nearwise_server.recommender.voting import Poll

_REASONS_PER_HIT = 3


def reasons_for(data: Interactions, poll: Poll, hits: Hits, queries: list[int]) -> Hits:
    """Returns a row for each hit, of items and their shares. Only `queries` have any."""
    offsets, counts = offsets_of(hits.counts), np.zeros(len(hits.ids), np.int64)
    items, shares = [np.empty(0, np.int32)], [np.empty(0)]
    for query in queries:
        span = slice(*offsets[query : query + 2])
        own, parts = _parts_of_votes(data, poll, query, hits.ids[span])
        best = np.argsort(-parts, axis=1, kind="stable")[:, :_REASONS_PER_HIT]
        largest = np.take_along_axis(parts, best, axis=1)
        is_reason = (largest > 0) & (hits.scores[span, None] > 0)
        counts[span] = is_reason.sum(axis=1)
        items.append(own[best[is_reason]])
        shares.append((largest / np.maximum(parts.sum(axis=1, keepdims=True), 1))[is_reason])
    return Hits(counts, np.concatenate(items), np.concatenate(shares))


def _parts_of_votes(
    data: Interactions, poll: Poll, query: int, hits: Codes
) -> tuple[Codes, Floats]:
    """Returns the visitor's items in order of id, and each one's part in each hit's votes."""
    profiles, voters = poll.profiles, poll.voters
    entries = np.arange(*profiles.offsets[query : query + 2])
    entries = entries[profiles.weights[entries] > 0]
    entries = entries[factorize(data.items.keys[profiles.items[entries]])[1].argsort()]
    own, count = profiles.items[entries], voters.counts[query]
    liked = rows_of(data.likes, voters.users[query, :count])
    shared = _incidence(liked, own) * profiles.weights[entries]
    scales = voters.votes[query, :count] * 2.0**20 / shared.sum(axis=1)
    # Whole numbers add up alike in any order, so that ties stay ties.
    return own, _incidence(liked, hits).T @ np.floor(shared * scales[:, None])


def _incidence(rows: Rows, items: Codes) -> Floats:
    """Returns a matrix that says which rows have each of some distinct items."""
    matrix, order = np.zeros((rows.height, len(items))), items.argsort()
    found = np.isin(rows.features, items)
    owners = np.arange(rows.height).repeat(rows.lengths)[found]
    matrix[owners, order[items[order].searchsorted(rows.features[found])]] = 1
    return matrix
