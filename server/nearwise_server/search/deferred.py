"""Puts off scoring until a batch has seen every segment.

Searched in turn, each segment would score its own best rows, only for later ones to displace them.
Where bounds are nearly the scores, a first pass instead ranks rows by a guess just below their
bound, and lists all that reach the k-th guess. Only those are scored, with their memory prefetched.
If the k-th score then reaches the k-th guess, no row that was passed over can be a hit. Otherwise
the query is searched again in the plain way, so a wrong guess costs time and never a hit.
"""

from itertools import pairwise

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.measures import bounds
from nearwise_server.measures.scattered_query import NO_SCATTER
from nearwise_server.measures.scorer import Side
from nearwise_server.prefilter.dense_products import NO_LEVELS
from nearwise_server.prefilter.refine import Rules, Shortlist, new_shortlist
from nearwise_server.prefilter.segment_calls import SegmentCalls
from nearwise_server.prefilter.segment_search import Scratch
from nearwise_server.prefilter.sparse_products import Probes
from nearwise_server.ranking.top_k import Heaps
from nearwise_server.search.plan import Plan

_LEAST_QUERIES = 8
# If one segment has most rows, only the prefetching is gained, which takes many hits to repay.
_MOST_IN_ONE, _LEAST_K_IN_ONE_SEGMENT = 0.7, 64
# Allows for the quantisation of stored values, which is coarser the more terms a score has.
_DISCOUNT, _LONGEST_MEAN_QUERY = 0.98, 32
_PLACES_PER_HIT, _SPARE_PLACES, _MOST_PLACES = 8, 128, 1 << 20


def pays_to_defer(plan: Plan, queries: Side) -> bool:
    wanted = plan.wanted
    is_spread = max(len(each.ids) for each in plan.segments) < len(plan.snapshot) * _MOST_IN_ONE
    return (
        len(queries) >= _LEAST_QUERIES
        and wanted.k is not None
        and (is_spread or wanted.k >= _LEAST_K_IN_ONE_SEGMENT)
        and plan.formula.bound in (bounds.BY_DOT, bounds.BY_COSINE)
        and plan.needs_overlap
        and wanted.boost is wanted.group_by is None
        and len(queries.rows.weights) <= _LONGEST_MEAN_QUERY * len(queries)
        and not any(len(each.indexed.layout.originals) for each in plan.segments)
    )


def search_deferred(
    plan: Plan, rules: Rules, probes: Probes, scratch: Scratch, heaps: Heaps
) -> Ints:
    """Fills the heaps. Returns the queries whose hits are not proved."""
    count, k = heaps.keys.shape
    staleness = max(each.dot_factor / each.size_factor for each in plan.segments)
    places = min(count * (_PLACES_PER_HIT * k + _SPARE_PLACES), _MOST_PLACES)
    shortlist = new_shortlist(places, _DISCOUNT / staleness)

    calls, starts = SegmentCalls(), [0]

    def search(number: int, listed: Shortlist) -> None:
        check_cancelled()
        segment, types = plan.segments[number], plan.segment_types[number]
        calls.search(
            types,
            plan.formula,
            rules,
            probes,
            segment,
            NO_LEVELS,
            scratch,
            NO_SCATTER,
            listed,
            heaps,
        )

    for number in range(len(plan.segments)):
        search(number, shortlist)
        starts.append(int(shortlist.length[0]))
    guesses = _least_keys(heaps, rules.floor)
    heaps.counts[:] = 0
    for number, (start, stop) in enumerate(pairwise(starts)):
        search(number, shortlist.completed(start, stop, guesses))
    return (_least_keys(heaps, rules.floor) < guesses).nonzero()[0]


def _least_keys(heaps: Heaps, floor: float) -> Floats:
    return np.where(heaps.counts == heaps.keys.shape[1], heaps.keys[:, 0], floor)
