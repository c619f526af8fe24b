"""What Ray shards save in memory and cost in time, beside one process on the same cores."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
import psutil

import nearwise as nw
from benchmarks import corpora
from benchmarks.corpora import Corpus
from benchmarks.harness import Bench
from nearwise_server.core.parallel import spans

COUNT = 1_000_000
ITEMS_PER_WRITE = 100_000
SINGLE_CALLS = 100
# Shards hear only about twice a second what they may free.
SETTLE_SECONDS = 1.5


def run(bench: Bench) -> None:
    documents = corpora.generated(COUNT, 12, 200_000)
    memory(bench, documents)
    speed(bench, [corpora.short_texts(bench.data), documents])


def memory(bench: Bench, corpus: Corpus) -> None:
    whole = 0.0
    for count in (1, 2, 4):
        with sharded(count) as (client, front):
            shards = [each for each in front.children(True) if "Shard" in each.name()]
            fill(client, corpora.generated(1000, 12, 1000))
            before = own_memory([front, *shards])
            fill(client, corpus)
            grown = own_memory([front, *shards]) - before
        whole = whole or grown[1:].max()
        peers = {f"1/{count} of a lone shard's": whole / count} if count > 1 else {}
        job = f"Memory a shard, with {count}"
        bench.report(job, corpus.name, grown[1:].max(), peers, 0.8, "MB")
    bench.report("Memory of the front", corpus.name, grown[0], unit="MB")


def speed(bench: Bench, all_corpora: list[Corpus]) -> None:
    with sharded(2) as (client, _):
        for corpus in all_corpora:
            compare(bench, corpus, fill(client, corpus), fill(bench.client, corpus))


def compare(bench: Bench, corpus: Corpus, ours: nw.Collection, alone: nw.Collection) -> None:
    queries = corpus.counts[corpus.sample]
    singles = [queries[[row]] for row in range(SINGLE_CALLS)]

    def race(
        job: str, call: Callable[[nw.Collection], object], count: int, target: float | None = None
    ) -> None:
        costs = [bench.seconds(lambda c=c: call(c), budget=1) / count * 1e6 for c in (ours, alone)]
        bench.report(f"{job}, 2 shards", corpus.name, costs[0], {"one process": costs[1]}, target)

    for job, options in {"TF-IDF cosine": {}, "Jensen-Shannon": {"measure": "js"}}.items():
        found, expected = (each.search_many(queries, **options) for each in (ours, alone))
        np.testing.assert_allclose(found.flat_scores, expected.flat_scores, 1e-11, 1e-12)
        search = partial(nw.Collection.search_many, items=queries, **options)
        race(f"{job} top 10", search, queries.shape[0], 1 / 1.5)
    race("One search a call", lambda c: [c.search(row) for row in singles], SINGLE_CALLS)
    race("One upsert a call", lambda c: [c.upsert([-1], row) for row in singles], SINGLE_CALLS)


@contextmanager
def sharded(count: int) -> Iterator[tuple[nw.Client, psutil.Process]]:
    earlier = set(psutil.Process().children())
    with patch.dict(os.environ, NEARWISE_RAY="local", NEARWISE_SHARDS=str(count)):
        client = nw.local(timeout=600)
    with client:
        (front,) = set(psutil.Process().children()) - earlier
        yield client, front


def fill(client: nw.Client, corpus: Corpus) -> nw.Collection:
    """Loads in several writes, as the front holds each whole, and searches to build the index."""
    collection = client.create_collection("bench", replace=True, weighting="tfidf")
    for start, stop in spans(len(corpus), ITEMS_PER_WRITE):
        collection.upsert(np.arange(start, stop), corpus.counts[start:stop])
    collection.search(id=0)
    return collection


def own_memory(processes: list[psutil.Process]) -> np.ndarray:
    """Returns resident megabytes, without libraries and Ray's buffer for calls."""
    time.sleep(SETTLE_SECONDS)
    sizes = [process.memory_info() for process in processes]
    return np.array([size.rss - getattr(size, "shared", 0) for size in sizes]) / 1e6
