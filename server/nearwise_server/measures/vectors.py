"""The measures on sets and weighted vectors.

Each definition returns the score, and the factor that turns its terms into contributions.
"""

import math

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import (
    Pair,
    frequency_of,
    inner,
    peak,
    scale_for,
    three_products,
    total,
    total_in_order,
)

# The measures that `sets` defines.
SETS = (f.JACCARD, f.DICE, f.OVERLAP, f.CONTAINMENT, f.TVERSKY, f.SMC)


@inline
def _denominator(formula: Formula, xy: float, xx: float, yy: float) -> float:
    if formula.code == f.DICE:
        return (xx + yy + formula.shrink) / 2
    if formula.code == f.OVERLAP:
        return min(xx, yy) + formula.shrink
    if formula.code == f.CONTAINMENT:
        return xx + formula.shrink
    if formula.code == f.TVERSKY:
        return xy + (formula.alpha * (xx - xy) + formula.beta * (yy - xy)) + formula.shrink
    if formula.code == f.COSINE:
        return math.sqrt(xx * yy) + formula.shrink
    return xx + yy - xy + formula.shrink


@inline
def score_counts(formula: Formula, shared: float, left_size: float, right_size: float) -> float:
    """Scores two sets from their sizes and the size of their intersection."""
    if formula.code in (f.SMC, f.HAMMING):
        differing = left_size + right_size - 2 * shared
        if formula.code == f.SMC:
            return (formula.dimension - differing) / formula.dimension
        return differing / formula.dimension if formula.dimension else differing
    if formula.code == f.DOT:
        return shared
    if left_size + right_size == 0 and formula.code != f.COSINE:
        return 1.0
    return shared / _denominator(formula, shared, left_size, right_size)


@inline
def _share(score: float, terms: float) -> tuple[float, float]:
    """Splits a score in proportion to terms of one sign."""
    return score, score / terms if terms else 0.0


@inline
def sets(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    x, y, terms = pair.x[:count], pair.y[:count], pair.terms[: count + 1]
    shared = left_size = right_size = 0
    for i in range(count):
        both = (x[i] != 0) & (y[i] != 0)
        shared, left_size, right_size = (
            shared + both,
            left_size + (x[i] != 0),
            right_size + (y[i] != 0),
        )
        terms[i] = (x[i] != 0) == (y[i] != 0) if formula.code == f.SMC else both
    score = score_counts(formula, float(shared), float(left_size), float(right_size))
    if formula.code == f.SMC:
        terms[count] = formula.dimension - count
        return score, 1 / formula.dimension
    return _share(score, float(shared))


@inline
def term_frequency(formula: Formula, weight: float) -> float:
    if formula.binary:
        return 1.0 if weight else 0.0
    return 1 + math.log(weight) if formula.sublinear and weight else weight


@helper
def weigh(formula: Formula, raw: Floats, idf: Floats, scale: float, weighted: Floats) -> None:
    """Applies the weighting. The scale goes first, so that the IDF cannot overflow a weight."""
    for i in range(len(raw)):
        weighted[i] = term_frequency(formula, raw[i]) * scale * idf[i]


@inline
def _scale_of(formula: Formula, largest: float) -> float:
    return 1.0 if formula.binary or formula.sublinear else scale_for(largest)


@helper
def _weigh_both(formula: Formula, pair: Pair, count: int, jointly: bool) -> tuple[float, float]:
    """Fills `u` and `v`, scaled clear of overflow each or together, and returns the two scales."""
    x, y, idf = pair.x[:count], pair.y[:count], pair.feature_weights[:count]
    left, right = peak(x), peak(y)
    if jointly:
        left = right = max(left, right)
    left_scale, right_scale = _scale_of(formula, left), _scale_of(formula, right)
    weigh(formula, x, idf, left_scale, pair.u[:count])
    weigh(formula, y, idf, right_scale, pair.v[:count])
    return left_scale, right_scale


@inline
def _clamped(score: float, lowest: float) -> float:
    """Undoes rounding past the ends of a range up to 1. NaN stays."""
    return lowest if score < lowest else 1.0 if score > 1 else score


@inline
def score_products(
    formula: Formula, uv: float, uu: float, vv: float, shrink: float
) -> tuple[float, float]:
    """Returns cosine or Tanimoto from three dot products, and its denominator."""
    if formula.code == f.COSINE:
        denominator = math.sqrt(uu * vv) + shrink if uu * vv else np.nan
        return _clamped(uv / denominator, -1.0), denominator
    denominator = uu + vv - uv + shrink
    return _clamped(uv / denominator, -1 / 3) if uu + vv else 1.0, denominator


@inline
def cosine_or_tanimoto(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    left_scale, right_scale = _weigh_both(formula, pair, count, formula.code != f.COSINE)
    uv, uu, vv = three_products(pair.u[:count], pair.v[:count], pair.terms[:count])
    shrink = formula.shrink * (left_scale * right_scale) if formula.shrink else 0.0
    score, denominator = score_products(formula, uv, uu, vv, shrink)
    return score, 1 / denominator


@inline
def weighted_jaccard(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    scale, _ = _weigh_both(formula, pair, count, True)
    u, v, terms = pair.u[:count], pair.v[:count], pair.terms[:count]
    for i in range(count):
        terms[i], u[i] = min(u[i], v[i]), max(u[i], v[i])
    union = total(u)
    if union == 0:
        return 1.0, 0.0
    denominator = union + formula.shrink * scale
    return total(terms) / denominator, 1 / denominator


@inline
def dot(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    x, y, idf = pair.x[:count], pair.y[:count], pair.feature_weights[:count]
    terms = pair.terms[:count]
    for i in range(count):
        terms[i] = term_frequency(formula, x[i]) * term_frequency(formula, y[i]) * idf[i] ** 2
    score = total(terms)
    if math.isfinite(score):
        return score, 1.0
    # Terms that overflow may still cancel. Scaling only now keeps small terms from vanishing.
    left_scale, right_scale = _weigh_both(formula, pair, count, False)
    score = inner(pair.u[:count], pair.v[:count], terms)
    return score / left_scale / right_scale, 1 / left_scale / right_scale


@helper
def centre(values: Floats, dimension: float) -> float:
    """Subtracts the mean over `dimension` positions, absent zeros included, and returns it."""
    # Starting from one of the values makes a constant exactly 0, and keeps digits far from 0.
    origin = values[0] if len(values) and len(values) == dimension else 0.0
    for i in range(len(values)):
        values[i] -= origin
    mean = total(values) / dimension
    for i in range(len(values)):
        values[i] -= mean
    return mean


@inline
def pearson(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    _weigh_both(formula, pair, count, False)
    u, v, terms = pair.u[:count], pair.v[:count], pair.terms[:count]
    left_mean, right_mean = centre(u, formula.dimension), centre(v, formula.dimension)
    absent = formula.dimension - count
    uu = inner(u, u, terms) + absent * (left_mean * left_mean)
    vv = inner(v, v, terms) + absent * (right_mean * right_mean)
    pair.terms[count] = absent * (left_mean * right_mean)
    denominator = math.sqrt(uu * vv)
    covariance = inner(u, v, terms) + pair.terms[count]
    return _clamped(covariance / denominator, -1.0), 1 / denominator


@inline
def hamming(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    x, y, terms = pair.x[:count], pair.y[:count], pair.terms[:count]
    for i in range(count):
        terms[i] = (x[i] != 0) != (y[i] != 0) if formula.binary else x[i] != y[i]
    positions = formula.dimension if formula.dimension else 1.0
    return total(terms) / positions, 1 / positions


@inline
def half_saturation(formula: Formula, raw: Floats) -> float:
    """Returns the term frequency at which BM25 gives half the IDF, in one document."""
    k1, b, length = formula.alpha, formula.beta, total_in_order(raw, formula.length_scale)
    return k1 * (1 - b + b * (length / formula.mean_length)) if k1 and b else k1


@inline
def saturated(half_way: float, frequency: float) -> float:
    return 1 / (1 + half_way / frequency) if frequency else 0.0


@inline
def bm25_idf(formula: Formula, feature: int) -> float:
    """In Lucene's form."""
    frequency = frequency_of(formula, feature)
    return math.log1p((formula.item_count - frequency + 0.5) / (frequency + 0.5))


@inline
def bm25_term(formula: Formula, feature: int, half_way: float, x: float, y: float) -> float:
    return x * (saturated(half_way, y) * bm25_idf(formula, feature)) if x and y else 0.0


@inline
def bm25(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    half_way, terms = half_saturation(formula, pair.y[:count]), pair.terms[:count]
    for i in range(count):
        terms[i] = bm25_term(formula, pair.features[i], half_way, pair.x[i], pair.y[i])
    return total_in_order(terms, 1.0), 1.0
