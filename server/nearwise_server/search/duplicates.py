"""Groups of near-duplicates: the connected components of a threshold join, without its pairs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Bools, Codes, Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import check_cancelled, in_parallel, spans
from nearwise_server.items.filters import Where
from nearwise_server.measures.compare import compare
from nearwise_server.measures.coordinates import weighed
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.measures.scorer import Scorer, Side, score
from nearwise_server.ranking.hits import least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.blocking import NO_BLOCK, blocks_of, packs, plan_among
from nearwise_server.search.components import Components
from nearwise_server.search.copies import first_copies, run_length
from nearwise_server.search.nearest import check_queries, search_planned
from nearwise_server.search.plan import QueryStats
from nearwise_server.search.prefix_filter import PrefixFilter
from nearwise_server.search.queries import Queries

# The least cosine that two items have if they reach a score under these measures.
_LEAST_COSINES: dict[str, Callable[[float], float]] = {
    "cosine": lambda least: least,
    "dice": lambda least: least,
    "jaccard": lambda least: 2 * least / (1 + least),
    "tanimoto": lambda least: 2 * least / (1 + least),
}
# The prefix filter is for rows whose signatures have bits to spare, at thresholds that keep their
# prefixes short, and for as many entries as one process should hold.
_LONGEST_MEAN_ROW, _LEAST_PREFIX_COSINE, _MOST_PREFIX_ENTRIES = 48, 0.5, 1 << 25
# A search costs about as much as comparing this many signatures, and one more for every two rows.
_SIGNATURES_A_SEARCH = 2000
_PACK_ITEMS = 2048
# Once searches have given this many hits for each item, the largest group is set aside.
_HITS_BEFORE_PEELING = 16


@dataclass(frozen=True)
class Duplicates:
    """The members of groups of two or more, back to back. Both go by ascending id."""

    ids: Codes
    groups: Ints
    scores: Floats  # Of each member against its group's first.


def find_duplicates(
    snapshot: Snapshot, measure: Measure, threshold: float, where: Where | None, same: Sequence[str]
) -> Duplicates:
    ids = snapshot.live_ids(where, skip_empty=True)
    [blocks] = blocks_of(same, (snapshot, ids))
    ids, blocks = ids[blocks != NO_BLOCK], blocks[blocks != NO_BLOCK]
    scorer = snapshot.scorer(measure, snapshot.space)
    labels = linked_groups(snapshot, scorer, ids, blocks, threshold)
    grouped = np.flatnonzero(np.bincount(labels)[labels] > 1)
    grouped = grouped[snapshot.ids.keys[ids[grouped]].argsort(kind="stable")]
    _, firsts, places = np.unique(labels[grouped], return_index=True, return_inverse=True)
    order = firsts[places].argsort(kind="stable")
    members, leaders = ids[grouped[order]], ids[grouped[firsts[places[order]]]]
    groups = np.cumsum(members == leaders) - 1
    return Duplicates(members, groups, _scores(snapshot, scorer, members, leaders))


def linked_groups(
    snapshot: Snapshot, scorer: Scorer, ids: Codes, blocks: Ints, threshold: float
) -> Codes:
    """Labels items that are not empty alike if a chain of hits within their block joins them."""
    if np.isnan(threshold):
        raise InvalidInput("`threshold` is NaN")
    snapshot.check(scorer)
    firsts = first_copies(snapshot, ids, blocks)
    copies = np.flatnonzero(firsts != np.arange(len(ids)))
    # Under `shrink` or `dot`, say, even equal items may fall short.
    apart = copies[~_reach(scorer, threshold, _scores(snapshot, scorer, ids[copies], ids[copies]))]
    firsts[apart] = apart
    distinct = np.flatnonzero(firsts == np.arange(len(ids)))
    distinct = distinct[blocks[distinct].argsort(kind="stable")]
    linker = _Linker(snapshot, scorer, ids[distinct], blocks[distinct], threshold)
    labels = np.empty(len(ids), np.int32)
    labels[distinct] = linker.link_all()
    return labels[firsts]


def _scores(snapshot: Snapshot, scorer: Scorer, left: Codes, right: Codes) -> Floats:
    scores = np.empty(len(left))
    for start, stop in spans(len(left), run_length(snapshot)):
        check_cancelled()
        sides = [snapshot.side(snapshot.gather(ids[start:stop])[0]) for ids in (left, right)]
        scores[start:stop] = compare(scorer, *sides)
    return scores


def _reach(scorer: Scorer, threshold: float, scores: Floats) -> Bools:
    reached = scores >= threshold if scorer.measure.larger_is_nearer else scores <= threshold
    return reached & np.isfinite(scores)


class _Linker:
    """Links items that are in order of block. It knows them by their positions."""

    def __init__(
        self, snapshot: Snapshot, scorer: Scorer, ids: Codes, blocks: Ints, threshold: float
    ) -> None:
        self._snapshot, self._scorer, self._threshold = snapshot, scorer, threshold
        self._ids, self._blocks = ids, blocks
        self._components = Components(len(ids))
        self._positions = np.empty(len(snapshot.ids), np.int32)  # By id code.
        self._positions[ids] = np.arange(len(ids))

    def link_all(self) -> Codes:
        if len(self._ids) > 1 and not self._link_by_prefixes():
            for pack in packs(self._blocks, _PACK_ITEMS):
                self._link_by_search(np.arange(pack.start, pack.stop))
        return self._components.settled()

    def _side(self, positions: Ints | slice) -> Side:
        side = self._snapshot.side(self._snapshot.gather(self._ids[positions])[0])
        check_queries(self._scorer, side)
        return side

    def _link_by_prefixes(self) -> bool:
        """Does nothing, and says so, unless the prefix filter applies and beats searching."""
        scorer, snapshot, count = self._scorer, self._snapshot, len(self._ids)
        measure, mean_length = scorer.measure, snapshot.tally.entries / len(snapshot)
        if snapshot.dense or measure.name not in _LEAST_COSINES:
            return False
        least_score = min(max(least_key_for(scorer.formula, self._threshold), 0), 1)
        least = _LEAST_COSINES[measure.name](least_score)
        is_short = mean_length <= min(_LONGEST_MEAN_ROW, _MOST_PREFIX_ENTRIES / count)
        if least < _LEAST_PREFIX_COSINE or not is_short:
            return False
        side = self._side(slice(None))
        is_set = measure.name in ("dice", "jaccard")
        weights = np.sign(side.rows.weights) if is_set else weighed(scorer.formula, side.rows)
        np.abs(weights, out=weights)
        if not SMALLEST_ORDINARY <= weights.min() <= weights.max() <= LARGEST_ORDINARY:
            return False
        prefixes = PrefixFilter(side.rows._replace(weights=weights), self._blocks, least)
        sizes = np.bincount(self._blocks)
        if prefixes.pairs > (sizes * (sizes / 2 + _SIGNATURES_A_SEARCH)).sum():
            return False

        def pairs_in(chunk: tuple[int, int]) -> tuple[Ints, Ints]:
            left, right = prefixes.candidates(chunk, self._components.labels)
            reached = _reach(
                scorer, self._threshold, score(scorer.formula, side, left, side, right)
            )
            return left[reached], right[reached]

        for pairs in in_parallel(pairs_in, prefixes.chunks()):
            self._components.link(*pairs)
        return True

    def _link_by_search(self, candidates: Ints) -> None:
        """Searches for each item, but peels off a large group, whose inner pairs add nothing.

        The rest of its members are searched for among the others, which finds every pair across.
        """
        pending = candidates
        while len(pending) and len(candidates) > 1:
            hits = done = 0
            for searched, found in self._search(pending, candidates):
                done, hits = done + searched, hits + found
                if self._scorer.measure.symmetric and hits > _HITS_BEFORE_PEELING * len(self._ids):
                    break
            if not len(pending := pending[done:]):
                return
            labels = self._components.settled()
            is_peeled = labels == np.bincount(labels[candidates]).argmax()
            candidates = candidates[~is_peeled[candidates]]
            for _ in self._search(pending[is_peeled[pending]], candidates):
                pass
            pending = pending[~is_peeled[pending]]

    def _search(self, queries: Ints, candidates: Ints) -> Iterator[tuple[int, int]]:
        """Links each query to its hits. Yields the numbers of queries and of hits, by chunks."""
        if not (len(queries) and len(candidates)):
            return
        wanted = SearchOptions(None, self._threshold)
        stats = QueryStats(len(queries), self._snapshot.traits)
        plan = plan_among(self._snapshot, self._ids[candidates], self._scorer, wanted, stats)

        def read(start: int, stop: int) -> Queries:
            return Queries(self._side(queries[start:stop]), self._ids[queries[start:stop]])

        done = 0
        for hits in search_planned(plan, len(queries), read):
            check_cancelled()
            left = queries[done : done + len(hits.counts)].repeat(hits.counts)
            right = self._positions[hits.ids]
            agree = self._blocks[left] == self._blocks[right]
            self._components.link(left[agree], right[agree])
            done += len(hits.counts)
            yield len(hits.counts), len(right)
