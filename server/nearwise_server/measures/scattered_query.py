"""Cosine, Tanimoto and BM25 of one sparse query against many rows, without aligning each pair.

For the first two, the query is scattered over an array by feature, so a row is read once. Every sum
takes the definition's terms in the definition's order, and the scores have the same bits.
"""

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import feature_weight
from nearwise_server.measures.vectors import (
    bm25_term,
    half_saturation,
    score_products,
    term_frequency,
)

NO_SCATTER: Floats = np.empty(0)

# Clearing a larger array would cost more than it saves.
_PLACES_PER_ENTRY = 32


def new_scatter(formula: Formula, queries: Rows) -> Floats:
    """Returns a zero for each feature of the queries and one for all later ones, if that pays."""
    if formula.dense or formula.code not in (f.COSINE, f.TANIMOTO) or queries.height < 2:
        return NO_SCATTER
    size = int(queries.features.max(initial=0)) + 2
    return np.zeros(size) if size < _PLACES_PER_ENTRY * len(queries.features) else NO_SCATTER


@inline
def _weight_at(formula: Formula, rows: Rows, entry: int) -> float:
    at = np.uint64(entry)
    return term_frequency(formula, rows.weights[at]) * feature_weight(formula, rows.features[at])


@helper
def scatter_query(formula: Formula, queries: Rows, query: int, scatter: Floats) -> float:
    """Returns the query's product with itself."""
    own = 0.0
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        scatter[queries.features[entry]] = weight = _weight_at(formula, queries, entry)
        own += weight * weight
    return own


@inline
def clear(queries: Rows, query: int, scatter: Floats) -> None:
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        scatter[queries.features[entry]] = 0.0


@helper
def score_scattered(formula: Formula, scatter: Floats, own: float, rows: Rows, row: int) -> float:
    """Holds for ordinary weights, and at most `IN_ORDER` of them in the pair."""
    uv, vv, last = 0.0, 0.0, np.uint32(len(scatter) - 1)
    for entry in range(rows.offsets[row], rows.offsets[row + 1]):
        weight = _weight_at(formula, rows, entry)
        uv += scatter[min(np.uint32(rows.features[np.uint64(entry)]), last)] * weight
        vv += weight * weight
    return score_products(formula, uv, own, vv, formula.shrink)[0] + 0.0


@helper
def score_bm25(formula: Formula, queries: Rows, query: int, rows: Rows, row: int) -> float:
    """Holds for at most `IN_ORDER` weights in the pair."""
    start, stop = rows.offsets[row], rows.offsets[row + 1]
    features, weights = rows.features[start:stop], rows.weights[start:stop]
    half_way, score = half_saturation(formula, weights), 0.0
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        feature, at, left = queries.features[entry], 0, len(features)
        while left > 1:  # A binary search without a branch to mispredict.
            at += (left >> 1) * (features[np.uint64(at + (left >> 1))] <= feature)
            left -= left >> 1
        if left and features[at] == feature:
            score += bm25_term(formula, feature, half_way, queries.weights[entry], weights[at])
    return score
