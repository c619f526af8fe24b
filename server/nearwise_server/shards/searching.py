"""Sends a call's queries to every shard, under the front's formula, and merges their hits."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from nearwise_server.core.keys import NO_KEYS, KeyIndex
from nearwise_server.core.parallel import CORES
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.measures.formula import NO_TRANSFORM, Formula
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.ranking.hits import AS_IS, Hits, least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.plan import Plan
from nearwise_server.search.queries import Queries
from nearwise_server.search.recommend import Examples, recommend_like
from nearwise_server.shards import share
from nearwise_server.shards.actor import RemoteRef, ShardCall
from nearwise_server.shards.merging import Merge
from nearwise_server.shards.remote import RemoteShares

_FIRST_QUERIES = 2048
# Rounds are sized to use this much of what a shard allows, so that few are cut short.
_HEADROOM = 1 / 4
_NO_SPACE = FeatureSpace(KeyIndex("feature"), NO_KEYS)
_NO_OWN_ID = np.full(1, NO_ID, np.int32)


class Searcher:
    def __init__(self, remote: RemoteShares, plan: Plan) -> None:
        self._remote, self._cluster, self._plan = remote, remote.cluster, plan

    def search(
        self, count: int, read: Callable[[int, int], Queries], only_later: bool, most_queries: int
    ) -> Iterator[Hits]:
        """The shards work on each round of queries while the last one is merged and sent."""
        if not count:
            return
        size = min(count, _FIRST_QUERIES, most_queries)
        # A plan for one round goes with its queries, which saves a round trip.
        plan = self._raw_plan() if size == count else self._cluster.keep_same(self._raw_plan())
        merge, done = Merge(self._plan, self._plan.key_formula, only_later), 0
        queries = read(0, size)
        started, results = time.monotonic(), self._start(plan, queries)
        while done < count:
            found, own_ids = self._at_front(results()), queries.own_ids
            finished = min(len(hits.counts) for hits in found)
            done += finished
            if done < count:
                size = _next_size(finished, time.monotonic() - started, found)
                queries = read(done, min(count, done + min(size, most_queries)))
                started, results = time.monotonic(), self._start(plan, queries)
            yield from merge.of(found, own_ids[:finished])

    def recommender(self) -> Callable[[Examples], Hits]:
        plan = self._cluster.keep_same(self._planned(self._plan.scorer.formula, self._plan.wanted))
        merge = Merge(self._plan, AS_IS, only_later=False)

        def recommend(examples: Examples) -> Hits:
            calls = {
                place.shard: ShardCall(
                    recommend_like, plan, examples._replace(ids=place.own(examples.ids))
                )
                for place in self._cluster.places
            }
            (hits,) = merge.of(self._at_front(self._cluster.start(calls)()), _NO_OWN_ID)
            return hits

        return recommend

    def _raw_plan(self) -> ShardCall:
        """Shards leave out the transform, which could round different scores into a tie."""
        formula, wanted = self._plan.scorer.formula, self._plan.wanted
        if wanted.boost is not None:
            return self._planned(formula, wanted)  # Hits rank by the boosted, transformed score.
        if wanted.threshold is not None:
            least = least_key_for(formula, wanted.threshold)
            wanted = replace(wanted, threshold=formula.sign * least)
        return self._planned(formula._replace(transform=NO_TRANSFORM), wanted)

    def _planned(self, formula: Formula, wanted: SearchOptions) -> ShardCall:
        plan, remote = self._plan, self._remote
        scorer = replace(plan.scorer, formula=remote.lightened(formula), space=_NO_SPACE)
        traits = plan.snapshot.tally.traits
        return ShardCall(share.planned, remote.held, traits, scorer, wanted, plan.load)

    def _start(self, plan: ShardCall | RemoteRef, queries: Queries) -> Callable[[], list[Hits]]:
        calls = {
            place.shard: ShardCall(
                share.search,
                plan,
                queries.side.rows,
                place.local(queries.own_ids),
                place.own_exclusions(queries.excluded),
            )
            for place in self._cluster.places
        }
        return self._cluster.start(calls)

    def _at_front(self, found: list[Hits]) -> list[Hits]:
        pairs = zip(self._cluster.places, found, strict=True)
        return [hits._replace(ids=place.at_front(hits.ids)) for place, hits in pairs]


def _next_size(finished: int, seconds: float, found: list[Hits]) -> int:
    used = max(seconds / share.MOST_SECONDS, *(len(hits.ids) / share.MOST_HITS for hits in found))
    return max(int(finished * _HEADROOM / max(used, _HEADROOM / 4)), CORES)
