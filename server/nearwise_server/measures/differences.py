"""The measures that add up how far apart two vectors are, position by position.

Each definition returns the score, and the factor that turns its terms into contributions.
"""

import math

import numpy as np

from nearwise_server.core.arrays import Array, Floats
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, inner, peak, scale_for, total
from nearwise_server.measures.vectors import term_frequency

# The measures that `difference` defines.
DIFFERENCES = (
    f.MINKOWSKI,
    f.RBF,
    f.SQUARED,
    f.MAHALANOBIS,
    f.GENERALIZED_KL,
    f.ITAKURA_SAITO,
    f.FUZZY,
)

# A sum of powers in this range has lost nothing that matters to overflow or underflow.
_SMALLEST_SUM, _LARGEST_SUM = 1e-200, 1e200
# Applied to differences that overflow, since a small weight may bring them back into range.
_DOWNSCALE = 2.0**-200


@inline
def gap(a: float, b: float, scale: float) -> float:
    """Returns (a - b) * scale for a power of two, even if the difference alone overflows."""
    return (a - b) * scale if abs(a - b) < np.inf else a * scale - b * scale


@inline
def add_gaps(order: float, value: float, column: Array, sums: Array) -> None:
    """Adds one position to many rows' norms of order 1, 2 or infinity, before any root."""
    if order == np.inf:
        for i in range(len(sums)):
            apart = abs(column[i] - value)
            sums[i] = apart if apart > sums[i] else sums[i]  # Unlike `max`, this vectorises.
    else:
        for i in range(len(sums)):
            apart = abs(column[i] - value)
            sums[i] += apart * apart if order == 2 else apart


@helper
def standardize(table: Floats, values: Floats) -> None:
    """Applies a fitted scaling. The mean is in two parts, which keeps digits far from 0."""
    for i in range(len(values)):
        shifted = values[i] * table[f.SCALE, i] - table[f.ORIGIN, i]
        values[i] = (shifted - table[f.OFFSET, i]) / table[f.SPREAD, i]


@helper
def _fill_gaps(formula: Formula, pair: Pair, count: int, scale: float) -> None:
    """Leaves each position's absolute difference in `u`, and its weight in `v`."""
    x, y, u, v, table = pair.x[:count], pair.y[:count], pair.u, pair.v, formula.table
    if not (len(table) or len(formula.feature_weights) or formula.binary):
        for i in range(count):
            u[i], v[i] = abs(gap(x[i], y[i], scale)), 1.0
        return
    for i in range(count):
        a, b = term_frequency(formula, x[i]), term_frequency(formula, y[i])
        if len(table) > f.SCALE:
            apart = gap(a, b, scale * table[f.SCALE, i]) / table[f.SPREAD, i]
        else:
            apart = gap(a, b, scale) * pair.feature_weights[i]
        v[i] = table[f.WEIGHT, np.uint32(pair.features[i])] if len(table) else 1.0
        u[i] = abs(apart) if v[i] else 0.0


@helper
def _sum_powers(p: float, values: Floats, weights: Floats, terms: Floats) -> float:
    """An infinite `p` takes the largest term in place of the sum."""
    if p == 2:
        for i in range(len(terms)):
            terms[i] = weights[i] * values[i] * values[i]
    elif p in (1.0, np.inf):
        for i in range(len(terms)):
            terms[i] = weights[i] * values[i]
    else:
        for i in range(len(terms)):
            terms[i] = weights[i] * values[i] ** p
    return peak(terms) if p == np.inf else total(terms)


@inline
def _root(p: float, summed: float) -> float:
    if p == 2:
        return math.sqrt(summed)
    return summed if p in (1.0, np.inf) else float(summed ** (1 / p))


@inline
def _fill_agreements(pair: Pair, count: int) -> None:
    x, y = pair.x[:count], pair.y[:count]
    for i in range(count):
        pair.u[i], pair.v[i] = max(min(x[i], y[i]), 1 - max(x[i], y[i])), 1.0


@inline
def _norm(formula: Formula, pair: Pair, count: int) -> tuple[float, float, float]:
    """Returns the sum of powers of the values in `u`, and its root as two factors."""
    p, u, v, terms = formula.alpha, pair.u[:count], pair.v[:count], pair.terms[:count]
    summed = _sum_powers(p, u, v, terms)
    largest = 0.0 if _SMALLEST_SUM < summed < _LARGEST_SUM else peak(u)
    if largest == 0:
        return summed, _root(p, summed), 1.0
    scale = 1.0
    if largest == np.inf:
        scale = _DOWNSCALE
        _fill_gaps(formula, pair, count, scale)
        largest = peak(u)
    if largest == np.inf:
        return np.inf, np.inf, 1.0
    for i in range(count):
        u[i] /= largest
    summed = _sum_powers(p, u, v, terms)
    return summed, _root(p, summed) / scale, largest


@inline
def _minkowski(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    """Also the measures that are a function of such a norm."""
    if formula.code == f.FUZZY:
        _fill_agreements(pair, count)
    else:
        _fill_gaps(formula, pair, count, 1.0)
    summed, root, unit = _norm(formula, pair, count)
    score, terms = root * unit, pair.terms[:count]
    if formula.code in (f.SQUARED, f.RBF):
        score = summed if unit == 1 else score * score
    if formula.alpha == np.inf:
        for i in range(count):
            terms[i] = terms[i] == summed
        summed = total(terms)
    if formula.code != f.RBF:
        return score, score / summed if summed else 0.0
    # Similarity starts at 1, and each position takes its share of what is lost.
    score = math.exp(-formula.beta * score)
    for i in range(count):
        terms[i] *= (score - 1) / summed if summed else 0.0
    pair.terms[count] = 1.0
    return score, 1.0


@inline
def _mahalanobis(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    u, v, scales = pair.u[:count], pair.v[:count], formula.table[0]
    for i in range(count):
        u[i] = gap(pair.x[i], pair.y[i], scales[i])
    largest = peak(u)
    if largest == np.inf:
        return np.inf, 0.0
    scale = scale_for(largest)
    for i in range(count):
        u[i], v[i] = u[i] * scale, 0.0
    for j in range(count):
        precisions, apart = formula.table[1 + j], u[j]
        for i in range(count):
            v[i] += precisions[i] * apart
    root = math.sqrt(max(inner(u, v, pair.terms[:count]), 0.0))
    return root / scale, 1 / root / scale if root else 0.0


@inline
def _excess(t: float) -> float:
    """Returns t - ln(1 + t) for a small t, where the two would cancel."""
    series = 0.0
    for order in range(17, 1, -1):
        series = 1 / order - t * series
    return t * t * series


@inline
def _bregman_term(is_kl: bool, a: float, b: float) -> float:
    if a == b:
        return 0.0
    if a == 0 or b == 0:
        return b if is_kl and b else np.inf
    if abs(a - b) < 0.1 * a:
        return a * _excess((b - a) / a) if is_kl else _excess((a - b) / b)
    ratio = a / b
    log = math.log(ratio) if _SMALLEST_SUM < ratio < _LARGEST_SUM else math.log(a) - math.log(b)
    return a * (log - 1) + b if is_kl else ratio - log - 1


@helper
def difference(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    if formula.code == f.MAHALANOBIS:
        return _mahalanobis(formula, pair, count)
    if formula.code not in (f.GENERALIZED_KL, f.ITAKURA_SAITO):
        return _minkowski(formula, pair, count)
    for i in range(count):
        pair.terms[i] = _bregman_term(formula.code == f.GENERALIZED_KL, pair.x[i], pair.y[i])
    return total(pair.terms[:count]), 1.0
