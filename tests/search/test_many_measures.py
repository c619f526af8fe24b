"""Measures that are used in turn each keep their index."""

import nearwise as nw
from nearwise_server.prefilter import index_cache
from tests.support.servers import in_process

MEASURES = [
    {"measure": "cosine", "weighting": "tfidf"},
    {"measure": "bm25"},
    {"measure": "jaccard"},
    {"measure": "kl", "smoothing": nw.Additive(0.1)},
    {"measure": "js"},
]


def test_five_measures_in_turn_build_each_index_once(tmp_path, monkeypatch):
    built, build = [], index_cache.build_index
    monkeypatch.setattr(index_cache, "build_index", lambda *given: built.append(1) or build(*given))
    with in_process(tmp_path) as server, nw.connect(server.address, timeout=120) as client:
        texts = client.create_collection("c", ids=[1, 2], items=["red red fox", "blue hen"])
        for query in ("fox", "red fox", "red"):
            for options in MEASURES:
                assert texts.search(query, k=1, **options).ids == [1]
    assert len(built) == len(MEASURES)
