"""Finished hits: heaps emptied into the scores that callers see."""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.jit.decorators import kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.ranking.top_k import Heaps, sort_heap

# Up to this many places, making room for full heaps is quicker than counting their hits.
_FEW_PLACES = 4000
# For heaps whose keys are the scores to report, such as sums or boosted scores.
AS_IS = Formula(code=0, sign=1.0)


class Hits(NamedTuple):
    """The hits of consecutive queries, back to back."""

    counts: Ints
    ids: Codes
    scores: Floats


def hits_of(heaps: Heaps, formula: Formula, threshold: float | None) -> Hits:
    """Empties heaps into the reported scores that reach the threshold."""
    room = heaps.keys.size if heaps.keys.size < _FEW_PLACES else int(heaps.counts.sum())
    hits = Hits(heaps.counts, np.empty(room, np.int32), np.empty(room))
    kept = _collect(heaps, formula, math.nan if threshold is None else threshold, hits)
    return Hits(hits.counts, hits.ids[:kept], hits.scores[:kept])


@kernel
def _collect(heaps: Heaps, formula: Formula, threshold: float, hits: Hits) -> int:
    direction, kept = formula.sign if formula.transform == f.NO_TRANSFORM else -formula.sign, 0
    for query in range(len(heaps.counts)):
        sort_heap(heaps, query)
        first = kept
        for i in range(heaps.counts[query]):
            score = transformed(formula, formula.sign * heaps.keys[query, i])
            if not direction * score < direction * threshold:
                hits.ids[kept], hits.scores[kept] = heaps.ids[query, i], score
                kept += 1
        hits.counts[query] = kept - first
    return kept


def least_key_for(formula: Formula, threshold: float | None) -> float:
    """Undoes the transform on a threshold, erring on the side of keeping rows."""
    if threshold is None:
        return -math.inf
    if formula.transform == f.NO_TRANSFORM:
        return formula.sign * threshold
    if formula.transform == f.ONE_MINUS:
        score = 1 - threshold
    elif threshold < 1e-300:
        return -math.inf
    else:
        score = 1 / threshold - 1 if formula.transform == f.RECIPROCAL else -math.log(threshold)
    return formula.sign * score - 1e-12 * min(1 + abs(score), 1e308)
