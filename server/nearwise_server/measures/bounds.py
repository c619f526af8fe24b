"""Limits on scores, from one dot product and one number a row.

A projection turns each row into a vector and a size. The best score that a stored row can have
is then a function that improves as the dot product grows, and worsens as the row's size does.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.jit.decorators import inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.vectors import score_counts

# The projections, with what a stored row becomes and what its size is.
UNBOUNDED = 0  # None is known: every row is scored.
PRESENCE = 1  # 1 for each feature; their number.
VALUES = 2  # The weighted values; their norm.
ROOTS = 3  # Their square roots, as min(x, y) <= sqrt(x y); the norm of those.
ROOT_SHARES = 4  # Square roots of probabilities; 1.
LOG_SHARES = 5  # Logarithms of probabilities, raised by LOG_FLOOR; 0.
LOG_COUNTS = 6  # ln(1 + count / alpha); the support times the row's divergence from uniform.
LOG_LIFTS = 7  # The same against a collection's background; the row's divergence from that.
SATURATED = 8  # BM25's saturated frequencies; the row's length, which only orders the rows.
OWN_SHARES = 9  # The part of each probability that is not smoothing; KL from the background.
GAPS = 10  # How far each probability is from its smoothing alone; about half their squared norm.
# These two are made in a `CentredSpace`, and not by `projections.py`.
CENTRED = 11  # Coordinates; their norm.
# Maps a distance d to r / (r + d), so that larger is nearer, and takes that for the dot product.
# The query's size is r, which bounds the query's norm.
CLOSENESS = 12

# The functions that turn a dot product and two sizes into the best possible score.
NO_LIMIT = 0
BY_COUNTS = 1  # The measure itself, on two sets of these sizes.
BY_DOT = 2  # The dot product itself.
BY_COSINE = 3  # dot / (a b).
BY_TANIMOTO = 4  # dot / (a^2 + b^2 - dot).
BY_LIKELIHOOD = 5  # The query's offset, less the dot product, plus a b.
BY_AFFINITY = 6  # A function of the same, which for Hellinger is the squared distance.
BY_NORM = 7  # A norm of the difference between the two vectors.

# Smaller probabilities count as exp(-LOG_FLOOR), which keeps the projection non-negative.
LOG_FLOOR = 30.0
# Covers the rounding of a bound and of the definition, relative to the numbers involved.
_SLACK = 1e-11
# Covers the rounding of points on the globe, in metres.
_GLOBE_SLACK = 1e-7


class Numbers(NamedTuple):
    """What a bound needs from a row besides its vector."""

    size: float  # NaN if the weights are too extreme to be bounded.
    # For a query under a divergence, the part of the score that is the same for every row.
    # Under a norm, the least ratio of the distance to that between the vectors.
    offset: float


def divides_by_size(formula: Formula) -> bool:
    """Says whether the bound can only improve when a row's dot and size grow in proportion."""
    return formula.bound == BY_COSINE


@inline
def _best_divergence(formula: Formula, squared: float) -> float:
    """Bounds a divergence from the squared Hellinger distance, or from what `GAPS` gives for it."""
    if formula.code == f.TOTAL_VARIATION:
        return squared
    if formula.code == f.HELLINGER:
        return math.sqrt(squared)
    if formula.code == f.PSI:
        return 8 * squared
    if formula.code in (f.KL, f.CROSS_ENTROPY):
        return 2 * squared / formula.log_base
    js = squared * math.log(2) / formula.log_base
    return js if formula.code == f.JS else math.sqrt(js) if formula.code == f.JS_DISTANCE else 0.0


@inline
def _best_difference(
    formula: Formula, projection: int, query: Numbers, dot: float, size: float
) -> float:
    if projection == CLOSENESS:
        distance = query.size * max(1 / dot - 1, 0.0) * query.offset
        return distance - _GLOBE_SLACK if formula.code == f.HAVERSINE else distance
    squared = max((query.size**2 + size**2) * (1 - _SLACK) - 2 * dot, 0.0)
    distance = (squared if projection == ROOTS else math.sqrt(squared)) * query.offset
    if formula.code == f.RBF:
        return math.exp(-formula.beta * distance**2)
    return distance**2 if formula.code == f.SQUARED else distance


@inline
def _best_score(
    formula: Formula, projection: int, query: Numbers, dot: float, size: float
) -> float:
    if formula.bound == BY_COUNTS:
        shared = min(np.floor(dot), query.size)
        return score_counts(formula, shared, query.size, max(size, shared))
    if formula.bound == BY_DOT:
        return dot
    if formula.bound == BY_COSINE:
        return dot / max(query.size * size + formula.shrink, 1e-300)
    if formula.bound == BY_AFFINITY:
        return _best_divergence(formula, max(query.offset - dot + size * query.size - _SLACK, 0.0))
    if formula.bound == BY_LIKELIHOOD:
        nats = query.offset - dot + size * query.size
        return (nats - _SLACK * (LOG_FLOOR + dot)) / formula.log_base
    if formula.bound == BY_NORM:
        return _best_difference(formula, projection, query, dot, size)
    if formula.bound != BY_TANIMOTO:
        return np.nan
    if query.size + size == 0:
        return 1.0
    return dot / (max(query.size**2 + size**2 - dot, dot) + formula.shrink)


@inline
def best_key(formula: Formula, projection: int, query: Numbers, dot: float, size: float) -> float:
    """Bounds sign * score from above, for rows of at most this dot and at least this size."""
    key = formula.sign * _best_score(formula, projection, query, dot, size)
    return key + _SLACK * abs(key) if dot < np.inf and key == key else np.inf
