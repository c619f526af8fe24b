"""Each row's bounds for several queries, weighted and added up."""

from typing import Any

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Floats
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.bounds import BY_COSINE, BY_COUNTS, PRESENCE, VALUES
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.prefilter.best_first import Candidates, Query, bound_at, describe_query
from nearwise_server.prefilter.index import Layout, narrowed
from nearwise_server.prefilter.sparse_products import Probes, Sums, sum_products
from nearwise_server.search.plan import Plan

# What `_add` reads, the weight, the score of a row that shares no feature, and what it adds to.
_Task = tuple[Layout, Array, float, float, Floats, Bools]


def blended(plan: Plan, queries: Rows, weights: Floats) -> Probes | None:
    """Returns one dense probe whose bound is that of the whole sum, if the measure is linear."""
    formula = plan.formula
    is_linear = formula.dense and formula.code in (f.COSINE, f.PEARSON)
    if not is_linear or plan.projection != VALUES or formula.shrink:
        return None
    each = plan.probes(queries)
    if not (each.numbers[:, 0] > 0).all():
        return None
    shares = each.vectors * (weights / each.numbers[:, 0]).repeat(queries.lengths)
    vector = shares.reshape(len(weights), -1).sum(axis=0)
    if not SMALLEST_ORDINARY < np.abs(vector).max() < LARGEST_ORDINARY:
        return None
    rows = Rows(np.array([0, len(vector)]), NO_FEATURES, vector)
    return Probes(VALUES, rows, vector, np.array([[1.0, 0.0]]), *narrowed(vector[None]))


@kernel
def add_bounds(
    formula: Formula,
    disjoint_score: float,
    probes: Probes,
    segment: Candidates,
    products: Array,
    sums: Sums,
    weights: Floats,
    limits: Floats,
    reached: Bools,
) -> None:
    """Adds each query's weighted bound to every row. `disjoint_score` is NaN if there is none."""
    layout, disjoint = segment.indexed.layout, transformed(formula, disjoint_score)
    for q in range(len(weights)):
        scale = sum_products(segment.indexed, probes, products, q, sums)
        query = describe_query(probes, q, scale, segment, not np.isnan(disjoint))
        task = layout, sums.values, weights[q], disjoint, limits, reached
        # Told which branches of the bound cannot be taken, the compiler vectorises the rest.
        is_plain = formula.sign > 0 and formula.transform == f.NO_TRANSFORM
        if is_plain and query.projection == PRESENCE and formula.code == f.JACCARD:
            _add_as(np.int64(f.JACCARD), np.int64(PRESENCE), formula, query, task)
        elif is_plain and query.projection == PRESENCE and formula.code == f.COSINE:
            _add_as(np.int64(f.COSINE), np.int64(PRESENCE), formula, query, task)
        elif is_plain and query.projection == PRESENCE:
            _add_as(formula.code, np.int64(PRESENCE), formula, query, task)
        elif is_plain and query.projection == VALUES and formula.code == f.COSINE:
            _add_as(np.int64(f.COSINE), np.int64(VALUES), formula, query, task)
        else:
            _add(formula, query, task)


@inline
def _add_as(code: Any, projection: Any, formula: Formula, query: Query, task: _Task) -> None:
    plain: Any = np.int64(f.NO_TRANSFORM)
    bound: Any = np.int64(BY_COUNTS if projection == PRESENCE else BY_COSINE)
    known = Formula(code, 1.0, plain, *formula[3:-1], bound)
    _add(known, Query(query.position, projection, *query[2:]), task)


@inline
def _add(formula: Formula, query: Query, task: _Task) -> None:
    layout, levels, weight, disjoint, limits, reached = task
    for at in range(len(limits)):
        key = bound_at(formula, query, levels[at], layout.scales[at], layout.sizes[at])
        # A distance is never negative, whatever its bound says.
        best = transformed(formula, key if formula.sign > 0 else max(-key, 0.0))
        shares = levels[at] >= query.lowest_level
        limits[at] += weight * (best if shares else disjoint)
        reached[at] |= shares
