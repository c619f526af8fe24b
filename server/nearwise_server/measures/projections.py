"""Turns a row into the vector and the size from which `bounds.py` limits its score."""

import math

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.bounds import (
    GAPS,
    LOG_COUNTS,
    LOG_FLOOR,
    LOG_LIFTS,
    LOG_SHARES,
    OWN_SHARES,
    PRESENCE,
    ROOT_SHARES,
    ROOTS,
    SATURATED,
    UNBOUNDED,
    VALUES,
    Numbers,
)
from nearwise_server.measures.differences import standardize
from nearwise_server.measures.distributions import background_of, smooth
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, inner, is_ordinary, load, peak, total
from nearwise_server.measures.smoothed_projections import (
    project_gaps,
    project_log_counts,
    project_log_lifts,
    project_reverse_kl,
)
from nearwise_server.measures.vectors import bm25_idf, centre, half_saturation, saturated, weigh


@inline
def _project_values(
    formula: Formula, projection: int, pair: Pair, count: int, is_query: bool
) -> float:
    u, idf = pair.u[:count], pair.feature_weights[:count]
    weigh(formula, pair.x[:count], idf, 1.0, u)
    if projection == ROOTS:
        for i in range(count):
            u[i], idf[i] = math.sqrt(abs(u[i])), math.sqrt(idf[i])
    kept_share = 1.0
    if formula.code == f.PEARSON and formula.dense and formula.dimension == count:
        centre(u, formula.dimension)
    elif formula.code == f.PEARSON:
        # With no negative weight, centring lowers the dot product and keeps this much of a norm.
        kept_share = math.nan if formula.dense else (formula.dimension - count) / formula.dimension
    size = math.sqrt(inner(u, u, pair.terms[:count]) * kept_share)
    if not formula.dense:
        # The query carries both sides' IDF, so stored vectors stay right when it changes.
        for i in range(count):
            u[i] = u[i] * idf[i] if is_query else u[i] / idf[i]
    return size


@inline
def _project_shares(
    formula: Formula, projection: int, pair: Pair, count: int, is_query: bool
) -> Numbers:
    background = background_of(formula, pair, count)
    x, u = pair.x[: count + 1], pair.u[: count + 1]
    side = smooth(formula, background.support, x, pair.feature_weights[: count + 1], u)
    if side.own_total == 0:
        u[:] = 0.0
    if projection == ROOT_SHARES:
        for i in range(count):
            u[i] = math.sqrt(u[i])
        # Positions past a dense vector's end would add to the dot product unseen.
        return Numbers(math.nan if background.absent else 1.0, 0.0)
    if not is_query:
        for i in range(count):
            u[i] = max(np.log(u[i]) + LOG_FLOOR, 0.0)
        return Numbers(0.0, 0.0)
    entropy, terms = 0.0, pair.terms[: count + 1]
    if formula.code == f.KL:
        for i in range(count + 1):
            positions = background.support - count if i == count else 1.0
            terms[i] = -u[i] * math.log(u[i] / positions) if u[i] else 0.0
        entropy = total(terms)
    if projection == LOG_SHARES:
        return Numbers(math.nan if background.absent else 0.0, LOG_FLOOR - entropy)
    for i in range(count):
        u[i] = x[i] / side.own_total
    return Numbers(1 / background.support, math.log(background.support) - entropy)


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
        return Numbers(project_log_counts(formula, pair, count), 0.0)
    if projection == LOG_LIFTS:
        return project_log_lifts(formula, pair, count, is_query)
    if projection == OWN_SHARES:
        return project_reverse_kl(formula, pair, count, is_query)
    if projection == GAPS:
        return project_gaps(formula, pair, count, is_query)
    if projection != SATURATED:
        return _project_shares(formula, projection, pair, count, is_query)
    half_way = half_saturation(formula, x)
    for i in range(count):
        u[i] = x[i] * bm25_idf(formula, pair.features[i]) if is_query else saturated(half_way, x[i])
    return Numbers(total(x), 0.0)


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
