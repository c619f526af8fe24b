"""All-pairs top 10 and threshold joins, and search while writes arrive."""

import threading
import time

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

import nearwise as nw
from benchmarks import corpora, peers
from benchmarks.corpora import Corpus
from benchmarks.harness import Bench
from benchmarks.suites.search import load

THRESHOLD = 0.8
# The peers' cost is linear in the left items, so they get a sample and are scaled up.
PEER_ITEMS = 4000
WRITES_PER_SECOND, SECONDS = 20, 3


def run(bench: Bench) -> None:
    for corpus in (corpora.short_texts(bench.data), corpora.long_texts(bench.data)):
        collection = load(bench, corpus.counts, len(corpus), weighting="tfidf")
        vectors = sp.csr_array(TfidfTransformer().fit_transform(corpus.counts))
        all_pairs(bench, corpus, collection, "dot_product", vectors)
        under_writes(bench, corpus, collection)
    baskets = corpora.baskets(bench.data)
    collection = load(bench, baskets.counts, len(baskets), measure="jaccard")
    all_pairs(bench, baskets, collection, "jaccard", baskets.counts)
    threshold_join(bench, baskets, collection)


def all_pairs(
    bench: Bench, corpus: Corpus, collection: nw.Collection, measure: str, vectors: sp.csr_array
) -> None:
    sample = np.random.default_rng(2).choice(
        len(corpus), min(PEER_ITEMS, len(corpus)), replace=False
    )
    rivals = {"similaripy": peers.similaripy(measure, vectors, vectors[sample])}
    if measure == "dot_product":
        rivals["sparse_dot_topn"] = peers.sparse_dot_topn(vectors, vectors[sample])
    joins = []
    ours = bench.seconds(lambda: joins.append(collection.join(k=peers.K, progress=False)), 3)
    lefts, scores = joins[0].left_array, joins[0].scores
    found = peers.padded(scores[slice(*lefts.searchsorted([row, row + 1]))] for row in sample)
    costs = {}
    for name, rival in rivals.items():
        # The peers also return each item itself, as its first hit.
        np.testing.assert_allclose(rival.read(rival.run())[:, 1:], found[:, :-1], atol=1e-4)
        costs[name] = bench.seconds(rival.run, 2) * len(corpus) / len(sample)
    bench.report("All-pairs top 10", corpus.name, ours, costs, 10, "s")


def threshold_join(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    from SetSimilaritySearch import all_pairs as prefix_filtered_pairs

    sets = [row.tolist() for row in np.split(corpus.counts.indices, corpus.counts.indptr[1:-1])]
    ours, theirs = [], []
    cost = bench.seconds(
        lambda: ours.append(collection.join(threshold=THRESHOLD, progress=False)), 3
    )
    peer = bench.seconds(
        lambda: theirs.extend(prefix_filtered_pairs(sets, "jaccard", THRESHOLD)), 1
    )
    found = set(zip(ours[0].left, ours[0].right, strict=True))
    assert {(min(a, b), max(a, b)) for a, b, _ in theirs} == found
    job = f"Jaccard join at {THRESHOLD}"
    bench.report(job, corpus.name, cost, {"SetSimilaritySearch": peer}, 10, "s")


def under_writes(bench: Bench, corpus: Corpus, collection: nw.Collection) -> None:
    """Times single searches while another thread replaces one item at a time."""
    random, stop = np.random.default_rng(3), threading.Event()
    rows = corpus.counts[corpus.sample]
    cuts = rows.indptr[1:-1]
    items = [
        dict(zip(features.tolist(), weights.tolist(), strict=True))
        for features, weights in zip(
            np.split(rows.indices, cuts), np.split(rows.data, cuts), strict=True
        )
    ]

    def latency() -> float:
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < SECONDS:
            collection.search(items[count % len(items)])
            count += 1
        return (time.perf_counter() - start) / count * 1e6

    def write() -> None:
        due = time.perf_counter()
        while not stop.wait(max((due := due + 1 / WRITES_PER_SECOND) - time.perf_counter(), 0)):
            collection.upsert(
                [int(random.integers(len(corpus)))], [items[random.integers(len(items))]]
            )

    quiet, writer = latency(), threading.Thread(target=write)
    writer.start()
    try:
        busy = latency()
    finally:
        stop.set()
        writer.join()
    job = f"One search under {WRITES_PER_SECOND} writes a second, mean"
    bench.report(job, corpus.name, busy, {"with no writes": quiet}, 1 / 2)
