"""The last step of a search: scores by the definition the rows that no bound has ruled out."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.keys import precedes
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.jit.prefetch import prefetch, prefetch_span
from nearwise_server.measures import formula as f
from nearwise_server.measures.bounds import SATURATED
from nearwise_server.measures.definition import score_rows
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import IN_ORDER, Pair, shared_count
from nearwise_server.measures.scattered_query import score_bm25, score_scattered
from nearwise_server.measures.vectors import score_counts
from nearwise_server.prefilter.best_first import NO_ID, Candidates, Query, bound_at
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.ranking.exclusions import Exclusions, is_excluded
from nearwise_server.ranking.modifiers import may_enter, offer_row
from nearwise_server.ranking.top_k import Heaps, least_key, offer

_AHEAD = 4


class Rules(NamedTuple):
    """Which rows are hits."""

    floor: float  # The least key, from a threshold.
    counted: bool  # Whether the sums are exact counts, which alone give the score.
    needs_overlap: bool  # Whether every row that shares no feature has the worst score.
    worst: Floats  # For each query, the score at which a row that shares no feature is no hit.
    own_ids: Codes  # For each query, an id to leave out, or NO_ID.
    only_later: bool  # Also leave out the ids before that one.
    excluded: Exclusions
    needs_all: bool  # Whether a full heap means that the search must start again with more room.
    filters: Codes  # For each query its row of `Candidates.passing`. Empty if there are none.


class Shortlist(NamedTuple):
    """Rows whose scoring is put off until every segment has been seen.

    Meanwhile the heaps hold guesses: each row's bound times `discount`. See `search/deferred.py`.
    """

    queries: Codes
    rows: Codes
    bounds: Floats
    length: Ints  # One number.
    discount: float
    guesses: Floats = np.empty(0)  # Each query's k-th guess, once the list is complete.

    def completed(self, start: int, stop: int, guesses: Floats) -> "Shortlist":
        lists = self.queries[start:stop], self.rows[start:stop], self.bounds[start:stop]
        return Shortlist(*lists, self.length, self.discount, guesses)


def new_shortlist(capacity: int, discount: float) -> Shortlist:
    lists = np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.empty(capacity)
    return Shortlist(*lists, np.zeros(1, np.int64), discount)


NO_SHORTLIST = new_shortlist(0, 1.0)


class Scoring(NamedTuple):
    """Scratch space, and the query if it is scattered there."""

    pair: Pair
    scatter: Floats
    own_product: float


class Scored(NamedTuple):
    """The row that was scored last, whose copies need no scoring."""

    original: int
    score: float


@inline
def _is_left_out(rules: Rules, heaps: Heaps, query: int, segment: Candidates, row: int) -> bool:
    if not (segment.allows_all or segment.allowed[row]):
        return True
    if len(rules.filters) and not segment.passing[rules.filters[query], row >> 3] >> (row & 7) & 1:
        return True
    own = rules.own_ids[query]
    if own == NO_ID and not len(rules.excluded.codes):
        return False
    code = segment.ids[row]
    if code == own or is_excluded(rules.excluded, query, code):
        return True
    return rules.only_later and precedes(heaps.order, code, own)


@inline
def _length(rows: Rows, row: int) -> int:
    return int(rows.offsets[row + 1] - rows.offsets[row])


@helper
def _score(
    formula: Formula, queries: Rows, q: int, rows: Rows, row: int, worst: float, scoring: Scoring
) -> float:
    """Returns NaN for a row that shares no feature and has the worst score, which is no hit."""
    score = np.nan
    if not formula.dense and _length(queries, q) + _length(rows, row) <= IN_ORDER:
        if formula.code == f.BM25:
            score = score_bm25(formula, queries, q, rows, row)
        elif len(scoring.scatter):
            score = score_scattered(formula, scoring.scatter, scoring.own_product, rows, row)
    if math.isnan(score) or score == worst:
        score, _, count = score_rows(formula, queries, q, rows, row, scoring.pair)
        if score == worst and shared_count(scoring.pair, count) == 0:
            return np.nan
    return score


@inline
def _put_off(shortlist: Shortlist, heaps: Heaps, q: int, row: int, bound: float) -> None:
    at = shortlist.length[0]
    if at == len(shortlist.rows):
        # No row can reach this guess, so the query stops here, and is searched again.
        heaps.keys[q][:] = np.inf
        heaps.counts[q] = heaps.keys.shape[1]
        return
    shortlist.queries[at], shortlist.rows[at], shortlist.bounds[at] = q, row, bound
    shortlist.length[0] = at + 1
    offer(heaps, q, bound * shortlist.discount, np.int32(0))  # type: ignore[arg-type]


@inline
def visit(
    formula: Formula,
    rules: Rules,
    queries: Rows,
    query: Query,
    segment: Candidates,
    position: int,
    level: int,
    scoring: Scoring,
    last: Scored,
    shortlist: Shortlist,
    heaps: Heaps,
) -> Scored:
    """Offers one row to the query's heap, unless its own bound or the rules leave it out."""
    layout, q = segment.indexed.layout, query.position
    if position >= len(layout.rows):
        return last
    row: Any = np.int64(layout.rows[position])
    original: Any = np.int64(layout.originals[position]) if len(layout.originals) else row
    least = least_key(heaps, q, rules.floor)
    if len(layout.originals) and original == last.original:
        if _is_left_out(rules, heaps, q, segment, row):
            return last
    else:
        if query.projection == SATURATED:  # Rows share their block's scale, which is in the cache.
            scale, size = layout.block_scales[position // BLOCK], 0.0
        else:
            scale, size = layout.scales[position], layout.sizes[position]
        bound = bound_at(formula, query, level, scale, size)
        if not may_enter(formula, heaps, q, segment.modifiers, row, bound, least):
            return last
        if _is_left_out(rules, heaps, q, segment, row):
            return last
        if len(shortlist.rows):
            _put_off(shortlist, heaps, q, row, bound)
            return last
        if rules.counted and query.unit == 1:
            score = score_counts(formula, float(level), query.numbers.size, size)
            score = np.nan if score == rules.worst[q] and level == 0 else score
        else:
            # The scattered query needs ordinary weights, which a finite bound vouches for.
            scatter = scoring.scatter[: len(scoring.scatter) * (query.unit * scale < np.inf)]
            safe = Scoring(scoring.pair, scatter, scoring.own_product)
            score = _score(formula, queries, q, segment.rows, row, rules.worst[q], safe)
        last = Scored(original, score)
    offer_row(formula, heaps, q, segment.modifiers, row, segment.ids[row], last.score, least)
    return last


@helper
def score_shortlist(
    formula: Formula,
    rules: Rules,
    queries: Rows,
    segment: Candidates,
    shortlist: Shortlist,
    pair: Pair,
    heaps: Heaps,
) -> None:
    """Scores the rows of one segment that reach their query's guess, prefetching those to come."""
    rows, listed, guesses, count = segment.rows, shortlist.rows, shortlist.guesses, 0
    for i in range(len(listed)):
        q, bound = shortlist.queries[i], shortlist.bounds[i]
        shortlist.queries[count], listed[count], shortlist.bounds[count] = q, listed[i], bound
        count += bound >= guesses[q]
    for i in range(count):
        prefetch(rows.offsets, listed[min(i + 2 * _AHEAD, count - 1)])
        soon = listed[min(i + _AHEAD, count - 1)]
        start = rows.offsets[soon]
        stop = min(rows.offsets[soon + 1], start + 64)
        prefetch_span(rows.features, start, stop)
        prefetch_span(rows.weights, start, stop)
        prefetch(segment.ids, soon)
        at: Any = np.int64(shortlist.queries[i])
        row: Any = np.int64(listed[i])
        least = least_key(heaps, at, rules.floor)
        if shortlist.bounds[i] >= least:
            scoring = Scoring(pair, guesses[:0], 0.0)
            score = _score(formula, queries, at, rows, row, rules.worst[at], scoring)
            offer_row(formula, heaps, at, segment.modifiers, row, segment.ids[row], score, least)
