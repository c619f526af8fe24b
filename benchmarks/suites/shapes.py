"""Search on shapes of data that nothing was tuned on, and the other calls on a collection."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

import nearwise as nw
from benchmarks import corpora, peers
from benchmarks.corpora import Corpus
from benchmarks.harness import Bench
from benchmarks.racing import microseconds, race
from benchmarks.suites.search import load


def run(bench: Bench) -> None:
    usual = corpora.generated(100_000, 20, 80_000, skew=1.1)
    repeated = usual.counts[np.random.default_rng(5).integers(0, 200, len(usual))]
    for corpus in [
        corpora.generated(1000, 20, 5000, skew=1.1),
        Corpus(
            "generated, 100,000 of 20, no skew",
            corpora.generated(100_000, 20, 20_000, skew=0).counts,
        ),
        Corpus("generated, 100,000 copies of 200 items", repeated),
        corpora.generated(2000, 4000, 100_000, skew=0.9),
        corpora.generated(5_000_000, 8, 500_000),
    ]:
        _search(bench, corpus, load(bench, corpus.counts, len(corpus)), 10)
    collection = load(
        bench, usual.counts, len(usual), metadata={"group": np.arange(len(usual)) % 100}
    )
    for k in (1, 10, 1000):
        _search(bench, usual, collection, k)
    _options(bench, usual, collection)
    for ids in (np.arange(len(usual)), np.array([f"item-{i}" for i in range(len(usual))], object)):
        _by_id(bench, usual, ids)


def _queries(corpus: Corpus, count: int) -> sp.csr_array:
    return corpus.counts[np.random.default_rng(6).integers(len(corpus), size=count)]


def _search(bench: Bench, corpus: Corpus, collection: nw.Collection, k: int) -> None:
    queries, vectors = _queries(corpus, 1000), sp.csr_array(normalize(corpus.counts))
    few = sp.csr_array(normalize(queries[: max(min(200_000_000 // corpus.counts.nnz, 1000), 20)]))
    rivals = {
        "similaripy": peers.similaripy("dot_product", vectors, few, k),
        "sparse_dot_topn": peers.sparse_dot_topn(vectors, few, k),
    }
    race(
        bench,
        f"Cosine top {k:,}",
        corpus.name,
        lambda: collection.search_many(queries, k),
        rivals,
        2,
    )


def _options(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    queries = _queries(corpus, 1000)

    def cost(count: int = 1000, **options: object) -> float:
        return microseconds(bench, lambda: collection.search_many(queries[:count], **options))

    plain = {"our plain search": cost()}
    for job, ours, target in [
        ("a filter that 1% pass", cost(where={"group": 7}), 1),
        ("a filter that 20% pass", cost(where={"group": {"lt": 20}}), 1),
        ("a filter that 90% pass", cost(where={"group": {"lt": 90}}), None),
        ("metadata", cost(with_metadata=True), None),
        ("Euclidean distance", cost(measure="euclidean"), None),
    ]:
        bench.report(f"Top 10 with {job}", corpus.name, ours, plain, target)
    tastes = np.random.default_rng(7).integers(len(corpus), size=(100, 20)).tolist()
    ours = microseconds(bench, lambda: collection.recommend_many(tastes))
    bench.report("Recommend from 20 items", corpus.name, ours, {"20 of our searches": 20 * cost()})


def _by_id(bench: Bench, corpus: Corpus, ids: np.ndarray) -> None:
    """No library does these durably, so the figures show how cost grows with the batch."""
    collection = bench.client.create_collection("bench", replace=True, ids=ids, items=corpus.counts)
    kind = "string" if ids.dtype == object else "integer"

    def time_calls(count: int) -> None:
        chosen, rows = np.random.default_rng(8).permutation(ids)[:count], _queries(corpus, count)
        metadata = {"group": np.arange(count)}
        calls = {
            "upsert": lambda: collection.upsert(chosen, rows),
            "update": lambda: collection.update(chosen, rows, "add"),
            "set_metadata": lambda: collection.set_metadata(chosen, metadata),
            "get": lambda: collection.get(chosen),
            "compare_many": lambda: collection.compare_many(chosen, chosen[::-1]),
            "search_many": lambda: collection.search_many(ids=chosen),
            "delete": lambda: collection.delete(chosen),
        }
        for name, call in calls.items():
            cost = bench.seconds(call, 1 if name == "delete" else 3, 0.5) * 1e3
            bench.report(f"`{name}`", f"{count:,} {kind} ids of {len(ids):,}", cost, unit="ms")
        collection.upsert(chosen, rows)

    time_calls(100)
    time_calls(len(ids))
