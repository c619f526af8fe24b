"""One query a call from many callers, beside OpenSearch.

It needs `opensearch` on the PATH, and Go with the libraries that `make interop` needs.
"""

import asyncio
import json
import os
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import nearwise as nw
from benchmarks import corpora
from benchmarks.callers import drivers, opensearch
from benchmarks.callers.drivers import Throughput
from benchmarks.harness import Bench
from tests.support.servers import Serving

CALLERS = (1, 8, 32, 256)
QUERIES, SHOPS, WRITES_PER_SECOND = 20_000, 20, 50
SECONDS = float(os.environ.get("NEARWISE_CALLERS_SECONDS", "2"))
WARM_UP_SECONDS = 45 * SECONDS  # For the peer's JVM.

# Gives a number of callers some queries: each a text and, for a filter, a shop.
Queries = list[tuple[str, int | None]]
Driver = Callable[[Queries, int], Throughput]


class Workload(NamedTuple):
    name: str
    queries: Queries
    has_writes: bool


def run(bench: Bench) -> None:
    if not opensearch.PROGRAM:
        print("skipped: it needs `opensearch` on the PATH")
        return
    corpus = corpora.short_texts(bench.data)
    texts, shops = corpus.texts or [], [number % SHOPS for number in range(len(corpus))]
    workloads = _workloads(corpus)
    with opensearch.running() as peer:
        peer.load(texts, shops)
        drive = _opensearch_driver(peer)
        for workload in workloads:
            drive(workload.queries, 32, WARM_UP_SECONDS / len(workloads))
        answers = {text: peer.search(text) for text, _ in workloads[0].queries[:200]}
        theirs = _measure(drive, workloads, lambda n: peer.upsert(n, texts[-n], shops[n]))
    for workers in (1, 2):
        with served(texts, shops, workers) as (docs, kinds):
            _check_agreement(docs, answers)
            for kind, drive in kinds.items():
                ours = _measure(drive, workloads, _writer(docs, texts, shops))
                for (workload, callers), throughput in ours.items():
                    job, data = f"{kind}, {callers} at once", f"{corpus.name}{workload}"
                    _report(bench, job, data, throughput, theirs[workload, callers])


def _workloads(corpus: corpora.Corpus) -> list[Workload]:
    """A query is four words of a random text. Each caller keeps to its own shop's filter."""
    rng, rows = random.Random(0), [row for row in corpus.tokens() if len(row) >= 4]
    texts = [" ".join(rng.sample(rng.choice(rows), 4)) for _ in range(QUERIES)]
    filtered: Queries = [(text, number % SHOPS) for number, text in enumerate(texts)]
    return [
        Workload("", [(text, None) for text in texts], False),
        Workload(", with filters and writes", filtered, True),
    ]


def _writer(docs: nw.Collection, texts: list[str], shops: list[int]) -> Callable[[int], object]:
    return lambda n: docs.upsert([n], [texts[-n]], [{"shop": shops[n]}])


def _measure(
    drive: Driver, workloads: list[Workload], write: Callable[[int], object]
) -> dict[tuple[str, int], Throughput]:
    measured = {}
    for workload in workloads:
        with drivers.writing(write, WRITES_PER_SECOND) if workload.has_writes else nullcontext():
            for callers in CALLERS:
                measured[workload.name, callers] = drive(workload.queries, callers)
    return measured


def _report(bench: Bench, job: str, data: str, ours: Throughput, theirs: Throughput) -> None:
    def latencies(each: Throughput) -> str:
        return f"p50 {each.p50 * 1e3:.2f}, p99 {each.p99 * 1e3:.2f} ms"

    peer = {f"OpenSearch ({latencies(theirs)})": theirs.rate}
    bench.report(job, data, ours.rate, peer, unit="calls a second", note=latencies(ours))


def _check_agreement(docs: nw.Collection, answers: dict[str, list[int]]) -> None:
    """Lucene rounds each length to a byte, and orders ties otherwise."""
    shared = sum(len({*docs.search(text).ids} & {*ids}) for text, ids in answers.items())
    assert shared > 0.9 * sum(map(len, answers.values()))


def _opensearch_driver(peer: opensearch.OpenSearch) -> Callable[..., Throughput]:
    def drive(queries: Queries, callers: int, seconds: float = SECONDS) -> Throughput:
        bodies = [opensearch.search_body(*query) for query in queries]
        target = {"protocol": "http", "address": peer.address, "path": opensearch.SEARCH_PATH}
        return drivers.goroutines(bodies, callers, seconds, **target)

    return drive


@contextmanager
def served(
    texts: list[str], shops: list[int], workers: int
) -> Iterator[tuple[nw.Collection, dict[str, Driver]]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Serving(Path(folder), "--workers", str(workers), "--http", "127.0.0.1:0") as server,
        nw.connect(server.wait_ready()) as client,
    ):
        items = {"ids": range(len(texts)), "items": texts, "metadata": {"shop": shops}}
        docs = client.create_collection("docs", measure="bm25", **items)
        http = server.process.stdout.readline().decode().strip().rpartition("/")[2]
        if workers > 1:
            yield docs, {f"Unary gRPC, {workers} workers": _grpc(client.address, "unary", 16)}
            return
        yield (
            docs,
            {
                "asyncio tasks": _tasks(client.address),
                "Threads": _threads(client.address),
                "Unary gRPC": _grpc(client.address, "unary", 1),
                "One stream from Go": _grpc(client.address, "stream", 1),
                "HTTP": _http(http),
            },
        )


def _search(docs: nw.Collection, queries: Queries, number: int) -> object:
    text, shop = queries[number % len(queries)]
    return docs.search(text, where=None if shop is None else {"shop": shop})


def _tasks(address: str) -> Driver:
    async def drive(queries: Queries, callers: int) -> Throughput:
        async with nw.aio.connect(address) as client:
            docs = await client.collection("docs")
            return await drivers.tasks(lambda n: _search(docs, queries, n), callers, SECONDS)

    return lambda queries, callers: asyncio.run(drive(queries, callers))


def _threads(address: str) -> Driver:
    def drive(queries: Queries, callers: int) -> Throughput:
        with nw.connect(address) as client:
            docs = client.collection("docs")
            return drivers.threads(lambda n: _search(docs, queries, n), callers, SECONDS)

    return drive


def _grpc(address: str, protocol: str, connections: int) -> Driver:
    def request(text: str, shop: int | None) -> str:
        where = {"condition": {"field": "shop", "eq": {"integer": shop}}}
        options = {} if shop is None else {"where": where}
        fields = {"item": {"text": text}, "options": options, "columnar": True}
        return json.dumps({"collection": "docs", **fields})

    def drive(queries: Queries, callers: int) -> Throughput:
        target = {"protocol": protocol, "address": address, "connections": connections}
        return drivers.goroutines([request(*each) for each in queries], callers, SECONDS, **target)

    return drive


def _http(address: str) -> Driver:
    def drive(queries: Queries, callers: int) -> Throughput:
        bodies = [
            json.dumps({"item": text} | ({} if shop is None else {"where": {"shop": shop}}))
            for text, shop in queries
        ]
        target = {"protocol": "http", "address": address, "path": "/v1/collections/docs/search"}
        return drivers.goroutines(bodies, callers, SECONDS, **target)

    return drive
