"""Each row's bounds for several queries, weighted and added up."""

from typing import Any

import numpy as np

from nearwise_server.arrays import Array, Bools, Floats
from nearwise_server.compiled import inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.bounds import PRESENCE, VALUES
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.search.index import Layout
from nearwise_server.search.products import Probes, Sums, sum_products
from nearwise_server.search.select import Candidates, Query, bound_at, describe_query

# What `_add` reads, the weight, the score of a row that shares no feature, and what it adds to.
_Task = tuple[Layout, Array, float, float, Floats, Bools]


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
        if is_plain and query.projection == PRESENCE:
            _add_as(formula.code, np.int64(PRESENCE), formula, query, task)
        elif is_plain and query.projection == VALUES and formula.code == f.COSINE:
            _add_as(np.int64(f.COSINE), np.int64(VALUES), formula, query, task)
        else:
            _add(formula, query, task)


@inline
def _add_as(code: Any, projection: Any, formula: Formula, query: Query, task: _Task) -> None:
    plain: Any = np.int64(f.NO_TRANSFORM)
    known = Formula(code, 1.0, plain, *formula[3:])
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
