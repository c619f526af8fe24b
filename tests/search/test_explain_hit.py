import pytest

import nearwise as nw

TEXTS = ["sparse vectors and sparse sets", "dense vectors", "road networks"]
RECORDS = [{"age": 20, "city": "x"}, {"age": 40, "city": "y"}, {"age": 60, "city": "x"}]


@pytest.mark.parametrize(
    ("settings", "items", "query", "scoring"),
    [
        ({"weighting": "tfidf"}, TEXTS, "sparse vectors unseen", {}),
        ({}, TEXTS, "sparse vectors unseen", {"measure": "bm25", "k1": 2}),
        ({}, TEXTS, "sparse vectors", {"measure": "kl", "smoothing": nw.Additive(0.1)}),
        ({"kind": "dense"}, [[1, 2], [3, 1], [0, 5]], [1, 1], {"measure": "euclidean"}),
        ({"kind": "records"}, RECORDS, {"age": 30, "city": "x"}, {}),
    ],
)
def test_a_hit_is_explained_by_shares_of_its_score(client, settings, items, query, scoring):
    stored = client.create_collection("explained-hits", replace=True, **settings)
    stored.upsert([1, 2, 3], items)
    hits = stored.search(query, k=2, **scoring)
    assert len(hits) == 2
    for key, score in zip(hits.ids, hits.scores, strict=True):
        explained = stored.explain_hit(query, key, **scoring)
        assert explained.score == pytest.approx(score)
        assert explained.contributions.sum() + explained.rest == pytest.approx(score)
    with pytest.raises(nw.NotFound):
        stored.explain_hit(query, 4, **scoring)
    client.drop_collection(stored.name)
