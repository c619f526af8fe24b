"""Bounds on scores, from one dot product and one number a row.

A projection turns each row into a vector and a size. The best score that a stored row can have
is then a function that improves as the dot product grows, and worsens as the row's size does.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.centred_space import Norm, norm_for
from nearwise_server.measures.differences import standardize
from nearwise_server.measures.distributions import absent_entropy, background_of, smooth
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, inner, is_ordinary, load, peak, total
from nearwise_server.measures.vectors import centre, saturate, score_counts, weigh

# The projections, with what a stored row becomes and what its size is.
UNBOUNDED = 0  # None is known: every row is scored.
PRESENCE = 1  # 1 for each feature; their number.
VALUES = 2  # The weighted values; their norm.
ROOTS = 3  # Their square roots, as min(x, y) <= sqrt(x y); the norm of those.
ROOT_SHARES = 4  # Square roots of probabilities; 1.
LOG_SHARES = 5  # Logarithms of probabilities, raised by _LOG_FLOOR; 0.
LOG_COUNTS = 6  # ln(1 + count / alpha); the support times the row's divergence from uniform.
SATURATED = 7  # BM25's saturated frequencies; 0.
LOG_GAINS = 10  # The same against a collection's background; the row's divergence from that.
# These two are made in a frame, and not by `project`.
CENTRED = 8  # Coordinates; their norm.
CLOSENESS = 9  # The dot is reach / (reach + a norm of the gaps), and a query's size its reach.

# Smaller probabilities count as exp(-_LOG_FLOOR), which keeps the projection non-negative.
_LOG_FLOOR = 30.0
# Covers the rounding of a bound and of the definition, relative to the numbers involved.
_SLACK = 1e-11


class Numbers(NamedTuple):
    """What a bound needs from a row besides its vector."""

    size: float  # NaN if the weights are too extreme to be bounded.
    # For a query under KL, the part of the score that is the same for every row. Under a norm,
    # the least ratio of the distance to that between the vectors.
    offset: float


def choose_projection(formula: Formula, signed: bool) -> int:
    """Returns the projection for a formula. `signed` says that some weight is negative."""
    code = formula.code
    if is_counted(formula) or code == f.HAMMING:
        return PRESENCE
    if is_difference(formula):
        return _difference_projection(formula)
    if code in (f.COSINE, f.TANIMOTO, f.DOT):
        return VALUES
    if code == f.PEARSON:
        return UNBOUNDED if signed and not formula.dense else VALUES
    if code == f.WEIGHTED_JACCARD:
        return ROOTS
    if code == f.BM25:
        return SATURATED
    is_forward = code in (f.KL, f.CROSS_ENTROPY) and not formula.reverse
    if formula.dense or not formula.smoothing:
        return LOG_SHARES if is_forward else ROOT_SHARES
    if not is_forward or not formula.default_gain:  # A caller's background may have zeros.
        return UNBOUNDED
    return LOG_COUNTS if formula.smoothing == f.ADDITIVE else LOG_GAINS


def is_difference(formula: Formula) -> bool:
    return f.MINKOWSKI <= formula.code <= f.GOWER


def _difference_projection(formula: Formula) -> int:
    if formula.code in (f.ITAKURA_SAITO, f.FUZZY):
        return UNBOUNDED
    if formula.code == f.GENERALIZED_KL:
        return ROOTS  # It is at least the sum of (sqrt x - sqrt y)^2, as is abs(x - y).
    if formula.dense:
        return CENTRED if norm_for(formula) == Norm.SQUARES else CLOSENESS
    return ROOTS if formula.alpha <= 1 else VALUES if formula.alpha <= 2 else UNBOUNDED


def divides_by_size(formula: Formula) -> bool:
    """Says whether the bound can only improve when a row's dot and size grow in proportion."""
    return formula.code in (f.COSINE, f.PEARSON) and not is_counted(formula)


def is_counted(formula: Formula) -> bool:
    """Says whether `score_counts` gives the very score that the definition does."""
    return formula.code <= f.SMC or (formula.binary and formula.code in f.COUNTED_WHEN_BINARY)


@inline
def _project_values(
    formula: Formula, projection: int, pair: Pair, count: int, is_query: bool
) -> float:
    u, gains = pair.u[:count], pair.gains[:count]
    weigh(formula, pair.x[:count], gains, 1.0, u)
    if projection == ROOTS:
        for i in range(count):
            u[i], gains[i] = math.sqrt(abs(u[i])), math.sqrt(gains[i])
    spread = 1.0
    if formula.code == f.PEARSON and formula.dense and formula.dimension == count:
        centre(u, formula.dimension)
    elif formula.code == f.PEARSON:
        # With no negative weight, centring lowers the dot product and keeps this much of a norm.
        spread = math.nan if formula.dense else (formula.dimension - count) / formula.dimension
    size = math.sqrt(inner(u, u, pair.terms[:count]) * spread)
    if not formula.dense:
        # The query carries both sides' IDF, so stored vectors stay right when it changes.
        for i in range(count):
            u[i] = u[i] * gains[i] if is_query else u[i] / gains[i]
    return size


@inline
def _project_shares(
    formula: Formula, projection: int, pair: Pair, count: int, is_query: bool
) -> Numbers:
    background = background_of(formula, pair, count)
    x, u = pair.x[: count + 1], pair.u[: count + 1]
    side = smooth(formula, background.support, x, pair.gains[: count + 1], u)
    if side.own_total == 0:
        u[:] = 0.0
    if projection == ROOT_SHARES:
        for i in range(count):
            u[i] = math.sqrt(u[i])
        # Positions past a dense vector's end would add to the dot product unseen.
        return Numbers(math.nan if background.absent else 1.0, 0.0)
    if not is_query:
        for i in range(count):
            u[i] = max(np.log(u[i]) + _LOG_FLOOR, 0.0)
        return Numbers(0.0, 0.0)
    entropy, terms = 0.0, pair.terms[: count + 1]
    if formula.code == f.KL:
        for i in range(count + 1):
            positions = background.support - count if i == count else 1.0
            terms[i] = -u[i] * math.log(u[i] / positions) if u[i] else 0.0
        entropy = total(terms)
    if projection == LOG_SHARES:
        return Numbers(math.nan if background.absent else 0.0, _LOG_FLOOR - entropy)
    for i in range(count):
        u[i] = x[i] / side.own_total
    return Numbers(1 / background.support, math.log(background.support) - entropy)


@inline
def _project_log_counts(formula: Formula, pair: Pair, count: int) -> float:
    """Its size grows with the support, so one found for a smaller support is still safe."""
    x, u = pair.x[:count], pair.u[:count]
    for i in range(count):
        u[i] = math.log1p(x[i] / formula.strength)
    support = formula.dimension if formula.dimension else formula.live_features
    return support * math.log1p(total(x) / (formula.strength * support)) - total(u)


@inline
def _project_log_gains(formula: Formula, pair: Pair, count: int, is_query: bool) -> Numbers:
    """Writes ln y as ln(prior * background), plus a gain that is 0 on absent features."""
    background = background_of(formula, pair, count)
    x, u, gains, terms = pair.x, pair.u[: count + 1], pair.gains, pair.terms[: count + 1]
    side = smooth(formula, background.support, x[: count + 1], gains, u)
    prior = side.prior / side.prior_total
    if is_query:
        # The query's unseen features thin the background, which raises the gains by this at most.
        stored_support = formula.dimension if formula.dimension else formula.live_features
        thinning = background.weight / (1 + (stored_support - 1) * formula.default_gain)
        for i in range(count + 1):
            terms[i] = (
                u[i] * np.log((u[i] if formula.code == f.KL else 1) / gains[i]) if u[i] else 0
            )
            if i == count and u[i] and formula.code != f.KL:
                terms[i] += u[i] * absent_entropy(formula, pair, count, background)
            u[i] = x[i] / side.own_total * side.own * thinning
        numbers = Numbers(1.0, total(terms))
    else:
        for i in range(count):
            u[i] = np.log1p(x[i] / side.own_total * side.own / (prior * gains[i]))
        # No query leans on the background by more than this.
        leaning = prior if formula.smoothing == f.JELINEK_MERCER else 1.0
        numbers = Numbers(-np.log(prior) - leaning * inner(u, gains, terms[:count]), 0.0)
    if math.isfinite(numbers.size + numbers.offset):
        return numbers
    u[:] = 0.0
    return Numbers(math.nan, 0.0)


@helper
def project(
    formula: Formula, projection: int, rows: Rows, row: int, is_query: bool, pair: Pair
) -> Numbers:
    """Leaves a row's vector in `pair.u`, and returns its numbers."""
    count = load(formula, rows, row, pair)
    x, u = pair.x[:count], pair.u[:count]
    if len(formula.table) > f.SCALE:
        standardize(formula.table, x)
    if projection == PRESENCE:
        for i in range(count):
            u[i] = x[i] != 0
        return Numbers(total(u), 0.0)
    if projection == UNBOUNDED or not (formula.binary or is_ordinary(peak(x))):
        u[:] = 0.0
        return Numbers(math.nan, 0.0)
    if projection in (VALUES, ROOTS):
        return Numbers(_project_values(formula, projection, pair, count, is_query), 0.0)
    if projection == LOG_COUNTS and not is_query:
        return Numbers(_project_log_counts(formula, pair, count), 0.0)
    if projection == LOG_GAINS:
        return _project_log_gains(formula, pair, count, is_query)
    if projection != SATURATED:
        return _project_shares(formula, projection, pair, count, is_query)
    if is_query:
        inner(x, pair.gains[:count], u)
    else:
        saturate(formula, x, u)
    return Numbers(0.0, 0.0)


@kernel
def project_rows(
    formula: Formula,
    projection: int,
    rows: Rows,
    is_query: bool,
    pair: Pair,
    vectors: Floats,
    numbers: Floats,
) -> None:
    """Writes every row's size and offset and, if there is room, its vector."""
    for row in range(len(numbers)):
        numbers[row, 0], numbers[row, 1] = project(formula, projection, rows, row, is_query, pair)
        vector = vectors[rows.offsets[row] : rows.offsets[row + 1]]
        for i in range(len(vector)):
            vector[i] = pair.u[i]


@inline
def _best_divergence(formula: Formula, affinity: float) -> float:
    """Bounds a divergence by the sum of sqrt(x y), with which one minus it is Hellinger squared."""
    squared = max(1 - affinity - _SLACK, 0.0)
    if formula.code == f.TOTAL_VARIATION:
        return squared
    if formula.code == f.HELLINGER:
        return math.sqrt(squared)
    if formula.code == f.PSI:
        return 8 * squared
    if formula.code in (f.KL, f.CROSS_ENTROPY):
        return 2 * squared / formula.log_base
    js = squared * math.log(2) / formula.log_base
    return js if formula.code == f.JS else math.sqrt(js)


@inline
def _best_difference(
    formula: Formula, projection: int, query: Numbers, dot: float, size: float
) -> float:
    if projection == CLOSENESS:
        return query.size * max(1 / dot - 1, 0.0) * query.offset
    squared = max((query.size**2 + size**2) * (1 - _SLACK) - 2 * dot, 0.0)
    distance = (squared if projection == ROOTS else math.sqrt(squared)) * query.offset
    if formula.code == f.RBF:
        return math.exp(-formula.beta * distance**2)
    return distance**2 if formula.code == f.SQUARED else distance


@inline
def _best_score(
    formula: Formula, projection: int, query: Numbers, dot: float, size: float
) -> float:
    if projection == PRESENCE:
        shared = min(np.floor(dot), query.size)
        return score_counts(formula, shared, query.size, max(size, shared))
    if projection == SATURATED or formula.code == f.DOT:
        return dot
    if projection == ROOT_SHARES:
        return _best_divergence(formula, dot)
    if projection in (LOG_SHARES, LOG_COUNTS, LOG_GAINS):
        nats = query.offset - dot + size * query.size
        return (nats - _SLACK * (_LOG_FLOOR + dot)) / formula.log_base
    if formula.code in (f.COSINE, f.PEARSON):
        return dot / max(query.size * size + formula.shrink, 1e-300)
    if formula.code >= f.MINKOWSKI:
        return _best_difference(formula, projection, query, dot, size)
    if query.size + size == 0:
        return 1.0
    return dot / (max(query.size**2 + size**2 - dot, dot) + formula.shrink)


@inline
def best_key(formula: Formula, projection: int, query: Numbers, dot: float, size: float) -> float:
    """Bounds sign * score from above, for rows of at most this dot and at least this size."""
    key = formula.sign * _best_score(formula, projection, query, dot, size)
    return key + _SLACK * abs(key) if dot < np.inf and key == key else np.inf
