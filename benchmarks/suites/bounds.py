"""Searches that are hard to prune: smoothed divergences, and small sets with many ties."""

import numpy as np

import nearwise as nw
from benchmarks import corpora, peers
from benchmarks.corpora import Corpus
from benchmarks.harness import Bench
from benchmarks.racing import after_writes, microseconds, race
from benchmarks.suites.search import load

_SMOOTHINGS = {
    "additive": nw.Additive(0.1),
    "Dirichlet": nw.Dirichlet(1000),
    "Jelinek-Mercer": nw.JelinekMercer(0.5),
}
_DIVERGENCES = {
    "KL": ({"measure": "kl"}, 3),
    "reverse KL": ({"measure": "kl", "reverse": True}, 5),
    "JS": ({"measure": "js"}, 5),
    "Hellinger": ({"measure": "hellinger"}, 5),
}
_COSINE = {"measure": "cosine", "weighting": "tfidf"}


def run(bench: Bench) -> None:
    smoothed(bench, corpora.short_texts(bench.data))
    ties(bench)


def smoothed(bench: Bench, corpus: Corpus) -> None:
    """No peer searches sparse items by divergence, so the yardstick is our own cosine."""
    collection = load(bench, corpus.texts, len(corpus))
    queries = [corpus.texts[row] for row in corpus.sample[:500]]

    def cost(**options: object) -> float:
        return microseconds(bench, lambda: collection.search_many(queries, **options))

    cosine = {"our TF-IDF cosine": cost(**_COSINE)}
    for method, smoothing in _SMOOTHINGS.items():
        for name, (options, times) in _DIVERGENCES.items():
            ours = cost(smoothing=smoothing, **options)
            bench.report(f"Sparse {name} top 10, {method}", corpus.name, ours, cosine, 1 / times)
    cosine = {"our quiet TF-IDF cosine": after_writes(collection, queries[:100], **_COSINE)[0]}
    for method in ("Dirichlet", "Jelinek-Mercer"):
        options = {"measure": "kl", "smoothing": _SMOOTHINGS[method]}
        _, ours = after_writes(collection, queries[100:200], **options)
        bench.report(f"{method} KL, one query just after a write", corpus.name, ours, cosine, 1 / 3)


def ties(bench: Bench, count: int = 200_000) -> None:
    """Most features are rare, and many rows tie at a query's tenth score."""
    distinct = corpora.generated(count // 4, 4, count, binary=True, skew=0.8).counts
    random = np.random.default_rng(3)
    stored = distinct[(distinct.shape[0] * random.random(count) ** 3).astype(int)]
    queries, collection = stored[:2000], load(bench, stored, count, measure="jaccard")
    rivals = {"similaripy": peers.similaripy("jaccard", stored, queries)}
    data = f"generated, {count:,} sets of 4 with many copies"
    race(bench, "Jaccard top 10", data, lambda: collection.search_many(queries), rivals, 10)
