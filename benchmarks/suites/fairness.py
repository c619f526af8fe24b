"""Small calls beside long ones, measures in turn, and the delete of most of a collection."""

import itertools
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
import polars as pl

import nearwise as nw
from benchmarks import corpora
from benchmarks.harness import Bench
from nearwise.v1 import search_service_pb2 as pb

DELETED_FROM = int(os.environ.get("NEARWISE_BENCH_DELETE_ITEMS", "300000"))
MEASURES: list[dict[str, Any]] = [
    {"measure": "cosine", "weighting": "tfidf"},
    {"measure": "bm25"},
    {"measure": "jaccard"},
    {"measure": "kl", "smoothing": nw.Additive(0.1)},
    {"measure": "js"},
]


def run(bench: Bench) -> None:
    corpus = corpora.short_texts(bench.data)
    texts = corpus.texts or []
    metadata = pl.DataFrame({"name": [f"name-{n}" for n in range(len(texts))]})
    contents = {"ids": range(len(texts)), "items": texts, "metadata": metadata}
    docs = bench.client.create_collection("docs", weighting="tfidf", **contents)
    measures_in_turn(bench, corpus.name, docs, texts)
    beside_long_calls(bench, corpus.name, docs, texts)
    delete_most(bench, texts)


def latencies_ms(call: Callable[[], object], seconds: float = 1.5) -> list[float]:
    call()
    found, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        call()
        found.append(1000 * (time.perf_counter() - started))
    return found


def measures_in_turn(bench: Bench, data: str, docs: nw.Collection, texts: list[str]) -> None:
    def mean_ms(measures: list[dict[str, Any]]) -> float:
        queries = itertools.cycle(texts[::1000])

        def search_each() -> None:
            for options in measures:
                docs.search(next(queries), **options)

        return statistics.mean(latencies_ms(search_each, 0.3)) / len(measures)

    alone = statistics.mean(mean_ms([options]) for options in MEASURES)
    bench.report(
        "Five measures in turn", data, mean_ms(MEASURES), {"each alone": alone}, 0.67, "ms"
    )


@contextmanager
def repeating(bench: Bench, method: str, request: Any) -> Iterator[None]:
    """Sends bytes and reads no reply, so that the load costs this process's interpreter nothing."""
    settings, data, done = (
        bench.client._driver.settings,
        request.SerializeToString(),
        threading.Event(),
    )

    def repeat() -> None:
        while not done.is_set():
            for _ in call(data, metadata=settings.headers):
                if done.is_set():
                    return

    options = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(settings.address, options) as channel, ThreadPoolExecutor(1) as pool:
        call = channel.unary_stream(f"/nearwise.v1.SearchService/{method}")
        running = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        running.result()


def beside_long_calls(bench: Bench, data: str, docs: nw.Collection, texts: list[str]) -> None:
    listed = {"field": "name", "one_of": {"strings": [f"name-{3 * n}" for n in range(1_000_000)]}}
    long_filter = pb.SearchRequest(
        collection="docs", item={"text": texts[0]}, options={"where": {"condition": listed}}
    )
    join = pb.JoinRequest(collection="docs", options={"k": 100})
    jobs: list[tuple[str, str, Any, Callable[[], object]]] = [
        ("A batch of 20 beside a join", "Join", join, lambda: docs.search_many(texts[:20])),
        (
            "A filtered search beside a filter of a million strings",
            "Search",
            long_filter,
            lambda: docs.search(texts[0], where={"name": {"gte": "name-5"}}),
        ),
    ]
    for job, method, request, small_call in jobs:
        alone = latencies_ms(small_call, 0.5)
        with repeating(bench, method, request):
            beside = latencies_ms(small_call)
        peer = {"alone": statistics.median(alone)}
        bench.report(f"{job}, median", data, statistics.median(beside), peer, 1 / 3, "ms")
        bench.report(f"{job}, worst", data, max(beside), unit="ms")


def delete_most(bench: Bench, texts: list[str]) -> None:
    ids = [f"doc-{n}" for n in range(DELETED_FROM)]
    items = list(itertools.islice(itertools.cycle(texts), len(ids)))
    docs = bench.client.create_collection("deleted", weighting="tfidf", ids=ids, items=items)
    doomed, data = [id for n, id in enumerate(ids) if n % 10 < 7], f"{len(ids):,} short texts"
    steps = (doomed[start : start + 10_000] for start in range(0, len(doomed), 10_000))
    slowest = max(bench.seconds(lambda step=step: docs.delete(step), 1) for step in steps)  # type: ignore[misc]
    bench.report("Delete 70%, 10,000 at a time: the slowest write", data, slowest, unit="s")
    first = bench.seconds(lambda: docs.search(texts[0]), 1)
    bench.report("The first search after that", data, first, unit="s")
