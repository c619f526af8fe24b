"""Top-10 search, in batches, on sparse and dense collections of the usual size."""

import math
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

import nearwise as nw
from benchmarks import corpora, peers
from benchmarks.corpora import Corpus
from benchmarks.harness import Bench
from benchmarks.racing import microseconds, race

BYTES_PER_ENTRY = 24
QUERY_WORDS = 8


def run(bench: Bench) -> None:
    for read, load_target in ((corpora.short_texts, 3), (corpora.long_texts, 1)):
        corpus = read(bench.data)
        collection = cosine(bench, corpus, load_target=load_target)
        divergences(bench, corpus, collection)
        text(bench, corpus)
    baskets = corpora.baskets(bench.data)
    divergences(bench, baskets, sets(bench, baskets, "jaccard"))
    sets(bench, corpora.fingerprints(bench.data), "tanimoto")
    dense_divergences(bench, 100_000)


def load(bench: Bench, items: object, count: int, **settings: object) -> nw.Collection:
    """Fills the one collection of this suite, and makes the first search, which indexes it."""
    ids = np.arange(count)
    collection = bench.client.create_collection(
        "bench", replace=True, ids=ids, items=items, **settings
    )
    collection.search(id=0)
    return collection


def report_memory(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    info = collection.info()
    used, allowed = info.memory_bytes / info.entry_count, {"allowed": BYTES_PER_ENTRY}
    bench.report("Memory a stored non-zero", corpus.name, used, allowed, 1, unit="bytes")


def cosine(
    bench: Bench, corpus: Corpus, *, with_qdrant: bool = True, load_target: float = 1
) -> nw.Collection:
    vectors = sp.csr_array(TfidfTransformer().fit_transform(corpus.counts))
    queries, raw_queries = vectors[corpus.sample], corpus.counts[corpus.sample]
    rivals = {
        "similaripy": peers.similaripy("dot_product", vectors, queries),
        "sparse_dot_topn": peers.sparse_dot_topn(vectors, queries),
    }

    def fill() -> nw.Collection:
        return load(bench, corpus.counts, len(corpus), weighting="tfidf")

    collection = fill()
    with tempfile.TemporaryDirectory() as folder:
        if with_qdrant:
            points, shards = peers.qdrant_points(vectors), []
            theirs = bench.seconds(
                lambda: shards.append(peers.qdrant_load(points, Path(folder))), 1
            )
            ours = bench.seconds(fill)
            job, loaded = "Durable load until searchable", {"Qdrant Edge": theirs}
            bench.report(job, corpus.name, ours, loaded, load_target, "s")
            shards[0].optimize()
            rivals["Qdrant Edge"] = peers.qdrant(shards[0], queries)
        race(
            bench,
            "TF-IDF cosine top 10",
            corpus.name,
            lambda: collection.search_many(raw_queries),
            rivals,
            5,
        )
        if with_qdrant:
            shards[0].close()
    report_memory(bench, corpus, collection)
    return collection


def sets(bench: Bench, corpus: Corpus, measure: str) -> nw.Collection:
    queries = corpus.counts[corpus.sample]
    collection = load(bench, corpus.counts, len(corpus), measure=measure)
    rivals = {"similaripy": peers.similaripy("jaccard", corpus.counts, queries)}
    job = f"{measure.title()} top 10"
    race(bench, job, corpus.name, lambda: collection.search_many(queries), rivals, 10)
    report_memory(bench, corpus, collection)
    return collection


def divergences(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    """No peer searches sparse items by divergence, so the yardstick is our own cosine."""
    queries = corpus.counts[corpus.sample]

    def cost(**options: object) -> float:
        return microseconds(bench, lambda: collection.search_many(queries, **options))

    yardstick = {"our TF-IDF cosine": cost(measure="cosine", weighting="tfidf")}
    bench.report("Sparse JS top 10", corpus.name, cost(measure="js"), yardstick, 1 / 3)
    smoothed = cost(measure="kl", smoothing=nw.Additive(1))
    bench.report("Sparse additive KL top 10", corpus.name, smoothed, yardstick, 1 / 3)


def text(bench: Bench, corpus: Corpus) -> None:
    texts = corpus.texts
    ours = bench.seconds(lambda: load(bench, texts, len(texts), weighting="tfidf"), 3)
    theirs = bench.seconds(lambda: TfidfVectorizer().fit_transform(texts), 2)
    bench.report(
        "Raw text until searchable", corpus.name, ours, {"TfidfVectorizer": theirs}, 1, "s"
    )
    bm25(bench, corpus, bench.client.collection("bench"))


def bm25(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    words, random = corpus.tokens(), np.random.default_rng(1)
    queries = [
        random.choice(words[row], QUERY_WORDS).tolist() for row in corpus.sample if words[row]
    ]
    sent = (
        [" ".join(query) for query in queries]
        if corpus.texts
        else [Counter(map(int, query)) for query in queries]
    )
    rivals = {"bm25s": peers.bm25s(words, queries)}
    job = f"BM25 top 10, {QUERY_WORDS} words"
    race(bench, job, corpus.name, lambda: collection.search_many(sent, measure="bm25"), rivals, 2)


def dense_divergences(bench: Bench, count: int) -> None:
    stored, queries = corpora.topics(count), corpora.topics(1000)
    collection = load(bench, stored, count, kind="dense", measure="js")
    data, few, bits = f"generated, {count:,} x 64", queries[: 10_000_000 // count], math.log(2)
    # This space approximates the logarithm, so it gets a wider tolerance.
    rivals = {"NMSLIB": peers.nmslib("jsdivfastapprox", stored, few, bits)}
    race(bench, "JS top 10", data, lambda: collection.search_many(queries), rivals, 10, 0.01)
    rivals = {"NMSLIB": peers.nmslib("kldivfastrq", stored, few, bits)}
    race(bench, "KL top 10", data, lambda: collection.search_many(queries, measure="kl"), rivals, 5)
