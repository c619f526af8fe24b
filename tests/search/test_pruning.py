"""Every way through the prefilter gives a full scan's hits, and looks at few rows to do so."""

import subprocess
import sys
from contextvars import copy_context

import numpy as np
import pytest
import scipy.sparse as sp

from nearwise_server.collection import segments
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.errors import Cancelled
from nearwise_server.core.keys import KeyIndex
from nearwise_server.core.parallel import caller_is_waiting
from nearwise_server.items import metadata
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.measures.compare import matrix
from nearwise_server.measures.measure import resolve
from nearwise_server.measures.scorer import Side
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.prefilter.segment_search import Costs
from nearwise_server.ranking.exclusions import NO_EXCLUSIONS, Exclusions
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search import deferred, nearest
from nearwise_server.search.plan import Plan, QueryStats

COUNT, WORDS, QUERIES, K = 6000, 5000, 12, 5
PATHS = {"block-max": Costs(0.0, np.inf), "every block": Costs(0.0, 0.0)}
TFIDF = {"name": "cosine", "weighting": "tfidf"}


def smoothed(name, method, strength, **rest):
    return {"name": name, "smoothing": {"method": method, "strength": strength}, **rest}


DIRICHLET_KL = smoothed("kl", "dirichlet", 200)
SPARSE_MEASURES = [
    TFIDF,
    DIRICHLET_KL,
    *({"name": name} for name in ("bm25", "jaccard", "dot", "js", "euclidean")),
    smoothed("kl", "additive", 0.1, reverse=True),
    smoothed("kl", "jelinek_mercer", 0.5, reverse=True),
    smoothed("js", "additive", 0.1),
    smoothed("js", "jelinek_mercer", 0.5),
    smoothed("hellinger", "dirichlet", 200),
]


@pytest.fixture(autouse=True)
def _small_segments_on_one_thread(monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_ROWS", 2048)
    monkeypatch.setattr(nearest, "in_parallel", map)
    monkeypatch.setattr(nearest._scratch, "kept", nearest._scratch.kept)


def texts(random, count, length):
    lengths = 2 + random.poisson(length, count)
    words = np.exp(random.random(lengths.sum()) * np.log(WORDS)).astype(np.int32) - 1
    rows = sp.csr_array((np.ones(len(words)), words, np.r_[0, lengths.cumsum()]), (count, WORDS))
    rows.sum_duplicates()
    return Rows(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data)


def vectors(values):
    return Rows(np.arange(len(values) + 1) * values.shape[1], NO_FEATURES, values.ravel())


def items(ids, rows):
    return Items(np.array(ids, np.int32), rows, metadata.blank(len(ids)))


def stocked(rows):
    width = 0 if len(rows.features) else rows.longest
    ids = KeyIndex("id").extended(np.arange(2 * COUNT))
    vocabulary = KeyIndex("feature").extended(np.arange(0 if width else WORDS))
    return Snapshot(bool(width), width, ids, vocabulary).with_items(items(range(COUNT), rows))


def rows_visited(snapshot, parameters, rows, costs=PATHS["block-max"], excluded=NO_EXCLUSIONS):
    """Holds a search to a full scan, and returns how many rows it visited for each query."""
    scorer, side = snapshot.scorer(resolve(parameters), snapshot.space), Side(rows, str)
    plan = Plan(snapshot, scorer, SearchOptions(K), QueryStats(len(side), side.any_traits))
    visits = np.zeros(1, np.int64)
    nearest._scratch.kept = nearest._scratch.kept._replace(costs=costs, visits=visits)
    queries = nearest.Queries(side, np.full(len(side), NO_ID, np.int32), excluded)
    found = np.concatenate(
        [hits.ids for hits in nearest.search_planned(plan, len(side), queries.between)]
    )
    ids = np.sort(snapshot.live_ids())
    scores = np.concatenate(list(matrix(scorer, side, snapshot.side(snapshot.gather(ids)[0]))))
    keys = scorer.formula.sign * scores.reshape(len(side), -1)
    for query in range(len(side) if len(excluded.codes) else 0):
        left_out = excluded.codes[excluded.offsets[query] : excluded.offsets[query + 1]]
        keys[query, np.isin(ids, left_out)] = -np.inf
    assert found.tolist() == ids[np.argsort(-keys, kind="stable")[:, :K]].ravel().tolist()
    return visits[0] / len(side)


@pytest.mark.parametrize("parameters", SPARSE_MEASURES, ids=str)
def test_sparse_searches_visit_few_rows_by_either_path(parameters):
    random = np.random.default_rng(0)
    snapshot = stocked(texts(random, COUNT, 10)).without(np.arange(0, COUNT, 9, dtype=np.int32))
    queries = texts(random, QUERIES, 6)
    for path, costs in PATHS.items():
        assert rows_visited(snapshot, parameters, queries, costs) < COUNT / 10, path


@pytest.mark.parametrize("name", ["cosine", "dot", "euclidean", "manhattan", "js", "kl"])
def test_dense_searches_visit_few_rows(name):
    values = np.random.default_rng(1).gamma(1, size=(COUNT + 7, 33))
    snapshot = stocked(vectors(values[7:]))
    assert rows_visited(snapshot, {"name": name}, vectors(values[:7])) < COUNT / 20


def test_a_measure_that_declares_no_bound_visits_every_row():
    values = np.random.default_rng(2).uniform(0.1, 1, (COUNT + 1, 4))
    snapshot = stocked(vectors(values[1:]))
    assert rows_visited(snapshot, {"name": "fuzzy_hamming"}, vectors(values[:1])) >= COUNT


@pytest.mark.parametrize("parameters", [TFIDF, {"name": "jaccard"}], ids=str)
def test_copies_tie_by_id_and_each_query_has_its_own_exclusions(parameters):
    random = np.random.default_rng(3)
    originals = texts(random, 60, 4)
    snapshot = stocked(originals.take(random.integers(60, size=COUNT)))
    excluded = Exclusions.of([random.permutation(400)[: 30 * q].astype(np.int32) for q in range(9)])
    for costs in PATHS.values():
        rows_visited(snapshot, parameters, originals.between(0, 9), costs, excluded)


@pytest.mark.parametrize(("constant", "value"), [("_DISCOUNT", 1.2), ("_SPARE_PLACES", -8 * K + 6)])
def test_a_wrong_guess_or_a_full_shortlist_loses_no_hit(monkeypatch, constant, value):
    random, unproved = np.random.default_rng(4), []

    def search_deferred(*arguments):
        unproved.extend(left := deferred.search_deferred(*arguments))
        return left

    monkeypatch.setattr(deferred, constant, value)
    monkeypatch.setattr(nearest, "search_deferred", search_deferred)
    excluded = Exclusions.of([np.arange(q, COUNT, 3, dtype=np.int32) for q in range(QUERIES)])
    snapshot, queries = stocked(texts(random, COUNT, 10)), texts(random, QUERIES, 4)
    rows_visited(snapshot, {"name": "bm25"}, queries, excluded=excluded)
    assert unproved


@pytest.mark.parametrize("parameters", [TFIDF, DIRICHLET_KL, {"name": "bm25"}], ids=str)
def test_an_index_outlives_small_writes(parameters):
    random = np.random.default_rng(5)
    snapshot, versions = stocked(texts(random, COUNT, 10)), []
    for step in range(6):
        written = texts(random, 1, 10)
        rows_visited(snapshot, parameters, written)
        scorer = snapshot.scorer(resolve(parameters), snapshot.space)
        plan = Plan(snapshot, scorer, SearchOptions(), QueryStats(1, 0))
        versions.append((snapshot, plan.segments[0].indexed.terms.postings))
        snapshot = snapshot.with_items(items([COUNT - 1 - step], written))
    assert all(postings is versions[0][1] for _, postings in versions)
    rows_visited(versions[1][0], parameters, texts(random, 3, 10))


def test_statistics_that_follow_the_journal_equal_fresh_ones():
    random = np.random.default_rng(6)
    snapshot = stocked(texts(random, COUNT, 10))
    for step, scale in enumerate([1, 1, 0.1, 1, 1e17, 1]):
        rows = texts(random, 2, 10)
        scaled = rows._replace(weights=rows.weights * scale)
        snapshot = snapshot.with_items(items([step, step + 1], scaled))
        fresh = snapshot.refilled(snapshot.live_items(), 0)
        np.testing.assert_allclose(
            snapshot.statistics.background, fresh.statistics.background, 1e-14
        )


def test_a_search_stops_at_the_next_segment_once_its_caller_has_gone(monkeypatch):
    random, searched = np.random.default_rng(7), []
    snapshot, side = stocked(texts(random, COUNT, 10)), Side(texts(random, 500, 6), str)
    scorer = snapshot.scorer(resolve({"name": "jaccard"}), snapshot.space)
    monkeypatch.setattr(
        nearest.SegmentCalls, "search", lambda *arguments: searched.append(arguments)
    )
    context = copy_context()
    context.run(caller_is_waiting.set, lambda: not searched)
    with pytest.raises(Cancelled):
        context.run(list, nearest.search(snapshot, scorer, side, None, SearchOptions()))
    assert len(searched) == 1


_DENSE_PRODUCTS = """
import numpy as np
from nearwise_server.jit.simd_i16 import LANES
from nearwise_server.prefilter.dense_products import TOP_LEVEL, multiplied, slack_for
from nearwise_server.prefilter.index import narrowed, tiled

vectors = np.random.default_rng(0).normal(size=(300, 37)) + 0.5
steps, norms = narrowed(vectors)
cosines = (vectors @ vectors.T / np.outer(norms, norms))[:7].clip(0)
levels = multiplied(steps[:7], tiled(steps))[:, :300]
assert np.abs(cosines * TOP_LEVEL - levels).max() <= slack_for.py_func(steps.shape[1])
print(LANES)
"""


def test_the_narrower_simd_width_gives_the_same_products(monkeypatch):
    """Every other test runs at the widest that this processor has."""
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
    assert subprocess.check_output([sys.executable, "-c", _DENSE_PRODUCTS], text=True) == "16\n"
