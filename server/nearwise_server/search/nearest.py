"""Exact top-k and threshold search, chunk by chunk on all cores."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from nearwise_server.collection.excerpt import Excerpt
from nearwise_server.collection.segments import SEGMENT_ROWS
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes
from nearwise_server.core.event_loop import on_event_loop
from nearwise_server.core.parallel import CORES, check_cancelled, in_parallel, spans
from nearwise_server.items.rows import Rows
from nearwise_server.measures import bounds
from nearwise_server.measures.scattered_query import NO_SCATTER, new_scatter
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.prefilter.dense_products import GROUP, LEAST_SHARED_PAIRS
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.refine import NO_SHORTLIST, Rules
from nearwise_server.prefilter.segment_calls import SegmentCalls
from nearwise_server.prefilter.segment_search import Scratch, new_scratch
from nearwise_server.ranking.hits import Hits, hits_of, least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.ranking.top_k import Heaps
from nearwise_server.search.deferred import pays_to_defer, search_deferred
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.queries import Queries
from nearwise_server.search.remote_snapshot import RemoteSnapshot

# These bound a chunk's time, so that a cancelled call stops soon, and its memory.
_QUERIES_PER_CHUNK = 256
_FILTERED_ENTRIES_PER_CHUNK = 1 << 33
_SCANNED_ENTRIES_PER_CHUNK = 1 << 21
_DENSE_QUERIES_PER_CHUNK, _LEAST_DENSE_QUERIES = 126, 24
_HITS_PER_CHUNK = 1 << 19
_USUAL_ENTRIES = 4000
# Below this, handing a chunk to another thread costs more than it saves.
_LEAST_ENTRIES_PER_CHUNK = 1 << 23
# A join may search thousands of excerpts this small, where a chunk costs more than its queries.
_SMALL_EXCERPT, _QUERIES_PER_EXCERPT_CHUNK = 2048, 1024


class _ThreadScratch(threading.local):
    """Each thread's working space. Making it afresh would cost a small call a tenth of its time."""

    def __init__(self) -> None:
        self.kept = new_scratch(SEGMENT_ROWS // BLOCK, _USUAL_ENTRIES)

    def holding(self, blocks: int, entries: int) -> Scratch:
        fits = blocks * BLOCK <= SEGMENT_ROWS and entries <= _USUAL_ENTRIES
        return self.kept if fits else new_scratch(blocks, entries)


_scratch = _ThreadScratch()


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
        return _search(plan, read(*span), k, only_later, size >= count)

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
    if isinstance(plan.snapshot, Excerpt) and len(plan.snapshot) <= _SMALL_EXCERPT:
        largest = shared = _QUERIES_PER_EXCERPT_CHUNK
    is_multiplied = plan.formula.dense and not scanned and plan.projection != bounds.CLOSENESS
    if is_multiplied and entries > 2 * LEAST_SHARED_PAIRS:
        # Each chunk reads the whole index, so a few queries go together and the cores share rows.
        shared = count if count <= 2 * _LEAST_DENSE_QUERIES else max(shared, _LEAST_DENSE_QUERIES)
        shared += -shared % GROUP
    return max(min(largest, budget // entries, _HITS_PER_CHUNK // max(k, 1), shared), 1)


def _search(plan: Plan, queries: Queries, k: int, only_later: bool, alone: bool) -> Hits | None:
    """Returns None if all hits are wanted, and some query may have more than k.

    A chunk that is `alone` has the cores to itself.
    """
    heaps = plan.new_heaps(len(queries.side), k)
    if k and plan.segments:
        blocks = max(len(segment.indexed.layout.block_sizes) for segment in plan.segments)
        scratch = _scratch.holding(blocks, queries.side.longest + plan.snapshot.longest)
        rules = _rules(plan, queries, k, only_later)
        if not pays_to_defer(plan, queries.side):
            if not _fill(plan, rules, queries.side.rows, scratch, heaps, alone):
                return None
        elif len(
            left := search_deferred(plan, rules, plan.probes(queries.side.rows), scratch, heaps)
        ):
            again, rest = plan.new_heaps(len(left), k), queries.take(left)
            _fill(plan, _rules(plan, rest, k, only_later), rest.side.rows, scratch, again, alone)
            heaps.keys[left], heaps.ids[left], heaps.counts[left] = again[:3]
    return plan.page(hits_of(heaps, plan.key_formula, plan.wanted.threshold))


def _rules(plan: Plan, queries: Queries, k: int, only_later: bool) -> Rules:
    return Rules(
        least_key_for(plan.key_formula, plan.wanted.threshold),
        plan.counted,
        plan.needs_overlap,
        plan.worst_scores(queries.side.traits),
        queries.own_ids,
        only_later,
        queries.excluded,
        plan.wanted.k is None and k < len(plan.snapshot),
        queries.filters,
    )


def _fill(
    plan: Plan, rules: Rules, queries: Rows, scratch: Scratch, heaps: Heaps, alone: bool
) -> bool:
    """Searches each segment in turn. Says whether the heaps had room."""
    formula, probes = plan.formula, plan.probes(queries)
    scatter = NO_SCATTER if plan.counted else new_scatter(formula, queries)
    calls = SegmentCalls()
    for segment, types in zip(plan.segments, plan.segment_types, strict=True):
        if queries.height > 1:
            check_cancelled()
        probes, products = plan.against(probes, segment, alone)
        if calls.search(
            types, formula, rules, probes, segment, products, scratch, scatter, NO_SHORTLIST, heaps
        ):
            return False
    return True
