"""Merges the shards' hits, by the heaps and the tie rule of a search in one process."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints, offsets_of
from nearwise_server.core.keys import KeyIndex, precedes
from nearwise_server.jit.decorators import kernel
from nearwise_server.measures.formula import Formula
from nearwise_server.ranking.hits import Hits, hits_of
from nearwise_server.ranking.top_k import Heaps, new_heaps, offer
from nearwise_server.search.plan import Plan

_MOST_PLACES = 1 << 21


@dataclass(frozen=True)
class Merge:
    plan: Plan
    formula: Formula  # Its transform is yet to be applied to the shards' scores.
    only_later: bool  # Leave out the ids before a query's own, which only the front can order.

    def of(self, found: list[Hits], own_ids: Codes, first: int = 0) -> Iterator[Hits]:
        """Yields the hits of as many queries as there are `own_ids`, from `first` on."""
        count, wanted = len(own_ids), self.plan.wanted
        k = int(np.sum([hits.counts[first : first + count] for hits in found], axis=0).max())
        # A group may have hits on every shard, so groups are capped after the merge.
        k = k if wanted.k is None or wanted.group_by is not None else min(k, wanted.k)
        if count > 1 and count * k > _MOST_PLACES:
            # Every query gets the room that the fullest needs, so that one is best kept apart.
            yield from self.of(found, own_ids[: count // 2], first)
            yield from self.of(found, own_ids[count // 2 :], first + count // 2)
            return
        heaps = new_heaps(count, k, self.plan.snapshot.ids.order)
        for hits in found:
            offsets, keys = offsets_of(hits.counts)[first:], self.formula.sign * hits.scores
            _offer_each(heaps, offsets, keys, hits.ids, own_ids, self.only_later)
        yield hits_of(heaps, self.formula, wanted.threshold)


def warm_up() -> None:
    none = np.empty(0, np.int32)
    heaps = new_heaps(0, 0, KeyIndex("id").order)
    _offer_each(heaps, offsets_of(none), np.empty(0), none, none, False)


@kernel
def _offer_each(
    heaps: Heaps, offsets: Ints, keys: Floats, ids: Codes, own_ids: Codes, only_later: bool
) -> None:
    for query in range(len(own_ids)):
        for hit in range(offsets[query], offsets[query + 1]):
            if not (only_later and precedes(heaps.order, ids[hit], own_ids[query])):
                offer(heaps, query, keys[hit], ids[hit])
