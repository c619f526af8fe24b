"""The one function that scores two rows. Every call of the service reports its value."""

import math

from nearwise_server.core.arrays import Bools, Floats, Ints
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures import vectors
from nearwise_server.measures.differences import DIFFERENCES, difference, standardize
from nearwise_server.measures.distributions import DIVERGENCES, divergence
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.gower import gower
from nearwise_server.measures.haversine import haversine
from nearwise_server.measures.pair import Pair, align, shared_count, support_size


@inline
def _define(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    code = formula.code
    if code in DIFFERENCES:
        return difference(formula, pair, count)
    if code == f.GOWER:
        return gower(formula, pair, count)
    if code == f.HAVERSINE:
        return haversine(pair)
    if len(formula.table):
        standardize(formula.table, pair.x[:count])
        standardize(formula.table, pair.y[:count])
    if code in (f.COSINE, f.TANIMOTO):
        return vectors.cosine_or_tanimoto(formula, pair, count)
    if code in vectors.SETS:
        return vectors.sets(formula, pair, count)
    if code == f.HAMMING:
        return vectors.hamming(formula, pair, count)
    if code == f.WEIGHTED_JACCARD:
        return vectors.weighted_jaccard(formula, pair, count)
    if code == f.DOT:
        return vectors.dot(formula, pair, count)
    if code == f.PEARSON:
        return vectors.pearson(formula, pair, count)
    if code == f.BM25:
        return vectors.bm25(formula, pair, count)
    if code == f.SUPPORT:
        return support_size(formula, pair, count), 0.0
    if code in DIVERGENCES:
        return divergence(formula, pair, count)
    return math.nan, math.nan


@helper
def score_rows(
    formula: Formula, left: Rows, i: int, right: Rows, j: int, pair: Pair
) -> tuple[float, float, int]:
    """Returns the score before any transform, and the factor and number of the terms in `pair`."""
    count = align(formula, left, i, right, j, pair)
    pair.terms[count] = 0.0
    score, factor = _define(formula, pair, count)
    return score + 0.0, factor, count  # Adding turns -0 into 0.


@inline
def transformed(formula: Formula, score: float) -> float:
    if formula.transform == f.ONE_MINUS:
        return 1 - score
    if formula.transform == f.RECIPROCAL:
        return 1 / (1 + score)
    return math.exp(-score) if formula.transform == f.EXP else score


@kernel
def reported(formula: Formula, score: float) -> float:
    """`transformed`, for callers in Python."""
    return transformed(formula, score)


@kernel
def score_pairs(
    formula: Formula,
    left: Rows,
    left_rows: Ints,
    right: Rows,
    right_rows: Ints,
    pair: Pair,
    scores: Floats,
    overlaps: Bools,
) -> tuple[float, int]:
    """Writes each pair's score and, if there is room, whether it shares a feature.

    Returns the factor and the number of the last pair's terms, which stay in `pair`.
    """
    factor, count = 0.0, 0
    for n in range(len(scores)):
        score, factor, count = score_rows(formula, left, left_rows[n], right, right_rows[n], pair)
        scores[n] = transformed(formula, score)
        if len(overlaps):
            overlaps[n] = shared_count(pair, count) > 0
    return factor, count
