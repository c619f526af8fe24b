"""Ranks items by their weighted similarity to liked items, less that to disliked ones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Bools, Floats, Ints
from nearwise_server.core.parallel import CORES, check_cancelled, in_parallel, spans
from nearwise_server.measures.compare import pairs_per_chunk
from nearwise_server.measures.definition import reported
from nearwise_server.measures.formula import DOT
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Side, score
from nearwise_server.prefilter.best_first import Candidates
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.sparse_products import MOST_COUNTED, Probes, new_sums
from nearwise_server.ranking.hits import AS_IS, Hits, hits_of
from nearwise_server.ranking.modifiers import offer_rows
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.liked_items import Examples, Taste, TasteBatch, gather_tastes
from nearwise_server.search.nearest import check_queries
from nearwise_server.search.plan import Plan, QueryStats, check_is_similarity
from nearwise_server.search.remote_snapshot import RemoteSnapshot
from nearwise_server.search.summed_bounds import add_bounds, blended
from nearwise_server.search.summed_cosines import is_linear, summed_cosines

__all__ = ["Examples", "Taste", "recommend", "recommend_like"]

_EXAMPLES_PER_STEP = 64
# These bound the time and the memory of a chunk of tastes whose cosines are summed together.
_TASTES_PER_CHUNK, _ENTRIES_PER_CHUNK, _PAIRS_PER_CHUNK = 64, 1 << 27, 1 << 22


def recommend(
    snapshot: Snapshot,
    measure: Measure,
    tastes: list[Taste],
    wanted: SearchOptions,
    ignore_missing: bool = False,
) -> Iterator[Hits]:
    check_is_similarity(measure, "recommend sums")
    load = QueryStats(sum(len(taste.positive) for taste in tastes), 0, are_summed=True)
    plan = Plan(snapshot, snapshot.scorer(measure, snapshot.space), wanted, load)
    answer: Callable[[Examples], Hits] = partial(_by_bounds, plan)
    is_together = is_linear(plan)
    if isinstance(snapshot, RemoteSnapshot):
        answer, is_together = snapshot.recommender(plan), False

    def answer_span(span: tuple[int, int]) -> Hits:
        batch, ids = gather_tastes(plan, tastes[slice(*span)], ignore_missing)
        side = Side(batch.rows, snapshot.describer(ids))
        check_queries(plan.scorer, side)
        hits = summed_cosines(plan, batch) if is_together else None
        if hits is None:
            batch = batch.keeping(_have_scores(plan, side))
            found = [answer(batch.examples(taste)) for taste in range(batch.size)]
            hits = Hits(*map(np.concatenate, zip(*found, strict=True)))
        return plan.page(hits)

    size = _chunk_size(plan, tastes) if is_together else 1
    return in_parallel(answer_span, spans(len(tastes), size))


def recommend_like(plan: Plan, examples: Examples) -> Hits:
    """Answers one taste whose rows are at hand, as a shard must."""
    hits = summed_cosines(plan, TasteBatch.of(examples)) if is_linear(plan) else None
    return _by_bounds(plan, examples) if hits is None else hits


def _by_bounds(plan: Plan, examples: Examples) -> Hits:
    return _Recommender(plan, examples).hits()


def _chunk_size(plan: Plan, tastes: list[Taste]) -> int:
    count, k = len(plan.snapshot), plan.wanted.k
    longest = max((len(taste.positive) + len(taste.negative) for taste in tastes), default=0)
    pairs = longest * (count if k is None else min(k, count))
    most = min(
        _ENTRIES_PER_CHUNK // (plan.snapshot.tally.entries + 1), _PAIRS_PER_CHUNK // (pairs + 1)
    )
    # Several chunks a core even out tastes of unlike cost.
    return max(min(_TASTES_PER_CHUNK, most, -(-len(tastes) // (4 * CORES))), 1)


def _have_scores(plan: Plan, side: Side) -> Bools:
    """An example that has no defined score, such as an empty one, would make every sum NaN."""
    each = np.arange(len(side))
    is_blank = np.isnan(score(plan.scorer.formula, side, each, side, each))
    return np.asarray(~(is_blank | ((side.rows.lengths == 0) & plan.needs_overlap)))


class _Recommender:
    """Sums each row's bounds over the liked items, and scores rows from the best sum down."""

    def __init__(self, plan: Plan, examples: Examples) -> None:
        self._plan, self._side = plan, Side(examples.rows, str)
        self._ids, _, self._weights, self._liked = examples
        self._worst = float(plan.worst_scores(np.zeros(1, np.uint8))[0])
        wanted, count = plan.wanted, len(plan.snapshot)
        self._k = min(count, count if wanted.k is None else wanted.k)
        self._heaps = plan.new_heaps(1, self._k)
        self._blend = blended(plan, examples.rows, self._weights) if self._liked else None
        # A dislike needs a bound from below. Exact counts give one, and a blend needs none.
        is_exact = plan.counted and plan.formula.sign > 0 and plan.formula.code != DOT
        is_exact &= self._side.longest <= MOST_COUNTED
        self._bounded = len(self._side) if is_exact or self._blend else self._liked

    def hits(self) -> Hits:
        if self._k and self._liked:
            for segment, stored in zip(self._plan.segments, self._plan.stored, strict=True):
                self._visit(segment, stored)
        return hits_of(self._heaps, AS_IS, self._plan.wanted.threshold)

    def _visit(self, segment: Candidates, stored: Side) -> None:
        limits, waiting = self._bounds(segment)
        # The best rows of the blocks raise the bar so far that few others need sorting.
        whole = len(limits) - len(limits) % BLOCK
        leaders = limits[:whole].reshape(-1, BLOCK).argmax(axis=1) + np.arange(0, whole, BLOCK)
        leaders = leaders[waiting[leaders]]
        self._score(segment, stored, leaders, limits)
        waiting[leaders] = False
        waiting &= ~(limits < self._least())
        self._score(segment, stored, waiting.nonzero()[0], limits)

    def _score(self, segment: Candidates, stored: Side, positions: Ints, limits: Floats) -> None:
        rows = segment.indexed.layout.rows[positions].astype(np.int64)
        allowed = segment.allowed[rows] & ~np.isin(segment.ids[rows], self._ids)
        rows, limits = rows[allowed], limits[positions[allowed]]
        most = max(pairs_per_chunk(self._side, stored) // len(self._side), 1)
        step = self._k
        while len(rows := rows[(hopeful := ~(limits < self._least()))]):
            check_cancelled()
            limits, step = limits[hopeful], min(2 * step, most, len(rows))
            order = np.argpartition(-limits, step - 1)
            self._offer(stored, rows[order[:step]], segment)
            rows, limits = rows[order[step:]], limits[order[step:]]

    def _least(self) -> float:
        if self._heaps.counts[0] == self._k:
            return max(float(self._heaps.keys[0, 0]), self._threshold())
        return self._threshold()

    def _threshold(self) -> float:
        threshold = self._plan.wanted.threshold
        return -np.inf if threshold is None else threshold

    def _bounds(self, segment: Candidates) -> tuple[Floats, Bools]:
        """Returns for each position the most that it can score, and whether it can be a hit."""
        plan, height = self._plan, len(segment.indexed.layout.rows)
        limits, reached = np.zeros(height), np.zeros(height, np.bool_)
        least = self._worst if plan.needs_overlap else np.nan
        sums = new_sums(height, (self._blend.rows if self._blend else self._side.rows).longest)
        for given, weights in self._probes():
            check_cancelled()
            probes, products = plan.against(given, segment)
            add_bounds(
                plan.formula, least, probes, segment, products, sums, weights, limits, reached
            )
        rounding = 1e-10 * (np.abs(limits) + np.abs(self._weights).sum())
        limits += rounding + self._most_from_dislikes()
        if len(boosts := segment.modifiers.boosts):
            with np.errstate(invalid="ignore", over="ignore"):
                limits *= boosts[segment.indexed.layout.rows]
        return limits, reached

    def _probes(self) -> Iterator[tuple[Probes, Floats]]:
        if self._blend:
            yield self._blend, np.ones(1)
            return
        for start, stop in spans(self._bounded, _EXAMPLES_PER_STEP):
            yield self._plan.probes(self._side.rows.between(start, stop)), self._weights[start:stop]

    def _most_from_dislikes(self) -> float:
        weight = float(self._weights[self._bounded :].sum())
        lowest, highest = self._plan.scorer.measure.raw_range
        worst = lowest if self._plan.formula.sign > 0 else highest
        worst = worst if np.isnan(self._worst) else self._worst
        return weight * reported(self._plan.formula, worst) if weight else 0.0

    def _offer(self, stored: Side, rows: Ints, segment: Candidates) -> None:
        count, formula = len(self._side), self._plan.formula
        left, right = np.tile(np.arange(count), len(rows)), rows.repeat(count)
        overlaps = np.empty(len(left), np.bool_)
        scores = score(formula, self._side, left, stored, right, overlaps).reshape(-1, count)
        is_hit = overlaps.reshape(-1, count) | (scores != reported(formula, self._worst))
        with np.errstate(invalid="ignore", over="ignore"):
            # Added in order, as `summed_cosines` adds them.
            totals = (scores * self._weights).cumsum(axis=1)[:, -1] + 0.0
        kept = is_hit[:, : self._liked].any(axis=1) & np.isfinite(totals)
        rows, totals = rows[kept], totals[kept]
        offer_rows(AS_IS, self._heaps, 0, segment.modifiers, rows, segment.ids[rows], totals)
