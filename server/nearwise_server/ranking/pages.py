"""Cuts finished hits down to the page that a caller asked for."""

import numpy as np

from nearwise_server.core.arrays import Bools, Ints, offsets_of
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.modifiers import UNGROUPED


def capped(hits: Hits, groups: Ints, per_group: int) -> Hits:
    """Keeps the first `per_group` hits of each group in each query. `groups` has one a hit."""
    queries = np.arange(len(hits.counts)).repeat(hits.counts)
    order = np.lexsort((groups, queries))
    earlier, later = order[: max(len(order) - per_group, 0)], order[per_group:]
    surplus = (groups[earlier] == groups[later]) & (queries[earlier] == queries[later])
    kept = np.ones(len(order), np.bool_)
    kept[later[surplus]] = False
    return only(hits, kept | (groups == UNGROUPED))


def page(hits: Hits, offset: int, k: int | None) -> Hits:
    """Passes over each query's first `offset` hits, and keeps the next k, or all."""
    stop = len(hits.ids) if k is None else offset + k
    if len(hits.counts) == 1:
        ids = hits.ids[offset:stop]
        return Hits(np.array([len(ids)]), ids, hits.scores[offset:stop])
    ranks = np.arange(len(hits.ids)) - offsets_of(hits.counts)[:-1].repeat(hits.counts)
    return only(hits, (ranks >= offset) & (ranks < stop))


def only(hits: Hits, kept: Bools) -> Hits:
    counts = np.diff(offsets_of(kept)[offsets_of(hits.counts)])
    return Hits(counts, hits.ids[kept], hits.scores[kept])
