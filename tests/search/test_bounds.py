"""No row scores better than the bound that the prefilter gives it, nor than its block's."""

import numpy as np
import pytest
from numba import njit

from nearwise._inputs.fields import write_measure
from nearwise.v1 import measure_pb2
from nearwise_server.api.codecs.measures import decode_measure
from nearwise_server.catalog.collections import edits
from nearwise_server.catalog.collections.collection import COLLECTION, Config
from nearwise_server.items.batch import Batch, Form
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.bounds import UNBOUNDED
from nearwise_server.measures.scorer import Side, score
from nearwise_server.prefilter.best_first import bound_at, describe_query
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.sparse_products import new_sums, sum_products
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.operands import Operand, bind
from nearwise_server.search.plan import Plan, QueryStats
from tests.measures.cases import CASES, FEATURES, STOCKS, STYLES, as_matrix, random_items

COUNT, QUERIES = 400, 8


@njit
def fill_bounds(formula, probes, segment, products, sums, limits):
    layout = segment.indexed.layout
    for q in range(len(limits)):
        scale = sum_products(segment.indexed, probes, products, q, sums)
        query = describe_query(probes, q, scale, segment, False)
        for at in range(len(layout.rows)):
            level, block = sums.values[at], at // BLOCK
            limits[q, at] = min(
                bound_at(formula, query, level, layout.scales[at], layout.sizes[at]),
                bound_at(
                    formula, query, level, layout.block_scales[block], layout.block_sizes[block]
                ),
            )


def batch_of(items, dense):
    if dense:
        return Batch.of_matrix(as_matrix(items))
    offsets = np.cumsum([0, *map(len, items)])
    features = np.array([feature for item in items for feature in item], np.int64)
    weights = np.array([weight for item in items for weight in item.values()])
    return Batch(offsets, features, None, weights, np.full(len(items), Form.WEIGHTS, np.uint8))


def assert_bounded(snapshot, case, queries, are_ordinary):
    message = measure_pb2.Measure()
    write_measure(message, case.name, case.parameters | {"transform": "none"})
    bound = bind(snapshot, decode_measure(message), [Operand("query", queries)])
    side = bound.sides[0]
    plan = Plan(snapshot, bound.scorer, SearchOptions(), QueryStats(QUERIES, side.any_traits))
    probes = plan.probes(side.rows)
    for segment in plan.segments:
        rows = segment.indexed.layout.rows.astype(np.int64)
        limits, sums = np.empty((QUERIES, len(rows))), new_sums(len(rows), side.longest)
        probes, products = plan.against(probes, segment)
        fill_bounds(plan.formula, probes, segment, products, sums, limits)
        lefts, rights = np.arange(QUERIES).repeat(len(rows)), np.tile(rows, QUERIES)
        scores = score(bound.scorer.formula, side, lefts, Side(segment.rows, str), rights)
        beaten = plan.formula.sign * scores > limits.ravel()
        assert not (beaten & segment.allowed[rights]).any(), case
        # No bound sees the positions that `dimension` adds past the end of a dense vector.
        is_padded = snapshot.dense and plan.formula.dimension > FEATURES
        if are_ordinary and plan.projection != UNBOUNDED and not is_padded:
            assert np.isfinite(limits.ravel()[np.isfinite(scores)]).all(), case


@pytest.mark.parametrize(("kind", "style"), STOCKS)
def test_bounds_hold_while_statistics_move_under_an_index(kind, style):
    random, dense = np.random.default_rng(20 + STYLES.index(style)), kind == "dense"
    empty = COLLECTION.restore(Config(kind, {"name": "cosine"}, Analyzer()).to_settings(), ())
    items = batch_of(random_items(random, style, COUNT, FEATURES - 4), dense)
    # Few enough to leave the first segment and its indexes in place.
    later = batch_of([item | {19: 0.5, 20: 1.0} for item in random_items(random, style, 12)], dense)
    first = edits.upsert(empty, np.arange(COUNT), items, None).state
    grown = edits.upsert(first, np.arange(COUNT - 4, COUNT + 8), later, None).state
    shrunk = edits.delete(grown, np.arange(COUNT - 30, COUNT + 8)).state
    assert first.snapshot.parts[0].segment is shrunk.snapshot.parts[0].segment
    for case in CASES:
        if case.takes(style, dense):
            queries = batch_of(random_items(random, style, QUERIES), dense)
            for state in (first, grown, shrunk, first):
                assert_bounded(state.snapshot, case, queries, style != "extreme")
