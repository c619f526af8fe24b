"""One small call of each kind beside an empty RPC, and batches through each interface."""

import asyncio
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from grpc_health.v1 import health_pb2

import nearwise as nw
from benchmarks import corpora
from benchmarks.harness import Bench
from nearwise.v1 import collection_service_pb2, search_service_pb2

CALLS, BATCH = 300, 10_000


def run(bench: Bench) -> None:
    client, corpus = bench.client, corpora.generated(100_000, 12, 40_000)
    texts = [" ".join(words) for words in corpus.tokens()]
    docs = client.create_collection("docs", weighting="tfidf", ids=range(len(texts)), items=texts)
    ring = client.create_graph("ring", [(node, (node + 1) % 1000, 1.0) for node in range(1000)])
    ring.wait_indexed()
    check = client._driver.pool.next().channel.unary_unary("/grpc.health.v1.Health/Check")
    nothing = health_pb2.HealthCheckRequest().SerializeToString()
    for name, call in _small_calls(client, docs, ring, texts).items():
        ours, empty = _medians(call, lambda _: check(nothing))
        bench.report(f"One small `{name}`", "generated", ours, {"an empty RPC": empty}, 1 / 1.5)
    (ours,) = _medians(lambda i: docs.upsert([i], [texts[-i]]))
    bench.report("One small `upsert`, with its fsync", "generated", ours)
    _interfaces(bench, docs, corpus)


def _small_calls(
    client: Any, docs: Any, ring: Any, texts: list[str]
) -> dict[str, Callable[[int], Any]]:
    return {
        "compare": lambda i: client.compare({"a", f"b{i}"}, {"a", "c"}, "jaccard"),
        "entropy": lambda i: client.entropy([3, i]),
        "mutual_information": lambda i: client.mutual_information(table=[[10, i], [1, 10]]),
        "search": lambda i: docs.search(texts[i]),
        "search(id=)": lambda i: docs.search(id=i),
        "explain": lambda i: docs.explain(i, i + 1),
        "get": lambda i: docs.get([i]),
        "distance": lambda i: ring.distance(i, 500),
        "path": lambda i: ring.path(i, i + 20),
        "nearest": lambda i: ring.nearest(i),
    }


def _medians(*calls: Callable[[int], Any]) -> list[float]:
    """Times the calls by turns, so that the machine's moods fall on all alike."""
    timings: list[list[float]] = [[] for _ in calls]
    for i in range(CALLS):
        for call, taken in zip(calls, timings, strict=True):
            start = time.perf_counter()
            call(i)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) * 1e6 for taken in timings]


def _interfaces(bench: Bench, docs: nw.Collection, corpus: corpora.Corpus) -> None:
    """The plain form's messages are built beforehand, as another language would build them."""
    words = [set(row) for row in corpus.tokens()[:BATCH]]
    plain, ids = {"plain": [{"set": {"strings": row}} for row in words]}, np.arange(BATCH)
    search = search_service_pb2.SearchBatchRequest(collection=docs.name, queries={"items": plain})
    upsert = collection_service_pb2.UpsertRequest(
        collection=docs.name, ids={"integers": ids.tolist()}, items=plain
    )
    settings = bench.client._driver.settings
    with asyncio.Runner() as runner:
        awaited = runner.run(_connect(settings, docs.name))
        for name, request, call in [
            ("search_many", search, lambda target: target.search_many(words)),
            ("upsert", upsert, lambda target: target.upsert(ids, words)),
        ]:
            blocking = {"our blocking client": bench.seconds(lambda c=call: c(docs)) * 1e3}
            ways = {
                "asyncio": lambda c=call: runner.run(_wait(c(awaited))),
                "the plain proto form": lambda r=request: bench.client._driver.run(_send(r), None),
            }
            for way, timed in ways.items():
                cost = bench.seconds(timed) * 1e3
                bench.report(
                    f"`{name}` through {way}", f"{BATCH:,} sets", cost, blocking, unit="ms"
                )


async def _connect(settings: Any, name: str) -> Any:
    key = dict(settings.headers)["authorization"].removeprefix("Bearer ")
    return await nw.aio.connect(settings.address, api_key=key).collection(name)


async def _wait(awaitable: Any) -> Any:
    return await awaitable


def _send(request: Any) -> Any:
    return (yield request)
