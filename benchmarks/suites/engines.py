"""BM25 against PISA and tantivy, and embeddings against faiss.

NEARWISE_BENCH_TEXTS sets the number of texts. The first run at a size builds the peers' indexes.
"""

import os

import numpy as np

import nearwise as nw
from benchmarks.engine_peers import PISA_ALGORITHMS, Faiss, Pisa, Tantivy
from benchmarks.harness import Bench
from benchmarks.peers import Search
from benchmarks.racing import after_writes, microseconds, top_scores
from benchmarks.topical_texts import TopicalTexts

_TARGETS = {
    "2-4 rare words": 2,
    "2-4 words, no stop words": 2,
    "2-4 common words": 3,
    "25 words": 10,
}
_QUERIES, _SLOW_QUERIES = 4000, 200


def run(bench: Bench) -> None:
    texts(bench, TopicalTexts(int(os.environ.get("NEARWISE_BENCH_TEXTS", 1_000_000))))
    embeddings(bench)


def texts(bench: Bench, corpus: TopicalTexts) -> None:
    pisa, tantivy = Pisa(corpus), Tantivy(corpus)
    collection = bench.client.create_collection(
        "bench", replace=True, measure="bm25", ids=np.arange(corpus.count), items=corpus.texts
    )
    for kind, queries in corpus.queries(_QUERIES).items():
        _race_bm25(bench, corpus, collection, kind, queries, pisa, tantivy)
    for name, options in (("BM25", {}), ("TF-IDF", {"measure": "cosine", "weighting": "tfidf"})):
        quiet, written = after_writes(collection, corpus.texts[:200], **options)
        job = f"{name}, one query just after a write"
        bench.report(job, corpus.name, written, {"a quiet search": quiet}, 1 / 2)


def _race_bm25(
    bench: Bench,
    corpus: TopicalTexts,
    collection: nw.Collection,
    kind: str,
    queries: list[list[int]],
    pisa: Pisa,
    tantivy: Tantivy,
) -> None:
    sent = [" ".join(f"w{word}" for word in query) for query in queries]
    given = sent[: _SLOW_QUERIES if _TARGETS[kind] > 2 else None]
    rivals = {f"PISA {name}": pisa.search(given, name) for name in PISA_ALGORITHMS}
    # Weighting each word by the ratio of the two IDFs makes our scores PISA's.
    counts = corpus.frequencies
    ratios = Pisa.idf(counts, corpus.count) / np.log((corpus.count + 1) / (counts + 0.5))
    weighted = [{f"w{word}": ratios[word] for word in query} for query in queries[: len(given)]]
    expected = top_scores(collection.search_many(weighted))
    costs = {name: _cost(bench, peer, expected, 1e-4) for name, peer in rivals.items()}
    best = min(costs, key=costs.__getitem__)
    expected = top_scores(collection.search_many(given))
    costs = {best: costs[best], "tantivy": _cost(bench, tantivy.search(given), expected, 0.06)}
    ours = microseconds(bench, lambda: collection.search_many(sent))
    bench.report(f"BM25 top 10, {kind}", corpus.name, ours, costs, _TARGETS[kind])


def _cost(bench: Bench, peer: Search, expected: np.ndarray, tolerance: float) -> float:
    np.testing.assert_allclose(peer.read(peer.run()), expected, tolerance, 1e-4)
    return bench.seconds(peer.run, budget=0.2) / len(expected) * 1e6


def embeddings(bench: Bench, count: int = 100_000, width: int = 384) -> None:
    random = np.random.default_rng(width)
    centres = random.standard_normal((1000, width), np.float32)
    vectors = random.standard_normal((count + 1000, width), np.float32)
    vectors += centres[random.integers(len(centres), size=len(vectors))]
    stored, queries, data = vectors[:count], vectors[count:], f"generated, {count:,} x {width}"
    faiss = Faiss(stored)
    collection = bench.client.create_collection(
        "bench", replace=True, kind="dense", measure="cosine", ids=np.arange(count), items=stored
    )
    expected = top_scores(collection.search_many(queries))
    for size, total, target in ((1, 32, 2), (16, 128, 1), (1000, 1000, 1)):
        theirs = _cost(bench, faiss.search(queries[:total], size), expected[:total], 1e-4)
        calls = np.split(queries[:total], total // size)
        search = collection.search_many if size > 1 else lambda call: collection.search(call[0])
        ours = bench.seconds(lambda: list(map(search, calls)), budget=0.5) / total * 1e6  # noqa: B023
        bench.report(f"Cosine top 10, {size:,} a call", data, ours, {"faiss": theirs}, target)
    used, flat = collection.info().memory_bytes / 2**20, {"faiss": faiss.nbytes / 2**20}
    bench.report("Memory of rows and index", data, used, flat, 1 / 2, unit="MiB")
