"""Exact top-k and threshold search, chunk by chunk on all cores."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nearwise_server.collection.segments import SEGMENT_ROWS
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes
from nearwise_server.core.event_loop import on_event_loop
from nearwise_server.core.parallel import CORES, in_parallel, spans
from nearwise_server.measures import bounds
from nearwise_server.measures.pair import Pair, new_pair
from nearwise_server.measures.scattered_query import NO_SCATTER, new_scatter
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.prefilter.best_first import (
    NO_ID,
    Rules,
    Tournament,
    new_tournament,
    search_segment,
)
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.sparse_products import Sums, new_sums
from nearwise_server.ranking.exclusions import NO_EXCLUSIONS, Exclusions
from nearwise_server.ranking.hits import Hits, hits_of, least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.remote_snapshot import RemoteSnapshot

# These bound a chunk's time, so that a cancelled call stops soon, and its memory.
_QUERIES_PER_CHUNK = 256
_FILTERED_ENTRIES_PER_CHUNK = 1 << 30
_SCANNED_ENTRIES_PER_CHUNK = 1 << 21
_DENSE_QUERIES_PER_CHUNK = 128
_HITS_PER_CHUNK = 1 << 19
_USUAL_ENTRIES = 4000
# Below this, handing a chunk to another thread costs more than it saves.
_LEAST_ENTRIES_PER_CHUNK = 1 << 23


class Queries(NamedTuple):
    side: Side
    own_ids: Codes  # For each query an id code to leave out, or NO_ID.
    excluded: Exclusions = NO_EXCLUSIONS

    def between(self, start: int, stop: int) -> "Queries":
        side, excluded = self.side.between(start, stop), self.excluded.between(start, stop)
        return Queries(side, self.own_ids[start:stop], excluded)


class _Scratch(threading.local):
    """Each thread's working space. Making it afresh would cost a small call a tenth of its time."""

    def __init__(self) -> None:
        self._kept = self._new(SEGMENT_ROWS // BLOCK, _USUAL_ENTRIES)

    def holding(self, blocks: int, entries: int) -> tuple[Sums, Tournament, Pair]:
        fits = blocks * BLOCK <= SEGMENT_ROWS and entries <= _USUAL_ENTRIES
        return self._kept if fits else self._new(blocks, entries)

    @staticmethod
    def _new(blocks: int, entries: int) -> tuple[Sums, Tournament, Pair]:
        return new_sums(blocks * BLOCK, entries), new_tournament(blocks), new_pair(entries)


_scratch = _Scratch()


def search(
    snapshot: Snapshot, scorer: Scorer, side: Side, own_ids: Codes | None, wanted: SearchOptions
) -> Iterator[Hits]:
    check_queries(scorer, side)
    plan = Plan(snapshot, scorer, wanted, QueryStats(len(side), side.any_traits))
    own = np.full(len(side), NO_ID, np.int32) if own_ids is None else own_ids
    return search_planned(plan, len(side), Queries(side, own).between)


def check_queries(scorer: Scorer, side: Side) -> None:
    scorer.check(side)
    rows = np.arange(len(side))
    scorer.check_support(side, rows, side, rows)


def search_planned(
    plan: Plan, count: int, read: Callable[[int, int], Queries], *, only_later: bool = False
) -> Iterator[Hits]:
    """Searches for `count` queries, which `read` supplies a span at a time."""
    if isinstance(plan.snapshot, RemoteSnapshot):
        return map(plan.page, plan.snapshot.search(plan, count, read, only_later))
    unlimited = plan.wanted.k is None
    most = min(len(plan.snapshot), len(plan.snapshot) if plan.wanted.k is None else plan.wanted.k)

    def search_span(span: tuple[int, int], size: int) -> Hits | None:
        k = min(most, _HITS_PER_CHUNK // size) if unlimited and size > 1 else most
        return _search(plan, read(*span), k, only_later)

    return _in_chunks(search_span, 0, count, _chunk_size(plan, count, 1 if unlimited else most))


def _in_chunks(
    search_span: Callable[[tuple[int, int], int], Hits | None], first: int, last: int, size: int
) -> Iterator[Hits]:
    """As a closure this would be a reference cycle, and keep old snapshots in memory."""
    chunks = [(first + start, first + stop) for start, stop in spans(last - first, size)]
    results = in_parallel(lambda span: search_span(span, size), chunks)
    for span, hits in zip(chunks, results, strict=True):
        if hits is None:
            # Fewer queries at a time leave each more room.
            yield from _in_chunks(search_span, *span, max(size // 16, 1))
        else:
            yield hits


def _chunk_size(plan: Plan, count: int, k: int) -> int:
    if on_event_loop.get():  # Only a batch that is known to be quick runs there.
        return max(count, 1)
    entries = plan.snapshot.tally.entries + 1
    scanned = plan.projection == bounds.UNBOUNDED
    budget = _SCANNED_ENTRIES_PER_CHUNK if scanned else _FILTERED_ENTRIES_PER_CHUNK
    largest = _DENSE_QUERIES_PER_CHUNK if plan.formula.dense else _QUERIES_PER_CHUNK
    # Several chunks a core even out queries of unlike cost.
    shared = max(-(-count // (4 * CORES)), min(_LEAST_ENTRIES_PER_CHUNK // entries, 32))
    return max(min(largest, budget // entries, _HITS_PER_CHUNK // max(k, 1), shared), 1)


def _search(plan: Plan, queries: Queries, k: int, only_later: bool) -> Hits | None:
    """Returns None if all hits are wanted, and some query may have more than k."""
    side, formula, snapshot = queries.side, plan.formula, plan.snapshot
    heaps = plan.new_heaps(len(side), k)
    if k and plan.segments:
        probes = plan.probes(side.rows)
        floor = least_key_for(plan.key_formula, plan.wanted.threshold)
        worst = plan.worst_scores(side.traits)
        needs_all = plan.wanted.k is None and k < len(snapshot)
        rules = Rules(
            floor,
            plan.counted,
            plan.needs_overlap,
            worst,
            queries.own_ids,
            only_later,
            queries.excluded,
            needs_all,
        )
        blocks = max(len(segment.indexed.layout.block_sizes) for segment in plan.segments)
        sums, tournament, pair = _scratch.holding(blocks, side.longest + snapshot.longest)
        scatter = NO_SCATTER if plan.counted else new_scatter(formula, side.rows)
        for segment in plan.segments:
            probes, products = plan.against(probes, segment)
            if search_segment(
                formula, rules, probes, segment, products, sums, tournament, pair, scatter, heaps
            ):
                return None
    return plan.page(hits_of(heaps, plan.key_formula, plan.wanted.threshold))
