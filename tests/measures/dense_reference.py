"""The distances between vectors and the scalings, in the reference's 50-digit arithmetic."""

import math
from functools import cache

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 50

ORDERS = {"manhattan": 1, "euclidean": 2, "chebyshev": math.inf, "fuzzy_hamming": 1}
DIFFERENCES = {*ORDERS, "minkowski", "fuzzy_minkowski", "rbf", "bregman", "mahalanobis"}


def scaled(values, support, corpus, scaling):
    fitted = (_fit(corpus, feature, scaling) for feature in support)
    return [
        (value - centre) / spread if spread else mp.mpf(0)
        for value, (centre, spread) in zip(values, fitted, strict=True)
    ]


def _column(corpus, feature):
    return [mp.mpf(item.get(feature, 0)) for item in corpus.items]


@cache
def _fit(corpus, feature, scaling):
    column = _column(corpus, feature)
    if scaling == "minmax" or min(column) == max(column):
        return min(column), max(column) - min(column)
    mean, p = mp.fsum(column) / len(column), 2 if scaling == "zscore" else 1
    return mean, mp.root(mp.fsum(abs(value - mean) ** p for value in column) / len(column), p)


def difference(name, u, v, support, corpus, p=2, weights=None, gamma=1, **rest):
    """Returns the score, and the sum of the magnitudes of its terms."""
    pairs = list(zip(u, v, strict=True))
    if name == "mahalanobis":
        return _mahalanobis(
            [a - b for _, (a, b) in sorted(zip(support, pairs, strict=True))], corpus, **rest
        )
    if name == "bregman":
        total = mp.fsum(_bregman(a, b, **rest) for a, b in pairs)
        return total, total if total < mp.inf else 1
    if name.startswith("fuzzy"):
        values = [max(min(a, b), min(1 - a, 1 - b)) for a, b in pairs]
    else:
        values = [abs(a - b) for a, b in pairs]
    by_feature = weights if isinstance(weights, dict) else dict(enumerate(weights or ()))
    terms = [(by_feature.get(key, 1), value) for key, value in zip(support, values, strict=True)]
    p = mp.mpf(ORDERS.get(name, p))
    if p == mp.inf:
        norm = max((weight * value for weight, value in terms), default=0)
    else:
        norm = mp.fsum(weight * value**p for weight, value in terms) ** (1 / p)
    return (mp.exp(-min(gamma * norm**2, 1e6)), 1) if name == "rbf" else (norm, norm)


def _bregman(a, b, generator="squared"):
    if generator == "squared" or a == b:
        return (a - b) ** 2
    if generator == "generalized_kl":
        return mp.inf if not b else a * mp.log(a / b) - a + b if a else b
    return a / b - mp.log(a / b) - 1 if a and b else mp.inf


def _mahalanobis(gaps, corpus, covariance=None, precision=None, shrinkage=0):
    given = covariance if precision is None else precision
    source = corpus if given is None else tuple(map(tuple, given))
    matrix, condition = _precision(source, len(gaps), shrinkage, precision is None)
    distance = mp.sqrt(mp.fdot(gaps, (mp.fdot(row, gaps) for row in matrix)))
    return distance, distance * condition


@cache
def _precision(source, width, shrinkage, invert):
    if isinstance(source, tuple):
        matrix = mp.matrix(source)
    else:
        columns = [_column(source, feature) for feature in range(width)]
        means = [mp.fsum(column) / len(column) for column in columns]
        centred = [[a - mean for a in column] for column, mean in zip(columns, means, strict=True)]
        matrix = mp.matrix([[mp.fdot(a, b) for b in centred] for a in centred]) / (source.count - 1)
    mean = mp.fsum(matrix[i, i] for i in range(width)) / width
    matrix = (1 - shrinkage) * matrix + shrinkage * mean * mp.eye(width)
    condition = np.linalg.cond(np.array((matrix / mean).tolist(), float))
    return (mp.inverse(matrix) if invert else matrix).tolist(), condition
