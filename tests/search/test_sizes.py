"""Inputs and results that cross a boundary: of a segment, a chunk, 16 bits or a message."""

import numpy as np
import pytest
import scipy.sparse as sp

import nearwise as nw
from nearwise_server.collection.segments import SEGMENT_ROWS

COUNT = SEGMENT_ROWS + 20_000


@pytest.fixture(scope="module")
def large(client):
    """Two segments of sets that all share feature 0, with string ids."""
    others = np.random.default_rng(0).integers(1, 300, (COUNT, 3))
    features = np.column_stack((np.zeros(COUNT, int), others)).ravel()
    rows = sp.csr_array((np.ones(len(features)), features, np.arange(COUNT + 1) * 4))
    rows.sum_duplicates()
    ids = np.array([f"a rather long id, number {number:06}" for number in range(COUNT)], object)
    collection = client.create_collection("large", measure="jaccard", ids=ids, items=rows)
    yield collection, ids, rows.sign()
    client.drop_collection("large")


def ranked(rows, query):
    shared, sizes = (rows @ rows[[query]].T).toarray().ravel(), rows.sum(axis=1)
    scores = shared / (sizes + sizes[query] - shared)
    order = np.argsort(-scores, kind="stable")
    return order, scores[order]


@pytest.mark.parametrize("k", [10, 3000])
def test_ties_go_by_id_across_segments(large, k):
    collection, ids, rows = large
    queries = [0, COUNT - 1]
    for query, hits in zip(queries, collection.search_many(rows[queries], k=k), strict=True):
        order, scores = ranked(rows, query)
        assert hits.ids == ids[order[:k]].tolist()
        np.testing.assert_array_equal(hits.scores, scores[:k])


def test_a_threshold_that_everything_reaches_is_streamed_whole(large):
    collection, ids, rows = large
    queries = [{999}] * 40 + [set(rows[[5]].indices.tolist())] + [{999}] * 40
    found = collection.search_many(queries, threshold=0.01)
    assert [len(hits) for hits in found] == [0] * 40 + [COUNT] + [0] * 40
    assert found[40].ids == ids[ranked(rows, 5)[0]].tolist()


@pytest.mark.parametrize("measure", ["jaccard", "cosine"])
@pytest.mark.parametrize("length", [20_000, 70_000])
def test_rows_too_long_for_sixteen_bits(client, name, measure, length):
    rows = [dict.fromkeys(range(start, length), 2.0) for start in (0, 1, 5, length // 2)]
    collection = client.create_collection(name, measure=measure, ids=range(4), items=rows)
    hits = collection.search(id=0, k=2)
    assert list(hits) == [(other, collection.compare(0, other)) for other in (1, 2)]


def test_an_item_larger_than_a_message_comes_back_whole(client, name):
    item = {f"feature number {number}": number + 1.0 for number in range(150_000)}
    collection = client.create_collection(name, ids=[1, 2], items=[item, {"b": 1.0}])
    assert [stored.item for stored in collection.get([1, 2])] == [item, {"b": 1.0}]
    assert len(collection.explain(1, 2)) == len(item) + 1
    vector = np.arange(600_000.0)
    dense = client.create_collection(name, kind="dense", replace=True, ids=[1], items=[vector])
    np.testing.assert_array_equal(dense.get([1])[0].item, vector)


def test_bulky_metadata_is_streamed_with_its_hits(client, name):
    notes = [{"note": str(number) * 400_000} for number in range(10)] + [
        {"note": "x" * 400_000}
    ] * 2
    collection = client.create_collection(name, ids=range(12), items=[{"a"}] * 12, metadata=notes)
    assert collection.search({"a"}, k=12, with_metadata=True).metadata == notes


def test_a_join_across_collections_uses_the_right_one_s_statistics(client, name):
    texts = ["red apple pie", "green apple", "blue sky", "apple apple tree"]
    right = client.create_collection(name, weighting="tfidf", ids=list("abcd"), items=texts)
    queries = ["unheard of apple", "sky pie", "nothing shared"]
    left = client.create_collection(f"{name}-left", measure="jaccard", ids=[3, 1, 2], items=queries)
    for options in ({}, {"measure": "kl", "smoothing": nw.Dirichlet(2)}):
        found = dict(zip([3, 1, 2], right.search_many(queries, k=2, **options), strict=True))
        expected = [(key, *hit) for key in sorted(found) for hit in found[key]]
        assert list(left.join(k=2, other=name, **options)) == expected


@pytest.mark.parametrize("stored_length", [12, 3000])
def test_long_queries_equal_a_full_scan(client, name, stored_length):
    """Such queries are summed in float32, and long rows keep a second byte of each value."""
    random, shares = np.random.default_rng(stored_length), 1 / np.arange(1, 5001)

    def drawn(count, length):
        return sp.csr_array(random.multinomial(length, shares / shares.sum(), count).astype(float))

    rows, queries = drawn(300, stored_length), drawn(6, 3000)
    queries.data[::7] *= 1e-30
    collection = client.create_collection(name, ids=range(300), items=rows)
    for measure in ("cosine", "dot", "js", "weighted_jaccard", "euclidean"):
        scores = client.matrix(queries, rows, measure)
        sign = -1 if client.measure(measure).larger_is_nearer else 1
        expected = np.argsort(sign * scores, kind="stable")[:, :5].tolist()
        assert [
            hits.ids for hits in collection.search_many(queries, 5, measure=measure)
        ] == expected


@pytest.mark.parametrize(
    ("kind", "measure"),
    [("dense", "cosine"), ("dense", "pearson"), ("sparse", "cosine"), ("sparse", "jaccard")],
)
def test_many_likes_and_dislikes_equal_a_full_scan(client, name, kind, measure):
    random = np.random.default_rng(9)
    shape, weights = (2000, 400), random.uniform(0.5, 5, 150)
    is_dense = kind == "dense"
    rows = (
        random.normal(size=shape) if is_dense else sp.random_array(shape, density=0.03, rng=random)
    )
    collection = client.create_collection(name, kind=kind, ids=range(2000), items=rows)
    signs = np.where(np.arange(150) < 100, 1, -1)
    totals = (weights * signs) @ collection.matrix(range(150), range(150, 2000), measure)
    liked, disliked = dict(enumerate(weights[:100])), dict(enumerate(weights[100:], 100))
    found = collection.recommend(liked, disliked, measure=measure)
    assert found.ids == (150 + np.argsort(-totals)[:10]).tolist()
